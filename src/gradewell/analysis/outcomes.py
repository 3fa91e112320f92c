"""The value of each trial for one key, including failed, paused and missing trials."""

from dataclasses import dataclass
from math import inf, isfinite

import numpy as np
from numpy.typing import NDArray

from gradewell.analysis.results import Codes, Column, GradingState, Hashes, Numbers, Results
from gradewell.analysis.statistics.intervals import Range
from gradewell.records.score import Scale, as_number
from gradewell.records.trial import Status

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class InferredScale(Scale):
    """What was declared of a key, with what its values show."""

    limits: Range = (-inf, inf)
    """The range. Without one, values that are never negative are taken to start at 0, and those
    that look like shares to end at 1."""

    @property
    def worst(self) -> float:
        """What a trial with no answer counts as. Infinite if there is no such value."""
        return self.limits[self.lower_is_better]


PASS_FAIL = InferredScale("pass_fail", (0.0, 1.0), limits=(0.0, 1.0))


@dataclass(frozen=True, slots=True)
class Outcomes:
    """Arrays have a row for each example and a column for each repetition."""

    scale: InferredScale
    values: Numbers
    """NaN where a trial does not count. An unsure verdict is its best guess."""
    unknown: Mask
    """Ungraded or missing: it could have gone any way."""
    guesses: Hashes
    """Not 0 where the verdict is unsure, and so could be any other."""
    unscored: Mask
    """With no answer, where the scale has no worst value to count that as."""

    @property
    def unsure(self) -> Mask:
        unsure: Mask = self.guesses != 0
        return unsure

    def take(self, rows: Rows) -> "Outcomes":
        arrays = self.values[rows], self.unknown[rows], self.guesses[rows], self.unscored[rows]
        return Outcomes(self.scale, *arrays)

    def counted(self) -> Mask:
        counted: Mask = self.unknown | self.unscored | ~np.isnan(self.values)
        return counted

    def counts(self) -> Numbers:
        """By example: the trials that count, or would if they were graded."""
        counts: Numbers = self.counted().sum(axis=1, dtype=np.float64)
        return counts

    def means(self, doubtful_as: float) -> Numbers:
        """By example, with unknown and unsure trials at this value. NaN where no trial counts."""
        return row_means(np.where(self.unknown | self.unsure, doubtful_as, self.values))

    def failing(self) -> Mask:
        """For a pass/fail key."""
        failing: Mask = self.values == float(self.scale.lower_is_better)
        return failing


def outcomes_of(status: Codes, column: Column, scale: InferredScale | None = None) -> Outcomes:
    """A trial with no answer gets the worst score, so that crashing on hard examples never pays."""
    scale = scale or scale_of(column)
    done = status == Status.DONE
    graded, unscored = done & (column.grading == GradingState.GRADED), unanswered(status)
    values = np.where(graded, column.values, np.nan)
    if isfinite(scale.worst):
        values[unscored], unscored = scale.worst, np.zeros_like(unscored)
    unknown = (status == Status.MISSING) | (done & (column.grading == GradingState.UNGRADED))
    guesses = (
        np.zeros(status.shape, np.int64) if column.guesses is None else column.guesses * graded
    )
    return Outcomes(scale, values, unknown, guesses, unscored)


