"""JSON and JSON Lines. Either may have the other's suffix."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from gradewell.files.groups import table_of, ungrouped
from gradewell.files.limits import MAX_DOCUMENT, check_depth, too_deep, too_large
from gradewell.files.rows import Table
from gradewell.records.errors import BadInput
from gradewell.records.values import MAX_DEPTH, Fields, loads, plain

# orjson would round such an integer to a float.
_LONG_NUMBER = re.compile(r"[\s:,\[]-?\d{19}")
_COMMENT = ("//", "#")
_EXACT = json.JSONDecoder(parse_constant=lambda _: None)


def read_json(text: Iterator[str], name: str, told: Sequence[str], *, by_line: bool) -> Table:
    lines, is_by_line = _lines(text, by_line)
    if is_by_line:
        return Table(name, _objects(lines, name, told))
    return table_of(parse_json(_joined(lines, name), name), name, told)


def read_document(text: Iterator[str], name: str, *, by_line: bool) -> Any:
    """A file's value as it is. That of JSON Lines is a list."""
    lines, is_by_line = _lines(text, by_line)
    if is_by_line:
        return [parse_json(line, name, number) for number, line in lines]
    return parse_json(_joined(lines, name), name)


def _lines(text: Iterator[str], by_line: bool) -> tuple[Iterator[tuple[int, str]], bool]:
    """The lines that hold JSON, and whether each is a value by itself."""
    lines = enumerate(text, 1)
    filled = ((n, line) for n, line in lines if line.strip() and not line.startswith(_COMMENT))
    head = [row for row in (next(filled, None), next(filled, None)) if row]
    opening = head[0][1].strip() if head else ""
    whole_object = opening.startswith("{") and opening.endswith(("}", "},"))
    is_lines = (by_line and opening[:1] != "[" and opening != "{") or (
        whole_object and len(head) > 1
    )
    return chain(head, filled), is_lines or not head


def parse_json(text: str, name: str, first_line: int = 1) -> Any:
    try:
        value = _load(text)
    except RecursionError:
        raise too_deep(f"{name}, line {first_line}") from None
    except json.JSONDecodeError as error:
        line = first_line + min(error.lineno - 1, text.rstrip().count("\n"))
        raise BadInput(f"{name}, line {line}: not valid JSON. {_cause(error)}") from None
    except ValueError:
        raise BadInput(f"{name} has a number of thousands of digits. Put it in quotes.") from None
    if len(text) > 2 * MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH:
        check_depth(value, f"{name}, line {first_line}")
    return value


def _load(text: str) -> Any:
    if not _LONG_NUMBER.search(text):
        try:
            return loads(text)
        except ValueError:
            pass  # Python writes NaN and lone surrogates, which only its own parser takes.
    value = _EXACT.decode(text)
    check_depth(value, "The JSON")
    return plain(value)


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    if (before.endswith(",") and after.startswith(("]", "}"))) or "trailing comma" in error.msg:
        return "Remove the comma after the last item."
    if after.startswith(("'", "“", "”", "‘")):
        return "Put text and keys in straight double quotes."
    if after.startswith(("//", "/*", "#")):
        return "Remove the comment."
    if not after or error.msg.startswith("Unterminated"):
        return "It ends before a bracket or quote is closed. Was it cut short?"
    return f"{error.msg.removesuffix(' at')} at column {error.colno}."


def _joined(lines: Iterator[tuple[int, str]], name: str) -> str:
    """The lines as one text, with their line numbers kept."""
    parts, size, previous = [], 0, 0
    for number, line in lines:
        size += len(line)
        if size > MAX_DOCUMENT:
            raise too_large(name, MAX_DOCUMENT)
        parts.append("\n" * (number - previous - 1) + line)
        previous = number
    return "".join(parts)


def _objects(
    lines: Iterator[tuple[int, str]], name: str, told: Sequence[str]
) -> Iterator[tuple[int, Fields]]:
    grouped = None
    for number, line in lines:
        value = parse_json(line.rstrip().removesuffix(","), name, number)
        if type(value) is not dict:
            raise BadInput(f"{name}, line {number}: each line must be an object in {{ }}.")
        if grouped is None:
            grouped = ungrouped(value, told) != [value]
        if grouped:
            yield from ((number, record) for record in ungrouped(value, told))
        else:
            yield number, value
