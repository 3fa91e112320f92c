"""The sequential tests that decide when a comparison can stop early."""

from collections.abc import Mapping

import numpy as np

from gradewell.analysis.comparisons.pairing import Differences
from gradewell.analysis.outcomes import Outcomes, row_means, unanswered
from gradewell.analysis.results import Codes
from gradewell.analysis.statistics.intervals import ALPHA, Range
from gradewell.analysis.statistics.sequential import SequentialTest

WATCHED_SETTING = "stop_early_against"
"""The setting that names the baseline of a run that could stop early."""

DECIDED = "the comparison is decided"
"""The reason that such a run gives for stopping."""

# A run that does not stop early is tested again at its end. The two tests share the 5% error rate.
EARLY_ALPHA = 0.035
FINAL_ALPHA = ALPHA - EARLY_ALPHA


def drop_test(tolerance: float) -> SequentialTest:
    """A test that the mean gain, as a fraction of the range, is above -tolerance."""
    return SequentialTest(-min(tolerance, 0.99), -1.0)


def tolerance_left(tolerance: float, left_out: int, size: int) -> float:
    """The tolerance that remains if every baseline example that the run leaves out is broken."""
    return tolerance - left_out / size


class LimitTest:
    """A test that a score's mean meets a minimum (`sign` 1) or a maximum (`sign` -1)."""

    def __init__(self, limit: float, sign: int, ends: Range) -> None:
        self._sign, self._worst = sign, ends[sign < 0]
        self._room = sign * (limit - self._worst)
        self._test = SequentialTest(sign * limit, sign * self._worst)

    def add(self, status: Codes, outcomes: Outcomes) -> None:
        doubtful = outcomes.unknown | outcomes.unsure | unanswered(status)
        if 0 < self._room < np.inf:
            means = row_means(np.where(doubtful, self._worst, outcomes.values))
            self._test.add(self._sign * means[~np.isnan(means)])

    @property
    def p(self) -> float:
        return self._test.p if self._room > 0 else 0.0


class StoppingRule:
    """Decides when to stop, from examples in random order.

    It stops when one key is worse, or when one is better and none has dropped by the tolerance.
    """

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._keys: set[str] = set()
        self._tests: dict[str, tuple[SequentialTest, SequentialTest, SequentialTest]] = {}

    def add(self, examples: Mapping[str, Differences]) -> None:
        """Add the next examples' differences, by key. A key with no declared range is not
        tested."""
        self._keys.update(examples)
        for key, differences in examples.items():
            if bounds := differences.bounds:
                if key not in self._tests:
                    self._tests[key] = (
                        SequentialTest(0.0, -1.0),
                        SequentialTest(0.0, -1.0),
                        drop_test(self._tolerance),
                    )
                better, worse, tolerable = self._tests[key]
                least = differences.least_gains() / bounds[1]
                better.add(least)
                tolerable.add(least)
                worse.add(-differences.most_gains() / bounds[1])

    @property
    def worse(self) -> bool:
        return any(self._is_significant(worse) for _, worse, _ in self._tests.values())

    @property
    def better(self) -> bool:
        tests = self._tests.values()
        return (
            len(tests) == len(self._keys)
            and any(self._is_significant(better) for better, _, _ in tests)
            and all(self._is_significant(tolerable) for _, _, tolerable in tests)
        )

    def _is_significant(self, test: SequentialTest) -> bool:
        return test.p * len(self._keys) < EARLY_ALPHA
