"""Finds the spans and traces that a filter describes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Select, and_, func, null, or_, select, tuple_

from gradewell.records.filter import Compare, Position, SpanFilter
from gradewell.records.span_update import StoredSpan
from gradewell.records.trial import Measures
from gradewell.store.bulk import Row, pages, raw_rows
from gradewell.store.rows import MEASURES
from gradewell.store.schema import spans, traces, trials
from gradewell.store.traces.conditions import SpanConditions, searches
from gradewell.store.traces.spans import STORED_COLUMNS, stored_from
from gradewell.store.word_search import Sql

_FIRST_SEARCHED = 200


def matching(connection: Connection, wanted: SpanFilter) -> list[Sql]:
    """The filter as conditions on `spans`, for any query that selects from or joins that table."""
    return SpanConditions(connection).of_filter(wanted)


def find_spans(
    connection: Connection, wanted: SpanFilter, limit: int, after: Position | None = None
) -> tuple[list[StoredSpan], Position | None]:
    """One page, and the position to ask for the next one after, if there is more."""
    conditions = SpanConditions(connection)
    key = conditions.column(wanted.sort)
    key = key if wanted.sort == "start" else func.coalesce(key, -1)
    query = select(key, *(spans.c[name] for name in STORED_COLUMNS))
    place = tuple_(key, spans.c.id)
    if wanted.descending:
        query = query.order_by(key.desc(), spans.c.id.desc())
        query = query.where(key <= after[0], place < after) if after else query
    else:
        query = query.order_by(key, spans.c.id)
        query = query.where(key >= after[0], place > after) if after else query
    if after and wanted.sort == "start":
        passed = Compare("start", "lte" if wanted.descending else "gte", after[0])
        wanted = replace(wanted, where=(*wanted.where, passed))
    rows = _first_rows(connection, conditions, query, wanted, limit + 1)
    found = stored_from(connection, [row[1:] for row in rows[:limit]])
    add_measures(connection, found)
    return found, (float(rows[limit - 1][0]), found[-1].span.id) if len(rows) > limit else None


def _first_rows(
    connection: Connection,
    conditions: SpanConditions,
    query: Select[*tuple[Any, ...]],
    wanted: SpanFilter,
    limit: int,
) -> list[Row]:
    """A search for words tries a growing period, so that a common word reads few blobs."""

    def rows_of(narrowed: SpanFilter) -> list[Row]:
        return list(raw_rows(connection, query.where(*conditions.of_filter(narrowed)).limit(limit)))

    wordless = replace(wanted, where=tuple(each for each in wanted.where if not searches(each)))
    if wanted.sort == "start" and any(map(searches, wanted.where)):
        start, count = conditions.column("start"), _FIRST_SEARCHED + limit
        starts = select(start).where(*conditions.of_filter(wordless)).limit(1)
        starts = starts.order_by(start.desc() if wanted.descending else start)
        while (edge := connection.scalar(starts.offset(count))) is not None:
            period = (
                replace(wanted, since=edge) if wanted.descending else replace(wanted, until=edge)
            )
            if len(rows := rows_of(period)) == limit:
                return rows
            count *= 10
    return rows_of(wanted)


def add_measures(connection: Connection, found: list[StoredSpan]) -> None:
    """Give each root its trace's measures, and a trial's root its example's revision."""
    roots = {each.span.id: each for each in found if each.span.parent_id is None}
    for page in pages(roots):
        for table, revision in ((traces, null()), (trials, trials.c.revision)):
            query = select(table.c.id, revision, *(table.c[name] for name in MEASURES))
            for row in raw_rows(connection, query.where(table.c.id.in_(page))):
                roots[row[0]].revision, roots[row[0]].measures = row[1], Measures(*row[2:])


def ids_matching(connection: Connection, wanted: SpanFilter) -> Select[*tuple[Any, ...]]:
    return select(spans.c.id).where(*matching(connection, wanted)).correlate(None)


def span_figures(connection: Connection, wanted: SpanFilter) -> Sequence[Any]:
    """For each span that the filter finds, a row of its ids, status, times, tokens and cost."""
    spent = ("input_tokens", "output_tokens", "cost", "unpriced_calls")
    names = ("id", "trace_id", "status", "start", "end", *spent)
    column = SpanConditions(connection).column
    query = select(*(column(name).label(name) for name in names))
    return connection.execute(query.where(*matching(connection, wanted))).all()


def find_threads(connection: Connection, wanted: SpanFilter, offset: int, limit: int) -> list[str]:
    """The threads of the spans that the filter finds, the last active first."""
    c = spans.c
    query = select(c.thread_id).where(c.thread_id.is_not(None), *matching(connection, wanted))
    query = query.group_by(c.thread_id).order_by(func.max(c.started_at).desc(), c.thread_id)
    return list(connection.scalars(query.offset(offset).limit(limit)))


def trials_by_example(
    connection: Connection, filters: Sequence[SpanFilter], offset: int, limit: int
) -> dict[int, list[str]]:
    """A page of revisions, each with its trials whose root meets a filter of one experiment."""
    c = trials.c
    pks = [pk for wanted in filters for pk in wanted.project_pks]
    query = select(c.revision).where(c.experiment_pk.in_(pks))
    if any(wanted.where for wanted in filters):
        meets = or_(*(and_(*matching(connection, wanted)) for wanted in filters))
        query = query.join(spans, spans.c.id == c.id).where(meets)
    page = query.distinct().order_by(c.revision).offset(offset).limit(limit)
    found: dict[int, list[str]] = {revision: [] for revision in connection.scalars(page)}
    theirs = query.add_columns(c.id).where(c.revision.in_(list(found)))
    for revision, identity in connection.execute(theirs.order_by(c.experiment_pk, c.repetition)):
        found[revision].append(identity)
    return found
