"""The checks of `--against` and `--max-broken`. Missing results count at their worst."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from gradewell.analysis.advice import RESUME, STRONGER_JUDGE
from gradewell.analysis.comparisons.comparison import ScoreChange
from gradewell.analysis.comparisons.paired import PairedExperiments
from gradewell.analysis.comparisons.pairing import with_gaps
from gradewell.analysis.comparisons.significance import holm
from gradewell.analysis.gates.result import Check, undecided
from gradewell.analysis.gates.thresholds import ROUNDING, Thresholds
from gradewell.analysis.gates.worst_case import WorstCase, worst_case
from gradewell.analysis.outcomes import PASS_FAIL, Outcomes, Rows, count, is_pass_fail, outcomes_of
from gradewell.analysis.results import Codes, Column, GradingState
from gradewell.records.score import Grader, as_number
from gradewell.records.trial import Status


def baseline_checks(
    paired: PairedExperiments, scores: Mapping[str, ScoreChange], limits: Thresholds
) -> Iterator[Check]:
    columns = [*paired.candidate.columns.items(), *paired.baseline.columns.items()]
    # Declared classes have no order, so they are not checked. Other names may be grades.
    keys = dict.fromkeys(k for k, x in columns if x.grader.scale.kind != "class" or x.grader.judge)
    cases = {key: worst_case(paired, key) for key in keys}
    tested = [key for key, change in scores.items() if change.p is not None]
    for key, p in zip(tested, holm([cases[key].p for key in tested]), strict=True):
        cases[key] = replace(cases[key], p=p)
    for key, case in cases.items():
        yield _change_check(paired, key, case, scores.get(key), limits.tolerance)
    if not any(is_pass_fail(each.after.scale) for each in paired.differences.values()):
        yield from _answered_check(paired, limits.tolerance)
    yield from _summary_score_checks(paired, limits.tolerance)
    if limits.max_broken is not None:
        yield _broken_check(paired, cases, limits.max_broken)


def _change_check(
    paired: PairedExperiments,
    key: str,
    case: WorstCase,
    change: ScoreChange | None,
    tolerance: float,
) -> Check:
    name, allowed = f"{key} against the baseline", tolerance * case.size
    if not len(case.places):
        return undecided(name, f"{key} applies to no example on either side.")
    passed = case.is_tolerable(paired, tolerance)
    if change is None or change.difference is None or paired.graders_differ(key):
        if passed:
            return Check(name, True, f"{key} can't have dropped by more than the tolerance.")
        return undecided(name, f"{key} may have dropped. {_what_is_missing(paired, key, case)}")
    moved = f"{change.baseline:.3g} to {change.candidate:.3g}"
    if change.verdict == "worse" or (passed and change.verdict == "better"):
        return Check(name, change.verdict == "better", f"{key} is {change.verdict}: {moved}.")
    if passed:
        message = f"{key} is not significantly worse: {moved}."
    elif -paired.differences[key].most_gains().mean() > allowed + ROUNDING:
        message = (
            f"{key} went from {moved}. The drop is not significant, but it is more than the "
            f"tolerance of {allowed:.3g}."
        )
    else:
        seen = (
            f"{key} went from {moved} (paired examples: {change.pairs:,}), but the real drop may "
            "be larger."
        )
        return undecided(name, f"{seen} {_what_is_missing(paired, key, case)}")
    if change.detectable_drop is None:
        message += " There are too few examples to detect any drop."
    elif change.detectable_drop:
        message += f" The smallest detectable drop is {change.detectable_drop:.2g}."
    return Check(name, passed, message)


def _what_is_missing(paired: PairedExperiments, key: str, case: WorstCase) -> str:
    before, after = (side.columns.get(key) for side in (paired.baseline, paired.candidate))
    if after is None:
        return "Only the baseline has this score. Add it to this run, or make a new baseline."
    if before is None or paired.graders_differ(key):
        problem = (
            "The baseline used another grader"
            if before
            else "The baseline does not have this score"
        )
        return f"{problem}. Grade the baseline with this run's evaluators: `gradewell score`."
    losing = case.places[case.gains < 0]
    missing, unsure = list(unpaired_among(paired, losing)), 0
    for side, column, status, rows in zip(
        ("the baseline", "this run"),
        (before, after),
        paired.statuses,
        paired.all_rows,
        strict=True,
    ):
        rows = rows[losing][rows[losing] >= 0]
        outcomes = outcomes_of(status, column, case.scale).take(rows)
        one_sided = column.in_state(GradingState.NOT_APPLICABLE, status)[rows]
        skipped = (status[rows] == Status.SKIPPED).all(axis=1)
        found = {
            f"Ungraded, missing or skipped trials in {side}": (
                count(outcomes.unknown) + count(skipped),
                f"Resume {side}, or run it again.",
            ),
            f"Trials that are not applicable only in {side}": (
                count(one_sided),
                "Make the evaluator grade them, or accept this run as the new baseline.",
            ),
        }
        missing += [f"{what}: {number:,}. {how}" for what, (number, how) in found.items() if number]
        unsure += count(outcomes.unsure)
    if unsure:
        missing.append(f"Unsure verdicts in the two runs: {unsure:,}. {STRONGER_JUDGE}")
    if case.scale.kind == "class":
        missing.append(
            f"Examples whose class may have changed: {len(losing):,}. Class names have no order, "
            'so return numbers, or True and False. To skip this check, declare kind="class".'
        )
    elif case.drop == np.inf:
        missing.append("The score has no declared range, so a missing value could be anything.")
    return " ".join([*missing, *[RESUME] * paired.candidate.stopped_early])


def unpaired_among(paired: PairedExperiments, places: Rows) -> Iterator[str]:
    removed, added = paired.unpaired
    if (paired.all_rows[1][places] < 0).any():
        yield (
            f"Examples that only the baseline has, or whose reference changed: {removed:,}. Run "
            "them too, or grade the baseline on this data: `gradewell score BASELINE --data DATA "
            "-e EVALUATOR`."
        )
    if (paired.all_rows[0][places] < 0).any():
        yield (
            f"Examples that are not in the baseline: {added:,}. Make a new baseline from a "
            "finished run on this data."
        )


def _answered_check(paired: PairedExperiments, tolerance: float) -> Iterator[Check]:
    """Check the rate of answered trials. A crash hardly lowers a score that was already low."""
    places = np.flatnonzero(paired.sampled)
    before, after = (
        with_gaps(_answered(status), status, rows[places])
        for status, rows in zip(paired.statuses, paired.all_rows, strict=True)
    )
    case = WorstCase.between(before, after, places, paired)
    if case.drop > 0:
        passed, is_sure = case.is_tolerable(paired, tolerance), not after.unknown.any()
        message = f"The rate of trials with an answer fell by {'up to ' * (not is_sure)}"
        yield Check("answered", passed, f"{message}{case.drop:.3g}.", decided=passed or is_sure)


def _answered(status: Codes) -> Outcomes:
    """A pass/fail outcome for each trial: whether it ended with an answer."""
    passes = Column(Grader("", "", ""), np.zeros_like(status), np.ones(status.shape))
    return outcomes_of(status, passes, PASS_FAIL)


def _summary_score_checks(paired: PairedExperiments, tolerance: float) -> Iterator[Check]:
    """Check summary scores. Each is one number with no interval, so only the tolerance applies."""
    sides = paired.baseline.summary_scores, paired.candidate.summary_scores
    olds, news = ({score.key: as_number(score.value) for score in side} for side in sides)
    for key, score in {score.key: score for score in chain(*sides[::-1])}.items():
        name, old, new = f"{key} against the baseline", olds.get(key), news.get(key)
        if old is None:
            if new is not None:
                how = "Add it to the baseline with `gw.score`, or make a new baseline."
                yield undecided(
                    name, f"{key} may have dropped: the baseline has no such score. {how}"
                )
            continue
        if new is None or paired.candidate.stopped_early:
            yield undecided(
                name, f"{key} may have dropped: this run has no value that covers all examples."
            )
            continue
        allowed = tolerance * (score.range[1] - score.range[0] if score.range else max(1, abs(old)))
        passed = (new - old if score.lower_is_better else old - new) <= allowed + ROUNDING
        relation = "within" if passed else "worse by more than"
        message = f"{key} went from {old:.3g} to {new:.3g}, {relation} the tolerance."
        yield Check(name, passed, message)


def _broken_check(paired: PairedExperiments, cases: Mapping[str, WorstCase], most: int) -> Check:
    pass_fail = any(is_pass_fail(each.after.scale) for each in paired.differences.values())
    keys = [key for key, case in cases.items() if case.scale.kind != "number" or not pass_fail]
    shared = [
        paired.differences[key]
        for key in keys
        if key in paired.differences and not paired.graders_differ(key)
    ]
    broken = len({*chain(*(each.places[each.most_gains() < 0].tolist() for each in shared))})
    losing = {key: cases[key].places[cases[key].gains < 0].tolist() for key in keys}
    possible = len({*chain(*losing.values())})
    message = f"Broken examples: {broken:,} (allowed: {most:,})."
    if broken <= most and paired.candidate.stopped_early:
        return undecided("max broken", f"{message} Examples not yet run may add more. {RESUME}")
    if broken <= most < possible:
        missing = dict.fromkeys(
            _what_is_missing(paired, key, cases[key]) for key in keys if losing[key]
        )
        return undecided(
            "max broken", " ".join([message, f"Up to {possible:,} may be broken.", *missing])
        )
    return Check("max broken", broken <= most, message)
