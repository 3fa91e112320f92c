"""The differences from an expected state as rows for a page."""

from typing import NamedTuple

from gradewell.records.score import Score
from gradewell.records.state import ABSENT
from gradewell.records.state_differences import listed_differences
from gradewell.records.translation import N_
from gradewell.records.values import dumps

_WORDS = {"wrong": N_("wrong value"), "missed": N_("not done"), "unasked": N_("not asked for")}


class FieldRow(NamedTuple):
    field: str
    verdict: str | None
    values: dict[str, str | None]
    """As JSON, by label. None where the field is absent."""


class FieldRows(NamedTuple):
    rows: list[FieldRow]
    left_out: int


def differing_fields(score: Score) -> FieldRows:
    """The fields for which `final_state` failed a trial."""
    rows = [
        FieldRow(
            str(each.get("field")),
            _WORDS[each["kind"]],
            {name: _shown(each.get(name, ABSENT)) for name in ("before", "after", "expected")},
        )
        for each in listed_differences(score)
    ]
    count = (score.details or {}).get("count") if rows else 0
    return FieldRows(rows, count - len(rows) if isinstance(count, int) else 0)


def _shown(value: object) -> str | None:
    return None if value is ABSENT else dumps(value)
