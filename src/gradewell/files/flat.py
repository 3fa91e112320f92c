"""Reads flat records, such as `question,answer,source`."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gradewell.files import cells
from gradewell.files.attachments import holds_files
from gradewell.files.formats.base import parsed
from gradewell.files.formats.chat import as_chat, is_chat, standard
from gradewell.files.grid import is_total
from gradewell.files.headers import ColumnKind, kind_of, names_an_answer
from gradewell.files.headings import with_groups_filled_in
from gradewell.files.limits import MAX_COLUMNS
from gradewell.files.roles import Roles, assign_roles
from gradewell.files.rows import Columns, Role, Row, Table
from gradewell.records import conventions
from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput, listed
from gradewell.records.example import Example
from gradewell.records.translation import N_, _
from gradewell.records.values import Fields, as_text, is_blank

_Parser = Callable[[str], Any]
_STRUCTURED = ("metadata", "emailinput", "tags", "replies", "quotation", *conventions.SOURCE)
_SEVERAL = re.compile(
    r"(answer|reference|truth|alias|alternative)(e?s|\(s\))\b|^ideal$", re.IGNORECASE
)
"""A name that says that its list holds several right answers. `ideal` is OpenAI Evals'."""
_CALLED = {
    Role.INPUT: N_("Input"),
    Role.REFERENCE: N_("reference"),
    Role.OUTPUT: N_("agent's output"),
    Role.LABEL: N_("people's labels"),
    Role.METADATA: N_("metadata"),
    Role.ID: N_("id"),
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
        self._plan: dict[str, tuple[Role, str, _Parser | None]] = {}
        self._head = head
        self._seen: Counter[str] = Counter()
        self._noted_empty_rows = False
        names = list(dict.fromkeys(name for record in head for name in record))
        roles = assign_roles(names, told, table, with_outputs=with_outputs)
        if not told.input:
            settled = {*told.metadata, *(n for n, role in (table.roles or {}).items() if role)}
            unknown = (n for n in names if roles[n] is Role.METADATA and n not in settled)
            roles |= {name: Role.INPUT for name in unknown if holds_files(name, head)}
        self._repeats = Role.REPETITION in roles.values()
        self._adopt(roles if self._repeats else self._without_shared_ids(roles, head))
        if not table.knows_inputs and not told.input and not with_outputs:
            self._check_inputs()
        table.notes.insert(0, self._describe())
        table.notes.extend(self._hints())

    def rows(self, records: Iterable[tuple[int, Fields]]) -> Iterator[Row]:
        has_groups = self._table.banners or any(
            normalise(n) in conventions.GROUP for n in self._roles
        )
        if self._table.textual and has_groups:
            records = with_groups_filled_in(records, self._head, self._roles, self._table)
        unreadable = self._table.unreadable
        for number, record in records:
            if not record.keys() <= self._plan.keys():
                self._meet(record, number)
            row = self._row(record, number)
            if number in unreadable and self._lacks_a_cell(row):
                self._table.note(_("A row whose input or output could not be read was left out."))
            elif any(inputs := row.example.inputs.values()) or not all(map(is_blank, inputs)):
                yield row
            elif "turns" in row.example.inputs and any(
                record[name] for name in conventions.named(record, conventions.SCENARIO)
            ):
                yield row  # a simulated user opens the conversation
            else:
                self._pass_over(row, record, number)

    def _row(self, record: Fields, number: int) -> Row:
        example = Example({})
        row = Row(example, {} if self._with_outputs else None)
        tidies, textual, plan = not self._table.exact, self._table.textual, self._plan
        for column, value in record.items():
            role, name, parse = plan[column]
            if type(value) is str:
                if tidies and (textual or "\n" not in value):
                    value = value.strip() if value.isascii() else cells.tidy(value)
                if parse is not None:
                    value = parse(value)
            if role is _INPUT:
                example.inputs[name] = value
            elif role is _REFERENCE:
                is_list = type(value) is list and len(value) > 1
                example.outputs[name] = (
                    self._listed(value, column, record, number) if is_list else value
                )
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

    def _listed(self, items: list[Any], column: str, record: Fields, number: int) -> list[Any]:
        """A reference that is a list. Evaluators take its items for several right answers."""
        name = self._table.fields.get(column, column)
        is_other = kind_of(name) in (ColumnKind.EXPECTATION, ColumnKind.HISTORY) or is_chat(items)
        if is_other or "<OR>" in as_text(record[column]):
            return items
        if self._told.lists is not None:
            return [items] if self._told.lists == "whole" else items
        if self._table.lists_are_alternatives or _SEVERAL.search(column):
            return items
        raise BadInput(
            f"{self._table.at(number)}: `{column}` is the list {as_text(items)[:60]}. Is each item "
            "a right answer, or is the whole list the answer? Set --lists to `alternatives` or "
            "`whole`."
        )

    def _check_inputs(self) -> None:
        """Ask about a structure that no format's reader knows, if it may hold the answer."""
        inputs = [n for n, role in self._roles.items() if role is Role.INPUT and n != "tools"]
        has_question = any(kind_of(name) is ColumnKind.QUESTION for name in inputs)
        has_reference = Role.REFERENCE in self._roles.values()
        for name in inputs:
            if names_an_answer(name):
                raise BadInput(
                    f"{self._table.name}: the input `{name}` may be the right answer. If so, name "
                    "it with --reference. If not, name all the inputs with --input."
                )
            is_history = kind_of(name) is ColumnKind.HISTORY
            if is_history and has_question and (has_reference or "history" in normalise(name)):
                continue
            for value in (parsed(record.get(name)) for record in self._head):
                if isinstance(value, str) and has_reference:
                    continue  # a transcript to summarise or classify
                if (is_history and _may_end_with_a_reply(value)) or _holds_answer(value):
                    part = next(iter(value)) if isinstance(value, dict) else 0
                    raise BadInput(
                        f"{self._table.name}: `{name}` may hold the right answer. Name what the "
                        f"target gets with --input: all of `{name}`, or a part by its path, as in "
                        f"`{name}.{part}`."
                    )

    def _lacks_a_cell(self, row: Row) -> bool:
        return any(map(is_blank, [*row.example.inputs.values(), *(row.outputs or {}).values()]))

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
        if not self._noted_empty_rows:
            self._noted_empty_rows = True
            self._table.notes.append(
                _(
                    "Rows with no input were left out, from %(unit)s %(number)s.",
                    unit=self._table.unit,
                    number=number,
                )
            )

    def _meet(self, record: Fields, number: int) -> None:
        """Add columns that the first records lacked, unless they change the others' roles."""
        new = [name for name in record if name not in self._roles]
        where = self._table.at(number)
        if len(self._roles) + len(new) > MAX_COLUMNS:
            raise BadInput(
                f"{where}: more than {MAX_COLUMNS:,} different fields. Nest them in one."
            )
        names = [*self._roles, *new]
        roles = assign_roles(names, self._told, self._table, with_outputs=self._with_outputs)
        if self._table.roles is None and (late := [n for n in new if roles[n] is Role.INPUT]):
            raise BadInput(
                f"{where} brings {listed(late)}, which the first rows lack. Name the inputs with "
                "--input, and put a row that has them all first."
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
        self._plan = {
            column: (role, name := self._table.fields.get(column, column), self._parser(name, role))
            for column, role in roles.items()
        }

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
                    _(
                        "Several rows have the `%(name)s` %(value)s, so it is only metadata.",
                        name=name,
                        value=shared[0][:40],
                    )
                )
        return roles

    def _describe(self) -> str:
        parts = [
            _("%(name)s: %(value)s", name=called, value=listed(names))
            for role, called in _CALLED.items()
            if (names := [name for name in self._roles if self._roles[name] is role])
        ]
        return _("Columns of %(file)s. %(roles)s.", file=self._table.name, roles="; ".join(parts))

    def _hints(self) -> Iterator[str]:
        aside = [name for name, role in self._roles.items() if role is Role.METADATA]
        aside = [name for name in aside if name not in self._told.metadata]
        unknown = [
            name for name in aside if kind_of(name) in (ColumnKind.UNKNOWN, ColumnKind.CONTEXT)
        ]
        known = self._table.roles or {}
        unknown = [name for name in unknown if known.get(name) is None]
        if unknown and not self._told.input and not self._with_outputs:
            yield _(
                "The target does not get %(names)s. To pass more, list them in --input.",
                names=listed(unknown),
            )
        labels = [name for name in aside if kind_of(name) is ColumnKind.LABEL]
        if labels and self._with_outputs and Role.LABEL not in self._roles.values():
            yield f"If `{labels[0]}` holds people's verdicts, add --label {labels[0]}."
        outputs = [
            name for name in aside if kind_of(name) in (ColumnKind.ANSWER, ColumnKind.OUTPUT)
        ]
        if outputs and not self._with_outputs:
            yield _(
                "%(names)s is taken for an agent's output, which `score` can grade.",
                names=listed(outputs),
            )


def _may_end_with_a_reply(chat: object) -> bool:
    chat = as_chat(chat)
    if not isinstance(chat, list | dict) or not chat:
        return False
    if is_chat(chat):
        return standard(chat[-1]).get("role") not in ("user", "system", "tool")
    return isinstance(chat, dict) or len(chat) > 1 or not isinstance(chat[0], str)


def _holds_answer(value: object) -> bool:
    """Whether a nested field has the name of a right answer, or is a chat with its reply."""
    if is_chat(value):
        return _may_end_with_a_reply(value)
    if isinstance(value, list):
        return any(map(_holds_answer, value))
    return isinstance(value, dict) and any(
        names_an_answer(name) or _holds_answer(item) for name, item in value.items()
    )
