"""Finds the texts that are most like a given one, without comparing it with them all."""

import heapq
import math
import re
from collections import defaultdict
from itertools import pairwise
from typing import Generic, TypeVar

from gradewell.evaluators.wording import folded, units

T = TypeVar("T")

_TERMS_SEARCHED = 24
_TEXTS_PER_TERM = 200
"""The most texts to look at for one term. A more common term is slow and says little."""


def terms(text: str) -> set[str]:
    """Words, and pairs of characters where spaces don't mark words."""
    found = units(text)
    pairs = {a + b for a, b in pairwise(found) if len(a) == len(b) == 1}
    return pairs | {unit for unit in found if len(unit) > 1 or unit.isascii()} or set(found)


def numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", folded(text))))


def jaccard(one: str, other: str) -> float:
    """The share of their terms that two texts have in common."""
    ours, theirs = terms(one), terms(other)
    return len(ours & theirs) / (len(ours | theirs) or 1)


class Index(Generic[T]):
    def __init__(self) -> None:
        self._items: list[T] = []
        self._postings: dict[str, list[int]] = defaultdict(list)

    def add(self, text: str, item: T) -> None:
        for term in terms(text):
            self._postings[term].append(len(self._items))
        self._items.append(item)

    def closest(self, text: str, most: int) -> list[T]:
        """Find the items that share most of the text's rarest terms, closest first."""
        known = (
            (len(self._postings[term]), term) for term in terms(text) if term in self._postings
        )
        scores: dict[int, float] = defaultdict(float)
        for frequency, term in heapq.nsmallest(_TERMS_SEARCHED, known):
            for place in self._postings[term][:_TEXTS_PER_TERM]:
                scores[place] += math.log(1 + len(self._items) / frequency)
        return [
            self._items[place] for place in heapq.nlargest(most, scores, key=scores.__getitem__)
        ]
