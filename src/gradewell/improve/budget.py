"""A search's budget: what is spent, and whether the next step fits."""

import math
from dataclasses import dataclass

import numpy as np

from gradewell.analysis.improvement import SearchSpending
from gradewell.analysis.outcomes import count
from gradewell.analysis.results import Results
from gradewell.analysis.summaries import metrics
from gradewell.analysis.summaries.replay import paid_for
from gradewell.analysis.summaries.user import user_usage
from gradewell.engine.options import require_count
from gradewell.improve.journal import Journal
from gradewell.records.errors import BadInput
from gradewell.records.span import Usage

_MARGIN = 1.25


class BudgetExhausted(Exception):
    """The next step does not fit in the budget."""


@dataclass(frozen=True, slots=True)
class _Bill:
    """What one experiment used, target and judge together."""

    trials: int
    model_calls: int
    tokens: int
    known_cost: float
    costliest_trial: float
    unpriced: str | None


def require_budget(max_calls: int | None, max_cost: float | None, fewest_calls: int) -> None:
    if max_calls is None and max_cost is None:
        raise BadInput(
            "Give the search a budget: --max-calls N, --max-cost DOLLARS, or both. With these "
            f"examples, --max-calls {2 * fewest_calls} tries several prompts."
        )
    if max_calls is not None:
        require_count("max_calls", max_calls, 10_000_000)
        if max_calls < fewest_calls:
            raise BadInput(
                f"With these examples, trying one new prompt and testing it takes {fewest_calls} "
                f"calls, and --max-calls is {max_calls}. Raise it, or use fewer with --limit. "
                "Nothing was spent."
            )


class SearchBudget:
    """Limits on calls and cost. A call is one trial, or one request for a prompt."""

    def __init__(self, journal: Journal, max_calls: int | None, max_cost: float | None) -> None:
        self.max_calls, self.max_cost = max_calls, max_cost
        self._journal = journal
        self._bills: dict[str, _Bill] = {}

    def update(self, results: Results) -> None:
        """Read an experiment's cost from its stored results."""
        # A trial that was cut short is missing, but its calls are paid for.
        ran = metrics.ran(results) | (results.measures["model_calls"] > 0)
        used, judge = metrics.efficiency_of(results, ran), results.judge_usage or Usage(cost=0.0)
        unpriced = "the judge" if judge.cost is None else None
        user = user_usage(results) or Usage(cost=0.0)
        unpriced = "the simulated user" if user.cost is None else unpriced
        others = (judge.cost or 0.0) + (user.cost or 0.0)
        self._bills[results.experiment.id] = _Bill(
            count(ran),
            used.model_calls,
            used.input_tokens + used.output_tokens + judge.input_tokens + judge.output_tokens,
            paid_for(results, ran)[0] + others,
            float(np.nan_to_num(results.measures["cost"]).max(initial=0))
            + others / max(count(ran), 1),
            "the target's model" if used.unpriced_calls else unpriced,
        )

    @property
    def money_left(self) -> float:
        return math.inf if self.max_cost is None else self.max_cost - self._known_cost()

    @property
    def target_is_traced(self) -> bool:
        return any(bill.model_calls for bill in self._bills.values())

    def limit_for_run(self) -> float | None:
        """What a run of trials may spend. None if there is no limit, or no call to hold to it."""
        is_untraced = self._bills and not self.target_is_traced
        return None if self.max_cost is None or is_untraced else self.money_left

    def likely_cost(self, trials: int) -> float:
        means = (bill.known_cost / bill.trials for bill in self._bills.values() if bill.trials)
        return trials * max(means, default=0.0) * _MARGIN

    def require(self, trials: int, request: float | None = None) -> None:
        """Raise `BudgetExhausted` unless these trials fit, and a request of that cost."""
        calls = self._journal.trials + self._journal.requests + trials + (request is not None)
        if self.max_calls is not None and calls > self.max_calls:
            raise BudgetExhausted
        self.require_prices()
        if self.likely_cost(trials) + (request or 0.0) > self.money_left:
            raise BudgetExhausted

    def at_once(self, trials: int) -> int:
        """How many trials may start before the cost is read again. They must fit even if each
        costs twice as much as the costliest so far."""
        if self.max_cost is None:
            return trials
        self.require_prices()
        costliest = max((bill.costliest_trial for bill in self._bills.values()), default=0.0)
        if costliest > self.money_left or self.money_left <= 0:
            raise BudgetExhausted
        return min(trials, max(1, int(self.money_left / costliest / 2))) if costliest else 1

    def spending(self) -> SearchSpending:
        journal, bills = self._journal, self._bills.values()
        is_known = self.target_is_traced and not self._unpriced()
        return SearchSpending(
            calls=journal.trials + journal.requests,
            trials=journal.trials,
            requests=journal.requests,
            tokens=journal.writer_tokens + sum(bill.tokens for bill in bills),
            cost=self._known_cost() if is_known else None,
            known_cost=self._known_cost(),
            max_calls=self.max_calls,
            max_cost=self.max_cost,
        )

    def _known_cost(self) -> float:
        return (self._journal.writer_cost or 0.0) + sum(b.known_cost for b in self._bills.values())

    def _unpriced(self) -> str | None:
        if self._journal.writer_cost is None:
            return "the model that writes prompts"
        return next((bill.unpriced for bill in self._bills.values() if bill.unpriced), None)

    def require_prices(self) -> None:
        if self.max_cost is not None and (whose := self._unpriced()):
            raise unknown_price(whose)


def unknown_price(whose: str) -> BadInput:
    return BadInput(
        f"The price of {whose} is unknown, so --max-cost can't work. Use --max-calls instead."
    )
