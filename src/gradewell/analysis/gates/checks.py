"""The conditions that an experiment must meet, as CI asks them.

A check passes only if it would however the unknown and unsure trials go. So taking evidence
away, or making the agent worse, never turns a miss into a pass.
"""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from math import isfinite

import numpy as np

from gradewell.analysis.advice import RESUME, how_to_settle
from gradewell.analysis.comparisons.comparison import ComparisonResult, compare_matchups
from gradewell.analysis.comparisons.matchup import Matchup
from gradewell.analysis.comparisons.stopping import LimitBet
from gradewell.analysis.gates.baseline import baseline_checks
from gradewell.analysis.gates.measures import increase_check, measure_check
from gradewell.analysis.gates.thresholds import MEASURES, ROUNDING, Check, Thresholds, undecided
from gradewell.analysis.outcomes import (
    count,
    counted_status,
    incomplete,
    is_pass_fail,
    outcomes_of,
    stopped_early,
    unanswered,
)
from gradewell.analysis.results import GradingState, Results
from gradewell.analysis.statistics.intervals import ALPHA
from gradewell.records.errors import BadInput, listed
from gradewell.records.score import Scale, Score, as_number
from gradewell.records.trial import Status
from gradewell.records.values import Fields

_ENOUGH_TRIALS = 10
"""A mean speaks for a run if it is of this many trials, or of a quarter of them."""


@dataclass(slots=True)
class GateResult:
    """True if it passed, so that `assert experiment.gate(...)` is a check that can fail."""

    checks: list[Check]
    complete: bool
    """False if the run is incomplete, or if only a lack of evidence kept it from passing."""
    comparison: ComparisonResult | None = None

    @property
    def passed(self) -> bool:
        return self.complete and all(check.passed for check in self.checks)

    def __bool__(self) -> bool:
        return self.passed

    def why_missed(self) -> str:
        return " ".join(check.message for check in self.checks if not check.passed)

    def __repr__(self) -> str:
        return "<gate passed>" if self.passed else f"<gate missed: {self.why_missed()}>"

    def as_dict(self) -> Fields:
        return {
            "passed": self.passed,
            "complete": self.complete,
            "checks": [asdict(check) for check in self.checks],
            "comparison": self.comparison.as_dict() if self.comparison else None,
        }


def check_gates(
    results: Results,
    limits: Thresholds,
    baseline: Results | None = None,
    must_pass: Collection[str] = (),
) -> GateResult:
    """`must_pass` holds the ids of the examples that may fail no pass/fail score."""
    gate = GateResult([], complete=not incomplete(results))
    if not gate.complete and (limits.limits() or baseline or must_pass):
        gate.checks.append(undecided("complete", _why_incomplete(results)))
    keys_known = _keys_are_known(results)
    wholes = {score.key: score for score in results.summary_scores}
    if keys_known:
        limits.check_keys([*results.columns, *wholes])
    for key, sign in limits.limits():
        if key in results.columns:
            gate.checks.append(_mean_check(results, limits, key, sign))
        elif key in MEASURES and key not in wholes and sign < 0:
            gate.checks.append(measure_check(results, limits, key))
        else:
            gate.checks.append(_whole_check(results, limits, wholes.get(key, Score(key)), sign))
    if baseline is not None:
        matchup = Matchup(baseline, results)
        if keys_known and not matchup.differences and not limits.max_increase:
            raise no_shared_key(baseline, results.columns)
        gate.comparison = compare_matchups([matchup])
        gate.checks += baseline_checks(matchup, gate.comparison.scores, limits)
        gate.checks += [increase_check(matchup, limits, key) for key in limits.max_increase]
    if must_pass:
        gate.checks.append(_must_pass_check(results, set(must_pass)))
    # More evidence would not undo a check that is missed for sure.
    if {check.decided for check in gate.checks if not check.passed} == {False}:
        gate.complete = False
    return gate


def _why_incomplete(results: Results) -> str:
    if results.experiment.state == "interrupted" and not results.plan[1]:
        lack, how = "The run was cut short", "Run it to its end."
    elif (counted_status(results) == Status.MISSING).any():
        lack, how = "Some trials are missing", RESUME
    else:
        lack, how = "Some trials are ungraded", f"Each says why. Once that is mended, {RESUME}"
    return f"{lack}, and an incomplete run passes no gate. {how}"


def _keys_are_known(results: Results) -> bool:
    """An evaluator that has yet to give a score may still name keys of its own."""
    if results.experiment.state in ("running", "interrupted"):
        return False
    return all(
        column.grader.scale.kind or (column.grading != GradingState.UNGRADED).any()
        for column in results.columns.values()
    )


def no_shared_key(baseline: Results, keys: Collection[str]) -> BadInput:
    return BadInput(
        f"The baseline `{baseline.experiment.name}` has no score to compare with: it has "
        f"{listed(baseline.columns) or 'none'}, and this run has {listed(keys) or 'none'}. "
        "Grade both with the same evaluators."
    )


