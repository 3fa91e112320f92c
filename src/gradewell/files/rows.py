"""The record types that the example reader takes and returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Literal

from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.score import Score
from gradewell.records.translation import N_
from gradewell.records.values import Fields, batched_by_size

Numbered = tuple[int, Fields]
"""A record, with its number in the file."""

_HEAD, _HEAD_BYTES = 200, 16_000_000
_MOST_NOTES = 30


class Role(StrEnum):
    INPUT = "input"
    REFERENCE = "reference"
    OUTPUT = "output"
    LABEL = "label"
    METADATA = "metadata"
    ID = "id"
    SPLIT = "split"
    REPETITION = "repetition"
    ERROR = "error"


@dataclass(frozen=True, slots=True)
class Columns:
    """How the user says to read a file. A column with no role here gets one from its name.

    A nested field is named by its path, as in `answers.text`.
    """

    input: tuple[str, ...] = ()
    reference: tuple[str, ...] = ()
    output: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    metadata: tuple[str, ...] = ()
    sheet: str | None = None
    header_row: int | None = None
    """The row that names the columns, counted from 1; 0 if there is none."""
    encoding: str | None = None
    lists: Literal["alternatives", "whole"] | None = None
    """Whether a reference that is a list holds several right answers, or is one."""

    def __post_init__(self) -> None:
        if self.header_row is not None and (
            type(self.header_row) is not int or self.header_row < 0
        ):
            raise BadInput("--header-row is a row's number from 1, or 0 if there is no header.")
        if self.lists not in (None, "alternatives", "whole"):
            raise BadInput("--lists is `alternatives` or `whole`.")

    def by_flag(self) -> dict[str, tuple[str, ...]]:
        return {
            "input": self.input,
            "reference": self.reference,
            "output": self.output,
            "label": self.label,
            "metadata": self.metadata,
        }

    def names(self) -> list[str]:
        return [name for names in self.by_flag().values() for name in names]


@dataclass(slots=True)
class Table:
    """Records as a file holds them, before their columns have roles."""

    name: str
    records: Iterator[Numbered]
    unit: str = N_("line")
    textual: bool = False
    """Whether a list or an object can only be written as text, as in a spreadsheet's cell."""
    exact: bool = False
    """Whether a program made the values, so that their spaces must be kept."""
    notes: list[str] = field(default_factory=list)
    banners: frozenset[int] = frozenset()
    """The rows of a sheet in which cells are merged side by side, as in a group's heading."""
    unreadable: frozenset[int] = frozenset()
    """The rows of a sheet in which a cell could not be read, and is blank."""
    folder: Path | None = None
    """Where to find the files that this one names. An upload has no such place."""
    roles: dict[str, Role | None] | None = None
    """The roles that a known format gives. With it, no other column becomes an input."""
    fields: dict[str, str] = field(default_factory=dict)
    """The name of a column's field in an example, where it is not the column's own."""
    lists_are_alternatives: bool = False
    knows_inputs: bool = False
    """Whether a format says that no answer is among the inputs."""

    def at(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def note(self, text: str) -> None:
        """Add a note, unless it is there already."""
        if text not in self.notes and len(self.notes) < _MOST_NOTES:
            self.notes.append(text)


def first_records(table: Table) -> list[Numbered]:
    """The records from which the format and the roles are chosen. They stay in the table."""
    head = next(batched_by_size(table.records, itemgetter(1), _HEAD, _HEAD_BYTES), [])
    table.records = chain(head, table.records)
    return head


@dataclass(slots=True)
class Row:
    """An example and, in a file of results, its output and scores."""

    example: Example
    outputs: Fields | None = None
    repetition: int = 0
    error: str | None = None
    label: float | None = None
    scores: dict[str, Score] = field(default_factory=dict)
    record: Fields | None = None
    """The whole row of an experiment's export: `status`, `measures`, each score's `grader`, ..."""


@dataclass(slots=True)
class Reading:
    notes: list[str]
    """How the file was read. Reading the rows may add to these."""
    rows: Iterator[Row]
