"""Runs one evaluator during a run, with a thread, a timeout and retries where it needs them."""

import contextvars
from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic

from gradewell.engine.misnamed_fields import misnamed_field
from gradewell.engine.options import RunOptions
from gradewell.engine.shared_loop import current_loop
from gradewell.engine.timing.clock import Clock
from gradewell.evaluators.arguments import TrialView
from gradewell.evaluators.evaluator import EvaluatorResult, Started, await_result, run_evaluator
from gradewell.evaluators.grading import BoundEvaluator
from gradewell.integrations.replay.grading import Cassettes, GradingPlayers
from gradewell.models.errors import classify
from gradewell.models.throttle import Throttle
from gradewell.records.errors import BadInput, NoVerdict, ProviderAccessError, describe
from gradewell.records.score import Score
from gradewell.records.values import Fields

HasField = Callable[[str, str | None], bool]
"""Whether any example has this field in this part, such as `inputs`. None asks for any field."""

_SLOW_SECONDS = 0.01
_MISSES_IN_A_ROW = 5
"""An output field may be absent now and then. If this many trials lack it, it is misnamed."""


class Scorer:
    """An evaluator in a run. Raises `BadInput` when no trial could be graded."""

    def __init__(
        self,
        bound: BoundEvaluator,
        options: RunOptions,
        has_field: HasField,
        baseline: Cassettes | None = None,
    ) -> None:
        self.evaluator, self.grader, self.judge = bound.evaluator, bound.grader, bound.judge
        self.is_slow = not self.evaluator.quick
        self.has_graded = False
        self.players = GradingPlayers(self.evaluator.key, baseline, offline=options.offline)
        self._timeout = options.timeout
        self._throttle = Throttle(options.max_concurrency)
        self._has_field = has_field
        self._misses = 0

    async def score(
        self, views: Sequence[TrialView], *, is_part: bool = False
    ) -> list[list[Score]]:
        """The scores of each trial, or with `is_part` of each part of a conversation."""
        graded: list[list[Score]] = []
        while len(graded) < len(views):
            for result in await self._run_some(views[len(graded) :]):
                if refusal := self.players.refusal(views[len(graded)].trial):
                    result = EvaluatorResult.of_error(self.evaluator.key, NoVerdict(refusal))
                graded.append(result.scores)
                if result.error is not None:
                    self._stop_if_hopeless(result.error, result.arguments or {})
                elif not self.has_graded:
                    self._check_first_scores(result.scores, is_part)
        return graded

    async def _run_some(self, views: Sequence[TrialView]) -> list[EvaluatorResult]:
        """The results for one or more of the first trials."""
        if self.judge is not None:  # it has its own timeout and retries
            judge = self.judge.consult(views[0].trial.repetition)
            with self.players.playing(views[0].trial):
                return [await await_result(run_evaluator(self.evaluator, views[0], judge))]
        if self.evaluator.quick:
            return [await await_result(run_evaluator(self.evaluator, view)) for view in views]
        results: list[EvaluatorResult] = []

        async def run_or_repeat_last() -> BaseException | None:
            last = len(results) - 1
            results[last:] = await self._run_timed(views[last : last + 1] if results else views)
            return results[-1].error

        await self._throttle.call(run_or_repeat_last, lambda error: error and classify(error))
        return results

    async def _run_timed(self, views: Sequence[TrialView]) -> list[EvaluatorResult]:
        earlier: list[EvaluatorResult] = []
        loop, clock = current_loop(), Clock()

        async def work() -> EvaluatorResult:
            if self.evaluator.is_async:
                return await await_result(self._start(views[0]))
            started = await loop.threads.call(partial(self._run_batch, views, earlier))
            self.players.activate(views[len(earlier)].trial)  # it may have returned a coroutine
            return await await_result(started)

        try:
            last = await loop.run(work(), contextvars.copy_context(), clock, self._timeout)
        except Exception as error:
            last = EvaluatorResult.of_error(self.evaluator.key, error)
        results = [*earlier, last]
        self.is_slow = clock.at(monotonic()) > _SLOW_SECONDS * len(results)
        return results

    def _run_batch(self, views: Sequence[TrialView], earlier: list[EvaluatorResult]) -> Started:
        """Run several calls on one thread, since a thread switch costs more than most evaluators.

        Returns the last call. A slow call or an error ends the batch, so that each call has the
        whole timeout and an error is seen at once.
        """
        until = monotonic() + _SLOW_SECONDS
        for view in views[:-1]:
            call = contextvars.copy_context().run(self._start, view)
            if type(call) is not EvaluatorResult or call.error or monotonic() > until:
                return call
            earlier.append(call)
        return self._start(views[-1])

    def _start(self, view: TrialView) -> Started:
        """Call it in a context of its own."""
        self.players.activate(view.trial)
        return run_evaluator(self.evaluator, view)

    def _check_first_scores(self, scores: list[Score], is_part: bool) -> None:
        self.has_graded = any(score.value is not None for score in scores)
        if self.has_graded or is_part or scores[0].error or scores[0].comment is not None:
            return
        sources = {"reference_outputs", "metadata", "example"}.intersection(self.evaluator.wanted)
        if sources == {"reference_outputs"} and not self._has_field("reference_outputs", None):
            raise BadInput(
                f"`{self.evaluator.key}` applies to no trial, since no example has a reference. "
                "Add references, or name their column with --reference."
            )

    def _stop_if_hopeless(self, error: BaseException, arguments: Fields) -> None:
        who, fault = f"The evaluator `{self.evaluator.key}`", classify(error)
        if isinstance(fault, BadInput if not self.has_graded else ProviderAccessError):
            raise type(fault)(f"{who} can't grade. {describe(fault)}") from error
        if not self.has_graded and (found := misnamed_field(error, arguments)):
            self._misses += 1
            if found.part == "outputs":
                is_misnamed = self._misses >= _MISSES_IN_A_ROW
            else:
                is_misnamed = not self._has_field(found.part, found.field)
            if is_misnamed:
                raise BadInput(found.explained(who)) from error
