"""The largest possible drop of a score, given the missing results on both sides."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from gradewell.analysis.comparisons.paired import PairedExperiments
from gradewell.analysis.comparisons.pairing import minus, with_gaps, without_shared_guesses
from gradewell.analysis.comparisons.significance import rise_p
from gradewell.analysis.comparisons.stopping import drop_test, tolerance_left
from gradewell.analysis.gates.thresholds import ROUNDING
from gradewell.analysis.outcomes import InferredScale, Outcomes, Rows, count, outcomes_of, scale_of
from gradewell.analysis.results import Codes, Column, GradingState, Numbers
from gradewell.analysis.statistics.intervals import ALPHA
from gradewell.records.score import as_number
from gradewell.records.trial import Status


@dataclass(frozen=True, slots=True)
class WorstCase:
    """One key's change, if every unknown, unsure or unpaired result is bad for the candidate."""

    scale: InferredScale
    places: Rows
    """The indexes into `all_rows` of the examples that the key applies to."""
    gains: Numbers
    drop: float
    """The mean drop. It divides by the baseline's examples only, so new easy ones hide nothing."""
    p: float
    size: float
    """The size of the score's range. The tolerance is a fraction of it."""

    @classmethod
    def between(
        cls, before: Outcomes, after: Outcomes, places: Rows, paired: PairedExperiments
    ) -> "WorstCase":
        scale, known = after.scale, before.values[~np.isnan(before.values)]
        sign = -1 if scale.lower_is_better else 1
        worst, best = scale.limits[::sign]
        before, after = without_shared_guesses(before, after)
        gains = sign * minus(after.means(worst), before.means(best))
        # If the scale has no worst value, a new crash counts as an infinite drop.
        old, new = before.unscored.mean(axis=1), after.unscored.mean(axis=1)
        gains = np.where(new > old, -np.inf, np.where(old > 0, 0.0, gains))
        size = scale.range[1] - scale.range[0] if scale.range else 1.0
        size = size if scale.range or not len(known) else max(1.0, abs(float(known.mean())))
        unequal_counts = scale.range and (before.counts() != after.counts()).any()
        return cls.of_gains(scale, places, gains, paired, size, -size if unequal_counts else None)

    @classmethod
    def of_gains(
        cls,
        scale: InferredScale,
        places: Rows,
        gains: Numbers,
        paired: PairedExperiments,
        size: float = 1.0,
        floor: float | None = None,
    ) -> "WorstCase":
        drop = -float(gains.sum()) / max(count(paired.all_rows[0][places] >= 0), 1)
        p = rise_p(-gains, floor) if 0 < drop < np.inf else 1.0
        return cls(scale, places, gains, drop, p * ALPHA / paired.alpha, size)

    def is_tolerable(self, paired: PairedExperiments, tolerance: float) -> bool:
        if self.drop > tolerance * self.size + ROUNDING or self.p < ALPHA:
            return False
        if not paired.candidate.stopped_early:
            return True
        test = drop_test(tolerance_left(tolerance, paired.unpaired[0], len(paired.statuses[0])))
        span = self.scale.limits[1] - self.scale.limits[0] if self.scale.kind != "class" else 1
        test.add(self.gains[paired.all_rows[1][self.places] >= 0] / span)
        return span < np.inf and test.p < ALPHA


def worst_case(paired: PairedExperiments, key: str) -> WorstCase:
    columns = [side.columns.get(key) for side in (paired.baseline, paired.candidate)]
    usable = [None if paired.graders_differ(key) else columns[0], columns[1]]
    scale = scale_of(*filter(None, usable))
    applies = np.zeros(len(paired.all_rows[0]), dtype=np.bool_)
    for column, status, rows in zip(columns, paired.statuses, paired.all_rows, strict=True):
        if column:
            counted = (column.grading != GradingState.NOT_APPLICABLE) | (status != Status.DONE)
            applies |= (counted & (status != Status.SKIPPED)).any(axis=1)[rows] & (rows >= 0)
    places = np.flatnonzero(applies & paired.sampled)
    grader = next(filter(None, columns)).grader
    sides = [
        (status, column or Column.ungraded(grader, status.shape), rows[places])
        for column, status, rows in zip(usable, paired.statuses, paired.all_rows, strict=True)
    ]
    if scale.kind == "class":
        olds, news = (
            [_names(status, column, row) for row in rows] for status, column, rows in sides
        )
        return WorstCase.of_gains(scale, places, np.array([*map(_name_gain, olds, news)]), paired)
    before, after = (
        with_gaps(outcomes_of(status, column, scale), status, rows)
        for status, column, rows in sides
    )
    return WorstCase.between(before, after, places, paired)


def _names(status: Codes, column: Column, row: int) -> list[object]:
    """An example's class in each repetition: a bool for pass or fail, a new object if unknown."""
    names: list[object] = []
    for repetition in np.flatnonzero(status[row] != Status.SKIPPED).tolist() if row >= 0 else ():
        cell = int(row), repetition
        if status[cell] in (Status.FAILED, Status.PAUSED):
            names.append(False)
        elif status[cell] != Status.DONE or column.grading[cell] != GradingState.GRADED:
            names.append(object())
        elif column.guesses is not None and column.guesses[cell]:
            names.append(("guess", column.guesses[cell]))
        else:
            name = column.classes.get(cell, f"{column.values[cell]:g}")
            is_verdict = column.grader.scale.kind is None and isinstance(as_number(name), bool)
            names.append(as_number(name) if is_verdict else name)
    return names or [object()]


def _name_gain(olds: list[object], news: list[object]) -> float:
    """The worst gain between class names. Any change is a loss, unless from a fail or to a pass."""
    before, after = Counter(olds), Counter(news)
    failed, passed = before.pop(False, 0) / len(olds), after.pop(True, 0) / len(news)
    same = sum(min(times / len(olds), after[name] / len(news)) for name, times in before.items())
    return min(round(failed + passed + same - 1, 9), 0.0)
