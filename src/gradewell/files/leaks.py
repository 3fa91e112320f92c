"""Stops a file whose inputs, as we chose them, hold the right answer."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from gradewell.files.formats.chat import ASSISTANTS
from gradewell.files.formats.promptfoo_assertions import ASSERTIONS
from gradewell.files.headers import ColumnKind, kind_of, may_be_answer
from gradewell.files.rows import Row
from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.values import as_text
from gradewell.wire.shapes import as_dict

_ALL_OF_FIRST, _THEN_EVERY = 200, 101
"""A large file is sampled. The step is a prime, so that it follows no pattern in the rows."""


def checked_for_leaks(rows: Iterable[Row], source: str) -> Iterator[Row]:
    """The rows. After the last, it raises if one input gives the reference in most of them."""
    given: defaultdict[str, Counter[str]] = defaultdict(Counter)
    graded = 0
    for index, row in enumerate(rows):
        if index < _ALL_OF_FIRST or index % _THEN_EVERY == 0:
            weight = 1 if index < _ALL_OF_FIRST else _THEN_EVERY
            if answers := _answers(row.example):
                graded += weight
                for name, value in _fields(row.example.inputs, ""):
                    if answer := _answer_in(_form(value), answers):
                        given[name][answer] += weight
        yield row
    for name, counts in given.items():
        # One that always gives the same answer, as a worked example does, tells nothing.
        if len(counts) > 1 and 2 * counts.total() > graded:
            raise BadInput(
                f"{source}: the input `{name}` equals or ends with the reference in most examples, "
                "so the target would get its answer. Name the inputs with --input; it may name "
                "this one."
            )


def _answer_in(text: str, answers: set[str]) -> str | None:
    """The answer that a text is, or that it ends with under a label such as `Answer:`."""
    if text in answers:
        return text
    for answer in answers:
        if text.endswith(answer) and (lead := text.removesuffix(answer).rstrip())[-1] in ":：":
            label = lead.rpartition(" ")[2]
            if normalise(label) in ASSISTANTS or may_be_answer(label):
                return answer
    return None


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
    """Each field at any depth. Of a list only a conversation's last words count."""
    for name, value in fields.items():
        yield f"{prefix}{name}", value
        if isinstance(value, dict) and name != "choices":
            yield from _fields(value, f"{prefix}{name}.")
        elif isinstance(value, list) and value:
            last = value[-1]
            if "content" in as_dict(last):
                yield f"{prefix}{name}.-1.content", last["content"]
            elif last and kind_of(name) is ColumnKind.HISTORY:
                yield f"{prefix}{name}.-1", last[-1] if isinstance(last, list) else last


def _form(value: object) -> str:
    return " ".join(as_text(value).split())
