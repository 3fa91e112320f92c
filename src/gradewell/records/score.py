"""Scores, and the graders that give them."""

import re
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from gradewell.records.span import Usage
from gradewell.records.values import Fields, folded

ScoreKind = Literal["pass_fail", "number", "class", "classification"]
"""`class` values are names. `classification` is pass/fail, with the `expected` and `predicted`
names in each score's details."""

_PASSES = "pass passed correct true yes 통과 합격 정답 예 네 通过 合格 正确 是"
_FAILS = "fail failed incorrect wrong false no 실패 불합격 오답 아니오 아니요 不通过 不合格 错误 否"
_VERDICTS = dict.fromkeys(_PASSES.split(), True) | dict.fromkeys(_FAILS.split(), False)
_NUMBER = re.compile(r"([-+]?(?:0|[1-9]\d{0,14})?(?:\.\d+)?(?:(?<=\d)e[-+]?\d\d?)?)(?<=\d)")
_SHARE = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(?:%|/ ?([1-9]\d{0,5}))")


def as_number(value: object, top: float = 1.0) -> float | None:
    """Read a value as a number. It understands text such as "pass", "7.5", "80%" and "4/5".

    A percentage or a fraction is multiplied by `top`.
    """
    if not isinstance(value, str):
        return value if isinstance(value, int | float) else None
    text = folded(value).strip().strip("*").rstrip(".。!").replace("−", "-")
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    if share := _SHARE.fullmatch(text):
        return top * float(share[1]) / int(share[2] or 100)
    return _VERDICTS.get(text)


@dataclass(frozen=True, slots=True)
class Scale:
    """What a key's values mean. With no `kind`, the values themselves decide."""

    kind: ScoreKind | None = None
    range: tuple[float, float] | None = None
    lower_is_better: bool = False

    def is_good(self, value: float) -> bool | None:
        """Whether a value is in the better half. None at the middle, or with no range around it."""
        if self.range is None or not self.range[0] <= value <= self.range[1]:
            return None
        middle = sum(self.range) / 2
        return None if value == middle else (value > middle) != self.lower_is_better


IS_GOOD = "gradewell.good"
"""In the `details` of a production trace's score: true, false, or None if it is no verdict."""


@dataclass(slots=True, repr=False)
class Score:
    """One verdict on one trial.

    With an `error` the trial is ungraded. A recorded score with neither value nor error does not
    apply; an evaluator says so with `NOT_APPLICABLE`. An empty key means the evaluator's name.
    """

    key: str = ""
    value: bool | float | str | None = None
    comment: str | None = None
    _: KW_ONLY
    error: str | None = None
    kind: ScoreKind | None = None
    range: tuple[float, float] | None = None
    lower_is_better: bool = False
    judge: str | None = None
    sure: bool = True
    """False where the value is only the judge's best guess."""
    details: Fields | None = None
    usage: Usage | None = None
    """What the judge spent."""

    def copy(self) -> "Score":
        """A shallow copy, several times quicker than `dataclasses.replace`."""
        twin = type(self)(self.key, self.value, self.comment)
        twin.error, twin.kind, twin.range = self.error, self.kind, self.range
        twin.lower_is_better, twin.judge = self.lower_is_better, self.judge
        twin.sure, twin.details, twin.usage = self.sure, self.details, self.usage
        return twin

    def __bool__(self) -> bool:
        """Whether it passed, so that `assert score` is a check that can fail."""
        if self.value is None:
            return False
        if self.kind in ("number", "class") or (number := as_number(self.value)) not in (0, 1):
            raise TypeError(f"{self!r} is not pass/fail: compare its `.value` instead.")
        return bool(number) != self.lower_is_better

    def __repr__(self) -> str:
        if self.error is not None:
            return f"<{self.key} ungraded: {self.error}>"
        verdict = "does not apply" if self.value is None else f"= {self.value!r}"
        return f"<{self.key} {verdict}{': ' + self.comment if self.comment else ''}>"


class NotApplicable(Score):
    """The result of an evaluator that does not apply to a trial. Its `comment` may say why."""

    __slots__ = ()


NOT_APPLICABLE = NotApplicable()


@dataclass(frozen=True, slots=True)
class Grader:
    """The source of one key's scores: an evaluator with its options, judge and prompt."""

    key: str
    fingerprint: str
    evaluator: str
    scale: Scale = Scale()
    judge: str | None = None
    options: Fields = field(default_factory=dict)
    call: str | None = field(default=None, compare=False)
    """The `-e` text that makes its evaluator, if there is one. Anyone who can write to the store
    can set it, so it must never decide which code is loaded."""
