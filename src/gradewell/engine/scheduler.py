"""Schedules an experiment's trials: runs the missing ones, and grades them."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from operator import attrgetter

from gradewell.engine.attempt import Attempt, AttemptError, AttemptFunction, Replayed
from gradewell.engine.conversations.turns import TURNS, played_turns
from gradewell.engine.conversations.users import USER
from gradewell.engine.cost_limit import CostLimit, open_limit
from gradewell.engine.environments.attempts import open_attempts
from gradewell.engine.file_reads import FileVersions
from gradewell.engine.misnamed_fields import MisnamedField
from gradewell.engine.options import RunOptions
from gradewell.engine.prompt_use import PromptUse
from gradewell.engine.scorer import HasField, Scorer
from gradewell.engine.shared_loop import shared_loop
from gradewell.engine.targets import LoadedTarget
from gradewell.engine.trial_scope import OVERLOADED
from gradewell.evaluators.arguments import TrialView
from gradewell.evaluators.grading import BoundEvaluator
from gradewell.evaluators.regrading import as_it_ran
from gradewell.integrations.instrument import instrumented
from gradewell.integrations.replay.grading import Cassettes
from gradewell.integrations.replay.player import EXPIRED
from gradewell.models.prices import prepare_prices
from gradewell.models.throttle import Throttle
from gradewell.records.cassette import TARGET, Cassette
from gradewell.records.errors import BadInput, RateLimitedError, describe
from gradewell.records.garbage_collection import IN_A_RUN, collecting_every
from gradewell.records.hiding import CANNOT_REGRADE, with_stand_ins
from gradewell.records.score import Score
from gradewell.records.secrets import keep_secret
from gradewell.records.trial import Status, Trial
from gradewell.records.values import BATCH_BYTES, distinct_json
from gradewell.store.experiments.writer import Writer
from gradewell.wire.trace import STRAY_CALLS

Job = tuple[Trial, frozenset[str] | None]
"""A trial, and the fingerprints of the graders it needs (None for all). A missing one is run."""

_Answered = tuple[Trial, frozenset[str] | None, bool]
"""A job that has its output, and whether that output is from an earlier run."""

Watcher = Callable[[Trial], str | None]
"""Sees each trial once it is graded. It stops the run by returning a reason."""

_LOCAL_AT_ONCE = 64
_QUICK_TARGET_SECONDS = 0.25
"""A local judge uses every core, which would raise the latency of a target this quick. So the two
take turns."""
_YIELD_SECONDS = 0.005
_LARGEST_BATCH = 256
_BATCH_GROWTH = 4
"""Quick trials are graded in batches, which grow by one for this many trials done."""
_WATCHED_BATCH_GROWTH = 32
"""Slower if a watcher may stop the run, so that it goes only a little too far."""
_DENIALS_IN_A_ROW = 3
"""Once the target has worked, one denial may be about one example. This many stop the run."""
_STRAY_WARNING = (
    "A long-lived thread or task called a model, and those calls can't be given to one trial. So "
    "the totals leave them out, and the cost is unknown. To count them, run each job in its "
    "submitter's contextvars.copy_context()."
)
_NOTHING_HIDDEN = frozenset[str]()
_fault_of = attrgetter("fault")


class Scheduler:
    """Runs `max_concurrency` tasks. Each calls the target and then the evaluators, so one limit
    holds for both. Local judges have a queue of their own, since they work in batches.

    Raises `BadInput` when no trial can succeed. Any other error belongs to its trial.
    """

    _attempt: AttemptFunction

    def __init__(
        self,
        evaluators: Sequence[BoundEvaluator],
        options: RunOptions,
        writer: Writer,
        has_field: HasField,
        watchers: Sequence[Watcher] = (),
        on_read: Callable[[FileVersions], None] = lambda versions: None,
        on_graded: Callable[[Trial], None] | None = None,
        baseline: Cassettes | None = None,
        *,
        replays_gradings: bool = True,
    ) -> None:
        self.stopped_because: str | None = None
        self.warn: Callable[[str], object] = lambda text: None
        self.on_prompts: Callable[[Sequence[PromptUse]], object] = lambda uses: None
        self.refused = 0
        """How many trials a rate limit left missing."""
        self._options, self._writer, self._has_field = options, writer, has_field
        self._watchers, self._on_read, self._on_graded = watchers, on_read, on_graded
        self._baseline, self._replays_gradings = baseline, replays_gradings
        gradings = baseline if replays_gradings else None
        scorers = [Scorer(each, options, has_field, gradings) for each in evaluators]
        self._local = [each for each in scorers if each.judge and each.judge.is_local]
        self._scorers = [each for each in scorers if each not in self._local]
        self._live = [each for each in evaluators if each.evaluator.is_live]
        """These grade a new trial inside its attempt. The other evaluators run here."""
        others = (each.grader.fingerprint for each in evaluators if not each.evaluator.is_live)
        self._after_attempt = frozenset(others) if self._live else None
        self._local_queue: asyncio.Queue[_Answered] = asyncio.Queue(1)
        self._held: list[_Answered] = []
        """Trials that wait for the local judge's turn."""
        self._throttle = Throttle(options.max_concurrency)
        self._limit: CostLimit | None = None
        self._is_remote = False
        self._graded = self._denials = 0
        self._has_answered = self._left_some = self._has_warned = False

    @property
    def each_has_graded(self) -> bool:
        return all(scorer.has_graded for scorer in (*self._scorers, *self._local))

    async def run(
        self,
        target: LoadedTarget | None,
        jobs: Iterator[Job],
        later: AsyncIterator[Iterator[Job]] | None = None,
    ) -> None:
        """`later` gives more jobs each time that those before are done."""
        prepare_prices()
        async with AsyncExitStack() as stack:
            for context in (instrumented(), collecting_every(IN_A_RUN), shared_loop()):
                stack.enter_context(context)
            self._limit = stack.enter_context(open_limit(self._options, self._scorers, self.warn))
            if self._limit is not None:
                self._options = replace(self._options, budget_file=self._limit.file)
                self._is_remote = target is not None and target.adapter.is_remote
            if target is not None and (self._options.workers or self._options.cluster is not None):
                from gradewell.engine.workers.pool import open_pool

                pool = open_pool(target, self._options, self._live)
                self._attempt = await stack.enter_async_context(pool)
            elif target is not None:
                attempts = open_attempts(target, self._options, self._live)
                self._attempt = await stack.enter_async_context(attempts)
            group = await stack.enter_async_context(_task_group())
            for _ in range(_LOCAL_AT_ONCE if self._local else 0):
                stack.callback(group.create_task(self._guarded(self._grade_queue)).cancel)
            await self._run_all(jobs)
            while later is not None and not self.stopped_because:
                self._left_some = True
                await self._run_all(await anext(later))
        if not self._left_some and not (self._limit and self._limit.left_some):
            self.stopped_because = None

    async def _run_all(self, jobs: Iterator[Job]) -> None:
        while True:
            async with _task_group() as group:
                for first in islice(jobs, self._options.max_concurrency):
                    group.create_task(self._guarded(partial(self._work, chain([first], jobs))))
            held, self._held = self._held, []
            for job in held:
                await self._local_queue.put(job)
            await self._local_queue.join()
            if len(held) < _LOCAL_AT_ONCE:  # else the tasks ended for the local judge's turn
                return

    async def _guarded(self, work: Callable[[], Awaitable[None]]) -> None:
        """Run `work` in its own task, and wait at most a second if it swallows a cancellation."""

        async def stopping_the_others() -> None:
            try:
                await work()
            except Exception:
                self._stop("an error")  # at once, before another trial starts
                raise

        task = asyncio.create_task(stopping_the_others())
        task.add_done_callback(lambda _: task.cancelled() or task.exception())  # else it is logged
        try:
            await asyncio.shield(task)
        finally:
            for _ in range(10):
                if task.cancel():
                    await asyncio.wait([task], timeout=0.1)

    async def _work(self, jobs: Iterator[Job]) -> None:
        writer, next_yield = self._writer, 0.0
        batch: list[_Answered] = []
        size = 1
        for trial, needed in jobs:
            if self.stopped_because:
                self._left_some = True
                break
            again = trial.status is not Status.MISSING
            if not again:
                trial, needed = await self._run_trial(trial), self._after_attempt
            if trial.status is Status.DONE:
                batch.append((trial, needed, again))
            else:
                self._finish(trial)
            took_long = not again and (trial.measures.latency or 0) > _YIELD_SECONDS
            if took_long or len(batch) >= size:
                await self._grade_batch(batch)
                batch, size = [], 1 if took_long else self._batch_size(trial)
                if len(self._held) >= _LOCAL_AT_ONCE:
                    return
            # A target that never waits would otherwise block the timers and Ctrl-C.
            if time.monotonic() > next_yield:
                await asyncio.sleep(0)
                if writer.is_behind:
                    await asyncio.wrap_future(writer.stored())
                if writer.error is not None:
                    raise writer.error
                next_yield = time.monotonic() + _YIELD_SECONDS
        await self._grade_batch(batch)

    def _batch_size(self, sample: Trial) -> int:
        if self._limit or self._local or any(scorer.is_slow for scorer in self._scorers):
            return 1
        weight = len(distinct_json([sample.inputs, sample.outputs])) * max(len(sample.spans), 1)
        growth = self._graded // (_WATCHED_BATCH_GROWTH if self._watchers else _BATCH_GROWTH)
        return min(_LARGEST_BATCH, 1 + growth, BATCH_BYTES // weight)

    async def _run_trial(self, missing: Trial) -> Trial:
        attempt = partial(
            self._attempt, missing.example, missing.repetition, self._replayed(missing)
        )
        may_repeat = self._options.retry_trials
        attempts: list[Attempt] = await self._throttle.call(attempt, _fault_of, retry=may_repeat)
        trial, fault = attempts[-1].trial, attempts[-1].fault
        if trial.status is Status.DONE:
            self._has_answered, self._denials = True, 0
        elif fault is not None:
            self.refused += trial.error_kind == OVERLOADED
            self._stop_if_hopeless(fault, is_users=USER in (trial.error or ""))
        if missing.id:
            trial.earlier_attempts = *missing.earlier_attempts, missing.id
        for each in attempts:
            self._record(each, trial)
        self._writer.add_trial(trial)
        for part, cassette in attempts[-1].cassettes.items():
            self._writer.add_cassette(trial.id, part, cassette)
        if graded := attempts[-1].scores:
            live = (each for each in self._scorers if each.evaluator.is_live)
            for scorer, scores in zip(live, graded, strict=True):
                scorer.has_graded |= any(score.value is not None for score in scores)
                self._add_scores(scorer, (trial, None, False), scores)
        return trial

    def _replayed(self, missing: Trial) -> Replayed:
        if self._baseline is None:
            return {}
        if missing.error_kind == EXPIRED and not self._options.offline:
            return {TARGET: Cassette()}
        parts = [TARGET, *(each.evaluator.key for each in self._live if self._replays_gradings)]
        place = missing.example, missing.repetition
        return {part: self._baseline.cassette(*place, part) for part in parts}

    def _record(self, attempt: Attempt, trial: Trial) -> None:
        if attempt.secrets:
            keep_secret(attempt.secrets)
        if not self._has_warned and STRAY_CALLS in (attempt.trial.spans[0].metadata or ()):
            self._has_warned = True
            self.warn(_STRAY_WARNING)
        if attempt.files:
            self._on_read(attempt.files)
        if attempt.prompts:
            self.on_prompts(attempt.prompts)
        if attempt.refusals:
            trial.earlier_attempts += tuple(span.id for span in attempt.refusals)
            self._writer.add_spans(attempt.refusals)
        if attempt.trial is not trial:
            trial.earlier_attempts += (attempt.trial.id,)
            self._writer.add_spans(attempt.trial.spans)
        if self._limit is not None:
            self._stop(self._limit.after_trial(attempt.trial, is_remote=self._is_remote))

    def _stop_if_hopeless(self, fault: AttemptError, *, is_users: bool) -> None:
        if isinstance(fault, MisnamedField):
            if not self._has_answered and not self._has_field("inputs", fault.field):
                raise BadInput(fault.explained("The target"))
        elif not isinstance(fault, RateLimitedError):
            self._denials += 1
            if not self._has_answered or self._denials >= _DENIALS_IN_A_ROW:
                who = USER if is_users else "target"
                raise type(fault)(f"The {who} can't run. {describe(fault)}")

    async def _grade_batch(self, batch: list[_Answered]) -> None:
        await self._grade(batch, self._scorers)
        self._graded += len(batch)
        for job in batch:
            trial, _, again = job
            if not self._local:
                self._finish(trial)
            elif again or (trial.measures.latency or 0) > _QUICK_TARGET_SECONDS:
                await self._local_queue.put(job)
            else:
                self._held.append(job)

    async def _grade_queue(self) -> None:
        while True:
            job = await self._local_queue.get()
            try:
                await self._grade([job], self._local)
                self._finish(job[0])
            finally:
                self._local_queue.task_done()

    async def _grade(self, batch: list[_Answered], scorers: list[Scorer]) -> None:
        is_stored = all(again for _, _, again in batch)
        plain: list[tuple[_Answered, TrialView]] = []
        special: list[tuple[_Answered, Trial, frozenset[str]]] = []
        for job in batch:
            # A stored trial may have lost a credential, and must not be graded on its placeholder.
            trial, hidden = as_it_ran(job[0]) if job[2] else (job[0], _NOTHING_HIDDEN)
            if hidden or (TURNS in (trial.outputs or ()) and played_turns(trial)):
                special.append((job, trial, hidden))
            else:
                plain.append((job, TrialView(trial)))
        for scorer in scorers:
            if scorer.is_slow and not is_stored:
                await asyncio.wrap_future(self._writer.stored())
                is_stored = True
            if self._limit and batch and (reason := self._limit.reason_to_skip(scorer)):
                self._stop(reason)
                continue
            with self._limit.metering(scorer) if self._limit else nullcontext():
                grader = scorer.grader.fingerprint
                due = [each for each in plain if each[0][1] is None or grader in each[0][1]]
                graded = await scorer.score([view for _, view in due])
                for (job, _), scores in zip(due, graded, strict=True):
                    self._add_scores(scorer, job, scores)
                for job, trial, hidden in special:
                    if job[1] is None or grader in job[1]:
                        self._add_scores(
                            scorer, job, await _score_special(scorer, job[0], trial, hidden)
                        )

    def _add_scores(self, scorer: Scorer, job: _Answered, scores: list[Score]) -> None:
        trial, _, again = job
        self._writer.add_scores(trial.id, scorer.grader, scores, again=again)
        if cassette := scorer.players.finish(trial):
            self._writer.add_cassette(trial.id, scorer.evaluator.key, cassette)
        for score in scores:
            trial.scores[score.key] = score
        if self._limit is not None:
            self._stop(self._limit.after_scores(scorer, scores))

    def _finish(self, trial: Trial) -> None:
        if self._on_graded is not None:
            self._on_graded(trial)
        for watch in self._watchers:
            if reason := watch(trial):
                self._stop(reason)

    def _stop(self, reason: str | None) -> None:
        self.stopped_because = self.stopped_because or reason


@asynccontextmanager
async def _task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """A task group that raises its first error as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except BaseExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__


async def _score_special(
    scorer: Scorer, stored: Trial, trial: Trial, hidden: frozenset[str]
) -> list[Score]:
    """Score a conversation, or a trial of which these parts are hidden."""
    from gradewell.engine.conversations.scoring import score_conversation

    if hidden and scorer.evaluator.takes_stand_ins:
        trial = with_stand_ins(stored)
    elif hidden.intersection(scorer.evaluator.wanted):
        return [Score(scorer.evaluator.key, error=CANNOT_REGRADE)]
    if turns := played_turns(trial):
        return await score_conversation(scorer, trial, turns)
    return (await scorer.score([TrialView(trial)]))[0]
