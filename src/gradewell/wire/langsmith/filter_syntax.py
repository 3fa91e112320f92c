"""The grammar of LangSmith's filters: nested calls of words, texts, numbers and lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gradewell.records.errors import BadInput
from gradewell.records.values import storable
from gradewell.wire.field_reader import json_in

MAX_LENGTH = 20_000
MAX_DEPTH = 10
MAX_CALLS = 100

QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*\'"""
_TOKEN = re.compile(
    rf"\s*(?:(?P<text>{QUOTED})"
    r"|(?P<number>-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?)|(?P<word>\w+)|(?P<mark>\S))",
    re.S,
)
_CONSTANTS = {"null": None, "none": None, "true": True, "false": False}


@dataclass(frozen=True, slots=True)
class FilterCall:
    name: str
    arguments: list[Any]

    def operands(self) -> tuple[str, Any]:
        if len(self.arguments) != 2 or not isinstance(self.arguments[0], str):
            raise BadInput(f"In a filter, `{self.name}` takes a field and a value.")
        if isinstance(self.arguments[1], FilterCall):
            raise BadInput(f"In a filter, `{self.name}` takes a value, not a call.")
        return self.arguments[0], self.arguments[1]

    def parts(self) -> list["FilterCall"]:
        is_whole = all(isinstance(part, FilterCall) for part in self.arguments)
        if not is_whole or not self.arguments or (self.name == "not" and len(self.arguments) > 1):
            raise BadInput(f'In a filter, `{self.name}` goes around tests such as eq(name, "x").')
        return self.arguments


def check_length(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise BadInput(f"A filter may have at most {MAX_LENGTH:,} characters.")


def parse(text: str) -> FilterCall:
    check_length(text)
    tokens = list(_TOKEN.finditer(text.strip()))
    if sum(token["mark"] == "(" for token in tokens) > MAX_CALLS:
        raise BadInput(f"A filter may have at most {MAX_CALLS} calls.")
    tokens.reverse()
    parsed = _term(tokens, 1)
    if tokens or not isinstance(parsed, FilterCall):
        raise _unreadable(tokens)
    return parsed


def _term(tokens: list[re.Match[str]], depth: int) -> Any:
    if _take(tokens, "["):
        return tuple(_terms(tokens, "]", depth))
    if not tokens or tokens[-1]["mark"]:
        raise _unreadable(tokens)
    token = tokens.pop()
    if token["text"]:
        return unquoted(token["text"])
    if token["number"]:
        return float(token["number"])
    if _take(tokens, "("):
        return FilterCall(token["word"], list(_terms(tokens, ")", depth)))
    return _CONSTANTS.get(token["word"].lower(), token["word"])


def _terms(tokens: list[re.Match[str]], closing: str, depth: int) -> Iterator[Any]:
    if depth > MAX_DEPTH:
        raise BadInput(f"A filter may be nested at most {MAX_DEPTH} deep.")
    while not _take(tokens, closing):
        yield _term(tokens, depth + 1)
        if not _take(tokens, ",") and not (tokens and tokens[-1]["mark"] == closing):
            raise _unreadable(tokens)


def _take(tokens: list[re.Match[str]], mark: str) -> bool:
    return bool(tokens and tokens[-1]["mark"] == mark and tokens.pop())


def unquoted(quoted: str) -> str:
    """A string's value. Escapes stay inside single quotes, which usually hold JSON text."""
    if quoted[0] == '"':
        try:
            return storable(json_in(quoted, "A filter's text"))
        except BadInput:
            pass
    return storable(quoted[1:-1].replace("\\" + quoted[0], quoted[0]))


def _unreadable(tokens: list[re.Match[str]]) -> BadInput:
    place = f"`{tokens[-1].string[tokens[-1].start() :].strip():.30}`" if tokens else "its end"
    return BadInput(f'Can\'t read the filter at {place}. Example: eq(name, "agent").')
