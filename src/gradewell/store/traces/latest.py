"""Reads what has arrived in a project since a cursor, in the order of arrival."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, func, select, tuple_

from gradewell.records.annotation import Source
from gradewell.records.trial import Status
from gradewell.store.annotations.rows import CLASS_NAME
from gradewell.store.bulk import PAGE, raw_rows
from gradewell.store.schema import annotations, spans, traces

_A, _T = annotations.c, traces.c


class EndedTrace(NamedTuple):
    change: int
    id: str
    started_at: float
    status: int
    latency: float | None
    cost: float | None
    tokens: int
    model_calls: int
    unpriced_calls: int


class TraceScore(NamedTuple):
    pk: int
    trace_id: str
    started_at: float
    status: int
    form: int
    number: float | None
    name: str | None


def traces_after(
    connection: Connection, project_pk: int, after: tuple[int, str], before: int
) -> list[EndedTrace]:
    """A page of ended traces, by their last change and id."""
    tokens = _T.input_tokens + _T.output_tokens
    query = select(_T.change, _T.id, _T.started_at, _T.status, _T.latency, _T.cost, tokens)
    query = query.add_columns(_T.model_calls, _T.unpriced_calls).where(
        _T.experiment_pk == project_pk,
        _T.change >= after[0],
        _T.change < before,
        tuple_(_T.change, _T.id) > after,
        _T.status != int(Status.MISSING),
    )
    query = query.order_by(_T.change, _T.id).limit(PAGE)
    return [EndedTrace(*row) for row in raw_rows(connection, query)]


def scores_after(
    connection: Connection, project_pk: int, after: int, of: Collection[int] | str, floor: int
) -> list[TraceScore]:
    """A page of these graders' scores, or of users' feedback with this key.

    Traces whose last change is below `floor` are left out.
    """
    # `+ 0` keeps the database on the range of primary keys.
    if isinstance(of, str):
        source = _A.source + 0 == int(Source.END_USER)
        wanted = [_A.experiment_pk + 0 == project_pk, source, _A["key"] == of]
    else:
        wanted = [(_A.grader_pk + 0).in_(of)]
    query = select(_A.pk, _T.id, _T.started_at, _T.status, _A.form, _A.number, CLASS_NAME)
    query = query.join_from(annotations, spans, spans.c.id == _A.span_id)
    query = query.join(traces, _T.id == spans.c.trace_id)
    query = query.where(_A.pk > after, *wanted, (_A.traced_at + 0).is_not(None))
    query = query.where(_T.change + 0 >= floor).order_by(_A.pk).limit(PAGE)
    return [TraceScore(*row) for row in raw_rows(connection, query)]


def last_annotation(connection: Connection) -> int:
    return connection.scalar(select(func.max(_A.pk))) or 0


def first_start(connection: Connection, project_pk: int, since: float = 0) -> float | None:
    """When the first trace at or after a time started."""
    its = _T.experiment_pk == project_pk, _T.started_at >= since
    start: float | None = connection.scalar(select(func.min(_T.started_at)).where(*its))
    return start
