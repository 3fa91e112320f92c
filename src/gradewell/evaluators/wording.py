"""Normalizes text, so that strings that look the same compare as equal."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

from gradewell.records.scripts import UNSPACED

OTHER_WIDTHS = re.compile("[\uff01-\uffee\u3000]+")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_TYPOGRAPHY = str.maketrans("‘’“”。−﹣‐‑", "''\"\".----")


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def one_width(text: str) -> str:
    """Full-width `１５` as `15`. NFKC on the whole text would also turn `10²` into `102`."""
    return composed(OTHER_WIDTHS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text))


def tidy(text: str, ignore_case: bool = True) -> str:
    """The text in one Unicode form and width, with single spaces."""
    if not text.isascii():
        text = one_width(_INVISIBLE.sub("", text)).translate(_TYPOGRAPHY)
    return " ".join((text.casefold() if ignore_case else text).split())


def folded(text: str, ignore_case: bool = True) -> str:
    """Tidy text for comparing, in which `15 일` is `15일`."""
    text = tidy(text, ignore_case)
    return text if text.isascii() else _idle_spaces().sub("", text)


def units(text: str) -> list[str]:
    """Words and numbers, and single characters where spaces don't mark words."""
    found = _units().findall(tidy(text))
    return [unit for unit in found if len(unit) > 1 or unicodedata.category(unit)[0] != "P"]


def words(text: str) -> list[str]:
    """The `units` without signs and symbols."""
    return [unit for unit in units(text.replace("-", " ")) if unit[-1].isalnum()]


def same(
    given: Any, expected: Any, form: Callable[[str], str] = composed, in_part: bool = False
) -> bool:
    """Whether two JSON values are equal once text is in `form`. 1 is 1.0, but not True.

    With `in_part`, the given value's objects may have more fields, at any depth.
    """
    if isinstance(given, str) and isinstance(expected, str):
        return given == expected or form(given) == form(expected)
    if isinstance(given, list) and isinstance(expected, list):
        return len(given) == len(expected) and all(
            same(ours, theirs, form, in_part) for ours, theirs in zip(given, expected, strict=True)
        )
    if isinstance(given, dict) and isinstance(expected, dict):
        fields = {composed(name): value for name, value in given.items()}
        return (in_part or len(given) == len(expected)) and all(
            composed(name) in fields and same(fields[composed(name)], value, form, in_part)
            for name, value in expected.items()
        )
    return isinstance(given, bool) == isinstance(expected, bool) and bool(given == expected)


# Patterns with wide ranges take milliseconds to compile, so they wait until they are needed.
@cache
def _idle_spaces() -> re.Pattern[str]:
    letter = f"[{UNSPACED}]"  # \x02 and \x03 are the brackets that `numerals` puts around numbers
    before = (letter, f"{letter}\x03", f"{letter}[,.:;!?]", f"{letter}\x03[,.:;!?]")
    return re.compile(f" (?:(?=\x02?{letter})|{'|'.join(f'(?<={one} )' for one in before)})")


@cache
def _units() -> re.Pattern[str]:
    return re.compile(rf"(?:(?<!\w)-)?\d+(?:[.,]\d+)*|[^\W\d_{UNSPACED}]+|\S")
