"""Scores by a metadata field or by split."""

from collections import defaultdict
from dataclasses import asdict, dataclass

import numpy as np

from gradewell.analysis.outcomes import count, counted_columns, counted_status, outcomes_of
from gradewell.analysis.results import Results
from gradewell.analysis.summaries.summary import estimate_mean
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.translation import _
from gradewell.records.trial import Status
from gradewell.records.values import Fields, as_text, is_blank

SPLIT = "split"
NO_VALUE = "(none)"
MOST_GROUPS = 2000


@dataclass(frozen=True, slots=True)
class GroupScore:
    mean: float | None
    low: float | None
    high: float | None
    graded: int
    ungraded: int
    unsure: int


@dataclass(frozen=True, slots=True)
class Group:
    examples: int
    errors: int
    scores: dict[str, GroupScore]


@dataclass(slots=True)
class Breakdown:
    field: str
    groups: dict[str, Group]
    """Sorted by the first key, worst first."""

    def as_dict(self) -> Fields:
        return asdict(self)


def break_down(results: Results, field: str) -> Breakdown:
    """Group the scores by a field. If the field is a list, the example is in each item's group."""
    status, anytime = counted_status(results), results.stopped_early
    every = {key: outcomes_of(status, column) for key, column in counted_columns(results).items()}
    every = {key: outcomes for key, outcomes in every.items() if outcomes.scale.kind != "class"}
    groups, by_value = {}, rows_by_value(results, field)
    if len(by_value) > MOST_GROUPS:
        raise BadInput(
            _(
                "`%(field)s` has %(count)s different values, and a breakdown takes at most "
                "%(most)s. Choose a field that examples share.",
                field=field,
                count=f"{len(by_value):,}",
                most=f"{MOST_GROUPS:,}",
            )
        )
    for name, members in by_value.items():
        rows, scores = np.array(members), {}
        for key, outcomes in every.items():
            part = outcomes.take(rows)
            estimate = estimate_mean(part, anytime=anytime)
            scores[key] = GroupScore(
                estimate.mean,
                estimate.low,
                estimate.high,
                graded=count(~np.isnan(part.values)),
                ungraded=count(part.unknown & (status[rows] == Status.DONE)),
                unsure=count(part.unsure),
            )
        if examples := count((status[rows] != Status.SKIPPED).any(axis=1)):
            groups[name] = Group(examples, count(status[rows] == Status.FAILED), scores)

    def strength(name: str) -> float:
        for key, score in groups[name].scores.items():
            if score.mean is not None:
                return -score.mean if every[key].scale.lower_is_better else score.mean
        return np.inf

    return Breakdown(field, {name: groups[name] for name in sorted(groups, key=strength)})


def texts_of(value: object) -> list[str]:
    """The groups that a metadata value belongs to: its own text, or those of a list's items."""
    return [as_text(x) for x in (value if isinstance(value, list) else [value]) if not is_blank(x)]


def rows_by_value(results: Results, field: str) -> dict[str, list[int]]:
    traits = results.example_traits()
    fields = dict.fromkeys(name for metadata, _ in traits for name in metadata)
    by_split = field not in fields and any(splits for _, splits in traits)
    if field not in fields and not (by_split and field in (SPLIT, "splits")):
        known = [*fields, *[SPLIT] * by_split]
        raise BadInput(
            _(
                "No example has the metadata field `%(field)s`. %(hint)s",
                field=field,
                hint=did_you_mean(field, known),
            )
        )
    rows: defaultdict[str, list[int]] = defaultdict(list)
    for row, (metadata, splits) in enumerate(traits):
        value = list(splits) if by_split else metadata.get(field)
        if type(value) is str and value.strip():  # fast path for the usual case
            rows[value].append(row)
            continue
        for name in dict.fromkeys(texts_of(value)) or [NO_VALUE]:
            rows[name].append(row)
    return rows