def _mean_check(results: Results, limits: Thresholds, key: str, sign: int) -> Check:
    status, column = counted_status(results), results.columns[key]
    outcomes = outcomes_of(status, column)
    scale, answered = outcomes.scale, outcomes.values[status == Status.DONE]
    limits.check_scale(key, scale)
    limit = limits.limit_of(key, sign, scale, np.nanmax(np.abs(answered), initial=0))
    worst, best = scale.limits[::sign]
    values, aside = outcomes.values, ""
    if failed := count(unanswered(status)):
        if not (scale.range or (sign > 0 and isfinite(best))):
            lack = f"{key} has no value for {failed:,} unanswered trials, and declares no range."
            return Check(_name(key, sign, limit), False, lack)
        # The gate's direction says which end is the worst, whatever the score declares.
        values = np.where(unanswered(status), worst, values)
        if not is_pass_fail(scale) or worst != scale.worst:
            aside = f", with {failed:,} unanswered counted as the worst score"
    if apart := count((status == Status.DONE) & (column.grading == GradingState.NOT_APPLICABLE)):
        aside += f", leaving out {apart:,} that it does not apply to"
    graded = ~np.isnan(values)
    check = _held(key, sign, limit, float(values[graded].mean()) if graded.any() else None, aside)
    if check.passed and count(graded) < min(_ENOUGH_TRIALS, apart / 3):
        return undecided(
            check.name,
            f"{key} applies to only {count(graded):,} of {count(graded) + apart:,} trials. Give "
            "the others what it needs, or run its own examples apart, as with --split.",
        )
    if check.passed and (unknown := count(outcomes.unknown)):
        at_worst = np.where(outcomes.unknown, worst, values)[graded | outcomes.unknown].mean()
        if not _meets(at_worst, sign, limit):
            return undecided(check.name, f"{check.name} hangs on {unknown:,} trials with no score.")
    if unsure := count(outcomes.unsure):
        ends = [np.where(outcomes.unsure, end, values)[graded].mean() for end in (worst, best)]
        if _meets(ends[0], sign, limit) != _meets(ends[1], sign, limit):
            return undecided(
                check.name,
                f"{check.name} hangs on {unsure:,} unsure verdicts: the mean is from "
                f"{min(ends):.3g} to {max(ends):.3g}. {how_to_settle(results.experiment.name)}",
            )
    if check.passed and stopped_early(results):
        bet = LimitBet(limit, sign, scale.limits)
        bet.add(status, outcomes)
        if bet.p >= ALPHA:
            return undecided(check.name, f"{check.name} may not hold for the rest. {RESUME}")
    return check


def _whole_check(results: Results, limits: Thresholds, score: Score, sign: int) -> Check:
    value = as_number(score.value)
    limit = limits.limit_of(score.key, sign, Scale(range=score.range), abs(value or 0))
    check = _held(score.key, sign, limit, value)
    if value is not None and not score.sure:
        return undecided(check.name, f"{check.name} hangs on an unsure verdict.")
    if check.passed and stopped_early(results):
        return undecided(check.name, f"{check.name} may not hold for the rest. {RESUME}")
    return check


def _name(key: str, sign: int, limit: float) -> str:
    return f"{key} {'≥' if sign > 0 else '≤'} {limit:g}"


def _meets(mean: float, sign: int, limit: float) -> bool:
    return bool(sign * (mean - limit) >= -ROUNDING * abs(limit))


def _held(key: str, sign: int, limit: float, mean: float | None, aside: str = "") -> Check:
    name = _name(key, sign, limit)
    if mean is None:
        return Check(name, False, f"{key} has no value to hold against {limit:g}.")
    passed = _meets(mean, sign, limit)
    relation = {(1, True): "at least", (1, False): "under", (-1, True): "at most"}
    shown = next(s for n in (3, 6, 15) if (s := f"{mean:.{n}g}") != f"{limit:g}" or passed or n > 6)
    shown = f"{mean:,.0f}" if abs(mean) >= 1000 else shown
    return Check(
        name, passed, f"{key} is {shown}{aside}: {relation.get((sign, passed), 'over')} {limit:g}."
    )


def _must_pass_check(results: Results, marked: set[str]) -> Check:
    status = results.status
    failed, doubtful, judged = (
        unanswered(status),
        status == Status.MISSING,
        status == Status.SKIPPED,
    )
    for column in results.columns.values():
        outcomes = outcomes_of(status, column)
        scale, valued = outcomes.scale, ~np.isnan(outcomes.values)
        # A pass/fail score that gives 1 and 0 looks like a number as long as every trial passes.
        only_ones = not scale.range and (outcomes.values[valued & ~failed] == 1).all()
        if is_pass_fail(scale) or (only_ones and column.grader.scale == Scale()):
            judged |= valued
            doubtful |= outcomes.unknown | outcomes.unsure
        if scale.range:
            failed |= (outcomes.values == scale.worst) & ~outcomes.unsure
        for cell, name in column.classes.items() if column.grader.scale.kind is None else ():
            if scale.kind == "class" and isinstance(verdict := as_number(name), bool):
                judged[cell] = True
                doubtful[cell] |= outcomes.unsure[cell]
                failed[cell] |= not (verdict or outcomes.unsure[cell])
    unjudged = (~judged).any(axis=1) | (status == Status.SKIPPED).all(axis=1)
    ids = results.example_keys().ids
    missed, unsettled, unseen = (
        [ids[row] for row in np.flatnonzero(rows) if ids[row] in marked]
        for rows in (failed.any(axis=1), doubtful.any(axis=1), unjudged)
    )
    unmet = list(dict.fromkeys([*missed, *unsettled, *unseen]))
    message = f"Must-pass examples: {len(marked) - len(unmet):,} of {len(marked):,} passed."
    if number := len({*unsettled} - {*missed}):
        message += f" The verdict on {number:,} is unsure or missing."
        if any(column.guesses is not None for column in results.columns.values()):
            message += f" {how_to_settle(results.experiment.name)}"
    if number := len({*unseen} - {*missed, *unsettled}):
        message += (
            f" No pass/fail score judged {number:,}: add one, or the reference that it needs."
        )
    return Check("must pass", not unmet, message, unmet, decided=bool(missed) or not unmet)
