"""`gradewell resume`"""

from gradewell.api import resuming
from gradewell.api.experiment import Experiment
from gradewell.cli import options
from gradewell.cli.app import Exit
from gradewell.cli.output import OnStart, run_and_report
from gradewell.engine.options import RunOptions
from gradewell.models.bridge import wait_for
from gradewell.workspace.runs.replay import baseline_for, offline_if


def resume(
    experiment: options.ExperimentName = "latest",
    /,
    *,
    force: bool = False,
    retry_trials: options.RetryTrials = False,
    replay: options.Replay = None,
    offline: options.Offline = False,
    headers: options.Headers = None,
    limits: options.LimitOptions = options.NO_LIMITS,
    gates: options.GateOptions = options.NO_GATES,
    spread: options.WorkerOptions = options.NO_WORKERS,
    as_json: options.AsJson = False,
) -> Exit:
    """Finish an experiment: run its missing trials, and grade its ungraded ones.

    Args:
        force: Resume even if the target, or a file that it read, has changed.
    """
    found, gate = Experiment.load(experiment), gates.gate()
    chosen = RunOptions.of(
        found.record.settings,
        max_concurrency=limits.max_concurrency,
        timeout=limits.timeout,
        max_cost=limits.max_cost,
        workers=spread.workers,
        cluster=spread.cluster,
        retry_trials=retry_trials or None,
        offline=offline,
    )

    def work(on_start: OnStart) -> Experiment:
        baseline = baseline_for(replay, offline=offline, resumed=found.record.settings)
        with offline_if(offline, baseline):
            saved = resuming.saved_run(found, chosen, options.parse_headers(headers), force=force)
            saved.cache, saved.summary, saved.on_start = not limits.no_cache, False, on_start
            saved.gate, saved.baseline = gate, baseline
            return wait_for(resuming.resume(found, saved, force=force))

    return run_and_report([work], gate, as_json=as_json)
