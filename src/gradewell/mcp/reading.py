"""The tools that list and summarize what is stored. They load no code and call no model."""

from itertools import islice

import numpy as np
from rich.console import RenderableType

from gradewell.analysis.results import GradingState, Results
from gradewell.analysis.summaries.breakdown import break_down
from gradewell.analysis.summaries.summary import failing_trials, summarize, unsure_trials
from gradewell.api.diagnosis import diagnose as diagnose_experiment
from gradewell.api.experiment import Experiment
from gradewell.mcp import tools
from gradewell.mcp.replies import Reply
from gradewell.mcp.trials import case_lines
from gradewell.models.judges import EMBEDDED
from gradewell.records.errors import BadInput, listed
from gradewell.records.trace_filter import Filters, TraceFilter
from gradewell.records.trial import Status
from gradewell.records.values import as_text
from gradewell.reports.breakdown import draw_breakdown
from gradewell.reports.dataset import draw_dataset, draw_datasets
from gradewell.reports.layout import Cases
from gradewell.reports.listing import draw_list
from gradewell.reports.plain import as_plain
from gradewell.reports.project import draw_project, draw_projects
from gradewell.reports.project_breakdown import draw_groups
from gradewell.reports.registry import draw_prompt_list, draw_version
from gradewell.store.database import open_store
from gradewell.store.prompts import catalog, versions
from gradewell.store.traces.acting_spans import with_acting_spans
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.projects import breakdown as project_breakdown
from gradewell.workspace.projects.project import Project, projects_in_use
from gradewell.workspace.prompts.usage import experiments_using, used_only

_READ_ONE = "read(id, name) gives one of them with its steps."
_VERSIONS_SHOWN = 5


def find(asked: tools.Find) -> Reply:
    kinds = [asked.kind] if asked.kind else ["experiments", "datasets", "projects", "prompts"]
    found = {kind: _listing(kind, asked.limit) for kind in kinds}
    outline = ", ".join(f"{kind}: {total:,}" for kind, (total, _) in found.items())
    tables = [as_plain(drawn) for total, drawn in found.values() if total]
    is_cut = any(total > asked.limit for total, _ in found.values())
    advice = "Raise `limit` to see the rest." if is_cut else ""
    return Reply("\n\n".join([outline, *tables]), advice if tables else "`run` takes a data file.")


def _listing(kind: str, limit: int) -> tuple[int, RenderableType]:
    if kind == "experiments":
        experiments = Experiment.all()
        return len(experiments), draw_list([(x.record, x.summary()) for x in experiments[:limit]])
    if kind == "datasets":
        return len(datasets := Dataset.all()), draw_datasets(datasets[:limit])
    if kind == "projects":
        projects = [(each.name, size, last) for each, size, last in projects_in_use()]
        return len(projects), draw_projects(projects[:limit])
    prompts = catalog.list_prompts(open_store(create=False))
    return len(prompts), draw_prompt_list(prompts[:limit])


def diagnose(asked: tools.Diagnose) -> Reply:
    if project := Project.find(asked.name):
        drawn = project.diagnose(asked.since, key=asked.key).draw(asked.cases)
    else:
        _refuse_since(asked.since)
        # The caller is an LLM itself, so none is paid for a suggestion.
        found = diagnose_experiment(Experiment.load(asked.name), asked.key, judge=EMBEDDED)
        drawn = found.draw(asked.cases)
    return Reply(as_plain(drawn), "show(name) lists the failures. " + _READ_ONE)


def show(asked: tools.Show) -> Reply:
    if asked.kind and (asked.by or asked.since or asked.only):
        raise BadInput(f"A {asked.kind} takes no `by`, `since` or `only`.")
    if asked.kind == "dataset":
        return _dataset(asked)
    if asked.kind == "prompt":
        return _prompt(asked.name)
    if project := Project.find(asked.name):
        return _project(project, asked)
    _refuse_since(asked.since)
    return show_experiment(Experiment.load(asked.name), asked)


