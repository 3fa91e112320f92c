"""Reads flat records, such as `question,answer,source`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gradewell.files import cells
from gradewell.files.grid import is_total
from gradewell.files.headers import ColumnKind, kind_of
from gradewell.files.headings import with_groups_filled_in
from gradewell.files.limits import MAX_COLUMNS
from gradewell.files.roles import Role, Roles, assign_roles
from gradewell.files.rows import Columns, Row, Table
from gradewell.records import conventions
from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput, listed
from gradewell.records.example import Example
from gradewell.records.values import Fields, as_text, is_blank

_Parser = Callable[[str], Any]
_STRUCTURED = ("metadata", "emailinput", "tags", "replies", "quotation", *conventions.SOURCE)
_CALLED = {
    Role.INPUT: "Input",
    Role.REFERENCE: "reference",
    Role.OUTPUT: "agent's output",
    Role.LABEL: "people's labels",
    Role.METADATA: "metadata",
    Role.ID: "id",
    Role.SPLIT: "split",
    Role.REPETITION: "repetition",
    Role.ERROR: "error",
}

# Looking up an enum's member is slow, and these are compared for every cell.
_INPUT, _REFERENCE, _METADATA = Role.INPUT, Role.REFERENCE, Role.METADATA


class FlatReader:
    """Reads flat records. `head` is the first few, from which the roles are chosen."""

    def __init__(self, table: Table, head: list[Fields], told: Columns, with_outputs: bool) -> None:
        self._table, self._told, self._with_outputs = table, told, with_outputs
        self._roles: Roles = {}
        self._plan: dict[str, tuple[Role, _Parser | None]] = {}
        self._head = head
        self._seen: Counter[str] = Counter()
        names = list(dict.fromkeys(name for record in head for name in record))
        roles = assign_roles(names, told, table.name, with_outputs=with_outputs)
        self._repeats = Role.REPETITION in roles.values()
        self._adopt(roles if self._repeats else self._without_shared_ids(roles, head))
        table.notes.insert(0, self._describe())
        table.notes.extend(self._hints())

    def rows(self, records: Iterable[tuple[int, Fields]]) -> Iterator[Row]:
        has_groups = self._table.banners or any(
            normalise(n) in conventions.GROUP for n in self._roles
        )
        if self._table.textual and has_groups:
            records = with_groups_filled_in(records, self._head, self._roles, self._table)
        for number, record in records:
            if not record.keys() <= self._plan.keys():
                self._meet(record, number)
            row = self._row(record, number)
            if any(value != "" and value is not None for value in row.example.inputs.values()):
                yield row
            else:
                self._pass_over(row, record, number)

    def _row(self, record: Fields, number: int) -> Row:
        example = Example({})
        row = Row(example, {} if self._with_outputs else None)
        tidies, textual = not self._table.exact, self._table.textual
        for name, value in record.items():
            role, parse = self._plan[name]
            if type(value) is str:
                if tidies and (textual or "\n" not in value):
                    value = cells.tidy(value)
                if parse is not None:
                    value = parse(value)
            if role is _INPUT:
                example.inputs[name] = value
            elif role is _REFERENCE:
                example.outputs[name] = value
            elif role is _METADATA and value and type(value) is str:
                example.metadata[name] = value
            elif role is Role.OUTPUT and row.outputs is not None:
                row.outputs[name] = value
            elif value != "" and value is not None:
                self._place(row, role, name, value, number)
        if self._repeats and example.id:
            row.repetition = self._seen[example.id]
            self._seen[example.id] += 1
        return row

    def _place(self, row: Row, role: Role, name: str, value: Any, number: int) -> None:
        if role is Role.ID:
            row.example.id = as_text(value)
        elif role is Role.SPLIT:
            row.example.splits = tuple(map(as_text, value if type(value) is list else [value]))
        elif role is Role.LABEL:
            row.label = cells.parse_label(value, f"{self._table.at(number)}, `{name}`")
        elif role is Role.ERROR:
            row.error = as_text(value) if value else None
        elif type(value) is dict and normalise(name) == "metadata":
            row.example.metadata.update(value)
        elif role is not Role.REPETITION:
            row.example.metadata[name] = value

    def _pass_over(self, row: Row, record: Fields, number: int) -> None:
        """A row with no input is a subtotal, one not written yet, or a mistake."""
        example = row.example
        content = [*example.outputs.values(), *(row.outputs or {}).values()]
        if self._table.textual and any(is_total([as_text(value)]) for value in record.values()):
            return
        if not self._table.textual or not all(map(is_blank, content)):
            inputs = [name for name, role in self._roles.items() if role is Role.INPUT]
            raise BadInput(
                f"{self._table.at(number)} has nothing in {listed(inputs)}. "
                "Fill it in, or delete the row."
            )
        if not any("no input" in note for note in self._table.notes):
            unit = self._table.unit
            self._table.notes.append(f"Rows with no input were left out, from {unit} {number}.")

    def _meet(self, record: Fields, number: int) -> None:
        """Add columns that the first records lacked, unless they change the others' roles."""
        new = [name for name in record if name not in self._roles]
        where = self._table.at(number)
        if len(self._roles) + len(new) > MAX_COLUMNS:
            raise BadInput(
                f"{where}: more than {MAX_COLUMNS:,} different fields. Nest them in one."
            )
        roles = assign_roles(
            [*self._roles, *new], self._told, self._table.name, with_outputs=self._with_outputs
        )
        changed = [n for n, role in self._roles.items() if roles[n] not in (role, Role.ID)]
        if changed:
            raise BadInput(
                f"{where} brings {listed(new)}, which changes what {listed(changed)} means. "
                "Say which is which with --input, --reference and --output."
            )
        self._adopt(roles | self._roles)

    def _adopt(self, roles: Roles) -> None:
        self._roles = roles
        self._plan = {name: (role, self._parser(name, role)) for name, role in roles.items()}

    def _parser(self, name: str, role: Role) -> _Parser | None:
        plain_name = normalise(name)
        if role is Role.SPLIT or plain_name in conventions.EXPECTED_TOOL_CALLS:
            return cells.as_names
        if not self._table.textual:
            return None
        if role is Role.OUTPUT and plain_name in conventions.TOOL_CALLS:
            return cells.as_names
        if role is Role.REFERENCE:
            return cells.as_answers
        if kind_of(name) is ColumnKind.CONTEXT:
            return cells.as_passages
        if (
            kind_of(name) in (ColumnKind.HISTORY, ColumnKind.TOOL_CALLS)
            or plain_name in _STRUCTURED
        ):
            return cells.as_structure
        return None

    def _without_shared_ids(self, roles: Roles, head: list[Fields]) -> Roles:
        for name in [name for name, role in roles.items() if role is Role.ID]:
            ids = Counter(as_text(r[name]) for r in head if not is_blank(r.get(name)))
            if shared := [value for value, count in ids.items() if count > 1]:
                roles[name] = Role.METADATA
                self._table.notes.append(
                    f"Several rows have the `{name}` {shared[0][:40]}, so it is only metadata."
                )
        return roles

    def _describe(self) -> str:
        parts = [
            f"{called}: {listed(names)}"
            for role, called in _CALLED.items()
            if (names := [name for name in self._roles if self._roles[name] is role])
        ]
        return f"Columns of {self._table.name}. {'; '.join(parts)}."

    def _hints(self) -> Iterator[str]:
        aside = [name for name, role in self._roles.items() if role is Role.METADATA]
        aside = [name for name in aside if name not in self._told.metadata]
        unknown = [
            name for name in aside if kind_of(name) in (ColumnKind.UNKNOWN, ColumnKind.CONTEXT)
        ]
        if unknown and not self._told.input and not self._with_outputs:
            yield f"The target does not get {listed(unknown)}. To pass more, list them in --input."
        labels = [name for name in aside if kind_of(name) is ColumnKind.LABEL]
        if labels and self._with_outputs and Role.LABEL not in self._roles.values():
            yield f"If `{labels[0]}` holds people's verdicts, add --label {labels[0]}."
        outputs = [
            name for name in aside if kind_of(name) in (ColumnKind.ANSWER, ColumnKind.OUTPUT)
        ]
        if outputs and not self._with_outputs:
            yield f"{listed(outputs)} is taken for an agent's output, which `score` can grade."
