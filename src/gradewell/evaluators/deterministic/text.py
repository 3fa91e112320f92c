"""Evaluators that compare the answer's text with a reference or a pattern."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import Any, Literal

from gradewell.evaluators.building import PASS_FAIL, SHARE, asking, factory, no_answer, quoted
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import (
    alternatives,
    find_answer,
    find_answer_value,
    find_reference_value,
    find_references,
    unwrapped,
)
from gradewell.evaluators.literals import read_literal
from gradewell.evaluators.numerals import with_numbers_marked
from gradewell.evaluators.wording import (
    OTHER_WIDTHS,
    composed,
    folded,
    one_width,
    same,
    units,
)
from gradewell.records.errors import BadInput, NoVerdict
from gradewell.records.score import NOT_APPLICABLE, Score
from gradewell.records.scripts import UNSPACED
from gradewell.records.transcript import Transcript
from gradewell.records.values import Fields, is_blank, plain
from gradewell.wire.reasoning import without_reasoning

PATTERN_SECONDS = 1.0
"""A pattern that backtracks for longer leaves the trial ungraded."""

_ANCHOR = re.compile(r"(?<!\[)\^|\\[AB]|\(\?<[=!]")
"""Without an anchor, a pattern that matches empty text matches every answer."""


@factory
def exact_match(
    *,
    ignore_case: bool = False,
    answer: str | None = None,
    reference: str | None = None,
    key: str = "exact_match",
) -> Evaluator:
    """Passes if the answer equals a reference, ignoring spacing, width and Unicode form."""
    form = partial(folded, ignore_case=ignore_case)

    def grade(
        outputs: Fields, reference_outputs: Fields, transcript: Transcript | None = None
    ) -> Score | bool:
        expected = find_reference_value(reference_outputs, reference)
        if not (right := alternatives(expected)):
            return NOT_APPLICABLE
        given = find_answer_value(outputs, answer, transcript)
        if is_blank(given):
            return no_answer(answer)
        right += [without_reasoning(one) for one in right if isinstance(one, str)]
        if isinstance(expected, list):
            right.append(expected)
        if any(_equal(given, one, form) or _equal(unwrapped(given), one, form) for one in right):
            return True
        return Score(value=False, comment=f"Expected {quoted(expected)}, got {quoted(given)}.")

    return Evaluator(key, asking(grade, answer), PASS_FAIL, quick=True)


@factory
def contains(
    text: str | list[str] | None = None,
    *,
    mode: Literal["any", "all"] | None = None,
    ignore_case: bool = True,
    answer: str | None = None,
    reference: str | None = None,
    key: str = "contains",
) -> Evaluator:
    """Passes if the answer contains all of `text`, or by default any reference as whole words.

    Part of a number never counts: `5 days` is not in `15 days`.
    """
    _one_source("contains", "text", text, reference)
    fixed = [text] if isinstance(text, str) else sorted(text or ())
    if text is not None and not fixed:
        raise BadInput("`contains` was given an empty list. Give it the text to look for.")
    needs_all = mode == "all" or (mode is None and bool(fixed))
    form = partial(with_numbers_marked, ignore_case=ignore_case)

    def grade(
        outputs: Fields, reference_outputs: Fields, transcript: Transcript | None = None
    ) -> Score | bool:
        if not (wanted := fixed or find_references(reference_outputs, reference)):
            return NOT_APPLICABLE
        if not (given := form(find_answer(outputs, answer, transcript, wanted))):
            return no_answer(answer)
        absent = [one for one in wanted if not _contains(given, form(one), not fixed)]
        if not absent or (not needs_all and len(absent) < len(wanted)):
            return True
        return Score(
            value=False, comment=f"The answer does not contain {', '.join(map(quoted, absent))}."
        )

    options = {"text": fixed, "mode": "all" if needs_all else "any"}
    return Evaluator(key, asking(grade, answer), PASS_FAIL, options, quick=True)


@factory
def matches(
    pattern: str | re.Pattern[str] | None = None,
    *,
    whole: bool = False,
    ignore_case: bool = False,
    answer: str | None = None,
    reference: str | None = None,
    key: str = "matches",
) -> Evaluator:
    """Passes if a regular expression is found in the answer: `pattern`, or by default a
    reference."""
    _one_source("matches", "pattern", pattern, reference)
    if isinstance(pattern, re.Pattern):
        flags = "".join(letter for letter in "aimsx" if pattern.flags & getattr(re, letter.upper()))
        pattern = f"(?{flags}){pattern.pattern}" if flags else pattern.pattern
    fixed = [] if pattern is None else [pattern]
    for written in fixed:
        _compiled(written, ignore_case, whole)

    def grade(
        outputs: Fields, reference_outputs: Fields, transcript: Transcript | None = None
    ) -> Score | bool:
        if not (patterns := fixed or find_references(reference_outputs, reference)):
            return NOT_APPLICABLE
        if not (given := find_answer(outputs, answer, transcript, patterns).strip()):
            return no_answer(answer)
        if any(_found(_compiled(one, ignore_case, whole), given, whole) for one in patterns):
            return True
        wanted = " or ".join(map(quoted, patterns))
        return Score(value=False, comment=f"{quoted(given)} does not match {wanted}.")

    options = {"pattern": pattern}
    return Evaluator(key, asking(grade, answer), PASS_FAIL, options, quick=True)


@factory
def similarity(
    *,
    threshold: float | None = None,
    answer: str | None = None,
    reference: str | None = None,
    key: str = "similarity",
) -> Evaluator:
    """How much wording the answer shares with its closest reference, from 0 to 1.

    It is the F1 of words and pairs of words, where each Korean or Chinese character is a word.
    With `threshold` it is pass/fail.
    """
    if threshold is not None and not 0 < threshold <= 1:
        raise BadInput(f"`similarity` needs a threshold above 0 and at most 1, not {threshold}.")

    def grade(
        outputs: Fields, reference_outputs: Fields, transcript: Transcript | None = None
    ) -> Score | float:
        if not (references := find_references(reference_outputs, reference)):
            return NOT_APPLICABLE
        if not (given := find_answer(outputs, answer, transcript).strip()):
            return no_answer(answer, 0.0 if threshold is None else False)
        pieces = _pieces(given)
        best = max(_f1(pieces, _pieces(one)) for one in references)
        if threshold is None:
            return best
        comment = f"The similarity is {best:.3f}; it must reach {threshold:g}."
        return Score(value=best >= threshold, comment=comment, details={"similarity": best})

    scale = SHARE if threshold is None else PASS_FAIL
    return Evaluator(key, asking(grade, answer), scale, quick=True)


def _one_source(name: str, option: str, fixed: object, reference: str | None) -> None:
    if fixed is not None and reference is not None:
        raise BadInput(f"`{name}` takes `{option}` or reference=, not both. Remove one.")


def _equal(given: Any, expected: Any, form: Callable[[str], str]) -> bool:
    """Compare two values. If only one is text, as a CSV cell always is, it is parsed first."""
    if isinstance(given, str) != isinstance(expected, str):
        given, expected = _read(given), _read(expected)
    return same(given, expected, form)


def _read(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = one_width(value).strip()
    try:
        return plain(read_literal(text.lower() if text in ("TRUE", "FALSE") else text))
    except ValueError:
        return value


def _contains(text: str, part: str, whole_words: bool) -> bool:
    start = text.find(part) if part else -1
    while start >= 0:
        if not whole_words or not (_cuts_word(text, start) or _cuts_word(text, start + len(part))):
            return True
        start = text.find(part, start + 1)
    return False


def _cuts_word(text: str, at: int) -> bool:
    return at > 0 and _letters().match(text, at - 1) is not None


@cache
def _letters() -> re.Pattern[str]:
    return re.compile(rf"[^\W\d_{UNSPACED}]{{2}}")


def _compiled(pattern: str, ignore_case: bool, whole: bool) -> Any:
    import regex  # unlike `re`, it has a timeout

    if "\b" in pattern:
        raise BadInput(r'This pattern has a backspace character. For a word boundary, write r"\b".')
    try:
        compiled = regex.compile(composed(pattern), regex.IGNORECASE if ignore_case else 0)
    except regex.error as error:
        raise BadInput(
            f"{quoted(pattern)} is not a regular expression: {error}. "
            "Correct it, or use `contains` for plain text."
        ) from None
    if not whole and compiled.search("") and not _ANCHOR.search(pattern):
        raise BadInput(
            f"{quoted(pattern)} matches any text, so no answer could fail. "
            "Anchor it with ^, or set whole=True."
        )
    return compiled


def _found(pattern: Any, text: str, whole: bool) -> bool:
    keeps_width = OTHER_WIDTHS.search(pattern.pattern) or r"\uff" in pattern.pattern.lower()
    text = composed(text) if keeps_width else one_width(text)
    try:
        return bool((pattern.fullmatch if whole else pattern.search)(text, timeout=PATTERN_SECONDS))
    except TimeoutError:
        raise NoVerdict(
            f"The pattern {quoted(pattern.pattern)} took over {PATTERN_SECONDS:g} s on this "
            "answer. Rewrite it without nested repetition, such as (a+)+."
        ) from None


def _pieces(text: str) -> Counter[object]:
    words = units(text) or [folded(text)]
    return Counter([*words, *pairwise(words)])


def _f1(ours: Counter[object], theirs: Counter[object]) -> float:
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())
