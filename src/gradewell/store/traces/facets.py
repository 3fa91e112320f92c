"""The index of a project's traces by facet.

Each row of `traces` holds its own facets. This index has a row for each of their values, which
names the trace by its start and its slot in the rollups. Like the rollups, it can be rebuilt.
"""

from collections.abc import Collection, Iterable
from itertools import chain
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from gradewell.records.facets import Facets
from gradewell.records.values import loads
from gradewell.store.bulk import Lookup, Row, insert_rows, row_batches
from gradewell.store.schema import trace_facets, traces

_F, _T = trace_facets.c, traces.c
_COLUMNS = tuple(_F.keys())
_LABELS = Lookup(select(_T.id, _T.thread_id, _T.facets), _T.id)
_DELETE = trace_facets.delete().where(*(_F[name] == bindparam(f"its_{name}") for name in _COLUMNS))


class TraceLabels(NamedTuple):
    thread_id: str | None
    facets: Facets


def read_labels(connection: Connection, ids: Iterable[str]) -> dict[str, TraceLabels]:
    rows = _LABELS(connection, ids)
    return {key: TraceLabels(thread, loads(facets or "{}")) for key, thread, facets in rows}


def index_rows(project_pk: int, start: float, slot: int, facets: Facets) -> list[Row]:
    return [(project_pk, name, x, start, slot) for name, values in facets.items() for x in values]


def update_index(connection: Connection, old: Collection[Row], new: Collection[Row]) -> None:
    """Replace some rows. Those that stay the same are not touched."""
    if gone := set(old).difference(new):
        names = [f"its_{name}" for name in _COLUMNS]
        connection.execute(_DELETE, [dict(zip(names, row, strict=True)) for row in gone])
    insert_rows(connection, trace_facets, _COLUMNS, sorted(set(new).difference(old)))


def rebuild_index(connection: Connection, project_pk: int) -> None:
    connection.execute(trace_facets.delete().where(_F.experiment_pk == project_pk))
    query = select(_T.started_at, _T.slot, _T.facets)
    query = query.where(_T.experiment_pk == project_pk, _T.facets.is_not(None))
    for batch in row_batches(connection, query):
        rows = (index_rows(project_pk, start, slot, loads(its)) for start, slot, its in batch)
        new = list(chain.from_iterable(rows))
        update_index(connection, (), new)
