"""Decides when a run stops at its cost limit, and warns of costs that can't be counted."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from gradewell.engine.budget import OVER_BUDGET, Budget, Meter, open_budget, shared_file
from gradewell.engine.options import RunOptions
from gradewell.engine.scorer import Scorer
from gradewell.records.score import Score
from gradewell.records.trial import Status, Trial
from gradewell.tracing.interceptors import untraced_meter


class CostLimit:
    """`after_trial` and `after_scores` return why the run must stop, if it must."""

    def __init__(
        self,
        budget: Budget,
        file: str | None,
        scorers: Sequence[Scorer],
        warn: Callable[[str], object],
    ) -> None:
        self.file = file
        """For the trials' own budgets. None on a cluster, whose workers can't reach it."""
        self.left_some = False
        """Whether the limit stopped a trial or a grading early."""
        self._budget, self._warn, self._warned = budget, warn, set[str]()
        own_code = (each for each in scorers if each.judge is None or each.judge.is_a_function)
        self._meters = {each: Meter(budget) for each in own_code}
        self._has_judge = any(each.judge and not each.judge.is_local for each in scorers)
        self._has_seen_a_model = False

    def after_trial(self, trial: Trial, *, is_remote: bool) -> str | None:
        if self.file is None:
            Meter(self._budget).settle(trial)
        self.left_some |= (was_cut := trial.error_kind == OVER_BUDGET)
        self._has_seen_a_model |= trial.measures.model_calls > 0
        if trial.status is Status.DONE and not self._has_seen_a_model:
            if is_remote and not self._has_judge:
                return "the target's replies have no `usage`, so --max-cost can't work"
            self._warn_once(
                "No model call of the target was seen, so --max-cost can't limit what it spends. "
                "If it has a model, have it return `model` and `usage`."
            )
        return self._budget.reason_to_stop() or (trial.error if was_cut else None)

    def reason_to_skip(self, scorer: Scorer) -> str | None:
        """Past the limit a paid judge is not asked. A resume grades what it left."""
        if scorer.judge is None or scorer.judge.is_local:
            return None
        reason = self._budget.reason_to_stop()
        self.left_some |= reason is not None
        return reason

    @contextmanager
    def metering(self, scorer: Scorer) -> Iterator[None]:
        """Charge the model calls that an evaluator's own code makes."""
        token = untraced_meter.set(self._meters.get(scorer))
        try:
            yield
        finally:
            untraced_meter.reset(token)

    def after_scores(self, scorer: Scorer, scores: list[Score]) -> str | None:
        meter, llm = self._meters.get(scorer), scorer.judge and scorer.judge.llm
        if meter and (meter.has_seen_a_call or meter.has_refused):
            self.left_some |= meter.has_refused
        else:
            self._budget.charge_scores(scores)
            if llm and llm.reports_no_usage:
                self._warn_once(f"--max-cost can't count `{llm.name}`: it reports no tokens.")
        return self._budget.reason_to_stop()

    def _warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._warn(text)


@contextmanager
def open_limit(
    options: RunOptions, scorers: Sequence[Scorer], warn: Callable[[str], object]
) -> Iterator[CostLimit | None]:
    with ExitStack() as stack:
        is_shared = options.max_cost is not None and options.cluster is None
        file = stack.enter_context(shared_file()) if is_shared else None
        budget = stack.enter_context(
            open_budget(options.max_cost, file, options.max_unpriced_calls)
        )
        if budget and not is_shared:
            warn(
                "With --cluster, --max-cost is checked when a trial ends. Until then each worker "
                "may spend up to the limit."
            )
        yield CostLimit(budget, file, scorers, warn) if budget else None
