"""The pages of projects: traces, charts, breakdowns and the diagnosis, under one set of filters."""

from dataclasses import replace
from typing import Any

from starlette.responses import Response

from gradewell.records.pasted_ids import ids_in
from gradewell.records.search import Query, search_words
from gradewell.records.trace_filter import ERROR, THREAD, TraceFilter
from gradewell.reports import project as project_words
from gradewell.reports import project_breakdown, project_diagnosis
from gradewell.reports.html.project_figures import figures_of, headline_of
from gradewell.reports.html.trends import project_charts
from gradewell.server.web import filter_words, trace_query
from gradewell.server.web.alerts import about_alerts
from gradewell.server.web.request import PageRequest, go_to
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.server.web.trace_query import moment_in, trace_filter, trace_order
from gradewell.store.traces.by_id import roots_named
from gradewell.store.traces.projects import projects_by
from gradewell.workspace.experiments.hints import quoted
from gradewell.workspace.projects.breakdown import break_down, sorted_groups
from gradewell.workspace.projects.diagnosing import diagnose_project
from gradewell.workspace.projects.project import Project, projects_in_use
from gradewell.workspace.projects.report import report_on
from gradewell.workspace.projects.selection import Selection
from gradewell.workspace.review import queues
from gradewell.workspace.views import projects as views
from gradewell.workspace.views.paging import page_of
from gradewell.workspace.views.projects import PATIENT, effort_for
from gradewell.workspace.views.trial_list import PAGE_SIZE

page = Pages()

_PROJECTS_SHOWN, _STEPS = 30, 48
_TRACES_READ = 600
_WORDS: dict[str, Any] = {
    "words": project_words,
    "group_words": project_breakdown,
    "cause_words": project_diagnosis,
    "names": filter_words,
    "query_words": trace_query,
}


@page("/projects")
def all_projects(request: PageRequest) -> Response:
    query = Query.parse(request.query.get("q", ""))
    with request.store.read() as connection:
        named = roots_named(connection, [each for word in query.words for each in ids_in(word)])
    if len(named) == 1:
        return go_to(f"/traces/{named.pop()}")
    used = sorted(projects_in_use(request.store), key=lambda each: -(each[2] or 0))
    found = [x for x in used if query.matches([x[0].name, x[0].record.description])]
    listed = page_of(found, request.page_number, _PROJECTS_SHOWN)
    return request.show("projects.html", listed=listed, sought=query.words)


@page("/projects/{id}")
def project(request: PageRequest) -> Response:
    with request.store.read() as connection:
        record = projects_by(connection, "id", [request.id()]).get(request.id())
    if record and record.dataset_pk:  # To the SDK, an experiment is a project.
        return go_to(f"/experiments/{record.id}")
    its, wanted, sort = _project(request), trace_filter(request), trace_order(request)
    effort, counts = effort_for(sort, request.page_number * PAGE_SIZE), {}
    # A search reads less if the outcome narrows it first, but then the others can't be counted.
    broad = wanted if wanted.search else replace(wanted, show="all")
    with its.selected(broad, effort) as found:
        if broad.show == "all" and views.is_quick(found):
            counts = views.outcome_counts(found, wanted.key)
        if broad.show != wanted.show:
            found = found.take(found.showing(wanted.show, wanted.key))
        listed = views.list_traces(found, wanted, sort, request.page_number)
        tiles = headline_of(report_on(found, 1)) if views.is_quick(found) else None
        about = _about(its, wanted, found)
    return request.show("project.html", listed=listed, counts=counts, tiles=tiles, **about)


@page("/projects/{id}/figures")
def key_figures(request: PageRequest) -> Response:
    with (its := _project(request)).selected(trace_filter(request), PATIENT) as found:
        tiles = headline_of(report_on(found, 1))
    return request.show("project_figures.html", project=its, tiles=tiles)


@page("/projects/{id}/filters")
def filter_fields(request: PageRequest) -> Response:
    """The choices of the Filter menu. They are of the whole project, so no trace is selected."""
    with (its := _project(request)).selected(TraceFilter(until=0.0)) as found:
        values, scales = views.suggestions(found), views.key_scales(found)
    return request.show("project_filters.html", project=its, values=values, scales=scales, **_WORDS)


@page("/projects/{id}/charts")
def charts(request: PageRequest) -> Response:
    its, wanted = _project(request), trace_filter(request)
    with its.selected(wanted, PATIENT) as found:
        report, about = report_on(found, _STEPS), _about(its, wanted, found)
    own, kept = f"/projects/{its.id}", request.list_parameters
    drawn = project_charts(
        report, lambda x: address(own, **kept | {"since": x.start, "until": x.end})
    )
    tiles = figures_of(report)
    return request.show("project_charts.html", report=report, charts=drawn, tiles=tiles, **about)


@page("/projects/{id}/breakdown")
def breakdown(request: PageRequest) -> Response:
    its, wanted = _project(request), trace_filter(request)
    with its.selected(wanted, PATIENT) as found:
        fields = [*views.fields_in_use(found), THREAD, ERROR]
        grouped = break_down(found, request.query.get("by") or fields[0])
        about = _about(its, wanted, found)
    groups = sorted_groups(grouped, request.query.get("sort") or "-traces")
    shown: dict[str, Any] = {"breakdown": grouped, "groups": groups, "fields": fields}
    return request.show("project_breakdown.html", **shown, **about)


@page("/projects/{id}/diagnosis")
def diagnosis(request: PageRequest) -> Response:
    """The page comes at once, and its findings follow."""
    its, wanted = _project(request), trace_filter(request)
    with its.selected(wanted, PATIENT) as found:
        about = _about(its, wanted, found)
    return request.show("project_diagnosis.html", **about)


@page("/projects/{id}/findings")
def findings(request: PageRequest) -> Response:
    its, wanted = _project(request), replace(trace_filter(request), show="all", key="")
    against = moment_in(request, "against"), moment_in(request, "against_until")
    key = request.query.get("of") or None
    found = diagnose_project(its.store, its.record, wanted, key, against, _TRACES_READ, PATIENT)
    return request.show("project_findings.html", project=its, diagnosis=found, **_WORDS)


@page("/projects/{id}/queue", "POST")
def queue_listed(request: PageRequest) -> Response:
    its, sort, most = _project(request), trace_order(request), queues.LARGEST_QUEUE
    with its.selected(trace_filter(request), effort_for(sort, most)) as found:
        ids = found.ids(found.ordered(sort, most))
    queue = queues.start_queue(request.store, f"{its.name}, picked", its.record.pk, ids)
    return request.done("", f"/queues/{queue.id}/next")


def _project(request: PageRequest) -> Project:
    return Project.load(request.part("id"), store=request.store)


def _about(its: Project, wanted: TraceFilter, found: Selection) -> dict[str, Any]:
    """What project_base.html needs. Of `found`, it reads nothing that needs the store."""
    return {
        "project": its,
        "quoted_name": quoted(its.name),
        "wanted": wanted,
        "found": found,
        "size": len(found),
        "has_scores": bool(found.rule.graders),
        "sought": search_words(wanted.search),
        "applied": list(trace_query.applied_to_traces(wanted)),
        **_WORDS,
        **about_alerts(its),
    }
