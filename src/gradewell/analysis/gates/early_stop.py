"""Stops a run early, once its comparison with the baseline is decided."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable
from copy import deepcopy
from dataclasses import replace

import numpy as np

from gradewell.analysis.comparisons.pairing import Differences, with_gaps
from gradewell.analysis.comparisons.stopping import DECIDED, LimitTest, StoppingRule, tolerance_left
from gradewell.analysis.gates.thresholds import Limit, Thresholds
from gradewell.analysis.outcomes import (
    Outcomes,
    counted_status,
    is_pass_fail,
    outcomes_of,
)
from gradewell.analysis.results import Codes, Column, GradingState, Results, guess_of
from gradewell.analysis.statistics.intervals import ALPHA
from gradewell.records.score import as_number
from gradewell.records.trial import Status, Trial
from gradewell.store.datasets.examples import Revisions

_SEED = 20
_LOOKS = 100
"""After n examples, the next test is n / _LOOKS examples later, which keeps long runs cheap."""
_PEEK_ROWS = 10

_Example = tuple[int, list[Trial]]
"""An example's revision, and its finished trials."""


def shuffled(plan: Revisions) -> Revisions:
    """The plan in a random order, which is the same for every dataset of this size."""
    order = np.random.default_rng(_SEED).permutation(np.frombuffer(plan, dtype=np.int64))
    return array("q", order.tobytes())


class EarlyStop:
    """Watches a run's trials, and stops the run when the comparison is decided.

    It tests only the plan's finished prefix, because trials that finish early are a biased sample.
    """

    def __init__(
        self,
        baseline: Results,
        plan: Revisions,
        partners: dict[int, int],
        *,
        keys: Iterable[str],
        repetitions: int,
        limits: Thresholds,
        must_run: Collection[str],
    ) -> None:
        """`partners` has the baseline's row for each revision. `must_run` has the must-pass ids."""
        self._baseline, self._plan, self._partners = baseline, plan, partners
        self._status = counted_status(baseline)
        # A score that is always 1 counts as pass/fail here. The gate checks again at the end.
        before = {
            key: outcomes_of(self._status, replace(column, numeric=False))
            for key, column in baseline.columns.items()
        }
        self._before = {key: each for key, each in before.items() if each.scale.kind != "class"}
        self._keys, self._repetitions = set(keys), repetitions
        self._scored: set[str] = set()
        size = len(self._status)
        self._rule = StoppingRule(tolerance_left(limits.tolerance, size - len(partners), size))
        self._limit_tests = {
            limit: LimitTest(limit.on_scale(scale).value, limit.sign, scale.limits)
            for limit in limits.limits()
            if limit.key in self._before and (scale := self._before[limit.key].scale).range
        }
        # These checks need every example, so with them only a worse run can stop early.
        self._only_if_worse = bool(
            limits.max_broken is not None
            or limits.max_increase
            or baseline.summary_scores
            or len(self._limit_tests) < len(limits.limits())
        )
        self._must_run, self._must_run_left = must_run, len(must_run) * repetitions
        self._waiting: defaultdict[int, list[Trial]] = defaultdict(list)
        self._unread: list[_Example] = []
        self._finished_rows = self._finished_in_order = self._next_peek = 0

    def __call__(self, trial: Trial) -> str | None:
        self._keys.update(trial.scores)
        self._scored.update(key for key, each in trial.scores.items() if each.value is not None)
        if trial.example_id in self._must_run:
            self._must_run_left -= 1
        else:
            self._finished_in_order += 1
        self._waiting[trial.example.revision].append(trial)
        while self._finished_rows < len(self._plan):
            revision = self._plan[self._finished_rows]
            if len(self._waiting[revision]) < self._repetitions:
                break
            self._unread.append((revision, self._waiting.pop(revision)))
            self._finished_rows += 1
        decided = False
        if len(self._unread) > self._finished_rows // _LOOKS:
            decided, self._unread = self._decides(self._rule, self._limit_tests, self._unread), []
        return (
            DECIDED
            if (decided or self._decided_in_any_case()) and not self._must_run_left
            else None
        )

    def _decided_in_any_case(self) -> bool:
        """Whether the started examples decide it, for every result of their unfinished trials.

        Without this, one hanging trial would make the run continue to its last example.
        """
        started = self._finished_in_order // self._repetitions
        if started < max(self._next_peek, self._finished_rows + _PEEK_ROWS):
            return False
        self._next_peek = started + max(_PEEK_ROWS, (started - self._finished_rows) // 10)
        ahead = [(each, self._waiting[each]) for each in self._plan[self._finished_rows : started]]
        return self._decides(*deepcopy((self._rule, self._limit_tests)), self._unread + ahead)

    def _decides(
        self, rule: StoppingRule, limit_tests: dict[Limit, LimitTest], examples: list[_Example]
    ) -> bool:
        rows = np.array([self._partners.get(at, -1) for at, _ in examples], dtype=np.intp)
        trials = [its_trials for _, its_trials in examples]
        status = np.full((len(examples), self._repetitions), Status.MISSING, np.int8)
        for row, its_trials in enumerate(trials):
            status[row, : len(its_trials)] = [trial.status for trial in its_trials]
        afters = {key: self._outcomes(key, status, trials) for key in self._keys & {*self._before}}
        differences = {}
        for key, after in afters.items():
            before = self._before[key]
            at = np.flatnonzero(
                (after.counts() > 0) | (before.take(rows).counts() > 0) & (rows >= 0)
            )
            sides = with_gaps(before, self._status, rows[at]), with_gaps(after, status, at)
            differences[key] = Differences.between(*sides)
        rule.add(differences)
        for limit, test in limit_tests.items():
            if limit.key in afters:
                test.add(status, afters[limit.key])
        may_pass = not self._only_if_worse and self._scored <= self._before.keys()
        return rule.worse or (
            rule.better and may_pass and all(x.p < ALPHA for x in limit_tests.values())
        )

    def _outcomes(self, key: str, status: Codes, examples: list[list[Trial]]) -> Outcomes:
        scale = self._before[key].scale
        low, high = scale.range or (-np.inf, np.inf)
        guesses = np.zeros(status.shape, np.int64)
        grading, values = np.full_like(status, GradingState.UNGRADED), np.full(status.shape, np.nan)
        for row, repetition in np.argwhere(status == Status.DONE).tolist():
            trial = examples[row][repetition]
            scores = trial.scores
            value = scores[key].value if key in scores else None
            # If an evaluator with several keys raises, its error is stored under another key.
            suspects = [scores[key]] if key in scores else scores.values()
            if value is None and all(score.error is None for score in suspects):
                grading[row, repetition] = GradingState.NOT_APPLICABLE
            elif (number := as_number(value)) is not None and (
                number in (0, 1) if is_pass_fail(scale) else low <= number <= high
            ):
                grading[row, repetition], values[row, repetition] = GradingState.GRADED, number
                if not scores[key].sure:
                    guesses[row, repetition] = guess_of(scores[key], trial.outputs)
        column = Column(self._baseline.columns[key].grader, grading, values, guesses=guesses)
        return outcomes_of(status, column, scale)
