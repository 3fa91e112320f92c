"""Converts a query for runs, in either version of the API, to a filter."""

import math

from gradewell.records.errors import BadInput
from gradewell.records.filter import Compare, Condition, Mentions, Position, Related, SpanFilter
from gradewell.wire.field_reader import FieldReader, uuid_in
from gradewell.wire.langsmith.filters import parse_filter
from gradewell.wire.times import microsecond_at

NOT_ABANDONED = Compare("abandoned", "eq", False)
"""The SDK counts every root in an experiment as a trial, so refused attempts are not shown."""

_ID_FIELDS = {
    "id": ("id", "ids"),
    "trace_id": ("trace", "trace_id", "trace_ids"),
    "parent_id": ("parent_run",),
    "example_uuid": ("reference_example", "reference_examples"),
}
_MOST_IDS = 5_000
_UNSUPPORTED = (
    *("ai_search", "sem_filter", "thread_filter", "search_filter", "group_by"),
    *("min_feedback_modified_at", "max_feedback_modified_at", "include_subtree_usage"),
)


def filter_in(query: FieldReader, project_pks: tuple[int, ...], *, closed: bool) -> SpanFilter:
    """`closed` says whether a run that starts at `max_start_time` is included."""
    since, until = period_in(query, closed=closed)
    query.refuse(*_UNSUPPORTED)
    where: list[Condition] = [NOT_ABANDONED]
    for field, names in _ID_FIELDS.items():
        for ids in map(query.uuids, names):
            if ids is not None and len(ids) > _MOST_IDS:
                raise BadInput(
                    f"A query may name at most {_MOST_IDS:,} ids. Split it into smaller queries."
                )
            where += [] if ids is None else [Compare(field, "in", tuple(ids))]
    if kind := query.text("run_type"):
        where.append(Compare("kind", "eq", kind.lower()))
    for failed in (query.flag("error"), query.flag("has_error")):
        where += [] if failed is None else [Compare("error", "neq" if failed else "eq", None)]
    if words := query.text("query"):
        where.append(Mentions(words))
    if text := query.text("filter"):
        where.append(parse_filter(text))
    if text := query.text("trace_filter"):
        where.append(Related("root", parse_filter(text)))
    if text := query.text("tree_filter"):
        where.append(Related("trace", parse_filter(text)))
    return SpanFilter(
        project_pks,
        roots=True if query.count("execution_order") == 1 else query.flag("is_root"),
        since=since,
        until=until,
        where=tuple(where),
        descending=(query.text("order") or "").lower() != "asc",
    )


def period_in(query: FieldReader, *, closed: bool) -> tuple[float | None, float | None]:
    """The first and the last start that a query asks for, by the microseconds that it is shown."""
    since, until = query.time("start_time") or query.time("min_start_time"), query.time("end_time")
    if until is None and (until := query.time("max_start_time")) is not None and not closed:
        until = math.nextafter(microsecond_at(until)[0], -math.inf)
    elif until is not None:
        until = microsecond_at(until)[1]
    return since and microsecond_at(since)[0], until


def cursor_of(position: Position | None) -> str | None:
    return None if position is None else f"{position[0]!r}_{position[1]}"


def position_in(query: FieldReader) -> Position | None:
    if not (cursor := query.text("cursor")):
        return None
    try:
        start, identity = cursor.split("_")
        return float(start), uuid_in(identity)
    except ValueError:
        raise BadInput("`cursor` must be one that an earlier page gave.") from None
