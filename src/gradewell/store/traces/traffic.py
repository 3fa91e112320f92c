"""Reads a project's traces and their scores by start time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, null, select, tuple_

from gradewell.records.annotation import Source
from gradewell.records.filter import Position
from gradewell.records.period import HOUR
from gradewell.records.trial import Status
from gradewell.store.annotations.rows import CLASS_NAME
from gradewell.store.annotations.verdicts import spans_of_traces
from gradewell.store.bulk import PAGE, Row, raw_rows
from gradewell.store.rows import Form
from gradewell.store.schema import annotations, graders, spans, traces
from gradewell.store.word_search import is_among

_T, _S = traces.c, annotations.c


class Scope(NamedTuple):
    """The traces whose scores or feedback to read."""

    project_pk: int
    since: float
    until: float
    with_slots: bool = False
    ids: Sequence[str] | None = None
    """If given, they are looked up in place of the period."""


def scores_between(connection: Connection, pk: int, scope: Scope) -> list[Row]:
    """A grader's scores: the trace's start and status, the form, number, class and slot."""
    query = select(_S.traced_at, _S.traced_status, _S.form, _S.number, CLASS_NAME)
    query = query.where(_S.grader_pk == pk, *_in_period(scope))
    if scope.ids is not None:
        query = query.where(is_among(connection, _S.span_id, scope.ids))
    slot = select(_T.slot).where(_T.id == _S.span_id).scalar_subquery()
    query = query.add_columns(func.coalesce(slot, 0) if scope.with_slots else null())
    return list(raw_rows(connection, query))


def feedback_between(connection: Connection, scope: Scope, key: str | None = None) -> list[Row]:
    """End users' annotations: the span's start, the key, the number or else the class, and slot."""
    query = select(_S.traced_at, _S["key"], _S.number, case((_S.number.is_(None), CLASS_NAME)))
    project = _S.experiment_pk if scope.ids is None else _S.experiment_pk + 0
    query = query.where(project == scope.project_pk, _S.source == int(Source.END_USER))
    query = query.where(*_in_period(scope), *([] if key is None else [_S["key"] == key]))
    if scope.ids is not None:
        theirs = _S.span_id.in_(spans_of_traces(connection, scope.ids))
        query = query.where(_S["key"].is_not(None), theirs)
    of_root = select(_T.slot).where(_T.id == _S.span_id).scalar_subquery()
    of_step = select(_T.slot).where(_T.id == spans.c.trace_id, spans.c.id == _S.span_id)
    slot = func.coalesce(of_root, of_step.scalar_subquery(), 0)
    return list(raw_rows(connection, query.add_columns(slot if scope.with_slots else null())))


def _in_period(scope: Scope) -> list[ColumnElement[bool]]:
    if scope.ids is not None:
        return [(_S.traced_at + 0).is_not(None)]  # `+ 0` keeps SQLite off the index of times
    # A step starts later than its trace. Slots tell which are wanted.
    return _between(_S.traced_at, scope.since, scope.until + HOUR * scope.with_slots)


def error_kinds(connection: Connection, pk: int, since: float, until: float) -> dict[str, int]:
    """The number of failed traces with each kind of error, the most common first."""
    failed = _T.experiment_pk == pk, _T.error_kind.is_not(None)
    query = select(_T.error_kind, func.count()).where(*failed)
    query = query.where(*_between(_T.started_at, since, until))
    query = query.group_by(_T.error_kind).order_by(func.count().desc(), _T.error_kind)
    return dict(raw_rows(connection, query))


def size_of(connection: Connection, pk: int) -> tuple[int, float | None]:
    """The number of traces in a project, and the start of the last one."""
    its = _T.experiment_pk == pk
    count = connection.execute(select(func.count()).where(its)).scalar_one()
    return count, connection.scalar(select(func.max(_T.started_at)).where(its))


def ended_traces(
    connection: Connection, pk: int, since: float, changes: range, after: Position | None
) -> list[Row]:
    """A page of ended traces whose last change is in the range, as that change and their id."""
    query = select(_T.change, _T.id).where(
        _T.experiment_pk == pk,
        *_between(_T.change, after[0] if after else changes.start, changes.stop),
        _T.status != int(Status.MISSING),
        _T.started_at + 0 >= since,  # `+ 0` stops SQLite from using the index of start times
    )
    query = query.where(tuple_(_T.change, _T.id) > after) if after else query
    return list(raw_rows(connection, query.order_by(_T.change, _T.id).limit(PAGE)))


def graded_by(
    connection: Connection, pk: int, fingerprint: str, root_ids: Sequence[str]
) -> set[str]:
    """The traces in this page that the grader has graded without an error."""
    its_keys = select(graders.c.pk).filter_by(experiment_pk=pk, fingerprint=fingerprint)
    said = _S.grader_pk.in_(its_keys), _S.span_id.in_(root_ids), ~_S.superseded
    return set(connection.scalars(select(_S.span_id).where(*said, _S.form != int(Form.ERROR))))


def _between(column: ColumnElement[Any], low: float, high: float) -> list[ColumnElement[bool]]:
    return [column >= low, column < high]
