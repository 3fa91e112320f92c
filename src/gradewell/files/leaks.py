"""Stops a file whose inputs, as we chose them, hold the right answer."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from gradewell.files.formats.promptfoo_assertions import ASSERTIONS
from gradewell.files.rows import Row
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.values import as_text
from gradewell.wire.shapes import as_dict

_ALL_OF_FIRST, _THEN_EVERY = 200, 101
"""A large file is sampled. The step is a prime, so that it follows no pattern in the rows."""


def checked_for_leaks(rows: Iterable[Row], source: str) -> Iterator[Row]:
    """The rows. After the last, it raises if one input equals the reference in most of them."""
    equal: Counter[str] = Counter()
    graded = 0
    for index, row in enumerate(rows):
        if index < _ALL_OF_FIRST or index % _THEN_EVERY == 0:
            weight = 1 if index < _ALL_OF_FIRST else _THEN_EVERY
            if answers := _answers(row.example):
                graded += weight
                fields = _fields(row.example.inputs, "")
                equal.update({name: weight for name, value in fields if _form(value) in answers})
        yield row
    for name, count in equal.most_common(1):
        if count > 1 and 2 * count > graded:
            raise BadInput(
                f"{source}: the input `{name}` equals the reference in most examples, so the "
                "target would get its answer. Name the inputs with --input; it may name this one."
            )


def _answers(example: Example) -> set[str]:
    checks = example.metadata.get(ASSERTIONS)
    expected = [
        check.get("value")
        for check in map(as_dict, checks if isinstance(checks, list) else ())
        if check.get("type") == "equals"
    ]
    for _, value in _fields(example.outputs, ""):
        expected += [value, *(value if isinstance(value, list) else ())]
    return {_form(value) for value in expected if value not in (None, [], {})} - {""}


def _fields(fields: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """Each field at any depth. Of a list only a chat's last message counts."""
    for name, value in fields.items():
        yield f"{prefix}{name}", value
        if isinstance(value, dict) and name != "choices":
            yield from _fields(value, f"{prefix}{name}.")
        elif isinstance(value, list) and value and "content" in as_dict(value[-1]):
            yield f"{prefix}{name}.-1.content", value[-1]["content"]


def _form(value: object) -> str:
    return " ".join(as_text(value).split())
