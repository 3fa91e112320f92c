"""Reads and writes the spans that clients send."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from sqlalchemy import Connection, case, select

from gradewell.records.credentials import Doubt
from gradewell.records.project import DEFAULT_PROJECT
from gradewell.records.secrets import hide, known_secrets, secrets_in
from gradewell.records.span_update import StoredSpan
from gradewell.records.values import dumps, loads
from gradewell.store.bulk import Lookup, Row, insert_rows, replacing
from gradewell.store.rows import SPAN_COLUMNS, span_from, span_row
from gradewell.store.schema import experiments, spans

STORED_COLUMNS = ("example_uuid", "extras", "stated", *SPAN_COLUMNS)
_STORED = select(*(spans.c[name] for name in STORED_COLUMNS))
_IS_CHILD = spans.c.parent_id.is_not(None)
_BY_ID, _BY_TRACE = Lookup(_STORED, spans.c.id), Lookup(_STORED.where(_IS_CHILD), spans.c.trace_id)
_WAITING = Lookup(select(spans.c.trace_id).where(_IS_CHILD).distinct(), spans.c.trace_id)
_REPLACE_SPAN = replacing(name for name in STORED_COLUMNS if name != "printed")


def stored_from(row: Row) -> StoredSpan:
    """From a row of `STORED_COLUMNS`."""
    return StoredSpan(
        span_from(row[3:]), row[4], row[0], loads(row[1] or "{}"), loads(row[2] or "{}")
    )


def read_spans(connection: Connection, ids: Iterable[str]) -> dict[str, StoredSpan]:
    return {row[3]: stored_from(row) for row in _BY_ID(connection, ids)}


def read_children(connection: Connection, trace_ids: Iterable[str]) -> Iterator[StoredSpan]:
    """All spans of these traces but their roots."""
    return map(stored_from, _BY_TRACE(connection, trace_ids))


def write_spans(connection: Connection, stored: Iterable[StoredSpan]) -> None:
    """Inputs and outputs stay as they were sent, since they are yet to be graded."""
    rows, stored = [], list(stored)
    errors = secrets_in(dumps([each.span.error for each in stored]), known := known_secrets())
    notes = secrets_in(dumps([each.span.metadata for each in stored]), known, Doubt.NONE)
    for each in stored:
        span = each.span
        if errors or notes:
            span = replace(
                span, error=hide(span.error, errors), metadata=hide(span.metadata, notes)
            )
        row = span_row(span, each.project_pk)
        padding = (None,) * (len(SPAN_COLUMNS) - len(row))
        rows.append((each.example_uuid, dumps(each.extras), dumps(each.stated), *row, *padding))
    insert_rows(connection, spans, STORED_COLUMNS, rows, _REPLACE_SPAN)


def move_children(connection: Connection, moves: dict[str, str], homes: dict[str, int]) -> None:
    """From the trace id under which they waited to their true one.

    Those that waited in the default project follow their root to its own, if `homes` has that.
    """
    c = spans.c
    for (old,) in list(_WAITING(connection, moves)):
        default = select(experiments.c.pk).filter_by(name=DEFAULT_PROJECT).scalar_subquery()
        home = homes.get(moves[old], c.experiment_pk)
        project = case((c.experiment_pk == default, home), else_=c.experiment_pk)
        theirs = spans.update().where(_IS_CHILD, c.trace_id == old)
        connection.execute(theirs.values(trace_id=moves[old], experiment_pk=project))
