"""The page of one trace."""

from dataclasses import asdict
from typing import Any

from starlette.responses import Response

from gradewell.records.values import dumps
from gradewell.reports.html.timeline import timeline_of
from gradewell.server.web.experiments import carried, trial_query
from gradewell.server.web.labels import about_forms
from gradewell.server.web.request import PageRequest, download, go_to
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.workspace.views import traces
from gradewell.workspace.views.paging import page_of
from gradewell.workspace.views.trial_list import neighbour

page = Pages()

_STEPS_SHOWN = 300


@page("/traces/{id}")
def trace(request: PageRequest) -> Response:
    view = traces.view_trace(request.overviews, request.id())
    shown, tries = about_trace(request, view), []
    if view.experiment:
        tries = traces.example_trials(
            request.overviews, view.experiment.dataset_pk, shown["history"].ranges
        )
    return request.show("trace.html", **shown, tries=tries, carried=carried(trial_query(request)))


@page("/traces/{id}/panel")
def panel(request: PageRequest) -> Response:
    return request.show("trace_panel.html", view=traces.view_trace(request.overviews, request.id()))


@page("/traces/{id}/span")
def span(request: PageRequest) -> Response:
    found, _, attachments = traces.find_span(request.store, request.id())
    return request.show("span.html", span=found, attachments=attachments)


@page("/traces/{id}/json")
def as_json(request: PageRequest) -> Response:
    trial = traces.view_trace(request.overviews, request.id()).trial
    return download(dumps(asdict(trial)), f"trace-{trial.id}.json", "application/json")


@page("/traces/{id}/next")
@page("/traces/{id}/previous")
def step(request: PageRequest) -> Response:
    """Go to the next or previous trial of the list in the URL. At its end, go to the list."""
    view, query = traces.view_trace(request.overviews, request.id()), trial_query(request)
    if view.experiment is None:
        return go_to(f"/projects/{view.project.id}")
    by = 1 if request.path.endswith("/next") else -1
    if other := neighbour(request.overviews.of(view.experiment), query, view.trial, by):
        return go_to(address(f"/traces/{other}", **carried(query)))
    back = address(f"/experiments/{view.experiment.id}#trials", **carried(query))
    return request.done(f"That was the {'last' if by > 0 else 'first'} trial of the list.", back)


def about_trace(request: PageRequest, view: traces.TraceView) -> dict[str, Any]:
    """The template variables that the trace page and the review page share."""
    steps = timeline_of(view.trial.spans)
    own = next(n for n, each in enumerate(steps) if each.span.id == view.span.id)
    number = request.page_number if "page" in request.query else own // _STEPS_SHOWN + 1
    return {"view": view, "steps": page_of(steps, number, _STEPS_SHOWN)} | about_forms(
        request, view
    )
