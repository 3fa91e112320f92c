"""Reads the facets of traces and trials, and traces' threads. Format 0001 did not store them."""

from operator import attrgetter

from sqlalchemy import bindparam, select

from gradewell.records.hiding import hidden_client_spans
from gradewell.records.span import Span
from gradewell.records.values import dumps
from gradewell.store.bulk import pages
from gradewell.store.experiments.trials import read_traces
from gradewell.store.migrations.kit import Migration
from gradewell.store.traces.facets import rebuild_index
from gradewell.store.traces.spans import read_children, read_spans
from gradewell.wire.facets import calls_in, facets_of, tool_facets

_TRACES_AT_ONCE = 50


def migrate(migration: Migration) -> None:
    _of_trials(migration)
    _of_traces(migration)


def _of_trials(migration: Migration) -> None:
    connection, trials, old = migration.connection, migration.new["trials"], migration.old["trials"]
    update = trials.update().where(trials.c.id == bindparam("trial"))
    for batch in migration.batches(select(old.c.id).where(old.c.tool_calls > 0)):
        for ids in pages((row.id for row in batch), _TRACES_AT_ONCE):
            traces = read_traces(connection, ids).items()
            found = ((trial, tool_facets(calls_in(spans))) for trial, spans in traces)
            if rows := [{"trial": trial, "facets": dumps(its)} for trial, its in found if its]:
                connection.execute(update, rows)


def _of_traces(migration: Migration) -> None:
    connection, traces, old = migration.connection, migration.new["traces"], migration.old["traces"]
    update = traces.update().where(traces.c.id == bindparam("trace"))
    projects = set()
    query = select(old.c.id, old.c.experiment_pk).where(old.c.slot.is_not(None))
    for batch in migration.batches(query):
        projects |= {row.experiment_pk for row in batch}
        for ids in pages((row.id for row in batch), _TRACES_AT_ONCE):
            roots = list(read_spans(connection, ids).values())
            children = sorted(read_children(connection, ids), key=attrgetter("span.start"))
            by_trace: dict[str, list[Span]] = {}
            for each in hidden_client_spans(roots + children):
                by_trace.setdefault(each.span.trace_id, []).append(each.span)
            if rows := list(map(_columns, by_trace.values())):
                connection.execute(update, rows)
    for pk in projects:
        rebuild_index(connection, pk)


def _columns(spans: list[Span]) -> dict[str, str | None]:
    root, found = spans[0], facets_of(spans, calls_in(spans))
    facets = dumps(found) if found else None
    return {"trace": root.id, "thread_id": root.thread_id, "facets": facets}
