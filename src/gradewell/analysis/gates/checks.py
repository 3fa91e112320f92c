"""Runs all the checks of a gate on an experiment's results.

A check passes only if it would pass for every possible value of the unknown and unsure trials. So
removing results, or making the agent worse, never turns a failed gate into a passed one.
"""

from collections.abc import Collection

from gradewell.analysis.advice import RESUME
from gradewell.analysis.comparisons.comparison import compare_paired
from gradewell.analysis.comparisons.paired import PairedExperiments
from gradewell.analysis.gates.baseline import baseline_checks
from gradewell.analysis.gates.measures import increase_check, measure_check
from gradewell.analysis.gates.must_pass import must_pass_check
from gradewell.analysis.gates.result import GateResult, undecided
from gradewell.analysis.gates.scores import mean_check, summary_score_check
from gradewell.analysis.gates.thresholds import MEASURES, Thresholds
from gradewell.analysis.outcomes import (
    counted_status,
    incomplete,
    scale_of,
)
from gradewell.analysis.results import GradingState, Results
from gradewell.records.errors import BadInput, listed
from gradewell.records.score import Score
from gradewell.records.trial import Status


def check_gates(
    results: Results,
    limits: Thresholds,
    baseline: Results | None = None,
    must_pass: Collection[str] = (),
) -> GateResult:
    """Check the results. `must_pass` has the ids of the examples that must not fail."""
    gate = GateResult([], complete=not incomplete(results))
    if not gate.complete and (limits.limits() or baseline or must_pass):
        gate.checks.append(undecided("complete", _why_incomplete(results)))
    keys_known = _keys_are_known(results)
    summary_scores = {score.key: score for score in results.summary_scores}
    if keys_known:
        limits.check_keys([*results.columns, *summary_scores])
    for limit in limits.limits():
        if (key := limit.key) in results.columns:
            limits.check_scale(key, scale_of(results.columns[key]))
            gate.checks.append(mean_check(results, limit))
        elif key in MEASURES and key not in summary_scores and limit.sign < 0:
            gate.checks.append(measure_check(results, limits, limit))
        else:
            score = summary_scores.get(key, Score(key))
            gate.checks.append(summary_score_check(results, limit, score))
    if baseline is not None:
        paired = PairedExperiments(baseline, results)
        if keys_known and not paired.differences and not limits.max_increase:
            raise no_shared_key(baseline, results.columns)
        gate.comparison = compare_paired([paired])
        gate.checks += baseline_checks(paired, gate.comparison.scores, limits)
        gate.checks += [increase_check(paired, limits, key) for key in limits.max_increase]
    if must_pass:
        gate.checks.append(must_pass_check(results, set(must_pass)))
    # If any check failed for certain, more results would not change the outcome.
    if {check.decided for check in gate.checks if not check.passed} == {False}:
        gate.complete = False
    return gate


def _why_incomplete(results: Results) -> str:
    if results.experiment.state == "interrupted" and not results.plan[1]:
        problem, how = "The run was interrupted", "Run it to its end."
    elif (counted_status(results) == Status.MISSING).any():
        problem, how = "Some trials are missing", RESUME
    else:
        problem, how = "Some trials are ungraded", f"Fix the cause that each one shows. {RESUME}"
    return f"{problem}, and an incomplete run can't pass a gate. {how}"


def _keys_are_known(results: Results) -> bool:
    """Whether all keys are known. An evaluator that has given no score yet may add keys."""
    if results.experiment.state in ("running", "interrupted"):
        return False
    return all(
        column.grader.scale.kind or (column.grading != GradingState.UNGRADED).any()
        for column in results.columns.values()
    )


def no_shared_key(baseline: Results, keys: Collection[str]) -> BadInput:
    return BadInput(
        f"The baseline `{baseline.experiment.name}` has no score to compare with. It has "
        f"{listed(baseline.columns) or 'none'}, and this run has {listed(keys) or 'none'}. Grade "
        "both with the same evaluators."
    )
