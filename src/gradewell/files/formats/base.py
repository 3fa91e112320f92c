"""What the readers of other tools' formats have in common."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeGuard

from gradewell.files.cells import as_structure
from gradewell.files.headers import ColumnKind, kind_of
from gradewell.files.rows import Columns, Table
from gradewell.records.conventions import normalise
from gradewell.records.values import Fields


@dataclass(slots=True)
class Parts:
    """One example, with the roles that its format gives to its fields."""

    inputs: Fields
    references: Fields = field(default_factory=dict)
    rest: Fields = field(default_factory=dict)
    """Fields whose names decide their roles. None of them becomes an input."""
    metadata: Fields = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class SourceFile:
    """The file that is being read."""

    table: Table
    head: list[Fields]
    """Its first records."""
    told: Columns
    with_outputs: bool
    read_beside: Callable[[str], Any]
    """From a path relative to the file, that file's data. It raises `BadInput` for an upload."""


class Format:
    """A reader of one format. An instance reads one file."""

    name: ClassVar[str]
    """Completes the sentence "The file was read as ..."."""
    lists_are_alternatives: ClassVar[bool] = False
    """Whether the format says that a list of references holds several right answers."""
    knows_inputs: ClassVar[bool] = True
    """False if its inputs are whatever an object holds, which may include the answer."""

    def __init__(self, source: SourceFile) -> None:
        self.source = source

    @staticmethod
    def matches(record: Fields) -> bool:
        """Whether a record, or a whole JSON or YAML document, has this format's structure."""
        raise NotImplementedError

    @classmethod
    def fits(cls, head: list[Fields]) -> bool:
        """Whether a file that begins with these records needs this reader."""
        return any(map(cls.matches, head))

    def accepts(self, record: Fields) -> bool:
        """Whether to read this record, in a file that the format fits."""
        return self.matches(record)

    def read(self, record: Fields) -> Iterator[Parts]:
        """The examples in a record that matches."""
        raise NotImplementedError

    def note(self, text: str) -> None:
        self.source.table.note(text)


def keys_of(record: Fields, *names: str) -> list[str]:
    """The record's keys that spell these names in any case or style, in the order of the names."""
    spelt = {normalise(key): key for key in record}
    return [spelt[name] for name in map(normalise, names) if name in spelt]


def get(record: Fields, *names: str) -> Any:
    """The first of these fields that has a value. A cell's JSON is parsed."""
    values = (record[key] for key in keys_of(record, *names))
    return next((parsed(value) for value in values if value not in (None, "")), None)


def parsed(value: Any) -> Any:
    return as_structure(value) if type(value) is str else value


def without(record: Fields, *names: str) -> Fields:
    used = keys_of(record, *names)
    return {key: value for key, value in record.items() if key not in used}


def of_kind(names: Iterable[str], *kinds: ColumnKind) -> list[str]:
    return [name for name in names if kind_of(name) in kinds]


def filled(**fields: Any) -> Fields:
    """The fields that have a value. An empty list is a value."""
    return {name: value for name, value in fields.items() if value is not None and value != ""}


def is_list_of(value: object, kind: type) -> TypeGuard[list[Any]]:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)
