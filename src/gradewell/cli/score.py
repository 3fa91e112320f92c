"""`gradewell score`"""

from contextlib import suppress
from pathlib import Path

from gradewell.api import scoring
from gradewell.api.experiment import Experiment
from gradewell.cli import options
from gradewell.cli.app import Exit
from gradewell.cli.output import OnStart, run_and_report
from gradewell.evaluators.grading import as_evaluators
from gradewell.records.errors import BadInput, NotFound
from gradewell.records.period import duration_of
from gradewell.records.thread import DEFAULT_IDLE
from gradewell.workspace.projects.project import Project


def score(
    source: str,
    /,
    *,
    evaluators: options.Evaluators = None,
    data: str | None = None,
    corrected: bool = False,
    name: str | None = None,
    judge: options.Judge = None,
    since: options.Since = None,
    sample: float | None = None,
    follow: bool = False,
    threads: bool = False,
    idle: str | None = None,
    limits: options.LimitOptions = options.NO_LIMITS,
    columns: options.ColumnOptions = options.NO_COLUMNS,
    gates: options.GateOptions = options.NO_GATES,
    as_json: options.AsJson = False,
) -> Exit:
    """Grade existing outputs, without calling the target.

    Args:
        source: An experiment or project to add scores to, or a file of results to import as
            an experiment.
        data: A file or dataset with corrected references. Makes a new experiment.
        corrected: Grade against the references that were corrected in the experiment's own
            dataset. Makes a new experiment, which has the labels and the other scores.
        name: Make a new experiment with this name.
        sample: For a project: the fraction of its traces to grade, such as 0.1.
        follow: For a project: keep grading new traces, until Ctrl-C.
        threads: For a project: grade whole conversations, once they are idle.
        idle: How long a thread must have had no turn, such as 30s. Default: 10min.
    """
    settings = limits.keywords(judge=judge)
    project = Project.find(source)
    if project or (follow and not _names_results(source)):
        from gradewell.cli.projects import score_project, wait_for_project

        unfit = {"column": columns != options.NO_COLUMNS, "gate": gates != options.NO_GATES}
        options.refuse_for(
            "A project", {"--data": data, "--corrected": corrected, "--name": name, **unfit}
        )
        settings |= {"sample": 1.0 if sample is None else sample, "follow": follow}
        settings |= {
            "threads": threads or idle is not None,
            "idle": duration_of(idle or DEFAULT_IDLE),
        }
        # A mistake shows now, and not when the first trace comes.
        if not project and not as_evaluators(evaluators):
            raise BadInput(
                f"`{source}` is not a project yet. Name the evaluators to wait for it with, as in "
                "-e relevance."
            )
        if (project := project or wait_for_project(source)) is None:
            return Exit.DONE
        return score_project(project, evaluators, since, as_json=as_json, **settings)
    unfit = {"--since": since is not None, "--sample": sample is not None, "--follow": follow}
    unfit |= {"--threads": threads, "--idle": idle is not None}
    options.refuse_for(f"`{source}` is not a project, so `score`", unfit)
    gate = gates.gate()

    def work(on_start: OnStart) -> Experiment:
        return scoring.score(
            source,
            evaluators,
            data=data,
            corrected=corrected,
            name=name,
            columns=columns.columns(),
            gate=gate,
            summary=False,
            on_start=on_start,
            **settings,
        )

    return run_and_report([work], gate, as_json=as_json)


def _names_results(source: str) -> bool:
    """Whether it is a file or an experiment, and so will never be a project."""
    with suppress(NotFound, BadInput):
        return Path(source).is_file() or Experiment.load(source) is not None
    return False
