"""Pagination, and the parsing of search words."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Generic, TypeVar

from gradewell.records.scripts import HANGUL
from gradewell.store.word_search import words_in

T = TypeVar("T")

# The word must have two syllables or more. After one, such an ending is rarely a particle.
_WITH_PARTICLE = re.compile(
    rf"(\w*?[{HANGUL}]{{2}}|\w*[a-zA-Z\d][{HANGUL}]??)"
    r"(?:(?:에서|에게|한테|으로|까지|부터|처럼|보다|에|로|와|과)[는도의]?|[은는이가을를의도만])"
)


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: list[T]
    number: int
    size: int
    total: int
    is_counted: bool = True
    """If False, `total` only tells whether there is a next page."""

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    @property
    def has_more(self) -> bool:
        return self.offset + self.size < self.total


def page_of(items: list[T], number: int, size: int) -> Page[T]:
    return Page(items[(number - 1) * size : number * size], number, size, len(items))


def search_words(search: str) -> list[str]:
    """Split a search into words. Korean particles are removed, so that any particle matches."""
    words = words_in(unicodedata.normalize("NFC", search))
    return [found[1] if (found := _WITH_PARTICLE.fullmatch(word)) else word for word in words]
