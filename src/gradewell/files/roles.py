"""Assigns each column a role: input, reference or metadata."""

import re
from collections.abc import Mapping, Sequence

from gradewell.files.headers import ColumnKind, kind_of, may_be_answer, says_right
from gradewell.files.rows import Columns, Role, Table
from gradewell.records.conventions import ID, SCENARIO, named, normalise
from gradewell.records.errors import BadInput, did_you_mean, listed

Roles = dict[str, Role]

_TEXT = ("text", "sentence", "문장", "텍스트", "文本", "句子")
"""The input of a classification, as in `text,label`."""
_BY_PEOPLE = re.compile("human|사람|人工")


def assign_roles(names: Sequence[str], told: Columns, table: Table, *, with_outputs: bool) -> Roles:
    """Every column's role. Only a column that is known to be an input reaches the target."""
    assignment = _Assignment(names, table.name)
    assignment.obey(told)
    if table.roles is not None:
        assignment.follow(table.roles, table.fields)
    assignment.find_answers(with_outputs)
    if table.roles is None and not told.input:
        assignment.find_inputs()
    if with_outputs:
        assignment.find_results()
    assignment.give(named(assignment.free(ColumnKind.ID), ID)[:1], Role.ID)
    assignment.give(assignment.free(ColumnKind.SPLIT), Role.SPLIT)
    return {name: assignment.roles.get(name, Role.METADATA) for name in names}


def find_column(wanted: str, names: Sequence[str], flag: str, source: str) -> list[str]:
    """The columns that a flag's value names: one in any spelling, or several with commas."""
    if wanted in names:
        return [wanted]
    for spelling in (wanted, wanted.removesuffix("_list"), re.sub("s(_list)?$", "", wanted)):
        close = [name for name in names if normalise(name) == normalise(spelling)]
        if len(close) == 1:
            return close
    if "," in wanted:
        parts = [part.strip() for part in wanted.split(",") if part.strip()]
        return [name for part in parts for name in find_column(part, names, flag, source)]
    raise BadInput(f"--{flag}: {source} has no column `{wanted}`. {did_you_mean(wanted, names)}")


