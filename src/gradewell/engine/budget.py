"""Tracks a run's cost against its limit."""

from gradewell.records.score import Score
from gradewell.records.trial import Trial


class Budget:
    """Each method returns why the run must stop, if it must."""

    def __init__(self, max_cost: float) -> None:
        self._max_cost = max_cost
        self._spent = 0.0

    def charge_trial(self, trial: Trial) -> str | None:
        used = trial.measures
        for_user = used.user_cost - used.user_saved_cost
        by_user = self._charge(for_user, not used.user_unpriced_calls, "the simulated user")
        by_target = self._charge(used.cost or 0.0, not used.unpriced_calls, "the target's model")
        return by_target or by_user

    def charge_scores(self, scores: list[Score]) -> str | None:
        costs = [score.usage.cost for score in scores if score.usage is not None]
        return self._charge(sum(filter(None, costs)), None not in costs, "the judge")

    def _charge(self, cost: float, is_priced: bool, whose: str) -> str | None:
        self._spent += cost
        if not is_priced:
            return f"the price of {whose} is unknown, so --max-cost can't be held"
        if self._spent >= self._max_cost:
            return f"it has spent ${self._spent:.4g}, and --max-cost is ${self._max_cost:g}"
        return None
