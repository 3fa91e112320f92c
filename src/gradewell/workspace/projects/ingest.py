"""Stores span updates and feedback from any client, and derives traces and trials from them."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from uuid import UUID

from gradewell.analysis.measures import measure_with_calls
from gradewell.records.annotation import Annotation
from gradewell.records.hiding import hidden_client_spans
from gradewell.records.logged_event import LoggedEvent
from gradewell.records.project import DEFAULT_PROJECT, ProjectRecord
from gradewell.records.span import Span
from gradewell.records.span_update import SpanUpdate, StoredSpan
from gradewell.records.transcript import ToolCall
from gradewell.records.trial import Measures
from gradewell.records.values import storable
from gradewell.store.annotations.writing import redirect_annotations, write_annotations
from gradewell.store.attachments import attach_to_span
from gradewell.store.database import Connection, Store
from gradewell.store.experiments.arrivals import write_trials
from gradewell.store.prompts.uses import note_uses
from gradewell.store.traces import spans as stored_spans
from gradewell.store.traces.catalog import Measured, forget_roots, roots_by_alias, write_traces
from gradewell.store.traces.otel_ids import names_in_feedback, spans_named
from gradewell.store.traces.projects import ensure_project, note_activity, projects_by
from gradewell.store.traces.waiting_events import hold_events, take_events
from gradewell.wire.facets import facets_of, tool_facets
from gradewell.wire.field_reader import uuid_in
from gradewell.wire.logged_messages import add_logged_events, with_hidden_settings
from gradewell.wire.prompt_names import prompts_named_in
from gradewell.workspace.projects.completion import complete_span, outcome_of
from gradewell.workspace.projects.lineage import settle_roots, traces_of

_IN_ORDER = attrgetter("span.start", "span.id")
_SPAN_ID = attrgetter("span_id")


def ingest(
    store: Store, updates: Sequence[SpanUpdate], feedback: Sequence[Annotation] = ()
) -> None:
    """Store updates and feedback in one transaction. Sending them again changes nothing.

    An unknown project is created. Feedback may come before its span.
    """
    with store.write(exclusive=True) as connection:
        arrived = _add_spans(connection, updates) if updates else []
        write_annotations(connection, feedback, arrived)
        # Feedback may name a trace by its client's id for it, such as OpenTelemetry's.
        named = {each.span_id for each in feedback if each.span_id}
        redirect_annotations(connection, roots_by_alias(connection, named))
    if named:
        _find_otel_spans(store, feedback)


def ingest_events(store: Store, events: Sequence[LoggedEvent]) -> None:
    """Add log records' messages to their spans. Those whose span has not arrived wait for it."""
    events = list(with_hidden_settings(events))
    with store.write(exclusive=True) as connection:
        if ready := hold_events(connection, events):
            _add_spans(connection, [SpanUpdate(each.span_id) for each in ready], ready)


def _find_otel_spans(store: Store, feedback: Sequence[Annotation]) -> None:
    """Move feedback that names a span by its OpenTelemetry id. The search holds no write lock."""
    traces = {x.span_id: (x.extras or {}).get("trace_id") for x in feedback if x.span_id}
    with store.read() as connection:
        found = spans_named(connection, {name: x and uuid_in(x) for name, x in traces.items()})
    if found:
        with store.write(exclusive=True) as connection:
            redirect_annotations(connection, found)


def refresh_traces(
    connection: Connection, trace_ids: Iterable[str], fresh: dict[str, StoredSpan]
) -> None:
    """Update the rows of these traces and their trials.

    `fresh` spans are not stored yet. A stored root that changes is added to them.
    """
    trace_ids = set(trace_ids)
    known = stored_spans.read_spans(connection, trace_ids - fresh.keys()) | fresh
    roots = [known[each] for each in trace_ids if each in known]
    roots = sorted(
        (root for root in roots if root.span.parent_id is None), key=attrgetter("span.start")
    )
    # A trace is measured only after its root ends. Otherwise each new span would read it all.
    members: dict[str, dict[str, StoredSpan]] = {
        root.span.id: {} for root in roots if root.span.end is not None
    }
    for each in (*stored_spans.read_children(connection, members), *fresh.values()):
        if each.span.parent_id is not None and each.span.trace_id in members:
            members[each.span.trace_id][each.span.id] = each
    steps = {key: sorted(its.values(), key=_IN_ORDER) for key, its in members.items()}
    for root in roots:
        if _adopt(connection, root, steps.get(root.span.id, [])):
            fresh[root.span.id] = root
    projects = projects_by(connection, "pk", (root.project_pk for root in roots))
    measured, arrivals = [], defaultdict(list)
    prompts: defaultdict[int, list[str]] = defaultdict(list)
    for root in roots:
        project, span = projects[root.project_pk], root.span
        spans = [span, *(each.span for each in steps.get(span.id, ()))]
        measures, calls = _measured(spans) if span.id in steps else (Measures(), [])
        facets = facets_of(spans, calls) if project.is_project else tool_facets(calls)
        status, error_kind = outcome_of(root, is_test=project.origin == "sdk_tests")
        measured.append(Measured(root, project, status, error_kind, measures, facets))
        if project.is_from_sdk and root.example_uuid:
            arrivals[project.pk].append(measured[-1])
            prompts[project.pk] += (x for each in spans for x in prompts_named_in(each.metadata))
    write_traces(connection, measured)
    for pk, its_arrivals in arrivals.items():
        write_trials(connection, projects[pk], its_arrivals)
        if prompts[pk]:
            note_uses(connection, pk, prompts[pk])


