"""The steps that a run, a resume and a regrading share."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Protocol

from gradewell.analysis.comparisons.stopping import DECIDED
from gradewell.analysis.outcomes import not_run
from gradewell.engine.file_reads import News
from gradewell.engine.scheduler import Job, Scheduler, Watcher
from gradewell.engine.settings import Limits
from gradewell.engine.targets import Target
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.grading import Bound, bind
from gradewell.models.judges import Judges
from gradewell.records.errors import StoreError, listed
from gradewell.records.experiment import ExperimentState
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
from gradewell.workspace.runs.summary_scores import SummaryEvaluator, score_whole

USED: dict[str, Evaluator] = {}
"""By fingerprint, the evaluators that this process has run, to grade a baseline alike."""


class RunGate(Protocol):
    """What a run needs of a `Gate`."""

    def key_check(
        self, evaluators: Sequence[Evaluator], experiment: StoredExperiment | None
    ) -> list[Watcher]: ...

    def enforce(self, experiment: StoredExperiment, *, show: bool) -> None: ...


@dataclass
class Work:
    """What to do, and how much to say about it."""

    evaluators: list[Evaluator]
    limits: Limits
    target: Target | None = None
    summary_evaluators: list[SummaryEvaluator] = field(default_factory=list)
    judge: object = None
    cache: bool = True
    progress: bool = True
    summary: bool = True
    on_start: Callable[[Any], object] | None = None
    """Called with the experiment that `carry_out` was given."""
    gate: RunGate | None = None

    def say(self, *lines: str | None) -> None:
        for line in lines:
            if line and self.progress:
                note(line)

    def check_gate(self, experiment: StoredExperiment | None = None) -> list[Watcher]:
        """Refuse a gate on an unknown key. A summary evaluator's are known only at the end."""
        if self.gate is None or self.summary_evaluators:
            return []
        return self.gate.key_check(self.evaluators, experiment)

    @asynccontextmanager
    async def prepared(self, store: Store) -> AsyncIterator["Prepared"]:
        """Open the judges first, so that one which can't work leaves no experiment behind."""
        verdicts = JudgeCache(store, reuse=self.cache)
        judges = Judges(default=self.judge, ceiling=self.limits.max_concurrency, cache=verdicts)
        try:
            bound = [bind(evaluator, judges) for evaluator in self.evaluators]
            for each in bound:
                chosen = self.judge if each.evaluator.judge is None else each.evaluator.judge
                USED[each.grader.fingerprint] = replace(each.evaluator, judge=chosen)
            for judge in dict.fromkeys(each.judge for each in bound):
                if judge is not None:
                    await judge.prepare()
            yield Prepared(self, bound, verdicts)
        finally:
            await judges.aclose()
            if self.target is not None:
                await self.target.aclose()


@dataclass
class Prepared:
    work: Work
    bound: list[Bound]
    verdicts: JudgeCache
    each_has_graded: bool = False

    async def carry_out(
        self,
        experiment: StoredExperiment,
        jobs: Iterator[Job],
        total: int,
        watchers: Sequence[Watcher] = (),
        ending: ExperimentState = "finished",
    ) -> str | None:
        """Returns why it stopped short, if it did. However it ends, what was done is stored."""
        store, record, work = experiment.store, experiment.record, self.work
        watchers = [*work.check_gate(experiment), *watchers]
        with lock_experiment(store, record), _saying_how_to_resume(experiment):
            record.state = "running"
            update_experiment(store, record)
            # Grading alone leaves no trial missing, and what it did not reach shows as ungraded.
            cut_short: ExperimentState = "interrupted" if work.target else ending
            record.state, started = cut_short, time.perf_counter()
            try:
                if work.on_start is not None:
                    work.on_start(experiment)
                with Writer(store, record) as self.verdicts.writer:
                    reason = await self._run(
                        experiment, self.verdicts.writer, jobs, total, watchers
                    )
                if reason == DECIDED:
                    # The trials in progress may have been the last.
                    skipped_some = not_run(experiment.results()).any()
                    reason, ending = None, "stopped_early" if skipped_some else ending
                record.state = cut_short if reason else ending
            finally:
                record.duration += time.perf_counter() - started if work.target else 0.0
                experiment.record = record
                update_experiment(store, record)
        return reason

    async def _run(
        self,
        experiment: StoredExperiment,
        writer: Writer,
        jobs: Iterator[Job],
        total: int,
        watchers: Sequence[Watcher],
    ) -> str | None:
        work, store, record = self.work, experiment.store, experiment.record

        @cache
        def any_example_has(part: str, name: str | None) -> bool:
            with store.read() as connection:
                plan, _ = read_plan(connection, experiment.record)
            return has_field(store, plan, part, name)

        provenance = Provenance(store, record)

        def on_read(news: News) -> None:
            provenance.note(news)
            writer.set_settings(record.settings)

        if work.target is not None:
            on_read(work.target.files.news())
            for each in self.bound:
                writer.add_grader(each.grader)
        with Progress(total, quiet=not work.progress) as progress:
            watchers = [progress.note, *watchers] if work.progress else watchers
            run = Scheduler(
                work.target, self.bound, work.limits, writer, any_example_has, watchers, on_read
            )
            await run.work_through(jobs)
        if provenance.mixed:
            changed = listed(sorted(provenance.mixed))
            note(
                f"{changed} changed during the run, so its trials come from two versions.", "yellow"
            )
        if run.refused:
            way_out = (
                ""
                if work.limits.retry_trials
                else " They were not run again, as that could repeat a side effect. If the target "
                "has none, add --retry-trials."
            )
            missing = f"Trials that a rate limit left missing: {run.refused:,}."
            note(f"{missing}{way_out} {resume_hint(experiment)}", "yellow")
        self.each_has_graded = run.each_has_graded
        if work.summary_evaluators and run.stopped_because in (None, DECIDED):
            await score_whole(experiment, work.summary_evaluators, writer)
        return run.stopped_because


@contextmanager
def _saying_how_to_resume(experiment: StoredExperiment) -> Iterator[None]:
    try:
        yield
    except (asyncio.CancelledError, KeyboardInterrupt):
        note(f"Interrupted; what was done is kept. {resume_hint(experiment)}", "yellow")
        raise
    except StoreError as error:
        raise StoreError(f"{error}\nWhat was stored is kept. {resume_hint(experiment)}") from error
