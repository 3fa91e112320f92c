"""`gradewell.score`: grades existing outputs, with no call to the target."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gradewell.api.conclusion import conclude
from gradewell.api.experiment import Experiment
from gradewell.engine.options import RunOptions
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.grading import as_evaluators
from gradewell.evaluators.restoring import restored_evaluator
from gradewell.files.examples import Columns, is_file_source
from gradewell.models.bridge import blocking
from gradewell.records.errors import BadInput, listed
from gradewell.records.secrets import redact
from gradewell.reports.wording import counted
from gradewell.store.database import open_store
from gradewell.store.locks import still_running
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.datasets.sources import as_dataset
from gradewell.workspace.experiments.copying import copy_experiment
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.importing import import_results
from gradewell.workspace.experiments.resume_manifest import (
    ResumeManifest,
    new_manifest,
    read_manifest,
    save_manifest,
)
from gradewell.workspace.runs.corrections import (
    graders_of,
    newest_dataset,
    regrading_step,
    undone_by,
)
from gradewell.workspace.runs.run import Run
from gradewell.workspace.runs.scoring import grade_stored
from gradewell.workspace.runs.summary_scores import as_summary_evaluators
from gradewell.workspace.shell import quoted

if TYPE_CHECKING:
    from gradewell.workspace.insights.gates import Gate


async def ascore(
    source: object,
    evaluators: object = None,
    summary_evaluators: Sequence[object] | None = None,
    *,
    data: object = None,
    corrected: bool = False,
    name: str | None = None,
    judge: object = None,
    max_concurrency: int | None = None,
    timeout: float | None = None,
    max_cost: float | None = None,
    cache: bool = True,
    columns: Columns | None = None,
    gate: "Gate | None" = None,
    progress: bool = True,
    summary: bool | None = None,
    on_start: Callable[[Experiment], object] | None = None,
) -> Experiment:
    """Grade stored outputs. The other arguments are those of `evaluate`.

    Args:
        source: An experiment or its name, which gains the new scores; or a file or list of
            results, which becomes an experiment.
        evaluators: By default, those that the experiment was run with from the command line.
        data: Corrected references. The outputs are copied into a new experiment on them.
        corrected: As `data`, with the newest version of the experiment's own dataset. Only the
            trials whose example has changed are graded again, by all of its evaluators.
        name: Copy the outputs into a new experiment of this name, and grade that.
    """
    original = manifest = None
    if isinstance(source, StoredExperiment) or (
        isinstance(source, str) and not is_file_source(source)
    ):
        original = Experiment.load(source)
        manifest = read_manifest(original)
    if corrected and (original is None or data is not None):
        raise BadInput("--corrected needs a stored experiment, and takes the place of --data.")
    options = RunOptions.of(
        None if original is None else original.record.settings,
        max_concurrency=max_concurrency,
        timeout=timeout,
        max_cost=max_cost,
    )
    run = Run(as_evaluators(evaluators), options, None, as_summary_evaluators(summary_evaluators))
    run.judge, run.cache, run.on_start, run.gate = judge, cache, on_start, gate
    run.progress, run.summary = progress, summary
    if original is not None:
        if original.record.state == "running":
            raise still_running(original.record)
        if corrected:
            data = _corrected_dataset(original)
        if corrected or not (run.evaluators or run.summary_evaluators):
            run.evaluators += _saved_evaluators(original, manifest, run, corrected=corrected)
    async with run.opened(original.store if original else open_store()):
        experiment = original or _imported(source, columns, name if data is None else None, run)
        if data is not None or (original and name is not None):
            experiment = _copied(
                experiment, data, columns if original else None, name, run, keeps_scores=corrected
            )
        manifest = manifest or new_manifest(experiment)
        _update_manifest(
            manifest, evaluators, judge, is_copy=experiment is not original and not corrected
        )
        save_manifest(experiment, manifest)
        try:
            reason = await grade_stored(run, experiment, keeps_scores=corrected)
        except BadInput:
            if experiment is not original:
                experiment.delete()
            raise
        return conclude(run, experiment, reason)


score = blocking(ascore)


def _corrected_dataset(original: Experiment) -> Dataset:
    dataset = newest_dataset(original)
    if dataset.version == original.record.dataset_version:
        raise BadInput(
            f"`{dataset.name}` has not changed since `{original.name}` ran. For references that "
            "were corrected in a file, give the file with --data."
        )
    return dataset


def _saved_evaluators(
    original: Experiment, manifest: ResumeManifest | None, run: Run, *, corrected: bool
) -> list[Evaluator]:
    """Those that the run lacks: from this machine's manifest, or else built-ins from the store."""
    results, known = original.results(), {each.key for each in run.evaluators}
    saved = {k: x for k, x in manifest.evaluators.items() if k not in known} if manifest else {}
    found = ResumeManifest(evaluators=saved).load_evaluators(run.judge)
    lacking = []
    for key, grader in graders_of(results).items():
        if key not in known and key not in saved:
            if each := restored_evaluator(grader):
                found.append(replace(each, judge=run.judge or each.judge))
            else:
                lacking.append(key)
    step = regrading_step(original, results) if corrected and lacking else None
    if step and not known and (step.is_python or " -e " in step.text):
        where = "In the script that ran it, call" if step.is_python else "Run"
        raise BadInput(f"{listed(lacking)} must be named to grade again. {where}: {step.text}")
    if not found and not known:
        raise BadInput(
            f"Name the evaluators to grade `{original.name}` with, as in -e correctness."
        )
    if lacking:
        run.say(f"Not graded again, since no evaluator was named for it: {listed(lacking)}.")
    return found


def _imported(source: object, columns: Columns | None, name: str | None, run: Run) -> Experiment:
    experiment, notes = import_results(open_store(), source, columns, name=name)
    run.say(*notes)
    return Experiment.of(experiment)


def _copied(
    original: Experiment,
    data: object,
    columns: Columns | None,
    name: str | None,
    run: Run,
    *,
    keeps_scores: bool,
) -> Experiment:
    dataset = None if data is None else as_dataset(data, columns, original.store)
    if dataset and dataset.record.dataset_pk != original.record.dataset_pk:
        _refuse_undoing(original, dataset, data)
    copy, unmatched = copy_experiment(original, dataset, name, keeps_scores=keeps_scores)
    run.say(*(dataset.notes if dataset else ()))
    run.say(f"The outputs of `{original.name}` are graded as `{copy.name}`; it stays as it was.")
    if unmatched:
        run.say(f"{unmatched:,} of its examples are not in the new data, and are left out.")
    return Experiment.of(copy)


def _refuse_undoing(original: Experiment, dataset: Dataset, data: object) -> None:
    """A file that is not the experiment's own dataset knows nothing of its corrections."""
    is_file = isinstance(data, str | os.PathLike) and is_file_source(os.fspath(data))
    if is_file and (undone := undone_by(original, dataset)):
        home, file = original.record.dataset, str(data)
        raise BadInput(
            f"{file} has the old reference of {counted(undone, 'example')} corrected in `{home}`. "
            "To grade against both the file's changes and those corrections, run:\n"
            f"  gradewell dataset import {quoted(file)} --name {quoted(home)}\n"
            f"  {regrading_step(original, original.results()).text}"
        )


def _update_manifest(
    manifest: ResumeManifest, evaluators: object, judge: object, *, is_copy: bool
) -> None:
    if evaluators:
        if is_copy:
            manifest.evaluators = {}
        manifest.set_evaluators(evaluators, judge)
    elif isinstance(judge, str):
        manifest.evaluators = {
            key: (text, redact(judge)) for key, (text, _) in manifest.evaluators.items()
        }
