"""Schedules an experiment's trials: runs the missing ones, and grades them."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import AsyncExitStack
from functools import partial
from itertools import chain, islice
from typing import Any

from gradewell.engine.attempts import Attempt, TargetCaller
from gradewell.engine.budget import Budget
from gradewell.engine.conversations.turns import TURNS, Turn, played_turns
from gradewell.engine.file_reads import News
from gradewell.engine.rate_limit_hook import Pacer
from gradewell.engine.scorer import Scorer
from gradewell.engine.settings import Limits
from gradewell.engine.supervision import Supervisor, supervising
from gradewell.engine.targets import LoadedTarget
from gradewell.engine.trials import TrialRunner
from gradewell.evaluators.arguments import TrialView
from gradewell.evaluators.grading import Bound
from gradewell.evaluators.regrading import as_it_ran
from gradewell.integrations.instrument import instrumented
from gradewell.models.prices import prepare_prices
from gradewell.records.example import Example
from gradewell.records.garbage_collection import IN_A_RUN, collecting_every
from gradewell.records.hiding import CANNOT_REGRADE
from gradewell.records.score import Score
from gradewell.records.secrets import keep_secret
from gradewell.records.trial import Status, Trial
from gradewell.store.experiments.writer import Writer

Job = tuple[Trial, frozenset[str] | None]
"""A trial, and the fingerprints of the graders it needs (None for all). A missing one is run."""

_Ungraded = tuple[Trial, frozenset[str] | None, bool]
"""A job that has its output, and whether it had that before this run."""

Watcher = Callable[[Trial], str | None]
"""Sees each trial once it is graded, and may stop the run by saying why."""

_EMBEDDED_AT_ONCE = 64
_QUICK_TARGET_SECONDS = 0.25
"""The embedded judge takes every core, which would swell the latency of a target this quick. So
the two take turns."""

_NONE = frozenset[str]()
_BREATH_SECONDS = 0.005
_LARGEST_BATCH = 256
_DONE_FOR_EACH_IN_A_BATCH = 32
"""Quick trials are graded together, and more so as the run goes on. One that is told to stop has
then gone only a little too far."""


class Scheduler:
    """One pool of workers serves the target and the evaluators, so that one ceiling holds for both.

    The embedded judge alone stands outside it: it calls no service, and needs a queue to batch.
    """

    def __init__(
        self,
        target: LoadedTarget | None,
        evaluators: Sequence[Bound],
        limits: Limits,
        writer: Writer,
        has_field: Callable[[str, str | None], bool],
        watchers: Sequence[Watcher] = (),
        on_read: Callable[[News], None] = lambda news: None,
    ) -> None:
        self.stopped_because: str | None = None
        self.refused = 0
        """How many trials a rate limit left missing."""
        self._limits = limits
        self._writer = writer
        self._watchers, self._on_read = watchers, on_read
        self._evaluators, self._has_field = evaluators, has_field
        self._target, self._is_an_input = target, partial(has_field, "inputs")
        self._runner: TrialRunner | None = None
        self._embedded: list[Scorer] = []
        self._scorers: list[Scorer] = []
        self._done = 0
        self._embedded_places = asyncio.Semaphore(_EMBEDDED_AT_ONCE)
        self._held: list[Trial] = []
        self._left_some = False
        self._budget = None if limits.max_cost is None else Budget(limits.max_cost)
        self._tasks: set[asyncio.Task[None]] = set()
        self._fault: BaseException | None = None

    @property
    def each_has_graded(self) -> bool:
        return all(scorer.has_graded for scorer in (*self._scorers, *self._embedded))

    async def work_through(
        self, jobs: Iterator[Job], later: AsyncIterator[Iterator[Job]] | None = None
    ) -> None:
        """`later` gives more jobs each time that those before are done."""
        ceiling = self._limits.max_concurrency
        prepare_prices()
        async with AsyncExitStack() as stack:
            stack.enter_context(instrumented())
            stack.enter_context(collecting_every(IN_A_RUN))
            supervisor = stack.enter_context(supervising(self._limits.timeout))
            for each in self._evaluators:
                scorers = self._embedded if each.judge and each.judge.is_local else self._scorers
                scorers.append(Scorer(each, supervisor, ceiling, self._has_field))
            try:
                if self._target is not None:
                    attempt = await self._way_to_attempt(self._target, supervisor, stack)
                    self._runner = TrialRunner(attempt, self._limits, self._is_an_input)
                while await self._round(jobs):
                    pass
                while later is not None and not (self.stopped_because or self._fault):
                    self._left_some, jobs = True, await anext(later)
                    while await self._round(jobs):
                        pass
            finally:
                await self._abandon()
        if self._fault is not None:
            raise self._fault
        if not self._left_some:
            self.stopped_because = None

    async def _round(self, jobs: Iterator[Job]) -> bool:
        """Whether it ended for the embedded judge's turn, so that jobs may be left."""
        for first in islice(jobs, self._limits.max_concurrency):
            self._spawn(self._work(chain([first], jobs)))
        await self._all_done()
        held, self._held = self._held, []
        for trial in held if self._fault is None else ():
            await self._start_embedded(trial, None, again=False)
        await self._all_done()
        return len(held) >= _EMBEDDED_AT_ONCE and self._fault is None

    async def _all_done(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def _way_to_attempt(
        self, target: LoadedTarget, supervisor: Supervisor, stack: AsyncExitStack
    ) -> Callable[[Example, int], Awaitable[Attempt]]:
        limits = self._limits
        if limits.workers is None and limits.cluster is None:
            return TargetCaller(
                target, supervisor, stack.enter_context(Pacer()), limits.max_steps
            ).attempt
        from gradewell.engine.workers.pool import open_pool

        return (await stack.enter_async_context(open_pool(target, limits))).attempt

    async def _work(self, jobs: Iterator[Job]) -> None:
        writer, next_breath = self._writer, 0.0
        batch: list[_Ungraded] = []
        size = 1
        for trial, needed in jobs:
            if self.stopped_because or self._fault:
                self._left_some = True
                break
            again = trial.status is not Status.MISSING
            if not again:
                trial = await self._run(trial)
            if trial.status is Status.DONE:
                batch.append((trial, needed, again))
            else:
                self._finish(trial)
            took_long = not again and (trial.measures.latency or 0) > _BREATH_SECONDS
            if took_long or len(batch) >= size:
                await self._grade_batch(batch)
                batch, size = [], self._batch_size()
                if len(self._held) >= _EMBEDDED_AT_ONCE:
                    return
            # A target that never waits would otherwise starve the timers and Ctrl-C.
            if time.monotonic() > next_breath:
                await (
                    asyncio.wrap_future(writer.stored()) if writer.is_behind else asyncio.sleep(0)
                )
                if writer.error is not None:
                    raise writer.error
                next_breath = time.monotonic() + _BREATH_SECONDS
        await self._grade_batch(batch)

    def _batch_size(self) -> int:
        if self._budget or self._embedded or any(scorer.is_slow for scorer in self._scorers):
            return 1
        return min(_LARGEST_BATCH, 1 + self._done // _DONE_FOR_EACH_IN_A_BATCH)

    async def _run(self, missing: Trial) -> Trial:
        assert self._runner is not None
        attempts = await self._runner.run(missing.example, missing.repetition)
        trial = attempts[-1].trial
        if missing.id:
            trial.earlier_attempts = *missing.earlier_attempts, missing.id
        for attempt in attempts:
            if attempt.secrets:
                keep_secret(attempt.secrets)
            if attempt.files:
                self._on_read(attempt.files)
            if attempt.refusals:
                trial.earlier_attempts += tuple(span.id for span in attempt.refusals)
                self._writer.add_spans(attempt.refusals)
            if attempt.trial is not trial:
                trial.earlier_attempts += (attempt.trial.id,)
                self._writer.add_spans(attempt.trial.spans)
            if self._budget is not None:
                self._budget.charge_trial(attempt.trial)
                self.stopped_because = self.stopped_because or self._budget.why_stop()
        if trial.error_kind == "overloaded":
            self.refused += 1
        self._writer.add_trial(trial)
        return trial

    async def _grade_batch(self, batch: list[_Ungraded]) -> None:
        await self._grade(batch, self._scorers)
        self._done += len(batch)
        for trial, needed, again in batch:
            if not self._embedded:
                self._finish(trial)
            elif again or (trial.measures.latency or 0) > _QUICK_TARGET_SECONDS:
                await self._start_embedded(trial, needed, again)
            else:
                self._held.append(trial)

    async def _grade(self, batch: list[_Ungraded], scorers: list[Scorer]) -> None:
        is_stored = all(again for _, _, again in batch)
        single: list[tuple[_Ungraded, TrialView]] = []
        apart: list[tuple[_Ungraded, Trial, frozenset[str], list[Turn]]] = []
        for job in batch:
            # A stored trial may have lost a credential, and must not be graded on the mark for it.
            trial, unreadable = as_it_ran(job[0]) if job[2] else (job[0], _NONE)
            turns = played_turns(trial) if TURNS in trial.example.inputs else []
            if turns or unreadable:
                apart.append((job, trial, unreadable, turns))
            else:
                single.append((job, TrialView(trial)))
        for scorer in scorers:
            if scorer.is_slow and not is_stored:
                await asyncio.wrap_future(self._writer.stored())
                is_stored = True
            grader = scorer.grader.fingerprint
            due = [each for each in single if each[0][1] is None or grader in each[0][1]]
            graded = await scorer.score([view for _, view in due])
            self._add_scores(scorer, [job for job, _ in due], graded)
            for job, trial, unreadable, turns in apart:
                if job[1] is None or grader in job[1]:
                    scores = await _score_apart(scorer, trial, unreadable, turns)
                    self._add_scores(scorer, [job], [scores])

    def _add_scores(self, scorer: Scorer, jobs: list[_Ungraded], graded: list[list[Score]]) -> None:
        for (trial, _, again), scores in zip(jobs, graded, strict=True):
            self._writer.add_scores(trial.id, scorer.grader, scores, again=again)
            for score in scores:
                trial.scores[score.key] = score
            if self._budget is not None:
                self._budget.charge_scores(scores)
                self.stopped_because = self.stopped_because or self._budget.why_stop()

    async def _start_embedded(
        self, trial: Trial, needed: frozenset[str] | None, again: bool
    ) -> None:
        async def grade() -> None:
            await self._grade([(trial, needed, again)], self._embedded)
            self._finish(trial)

        await self._embedded_places.acquire()
        if self._fault is None:
            self._spawn(grade()).add_done_callback(lambda _: self._embedded_places.release())
        else:
            self._embedded_places.release()

    def _finish(self, trial: Trial) -> None:
        for watch in self._watchers:
            if (reason := watch(trial)) and not self.stopped_because:
                self.stopped_because = reason

    def _spawn(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        task = asyncio.create_task(self._guard(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # it may be cancelled before it starts
        return task

    async def _guard(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except asyncio.CancelledError:
            raise
        except BaseException as fault:
            self._fault = self._fault or fault
            for task in self._tasks - {asyncio.current_task()}:
                task.cancel()

    async def _abandon(self) -> None:
        """Cancel what is in flight. Code that swallows a cancellation is not waited for long."""
        for _ in range(10):
            if not self._tasks:
                break
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=0.1)


async def _score_apart(
    scorer: Scorer, trial: Trial, unreadable: frozenset[str], turns: list[Turn]
) -> list[Score]:
    """A conversation, or a trial of which some parts are hidden."""
    from gradewell.engine.conversations.scoring import score_conversation

    if unreadable.intersection(scorer.evaluator.wanted):
        return [Score(scorer.evaluator.key, error=CANNOT_REGRADE)]
    if turns:
        return await score_conversation(scorer, trial, turns)
    return (await scorer.score([TrialView(trial)]))[0]
