"""Reads spans with the extra fields of LangSmith's runs."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gradewell.records.dataset import StoredExample
from gradewell.records.errors import NotFound
from gradewell.records.filter import Position, SpanFilter
from gradewell.records.hiding import shown_extras, shown_spans
from gradewell.records.span import Span
from gradewell.records.span_update import StoredSpan
from gradewell.records.values import Fields
from gradewell.store.annotations.listing import AnnotationFilter, read_annotations
from gradewell.store.attachments import links_of_spans
from gradewell.store.bulk import pages
from gradewell.store.database import Connection, Store
from gradewell.store.datasets.examples import stored_examples, uuids_of
from gradewell.store.traces import search
from gradewell.store.traces.projects import dataset_ids, projects_by
from gradewell.store.traces.spans import read_spans
from gradewell.wire.langsmith.feedback import feedback_stats
from gradewell.wire.langsmith.runs import ClientRun
from gradewell.wire.times import iso
from gradewell.wire.trace import Trace


def find_runs(
    store: Store, wanted: SpanFilter, limit: int, after: Position | None = None
) -> tuple[list[ClientRun], Position | None]:
    with store.read() as connection:
        found, position = search.find_spans(connection, wanted, limit, after)
        return _as_runs(connection, found), position


def runs_by_id(store: Store, ids: Sequence[str]) -> dict[str, ClientRun]:
    with store.read() as connection:
        found = list(read_spans(connection, ids).values())
        search.add_measures(connection, found)
        return {run.stored.span.id: run for run in _as_runs(connection, found)}


def require_run(store: Store, identity: str) -> ClientRun:
    if run := runs_by_id(store, [identity]).get(identity):
        return run
    raise NotFound(f"No run has the id {identity}.")


def examples_with_runs(
    store: Store, filters: Sequence[SpanFilter], offset: int, limit: int
) -> list[tuple[StoredExample, list[ClientRun]]]:
    """The examples that have a trial which meets one of the filters, each with those trials."""
    with store.read() as connection:
        roots = search.trials_by_example(connection, filters, offset, limit)
        examples = stored_examples(connection, list(roots))
    runs = runs_by_id(store, [identity for ids in roots.values() for identity in ids])
    return [
        (each, [runs[key] for key in roots[each.example.revision] if key in runs])
        for each in examples
    ]


def run_stats(store: Store, wanted: SpanFilter) -> Fields:
    """The statistics of the spans that the filter finds."""
    with store.read() as connection:
        rows = search.span_figures(connection, wanted)
        ids, pks = search.ids_matching(connection, wanted), wanted.project_pks or None
        feedback = feedback_stats(read_annotations(connection, AnnotationFilter(ids, pks)))
    roots = {row.id for row in rows if row.id == row.trace_id}
    # A root has the tokens and cost of its whole trace, so its children are not counted again.
    counted = [row for row in rows if row.id in roots or row.trace_id not in roots]
    costs = [row.cost for row in counted if row.cost is not None]
    unpriced = (r.unpriced_calls or (r.input_tokens and r.cost is None) for r in counted)
    ended = [row for row in rows if row.end is not None]
    latencies = [row.end - row.start for row in ended]
    p50, p99 = np.percentile(latencies, [50, 99]).tolist() if ended else (None, None)
    errors = sum(row.status == "error" for row in rows)
    prompt = int(sum(row.input_tokens for row in counted))
    completion = int(sum(row.output_tokens for row in counted))
    return {
        "run_count": len(rows),
        "error_count": errors,
        "error_rate": errors / len(rows) if rows else None,
        "latency_p50": p50,
        "latency_p99": p99,
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "total_cost": sum(costs) if costs and not any(unpriced) else None,
        "first_start_time": iso(min((row.start for row in rows), default=None)),
        "last_run_start_time": iso(max((row.start for row in rows), default=None)),
        "last_end_time": iso(max((row.end for row in ended), default=None)),
        "feedback_stats": feedback,
    }


def _as_runs(connection: Connection, found: list[StoredSpan]) -> list[ClientRun]:
    projects = projects_by(connection, "pk", (each.project_pk for each in found))
    found = [each for each in found if each.project_pk in projects]  # one may be deleted just now
    # The SDK grades an experiment's runs from these replies, so only a project's are hidden.
    in_production = [each for each in found if projects[each.project_pk].is_project]
    for each, span in zip(in_production, shown_spans([e.span for e in in_production]), strict=True):
        each.span = span
    for each, extras in zip(found, shown_extras([e.extras for e in found]), strict=True):
        each.extras = extras
    ids, feedback = [each.span.id for each in found], defaultdict(list)
    for page in pages(ids):
        for annotation in read_annotations(connection, AnnotationFilter(page, list(projects))):
            feedback[annotation.span_id].append(annotation)
    uuids = uuids_of(connection, {each.revision for each in found if each.revision})
    datasets = dataset_ids(connection, (each.dataset_pk for each in projects.values()))
    links = links_of_spans(connection, ids)
    above = _ancestors(connection, [e.span for e in found if "dotted_order" not in e.extras])
    return [
        ClientRun(
            each,
            projects[each.project_pk],
            each.example_uuid or uuids.get(each.revision or 0),
            above.get(each.span.id, []),
            feedback[each.span.id],
            links[each.span.id],
            datasets.get(projects[each.project_pk].dataset_pk),
        )
        for each in found
    ]


def _ancestors(connection: Connection, spans: list[Span]) -> dict[str, list[Span]]:
    """The stored ancestors of each span, root first."""
    known, level = {span.id: span for span in spans}, spans
    while missing := {span.parent_id for span in level if span.parent_id} - known.keys():
        level = [each.span for each in read_spans(connection, missing).values()]
        known |= {span.id: span for span in level}
    trace = Trace(list(known.values()))
    # Spans from a client may form a cycle, so each ancestor is listed once.
    paths = ({each.id: each for each in (span, *trace.ancestors(span))} for span in spans)
    return {span.id: list(path.values())[:0:-1] for span, path in zip(spans, paths, strict=True)}
