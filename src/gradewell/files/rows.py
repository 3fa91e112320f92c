"""The record types that the example reader takes and returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from gradewell.records.example import Example
from gradewell.records.score import Score
from gradewell.records.values import Fields


@dataclass(frozen=True, slots=True)
class Columns:
    """The roles that the user gave to a file's columns. The rest are guessed from names."""

    input: tuple[str, ...] = ()
    reference: tuple[str, ...] = ()
    output: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    metadata: tuple[str, ...] = ()
    sheet: str | None = None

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
    records: Iterator[tuple[int, Fields]]
    """Each with its number in the file."""
    unit: str = "line"
    textual: bool = False
    """Whether a list or an object can only be written as text, as in a spreadsheet's cell."""
    exact: bool = False
    """Whether a program made the values, so that their spaces must be kept."""
    notes: list[str] = field(default_factory=list)
    banners: frozenset[int] = frozenset()
    """The rows of a sheet in which cells are merged side by side, as in a group's heading."""

    def at(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"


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
