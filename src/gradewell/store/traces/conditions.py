"""Converts a filter's conditions to SQL."""

import operator
from collections.abc import Callable
from typing import Any

from sqlalchemy import (
    Connection,
    Double,
    FromClause,
    Text,
    and_,
    case,
    cast,
    false,
    func,
    literal,
    literal_column,
    or_,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import JSONB

from gradewell.records.errors import BadInput
from gradewell.records.filter import (
    AllOf,
    AnyOf,
    Compare,
    Condition,
    Mentions,
    Not,
    Related,
    SpanFilter,
)
from gradewell.records.search import search_words
from gradewell.records.values import dumps, storable
from gradewell.store.blobs.packing import Packer
from gradewell.store.schema import (
    annotations,
    examples,
    experiments,
    graders,
    spans,
    traces,
    trials,
)
from gradewell.store.word_search import Sql, mentions

Leaf = Callable[..., Sql]
Test = Compare | Mentions | Related

_OPERATORS: dict[str, Callable[[Sql, Any], Sql]] = {
    "eq": operator.eq,
    "neq": lambda column, value: (
        column.is_not(None) if value is None else column.is_distinct_from(value)
    ),
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "in": lambda column, values: column.in_(values),
}
_RENAMED = {"start": "started_at", "end": "ended_at"}


def combined(condition: Condition, leaf: Leaf, *scope: Sql) -> Sql:
    """A condition as SQL. `leaf` converts each test, and gets the scope after it.

    The scope is what else a row must meet. Only such rows have their blobs searched for words.
    """
    match condition:
        case AllOf(parts):
            found: list[Sql] = []
            for part in sorted(parts, key=searches):
                found.append(combined(part, leaf, *scope, *found))
            return and_(true(), *found)
        case AnyOf(parts):
            return or_(false(), *(combined(part, leaf, *scope) for part in parts))
        case Not(part):
            # A test on NULL counts as false, so its negation is true.
            return ~func.coalesce(combined(part, leaf, *scope), false())
    return leaf(condition, *scope)


def searches(condition: Condition) -> bool:
    """Whether a condition looks for words, which is far slower than any other test."""
    match condition:
        case AllOf(parts) | AnyOf(parts):
            return any(map(searches, parts))
        case Not(part) | Related(_, part):
            return searches(part)
    return isinstance(condition, Mentions)


class SpanConditions:
    """Conditions on one use of the `spans` table in a query."""

    def __init__(self, connection: Connection, table: FromClause = spans) -> None:
        self._connection, self._table = connection, table
        self._is_sqlite = connection.dialect.name == "sqlite"

    def of_filter(self, wanted: SpanFilter) -> list[Sql]:
        where = list(wanted.where)
        if wanted.roots is not None:
            where.append(Compare("parent_id", "eq" if wanted.roots else "neq", None))
        if wanted.since is not None:
            where.append(Compare("start", "gte", wanted.since))
        if wanted.until is not None:
            where.append(Compare("start", "lte", wanted.until))
        found = []
        if wanted.project_pks:
            # Without `+ 0`, SQLite scans the whole project to get its order from that index.
            pk = self._table.c.experiment_pk
            found.append((pk + 0 if any(map(_finds_few, where)) else pk).in_(wanted.project_pks))
        return [*found, combined(AllOf(tuple(where)), self._leaf, *found)]

    def column(self, field: str) -> Sql:
        c = self._table.c
        match field:
            case "status":
                unfailed = case((c.ended_at.is_(None), "pending"), else_="success")
                return case((c.error.is_not(None), "error"), else_=unfailed)
            case "latency":
                return c.ended_at - c.started_at
            case "tokens":
                return self.column("input_tokens") + self.column("output_tokens")
            case "input_tokens" | "output_tokens" | "cost" | "unpriced_calls":
                of_trace = [
                    select(table.c[field]).where(table.c.id == c.id).correlate(self._table)
                    for table in (traces.alias(), trials.alias())
                ]
                own = self._number_in(c.usage, field)
                found = func.coalesce(*(query.scalar_subquery() for query in of_trace), own)
                return found if field == "cost" else func.coalesce(found, 0)
        return c[_RENAMED.get(field, field)]

    def _leaf(self, condition: Test, *scope: Sql) -> Sql:
        c = self._table.c
        match condition:
            case Mentions(words):
                places = {"texts": [c.name, c.error, c.thread_id], "cells": [c.inputs, c.outputs]}
                found: list[Sql] = []
                for word in search_words(words):
                    found.append(mentions(self._connection, word, c.id, *scope, *found, **places))
                return and_(true(), *found)
            case Related("metadata", part):
                return has_entry(self._is_sqlite, c.metadata, part)
            case Related("feedback", part):
                return self._has_feedback(part)
            case Related(to, part):
                return self._in_trace(part, *scope, root_only=to == "root")
            case Compare("tags", _, tag):
                listed = AllOf((Compare("key", "eq", "tags"), Compare("value", "has", tag)))
                return has_entry(self._is_sqlite, c.metadata, listed)
            case Compare("trace_id", "eq" | "in"):
                # Two tests, so that one can use the primary key and one the index of children.
                of_root = compared(c.id, condition) & c.parent_id.is_(None)
                return of_root | (compared(c.trace_id, condition) & c.parent_id.is_not(None))
            case Compare("abandoned", _, is_wanted):
                trial = trials.alias()
                planned = select(experiments.c.pk).where(experiments.c.kind == "planned")
                counts = select(trial.c.id).where(trial.c.id == c.trace_id).correlate(self._table)
                recorded = c.stated.is_(None) & c.experiment_pk.in_(planned.correlate(None))
                abandoned = recorded & ~counts.exists()
                return abandoned if is_wanted else ~abandoned
            case Compare("example_uuid"):
                revisions = select(examples.c.revision).where(compared(examples.c.uuid, condition))
                trial = trials.alias()
                # Naming every experiment lets the trials' unique index find the revisions.
                anywhere = trial.c.experiment_pk.in_(select(experiments.c.pk).correlate(None))
                tried = select(trial.c.id).where(anywhere, trial.c.revision.in_(revisions))
                return compared(c.example_uuid, condition) | c.id.in_(tried)
        assert isinstance(condition, Compare)
        return compared(self.column(condition.field), condition)

    def _in_trace(self, part: Condition, *scope: Sql, root_only: bool) -> Sql:
        other, trace_id = spans.alias(), self.column("trace_id")
        in_scope = select(trace_id).where(*scope).correlate(None)
        theirs: Sql = other.c.id.in_(in_scope)
        if not root_only:
            theirs |= other.c.trace_id.in_(in_scope) & other.c.parent_id.is_not(None)
        meets = combined(part, SpanConditions(self._connection, other)._leaf, theirs)
        query = select(other.c.id).where(meets).correlate(self._table)
        in_root = query.where(other.c.id == trace_id).exists()
        children = other.c.trace_id == trace_id, other.c.parent_id.is_not(None)
        return in_root if root_only else in_root | query.where(*children).exists()

    def _has_feedback(self, part: Condition) -> Sql:
        c, a, g = self._table.c, annotations.c, graders.c

        def among(key: Sql, *where: Sql) -> Sql:
            columns = {"key": key, "score": a.number, "value": a.text, "grader": a.grader_pk}
            meets = combined(part, lambda test, *_: compared(columns[test.field], test))
            return (
                select(key).where(a.span_id == c.id, *where, meets).correlate(self._table).exists()
            )

        # A score from gradewell has no key of its own, and is indexed by its grader.
        scored = g.experiment_pk == c.experiment_pk, a.grader_pk == g.pk, ~a.superseded
        return among(a["key"], a["key"].is_not(None)) | among(g["key"], *scored)

    def _number_in(self, column: Sql, key: str) -> Sql:
        if self._is_sqlite:
            return func.json_extract(column, f"$.{key}")
        return cast(cast(column, JSONB)[key].astext, Double)


def _finds_few(condition: Condition) -> bool:
    """Whether a condition names spans by an indexed id."""
    match condition:
        case AllOf(parts):
            return any(map(_finds_few, parts))
        case Compare("id" | "trace_id" | "thread_id" | "example_uuid", "eq" | "in"):
            return True
    return False


def compared(column: Sql, test: Compare) -> Sql:
    value = test.value
    if isinstance(value, tuple):
        value = tuple(map(storable, value))
    elif value is not None:
        value = storable(value) if isinstance(value, str) else float(value)
    if test.operator == "has" or (value is None and test.operator not in ("eq", "neq")):
        raise BadInput(f"`{test.operator}` can't compare `{test.field}` with {dumps(value)}.")
    return _OPERATORS[test.operator](column, value)


def has_entry(is_sqlite: bool, fields: Sql, condition: Condition) -> Sql:
    """Whether one entry of a JSON object meets a condition on its `key` and `value`."""
    text: Sql
    if is_sqlite:
        entries = func.json_each(fields).table_valued("key", "value", "type")
        kind, value = entries.c.type, entries.c.value
        text = case((kind.in_(["true", "false"]), kind), else_=cast(value, Text))
        number = case((kind.in_(["integer", "real"]), value))
    else:
        # PostgreSQL's JSON can't hold NUL.
        readable = cast(func.replace(fields, r"\u0000", r"\u0020"), JSONB)
        entries = func.jsonb_each(readable).table_valued("key", "value")
        text = entries.c.value.op("#>>", return_type=Text)(literal_column("'{}'"))
        number = case((func.jsonb_typeof(entries.c.value) == "number", cast(text, Double)))

    def leaf(test: Compare, *_: Sql) -> Sql:
        if test.field == "key":
            return compared(entries.c.key, test)
        if test.operator == "has":
            position = func.instr if is_sqlite else func.strpos
            return position(text, dumps(test.value)) > 0
        if isinstance(test.value, bool):
            return compared(text, Compare("value", test.operator, dumps(test.value)))
        if isinstance(test.value, str) and test.operator in ("eq", "neq"):
            # A long text is stored as a reference, which is the same for the same text.
            test = Compare("value", test.operator, Packer().text(test.value))
        return compared(number if isinstance(test.value, int | float) else text, test)

    query = select(literal(1)).select_from(entries).where(combined(condition, leaf))
    return query.correlate_except(entries).exists()
