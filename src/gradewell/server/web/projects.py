"""The pages of projects: production traces, and charts over time."""

import re

from starlette.responses import Response

from gradewell.analysis.traffic import ProjectReport
from gradewell.records.search import search_words
from gradewell.reports import project as project_words
from gradewell.reports.html.trends import project_charts
from gradewell.server.web.experiments import trial_query
from gradewell.server.web.request import PageRequest, go_to
from gradewell.server.web.routing import Pages
from gradewell.store.traces.projects import projects_by
from gradewell.workspace.experiments.hints import quoted
from gradewell.workspace.projects.project import Project, projects_in_use
from gradewell.workspace.review import queues
from gradewell.workspace.views.paging import page_of
from gradewell.workspace.views.projects import list_traces, matching_ids

page = Pages()

_PROJECTS_SHOWN, _STEPS = 30, 48


@page("/projects")
def all_projects(request: PageRequest) -> Response:
    used = sorted(projects_in_use(request.store), key=lambda each: -(each[2] or 0))
    return request.show("projects.html", listed=page_of(used, request.page_number, _PROJECTS_SHOWN))


@page("/projects/{id}")
def project(request: PageRequest) -> Response:
    with request.store.read() as connection:
        record = projects_by(connection, "id", [request.id()]).get(request.id())
    if record and record.dataset_pk:  # To the SDK, an experiment is a project.
        return go_to(f"/experiments/{record.id}")
    found, report = _report(request)
    query = trial_query(request)
    return request.show(
        "project.html",
        project=found,
        quoted_name=quoted(found.name),
        report=report,
        words=project_words,
        charts=project_charts(report, lambda x: request.here(since=x.start, until=x.end)),
        query=query,
        sought=search_words(query.q),
        listed=list_traces(found, report, query, request.page_number),
    )


@page("/projects/{id}/queue", "POST")
def queue_listed(request: PageRequest) -> Response:
    found, report = _report(request)
    ids = matching_ids(found, report, trial_query(request), 0, queues.LARGEST_QUEUE)
    queue = queues.start_queue(request.store, f"{found.name}, picked", found.record.pk, ids)
    return request.done("", f"/queues/{queue.id}/next")


def _report(request: PageRequest) -> tuple[Project, ProjectReport]:
    found = Project.load(request.part("id"), store=request.store)
    since, until = (_moment(request.query.get(name, "")) for name in ("since", "until"))
    return found, found.report(since, until, steps=_STEPS)


def _moment(text: str) -> str | float | None:
    return float(text) if re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", text) else text or None
