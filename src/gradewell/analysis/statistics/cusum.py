"""A CUSUM test that a mean has risen above a limit, for values of any distribution.

It bets on each value that it is above the limit, as `sequential.py` does, and starts again from 1
whenever its capital is lost. While the mean is at most the limit, the capital takes at least T
values on average to reach T (Shin, Ramdas and Rinaldo, "E-detectors", 2023).
"""

from dataclasses import dataclass, field

# Small stakes detect a small rise, and large ones detect a large rise sooner.
_STAKES = (0.006, 0.02, 0.05, 0.1, 0.17, 0.28, 0.5, 0.9)


@dataclass(slots=True)
class Streak:
    """The values since one stake last started again."""

    capital: float = 0.0
    count: int = 0
    total: float = 0.0
    largest: float = 0.0
    since: float = 0.0

    @property
    def mean(self) -> float:
        return self.total / self.count


@dataclass(slots=True)
class Cusum:
    streaks: list[Streak] = field(default_factory=lambda: [Streak() for _ in _STAKES])

    def add(self, value: float, excess: float, time: float, threshold: float) -> Streak | None:
        """Add a value. If the capital reaches the threshold, start again and return the evidence.

        `excess` is at least -1, and its mean is at most 0 while the limit holds.
        """
        capital = 0.0
        for stake, each in zip(_STAKES, self.streaks, strict=True):
            if each.capital <= 1:
                each.capital, each.count, each.total, each.largest = 1.0, 0, 0.0, 0.0
                each.since = time
            each.capital *= 1 + stake * excess
            each.count += 1
            each.total += value
            if value > each.largest:
                each.largest = value
            if time < each.since:
                each.since = time
            capital += each.capital
        if capital < threshold * len(_STAKES):
            return None
        evidence = max(self.streaks, key=lambda each: each.capital)
        self.streaks = [Streak() for _ in _STAKES]
        return evidence
