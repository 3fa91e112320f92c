"""Search: parses what a person typed, tests texts against it, and finds the places to mark."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, pairwise

from gradewell.records.errors import BadInput
from gradewell.records.folding import FoldedText, fold
from gradewell.records.particles import without_particle
from gradewell.records.readable import readable_texts, without_files, without_keys
from gradewell.records.scripts import UNSPACED
from gradewell.records.translation import _
from gradewell.records.values import storable

MOST_WORDS, MOST_SEARCHED = 50, 1000

_PHRASES = (
    '["“„«＂][^"“”»＂]+["“”»＂]',
    "[「『《][^」』》]+[」』》]",
    r"(?<!\w)['‘][^'’]+['’](?!\w)",
)
# Punctuation parts words too in scripts that have few spaces.
_WORD = rf"(?:(?!(?<=[{UNSPACED}])[,;:?!])[^\s，。、；：？！「『《“])+"
# Patterns with these large ranges are slow to compile, so that waits for their first use.
_TYPED = f"{'|'.join(_PHRASES)}|(?P<word>{_WORD})"
_OPENING, _CLOSING = "\"'`([{<¿¡〈《【*,;:?!", "\"'`)]}>〉》】*,;:?!."
_IS_UNSPACED = f"[{UNSPACED}]"
_BETWEEN_TEXTS = "\0X\0"
"""No phrase can cross this, since folded text has no capitals."""
_LETTERS = rf"[{UNSPACED}]+|[^\W{UNSPACED}]+"


@dataclass(frozen=True, slots=True)
class Term:
    """One word or quoted phrase."""

    pattern: re.Pattern[str]
    """Finds it in folded text."""
    core: str
    """Folded letters that every match has. Empty if it has only symbols."""
    is_one_word: bool = False
    """Whether it is only letters and digits, which the syntax of JSON can't match."""

    def is_in(self, text: str) -> bool:
        if self.core not in (folded := fold(text)):
            return False
        return self.is_in_searched(folded if (rest := without_files(text)) == text else fold(rest))

    def is_in_searched(self, text: str) -> bool:
        """For a text from `searched_text`."""
        return self.core in text and self.pattern.search(text) is not None

    def in_simple_json(self, texts: Sequence[str]) -> Iterator[str]:
        """Those of some simple JSON texts that have the word. They are folded all at once."""
        if self.core not in (joined := fold(without_keys("\0".join(texts)))):
            return iter(())
        return compress(texts, map(self.pattern.search, joined.split("\0")))

    def is_in_value(self, value: object) -> bool:
        return any(map(self.is_in, readable_texts(value)))


@dataclass(frozen=True, slots=True)
class Query:
    """All of a search's words and phrases. They may be in different texts."""

    words: tuple[str, ...]

    @classmethod
    def parse(cls, search: str) -> "Query":
        return cls(tuple(search_words(search)))

    def __bool__(self) -> bool:
        return bool(self.words)

    def matches(self, value: object) -> bool:
        """Whether a text, or the readable texts of any JSON value, have every word."""
        return all(term_of(word).is_in_value(value) for word in self.words)

    def places(self, text: str) -> list[tuple[int, int]]:
        return places_of(self.words, text)


def searched_text(value: object) -> str:
    """A value's readable texts, folded and joined, to test for many terms."""
    return _BETWEEN_TEXTS.join([fold(without_files(text)) for text in readable_texts(value)])


def search_words(search: str) -> list[str]:
    """Split a search into words and phrases. A phrase keeps its quotation marks."""
    if len(search) > MOST_SEARCHED or len(search.split()) > MOST_WORDS:
        raise BadInput(
            _(
                "Search for at most %(most_words)s words and %(most_searched)s characters.",
                most_words=MOST_WORDS,
                most_searched=MOST_SEARCHED,
            )
        )
    typed = (x["word"] or f'"{x[0][1:-1]}"' for x in re.finditer(_TYPED, storable(search)))
    words = [each for each in dict.fromkeys(typed) if fold(each).strip('" \t\n')]
    # Punctuation is searched for only if nothing else is.
    words = [each for each in words if fold(each).strip(_OPENING + _CLOSING)] or words
    return words[:MOST_WORDS] or storable(search).split()[:1]


@lru_cache(maxsize=256)
def term_of(word: str) -> Term:
    """The term of one of `search_words`. In a phrase, any punctuation may part the words."""
    folded = fold(word)
    parts = [
        bare
        for each in re.split(rf"\s+|(?<=[{UNSPACED}])[,;:?!.]", folded)
        if (bare := each.lstrip(_OPENING).rstrip(_CLOSING))
    ]
    if not parts:
        return Term(re.compile(re.escape(folded.strip('"') or folded) or "(?!)"), "")
    if len(parts) == 1 and not is_phrase(word):
        parts[0], pattern = without_particle(parts[0])
    else:
        pattern = re.escape(parts[0])
        for before, part in pairwise(parts):
            needs_a_gap = not re.search(_IS_UNSPACED, before[-1] + part[0])
            pattern += (r"[\W_]+" if needs_a_gap else r"[\W_]*") + re.escape(part)
    runs = re.findall(_LETTERS, " ".join(parts))
    core = max(runs, key=lambda run: len(run.encode()), default="")
    return Term(re.compile(pattern), core, parts == [core] and core not in "null")


def is_phrase(word: str) -> bool:
    return word.startswith('"') and word.endswith('"')


def places_of(words: Iterable[str], text: str) -> list[tuple[int, int]]:
    """The start and end of each match of any word, in order. Overlapping ones are joined."""
    if not (patterns := [term_of(word).pattern for word in words]):
        return []
    folded = FoldedText(text)
    matches = (each for pattern in patterns for each in pattern.finditer(folded.text))
    found = [folded.in_source(*each.span()) for each in matches]
    joined: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if joined and start < joined[-1][1]:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    return joined
