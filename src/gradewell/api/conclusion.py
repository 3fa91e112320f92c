"""The end of a run: its last checks, its summary and its gate."""

from gradewell.analysis.results import GradingState, Results
from gradewell.api.experiment import Experiment
from gradewell.records.errors import BadInput
from gradewell.records.perturbation import GRADED_BY
from gradewell.records.trial import Status
from gradewell.reports.terminal import err, note
from gradewell.workspace.experiments.hints import resume_hint
from gradewell.workspace.prompts.usage import why_unused
from gradewell.workspace.runs.run import Run


def conclude(run: Run, experiment: Experiment, reason: str | None = None) -> Experiment:
    """Refuse a prompt or evaluator that went unused, print the summary and enforce the gate."""
    show = run.progress if run.summary is None else run.summary
    experiment.stop_reason = reason
    if reason:
        note(f"Stopped: {reason}. {resume_hint(experiment)}", "yellow")
    unused = why_unused(experiment.record) if run.target and not reason else None
    if unused and (experiment.results().status == Status.DONE).any():
        raise BadInput(f"{unused} The trials are kept in `{experiment.name}`.")
    if show or not (reason or run.each_has_graded):
        results = experiment.results()
        if not reason:
            _require_each_applied(run, experiment, results)
        if show:
            err().print(experiment.draw(results))
    if run.gate is not None:
        run.gate.enforce(experiment, show=show)
    return experiment


def _require_each_applied(run: Run, experiment: Experiment, results: Results) -> None:
    done = results.status == Status.DONE
    for each in run.bound:
        columns = [
            column
            for column in results.columns.values()
            if column.grader.fingerprint == each.grader.fingerprint
        ]
        if (
            done.any()
            and columns
            and all(
                (column.grading[done] == GradingState.NOT_APPLICABLE).all() for column in columns
            )
        ):
            if each.evaluator.built_in == GRADED_BY.get(str(run.options.perturb), ""):
                raise BadInput(
                    "No tool result was disturbed in any trial, so this run is no evidence. The "
                    "agent must give its model the results of tool calls; with few of them, raise "
                    f"--perturb-share or --repetitions. The outputs are in `{experiment.name}`."
                )
            raise BadInput(
                f"`{each.evaluator.key}` applies to no trial: it returned NOT_APPLICABLE, or "
                "what it needs is blank in every example. The outputs are kept in "
                f"`{experiment.name}`; fix that and grade them with `gradewell score`."
            )
