"""Folds text for search, so that two texts which read the same are equal.

Case, accents, width, Unicode composition, the style of punctuation and `\\uXXXX` escapes are lost.
"""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from functools import cache
from itertools import accumulate

from gradewell.records.scripts import HAN, HANGUL

_PUNCTUATION = dict(
    zip("‘’‚‛“”„«»「」『』、。‐‑‒–—―−ıłøđ", '\'\'\'\'""""""""",.-------ilod', strict=True)
)
_DROPPED = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff]")
"""Accents, and characters that can't be seen."""
_ESCAPE = r"(?:\\u[dD][89abAB][0-9a-fA-F]{2})?\\u[0-9a-fA-F]{4}"
_ESCAPES = re.compile(_ESCAPE)
_MAY_CHANGE = re.compile(rf"[^\x00-\x7f{HANGUL}{HAN}]+")
_JOINS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u1160-\u11ff\u3099\u309a\uff9e\uff9f"
_PIECE = re.compile(
    rf"(?P<plain>[\x00-\x5b\x5d-\x7f{HANGUL}{HAN}]+(?![{_JOINS}]))|(?:{_ESCAPE}|.)[{_JOINS}]*",
    re.DOTALL,
)
_COMPATIBILITY_FORMS = (range(0x2E80, 0x2FE0), range(0xF900, 0xFB00), range(0xFF66, 0xFFA0))


class _Table(dict[int, str]):
    """A table for `str.translate` that is filled as characters are met."""

    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", chr(code)).casefold())
        self[code] = "".join(_PUNCTUATION.get(each, each) for each in _DROPPED.sub("", plain))
        return self[code]


_TABLE = _Table()


def fold(text: str) -> str:
    if "\\u" in text:
        text = _ESCAPES.sub(_unescaped, text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", _MAY_CHANGE.sub(_translated, text))
    return text.lower()


class FoldedText:
    """A folded text that knows where each of its characters came from."""

    def __init__(self, source: str) -> None:
        self._pieces = list(_PIECE.finditer(source))
        parts = [fold(piece[0]) for piece in self._pieces]
        self._starts = [0, *accumulate(map(len, parts))]
        self.text = "".join(parts)

    def in_source(self, start: int, end: int) -> tuple[int, int]:
        return self._source_of(start)[0], self._source_of(end - 1)[1]

    def _source_of(self, place: int) -> tuple[int, int]:
        number = bisect_right(self._starts, place) - 1
        if not (piece := self._pieces[number])["plain"]:
            return piece.span()
        start = piece.start() + place - self._starts[number]
        return start, start + 1


def other_forms(letter: str) -> str:
    """The Han radicals and half-width kana that fold to a letter. Text from PDFs often has them."""
    return _forms().get(unicodedata.normalize("NFD", letter)[0], "")


@cache
def _forms() -> dict[str, str]:
    found: defaultdict[str, str] = defaultdict(str)
    for codes in _COMPATIBILITY_FORMS:
        for form in map(chr, codes):
            if (letter := unicodedata.normalize("NFKD", form)[0]) != form:
                found[letter] += form
    return found


def _translated(found: re.Match[str]) -> str:
    return found[0].translate(_TABLE)


def _unescaped(found: re.Match[str]) -> str:
    return bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", errors="replace")
