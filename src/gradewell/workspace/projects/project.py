"""`gradewell.Project`: reads, grades and prunes a project's traces."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gradewell.analysis.traffic import ProjectReport
from gradewell.models.bridge import blocking
from gradewell.records import project as records
from gradewell.records.errors import NotFound
from gradewell.records.filter import Compare, SpanFilter
from gradewell.records.hiding import hidden_trials
from gradewell.records.period import Moment, moment_of
from gradewell.records.secrets import known_secrets
from gradewell.records.trial import Trial
from gradewell.store.database import Store, open_store
from gradewell.store.traces import projects, pruning, search, traffic
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.experiments.experiment import FAILURES_SHOWN
from gradewell.workspace.projects import traces
from gradewell.workspace.projects.catalog import delete_project
from gradewell.workspace.projects.report import read_report

if TYPE_CHECKING:
    from rich.console import RenderableType

    from gradewell.workspace.projects.scoring import Grading

STEPS_DRAWN = 15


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
        self, since: Moment | None = None, until: Moment | None = None, *, steps: int = 60
    ) -> ProjectReport:
        """The figures of a period, in at most `steps` time steps. The default is all time."""
        start, end = (None if each is None else moment_of(each) for each in (since, until))
        return read_report(self.store, self.record, start, end, steps)

    def failures(self, report: ProjectReport, limit: int = FAILURES_SHOWN) -> list[Trial]:
        """The last traces in the report's period that ended in an error."""
        where = Compare("status", "eq", "error"), Compare("start", "lt", report.total.end)
        wanted = SpanFilter((self.record.pk,), since=report.total.start, where=where)
        with self.store.read() as connection:
            ids = search.find_trace_ids(connection, wanted, 0, limit)
            found = traces.trials_of(connection, ids, with_spans=False)
        return hidden_trials(found, known_secrets())

    def trace(self, trace: str) -> Trial:
        """One trace, with its spans and scores."""
        return hidden_trials([traces.find_trace(self.store, trace)], known_secrets())[0]

    def add_to_dataset(
        self, dataset: str, *trace_ids: str, outputs: object = None, splits: Sequence[str] = ()
    ) -> Dataset:
        """Make examples of traces. `outputs` is their reference, in place of the recorded one."""
        return traces.add_traces(self.store, dataset, trace_ids, outputs, splits)

    async def ascore(
        self,
        evaluators: object,
        *,
        sample: float = 1.0,
        since: Moment | None = None,
        follow: bool = False,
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
            grading: The counts to update, so that the caller has them after an interruption.
        """
        from gradewell.engine.options import RunOptions
        from gradewell.evaluators.grading import as_evaluators
        from gradewell.workspace.projects.scoring import Choice, Grading, grade_project
        from gradewell.workspace.runs.run import Run

        choice = Choice(sample, None if since is None else moment_of(since), follow)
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


def projects_in_use(store: Store | None = None) -> list[tuple[Project, int, float | None]]:
    """The projects with their sizes, newest first. An empty default project is left out."""
    sized = ((each, *each.size()) for each in Project.all(store=store))
    return [each for each in sized if each[1] or each[0].name != records.DEFAULT_PROJECT]