class _Assignment:
    def __init__(self, names: Sequence[str], source: str) -> None:
        self.roles: Roles = {}
        self._names = names
        self._source = source
        self._kinds = {name: kind_of(name) for name in names}
        spelt = {normalise(name): name for name in names}
        if "a" in spelt and ("q" not in spelt or "b" in spelt):  # a choice, or a variant
            self._kinds[spelt["a"]] = ColumnKind.UNKNOWN

    def free(self, *kinds: ColumnKind) -> list[str]:
        return [n for n in self._names if n not in self.roles and self._kinds[n] in kinds]

    def give(self, names: Sequence[str], role: Role) -> None:
        self.roles.update(dict.fromkeys(names, role))

    def having(self, role: Role) -> list[str]:
        return [name for name in self.roles if self.roles[name] is role]

    def obey(self, told: Columns) -> None:
        for flag, wanted in told.by_flag().items():
            for name in (
                n for w in wanted for n in find_column(w, self._names, flag, self._source)
            ):
                if self.roles.setdefault(name, Role(flag)) != flag:
                    raise BadInput(f"`{name}` is both --{self.roles[name]} and --{flag}. Pick one.")
        if len(self.having(Role.LABEL)) > 1:
            raise BadInput("--label takes one column of people's verdicts. Pick one.")

    def follow(self, known: Mapping[str, Role | None], fields: Mapping[str, str]) -> None:
        """Take a format's roles. Naming an input or the right answer replaces the format's."""
        has_input, has_answer = self.having(Role.INPUT), self._has_answer()
        for name in self._names:
            if (role := known.get(name)) is None or name in self.roles:
                continue
            if role is Role.REFERENCE and kind_of(fields.get(name, name)) is ColumnKind.HISTORY:
                self._kinds[name] = ColumnKind.EXPECTATION  # each turn's reference
            is_answer = role is Role.REFERENCE and self._kinds[name] is not ColumnKind.EXPECTATION
            is_replaced = has_input if role is Role.INPUT else is_answer and has_answer
            self.roles[name] = Role.METADATA if is_replaced else role

    def _has_answer(self) -> bool:
        return any(
            self._kinds[n] is not ColumnKind.EXPECTATION for n in self.having(Role.REFERENCE)
        )

    def find_answers(self, with_outputs: bool) -> None:
        """`answer` is the reference when alone, and the target's output beside a reference."""
        has_output = bool(self.having(Role.OUTPUT) or self.free(ColumnKind.OUTPUT))
        if not self._has_answer():
            self.give(self._reference(has_output, with_outputs), Role.REFERENCE)
        self.give(self.free(ColumnKind.EXPECTATION), Role.REFERENCE)
        if with_outputs and not self.having(Role.OUTPUT):
            outputs = self.free(ColumnKind.OUTPUT, ColumnKind.ANSWER)
            if len(outputs) > 1:
                raise self._ambiguous(outputs, "the agent's output", "--output")
            if not outputs and not self.free(ColumnKind.TOOL_CALLS):
                raise BadInput(
                    f"{self._source} has no column of the agent's outputs among "
                    f"{listed(self._names)}. Name it with --output, or run a target with `run`."
                )
            self.give(outputs, Role.OUTPUT)

    def _reference(self, has_output: bool, with_outputs: bool) -> list[str]:
        answers = self.free(ColumnKind.ANSWER)
        alike = [n for n in self.free(ColumnKind.UNKNOWN) if may_be_answer(n)]
        expects = self.free(ColumnKind.EXPECTATION) or self.having(Role.REFERENCE)
        if found := self.free(ColumnKind.REFERENCE):
            if all(normalise(name) in ("solution", "ref") for name in found):
                found += answers
        elif with_outputs and not has_output and len(answers) < 2:
            found = []
            if alike := [name for name in alike if says_right(name)]:
                raise self._ambiguous(alike, "the right answer", "--reference")
        elif answers:
            found = answers + [name for name in alike if says_right(name)]
        elif alike and not expects:
            raise self._ambiguous(alike, "the right answer", "--reference")
        elif not expects:
            found = [
                n for n in self.free(ColumnKind.LABEL) if normalise(n) in ("label", "라벨", "标签")
            ]
        if len(found) > 1:
            raise self._ambiguous(found, "the right answer", "--reference")
        return found

    def find_inputs(self) -> None:
        questions = self.free(ColumnKind.QUESTION)
        if len(questions) > 1:  # beside `question`, a `query` may be the SQL that answers it
            raise BadInput(
                f"{self._source}: the input could be any of {listed(questions)}. Name each that "
                "is for the target with --input."
            )
        found = questions + self.free(ColumnKind.HISTORY)
        if not found:  # a `text` with no answer beside it may be a whole chat, with its reply
            has_answer = self.having(Role.REFERENCE) or self.having(Role.OUTPUT)
            found = named(self.free(ColumnKind.UNKNOWN), SCENARIO + _TEXT * bool(has_answer))[:1]
        if not (found := found or self._only_candidate()):
            raise BadInput(
                f"Can't tell which column of {self._source} is for the target: it has "
                f"{listed(name[:60] for name in self._names)}. Name each that is with --input. "
                "If these are not names, add a header such as question,answer, or set "
                "--header-row."
            )
        self.give(found, Role.INPUT)

    def _only_candidate(self) -> list[str]:
        """The one column beside a reference, as in `city,answer`. No other could be the input."""
        kinds = ColumnKind.ID, ColumnKind.SPLIT
        first, *others = [n for n in self._names if kind_of(n) not in kinds] or [""]
        is_alone = self.having(Role.REFERENCE) and all(name in self.roles for name in others)
        # A file with no header has its first question there.
        is_name = first.isidentifier() and len(first) <= 30 and not may_be_answer(first)
        return [first] if is_alone and is_name and first in self.free(ColumnKind.UNKNOWN) else []

    def find_results(self) -> None:
        contexts = self.free(ColumnKind.CONTEXT)
        retrieved = [name for name in contexts if re.search("retriev|검색|检索", normalise(name))]
        self.give(self.free(ColumnKind.TOOL_CALLS) + (retrieved or contexts), Role.OUTPUT)
        self.give(self.free(ColumnKind.ERROR)[:1], Role.ERROR)
        if self.free(ColumnKind.ID):
            self.give(self.free(ColumnKind.REPETITION)[:1], Role.REPETITION)
        by_people = [
            name for name in self.free(ColumnKind.LABEL) if _BY_PEOPLE.search(normalise(name))
        ]
        if len(by_people) == 1 and not self.having(Role.LABEL):
            self.give(by_people, Role.LABEL)

    def _ambiguous(self, names: list[str], what: str, flag: str) -> BadInput:
        if len(names) == 1:
            return BadInput(
                f"{self._source}: {listed(names)} might be {what}. "
                f"If so, name it with {flag}; if not, with --metadata."
            )
        return BadInput(
            f"{self._source}: {what} could be any of {listed(names)}. Pick with {flag}."
        )
