"""Sequential tests and intervals, which stay valid when a run stops early.

The method is testing by betting. For each example, the test bets part of its capital that the mean
is above some value. If that is false, the chance that the capital ever grows 1/p times is at most p
(Ville's inequality).
"""

import math

import numpy as np

from gradewell.analysis.results import Numbers
from gradewell.analysis.statistics.distributions import boundary
from gradewell.analysis.statistics.intervals import ALPHA, Range

# A mixture of bet sizes: small ones detect small differences, large ones detect big ones sooner.
_STAKES = np.array([0.02, 0.06, 0.15, 0.3, 0.45, 0.6, 0.75, 0.95])
_LOG_SPLIT = np.log([0.03, 0.05, 0.1, 0.17, 0.23, 0.22, 0.13, 0.07])


class SequentialTest:
    """A sequential test that a mean is above `null`, for values that are never below `floor`."""

    def __init__(self, null: float, floor: float) -> None:
        self._null, self._room = null, null - floor
        self._log_capitals = _LOG_SPLIT
        self._log_peak = 0.0

    def add(self, values: Numbers) -> None:
        values = values[values != self._null]
        if len(values):
            growth = np.log1p(np.outer((values - self._null) / self._room, _STAKES))
            path = self._log_capitals + growth.cumsum(axis=0)
            self._log_capitals = path[-1]
            self._log_peak = max(self._log_peak, float(np.logaddexp.reduce(path, axis=1).max()))

    @property
    def p(self) -> float:
        """The two-sided p-value."""
        return min(1.0, 2 * math.exp(-self._log_peak))


def confidence_sequence(lowest: Numbers, highest: Numbers, bounds: Range) -> Range:
    """The 95% confidence sequence for the mean of values between `lowest` and `highest`."""
    return _lower_limit(lowest, bounds[0]), 0.0 - _lower_limit(-highest, -bounds[1])


def _lower_limit(values: Numbers, floor: float) -> float:
    mean = float(values.mean())
    if mean <= floor:
        return floor
    distinct, counts = np.unique(values, return_counts=True)

    def is_plausible(null: float) -> bool:
        growth = counts @ np.log1p(np.outer((distinct - null) / (null - floor), _STAKES))
        return bool(np.logaddexp.reduce(_LOG_SPLIT + growth) < math.log(2 / ALPHA))

    return boundary(is_plausible, floor, mean, steps=24)
