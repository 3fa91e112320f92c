"""The rule for stopping a comparison early."""

from collections.abc import Mapping

import numpy as np

from gradewell.analysis.comparisons.pairing import Differences
from gradewell.analysis.outcomes import Outcomes, row_means, unanswered
from gradewell.analysis.results import Codes
from gradewell.analysis.statistics.intervals import ALPHA, Range
from gradewell.analysis.statistics.sequential import Bet

WATCHED_SETTING = "stop_early_against"
"""The setting that names the baseline of a run that could stop early."""

DECIDED = "the comparison is decided"
"""Why such a run stopped."""

# A run that never stops is tested once more at its end, so the two share the 5% between them.
EARLY_ALPHA = 0.035
FINAL_ALPHA = ALPHA - EARLY_ALPHA


def drop_bet(tolerance: float) -> Bet:
    """That gains, as shares of the range, are no drop beyond the tolerance."""
    return Bet(-min(tolerance, 0.99), -1.0)


def tolerance_left(tolerance: float, left_out: int, size: int) -> float:
    """The baseline's examples that a run leaves out may all have broken."""
    return tolerance - left_out / size


class LimitBet:
    """A bet that a score's mean meets a limit: a minimum with `sign` 1, a maximum with -1."""

    def __init__(self, limit: float, sign: int, ends: Range) -> None:
        self._sign, self._worst = sign, ends[sign < 0]
        self._room = sign * (limit - self._worst)
        self._bet = Bet(sign * limit, sign * self._worst)

    def add(self, status: Codes, outcomes: Outcomes) -> None:
        doubtful = outcomes.unknown | outcomes.unsure | unanswered(status)
        if 0 < self._room < np.inf:
            means = row_means(np.where(doubtful, self._worst, outcomes.values))
            self._bet.add(self._sign * means[~np.isnan(means)])

    @property
    def p(self) -> float:
        return self._bet.p if self._room > 0 else 0.0


class StoppingRule:
    """Takes examples in their random order, and says when the answer is known.

    That is when a key is worse, or when one is better and none has dropped by the tolerance.
    """

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._keys: set[str] = set()
        self._bets: dict[str, tuple[Bet, Bet, Bet]] = {}

    def add(self, examples: Mapping[str, Differences]) -> None:
        """The next examples' differences by key. A key with no declared range can't be bet on."""
        self._keys.update(examples)
        for key, differences in examples.items():
            if bounds := differences.bounds:
                if key not in self._bets:
                    self._bets[key] = Bet(0.0, -1.0), Bet(0.0, -1.0), drop_bet(self._tolerance)
                better, worse, tolerable = self._bets[key]
                least = differences.least_gains() / bounds[1]
                better.add(least)
                tolerable.add(least)
                worse.add(-differences.most_gains() / bounds[1])

    @property
    def worse(self) -> bool:
        return any(self._won(worse) for _, worse, _ in self._bets.values())

    @property
    def better(self) -> bool:
        bets = self._bets.values()
        return (
            len(bets) == len(self._keys)
            and any(self._won(better) for better, _, _ in bets)
            and all(self._won(tolerable) for _, _, tolerable in bets)
        )

    def _won(self, bet: Bet) -> bool:
        return bet.p * len(self._keys) < EARLY_ALPHA
