"""The value of each trial for one key, including failed, paused and missing trials."""

from dataclasses import dataclass, replace
from math import inf, isfinite

import numpy as np
from numpy.typing import NDArray

from gradewell.analysis.results import Codes, Column, GradingState, Hashes, Numbers, Results
from gradewell.analysis.statistics.intervals import Range
from gradewell.records.perturbation import GRADED_BY
from gradewell.records.score import Scale, as_number
from gradewell.records.trial import Status

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class InferredScale(Scale):
    """A key's scale, from its declaration and its values."""

    limits: Range = (-inf, inf)
    """The declared range. Without one, non-negative values start at 0 and fractions end at 1."""

    @property
    def worst(self) -> float:
        """The value of a trial with no answer. Infinite if the scale has no worst value."""
        return self.limits[self.lower_is_better]


PASS_FAIL = InferredScale("pass_fail", (0.0, 1.0), limits=(0.0, 1.0))


@dataclass(frozen=True, slots=True)
class Outcomes:
    """One key's value in each trial: a row for each example and a column for each repetition."""

    scale: InferredScale
    values: Numbers
    """NaN where a trial does not count. An unsure verdict is its best guess."""
    unknown: Mask
    """The ungraded and missing trials, which could have any value."""
    guesses: Hashes
    """Non-zero where the verdict is unsure, and so could have any value."""
    unscored: Mask
    """The trials with no answer, if the scale has no worst value to give them."""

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
        """The number of trials that count in each example, including the unknown ones."""
        counts: Numbers = self.counted().sum(axis=1, dtype=np.float64)
        return counts

    def means(self, doubtful_as: float) -> Numbers:
        """Each example's mean, with `doubtful_as` for unknown and unsure trials. NaN if empty."""
        return row_means(np.where(self.unknown | self.unsure, doubtful_as, self.values))

    def failing(self) -> Mask:
        """The trials that fail a pass/fail key."""
        failing: Mask = self.values == float(self.scale.lower_is_better)
        return failing


def outcomes_of(status: Codes, column: Column, scale: InferredScale | None = None) -> Outcomes:
    """A key's outcomes. A trial with no answer gets the worst score, so a crash never helps."""
    scale = scale or scale_of(column)
    graded, unscored = column.in_state(GradingState.GRADED, status), unanswered(status)
    values = np.where(graded, column.values, np.nan)
    unknown = (status == Status.MISSING) | column.in_state(GradingState.UNGRADED, status)
    if column.needs_answer:
        unknown, unscored = unknown | unscored, np.zeros_like(unscored)
    elif isfinite(scale.worst):
        values[unscored], unscored = scale.worst, np.zeros_like(unscored)
    guesses = (
        np.zeros(status.shape, np.int64) if column.guesses is None else column.guesses * graded
    )
    return Outcomes(scale, values, unknown, guesses, unscored)


def scale_of(*columns: Column) -> InferredScale:
    """The common scale of a key's columns. A declaration is used only if the values fit it."""
    declared = [column.grader.scale for column in reversed(columns)]
    kind = next((scale.kind for scale in declared if scale.kind), None)
    bounds = next((scale.range for scale in declared if scale.range), None)
    lower_wins = any(scale.lower_is_better for scale in declared)
    if kind == "class" or (kind != "classification" and any(map(_has_names, columns))):
        return InferredScale("class")
    numbers = np.concatenate([each.values[~np.isnan(each.values)] for each in columns])
    # If every value is the number 1, it may be a pass or the lowest rating.
    only_ones = all(each.numeric for each in columns) and len(numbers) and (numbers == 1).all()
    may_be_pass_fail = tuple(bounds) == (0, 1) if bounds else not only_ones
    may_be_pass_fail = is_pass_fail(Scale(kind)) if kind else may_be_pass_fail
    if may_be_pass_fail and ((numbers == 0) | (numbers == 1)).all():
        return InferredScale(kind or "pass_fail", (0.0, 1.0), lower_wins, (0.0, 1.0))
    least, most = numbers.min(initial=inf), numbers.max(initial=-inf)
    if bounds and -inf < bounds[0] < bounds[1] < inf and bounds[0] <= least and most <= bounds[1]:
        return InferredScale("number", (bounds[0], bounds[1]), lower_wins, (bounds[0], bounds[1]))
    # If lower is better, values under 1 may be seconds or dollars, not fractions.
    are_fractions = least >= 0 and 0.1 <= most <= 1 and not lower_wins
    limits = 0.0 if least >= 0 else -inf, 1.0 if are_fractions else inf
    return InferredScale("number", None, lower_wins, limits)


def _has_names(column: Column) -> bool:
    """Whether the values are class names. `read_verdicts` converts all names or none."""
    return bool(column.classes) and bool(np.isnan(column.values[next(iter(column.classes))]))


def read_verdicts(column: Column) -> None:
    """Convert names such as "pass" or "10" to numbers, if all can be and none is a class."""
    numbers = {name: as_number(name) for name in set(column.classes.values())}
    if column.grader.scale.kind not in ("class", "classification") and None not in numbers.values():
        column.numeric &= not any(isinstance(number, bool) for number in numbers.values())
        for cell, name in column.classes.items():
            column.values[cell] = numbers[name]


def is_pass_fail(scale: Scale) -> bool:
    return scale.kind in ("pass_fail", "classification")


def extremes(*sides: Outcomes) -> Range:
    """The lowest and highest value for an unknown trial: the range, or else the values seen."""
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
    """The examples that have a trial that was not skipped."""
    mask: Mask = (status != Status.SKIPPED).any(axis=1)
    return mask


def not_run(results: Results) -> Mask:
    """The missing trials that never started. The other missing ones were refused."""
    missing: Mask = results.status == Status.MISSING
    retries = results.measures.get("retries")
    return missing if retries is None else missing & np.isnan(retries)


def in_error(results: Results) -> Mask:
    """The trials that failed, paused or were refused."""
    refused = (results.status == Status.MISSING) & ~not_run(results)
    mask: Mask = unanswered(results.status) | refused
    return mask


def counted_status(results: Results) -> Codes:
    """The statuses to use in statistics.

    If the run stopped early, all trials after the first unfinished example count as skipped. They
    are the fast ones, so they would bias the sample.
    """
    if not results.stopped_early:
        return results.status
    status = results.status.copy()
    gaps = not_run(results).any(axis=1)
    if gaps.any():
        status[gaps.argmax() :] = Status.SKIPPED
    return status


def counted_columns(results: Results) -> dict[str, Column]:
    """The columns to take means of.

    In a perturbed run, no score applies to an undisturbed trial. It only repeats the clean run, so
    it would hide a part of the loss.
    """
    own = results.columns.get(GRADED_BY.get(str(results.experiment.settings.get("perturb")), ""))
    if own is None:
        return results.columns
    undisturbed = own.in_state(GradingState.NOT_APPLICABLE, results.status)
    columns = {}
    for key, column in results.columns.items():
        grading = column.grading.copy()
        grading[undisturbed & (grading == GradingState.GRADED)] = GradingState.NOT_APPLICABLE
        columns[key] = replace(column, grading=grading)
    return columns


def incomplete(results: Results) -> bool:
    """Whether a trial is missing or ungraded. Stopping early leaves none missing."""
    status = counted_status(results)
    # A run with no plan, such as pytest's, can't show which trials are missing.
    if results.experiment.state == "interrupted" and not results.plan[1]:
        return True
    ungraded = (each.in_state(GradingState.UNGRADED, status) for each in results.columns.values())
    return bool((status == Status.MISSING).any()) or any(mask.any() for mask in ungraded)


def count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
