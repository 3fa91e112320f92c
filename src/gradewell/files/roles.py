"""Assigns each column a role: input, reference or metadata."""

import re
from collections.abc import Sequence
from enum import StrEnum

from gradewell.files.headers import ColumnKind, kind_of
from gradewell.files.rows import Columns
from gradewell.records.conventions import ID, named, normalise
from gradewell.records.errors import BadInput, did_you_mean, listed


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


Roles = dict[str, Role]

_SAYS_RIGHT = "expect|gold|referenc|truth|ideal|correct|정답|모범|기대|标准|参考|正确|標準"
_SAYS_ANSWER = "answer|output|respons|repl[yi]|solution|target|label|답|答|回复|输出|출력"
_RIGHT_ANSWER = re.compile(_SAYS_RIGHT)
_ANY_ANSWER = re.compile(f"{_SAYS_RIGHT}|{_SAYS_ANSWER}")
_ABOUT_AN_ANSWER = re.compile(
    "(url|link|ids?|page|docs?|documents?|sources?|contexts?|type|start|ness|score|time|tokens"
    "|length|format|language|문서|여부|근거|유형|률|文档|来源|类型|率)$"
)
_BY_PEOPLE = re.compile("human|사람|人工")


def assign_roles(names: Sequence[str], told: Columns, source: str, *, with_outputs: bool) -> Roles:
    """Every column's role. Only a column that is plainly an input reaches the target."""
    assignment = _Assignment(names, source)
    assignment.obey(told)
    assignment.find_answers(with_outputs)
    assignment.find_inputs(told)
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

    def free(self, *kinds: ColumnKind) -> list[str]:
        return [n for n in self._names if n not in self.roles and kind_of(n) in kinds]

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

    def find_answers(self, with_outputs: bool) -> None:
        """`answer` is the reference when alone, and the target's output beside a reference."""
        has_output = bool(self.having(Role.OUTPUT) or self.free(ColumnKind.OUTPUT))
        if not any(kind_of(n) is not ColumnKind.EXPECTATION for n in self.having(Role.REFERENCE)):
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
        alike = [n for n in self.free(ColumnKind.UNKNOWN) if _may_be_answer(n)]
        if found := self.free(ColumnKind.REFERENCE):
            if all(normalise(name) in ("solution", "ref") for name in found):
                found += answers
        elif with_outputs and not has_output and len(answers) < 2:
            found = []
            if alike := [name for name in alike if _RIGHT_ANSWER.search(normalise(name))]:
                raise self._ambiguous(alike, "the right answer", "--reference")
        elif answers:
            found = answers + [name for name in alike if _RIGHT_ANSWER.search(normalise(name))]
        elif alike and not self.free(ColumnKind.EXPECTATION):
            raise self._ambiguous(alike, "the right answer", "--reference")
        elif not self.free(ColumnKind.EXPECTATION):
            found = [
                n for n in self.free(ColumnKind.LABEL) if normalise(n) in ("label", "라벨", "标签")
            ]
        if len(found) > 1:
            raise self._ambiguous(found, "the right answer", "--reference")
        return found

    def find_inputs(self, told: Columns) -> None:
        if told.input:
            return
        if found := self.free(ColumnKind.QUESTION, ColumnKind.HISTORY):
            self.give(found, Role.INPUT)
            return
        unknown = [name for name in self.free(ColumnKind.UNKNOWN) if not _may_be_answer(name)]
        evident = told.reference or (len(unknown) == 1 and self._leads(unknown[0]))
        if unknown and evident and not any(map(_is_sentence, unknown)):
            self.give(unknown, Role.INPUT)
            return
        raise BadInput(
            f"Can't tell which column of {self._source} is for the target: it has "
            f"{listed(name[:60] for name in self._names)}. Name it with --input, and the right "
            "answer with --reference. If these are not names, add a header such as question,answer."
        )

    def _leads(self, name: str) -> bool:
        """Whether a column is placed like a question: before the answers, or one of only two."""
        before = self._names[: self._names.index(name)]
        return len(self._names) <= 2 or not any(other in self.roles for other in before)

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


def _may_be_answer(name: str) -> bool:
    name = normalise(name)
    return bool(_ANY_ANSWER.search(name)) and not _ABOUT_AN_ANSWER.search(name)


def _is_sentence(name: str) -> bool:
    """Whether a supposed header is more likely the first example of a file that has none."""
    return name.endswith(("?", "？", ".", "。", "!")) or len(name.split()) > 3 or len(name) > 40
