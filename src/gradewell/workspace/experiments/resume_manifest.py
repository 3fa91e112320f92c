"""The resume manifest: what `resume` needs to load an experiment's code again.

A manifest is a file on this machine, never a row in the store: others may write to a shared store,
and what they write must not decide what runs here.
"""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from gradewell.engine.file_reads import version_of
from gradewell.engine.targets import Endpoint
from gradewell.engine.targets.endpoint import is_url
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.grading import as_evaluators
from gradewell.files.writing import replacing
from gradewell.records.errors import BadInput, listed
from gradewell.records.secrets import HIDDEN, as_variables, is_secret_name, redact
from gradewell.records.values import Fields, dumps, loads
from gradewell.workspace.experiments.experiment import StoredExperiment

_FOLDER = "resume_manifests"


@dataclass
class ResumeManifest:
    folder: str = "."
    """Where the run started, from the project's folder."""
    target: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    node: str | None = None
    parameters: Fields = field(default_factory=dict)
    evaluators: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By key: its `-e` text, and the run's judge."""
    summary_evaluators: list[str] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)
    """The `file.py:name` of each run option that is code."""
    files: dict[str, str] = field(default_factory=dict)
    """A hash of each module. Only the first release wrote it: now the experiment has them."""

    def set_target(self, target: object) -> None:
        """Save the target. A secret is saved as the name of its variable, or not at all."""
        if isinstance(target, str) and is_url(target):
            target = Endpoint(target)
        if isinstance(target, Endpoint):
            self.target = as_variables(target.url)
            for name, given in target.headers.items():
                value = as_variables(given)
                self.headers[name] = HIDDEN if is_secret_name(name) and "${" not in value else value
        elif isinstance(target, str):
            self.target = target

    def load_target(self, headers: dict[str, str]) -> object:
        if hidden := [name for name, value in self.parameters.items() if HIDDEN in dumps(value)]:
            raise BadInput(
                f"The parameter {listed(hidden)} held a secret, which was not saved, so it can't "
                "be resumed. Have the target read it from the environment."
            )
        if self.target is None or not is_url(self.target):
            return self.target
        if HIDDEN in self.target:
            raise BadInput(
                "The target's URL held a secret, which was not saved, so it can't be resumed. "
                "Write the secret as ${VARIABLE} in the URL of the next one."
            )
        replaced = {name.lower() for name in headers}
        saved = {name: text for name, text in self.headers.items() if name.lower() not in replaced}
        if hidden := [name for name, value in saved.items() if HIDDEN in value]:
            raise BadInput(f"The header {listed(hidden)} was not saved. Give it with --header.")
        return Endpoint(self.target, saved | headers)

    def set_evaluators(self, given: object, judge: object) -> None:
        """Save the evaluators that were given as text. Others can't be loaded again."""
        judge = judge or os.environ.get("GRADEWELL_JUDGE") or "embedded"
        for item in given if isinstance(given, list | tuple) else [given]:
            for each in as_evaluators(item):
                self.evaluators.pop(each.key, None)
                if isinstance(item, str) and isinstance(judge, str):
                    self.evaluators[each.key] = item, redact(judge)

    def load_evaluators(self, judge: object = None) -> list[Evaluator]:
        return [
            replace(each, judge=judge or saved_judge) if each.judge is None else each
            for key, (text, saved_judge) in self.evaluators.items()
            for each in as_evaluators(text)
            if each.key == key
        ]

    def changed_files(self) -> list[str]:
        return [path for path, known in self.files.items() if version_of(Path(path)).hash != known]


def new_manifest(experiment: StoredExperiment) -> ResumeManifest:
    return ResumeManifest(str(_shortest(Path.cwd(), experiment.store.folder.parent)))


def read_manifest(experiment: StoredExperiment) -> ResumeManifest | None:
    path = _path_of(experiment)
    return ResumeManifest(**loads(path.read_bytes())) if path.is_file() else None


def save_manifest(experiment: StoredExperiment, manifest: ResumeManifest) -> None:
    if manifest.target or manifest.evaluators:
        experiment.store.local_folder(_FOLDER)
        with replacing(_path_of(experiment)) as draft:
            draft.write_text(dumps(manifest), encoding="utf-8")
    else:
        delete_manifest(experiment)


def delete_manifest(experiment: StoredExperiment) -> None:
    _path_of(experiment).unlink(missing_ok=True)


def enter_folder(experiment: StoredExperiment, manifest: ResumeManifest) -> None:
    """Change to the folder where the run started, so that relative paths work again."""
    folder = experiment.store.folder.parent / manifest.folder
    if not folder.is_dir():
        raise BadInput(f"`{experiment.name}` ran in {folder}, which is gone.")
    os.chdir(folder)


def _path_of(experiment: StoredExperiment) -> Path:
    return experiment.store.folder / _FOLDER / f"{experiment.id}.json"


def _shortest(path: Path, start: Path) -> Path:
    """The relative path if there is one, so that a project can be moved."""
    return path.relative_to(start) if path.is_relative_to(start) else path
