"""The texts in a value that a person reads: no keys, encoded files or bookkeeping of messages."""

import re
from collections.abc import Iterator
from typing import Any

import orjson

_INSTRUCTORS = ("system", "developer")
_KINDS = frozenset(
    (
        *(*_INSTRUCTORS, "user", "human", "assistant", "ai", "model", "tool", "AIMessageChunk"),
        *("text", "input_text", "output_text", "image", "image_url", "message", "constructor"),
        *("function", "function_call", "tool_call", "tool_use", "tool_result", "Document"),
    )
)
_PAYLOADS = frozenset(
    (
        *("content", "parts", "text", "kwargs", "function", "args", "arguments", "input"),
        *("tool_calls", "image_url", "source", "page_content"),
    )
)
_BOOKKEEPING = frozenset(
    (
        *("role", "type", "id", "lc", "index", "tool_call_id", "tool_use_id", "call_id"),
        *("status", "example", "response_metadata", "usage_metadata"),
    )
)
_INSTRUCTIONS = frozenset(("system", "instructions", "system_instruction", "tools", "functions"))
_SHORTEST_RUN = 256
_BASE64 = re.compile(
    rf"data:[\w/+.-]+;base64,[\w+/=-]*|(?<![\w+/-])[\w+/-]{{{_SHORTEST_RUN},}}", re.ASCII
)
_KEY = re.compile(r'"(?:(?<=[{,]")[^"\0]*":(?=["{\[\dtfn-]))')
_SHORTEST_FILE = 30
_FEWEST_LETTERS = 32  # a DNA sequence or a hexadecimal number has fewer


def readable_texts(value: object, *, with_instructions: bool = True) -> Iterator[str]:
    """Each text and number. A text that is JSON is read as its value.

    Instructions are a model's system prompt and the definitions of its tools.
    """
    left: list[Any] = [value]
    while left:
        item = left.pop()
        if isinstance(item, str):
            if item.startswith(("{", "[")) and (inner := _parsed(item)) is not None:
                left.append(inner)
            else:
                yield item
        elif isinstance(item, dict):
            left += _parts(item, with_instructions)
        elif isinstance(item, list | tuple):
            left += item
        elif item is not None:
            yield str(item)


def is_simple(json: str) -> bool:
    """Whether compact JSON has no escape, message or file, so that `without_keys` can read it."""
    return len(json) < _SHORTEST_RUN and not (
        "\\" in json or '"role":' in json or '"type":' in json or ";base64," in json
    )


def without_keys(json: str) -> str:
    """The values of simple JSON, with its punctuation. Far faster than `readable_texts`."""
    return _KEY.sub(" ", json)


def without_files(text: str) -> str:
    return _BASE64.sub(_blank_if_a_file, text) if len(text) >= _SHORTEST_FILE else text


def _blank_if_a_file(found: re.Match[str]) -> str:
    return " " if ":" in found[0] or len(set(found[0])) > _FEWEST_LETTERS else found[0]


def _parts(fields: dict[str, Any], with_instructions: bool) -> list[Any]:
    kind = fields.get("role") or fields.get("type")
    if isinstance(kind, str) and kind in _KINDS and not _PAYLOADS.isdisjoint(fields):
        if kind in _INSTRUCTORS and not with_instructions:
            return []
        return [item for name, item in fields.items() if name not in _BOOKKEEPING]
    if with_instructions:
        return list(fields.values())
    return [item for name, item in fields.items() if name not in _INSTRUCTIONS]


def _parsed(text: str) -> object:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
