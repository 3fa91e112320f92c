"""Reads a project's threads. They have no table: a thread is the traces that share its id."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select, tuple_

from gradewell.records.period import DAY
from gradewell.records.project import ProjectRecord
from gradewell.records.thread import ThreadSummary
from gradewell.records.trial import Status
from gradewell.store.annotations.verdicts import Verdicts
from gradewell.store.bulk import PAGE, pages, raw_rows
from gradewell.store.rows import Form
from gradewell.store.schema import annotations, graders, traces

_T, _A = traces.c, annotations.c
_ROWS_FOR_A_THREAD = 8
"""A guess at how many traces to read for each thread that is wanted."""
_TOTALS = ("unpriced_calls", "input_tokens", "output_tokens", "model_calls", "tool_calls")
_RANKS: dict[str, ColumnElement[Any]] = {"turns": func.count(), "cost": func.sum(_T.cost)}

THREAD_SORTS = ("last", *_RANKS)
THREAD_SHOWS = ("all", "failed", "disliked", "errors")


@dataclass(frozen=True, slots=True)
class ThreadFilter:
    """Which threads to list: those with a trace that meets all of this."""

    since: float = 0.0
    until: float = math.inf
    show: str = "all"
    sort: str = "last"
    """Highest first. `last` is the start of the last trace that meets the filter."""
    ids: Sequence[str] | None = None


def find_thread_ids(
    connection: Connection, project: ProjectRecord, wanted: ThreadFilter, offset: int, limit: int
) -> list[str]:
    rule, ours = Verdicts(connection, project), _in_threads(project.pk)
    if wanted.sort in _RANKS:
        if wanted != ThreadFilter(sort=wanted.sort):
            matching = _matching(rule, project.pk, wanted, wanted.since).correlate(None)
            ours = _T.experiment_pk == project.pk, _T.thread_id.in_(matching)
        query = select(_T.thread_id).where(*ours).group_by(_T.thread_id)
        query = query.order_by(_RANKS[wanted.sort].desc().nulls_last(), _T.thread_id)
        return list(connection.scalars(query.offset(offset).limit(limit)))
    if wanted.ids is not None:
        query = _matching(rule, project.pk, wanted, wanted.since).group_by(_T.thread_id)
        query = query.order_by(func.max(_T.started_at).desc(), _T.thread_id)
        return list(connection.scalars(query.offset(offset).limit(limit)))
    newest = select(func.max(_T.started_at)).where(*ours, _T.started_at < wanted.until)
    last, period, count = connection.scalar(newest) or 0.0, DAY, offset + limit
    first = max(connection.scalar(select(func.min(_T.started_at)).where(*ours)) or 0, wanted.since)
    rows = _ROWS_FOR_A_THREAD * count
    # The newest traces usually name enough threads, so it reads more only when they do not.
    while True:
        since = max(last - period, first)
        query = _matching(rule, project.pk, wanted, since).order_by(_T.started_at.desc())
        named = connection.scalars(query.limit(rows)).all()
        found = list(dict.fromkeys(named))
        if len(found) >= count or (len(named) < rows and since == first):
            return found[offset:count]
        rows, period = (rows * 8, period) if len(named) == rows else (rows, period * 8)


def _matching(rule: Verdicts, pk: int, wanted: ThreadFilter, since: float) -> Select[str]:
    # `+ 0` makes SQLite look the threads up, in place of scanning the period.
    start = _T.started_at if wanted.ids is None else _T.started_at + 0
    period = start >= since, start < wanted.until
    query = select(_T.thread_id).where(*_in_threads(pk, wanted.ids), *period)
    if wanted.show == "errors":
        return query.where(_T.error_kind.is_not(None))
    if wanted.show != "all":
        condition = rule.failed if wanted.show == "failed" else rule.disliked
        return query.where(condition(since, wanted.until))
    return query


def threads_of(connection: Connection, trace_ids: Sequence[str]) -> list[str]:
    """The threads of these traces, each once."""
    named = select(_T.thread_id).where(_T.thread_id.is_not(None))
    found = (connection.scalars(named.where(_T.id.in_(page))) for page in pages(trace_ids))
    return list({each: None for page in found for each in page})


def summarise(connection: Connection, pk: int, ids: Sequence[str]) -> list[ThreadSummary]:
    """The figures of these threads, in the same order. Unknown ones are left out."""
    query = select(
        *(_T.thread_id, func.count(), func.min(_T.started_at), func.max(_T.started_at)),
        func.max(_T.started_at + func.coalesce(_T.latency, 0)),
        *(func.count(_T.error_kind), func.count().filter(_T.status == int(Status.MISSING))),
        *(func.sum(_T.cost), *(func.sum(_T[name]) for name in _TOTALS), func.max(_T.change)),
    )
    query, found = query.group_by(_T.thread_id), {}
    for page in pages(ids):
        for row in raw_rows(connection, query.where(*_in_threads(pk, page))):
            counts = [int(each or 0) for each in row[8:]]  # PostgreSQL's sums are decimals
            values: list[Any] = [*row[:8], *counts]
            found[row[0]] = ThreadSummary(*values)
    return [found[each] for each in ids if each in found]


def turn_ids(connection: Connection, pk: int, ids: Sequence[str]) -> dict[str, list[str]]:
    """The traces of each thread, oldest first."""
    query = select(_T.thread_id, _T.id).order_by(_T.thread_id, _T.started_at, _T.id)
    found: dict[str, list[str]] = {each: [] for each in ids}
    for page in pages(ids):
        for thread_id, trace_id in raw_rows(connection, query.where(*_in_threads(pk, page))):
            found[thread_id].append(trace_id)
    return found


def changed_threads(
    connection: Connection, pk: int, since: float, changes: range, after: tuple[int, str]
) -> list[tuple[int, str, str]]:
    """A page of the changes in the range: each one's number, trace and thread."""
    query = select(_T.change, _T.id, _T.thread_id).where(
        _T.experiment_pk == pk,
        *(_T.change >= max(after[0], changes.start), _T.change < changes.stop),
        tuple_(_T.change, _T.id) > after,
        # These forms stop SQLite from using the indexes of threads and of start times.
        *(func.length(_T.thread_id) > 0, _T.started_at + 0 >= since),
    )
    return list(raw_rows(connection, query.order_by(_T.change, _T.id).limit(PAGE)))


def grading_details(
    connection: Connection, pk: int, fingerprint: str, trace_ids: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """The traces that hold a score from this grader that is no error, with its details as JSON."""
    its_keys = select(graders.c.pk).filter_by(experiment_pk=pk, fingerprint=fingerprint)
    query = select(_A.span_id, _A.details).where(_A.grader_pk.in_(its_keys), ~_A.superseded)
    for page in pages(trace_ids):
        yield from raw_rows(
            connection, query.where(_A.span_id.in_(page), _A.form != int(Form.ERROR))
        )


def _in_threads(pk: int, ids: Sequence[str] | None = None) -> tuple[ColumnElement[bool], ...]:
    # Given both tests, SQLite scans every thread.
    named = _T.thread_id.is_not(None) if ids is None else _T.thread_id.in_(ids)
    return _T.experiment_pk == pk, named
