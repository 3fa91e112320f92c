"""Builds commands for a user to copy, such as the one to resume."""

from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.resume_manifest import read_manifest
from gradewell.workspace.shell import quoted as quoted


def resume_hint(experiment: StoredExperiment) -> str:
    if experiment.record.origin == "improve":
        return "To go on, run the same `improve` again."
    if read_manifest(experiment) is None:
        return f"To go on, call evaluate(...) again with experiment={experiment.name!r}."
    return f"To go on: gradewell resume {quoted(experiment.name)}"
