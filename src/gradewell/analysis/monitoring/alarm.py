"""An alarm that goes on when a mean is shown to be above its limit, and off when it is back."""

import math
from dataclasses import dataclass, field

from gradewell.analysis.gates.thresholds import ROUNDING
from gradewell.analysis.statistics.cusum import Cusum, Streak

VALUES_PER_FALSE_ALARM = 100_000
"""The fewest, on average, while the mean is at the limit."""

_EVIDENCE_OF_RECOVERY = 200
_LEAST_MARGIN = 0.02


@dataclass(slots=True)
class Alarm:
    """Values are never negative, and higher is worse."""

    test: Cusum = field(default_factory=Cusum)
    is_on: bool = False
    safe_mean: float = 0.0
    """While it is on, the mean that values must be shown to be under. It is a little above the
    limit, since a mean that is back at the limit can never be shown to be under it."""
    ceiling: float = 1.0
    """Larger values count as this in the test of recovery, which needs a bound."""

    def add(self, value: float, time: float, limit: float, *, is_share: bool) -> Streak | None:
        """Add a value. If the alarm goes on or off, return the values that decided it.

        `is_share` says that no value is above 1.
        """
        if self.is_on:
            return self._test_recovery(value, time, limit)
        excess = value / limit - 1 if limit > 0 else math.inf if value > 0 else 0.0
        if evidence := self.test.add(value, excess, time, VALUES_PER_FALSE_ALARM):
            self._turn_on(evidence, limit, is_share)
        return evidence

    def _turn_on(self, evidence: Streak, limit: float, is_share: bool) -> None:
        if is_share:
            self.ceiling, margin = 1.0, math.sqrt(limit * (1 - limit)) / 6
        else:
            self.ceiling, margin = min(max(evidence.largest, 2 * limit), 100 * limit), limit / 2
        if limit == 0:
            self.ceiling = evidence.largest
            margin = _LEAST_MARGIN * self.ceiling
        self.is_on, self.safe_mean = True, limit + min(margin, (evidence.mean - limit) / 2)

    def _test_recovery(self, value: float, time: float, limit: float) -> Streak | None:
        excess = (self.safe_mean - min(value, self.ceiling)) / (self.ceiling - self.safe_mean)
        evidence = self.test.add(value, excess, time, _EVIDENCE_OF_RECOVERY)
        if evidence is None or evidence.mean > limit * (1 + ROUNDING):
            return None
        self.is_on = False
        return evidence
