"""`gradewell.score`: grades existing outputs, with no call to the target."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from gradewell.analysis.results import Results
from gradewell.api.conclusion import conclude
from gradewell.api.experiment import Experiment
from gradewell.engine.options import RunOptions
from gradewell.engine.scheduler import Job
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.grading import as_evaluators
from gradewell.files.examples import Columns, is_file_source
from gradewell.models.bridge import blocking
from gradewell.records.errors import BadInput
from gradewell.records.secrets import redact
from gradewell.records.trial import Status, Trial
from gradewell.store.database import open_store
from gradewell.store.experiments.trials import read_trials
from gradewell.store.locks import still_running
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
from gradewell.workspace.runs.run import Run
from gradewell.workspace.runs.summary_scores import as_summary_evaluators

if TYPE_CHECKING:
    from gradewell.workspace.insights.gates import Gate


async def ascore(
    source: object,
    evaluators: object = None,
    summary_evaluators: Sequence[object] | None = None,
    *,
    data: object = None,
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
        name: Copy the outputs into a new experiment of this name, and grade that.
    """
    original = manifest = None
    if isinstance(source, StoredExperiment) or (
        isinstance(source, str) and not is_file_source(source)
    ):
        original = Experiment.load(source)
        manifest = read_manifest(original)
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
        if not run.evaluators and not run.summary_evaluators:
            run.evaluators = _saved_evaluators(original, manifest, judge)
    async with run.opened(original.store if original else open_store()):
        experiment = original or _imported(source, columns, name if data is None else None, run)
        if data is not None or (original and name is not None):
            experiment = _copied(experiment, data, columns if original else None, name, run)
        manifest = manifest or new_manifest(experiment)
        _update_manifest(manifest, evaluators, judge, is_copy=experiment is not original)
        state, results = experiment.record.state, experiment.results()
        with_spans = any(each.needs_spans for each in run.evaluators)
        live = _graded_live(run, results)
        trials = read_trials(
            experiment.store, experiment.record, with_spans=with_spans, with_scores=bool(live)
        )
        jobs = (_job(trial, run, live) for trial in trials if trial.status is Status.DONE)
        save_manifest(experiment, manifest)
        try:
            total = int((results.status == Status.DONE).sum())
            reason = await run.execute(experiment, jobs, total, ending=state)
        except BadInput:
            if experiment is not original:
                experiment.delete()
            raise
        return conclude(run, experiment, reason)


score = blocking(ascore)


def _graded_live(run: Run, results: Results) -> dict[str, str]:
    """The graders that read the trials' environments before teardown, by score key."""
    live = {each.grader.fingerprint for each in run.bound if each.evaluator.is_live}
    graders = {key: column.grader.fingerprint for key, column in results.columns.items()}
    return {key: grader for key, grader in graders.items() if grader in live}


def _job(trial: Trial, run: Run, live: dict[str, str]) -> Job:
    """A verdict on the environment itself is kept, since it could not be made again."""
    if not live:
        return trial, None
    kept = {live[key] for key, each in trial.scores.items() if key in live and each.error is None}
    return trial, frozenset(each.grader.fingerprint for each in run.bound) - kept


def _saved_evaluators(
    original: Experiment, manifest: ResumeManifest | None, judge: object
) -> list[Evaluator]:
    if manifest is None or not manifest.evaluators:
        raise BadInput(
            f"Name the evaluators to grade `{original.name}` with, as in -e correctness."
        )
    return manifest.load_evaluators(judge)


def _imported(source: object, columns: Columns | None, name: str | None, run: Run) -> Experiment:
    experiment, notes = import_results(open_store(), source, columns, name=name)
    run.say(*notes)
    return Experiment.of(experiment)


def _copied(
    original: Experiment, data: object, columns: Columns | None, name: str | None, run: Run
) -> Experiment:
    dataset = None if data is None else as_dataset(data, columns, original.store)
    copy, unmatched = copy_experiment(original, dataset, name)
    run.say(*(dataset.notes if dataset else ()))
    run.say(f"The outputs of `{original.name}` are graded as `{copy.name}`; it stays as it was.")
    if unmatched:
        run.say(f"{unmatched:,} of its examples are not in the new data, and are left out.")
    return Experiment.of(copy)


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
