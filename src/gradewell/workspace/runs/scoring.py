"""Grades an experiment's stored outputs."""

from gradewell.engine.scheduler import Job
from gradewell.records.trial import Status, Trial
from gradewell.store.experiments.trials import read_trials
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.runs.run import Run


async def grade_stored(
    run: Run, experiment: StoredExperiment, *, keeps_scores: bool = False
) -> str | None:
    """Call it inside `run.opened`. Returns why it stopped early, if it did.

    A verdict on the environment itself is kept, since it could not be made again. With
    `keeps_scores`, so is every score from the same grader.
    """
    state, results = experiment.record.state, experiment.results()
    every = frozenset(each.grader.fingerprint for each in run.bound)
    lasting = {x.grader.fingerprint for x in run.bound if keeps_scores or x.evaluator.is_live}
    graders = {key: column.grader.fingerprint for key, column in results.columns.items()}
    kept = {key: grader for key, grader in graders.items() if grader in lasting}

    def job(trial: Trial) -> Job:
        if not kept:
            return trial, None
        has = {kept[key] for key, x in trial.scores.items() if key in kept and x.error is None}
        return trial, every - has

    with_spans = any(each.needs_spans for each in run.evaluators)
    trials = read_trials(
        experiment.store, experiment.record, with_spans=with_spans, with_scores=bool(kept)
    )
    jobs = (job(trial) for trial in trials if trial.status is Status.DONE)
    total = int((results.status == Status.DONE).sum())
    return await run.execute(experiment, jobs, total, ending=state)
