"""LangSmith's filter language, such as `and(eq(run_type, "llm"), gt(latency, 5))`."""

import re
from collections.abc import Callable
from typing import Any, cast

from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.filter import (
    AllOf,
    AnyOf,
    Compare,
    Condition,
    Mentions,
    Not,
    Operator,
    Related,
    Value,
)
from gradewell.records.values import Fields
from gradewell.wire.field_reader import FieldReader, contains, json_in, uuid_in
from gradewell.wire.langsmith.field_syntax import is_field_syntax, parse_fields
from gradewell.wire.langsmith.filter_syntax import MAX_CALLS, FilterCall, parse
from gradewell.wire.times import microsecond_at, seconds_of

_COMPARISONS = ("eq", "neq", "gt", "gte", "lt", "lte", "in")
_IDS = {"id": "id", "trace_id": "trace_id", "parent_run_id": "parent_id"}
_IDS["reference_example_id"] = "example_uuid"
_TEXTS = {name: name for name in ("name", "error", "status", "thread_id")} | {"run_type": "kind"}
_TIMES = {"start_time": "start", "end_time": "end"}
_NUMBERS = {"latency": "latency", "total_tokens": "tokens", "total_cost": "cost"}
_NUMBERS |= {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens"}
_PAIRED = ("metadata_key", "metadata_value", "feedback_key", "feedback_score", "feedback_value")
_FIELDS = _IDS | _TEXTS | _TIMES | _NUMBERS


def parse_filter(text: str) -> Condition:
    """Parse a filter on runs."""
    return _condition(parse_fields(text) if is_field_syntax(text) else parse(text))


def parse_example_filter(text: str) -> Callable[[Fields], bool]:
    """A test of an example's metadata."""
    return _test(parse(text))


def _condition(call: FilterCall) -> Condition:
    match call:
        case FilterCall("and"):
            return _all_of(call.parts())
        case FilterCall("or"):
            return AnyOf(tuple(map(_condition, call.parts())))
        case FilterCall("not"):
            return Not(_condition(call.parts()[0]))
        case FilterCall("search", [str(words)]):
            return Mentions(words)
        case FilterCall("has", ["tags", str(tag)]):
            return Compare("tags", "has", tag)
        case FilterCall("has", ["metadata", str(text)]):
            return AllOf(tuple(map(_entry, _object_in(text).items())))
        case FilterCall("exists", ["metadata", str(key)]):
            return Related("metadata", Compare("key", "eq", key))
        case FilterCall("eq" | "neq", ["is_root", bool(value)]):
            return Compare("parent_id", "eq" if value == (call.name == "eq") else "neq", None)
        case FilterCall(name) if name in _COMPARISONS:
            return _all_of([call]) if _paired_field(call) else _comparison(call)
    raise BadInput(
        f"gradewell does not support this use of `{call.name}` in a filter. It has and, or, not, "
        f"{', '.join(_COMPARISONS)}, search(TEXT), has(tags, TAG), has(metadata, JSON) and "
        "exists(metadata, KEY)."
    )


def _all_of(calls: list[FilterCall]) -> Condition:
    """An `and`. Tests of a key and a value apply to one entry. A second key starts a new entry."""
    others, pairs = [], dict[str, list[list[FilterCall]]]()
    for call in calls:
        if (field := _paired_field(call)) is None:
            others.append(_condition(call))
            continue
        groups = pairs.setdefault(field.partition("_")[0], [[]])
        if field.endswith("_key") and field in map(_paired_field, groups[-1]):
            groups.append([])
        groups[-1].append(call)
    for family, groups in pairs.items():
        for group in groups:
            to = cast(Any, family)
            if len(group) == 1 and group[0].name == "neq" and group[0].arguments[0].endswith("key"):
                others.append(Not(Related(to, _of_entry(FilterCall("eq", group[0].arguments)))))
            else:
                others.append(Related(to, AllOf(tuple(map(_of_entry, group)))))
    return others[0] if len(others) == 1 else AllOf(tuple(others))


def _paired_field(call: FilterCall) -> str | None:
    """The metadata or feedback field that a call tests. None if it tests anything else too."""
    if call.name in _COMPARISONS:
        return tested if (tested := call.operands()[0]) in _PAIRED else None
    if call.name not in ("and", "or", "not"):
        return None
    field, *more = set(map(_paired_field, call.parts()))
    return None if more or (call.name != "or" and (field or "").endswith("_key")) else field


def _of_entry(call: FilterCall) -> Condition:
    if call.name in _COMPARISONS:
        return _comparison(call)
    parts = tuple(map(_of_entry, call.parts()))
    return Not(parts[0]) if call.name == "not" else (AllOf if call.name == "and" else AnyOf)(parts)


def _comparison(call: FilterCall) -> Condition:
    field, value = call.operands()
    if field not in _FIELDS and field not in _PAIRED:
        hint = did_you_mean(field, [*_FIELDS, *_PAIRED])
        raise BadInput(f"gradewell can't filter runs by `{field:.40}`. {hint}")
    name = _FIELDS.get(field) or field.partition("_")[2]
    if (call.name == "in") != isinstance(value, tuple):
        raise BadInput('In a filter, a list goes with `in`, as in in(name, ["a", "b"]).')
    if call.name != "in":
        return _compared(name, cast(Operator, call.name), _value(field, value))
    values = [_value(field, item) for item in value]
    if all(isinstance(item, str) for item in values):
        return Compare(name, "in", cast(tuple[str, ...], tuple(values)))
    if len(values) > MAX_CALLS:
        raise BadInput(f"A filter may list at most {MAX_CALLS} numbers.")
    return AnyOf(tuple(_compared(name, "eq", item) for item in values))


def _compared(name: str, operator: Operator, value: Value) -> Condition:
    """Times compare as the API shows them, in whole microseconds. Stored ones may be finer."""
    if name not in ("start", "end", "latency") or not isinstance(value, float):
        return Compare(name, operator, value)
    first, last = (value - 5e-7, value + 5e-7) if name == "latency" else microsecond_at(value)
    if operator not in ("eq", "neq"):
        return Compare(name, operator, first if operator in ("gte", "lt") else last)
    within = AllOf((Compare(name, "gte", first), Compare(name, "lte", last)))
    return within if operator == "eq" else Not(within)


def _value(field: str, value: Any) -> Value:
    if value is None or (field == "metadata_value" and isinstance(value, str | float | bool)):
        return value
    if field in _IDS:
        return uuid_in(value, f"`{field}` in a filter")
    if field in _TIMES:
        return seconds_of(value)
    if field in _NUMBERS or field == "feedback_score":
        if isinstance(value, str) and re.fullmatch(r"[0-9]+(\.[0-9]+)?s?", value):
            value = float(value.removesuffix("s"))
        if not isinstance(value, float | bool):
            raise BadInput(f"In a filter, `{field}` is compared with a number.")
        return value
    if not isinstance(value, str):
        raise BadInput(f"In a filter, `{field}` is compared with text in quotes.")
    return value.lower() if field in ("run_type", "status") else value


def _entry(entry: tuple[str, Any]) -> Condition:
    key, value = entry
    if isinstance(value, dict | list):
        raise BadInput("A filter on runs compares metadata with text, numbers, true or false.")
    return Related("metadata", AllOf((Compare("key", "eq", key), Compare("value", "eq", value))))


def _object_in(text: str) -> Fields:
    fields = FieldReader(
        json_in(text, "The metadata in a filter"), "The metadata in a filter"
    ).fields
    if len(fields) > MAX_CALLS:
        raise BadInput(f"A filter may name at most {MAX_CALLS} fields.")
    return fields


def _test(call: FilterCall) -> Callable[[Fields], bool]:
    match call:
        case FilterCall("and" | "or" | "not"):
            tests = list(map(_test, call.parts()))
            join = any if call.name == "or" else all
            return lambda metadata: join(test(metadata) for test in tests) != (call.name == "not")
        case FilterCall("has", ["metadata", str(text)]):
            wanted = _object_in(text)
            return lambda metadata: contains(metadata, wanted)
        case FilterCall("exists", ["metadata", str(key)]):
            return lambda metadata: key in metadata
    raise BadInput(
        f"gradewell does not support this use of `{call.name}` in a filter on examples. It has "
        "and, or, not, has(metadata, JSON) and exists(metadata, KEY)."
    )
