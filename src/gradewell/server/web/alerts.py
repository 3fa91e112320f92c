"""The page of a project's alerts."""

from typing import Any

from starlette.responses import Response

from gradewell.reports import alerts as alert_words
from gradewell.server.web.request import PageRequest
from gradewell.server.web.routing import Pages
from gradewell.workspace.experiments.hints import quoted
from gradewell.workspace.projects.project import Project
from gradewell.workspace.views.alerts import incidents_of

page = Pages()


@page("/projects/{id}/alerts")
def alerts(request: PageRequest) -> Response:
    project = Project.load(request.part("id"), store=request.store)
    shown = about_alerts(project)
    return request.show("alerts.html", project=project, quoted_name=quoted(project.name), **shown)


def about_alerts(project: Project) -> dict[str, Any]:
    incidents, monitors = incidents_of(project.store, project.record.pk)
    return {"incidents": incidents, "monitors": monitors, "alert_words": alert_words}
