"""Turns the records of a known format, and the nested fields that the user named, into columns."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from gradewell.files.formats import FORMATS
from gradewell.files.formats.base import Format, Parts, SourceFile, of_kind, parsed, without
from gradewell.files.formats.chat import names_a_chat
from gradewell.files.formats.choices import MultipleChoice
from gradewell.files.headers import ColumnKind
from gradewell.files.paths import last_name, value_at, without_path
from gradewell.files.rows import Columns, Numbered, Role, Table, first_records
from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput
from gradewell.records.translation import _
from gradewell.records.values import Fields

_MISSHAPEN = (TypeError, LookupError, AttributeError, ValueError)


class Nested(Format):
    """Our own nested form, when flags move its fields to other roles."""

    name = "examples with `inputs` and `outputs`"
    lists_are_alternatives = True

    @staticmethod
    def matches(record: Fields) -> bool:
        return type(record.get("inputs")) is dict

    def read(self, record: Fields) -> Iterator[Parts]:
        outputs = record.get("outputs") or {}
        references = outputs if isinstance(outputs, dict) else {"output": outputs}
        rest = without(record, "inputs", "outputs", "metadata")
        yield Parts(record["inputs"], references, rest, record.get("metadata") or {})


def as_columns(
    table: Table, told: Columns, with_outputs: bool, read_beside: Callable[[str], Any]
) -> Columns:
    """Make the table's records flat. Returns the user's choices, in terms of the new columns."""
    head = first_records(table)
    source = SourceFile(table, [record for _, record in head], told, with_outputs, read_beside)
    # If the user names a multiple-choice table's inputs, its columns stay as they are.
    every: list[type[Format]] = [Nested, *FORMATS]
    kinds = [kind for kind in every if not (kind is MultipleChoice and told.input)]
    readers, unread = [], list({_shape(record): record for record in source.head}.values())
    for kind in kinds:
        if kind.fits(unread):
            readers.append(kind(source))
            unread = [record for record in unread if not readers[-1].accepts(record)]
    if readers:
        converter = _Converter(source, readers)
        if (renamed := converter.prepare(head)) is not None:
            table.records = converter.records(table.records)
            return renamed
        if not told.input:
            raise BadInput(
                f"{table.name} looks like {_short(readers[0])}, but the flags say otherwise. "
                "To read it as a plain table, name its inputs too, with --input."
            )
    paths = [name for name in _each_name(told) if _is_path(name, source.head)]
    table.fields = _short_names(paths, {name for record in source.head for name in record})
    if paths:
        table.records = ((number, _moved(record, paths)) for number, record in table.records)
    columns = {name for record in source.head for name in record} | {*paths}
    return _renamed(told, lambda _, name: [_without_group(name, columns)])


class _Converter:
    def __init__(self, source: SourceFile, readers: list[Format]) -> None:
        self._source, self._table, self._readers = source, source.table, readers
        self._roles: dict[str, Role | None] = {}
        self._fields: dict[str, str] = {}
        self._paths: list[str] = []

    def prepare(self, head: list[Numbered]) -> Columns | None:
        """None if the flags name columns that the format reads as something else."""
        table, notes = self._table, self._table.notes[:]
        samples = [(raw, self._parts(number, raw)) for number, raw in head]
        for role in (Role.INPUT, Role.REFERENCE):  # these keep their names, if others share them
            for parts in chain.from_iterable(each for _number, each in samples):
                for name in parts.inputs if role is Role.INPUT else parts.references:
                    self._column(name, role)
        flat = [(raw, self._flat(parts)) for raw, each in samples for parts in each]
        try:
            told = _renamed(self._source.told, lambda flag, name: self._find(flag, name, flat))
        except KeyError:
            table.notes[:] = notes
            return None
        table.roles = self._roles
        table.fields = self._fields
        self._fields |= _short_names(self._paths, set())
        table.lists_are_alternatives = all(each.lists_are_alternatives for each in self._readers)
        table.knows_inputs = all(each.knows_inputs for each in self._readers)
        table.exact |= isinstance(self._readers[0], Nested)
        table.notes[:0] = [_("Read as %(format)s.", format=reader.name) for reader in self._readers]
        return told

    def records(self, records: Iterable[Numbered]) -> Iterator[Numbered]:
        for number, record in records:
            picked = {path: _value_at(record, path) for path in self._paths}
            for parts in self._parts(number, record):
                flat = self._flat(parts)
                for path, value in picked.items():
                    held = value_at(flat, path)  # the format may have taken it out already
                    flat = without_path(flat, path) if value in (None, held) else flat
                    flat[path] = held if value is None else value
                yield number, flat

    def _parts(self, number: int, record: Fields) -> list[Parts]:
        reader = next((each for each in self._readers if each.accepts(record)), None)
        if reader is None:
            asked = of_kind(record, ColumnKind.QUESTION)
            known = [name for name in record if self._roles.get(name) is Role.INPUT]
            inputs = {name: record[name] for name in known or asked[:1]}
            return [Parts(inputs, rest=without(record, *inputs))]
        try:
            return list(reader.read(record))
        except BadInput as error:
            raise BadInput(f"{self._table.at(number)}: {error.args[0]}") from None
        except _MISSHAPEN as error:
            lacks = f" It lacks {error}." if isinstance(error, KeyError) else ""
            raise BadInput(
                f"{self._table.at(number)} looks like {_short(reader)}, but a field does not have "
                f"that format's shape.{lacks} Correct it."
            ) from error

    def _flat(self, parts: Parts) -> Fields:
        sections = (
            (Role.INPUT, parts.inputs),
            (Role.REFERENCE, parts.references),
            (Role.METADATA, parts.metadata),
            (None, parts.rest),
        )
        return {
            self._column(name, role): value
            for role, fields in sections
            for name, value in fields.items()
        }

    def _column(self, name: str, role: Role | None) -> str:
        """A column has one role. A field of the same name in another role gets its own column."""
        held = self._roles.setdefault(name, role)
        if held is role or (role is None and held is not Role.INPUT):
            return name
        column = f"{role or 'other'}.{name}"
        self._roles[column], self._fields[column] = role or Role.METADATA, name
        return column

    def _find(self, flag: str, name: str, flat: list[tuple[Fields, Fields]]) -> list[str]:
        """The columns that a flag means. The user sees the file, and names its fields."""
        if any(normalise(name) == normalise(column) for column in self._roles):
            return [name]
        for raw, record in flat:
            value = _value_at(raw, name)
            for column in record:
                is_same = value is None or value == record[column]
                if "." in name and self._fields.get(column, column) == last_name(name) and is_same:
                    return [column]
            if "." in name and (value is not None or value_at(record, name) is not None):
                self._paths.append(name)
                return [name]
        given = [v for raw, _ in flat for k, v in raw.items() if normalise(k) == normalise(name)]
        if not given:
            return [name]
        is_structure = any(isinstance(parsed(value), list | dict) for value in given)
        if flag not in ("input", "reference") or not (is_structure or name.startswith("__")):
            raise KeyError(name)
        # The format has taken this field apart, and knows which part has the role.
        return [n for n, role in self._roles.items() if role is Role.INPUT and flag == "input"]


def _shape(record: Fields) -> object:
    """Equal for rows of plain text in the same columns, so that only one of them is examined."""
    for name, cell in record.items():
        if type(cell) is not str or cell.startswith(("[", "{")) or names_a_chat(name):
            return id(record)
    return tuple((name, bool(cell)) for name, cell in record.items())


def _short(reader: Format) -> str:
    return re.split("[:,.]", reader.name)[0]


def _each_name(told: Columns) -> list[str]:
    return [part.strip() for name in told.names() for part in name.split(",")]


def _renamed(told: Columns, find: Callable[[str, str], list[str]]) -> Columns:
    def each(flag: str, name: str) -> list[str]:
        parts = [part.strip() for part in name.split(",")]
        found = [column for part in parts for column in find(flag, part)]
        return [name] if found == parts else found  # a column's own name may hold a comma

    flags: dict[str, Any] = {
        flag: tuple(dict.fromkeys(column for name in names for column in each(flag, name)))
        for flag, names in told.by_flag().items()
    }
    return replace(told, **flags)


def _value_at(record: Fields, path: str) -> Any:
    top, _, rest = path.partition(".")
    return value_at(parsed(record.get(top)), rest) if rest else record.get(top)


def _is_path(name: str, head: list[Fields]) -> bool:
    if "." not in name or any(name in record for record in head):
        return False
    return any(_value_at(record, name) is not None for record in head)


def _moved(record: Fields, paths: list[str]) -> Fields:
    """The record with each path as a column. The value leaves its old place, perhaps an input."""
    picked = {path: _value_at(record, path) for path in paths}
    for path in paths:
        top = path.partition(".")[0]
        record = without_path(record | {top: parsed(record.get(top))}, path)
    return {name: value for name, value in record.items() if value != {}} | picked


def _without_group(name: str, columns: set[str]) -> str:
    """`data.question` is the column `question`, once the list `data` has become the rows."""
    return last_name(name) if name not in columns and last_name(name) in columns else name


def _short_names(paths: list[str], taken: set[str]) -> dict[str, str]:
    names = list(map(last_name, paths))
    return {
        path: name
        for path, name in zip(paths, names, strict=True)
        if names.count(name) == 1 and (name not in taken or path.startswith(f"{name}."))
    }
