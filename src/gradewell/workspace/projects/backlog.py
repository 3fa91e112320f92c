"""The traces of a project that still need grading, as jobs for the scheduler."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from gradewell.engine.scheduler import Job
from gradewell.evaluators.evaluator import Evaluator
from gradewell.records.errors import BadInput, StoreError, describe
from gradewell.records.filter import Position
from gradewell.records.score import Score
from gradewell.records.trial import Status, Trial
from gradewell.records.values import digest
from gradewell.reports.terminal import note
from gradewell.store.bulk import pages
from gradewell.store.database import Store
from gradewell.store.experiments.writer import Writer
from gradewell.store.traces import traffic
from gradewell.store.traces.catalog import last_change
from gradewell.workspace.projects.traces import trials_of
from gradewell.workspace.runs.run import Run

_TRACES_AT_ONCE = 50
_UNSEEN_ANSWER = (
    "This trace does not show an answer. If an agent ran, have its instrumentation capture "
    "messages (see OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT), and export its logs too."
)


@dataclass(frozen=True, slots=True)
class Choice:
    """Which traces, or threads, to grade."""

    sample: float = 1.0
    since: float | None = None
    follow: bool = False
    idle: float | None = None
    """If set, whole threads are graded, once they have had no turn for this many seconds."""

    def __post_init__(self) -> None:
        if not (isinstance(self.sample, int | float) and 0 < self.sample <= 1):
            raise BadInput(f"The sample is a share above 0 and at most 1, not {self.sample!r}.")

    @property
    def unit(self) -> str:
        return "trace" if self.idle is None else "thread"

    def takes(self, trace_id: str) -> bool:
        """Only the id decides, so every evaluator and every run samples the same traces."""
        return self.sample == 1 or int(digest(trace_id.encode())[:12], 16) < self.sample * 16**12


class Backlog:
    """The traces that still need grading, as jobs for the scheduler."""

    def __init__(self, store: Store, pk: int, run: Run, choice: Choice, writer: Writer) -> None:
        self._store, self._pk, self._choice, self._writer = store, pk, choice, writer
        self._bound, self._regrade = run.bound, not run.cache
        self._with_spans = any(each.evaluator.needs_spans for each in run.bound)
        self._fingerprints = [each.grader.fingerprint for each in run.bound]
        self._latest: list[Trial] = []
        self.waiting: dict[str, float] = {}
        """By id, when each one that can't be graded yet will be due."""

    def finish(self, trial: Trial) -> None:
        """Called once a job is graded."""

    def end(self) -> int:
        """The lowest change number that a later change can have."""
        with self._store.read() as connection:
            return last_change(connection, self._pk) + 1

    def ungraded(self, changes: range) -> Iterator[tuple[str, frozenset[str]]]:
        """The chosen traces, each with the graders that have not graded it."""
        after: Position | None = None
        fingerprints, since = self._fingerprints, self._choice.since or 0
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
            yield from (self._job(trial, needs[trial.id]) for trial in self._latest)

    async def new_jobs(self, start: int, pause: float) -> AsyncIterator[Iterator[Job]]:
        """Poll for new traces. It keeps polling while the database is down."""
        end = start
        while True:
            await asyncio.sleep(pause)
            await asyncio.wrap_future(self._writer.stored())
            if self._writer.error is not None:
                raise self._writer.error
            try:
                newest = self.end()
            except StoreError as error:
                note(describe(error), "yellow")
                continue
            if start < end or min(self.waiting.values(), default=math.inf) <= time.time():
                yield self.jobs(range(start, end))
            start, end = end, max(end, newest)

    def has_field(self, part: str, name: str | None) -> bool:
        if part == "reference_outputs":
            raise BadInput(
                "Traces from production have no reference. Grade them with evaluators that need "
                "none, such as `relevance`, `groundedness` or `criteria` with its criteria given."
            )
        return any(name is None or name in getattr(each.example, part) for each in self._latest)

    def _job(self, trial: Trial, needed: frozenset[str]) -> Job:
        if trial.status is Status.FAILED:
            self._record_failure(trial, needed)
        elif trial.outputs is None:
            readers = {x.grader.fingerprint for x in self._bound if _reads_answer(x.evaluator)}
            self._record_error(trial, needed & readers, _UNSEEN_ANSWER)
            needed -= readers
        return trial, needed

    def _record_failure(self, failed: Trial, needed: frozenset[str]) -> None:
        """Count a failed trace in the sample without grading it. It fails every pass/fail key."""
        for grader in (each.grader for each in self._bound if each.grader.fingerprint in needed):
            unseen = Score(grader.evaluator, None, "No answer.")
            self._writer.add_scores(failed.id, grader, [unseen], again=True)

    def _record_error(self, trial: Trial, fingerprints: frozenset[str], error: str) -> None:
        """Leave the trial ungraded by these graders."""
        for grader in (x.grader for x in self._bound if x.grader.fingerprint in fingerprints):
            ungraded = trial.scores[grader.evaluator] = Score(grader.evaluator, error=error)
            self._writer.add_scores(trial.id, grader, [ungraded], again=True)
        trial.outputs = trial.outputs or {}


def _reads_answer(evaluator: Evaluator) -> bool:
    return "outputs" in evaluator.wanted and evaluator.built_in not in ("tool_calls", "retrieval")
