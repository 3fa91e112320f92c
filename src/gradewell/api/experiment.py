"""`gradewell.Experiment`: a stored experiment that can be drawn, exported and deleted."""

import os
from typing import TYPE_CHECKING, Any

from gradewell.analysis.results import Results
from gradewell.workspace.experiments.deleting import delete_experiment
from gradewell.workspace.experiments.experiment import FAILURES_SHOWN, StoredExperiment

if TYPE_CHECKING:
    from rich.console import RenderableType

    from gradewell.analysis.comparisons.perturbed import PerturbationResult
    from gradewell.workspace.insights.gates import Gate


class Experiment(StoredExperiment):
    """The trials of one target on one dataset version. Every method reads the store again."""

    stop_reason: str | None = None
    """Why the run that returned this object stopped before its end, such as its cost limit."""

    def draw(
        self,
        results: Results | None = None,
        failures: int = FAILURES_SHOWN,
        *,
        pattern: bool = True,
    ) -> "RenderableType":
        """The summary for a terminal: `rich.print(experiment)`."""
        from gradewell.workspace.insights.reporting import summary_report

        return summary_report(self, results or self.results(), failures, pattern=pattern)

    __rich__ = draw

    def perturbation(self) -> "PerturbationResult | None":
        """What `perturb=` did to the agent and its scores. None if the run was not perturbed."""
        from gradewell.workspace.insights.perturbation import perturbation_of

        return perturbation_of(self, self.results())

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
