"""Guesses the kind of a column from its name."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache

from gradewell.records import conventions
from gradewell.records.conventions import normalise


class ColumnKind(Enum):
    QUESTION = auto()
    HISTORY = auto()
    REFERENCE = auto()
    EXPECTATION = auto()
    """A reference beside the right answer: tools, criteria, a class, any `expected_...`."""
    ANSWER = auto()
    OUTPUT = auto()
    TOOL_CALLS = auto()
    CONTEXT = auto()
    LABEL = auto()
    ID = auto()
    SPLIT = auto()
    REPETITION = auto()
    ERROR = auto()
    METADATA = auto()
    NAMELESS = auto()
    UNKNOWN = auto()


_KINDS = {
    name: kind
    for kind, names in (
        (ColumnKind.QUESTION, conventions.QUESTION),
        (ColumnKind.HISTORY, conventions.HISTORY),
        (ColumnKind.REFERENCE, conventions.REFERENCE),
        (ColumnKind.EXPECTATION, conventions.EXPECTED_TOOL_CALLS + conventions.CRITERIA),
        (ColumnKind.EXPECTATION, conventions.CLASS),
        (ColumnKind.OUTPUT, conventions.OUTPUT),
        (ColumnKind.ANSWER, (*conventions.ANSWER, "finalanswer", "최종답변", "最终答案")),
        (ColumnKind.TOOL_CALLS, conventions.TOOL_CALLS),
        (ColumnKind.CONTEXT, conventions.CONTEXT),
        (ColumnKind.LABEL, conventions.LABEL),
        (ColumnKind.ID, conventions.ID),
        (ColumnKind.SPLIT, conventions.SPLIT),
        (ColumnKind.REPETITION, ("repetition", "trial")),
        (ColumnKind.ERROR, ("error", "오류", "错误")),
        (ColumnKind.METADATA, conventions.GROUP + conventions.ROW_NUMBER + conventions.DESCRIPTIVE),
    )
    for name in names
}

_SAYS_RIGHT = (
    "expect|gold|referenc|truth|ideal|correct|정답|모범|기대|标准|参考|正确|標準|模範|正解|期待"
)
_SAYS_ANSWER = "answer|output|respons|repl[yi]|solution|target|label|답|答|回复|输出|출력"
_ANY_ANSWER = re.compile(f"{_SAYS_RIGHT}|{_SAYS_ANSWER}")
_ABOUT_AN_ANSWER = re.compile(
    "(url|link|ids?|page|docs?|documents?|sources?|contexts?|type|start|ness|score|time|tokens"
    "|length|format|language|문서|여부|근거|유형|률|文档|来源|类型|率)$"
)

SECTIONS = {
    "inputs": "inputs",
    "input": "inputs",
    "outputs": "outputs",
    "output": "outputs",
    "reference_outputs": "reference_outputs",
    "reference": "reference_outputs",
    "metadata": "metadata",
    "attachments": "attachments",
    "scores": "scores",
    "feedback": "scores",
    "sure": "sure",
    "comments": "comments",
    "score_errors": "score_errors",
    "score_details": "score_details",
    "measures": "measures",
}
"""The prefixes of columns such as `inputs.question`, as we and LangSmith flatten a nested row."""


@lru_cache(maxsize=4096)
def kind_of(name: str) -> ColumnKind:
    plain_name = normalise(name)
    if plain_name in _KINDS:
        return _KINDS[plain_name]
    if re.fullmatch(r"(column|unnamed)\d+", plain_name):  # it had no name in its file
        return ColumnKind.NAMELESS
    if plain_name.startswith(("expected", "기대", "期望", "预期")):
        return ColumnKind.EXPECTATION
    # A translation or a remark in brackets: `질문(Question)`, `Answer (short)`.
    before, bracket, _ = name.replace("（", "(").partition("(")
    if bracket and _KINDS.get(normalise(before)) in (
        ColumnKind.QUESTION,
        ColumnKind.REFERENCE,
        ColumnKind.METADATA,
    ):
        return _KINDS[normalise(before)]
    return ColumnKind.UNKNOWN


def names_inputs(name: str) -> bool:
    """Whether a column is plainly for the target, which tells a header from a title."""
    return kind_of(name) in (ColumnKind.QUESTION, ColumnKind.HISTORY) or name.startswith(
        ("inputs.", "input.")
    )


def may_be_answer(name: str) -> bool:
    name = normalise(name)
    return name == "a" or (bool(_ANY_ANSWER.search(name)) and not _ABOUT_AN_ANSWER.search(name))


def names_an_answer(name: str) -> bool:
    """Whether a field is plainly the right answer. A `target` may be a language or a host."""
    is_expected = kind_of(name) in (ColumnKind.REFERENCE, ColumnKind.EXPECTATION) and says_right(
        name
    )
    return is_expected or normalise(name) in ("answer", "answers", "solution", "답변", "答案")


def says_right(name: str) -> bool:
    """Whether a name has a word such as `gold` or `expected` in it."""
    return re.search(_SAYS_RIGHT, normalise(name)) is not None


def count_known(cells: Iterable[str], told: Iterable[str] = ()) -> int:
    """How many different cells are names of columns, by convention or because the user said so."""
    known = {normalise(name) for name in told}
    return sum(
        normalise(cell) in known or kind_of(cell) is not ColumnKind.UNKNOWN or names_inputs(cell)
        for cell in set(cells)
        if 0 < len(cell) < 80
    )
