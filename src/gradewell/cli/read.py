"""`gradewell list`, `show` and `export`"""

from typing import Any

from rich.console import Group

from gradewell.api.experiment import Experiment
from gradewell.cli.app import Exit
from gradewell.cli.options import NO_GATES, AsJson, ExperimentName, GateOptions, Since, refuse_for
from gradewell.cli.output import Force, print_json, report, trial_json
from gradewell.cli.trace_options import ALL_TRACES, TraceOptions
from gradewell.records.errors import BadInput
from gradewell.reports.terminal import note, out, print_json_list, safe
from gradewell.reports.trial import draw_trial, draw_unsure
from gradewell.reports.wording import gist
from gradewell.workspace.experiments.experiment import FAILURES_SHOWN
from gradewell.workspace.insights.reporting import stream_unsure
from gradewell.workspace.projects.project import Project, projects_in_use
from gradewell.workspace.runs.corrections import corrected_reference


def list_experiments(*, limit: int = 20, as_json: AsJson = False) -> None:
    """List experiments and projects, newest first.

    Args:
        limit: How many experiments to list, or 0 for all.
    """
    from gradewell.reports.listing import draw_list
    from gradewell.reports.project import draw_projects

    if limit < 0:
        raise BadInput("--limit can't be negative. Use 0 for all.")
    experiments = Experiment.all(limit=limit or None)
    listed = [(each.record, each.summary()) for each in experiments]
    projects = [(each.name, size, last) for each, size, last in projects_in_use()]
    if as_json:
        started = [summary.as_dict() | {"started_at": r.started_at} for r, summary in listed]
        sizes = [dict(zip(("name", "traces", "last_trace_at"), p, strict=True)) for p in projects]
        print_json({"experiments": started, "projects": sizes})
    elif listed or projects:
        tables = [draw_list(listed), ""] if listed else []
        out().print(Group(*tables, draw_projects(projects)) if projects else tables[0])
    else:
        note("No experiments yet. Try `gradewell demo`, or `gradewell run DATA TARGET`.", "")


def show(
    name: str = "latest",
    /,
    *,
    failures: int = FAILURES_SHOWN,
    example: str | None = None,
    unsure: bool = False,
    by: str | None = None,
    since: Since = None,
    until: str | None = None,
    trace: str | None = None,
    limit: int | None = None,
    sort: str | None = None,
    traces: TraceOptions = ALL_TRACES,
    gates: GateOptions = NO_GATES,
    as_json: AsJson = False,
) -> Exit:
    """Show an experiment's summary, one example's trials, or a project's report.

    Args:
        name: An experiment's name, id or tag, or `latest`; or a project's name.
        failures: How many failures to show.
        example: Show one example's trials and traces. Give its id, or words from its inputs.
        unsure: List the trials on which a judge was unsure.
        by: Group the scores by this metadata field, or by `split`. A project is also grouped by
            `user`, `tag`, `model`, `tool`, `failed_tool`, `prompt`, `thread` or `error`.
        until: For a project: the end of the period. Default: now.
        trace: For a project: show the trace with this id.
        limit: For a project: how many traces to list, or how many groups with --by.
        sort: For a project: list traces by `start`, `latency`, `cost`, `tokens`, `steps` or
            `score:KEY`. Write --sort=-cost for the highest first.
    """
    of_summary = {"--by": by, "gate": gates != NO_GATES}
    of_lists = {"--limit": limit, "--sort": sort, **traces.flags()}
    if project := Project.find(name):
        from gradewell.cli.projects import show_groups, show_project, show_trace

        refuse_for(
            "A project", {"--example": example, "--unsure": unsure, "gate": gates != NO_GATES}
        )
        if trace is not None:
            refuse_for("--trace", {"--by": by, **of_lists})
            show_trace(project, trace, as_json=as_json)
        elif by is not None:
            refuse_for("--by", {"--sort": sort})
            show_groups(project, by, since, until, traces, limit, as_json=as_json)
        else:
            listing: dict[str, Any] = {"traces": traces, "limit": limit, "sort": sort}
            failures = max(failures, 0)
            show_project(project, since, until, as_json=as_json, failures=failures, **listing)
        return Exit.DONE
    found = Experiment.load(name)
    refuse_for("An experiment", {"--since": since, "--until": until, "--trace": trace} | of_lists)
    if unsure:
        refuse_for("--unsure", {"--example": example, **of_summary})
        _show_unsure(found, as_json=as_json)
        return Exit.DONE
    if example is None:
        return report(found, as_json=as_json, failures=max(failures, 0), gate=gates.gate(), by=by)
    refuse_for("--example", of_summary)
    trials = found.trials_of(example)
    corrected = corrected_reference(found, trials[0].example)
    if as_json:
        print_json({"trials": list(map(trial_json, trials)), "corrected_reference": corrected})
    else:
        out().print(*map(draw_trial, trials))
        if corrected is not None:
            now = f"The reference has been corrected since this run. It is now: {gist(corrected)}"
            out().print(safe(now, style="yellow"))
    return Exit.DONE


def _show_unsure(experiment: Experiment, *, as_json: bool) -> None:
    total, trials = stream_unsure(experiment)
    if as_json:
        print_json_list({"name": experiment.name}, "trials", map(trial_json, trials))
    else:
        console = out()
        for part in draw_unsure(experiment.record, total, trials):
            console.print(part)


def export(
    experiment: ExperimentName, file: str, /, *, force: Force = False, gates: GateOptions = NO_GATES
) -> None:
    """Write an experiment to a file.

    Args:
        file: Its extension sets the format: .jsonl, .csv, .xlsx, .html, .md, .xml (JUnit) or
            .gradewell (with traces and model calls, for --replay). .md and .xml also report the
            gate options that you give.
    """
    found = Experiment.load(experiment)
    found.export(file, gate=None if gates == NO_GATES else gates.gate(), force=force)
    note(f"Wrote `{found.name}` to {file}.")
