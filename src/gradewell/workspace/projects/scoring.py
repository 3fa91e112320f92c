"""Grades a project's stored traces, and new ones as they arrive."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from gradewell.engine.scheduler import Job, Scheduler
from gradewell.evaluators.evaluator import Evaluator
from gradewell.records.errors import BadInput, StoreError, describe
from gradewell.records.filter import Position
from gradewell.records.period import HOUR
from gradewell.records.project import ProjectRecord
from gradewell.records.score import Score
from gradewell.records.trial import Status, Trial
from gradewell.records.values import digest
from gradewell.reports.progress import Progress
from gradewell.reports.terminal import note
from gradewell.reports.wording import counted, percent
from gradewell.store.bulk import pages
from gradewell.store.database import Store
from gradewell.store.experiments.writer import Writer
from gradewell.store.traces import traffic
from gradewell.store.traces.catalog import last_change
from gradewell.workspace.projects.traces import trials_of
from gradewell.workspace.runs.run import Run

POLL_SECONDS = 1.0
"""A new trace must be unchanged for this long, because its root may arrive before its children."""

_LOOK_BACK = HOUR
_TRACES_AT_ONCE = 50
_UNSEEN_ANSWER = (
    "This trace does not show an answer. If an agent ran, have its instrumentation put the "
    "messages on its spans, as with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY."
)


@dataclass(frozen=True, slots=True)
class Choice:
    """Which traces to grade."""

    sample: float = 1.0
    since: float | None = None
    follow: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.sample, int | float) and 0 < self.sample <= 1):
            raise BadInput(f"The sample is a share above 0 and at most 1, not {self.sample!r}.")

    def takes(self, trace_id: str) -> bool:
        """Only the id decides, so every evaluator and every run samples the same traces."""
        return self.sample == 1 or int(digest(trace_id.encode())[:12], 16) < self.sample * 16**12


@dataclass(slots=True)
class Grading:
    """The counts of a grading. They are updated live, so they are right after an interruption."""

    graded: int = 0
    ungraded: int = 0
    stopped_because: str | None = None
    first_error: str | None = None
    """Why the first ungraded trace has no verdict."""


async def grade_project(
    store: Store, project: ProjectRecord, run: Run, choice: Choice, grading: Grading
) -> None:
    if not run.evaluators:
        raise BadInput(
            f"Name the evaluators to grade each trace of `{project.name}` with, as in -e relevance."
        )
    async with run.opened(store):
        with Writer(store, project) as writer:
            run.judge_cache.writer = writer
            backlog = _Backlog(store, project.pk, run, choice, writer)
            # By default, following starts an hour ago, because grading all traces is costly.
            only_recent = choice.follow and choice.since is None
            changes = range(int((time.time() - _LOOK_BACK) * 1e6) * only_recent, backlog.end())
            if choice.follow:
                await asyncio.sleep(POLL_SECONDS)
            total = sum(1 for _ in backlog.ungraded(changes))
            run.say(_plan(project, choice, total))
            with Progress(None if choice.follow else total, quiet=not run.progress) as progress:
                watchers = [progress.note, lambda trial: _count(grading, trial)]
                scheduler = Scheduler(run.bound, run.options, writer, backlog.has_field, watchers)
                later = backlog.new_jobs(changes.stop) if choice.follow else None
                await scheduler.run(None, backlog.jobs(changes), later)
    grading.stopped_because = scheduler.stopped_because


class _Backlog:
    """The traces that still need grading, as jobs for the scheduler."""

    def __init__(self, store: Store, pk: int, run: Run, choice: Choice, writer: Writer) -> None:
        self._store, self._pk, self._choice, self._writer = store, pk, choice, writer
        self._bound, self._regrade = run.bound, not run.cache
        self._with_spans = any(each.evaluator.needs_spans for each in run.bound)
        self._latest: list[Trial] = []

    def end(self) -> int:
        """The lowest change number that a later change can have."""
        with self._store.read() as connection:
            return last_change(connection, self._pk) + 1

    def ungraded(self, changes: range) -> Iterator[tuple[str, frozenset[str]]]:
        """The chosen traces, each with the graders that have not graded it."""
        after: Position | None = None
        fingerprints, since = [e.grader.fingerprint for e in self._bound], self._choice.since or 0
        while True:
            with self._store.read() as connection:
                if not (rows := traffic.ended_traces(connection, self._pk, since, changes, after)):
                    return
                after, ids = rows[-1], [row[1] for row in rows if self._choice.takes(row[1])]
                kept = [] if self._regrade else ids
                done = {x: traffic.graded_by(connection, self._pk, x, kept) for x in fingerprints}
            for identity in ids:
                if needed := frozenset(each for each in done if identity not in done[each]):
                    yield identity, needed

    def jobs(self, changes: range) -> Iterator[Job]:
        for page in pages(self.ungraded(changes), _TRACES_AT_ONCE):
            needs = dict(page)
            with self._store.read() as connection:
                self._latest = trials_of(
                    connection, list(needs), with_spans=self._with_spans, to_grade=True
                )
            for trial in self._latest:
                if trial.status is Status.FAILED:
                    self._record_failure(trial, needs[trial.id])
                elif trial.outputs is None:
                    needs[trial.id] -= self._record_no_answer(trial, needs[trial.id])
                yield trial, needs[trial.id]

    async def new_jobs(self, start: int) -> AsyncIterator[Iterator[Job]]:
        """Poll for new traces. It keeps polling while the database is down."""
        end = start
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await asyncio.wrap_future(self._writer.stored())
            if self._writer.error is not None:
                raise self._writer.error
            try:
                newest = self.end()
            except StoreError as error:
                note(describe(error), "yellow")
                continue
            if start < end:
                yield self.jobs(range(start, end))
            start, end = end, max(end, newest)

    def has_field(self, part: str, name: str | None) -> bool:
        if part == "reference_outputs":
            raise BadInput(
                "Traces from production have no reference. Grade them with evaluators that need "
                "none, such as `relevance`, `groundedness` or `criteria` with its criteria given."
            )
        return any(name is None or name in getattr(each.example, part) for each in self._latest)

    def _record_failure(self, failed: Trial, needed: frozenset[str]) -> None:
        """Count a failed trace in the sample without grading it. It fails every pass/fail key."""
        for grader in (each.grader for each in self._bound if each.grader.fingerprint in needed):
            unseen = Score(grader.evaluator, None, "No answer.")
            self._writer.add_scores(failed.id, grader, [unseen], again=True)

    def _record_no_answer(self, trial: Trial, needed: frozenset[str]) -> set[str]:
        """Store an error for each grader that reads the answer, and return those graders."""
        readers = [each.grader for each in self._bound if _reads_answer(each.evaluator)]
        for grader in (each for each in readers if each.fingerprint in needed):
            unseen = trial.scores[grader.evaluator] = Score(grader.evaluator, error=_UNSEEN_ANSWER)
            self._writer.add_scores(trial.id, grader, [unseen], again=True)
        trial.outputs = {}
        return {grader.fingerprint for grader in readers}


def _reads_answer(evaluator: Evaluator) -> bool:
    return "outputs" in evaluator.wanted and evaluator.built_in not in ("tool_calls", "retrieval")


def _count(grading: Grading, trial: Trial) -> None:
    errors = [score.error for score in trial.scores.values() if score.error is not None]
    grading.ungraded += bool(errors)
    grading.graded += not errors
    grading.first_error = grading.first_error or next(iter(errors), None)


def _plan(project: ProjectRecord, choice: Choice, total: int) -> str:
    share = f", a sample of {percent(choice.sample)}" if choice.sample < 1 else ""
    then = " Then it follows new ones; Ctrl-C stops." if choice.follow else ""
    return f"{counted(total, 'trace')} of `{project.name}` to grade{share}.{then}"
