"""Per-trace measures of a project, packed into pages for fast reports.

Reading a page of 256 traces takes as long as reading a few rows of `traces`. Each of those rows
has the number of its slot here, and both change in the same exclusive transaction.

The pages are only a cache. A project that has none is read from `traces`, and its next trace
rebuilds them.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, select

from gradewell.records.trial import Measures, Status
from gradewell.store.bulk import Lookup, Row, pages, raw_rows
from gradewell.store.rows import MEASURES
from gradewell.store.schema import rollups, traces
from gradewell.store.traces.facets import rebuild_index
from gradewell.store.word_search import is_among

Entries = NDArray[np.void]
Slots = NDArray[np.int64]

_COUNTS = ("unpriced_calls", "model_calls", "tool_calls", "tool_errors")
ENTRY = np.dtype(
    [
        *((name, "<f8") for name in ("start", "latency", "cost")),  # NaN is unknown
        ("first_token", "<f4"),
        *((name, "<u4") for name in ("input_tokens", "output_tokens")),
        *((name, "<u2") for name in _COUNTS),
        ("status", "i1"),
    ]
)
# NumPy moves whole entries many times faster as plain bytes.
_OPAQUE = np.dtype((np.void, ENTRY.itemsize))
_PAGE = 256
_FEW = 20_000
_MOST_TOKENS, _MOST_CALLS = 2**32 - 1, 2**16 - 1
_C = rollups.c
_LAST_PAGE = (
    select(_C.pk, _C.entries)
    .where(_C.experiment_pk == bindparam("project"))
    .order_by(_C.pk.desc())
    .limit(1)
)
_BY_PK = Lookup(select(_C.pk, _C.entries), _C.pk)
_ADD = rollups.insert().returning(_C.pk)
_REPLACE = rollups.update().where(_C.pk == bindparam("page"))
_T = traces.c
_TRACES = select(_T.id, _T.started_at, _T.status, *(_T[name] for name in MEASURES))


class _Pages:
    """Pages of entries. Joining them is slow, and a list by start does not need it."""

    def __init__(self, pages: Sequence[bytes]) -> None:
        self._pages = pages

    @cached_property
    def entries(self) -> Entries:
        return np.frombuffer(b"".join(self._pages), ENTRY)

    @cached_property
    def starts(self) -> NDArray[np.float64]:
        return np.concatenate([np.frombuffer(x, ENTRY)["start"] for x in (b"", *self._pages)])


class TraceSet:
    """Some traces' entries, in order of start. A column is copied only when it is read."""

    def __init__(self, stored: _Pages, order: NDArray[np.intp], slots: Slots) -> None:
        self._stored, self._order, self.slots = stored, order, slots

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, column: str) -> NDArray[Any]:
        stored = self._stored
        return (stored.starts if column == "start" else stored.entries[column])[self._order]

    def entries(self) -> Entries:
        return self._stored.entries.view(_OPAQUE).take(self._order).view(ENTRY)

    def take(self, chosen: NDArray[Any]) -> "TraceSet":
        return TraceSet(self._stored, self._order[chosen], self.slots[chosen])

    def start_of(self, row: int) -> float:
        return float(self._stored.starts[self._order[row]])

    def has(self, slots: Slots) -> NDArray[np.bool_]:
        """For each trace, whether it is one of these."""
        return _has(self.slots, slots)

    def rows_of(self, slots: Slots) -> NDArray[np.intp]:
        """The row of each slot, or -1."""
        rows = np.full(max(self.slots.max(initial=0), slots.max(initial=0)) + 1, -1, np.intp)
        rows[self.slots] = np.arange(len(self))
        return rows[slots]


def entry_of(start: float, status: Status, spent: Measures) -> Row:
    figures = spent.latency, spent.cost, spent.first_token
    return (
        start,
        *(math.nan if each is None else each for each in figures),
        *(min(each, _MOST_TOKENS) for each in (spent.input_tokens, spent.output_tokens)),
        *(min(getattr(spent, name), _MOST_CALLS) for name in _COUNTS),
        int(status),
    )


