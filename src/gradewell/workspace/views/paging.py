"""Pagination."""

from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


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
