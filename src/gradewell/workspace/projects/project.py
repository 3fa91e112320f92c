"""`gradewell.Project`: reads, grades and prunes a project's traces."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Unpack

from gradewell.analysis.outcomes import Rows
from gradewell.analysis.traffic import ProjectReport
from gradewell.analysis.traffic_groups import ProjectBreakdown
from gradewell.models.bridge import blocking
from gradewell.records import project as records
from gradewell.records.errors import BadInput, NotFound
from gradewell.records.hiding import hidden_trials
from gradewell.records.period import Moment, duration_of, moment_of
from gradewell.records.secrets import known_secrets
from gradewell.records.thread import DEFAULT_IDLE, ThreadSummary
from gradewell.records.trace_filter import Filters, TraceFilter
from gradewell.records.trial import Trial
from gradewell.store.database import Store, open_store
from gradewell.store.traces import projects, pruning, traffic
from gradewell.store.traces.threads import ThreadFilter
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.experiments.experiment import FAILURES_SHOWN
from gradewell.workspace.projects import traces as stored_traces
from gradewell.workspace.projects.breakdown import GROUPS_SHOWN, break_down
from gradewell.workspace.projects.catalog import delete_project
from gradewell.workspace.projects.report import report_on
from gradewell.workspace.projects.searching import WHOLE, Effort
from gradewell.workspace.projects.selection import NEWEST_FIRST, Selection, select_traces
from gradewell.workspace.projects.threads import Thread, list_threads, read_thread
from gradewell.workspace.projects.verdicts import add_verdicts, verdicts_of

if TYPE_CHECKING:
    from rich.console import RenderableType

    from gradewell.workspace.projects.diagnosing import ProjectDiagnosis
    from gradewell.workspace.projects.scoring import Grading

STEPS_DRAWN = 15
_POLL_SECONDS = 0.5


class Project:
    """Traces from production. Every method reads the store again."""

    def __init__(self, store: Store, record: records.ProjectRecord) -> None:
        self.store = store
        self.record = record

    @classmethod
    def load(cls, reference: str, *, store: Store | None = None) -> "Project":
        """The project with this name or id."""
        store = store or open_store(create=False)
        return cls(store, projects.find_project(store, reference))

    @classmethod
    def find(cls, reference: str) -> "Project | None":
        """The project with this name or id, or None."""
        try:
            return cls.load(reference)
        except NotFound:
            return None

    @classmethod
    def wait_for(cls, reference: str) -> "Project":
        """The project with this name, once its first trace has arrived."""
        while (found := cls.find(reference)) is None:
            time.sleep(_POLL_SECONDS)
        return found

    @classmethod
    def all(cls, *, store: Store | None = None) -> list["Project"]:
        """All projects, newest first."""
        store = store or open_store(create=False)
        return [cls(store, record) for record in projects.list_projects(store)]

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def id(self) -> str:
        return self.record.id

    def size(self) -> tuple[int, float | None]:
        """The number of traces, and the start of the last one."""
        with self.store.read() as connection:
            return traffic.size_of(connection, self.record.pk)

    def report(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        steps: int = 60,
        **filters: Unpack[Filters],
    ) -> ProjectReport:
        """The figures of a period, in at most `steps` time steps. The default is all time.

        The filters are `user`, `tag`, `model`, `tool`, `failed_tool`, `prompt`, `thread`, `error`,
        `metadata` (a dict), `search`, and `only`, which names an outcome such as `disliked`.
        """
        with self.selected(TraceFilter.of(since, until, filters)) as found:
            return report_on(found, steps)

    def breakdown(
        self,
        by: str,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        limit: int = GROUPS_SHOWN,
        **filters: Unpack[Filters],
    ) -> ProjectBreakdown:
        """The figures of the `limit` largest groups. `by` names a filter, or a metadata key."""
        with self.selected(TraceFilter.of(since, until, filters)) as found:
            return break_down(found, by, limit)

    def traces(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        limit: int = 100,
        sort: str = NEWEST_FIRST,
        **filters: Unpack[Filters],
    ) -> list[Trial]:
        """The first traces that match, with their scores and feedback. `trace` adds the spans.

        Args:
            sort: `start`, `latency`, `cost`, `tokens`, `steps` or `score:KEY`. After `-`, the
                highest are first.
        """
        if not isinstance(limit, int) or limit < 0:
            raise BadInput(f"`limit` must be a whole number of traces, not {limit!r}.")
        effort = Effort(limit) if sort == NEWEST_FIRST else WHOLE
        with self.selected(TraceFilter.of(since, until, filters), effort) as found:
            return listed_traces(found, found.ordered(sort, limit))

    def failures(
        self, report: ProjectReport, limit: int = 100, **filters: Unpack[Filters]
    ) -> list[Trial]:
        """The last traces in the report's period that ended in an error."""
        if not (limit and report.total.errors):
            return []
        with self.selected(TraceFilter.of(report.total.start, report.total.end, filters)) as found:
            errors = found.take(found.showing("errors"))
            return listed_traces(errors, errors.ordered(NEWEST_FIRST, limit))

    def diagnose(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        key: str | None = None,
        against: Moment | tuple[Moment | None, Moment | None] | None = None,
        most_traces: int | None = None,
        **filters: Unpack[Filters],
    ) -> "ProjectDiagnosis":
        """Find what the failed or disliked traces share. With `since`, also find what changed.

        Args:
            key: `error`, `disliked`, `label`, or a score's or feedback's key. Default: each that
                has a failure.
            against: The start of the earlier period, or its start and end. Default: the period of
                the same length that ends at `since`.
            most_traces: How many traces to read for each comparison. More are sampled.
        """
        from gradewell.workspace.projects.diagnosing import TRACES_READ, diagnose_project

        ends = against if isinstance(against, tuple) else (against, None)
        start, end = (None if each is None else moment_of(each) for each in ends)
        wanted = TraceFilter.of(since, until, filters)
        most = TRACES_READ if most_traces is None else most_traces
        return diagnose_project(self.store, self.record, wanted, key, (start, end), most)

    @contextmanager
    def selected(self, wanted: TraceFilter, effort: Effort = WHOLE) -> Iterator[Selection]:
        with self.store.read() as connection:
            yield select_traces(connection, self.record, wanted, effort)

    def trace(self, trace: str) -> Trial:
        """One trace, with its spans, scores, labels and feedback."""
        found = stored_traces.find_trace(self.store, trace)
        with self.store.read() as connection:
            sent = verdicts_of(connection, self.record, [found.id])[found.id]
        found.scores |= sent
        return hidden_trials([found], known_secrets())[0]

    def add_to_dataset(
        self,
        dataset: str,
        *trace_ids: str,
        outputs: object = None,
        splits: Sequence[str] = (),
        scenario: bool = False,
    ) -> Dataset:
        """Make examples of traces, each with the earlier turns of its thread.

        `outputs` is their reference, in place of the recorded one. With `scenario`, they are for a
        simulated user.
        """
        from gradewell.workspace.projects.examples import add_traces

        return add_traces(self.store, dataset, trace_ids, outputs, splits, as_scenario=scenario)

    def threads(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        show: str = "all",
        sort: str = "last",
        limit: int = 50,
        offset: int = 0,
    ) -> list[ThreadSummary]:
        """The conversations with a turn in the period.

        Args:
            show: `all`, or those with a turn that `failed`, was `disliked` or has `errors`.
            sort: `last`, `turns` or `cost`, highest first.
        """
        if limit < 1 or offset < 0:
            raise BadInput("The limit must be 1 or more, and the offset 0 or more.")
        start = 0.0 if since is None else moment_of(since)
        wanted = ThreadFilter(start, math.inf if until is None else moment_of(until), show, sort)
        return list_threads(self.store, self.record, wanted, offset, limit)

    def thread(self, thread_id: str) -> Thread:
        """One conversation, with its turns, cost and scores."""
        return read_thread(self.store, self.record, thread_id)

    def add_threads_to_dataset(
        self,
        dataset: str,
        *thread_ids: str,
        outputs: object = None,
        splits: Sequence[str] = (),
        scenario: bool = False,
    ) -> Dataset:
        """Make examples that play each thread's turns again, or scenarios for a simulated user."""
        from gradewell.workspace.projects.examples import add_threads

        return add_threads(
            self.store, dataset, self.record, thread_ids, outputs, splits, as_scenario=scenario
        )

    async def ascore(
        self,
        evaluators: object,
        *,
        sample: float = 1.0,
        since: Moment | None = None,
        follow: bool = False,
        threads: bool = False,
        idle: str | float | timedelta = DEFAULT_IDLE,
        judge: object = None,
        max_concurrency: int | None = None,
        timeout: float | None = None,
        max_cost: float | None = None,
        cache: bool = True,
        progress: bool = True,
        grading: "Grading | None" = None,
    ) -> "Grading":
        """Grade the traces that these evaluators have not graded. Limits are as in `evaluate`.

        Args:
            sample: The share of traces to grade.
            since: Only the traces that started after this time.
            follow: Keep grading new traces until cancelled or out of budget. Without `since`, it
                starts with the traces that arrived in the last hour.
            threads: Grade whole threads in place of single traces, and again if one goes on.
            idle: How long a thread must have had no turn: seconds, or a length such as `10min`.
            grading: The counts to update, so that the caller has them after an interruption.
        """
        from gradewell.engine.options import RunOptions
        from gradewell.evaluators.grading import as_evaluators
        from gradewell.workspace.projects.backlog import Choice
        from gradewell.workspace.projects.scoring import Grading, grade_project
        from gradewell.workspace.runs.run import Run

        start = None if since is None else moment_of(since)
        choice = Choice(sample, start, follow, duration_of(idle) if threads else None)
        options = RunOptions.of(max_concurrency=max_concurrency, timeout=timeout, max_cost=max_cost)
        run = Run(as_evaluators(evaluators), options, judge=judge, cache=cache, progress=progress)
        await grade_project(self.store, self.record, run, choice, grading := grading or Grading())
        return grading

    score = blocking(ascore)

    def prune(self, older_than: Moment, *, dry_run: bool = False) -> int:
        """Delete older traces with their scores and feedback, and return how many there were."""
        act = pruning.count_before if dry_run else pruning.delete_before
        return act(self.store, self.record.pk, moment_of(older_than))

    def delete(self) -> None:
        delete_project(self.store, self.record)

    def draw(
        self, report: ProjectReport | None = None, failures: int = FAILURES_SHOWN
    ) -> "RenderableType":
        """The report for a terminal: `rich.print(project)`."""
        from gradewell.reports.project import draw_project

        report = report or self.report(steps=STEPS_DRAWN)
        return draw_project(report, self.failures(report, failures))

    __rich__ = draw

    def __repr__(self) -> str:
        return f"<Project {self.name!r}>"


def listed_traces(found: Selection, rows: Rows) -> list[Trial]:
    """These traces with their scores, labels and feedback, and with credentials hidden."""
    listed = stored_traces.trials_of(found.connection, found.ids(rows), with_spans=False)
    add_verdicts(found.connection, found.project, listed)
    return hidden_trials(listed, known_secrets())


def projects_in_use(store: Store | None = None) -> list[tuple[Project, int, float | None]]:
    """The projects with their sizes, newest first. An empty default project is left out."""
    sized = ((each, *each.size()) for each in Project.all(store=store))
    return [each for each in sized if each[1] or each[0].name != records.DEFAULT_PROJECT]
