"""Reads the thread and the facets of each trace in a project. Format 0001 did not store them."""

from contextlib import suppress
from operator import attrgetter

from sqlalchemy import bindparam, select

from gradewell.records.hiding import hidden_client_spans
from gradewell.records.span import Span
from gradewell.records.transcript import ToolCall
from gradewell.records.values import dumps
from gradewell.store.bulk import pages
from gradewell.store.migrations.kit import Migration
from gradewell.store.traces.facets import rebuild_index
from gradewell.store.traces.spans import read_children, read_spans
from gradewell.wire.exchange import exchanges_of
from gradewell.wire.facets import facets_of

_TRACES_AT_ONCE = 50


def migrate(migration: Migration) -> None:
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
    root, calls = spans[0], list[ToolCall]()
    with suppress(Exception):  # a client's values can have any shape, and the store must open
        exchanges = exchanges_of(root.inputs or {}, root.outputs or {}, spans)
        calls = [call for each in exchanges for call in each.calls]
    facets = dumps(found) if (found := facets_of(spans, calls)) else None
    return {"trace": root.id, "thread_id": root.thread_id, "facets": facets}
