"""Detects code that reads a field by the wrong name, which would fail every trial."""

import linecache
import re
import traceback
from collections.abc import Collection
from dataclasses import dataclass

from gradewell.records.errors import did_you_mean
from gradewell.records.values import Fields


@dataclass(frozen=True, slots=True)
class MisnamedField:
    part: str
    field: str
    known: tuple[str, ...]

    def explained(self, who: str) -> str:
        hint = did_you_mean(self.field, self.known)
        return f'{who} reads {self.part}["{self.field}"], and there is no such field. {hint}'


def misnamed_field(error: BaseException, given: Fields) -> MisnamedField | None:
    """The field that the code failed to find, if it looked in one of the dicts that we gave it."""
    if type(error) is not KeyError or not error.args or not isinstance(error.args[0], str):
        return None
    field = error.args[0]
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    where = traceback.extract_tb(error.__traceback__)[-1]
    line = linecache.getline(where.filename, where.lineno or 0).encode()
    expression = line[where.colno : where.end_colno].decode(errors="replace")
    if lookup := re.fullmatch(rf"""(\w+)\[["']{re.escape(field)}["']\]""", expression):
        for part, fields in given.items():
            if frame.f_locals.get(lookup[1]) is fields and fields is not None:
                return MisnamedField(part, field, tuple(map(str, fields)))
    return None


def unfilled_state(
    error: BaseException, inputs: Fields, state_fields: Collection[str]
) -> MisnamedField | None:
    """The state field that a graph lacked, if some input's name is not a field of its state."""
    field = error.args[0] if type(error) is KeyError and error.args else None
    if isinstance(field, str) and field in state_fields and not set(inputs) <= set(state_fields):
        return MisnamedField("state", field, tuple(inputs))
    return None
