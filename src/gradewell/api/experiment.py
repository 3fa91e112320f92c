"""`gradewell.Experiment`: a stored experiment that can be drawn, exported and deleted."""

import os
from typing import TYPE_CHECKING, Any

from gradewell.analysis.results import Results
from gradewell.analysis.summaries.summary import failing_cells, summarize
from gradewell.workspace.experiments.deleting import delete_experiment
from gradewell.workspace.experiments.experiment import FAILURES_SHOWN, StoredExperiment

if TYPE_CHECKING:
    from rich.console import RenderableType

    from gradewell.workspace.insights.gates import Gate


class Experiment(StoredExperiment):
    """The trials of one target on one dataset version. Every method reads the store afresh."""

    def draw(
        self,
        results: Results | None = None,
        failures: int = FAILURES_SHOWN,
        *,
        pattern: bool = True,
    ) -> "RenderableType":
        """The summary for a terminal: `rich.print(experiment)`."""
        from gradewell.reports.summary import FLAKY_SHOWN, draw_summary

        results = results or self.results()
        summary = summarize(results)
        flaky = {each for score in summary.scores.values() for each in score.flaky[:FLAKY_SHOWN]}
        ids = results.example_keys().ids if flaky else []
        cells = [(row, 0) for row, identity in enumerate(ids) if identity in flaky]
        examples = {trial.example_id: trial.example for trial in self.trials_at(results, cells)}
        shared = None
        failed = (s.graded - s.passed for s in summary.scores.values() if s.passed is not None)
        if pattern and max(failed, default=0) > 1:
            from gradewell.workspace.insights.diagnosing import at_a_glance

            shared = at_a_glance(self, results)
        first_failures = self.trials_at(results, failing_cells(results, failures))
        return draw_summary(summary, first_failures, examples, shared)

    __rich__ = draw

    def _repr_html_(self) -> str:
        from gradewell.workspace.export.html import notebook_experiment

        return notebook_experiment(self)

    def to_pandas(self) -> Any:
        """A row for each trial, under the column names that LangSmith uses."""
        from gradewell.workspace.export.files import as_frame

        return as_frame(self)

    def export(
        self, path: str | os.PathLike[str], *, gate: "Gate | None" = None, force: bool = False
    ) -> None:
        """Write it in the format that the file's suffix names. `.md` and `.xml` report a gate.

        Without `force`, the only file that it replaces is an earlier export, unchanged since.
        """
        from gradewell.workspace.export.files import export

        export(self, path, gate, force=force)

    def delete(self) -> None:
        delete_experiment(self)
