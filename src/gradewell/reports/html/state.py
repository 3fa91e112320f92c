"""Changes of an environment's state as rows for a page."""

from typing import NamedTuple

from gradewell.records.score import Score
from gradewell.records.state import ABSENT, StateChange
from gradewell.records.state_differences import changed_state, listed_differences
from gradewell.records.trial import Trial
from gradewell.records.values import dumps

_WORDS = {"wrong": "wrong value", "missed": "not done", "unasked": "not asked for"}
_MOST_ROWS = 100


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


def changed_state_fields(trial: Trial) -> FieldRows | None:
    """What the trial changed. None if its state is unknown."""
    if (change := StateChange.in_spans(trial.spans)) is None or change.unreadable:
        return None
    found = changed_state(change)
    rows = [
        FieldRow(each.field, None, {"before": _shown(each.before), "after": _shown(each.after)})
        for each in found[:_MOST_ROWS]
    ]
    return FieldRows(rows, len(found) - len(rows))


def _shown(value: object) -> str | None:
    return None if value is ABSENT else dumps(value)
