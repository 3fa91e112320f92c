"""Moves a label only when an experiment that used the version passes a gate."""

import shlex
from dataclasses import dataclass

from gradewell.analysis.gates.result import GateResult
from gradewell.analysis.results import Results
from gradewell.records.author import current_author
from gradewell.records.errors import BadInput
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.prompt import PromptVersion, checked_label
from gradewell.store.database import Store
from gradewell.store.prompts.labels import move_label
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.provenance import TARGET_CHANGED
from gradewell.workspace.insights.gates import Gate
from gradewell.workspace.prompts.sources import note_changed
from gradewell.workspace.prompts.usage import experiments_using, used_only, why_unused


@dataclass(frozen=True, slots=True)
class Promotion:
    experiment: StoredExperiment
    results: Results
    gate: GateResult
    """The label moved if this passed."""


def promote(
    store: Store, version: PromptVersion, label: str, gate: Gate, experiment: str | None = None
) -> Promotion:
    """Without `experiment`, the version's newest one is checked, and never its best."""
    label, baseline = checked_label(label), gate.baseline.experiment if gate.baseline else None
    if baseline and used_only(baseline, version):
        raise BadInput(
            f"The baseline `{baseline.name}` used `{version.reference}` itself, so it can't show "
            "that this version is no worse. Name a run of the version in use now."
        )
    if experiment is None:
        found = StoredExperiment(store, _newest(store, version, baseline))
    elif why := _why_unfit(
        (found := StoredExperiment.load(experiment, store=store)).record, version
    ):
        raise BadInput(f"`{found.name}` is no evidence for `{version.reference}`: {why}.")
    result = gate.check(found, results := found.results())
    if result.passed and result.checks:
        against = baseline.name if baseline else None
        move_label(store, version, label, current_author(), found.name, against)
        note_changed(version.name)
    elif result.passed:
        raise BadInput("The gate checks nothing. Give --against, --min or --max.")
    return Promotion(found, results, result)


def _newest(
    store: Store, version: PromptVersion, baseline: ExperimentRecord | None
) -> ExperimentRecord:
    """One on the baseline's dataset comes first."""
    used = experiments_using(store, version.name)
    if fit := [each for each in used if not _why_unfit(each, version)]:
        return next((each for each in fit if baseline and each.dataset == baseline.dataset), fit[0])
    near = [
        f" `{x.name}` does not count: {_why_unfit(x, version)}."
        for x in used
        if used_only(x, version)
    ]
    raise BadInput(
        f"No experiment has tested `{version.reference}`, so the label stays.{''.join(near[:1])} "
        f"Make one: gradewell run DATA TARGET --prompt {shlex.quote(version.reference)}"
    )


def _why_unfit(record: ExperimentRecord, version: PromptVersion) -> str | None:
    if not used_only(record, version) or why_unused(record):
        return "its target did not use that version, or used another one too"
    if record.settings.get("perturb"):
        return "its tool results were disturbed"
    if record.settings.get(TARGET_CHANGED):
        return "its target changed during the run"
    return None