def show_experiment(experiment: Experiment, asked: tools.Show) -> Reply:
    """The summary, which a breakdown or a later page of trials does not repeat."""
    results, only = experiment.results(), asked.only or "failed"
    parts = [experiment.name if asked.skip or asked.by else experiment.draw(results, 0)]
    if asked.by:
        return Reply(as_plain(*parts, "", draw_breakdown(break_down(results, asked.by))))
    chosen = _chosen(results, only)
    rows = np.flatnonzero(chosen.any(axis=1))
    page = rows[asked.skip : asked.skip + asked.limit].tolist()
    cells = [(row, int(chosen[row].argmax())) for row in page]
    trials = with_acting_spans(experiment.store, experiment.trials_at(results, cells))
    summary = summarize(results)
    extent = f"{asked.skip + 1} to {asked.skip + len(page)} of " * bool(page)
    heading = f"Examples, {only}: {extent}{len(rows):,}"
    parts.append(Cases(heading, [case_lines(each, summary) for each in trials]))
    return Reply(as_plain(*parts), _advice(asked, len(page), asked.skip + len(page) < len(rows)))


def _chosen(results: Results, only: str) -> np.ndarray:
    failed, graded = failing_trials(results), results.status == Status.DONE
    for column in results.columns.values():
        graded &= column.grading != GradingState.UNGRADED
    masks: dict[str, np.ndarray] = {
        "failed": failed,
        "passed": graded & ~failed & bool(results.columns),
        "unsure": unsure_trials(results),
        "errors": results.status == Status.FAILED,
        "all": results.status != Status.MISSING,
    }
    if only not in masks:
        raise BadInput(f"For an experiment, `only` is one of {listed(masks)}.")
    return masks[only]


def _project(project: Project, asked: tools.Show) -> Reply:
    if asked.by:
        wanted = TraceFilter.of(asked.since, None, {"only": asked.only} if asked.only else {})
        with project.selected(wanted) as found:
            groups = project_breakdown.break_down(found, asked.by, project_breakdown.GROUPS_SHOWN)
        return Reply(as_plain(draw_groups(groups, wanted.terms())))
    only, end = asked.only or "failed", asked.skip + asked.limit
    narrowed: Filters = {} if only == "all" else {"only": only}
    traces = project.traces(asked.since, limit=end + 1, **narrowed)
    cases = [[("id", x.id), *case_lines(x)[1:]] for x in traces[asked.skip : end]]
    report = project.name if asked.skip else draw_project(project.report(asked.since), [])
    listing = Cases(f"Newest traces, {only}: {len(cases)}", cases)
    return Reply(as_plain(report, listing), _advice(asked, len(cases), len(traces) > end))


def _dataset(asked: tools.Show) -> Reply:
    dataset = Dataset.load(asked.name)
    drawn = draw_dataset(dataset.record, dataset.versions()[-_VERSIONS_SHOWN:], *dataset.outline())
    end = asked.skip + asked.limit
    cases = [
        [("id", each.id)]
        + [(name, as_text(x)) for part in (each.inputs, each.outputs) for name, x in part.items()]
        for each in islice(dataset, asked.skip, end)
    ]
    advice = f"Next: skip={end}." if end < len(dataset) else ""
    return Reply(as_plain(drawn, Cases("Examples", cases)), advice)


def _prompt(reference: str) -> Reply:
    store = open_store(create=False)
    version = versions.find_version(store, reference)
    used = [x.name for x in experiments_using(store, version.name) if used_only(x, version)]
    return Reply(as_plain(draw_version(catalog.find_prompt(store, version.name), version, used)))


def _advice(asked: tools.Show, shown: int, has_more: bool) -> str:
    rest = f" The next ones: show(name, skip={asked.skip + shown})." * has_more
    return (_READ_ONE * bool(shown) + rest).strip()


def _refuse_since(since: str | None) -> None:
    if since:
        raise BadInput("`since` is for a project, and this is not the name of one.")
