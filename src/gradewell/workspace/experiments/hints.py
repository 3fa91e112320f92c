"""Builds commands for a user to copy, such as the one to resume."""

import os
import shlex
import subprocess

from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.resume_manifest import read_manifest


def quoted(word: str) -> str:
    return subprocess.list2cmdline([word]) if os.name == "nt" else shlex.quote(word)


def resume_hint(experiment: StoredExperiment) -> str:
    if experiment.record.origin == "improve":
        return "To go on, run the same `improve` again."
    if read_manifest(experiment) is None:
        return f"To go on, call evaluate(...) again with experiment={experiment.name!r}."
    return f"To go on: gradewell resume {quoted(experiment.name)}"
