"""The checks of `--min` and `--max` on scores."""

from math import isfinite

import numpy as np

from gradewell.analysis.advice import RESUME, how_to_settle
from gradewell.analysis.comparisons.stopping import LimitTest
from gradewell.analysis.gates.result import Check, undecided
from gradewell.analysis.gates.thresholds import Limit
from gradewell.analysis.outcomes import (
    count,
    counted_columns,
    counted_status,
    is_pass_fail,
    outcomes_of,
    unanswered,
)
from gradewell.analysis.results import GradingState, Results
from gradewell.analysis.statistics.intervals import ALPHA
from gradewell.records.score import Scale, Score, as_number
from gradewell.records.trial import Status

_ENOUGH_TRIALS = 10
"""A mean can pass a gate if it covers this many trials, or a quarter of the run."""


def mean_check(results: Results, limit: Limit) -> Check:
    """Check a score's mean against a limit."""
    key, status, column = limit.key, counted_status(results), counted_columns(results)[limit.key]
    outcomes = outcomes_of(status, column)
    scale, answered = outcomes.scale, outcomes.values[status == Status.DONE]
    limit = limit.on_scale(scale, np.nanmax(np.abs(answered), initial=0))
    worst, best = scale.limits[:: limit.sign]
    values, note = outcomes.values, ""
    if not column.needs_answer and (failed := count(unanswered(status))):
        if not (scale.range or (limit.sign > 0 and isfinite(best))):
            message = f"{key} has no value for {failed:,} trials with no answer. Declare its range."
            return Check(limit.name, False, message)
        # The limit's direction decides which end is the worst, not the score's own direction.
        values = np.where(unanswered(status), worst, values)
        if not is_pass_fail(scale) or worst != scale.worst:
            note = f" Trials with no answer count as the worst score: {failed:,}."
    if unused := count(column.in_state(GradingState.NOT_APPLICABLE, status)):
        note += f" Trials that it does not apply to are not counted: {unused:,}."
    graded = ~np.isnan(values)
    check = _value_check(limit, float(values[graded].mean()) if graded.any() else None, note)
    if check.passed and count(graded) < min(_ENOUGH_TRIALS, unused / 3):
        return undecided(
            check.name,
            f"{key} applies to only {count(graded):,} of {count(graded) + unused:,} trials. Give "
            "the other examples the fields that it needs, or run only its examples with --split.",
        )
    if check.passed and (unknown := count(outcomes.unknown)):
        at_worst = np.where(outcomes.unknown, worst, values)[graded | outcomes.unknown].mean()
        if not limit.is_met_by(at_worst):
            message = f"{check.name} depends on {unknown:,} trials with no score."
            return undecided(check.name, message)
    if unsure := count(outcomes.unsure):
        ends = [np.where(outcomes.unsure, end, values)[graded].mean() for end in (worst, best)]
        if limit.is_met_by(ends[0]) != limit.is_met_by(ends[1]):
            return undecided(
                check.name,
                f"{check.name} depends on {unsure:,} unsure verdicts: the mean is between "
                f"{min(ends):.3g} and {max(ends):.3g}. {how_to_settle(results.experiment.name)}",
            )
    if check.passed and results.stopped_early:
        test = LimitTest(limit.value, limit.sign, scale.limits)
        test.add(status, outcomes)
        if test.p >= ALPHA:
            return _unproven(limit)
    return check


def summary_score_check(results: Results, limit: Limit, score: Score) -> Check:
    """Check a summary evaluator's score against a limit."""
    value = as_number(score.value)
    limit = limit.on_scale(Scale(range=score.range), abs(value or 0))
    if value is not None and not score.sure:
        return undecided(limit.name, f"{limit.name} depends on an unsure verdict.")
    check = _value_check(limit, value)
    return _unproven(limit) if check.passed and results.stopped_early else check


def _unproven(limit: Limit) -> Check:
    return undecided(limit.name, f"{limit.name} may fail on the examples not yet run. {RESUME}")


def _value_check(limit: Limit, value: float | None, note: str = "") -> Check:
    if value is None:
        return Check(limit.name, False, f"{limit.key} has no value to check.")
    passed, bound = limit.is_met_by(value), f"{limit.value:g}"
    # Show enough digits that a failing value does not look equal to the limit.
    shown = next(s for n in (3, 6, 15) if (s := f"{value:.{n}g}") != bound or passed or n > 6)
    shown = f"{value:,.0f}" if abs(value) >= 1000 else shown
    return Check(
        limit.name, passed, f"{limit.key} is {shown}, {limit.relation(passed)} {bound}.{note}"
    )
