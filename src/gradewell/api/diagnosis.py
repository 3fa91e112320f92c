"""`gradewell.diagnose`: finds what failures share, and asks an LLM for a suggestion."""

from typing import TYPE_CHECKING, Any, overload

from gradewell.models.bridge import wait_for
from gradewell.records.errors import BadInput
from gradewell.workspace.insights.comparing import Source, open_experiment
from gradewell.workspace.insights.diagnosing import TRIALS_READ, Diagnosis, examine
from gradewell.workspace.insights.suggesting import add_suggestion
from gradewell.workspace.projects.project import Project

if TYPE_CHECKING:
    from gradewell.workspace.projects.diagnosing import ProjectDiagnosis


@overload
def diagnose(
    experiment: Source, key: str | None = ..., *, judge: object = ..., most_trials: int | None = ...
) -> Diagnosis: ...
@overload
def diagnose(
    experiment: Project, key: str | None = ..., *, most_trials: int | None = ..., **of: Any
) -> "ProjectDiagnosis": ...
def diagnose(
    experiment: Source | Project,
    key: str | None = None,
    *,
    judge: object = None,
    most_trials: int | None = None,
    **of: Any,
) -> "Diagnosis | ProjectDiagnosis":
    """Find what the failures share that the passes don't.

    Args:
        experiment: An experiment, its name, id or tag, or a file that it was exported to. Or a
            project or its name, with the period and filters of `Project.diagnose`.
        key: The score to explain; the first pass/fail score with a failure unless given.
        judge: If it is an LLM, it also groups an experiment's failures and suggests a change.
            GRADEWELL_JUDGE unless given.
        most_trials: A larger experiment is sampled.
    """
    source = (Project.find(experiment) if isinstance(experiment, str) else None) or experiment
    if isinstance(source, Project):
        if judge is not None:
            raise BadInput("A project's diagnosis takes no `judge`. Leave that out.")
        return source.diagnose(key=key, most_traces=most_trials, **of)
    if of:
        raise BadInput(f"An experiment's diagnosis takes no `{next(iter(of))}`. Leave that out.")
    most = TRIALS_READ if most_trials is None else most_trials
    diagnosis = examine(open_experiment(source), key, most_trials=most)
    if diagnosis.failures:
        wait_for(add_suggestion(diagnosis, judge))
    return diagnosis