def add_entries(connection: Connection, project_pk: int, entries: Sequence[Row]) -> list[int]:
    """Add the entries of new traces, and return their slots in order."""
    slots: list[int] = []
    last = connection.execute(_LAST_PAGE, {"project": project_pk}).first()
    if last and (used := len(last.entries) // ENTRY.itemsize) < _PAGE:
        packed = last.entries + np.array(entries[: _PAGE - used], ENTRY).tobytes()
        connection.execute(_REPLACE, {"page": last.pk, **_columns(np.frombuffer(packed, ENTRY))})
        slots += range(last.pk * _PAGE + used, last.pk * _PAGE + len(packed) // ENTRY.itemsize)
    for page in pages(entries[len(slots) :], _PAGE):
        slots += _add_page(connection, project_pk, page)
    return slots


def _add_page(connection: Connection, project_pk: int, entries: Sequence[Row]) -> range:
    row = {"experiment_pk": project_pk, **_columns(np.array(entries, ENTRY))}
    first = connection.execute(_ADD, row).scalar_one() * _PAGE
    return range(first, first + len(entries))


def rebuild_if_missing(connection: Connection, project_pk: int) -> None:
    """Call this before a project's entries change."""
    if connection.execute(_LAST_PAGE, {"project": project_pk}).first():
        return
    query = _TRACES.where(_T.experiment_pk == project_pk).order_by(_T.started_at)
    place = traces.update().where(_T.id == bindparam("trace"))
    for page in pages(raw_rows(connection, query), _PAGE):
        slots = _add_page(connection, project_pk, [_entry_from(row) for row in page])
        placed = [{"trace": row[0], "slot": slot} for row, slot in zip(page, slots, strict=True)]
        connection.execute(place, placed)
    rebuild_index(connection, project_pk)


def _entry_from(row: Row) -> Row:
    return entry_of(row[1], row[2], Measures(*row[3:]))


def replace_entries(connection: Connection, by_slot: dict[int, Row]) -> None:
    by_page = defaultdict(list)
    for slot, entry in by_slot.items():
        by_page[slot // _PAGE].append((slot % _PAGE, entry))
    for pk, packed in _BY_PK(connection, by_page):
        entries = np.frombuffer(packed, ENTRY).copy()
        for place, entry in by_page[pk]:
            entries[place] = entry
        if np.isnan(entries["start"]).all():
            connection.execute(rollups.delete().where(_C.pk == pk))
        else:
            connection.execute(_REPLACE, {"page": pk, **_columns(entries)})


def clear_entries(connection: Connection, slots: Iterable[int]) -> None:
    """Empty these slots. An entry with no start is in no report."""
    blank = entry_of(math.nan, Status.SKIPPED, Measures())
    replace_entries(connection, dict.fromkeys(slots, blank))


def read_entries(
    connection: Connection, project_pk: int, since: float, until: float, among: Slots | None = None
) -> TraceSet:
    """The traces that start from `since` and before `until`. `among` has the only slots wanted."""
    overlapping = _C.experiment_pk == project_pk, _C.last_start >= since, _C.first_start < until
    query = select(_C.pk, _C.entries).where(*overlapping).order_by(_C.pk)
    if among is not None and len(among) <= _FEW:
        query = query.where(is_among(connection, _C.pk, np.unique(among // _PAGE).tolist()))
    found = list(raw_rows(connection, query))
    stored = _Pages([row[1] for row in found])
    sizes = np.array([len(row[1]) // ENTRY.itemsize for row in found], np.int64)
    shifts = np.array([row[0] for row in found], np.int64) * _PAGE - (sizes.cumsum() - sizes)
    slots = np.arange(sizes.sum()) + shifts.repeat(sizes)
    if not found and not connection.execute(_LAST_PAGE, {"project": project_pk}).first():
        period = _T.experiment_pk == project_pk, _T.started_at >= since, _T.started_at < until
        rows = list(raw_rows(connection, _TRACES.add_columns(_T.slot).where(*period)))
        stored = _Pages([np.array([_entry_from(row[:-1]) for row in rows], ENTRY).tobytes()])
        slots = np.array([row[-1] for row in rows], np.int64)
    starts = stored.starts
    is_wanted = (starts >= since) & (starts < until)
    if among is not None:
        is_wanted &= _has(slots, among)
    order = np.flatnonzero(is_wanted)
    order = order[starts[order].argsort(kind="stable")]  # quick on what arrived nearly in order
    return TraceSet(stored, order, slots[order])


def _has(slots: Slots, wanted: Slots) -> NDArray[np.bool_]:
    """`np.isin`, by a table. Slots are small numbers."""
    table = np.zeros(max(slots.max(initial=0), wanted.max(initial=0)) + 1, bool)
    table[wanted] = True
    return table[slots]


def _columns(entries: Entries) -> dict[str, object]:
    first, last = np.fmin.reduce(entries["start"]), np.fmax.reduce(entries["start"])
    return {"first_start": float(first), "last_start": float(last), "entries": entries.tobytes()}
