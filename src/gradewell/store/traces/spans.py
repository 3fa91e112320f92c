"""Reads and writes the spans that clients send."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, case, select

from gradewell.records.project import DEFAULT_PROJECT
from gradewell.records.span_update import StoredSpan
from gradewell.records.values import dumps, loads
from gradewell.store.blobs.reading import BlobReader
from gradewell.store.blobs.writing import BlobWriter, OwnerKind, move_blobs
from gradewell.store.bulk import Lookup, Row, insert_rows, replacing
from gradewell.store.schema import experiments, spans
from gradewell.store.traces.span_rows import SPAN_COLUMNS, cells_of, span_from, span_row

STORED_COLUMNS = ("example_uuid", "extras", "stated", *SPAN_COLUMNS)
_STORED = select(*(spans.c[name] for name in STORED_COLUMNS))
_IS_CHILD = spans.c.parent_id.is_not(None)
_BY_ID, _BY_TRACE = Lookup(_STORED, spans.c.id), Lookup(_STORED.where(_IS_CHILD), spans.c.trace_id)
_WAITING = Lookup(select(spans.c.trace_id).where(_IS_CHILD).distinct(), spans.c.trace_id)
_REPLACE_SPAN = replacing(name for name in STORED_COLUMNS if name != "printed")


def stored_from(connection: Connection, rows: Sequence[Row]) -> list[StoredSpan]:
    """The spans in rows of `STORED_COLUMNS`."""
    blobs = BlobReader(connection)
    blobs.fetch(cell for row in rows for cell in (row[1], *cells_of(row[3:])))
    found = []
    for row in rows:
        blobs.start(row[5])
        extras, stated = blobs.unpack(row[1] or "{}"), loads(row[2] or "{}")
        found.append(StoredSpan(span_from(row[3:], blobs), row[4], row[0], extras, stated))
    return found


def read_spans(connection: Connection, ids: Iterable[str]) -> dict[str, StoredSpan]:
    return {each.span.id: each for each in stored_from(connection, list(_BY_ID(connection, ids)))}


def read_children(connection: Connection, trace_ids: Iterable[str]) -> list[StoredSpan]:
    """All spans of these traces but their roots."""
    return stored_from(connection, list(_BY_TRACE(connection, trace_ids)))


def write_spans(connection: Connection, stored: Iterable[StoredSpan]) -> None:
    """Add or replace spans, in an exclusive transaction. Hide their credentials first."""
    rows, blobs = [], BlobWriter()
    for each in stored:
        row = span_row(each.span, each.project_pk, blobs)
        padding = (None,) * (len(SPAN_COLUMNS) - len(row))
        extras = blobs.pack((OwnerKind.TRACE, each.span.trace_id), each.extras)
        rows.append((each.example_uuid, extras, dumps(each.stated), *row, *padding))
    blobs.write(connection)
    insert_rows(connection, spans, STORED_COLUMNS, rows, _REPLACE_SPAN)


def move_children(connection: Connection, moves: dict[str, str], homes: dict[str, int]) -> None:
    """Move spans from the trace id under which they waited to their true one.

    Those that waited in the default project follow their root to its own, if `homes` has that.
    """
    c = spans.c
    for (old,) in list(_WAITING(connection, moves)):
        default = select(experiments.c.pk).filter_by(name=DEFAULT_PROJECT).scalar_subquery()
        home = homes.get(moves[old], c.experiment_pk)
        project = case((c.experiment_pk == default, home), else_=c.experiment_pk)
        theirs = spans.update().where(_IS_CHILD, c.trace_id == old)
        connection.execute(theirs.values(trace_id=moves[old], experiment_pk=project))
        move_blobs(connection, old, moves[old])
