"""Looks up sets of a project's traces. A set is an array of slots in the rollups.

Slots come from the database as one text, which is several times faster than a row for each.
"""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, CompoundSelect, Connection, Text, cast, func, select

from gradewell.records.annotation import Source
from gradewell.records.facets import METADATA, facet_text
from gradewell.records.filter import AllOf, AnyOf, Compare, Related, SpanFilter
from gradewell.records.trace_filter import ERROR, THREAD
from gradewell.store.bulk import pages, raw_rows
from gradewell.store.schema import annotations, spans, trace_facets, traces
from gradewell.store.traces.rollups import Slots, TraceSet
from gradewell.store.traces.search import matching
from gradewell.store.traces.span_rows import stored_thread_id
from gradewell.store.word_search import Sql, is_among

_F, _T = trace_facets.c, traces.c
_COLUMNS = {THREAD: _T.thread_id, ERROR: _T.error_kind}
_MOST_NAMES, _FEW_VALUES = 200, 500
_FEW_TRACES, _SPARSE = 5000, 20


class _Field(NamedTuple):
    value: Sql
    slot: Sql
    scope: tuple[Sql, ...]


class TraceIndex:
    """The traces of one project that started in a period. Some results hold other traces too."""

    def __init__(self, connection: Connection, project_pk: int, since: float, until: float) -> None:
        self._connection = connection
        self.project_pk, self.since, self.until = project_pk, since, until

    def with_value(self, name: str, values: Collection[str]) -> Slots:
        """The traces that have one of these values in a field."""
        column, slot, scope = self._field(name)
        stored = map(stored_thread_id if name == THREAD else facet_text, values)
        return self._slots(slot, *scope, column.in_(list(stored)))

    def with_any_value(self, name: str) -> Slots:
        _, slot, scope = self._field(name)
        return self._slots(slot, *scope)

    def by_value(self, name: str) -> dict[str, str]:
        """For each value of a field, its traces as a text that `slots_in` reads."""
        column, slot, scope = self._field(name)
        if name not in _COLUMNS and len(few := self.values(name, _FEW_VALUES)) < _FEW_VALUES:
            scope = *scope, column.in_(few)  # then only the period's part of each is read
        query = select(column, _joined(slot)).where(*scope).group_by(column)
        return dict(raw_rows(self._connection, query))

    def named(self, ids: Collection[str] | CompoundSelect[str]) -> Slots:
        """The traces with these ids, in any period."""
        if isinstance(ids, CompoundSelect):
            return self.meeting(_T.id.in_(ids))
        return self.meeting(is_among(self._connection, _T.id, ids))

    def labelled(self) -> Slots:
        a = annotations.c
        labels = a.experiment_pk == self.project_pk, a.source == int(Source.REVIEWER)
        theirs = select(spans.c.trace_id).where(spans.c.id == a.span_id, *labels)
        return self.meeting(_T.id.in_(theirs))

    def meeting(self, by_id: ColumnElement[bool]) -> Slots:
        # `+ 0` stops SQLite from scanning the project.
        return self._slots(_T.slot, by_id, _T.experiment_pk + 0 == self.project_pk)

    def with_root_entry(self, key: str, values: Collection[str]) -> Slots:
        """For a metadata key that is no facet. It reads every root in the period."""
        wanted = AnyOf(tuple(Compare("value", "eq", each) for each in values))
        entry = Related("metadata", AllOf((Compare("key", "eq", key), wanted)))
        roots = SpanFilter((self.project_pk,), True, self.since, self.until, (entry,))
        return self.meeting(_T.id.in_(select(spans.c.id).where(*matching(self._connection, roots))))

    def names(self) -> list[str]:
        """The facets that the project has, in any period."""
        return list(self._distinct(_F.name, _MOST_NAMES, _F.experiment_pk == self.project_pk))

    def has(self, name: str) -> bool:
        if name in _COLUMNS:
            return True
        query = select(_F.slot).where(
            _F.experiment_pk == self.project_pk, _F.name == facet_text(name)
        )
        return self._connection.scalar(query.limit(1)) is not None

    def values(self, name: str, most: int) -> list[str]:
        """A facet's first values in order, in any period."""
        its = _F.experiment_pk == self.project_pk, _F.name == facet_text(name)
        return list(self._distinct(_F.value, most, *its))

    def metadata_keys(self) -> list[str]:
        return [name.removeprefix(METADATA) for name in self.names() if name.startswith(METADATA)]

    def with_value_anywhere(self, value: str) -> Slots:
        """The traces that have exactly this as their thread, or in any facet."""
        its = (
            _F.experiment_pk == self.project_pk,
            _F.name.in_(self.names()),
            *self._during(_F.started_at),
        )
        in_facets = self._slots(_F.slot, *its, _F.value == facet_text(value))
        return np.concatenate([in_facets, self.with_value(THREAD, [value])])

    def has_more_than(self, size: int) -> bool:
        query = select(_T.slot).where(_T.experiment_pk == self.project_pk)
        query = query.where(*self._during(_T.started_at)).offset(size).limit(1)
        return self._connection.scalar(query) is not None

    def ids_if_sparse(self, some: TraceSet) -> list[str] | None:
        """Their ids, if looking each up is quicker than reading the whole period."""
        if len(some) > _FEW_TRACES or not self.has_more_than(_SPARSE * len(some)):
            return None
        return self.ids(some)

    def ids(self, some: TraceSet) -> list[str]:
        """The ids of these traces, in the same order."""
        found: dict[int, str] = {}
        query = select(_T.slot, _T.id).where(_T.experiment_pk == self.project_pk)
        for page in pages(set(some["start"].tolist())):
            found.update(raw_rows(self._connection, query.where(_T.started_at.in_(page))))
        return [found[slot] for slot in some.slots.tolist()]

    def _field(self, name: str) -> _Field:
        if name in _COLUMNS:
            column = _COLUMNS[name]
            its = _T.experiment_pk == self.project_pk, column.is_not(None)
            # `+ 0` makes SQLite look a thread up, in place of scanning the period.
            start = _T.started_at + 0 if name == THREAD else _T.started_at
            return _Field(column, _T.slot, (*its, *self._during(start)))
        named = _F.experiment_pk == self.project_pk, _F.name == facet_text(name)
        return _Field(_F.value, _F.slot, (*named, *self._during(_F.started_at)))

    def _during(self, start: Sql) -> tuple[Sql, Sql]:
        return start >= self.since, start < self.until

    def _slots(self, slot: Sql, *where: Sql) -> Slots:
        return slots_in(self._connection.scalar(select(_joined(slot)).where(*where)))

    def _distinct(self, column: Sql, most: int, *where: Sql) -> Iterator[Any]:
        """One look into the index for each value, in place of a scan of all its rows."""
        first = select(column).where(*where).order_by(column).limit(1)
        found = select(first.scalar_subquery().label("value")).cte(recursive=True)
        following = select(column).where(*where, column > found.c.value).order_by(column).limit(1)
        step = select(following.correlate(found).scalar_subquery())
        found = found.union_all(step.where(found.c.value.is_not(None)))
        return filter(None, self._connection.scalars(select(found.c.value).limit(most)))


def slots_in(text: str | None) -> Slots:
    return np.fromstring(text or "", np.int64, sep=",")


def _joined(slot: Sql) -> Sql:
    return func.aggregate_strings(cast(slot, Text), ",")
