"""`gradewell tag` and `delete`"""

from gradewell.api.experiment import Experiment
from gradewell.cli.options import ExperimentName
from gradewell.cli.output import Yes, confirm_deletion
from gradewell.records.errors import listed
from gradewell.records.trial import Status
from gradewell.reports.terminal import note
from gradewell.reports.wording import counted
from gradewell.workspace.projects.project import Project


def tag(experiment: ExperimentName, tag: str, /, *, remove: bool = False) -> None:
    """Give an experiment another name, such as `baseline`.

    Args:
        tag: The tag. If another experiment has it, it moves to this one.
        remove: Remove the tag instead.
    """
    found = Experiment.load(experiment)
    if remove:
        found.untag(tag)
    else:
        found.tag(tag)
    note(f"`{found.name}` is {'no longer ' if remove else ''}tagged `{tag}`.")


def delete(experiment: ExperimentName, /, *more: str, yes: Yes = False) -> None:
    """Delete experiments or projects, with their trials, traces and scores. Datasets are kept.

    Args:
        more: More experiments or projects.
    """
    found = [Project.find(name) or Experiment.load(name) for name in (experiment, *more)]
    found = list({each.id: each for each in found}.values())
    confirm_deletion(lambda: list(map(_contents, found)), yes=yes)
    for each in found:
        each.delete()
        note(f"Deleted `{each.name}`.")


def _contents(each: Experiment | Project) -> str:
    if isinstance(each, Project):
        return f"the project `{each.name}`: {counted(each.size()[0], 'trace')}"
    results = each.results()
    trials = counted(int((results.status != Status.MISSING).sum()), "trial")
    labels = f" and {counted(len(results.labels), 'label')}" if results.labels else ""
    tags = f", tagged {listed(each.record.tags)}" if each.record.tags else ""
    return f"the experiment `{each.name}`{tags}: {trials}{labels}"