def scale_of(*columns: Column) -> InferredScale:
    """One scale for a key's columns: what was declared where the values bear it out."""
    declared = [column.grader.scale for column in reversed(columns)]
    kind = next((scale.kind for scale in declared if scale.kind), None)
    bounds = next((scale.range for scale in declared if scale.range), None)
    falling = any(scale.lower_is_better for scale in declared)
    if kind == "class" or (kind != "classification" and any(map(_has_names, columns))):
        return InferredScale("class")
    numbers = np.concatenate([each.values[~np.isnan(each.values)] for each in columns])
    # Nothing but the number 1 may as well be the lowest of a rating as a pass.
    only_ones = all(each.numeric for each in columns) and len(numbers) and (numbers == 1).all()
    may_be_pass_fail = tuple(bounds) == (0, 1) if bounds else not only_ones
    may_be_pass_fail = is_pass_fail(Scale(kind)) if kind else may_be_pass_fail
    if may_be_pass_fail and ((numbers == 0) | (numbers == 1)).all():
        return InferredScale(kind or "pass_fail", (0.0, 1.0), falling, (0.0, 1.0))
    least, most = numbers.min(initial=inf), numbers.max(initial=-inf)
    if bounds and -inf < bounds[0] < bounds[1] < inf and bounds[0] <= least and most <= bounds[1]:
        return InferredScale("number", (bounds[0], bounds[1]), falling, (bounds[0], bounds[1]))
    # Where lower is better, values under 1 are as likely to be seconds or dollars as shares.
    are_shares = least >= 0 and 0.1 <= most <= 1 and not falling
    limits = 0.0 if least >= 0 else -inf, 1.0 if are_shares else inf
    return InferredScale("number", None, falling, limits)


def _has_names(column: Column) -> bool:
    """`read_verdicts` gives a number to every name or to none."""
    return bool(column.classes) and bool(np.isnan(column.values[next(iter(column.classes))]))


def read_verdicts(column: Column) -> None:
    """Give its names their numbers, if all are like "pass" or "10" and not declared classes."""
    numbers = {name: as_number(name) for name in set(column.classes.values())}
    if column.grader.scale.kind not in ("class", "classification") and None not in numbers.values():
        column.numeric &= not any(isinstance(number, bool) for number in numbers.values())
        for cell, name in column.classes.items():
            column.values[cell] = numbers[name]


def is_pass_fail(scale: Scale) -> bool:
    return scale.kind in ("pass_fail", "classification")


def extremes(*sides: Outcomes) -> Range:
    """The least and most that an unknown trial is taken to be: the range, or else what was seen."""
    if bounds := sides[0].scale.range:
        return bounds
    seen = np.concatenate([side.values[~np.isnan(side.values)] for side in sides])
    return (float(seen.min()), float(seen.max())) if len(seen) else (0.0, 0.0)


def row_means(values: Numbers) -> Numbers:
    if values.shape[1] == 1:
        return values[:, 0]
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        means: Numbers = np.where(known, values, 0.0).sum(axis=1) / known.sum(axis=1)
    return means


def unanswered(status: Codes) -> Mask:
    mask: Mask = (status == Status.FAILED) | (status == Status.PAUSED)
    return mask


def taking_part(status: Codes) -> Mask:
    """By example: whether it has a trial that was not skipped."""
    mask: Mask = (status != Status.SKIPPED).any(axis=1)
    return mask


def not_run(results: Results) -> Mask:
    """The missing trials that were never tried, as opposed to refused."""
    missing: Mask = results.status == Status.MISSING
    retries = results.measures.get("retries")
    return missing if retries is None else missing & np.isnan(retries)


def in_error(results: Results) -> Mask:
    """The trials that failed, paused or were refused."""
    refused = (results.status == Status.MISSING) & ~not_run(results)
    mask: Mask = unanswered(results.status) | refused
    return mask


def stopped_early(results: Results) -> bool:
    return results.experiment.state == "stopped_early"


def counted_status(results: Results) -> Codes:
    """Statuses, with everything past the finished start of a run that stopped early skipped.

    Trials that ended beyond a gap are the fast ones, and would bias the sample.
    """
    if not stopped_early(results):
        return results.status
    status = results.status.copy()
    gaps = not_run(results).any(axis=1)
    if gaps.any():
        status[gaps.argmax() :] = Status.SKIPPED
    return status


def incomplete(results: Results) -> bool:
    """Whether a trial is missing or ungraded. Stopping early leaves none missing."""
    status = counted_status(results)
    # Trials that just arrive, as pytest's do, have no plan to show which are missing.
    if results.experiment.state == "interrupted" and not results.plan[1]:
        return True
    done = status == Status.DONE
    return bool((status == Status.MISSING).any()) or any(
        (done & (column.grading == GradingState.UNGRADED)).any()
        for column in results.columns.values()
    )


def count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
