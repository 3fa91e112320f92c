"""The list from which a trace was opened: the way back to it, and its next and previous trace."""

from starlette.responses import Response

from gradewell.records.translation import _
from gradewell.server.web.experiments import trial_query
from gradewell.server.web.request import PageRequest, go_to
from gradewell.server.web.templating import address
from gradewell.server.web.trace_query import trace_filter, trace_order
from gradewell.workspace.projects.project import Project
from gradewell.workspace.views.projects import neighbour_of
from gradewell.workspace.views.traces import TraceView, view_trace
from gradewell.workspace.views.trial_list import neighbour

_NOT_THE_LISTS = ("span", "view", "find", "peek", "at")


def carried_list(request: PageRequest) -> dict[str, list[str]]:
    """The list's filters, order and page, which a trace's URL carries along."""
    return {name: request.all(name) for name in request.query if name not in _NOT_THE_LISTS}


def list_address(request: PageRequest, view: TraceView) -> str:
    if view.experiment:
        path = f"/experiments/{view.experiment.id}"
        return address(path, **carried_list(request), at=view.trial.id)
    section = "experiments" if view.project.dataset_pk else "projects"
    return address(f"/{section}/{view.project.id}#t-{view.trial.id}", **carried_list(request))


def go_to_neighbour(request: PageRequest, by: int) -> Response:
    """Go to the next or previous trace of the list in the URL. At its end, go to the list."""
    view, other = view_trace(request.overviews, request.id()), None
    if view.experiment:
        overview = request.overviews.of(view.experiment)
        other = neighbour(overview, trial_query(request), view.trial, by)
    elif view.project.is_project:
        project = Project(request.store, view.project)
        other = neighbour_of(project, trace_filter(request), trace_order(request), view.trial, by)
    if other:
        return go_to(address(f"/traces/{other}", **carried_list(request)))
    notice = _("That was the last of the list.") if by > 0 else _("That was the first of the list.")
    return request.done(notice, list_address(request, view))
