"""`gradewell prune`, and `show` and `score` for a project."""

from typing import Annotated, Any

from cyclopts import Parameter

from gradewell.cli.app import Exit
from gradewell.cli.options import AsJson
from gradewell.cli.output import Yes, confirm_deletion, print_json, stdout_to_stderr, trial_json
from gradewell.cli.trace_options import ALL_TRACES, TraceOptions
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.period import moment_of
from gradewell.records.secrets import redact
from gradewell.records.trace_filter import TraceFilter
from gradewell.reports.project import draw_project
from gradewell.reports.project_breakdown import draw_groups
from gradewell.reports.terminal import note, out
from gradewell.reports.trial import draw_trial
from gradewell.reports.wording import counted, when
from gradewell.workspace.experiments.experiment import FAILURES_SHOWN
from gradewell.workspace.projects.breakdown import GROUPS_SHOWN, break_down
from gradewell.workspace.projects.project import (
    STEPS_DRAWN,
    Project,
    listed_traces,
    projects_in_use,
)
from gradewell.workspace.projects.report import report_on
from gradewell.workspace.projects.scoring import Grading
from gradewell.workspace.projects.selection import NEWEST_FIRST

_TRACES_SHOWN = 10


def show_project(
    project: Project,
    since: str | None,
    until: str | None = None,
    *,
    as_json: bool,
    failures: int = FAILURES_SHOWN,
    traces: TraceOptions = ALL_TRACES,
    limit: int | None = None,
    sort: str | None = None,
) -> None:
    """The report. With a filter, a limit or an order, it ends with the traces that match."""
    filters = traces.filters()
    wanted = TraceFilter.of(since, until, filters)
    terms = wanted.terms() + [f"sorted by {sort}"] * bool(sort)
    lists_traces = bool(terms) or limit is not None
    if limit is not None and limit < 0:
        raise BadInput("--limit can't be negative.")
    with project.selected(wanted) as found:
        report, errors = report_on(found, STEPS_DRAWN), found.take(found.showing("errors"))
        failed = listed_traces(errors, errors.ordered(NEWEST_FIRST, failures))
        most = _TRACES_SHOWN if limit is None else limit
        listed = listed_traces(found, found.ordered(sort or NEWEST_FIRST, most * lists_traces))
    if as_json:
        more = {"traces": list(map(trial_json, listed))} if lists_traces else {}
        print_json(report.as_dict() | {"failures": list(map(trial_json, failed))} | more)
    elif lists_traces:
        out().print(draw_project(report, listed, terms or ["all"]))
    else:
        out().print(draw_project(report, failed))


def show_groups(
    project: Project,
    by: str,
    since: str | None,
    until: str | None,
    traces: TraceOptions,
    limit: int | None,
    *,
    as_json: bool,
) -> None:
    wanted = TraceFilter.of(since, until, traces.filters())
    with project.selected(wanted) as found:
        groups = break_down(found, by, GROUPS_SHOWN if limit is None else limit)
        report = report_on(found, STEPS_DRAWN) if as_json else None
    if report:
        print_json(report.as_dict() | {"by": groups.as_dict()})
    else:
        out().print(draw_groups(groups, wanted.terms()))


def show_trace(project: Project, trace: str, *, as_json: bool) -> None:
    trial = project.trace(trace)
    title = f"Trace {trace}: {trial.status}"
    print_json({"trace": trial_json(trial)}) if as_json else out().print(draw_trial(trial, title))


def score_project(
    project: Project, evaluators: object, since: str | None, *, as_json: bool, **options: Any
) -> Exit:
    """Grade a project's traces. With --follow, Ctrl-C is the normal way to stop."""
    grading, incomplete = Grading(), False
    try:
        with stdout_to_stderr():
            project.score(evaluators, since=since, grading=grading, **options)
    except KeyboardInterrupt:
        incomplete = not options["follow"]
    if grading.stopped_because:
        note(f"Stopped: {grading.stopped_because}.", "yellow")
    note(f"Graded {counted(grading.graded, 'thread' if options['threads'] else 'trace')}.")
    if grading.active:
        note(f"Not idle yet: {counted(grading.active, 'thread')}. --idle sets how long to wait.")
    if grading.ungraded or incomplete or grading.stopped_because:
        left = f"{grading.ungraded:,} are ungraded. " if grading.ungraded else ""
        left += f"The first: {redact(grading.first_error)} " if grading.first_error else ""
        note(f"{left}Run the same command to grade the rest.", "yellow")
        incomplete = True
    show_project(project, since, as_json=as_json, failures=0)
    return Exit.INCOMPLETE if incomplete else Exit.DONE


def wait_for_project(name: str) -> Project | None:
    """Wait for a new project's first trace. None after Ctrl-C."""
    known = [each.name for each, *_ in projects_in_use() if each.name != name]
    hint = f" {did_you_mean(name, known)}" if known else ""
    note(f"`{name}` has no trace yet. Waiting for the first; Ctrl-C stops.{hint}")
    try:
        return Project.wait_for(name)
    except KeyboardInterrupt:
        return None


def prune(
    project: Annotated[str, Parameter(help="A project's name.")],
    /,
    *more: str,
    older_than: str,
    dry_run: bool = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Delete a project's old traces, with their scores and feedback.

    Args:
        more: More projects.
        older_than: An age such as 30d or 12h, or a date.
        dry_run: Count the traces, without deleting them.
    """
    moment, deleted = moment_of(older_than), {}
    if moment > moment_of("0s"):
        raise BadInput(f"{when(moment)} is in the future. To empty a project, delete it.")
    projects = [Project.load(name) for name in dict.fromkeys((project, *more))]

    def what() -> list[str]:
        return [
            f"{old:,} of the {counted(each.size()[0], 'trace')} of `{each.name}`, from before "
            f"{when(moment)}, with their scores and feedback"
            for each in projects
            if (old := each.prune(moment, dry_run=True))
        ]

    confirm_deletion(what, yes=yes or dry_run)
    for each in projects:
        deleted[each.name] = count = each.prune(moment, dry_run=dry_run)
        did = "Would delete" if dry_run else "Deleted"
        note(f"{did} {counted(count, 'trace')} of `{each.name}` from before {when(moment)}.", "")
    if as_json:
        print_json({"before": moment, "dry_run": dry_run, "traces": deleted})
