"""A run: one start, resume or grading of an experiment."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from typing import Any, Protocol

from gradewell.analysis.comparisons.stopping import DECIDED
from gradewell.analysis.outcomes import not_run
from gradewell.engine.file_reads import FileVersions
from gradewell.engine.options import RunOptions
from gradewell.engine.prompt_use import PromptUse
from gradewell.engine.scheduler import Job, Scheduler, Watcher
from gradewell.engine.targets import LoadedTarget
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.grading import BoundEvaluator, bind
from gradewell.integrations.replay.grading import RecordedVerdicts
from gradewell.models.judges import Judges
from gradewell.records.errors import BadInput, StoreError, listed
from gradewell.records.experiment import ExperimentRecord, ExperimentState
from gradewell.records.trial import Status, Trial
from gradewell.reports.progress import Progress
from gradewell.reports.terminal import note
from gradewell.store.database import Store
from gradewell.store.datasets.examples import has_field
from gradewell.store.experiments.catalog import read_plan, update_experiment
from gradewell.store.experiments.writer import Writer
from gradewell.store.judge_cache import JudgeCache
from gradewell.store.locks import lock_experiment
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.hints import resume_hint
from gradewell.workspace.experiments.provenance import Provenance
from gradewell.workspace.prompts.usage import Usage, why_unused
from gradewell.workspace.runs.replay import Baseline, cache_note
from gradewell.workspace.runs.summary_scores import SummaryEvaluator, score_whole

_TRIALS_BEFORE_WARNING = 20

USED: dict[str, Evaluator] = {}
"""The evaluators that this process has run, by fingerprint, to grade a baseline the same way."""


class RunGate(Protocol):
    """What a run needs of a `Gate`."""

    def key_check(
        self, evaluators: Sequence[Evaluator], experiment: StoredExperiment | None
    ) -> list[Watcher]: ...

    def enforce(self, experiment: StoredExperiment, *, show: bool) -> None: ...


@dataclass
class Run:
    """Call `execute` inside `opened`. With no target it only grades."""

    evaluators: list[Evaluator]
    options: RunOptions
    target: LoadedTarget | None = None
    summary_evaluators: list[SummaryEvaluator] = field(default_factory=list)
    judge: object = None
    cache: bool = True
    progress: bool = True
    summary: bool | None = None
    """Whether to print the summary; as `progress` unless given."""
    on_start: Callable[[Any], object] | None = None
    """Called with the experiment before its first trial."""
    gate: RunGate | None = None
    baseline: Baseline | None = None
    """The run whose model calls it replays."""
    bound: list[BoundEvaluator] = field(init=False, default_factory=list)
    """The evaluators with their judges, once it is opened."""
    each_has_graded: bool = field(init=False, default=False)

    def say(self, *lines: str | None) -> None:
        for line in lines:
            if line and self.progress:
                note(line)

    def check_replay(self) -> None:
        """Refuse what can't run offline, and say if there is nothing to replay."""
        if self.options.offline and not self.cache:
            raise BadInput("--no-cache asks the judge again, which --offline forbids. Remove one.")
        warning = cache_note()
        if self.baseline is not None:
            is_url = self.target is not None and self.target.loaded is None
            warning = self.baseline.check(offline=self.options.offline, is_url=is_url)
        if warning:
            note(warning, "yellow")

    def check_gate(self, experiment: StoredExperiment | None = None) -> list[Watcher]:
        """Refuse a gate on an unknown key. A summary evaluator's keys are known only at the end."""
        if self.gate is None or self.summary_evaluators:
            return []
        return self.gate.key_check(self.evaluators, experiment)

    @asynccontextmanager
    async def opened(self, store: Store) -> AsyncIterator[None]:
        """Open the judges, with their cache in this store. Do this before creating an experiment,
        so that a judge which can't work leaves none behind."""
        self._cache_store, self.judge_cache = store, JudgeCache(store, reuse=self.cache)
        concurrency = self.options.max_concurrency
        cache, offline = RecordedVerdicts(self.judge_cache), self.options.offline
        judges = Judges(default=self.judge, ceiling=concurrency, cache=cache, offline=offline)
        try:
            self.bound = [bind(evaluator, judges) for evaluator in self.evaluators]
            for each in self.bound:
                chosen = self.judge if each.evaluator.judge is None else each.evaluator.judge
                USED[each.grader.fingerprint] = replace(each.evaluator, judge=chosen)
            for judge in dict.fromkeys(each.judge for each in self.bound if each.judge):
                await judge.prepare()
            if self.target is not None:
                with self.options.prompts.preparing():
                    await self.target.aopen()
            yield
        finally:
            await judges.aclose()
            if self.target is not None:
                await self.target.aclose()

    async def execute(
        self,
        experiment: StoredExperiment,
        jobs: Iterator[Job],
        total: int,
        watchers: Sequence[Watcher] = (),
        ending: ExperimentState = "finished",
    ) -> str | None:
        """Returns why it stopped early, if it did. However it ends, what was done is stored."""
        store, record = experiment.store, experiment.record
        watchers = [*self.check_gate(experiment), *watchers]
        with lock_experiment(store, record), _saying_how_to_resume(experiment):
            record.state = "running"
            update_experiment(store, record)
            # Grading alone leaves no trial missing, and what it did not reach shows as ungraded.
            unfinished: ExperimentState = "interrupted" if self.target else ending
            record.state, started = unfinished, time.perf_counter()
            try:
                if self.on_start is not None:
                    self.on_start(experiment)
                with Writer(store, record) as writer:
                    self.judge_cache.writer = writer if store is self._cache_store else None
                    reason = await self._schedule(experiment, writer, jobs, total, watchers)
                if reason == DECIDED:
                    # The trials in progress may have been the last.
                    skipped_some = not_run(experiment.results()).any()
                    reason, ending = None, "stopped_early" if skipped_some else ending
                record.state = unfinished if reason else ending
            finally:
                record.duration += time.perf_counter() - started if self.target else 0.0
                experiment.record = record
                update_experiment(store, record)
        return reason

    async def _schedule(
        self,
        experiment: StoredExperiment,
        writer: Writer,
        jobs: Iterator[Job],
        total: int,
        watchers: Sequence[Watcher],
    ) -> str | None:
        store, record = experiment.store, experiment.record

        @cache
        def any_example_has(part: str, name: str | None) -> bool:
            with store.read() as connection:
                plan, _ = read_plan(connection, experiment.record)
            return has_field(store, plan, part, name)

        if self.baseline is not None:
            self.baseline.pair_with(experiment)
        provenance = Provenance(store, record)

        def on_read(versions: FileVersions) -> None:
            provenance.note(versions)
            writer.set_settings(record.settings)

        usage = Usage(record, self.options.prompts)

        def on_prompts(uses: Sequence[PromptUse]) -> None:
            if usage.note(uses):
                writer.set_settings(record.settings)

        if self.target is not None:
            watchers = [*watchers, *_unused_prompt_warning(record, self.options)]
            on_read(self.target.files.new_versions())
            for each in self.bound:
                writer.add_grader(each.grader)
        with Progress(total, quiet=not self.progress) as progress:
            on_graded = progress.note if self.progress else None
            scheduler = Scheduler(
                self.bound,
                self.options,
                writer,
                any_example_has,
                watchers,
                on_read,
                on_graded,
                self.baseline,
                replays_gradings=self.cache,
            )
            scheduler.warn = lambda text: note(text, "yellow")
            scheduler.on_prompts = on_prompts
            await scheduler.run(self.target, jobs)
        if provenance.mixed:
            changed = listed(sorted(provenance.mixed))
            note(
                f"{changed} changed during the run, so its trials come from two versions.", "yellow"
            )
        if scheduler.refused:
            way_out = (
                ""
                if self.options.retry_trials
                else " They were not run again, as that could repeat a side effect. If the target "
                "has none, add --retry-trials."
            )
            missing = f"Trials that a rate limit left missing: {scheduler.refused:,}."
            note(f"{missing}{way_out} {resume_hint(experiment)}", "yellow")
        self.each_has_graded = scheduler.each_has_graded
        if self.summary_evaluators and scheduler.stopped_because in (None, DECIDED):
            await score_whole(experiment, self.summary_evaluators, writer)
        return scheduler.stopped_because


def _unused_prompt_warning(record: ExperimentRecord, options: RunOptions) -> list[Watcher]:
    """Warn early. It does not stop the run, since only some examples may need the prompt."""
    done = count(1)

    def watch(trial: Trial) -> None:
        is_due = trial.status is Status.DONE and next(done) == _TRIALS_BEFORE_WARNING
        if is_due and (why := why_unused(record)):
            note(f"After {_TRIALS_BEFORE_WARNING} trials: {why}", "yellow")

    return [watch] if options.prompts.chosen else []


@contextmanager
def _saying_how_to_resume(experiment: StoredExperiment) -> Iterator[None]:
    try:
        yield
    except (asyncio.CancelledError, KeyboardInterrupt):
        note(f"Interrupted; what was done is kept. {resume_hint(experiment)}", "yellow")
        raise
    except StoreError as error:
        raise StoreError(f"{error}\nWhat was stored is kept. {resume_hint(experiment)}") from error
