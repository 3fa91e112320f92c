"""What changed between two periods of a project: its figures, and the patterns in its traces."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from gradewell.analysis.diagnosis.findings import Design, distinct_patterns
from gradewell.analysis.diagnosis.patterns import Profile
from gradewell.analysis.diagnosis.table import tabulate

MOST_SHIFTS = 8
_TRACES_NAMED = 20


@dataclass(slots=True)
class FigureChange:
    name: str
    """`error rate`, `latency` (the median), `cost` or `tokens` for a trace, or a score's key."""
    is_score: bool
    before: float
    after: float
    verdict: str
    """`better`, `worse`, or `unclear` if the difference is not significant."""
    p: float


@dataclass(slots=True)
class Shift:
    """A pattern whose share of the traces changed."""

    pattern: str
    kind: str
    before: float
    after: float
    p: float
    trace_ids: list[str]
    """Some that show it, from the period in which it is more common."""


@dataclass(slots=True)
class PeriodChange:
    """A period against the earlier one from `start` to `end`."""

    start: float
    end: float
    traces_before: int
    traces_after: int
    figures: list[FigureChange] = field(default_factory=list)
    shifts: list[Shift] = field(default_factory=list)


def shifts_in(profiles: Sequence[Profile], design: Design) -> list[Shift]:
    """The largest first. A profile that is `failed` stands for a trace of the later period."""
    table, found = tabulate(profiles), []
    later = table.failed
    for side in (later, ~later):
        halved = replace(design, tests=2 * design.tests)
        for row, p in distinct_patterns(replace(table, failed=side), halved):
            pattern, shown = table.patterns[row], table.shown[row]
            ids = [each.trial_id for each in compress(profiles, shown & side)][:_TRACES_NAMED]
            shares = float(np.mean(shown[~later])), float(np.mean(shown[later]))
            found.append(Shift(pattern.words, pattern.kind.name.lower(), *shares, p, ids))
    return sorted(found, key=lambda each: -abs(each.after - each.before))[:MOST_SHIFTS]
