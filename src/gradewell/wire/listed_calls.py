"""Reads the tool calls that a target lists in a field of its outputs."""

import re
from functools import lru_cache

from gradewell.records import conventions
from gradewell.records.transcript import ToolCall
from gradewell.records.values import Fields, is_blank
from gradewell.wire.messages import read_call, result_error, result_text
from gradewell.wire.shapes import as_dict, as_list, decoded, first_of, text_of

_OTHER_NAMES = re.compile(
    r"(?!expected|missing|reference|forbidden|available|allowed|invalid|pending|planned)"
    r"(\w*(tool|function)calls(made)?|tools?(called|used|names)|(called|used)tools"
    r"|(tool)?trajectory|intermediatesteps|tools)"
)
_NAME = re.compile(r"""[^=(){}<>'"\n]{1,200}""")
"""What a tool can be called. Other text, such as the `repr` of a step, says nothing for sure."""
_NAMES_IN_A_CELL = re.compile(r"[\w\s.,;|'\[\]-]*")


@lru_cache(maxsize=1024)
def lists_calls(field: str) -> bool:
    name = conventions.normalise(field)
    return name in conventions.TOOL_CALLS or _OTHER_NAMES.fullmatch(name) is not None


def is_one_reply(outputs: Fields) -> bool:
    """Whether they are a model's message. Its `tool_calls` are requests, and list no past calls."""
    return "content" in outputs and ("role" in outputs or "type" in outputs)


def listed_in(outputs: Fields) -> list[ToolCall] | None:
    """The calls or names in a field such as `tool_calls`. None if no field says which were made."""
    if is_one_reply(outputs):
        return None
    says_none = False
    for key in (*conventions.named(outputs, conventions.TOOL_CALLS), *filter(lists_calls, outputs)):
        items = decoded(outputs[key])
        says_none |= key != "tools" and (items == [] or is_blank(items))
        if isinstance(items, str) and _NAMES_IN_A_CELL.fullmatch(items):
            items = re.findall(r"\w[\w.-]*", items)
        calls = [call for item in as_list(items) if (call := _call(item, key == "tools"))]
        if calls and all(_NAME.fullmatch(call.name) for call in calls):
            return calls
    return [] if says_none else None


def _call(item: object, may_be_definition: bool) -> ToolCall | None:
    if isinstance(item, str):
        return ToolCall(item) if item else None
    if isinstance(item, list) and len(item) == 2:  # (action, observation) or (name, arguments)
        head, tail = item
        item = {**head, "result": tail} if isinstance(head, dict) else {"name": head, "args": tail}
    fields = as_dict(item)
    inner = as_dict(fields.get("function")) or fields
    if may_be_definition and inner.keys() & {"parameters", "input_schema", "description"}:
        return None
    if call := read_call(fields):
        result = first_of(fields, "result", "output", "response", "observation")
        call.ran = fields.get("ran") is not False
        call.result = None if result is None else result_text(result)
        call.error = text_of(fields, "error") or result_error(result)
    return call