def _add_spans(
    connection: Connection, updates: Sequence[SpanUpdate], events: Sequence[LoggedEvent] = ()
) -> list[str]:
    merged = _merged(connection, updates)
    from_otel = [key for key, update in merged.items() if _is_from_otel(update)]
    logged = [*take_events(connection, from_otel), *events] if from_otel else []
    for key, its_events in groupby(sorted(logged, key=_SPAN_ID), _SPAN_ID):
        add_logged_events(merged[key], its_events)
    trace_of, moves = traces_of(connection, merged)
    project_of = _project_pks(connection, merged, trace_of)
    fresh = {}
    for key, update in merged.items():
        fresh[key] = complete_span(update, trace_of[key], project_of[key])
        if update.attachments:
            attach_to_span(connection, key, project_of[key], update.attachments)
    fresh = {each.span.id: each for each in hidden_client_spans(list(fresh.values()))}
    stored_spans.move_children(connection, moves, project_of)
    refresh_traces(connection, trace_of.values(), fresh)
    stored_spans.write_spans(connection, fresh.values())
    note_activity(connection, set(project_of.values()))
    aliases = {old: new for old, new in moves.items() if old not in merged}
    redirect_annotations(connection, names_in_feedback(connection, from_otel) | aliases)
    return list(fresh)


def _is_from_otel(update: SpanUpdate) -> bool:
    return update.trace_id is not None and "dotted_order" not in update.extras


def _merged(connection: Connection, updates: Sequence[SpanUpdate]) -> dict[str, SpanUpdate]:
    """One update for each span: the new ones merged with what is stored."""
    merged: dict[str, SpanUpdate] = {}
    were_roots: list[str] = []

    def recall(ids: Iterable[str]) -> None:
        earlier = stored_spans.read_spans(connection, set(ids) - merged.keys())
        projects = projects_by(connection, "pk", (each.project_pk for each in earlier.values()))
        merged.update({key: e.as_update(projects[e.project_pk].id) for key, e in earlier.items()})
        were_roots.extend(key for key, each in earlier.items() if each.span.parent_id is None)

    recall(update.id for update in updates)
    for update in updates:
        if update.id in merged:
            merged[update.id].merge(update)
        else:
            merged[update.id] = update.copy()
    settle_roots(connection, merged, recall)
    forget_roots(connection, [key for key in were_roots if merged[key].parent_id])
    return merged


def _project_pks(
    connection: Connection, merged: dict[str, SpanUpdate], trace_of: dict[str, str]
) -> dict[str, int]:
    """Each span's project. A span that names none takes its root's, if the root has arrived."""
    unnamed = {key for key, update in merged.items() if not update.names_a_project}
    absent = {trace_of[key] for key in unnamed} - merged.keys()
    stored = stored_spans.read_spans(connection, absent)
    projects, found = _named_projects(connection, merged.values()), {}
    for key, update in merged.items():
        if key in unnamed and trace_of[key] in stored:
            found[key] = stored[trace_of[key]].project_pk
        else:
            leader = merged.get(trace_of[key], update) if key in unnamed else update
            found[key] = projects[leader.project_id, leader.project_name].pk
    return found


def _named_projects(
    connection: Connection, updates: Iterable[SpanUpdate]
) -> dict[tuple[str | None, str | None], ProjectRecord]:
    places = {(update.project_id, update.project_name) for update in updates}
    by_id = projects_by(connection, "id", (identity for identity, _ in places if identity))
    projects = {}
    for identity, name in places:
        fallback = str(UUID(identity)) if identity else DEFAULT_PROJECT
        project = by_id.get(identity) or ensure_project(
            connection, storable(name or fallback), identity
        )
        projects[identity, name] = by_id[project.id] = project
    return projects


def _adopt(connection: Connection, root: StoredSpan, steps: list[StoredSpan]) -> bool:
    """Give a bare root, such as an HTTP request, the thread and project that its agent names.

    A root with inputs takes only the thread, and only if its steps name no second one.
    """
    before = root.span.thread_id, root.project_pk
    if root.span.thread_id is None:
        threads = [*dict.fromkeys(filter(None, (step.span.thread_id for step in steps)))]
        if threads and not (root.span.inputs and threads[1:]):
            root.span.thread_id, root.stated["thread_id"] = threads[0], None
    if root.span.inputs:
        return before[0] != root.span.thread_id
    homes = (step.project_pk for step in steps if step.names_a_project)
    if not root.names_a_project and (home := next(homes, before[1])) != before[1]:
        for each in (root, *steps):
            each.project_pk = each.project_pk if each.names_a_project else home
        stored_spans.move_children(connection, {root.span.id: root.span.id}, {root.span.id: home})
    return before != (root.span.thread_id, root.project_pk)


def _measured(spans: list[Span]) -> tuple[Measures, list[ToolCall]]:
    root = spans[0]
    try:
        return measure_with_calls(spans)
    except Exception:
        # A client's values can have any shape. One odd trace must not fail the whole batch.
        logging.getLogger(__name__).exception("Can't count the calls of trace %s.", root.id)
        return Measures((root.end or root.start) - root.start), []
