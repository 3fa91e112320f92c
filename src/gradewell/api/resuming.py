"""Resumes an experiment: runs and grades only its missing trials."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gradewell.analysis.results import GradingState
from gradewell.api.conclusion import conclude
from gradewell.api.experiment import Experiment
from gradewell.engine.options import RunOptions
from gradewell.engine.scheduler import Job
from gradewell.engine.targets import LoadedTarget, as_target
from gradewell.evaluators.grading import BoundEvaluator
from gradewell.records.errors import BadInput, listed
from gradewell.records.secrets import without_secrets
from gradewell.records.trial import Status
from gradewell.records.values import Fields, as_fields
from gradewell.store.experiments.trials import read_trials
from gradewell.store.locks import still_running
from gradewell.workspace.experiments.provenance import FILES, TARGET_CHANGED, edited_since
from gradewell.workspace.experiments.resume_manifest import (
    enter_folder,
    read_manifest,
    save_manifest,
)
from gradewell.workspace.prompts.usage import scope_for
from gradewell.workspace.runs.replay import replay_settings
from gradewell.workspace.runs.run import Run
from gradewell.workspace.runs.summary_scores import as_summary_evaluators


def saved_run(
    experiment: Experiment, options: RunOptions, headers: dict[str, str], *, force: bool
) -> Run:
    """Load the target and evaluators from the paths that the run saved on this machine."""
    if experiment.record.origin == "pytest":
        raise BadInput(f"`{experiment.name}` is a run of pytest. Run the tests again.")
    if (manifest := read_manifest(experiment)) is None:
        raise BadInput(
            f"`{experiment.name}` was not started by a command on this machine, so its code "
            f"can't be found. Call evaluate(...) again with experiment={experiment.name!r}."
        )
    enter_folder(experiment, manifest)
    if changed := manifest.changed_files():
        _accept_change(experiment, listed(changed), force)
        save_manifest(experiment, replace(manifest, files={}))
    code: Fields = manifest.options
    run = Run([], replace(options, **code, prompts=scope_for(None, experiment.record)))
    # The target comes first, to notice the files that its modules read on import.
    with run.options.prompts.preparing():
        if (target := manifest.load_target(headers)) is not None:
            run.target = as_target(target, node=manifest.node, parameters=manifest.parameters)
    run.evaluators = manifest.load_evaluators()
    run.summary_evaluators = as_summary_evaluators(manifest.summary_evaluators)
    return run


async def resume(experiment: Experiment, run: Run, *, force: bool = False) -> Experiment:
    record, target = experiment.record, run.target
    if record.state == "running":
        raise still_running(record)
    if target is not None:
        _check_target(experiment, target, run, force)
    run.check_replay()
    record.settings |= replay_settings(run.baseline) | {"offline": run.options.offline}
    async with run.opened(experiment.store):
        jobs, total = _missing_jobs(experiment, run.bound, can_run=target is not None)
        experiment.record = record
        run.say(f"{total:,} trials to run or grade." if total else "Nothing is missing.")
        return conclude(run, experiment, await run.execute(experiment, jobs, total))


def _missing_jobs(
    experiment: Experiment, bound: list[BoundEvaluator], can_run: bool
) -> tuple[Iterator[Job], int]:
    results = experiment.results()
    done = results.status == Status.DONE
    by_grader = defaultdict(list)
    for column in results.columns.values():
        by_grader[column.grader.fingerprint].append(column.grading == GradingState.UNGRADED)
    ungraded = {
        each.grader.fingerprint: done & np.any(by_grader[each.grader.fingerprint] or [done], axis=0)
        for each in bound
    }
    missing = np.any([(results.status == Status.MISSING) & can_run, *ungraded.values()], axis=0)
    rows = np.flatnonzero(missing.any(axis=1)).tolist()
    with_spans = any(each.evaluator.needs_spans for each in bound)

    def jobs() -> Iterator[Job]:
        remaining, row, revision = iter(rows), -1, None
        for trial in read_trials(experiment.store, results.experiment, rows, with_spans=with_spans):
            if trial.example.revision != revision:
                row, revision = next(remaining), trial.example.revision
            if missing[cell := (row, trial.repetition)]:
                needed = frozenset(grader for grader, mask in ungraded.items() if mask[cell])
                yield trial, None if trial.status is Status.MISSING else needed

    return jobs(), int(missing.sum())


def _check_target(experiment: Experiment, target: LoadedTarget, run: Run, force: bool) -> None:
    record = experiment.record
    saved, (given, _, parameters) = record.settings, target.origin
    if edited := edited_since(record):
        _accept_change(experiment, listed(edited), force)
        record.settings |= {FILES: saved[FILES] | edited}
    if saved.get("parameters", {}) != without_secrets(as_fields(parameters)):
        _accept_change(experiment, "`parameters`", force)
    if changed := run.options.changed_code(saved):
        _accept_change(experiment, listed(changed), force)
    is_reloaded = isinstance(given, str) and target.name == record.target
    if not target.code:
        if target.name != record.target:
            _accept_change(experiment, "The URL", force)
    elif FILES not in saved:
        if not is_reloaded and not force:
            raise BadInput(
                f"`{experiment.name}` was started by an earlier release, so its target can't be "
                "checked. If it is the same, resume with --force."
            )
    elif saved.get("target_code") != target.code:
        # The same files may hold another value at each import, such as the time.
        if is_reloaded and saved[FILES] and not edited:
            run.say("The target's files are the same, but a value that they set on import is not.")
        # A run that was killed before its first trial may list no files, and has no trial to mix.
        elif not is_reloaded or (experiment.results().status != Status.MISSING).any():
            _accept_change(experiment, f"`{target.name}`", force)
    record.settings |= {"target_code": target.code}


def _accept_change(experiment: Experiment, what: str, force: bool) -> None:
    if not force:
        raise BadInput(
            f"{what} {'have' if '`, ' in what else 'has'} changed since `{experiment.name}` began, "
            "so its trials would come from two versions of the target. Start a new run, or resume "
            "with --force."
        )
    experiment.record.settings |= {TARGET_CHANGED: True}
