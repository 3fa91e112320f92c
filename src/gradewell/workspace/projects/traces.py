"""Converts a production trace to a trial for grading or display."""

from collections.abc import Sequence
from uuid import UUID

from gradewell.records.errors import NotFound
from gradewell.records.example import Example
from gradewell.records.hiding import shown_spans
from gradewell.records.project import ProjectRecord
from gradewell.records.translation import _
from gradewell.records.trial import Measures, Trial
from gradewell.store.attachments import as_data_urls, links_of_spans
from gradewell.store.blobs.reading import BlobReader
from gradewell.store.database import Connection, Store
from gradewell.store.experiments.trials import NOT_GRADED_YET, read_scores, read_traces
from gradewell.store.graders import newest_graders
from gradewell.store.traces.acting_spans import add_acting_spans
from gradewell.store.traces.catalog import roots_by_alias
from gradewell.store.traces.otel_ids import PADDING, spans_named
from gradewell.store.traces.projects import projects_by
from gradewell.store.traces.search import add_measures
from gradewell.store.traces.spans import read_spans
from gradewell.wire.field_reader import uuid_in
from gradewell.wire.trace_ends import ends_of, is_complete
from gradewell.workspace.projects.completion import outcome_of


def trials_of(
    connection: Connection, ids: Sequence[str], *, with_spans: bool, to_grade: bool = False
) -> list[Trial]:
    """The stored traces with these ids, as trials.

    With `to_grade`, credentials stay, and the outputs are None if a trace does not show its answer.
    """
    stored = read_spans(connection, ids)
    found = [stored[identity] for identity in ids if identity in stored]
    add_measures(connection, found)
    needed = (each.span.id for each in found if with_spans or not is_complete(each.span))
    traces, trials = read_traces(connection, needed), []
    links = links_of_spans(connection, stored if with_spans or to_grade else ())
    for each in found:
        root, (status, error_kind) = each.span, outcome_of(each)
        spans = traces.get(root.id, [root])
        if not to_grade:
            root, *spans = shown_spans([root, *spans])
        inputs, outputs = ends_of(spans)
        example = Example(inputs, {}, root.metadata or {}, id=root.id)
        if root.id in links:
            example.attachments = as_data_urls(BlobReader(connection), links[root.id])
        outputs, measures = outputs if to_grade else outputs or {}, each.measures or Measures()
        error = root.error if to_grade else root.error and _without_traceback(root.error)
        trials.append(Trial(root.id, example, 0, status, outputs, measures, error, error_kind))
        trials[-1].spans = spans
    if not (with_spans or to_grade):
        add_acting_spans(connection, trials)
    return trials


def _without_traceback(error: str) -> str:
    """LangChain and LangSmith's SDK put the traceback after the message. The root span keeps it."""
    return error.partition("Traceback (most recent call last):")[0].rstrip() or error


def find_trace(store: Store, reference: str) -> Trial:
    """A trace with its spans and scores, by a span's id or OpenTelemetry's trace id."""
    given = str(reference).strip()
    identity = uuid_in(given.zfill(32) if len(given) == len(PADDING) else given, "A trace's id")
    with store.read() as connection:
        ids = [identity, *roots_by_alias(connection, [identity]).values()]
        ids += spans_named(connection, {identity: None}).values() if len(ids) == 1 else ()
        if not (found := trials_of(connection, ids, with_spans=True)):
            raise NotFound(
                _("No trace has the id %(id)s. Was it sent to this store?", id=UUID(identity))
            )
        trial = found[0]
        pk = read_spans(connection, [trial.id])[trial.id].project_pk
        graders = newest_graders(connection, projects_by(connection, "pk", [pk])[pk])
        [(_id, scores)] = read_scores(connection, [trial.id], graders)
    trial.scores = {key: score for key, score in scores.items() if score.error != NOT_GRADED_YET}
    return trial


def project_of(store: Store, span_id: str) -> ProjectRecord:
    with store.read() as connection:
        pk = read_spans(connection, [span_id])[span_id].project_pk
        return projects_by(connection, "pk", [pk])[pk]
