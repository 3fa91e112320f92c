"""The page of one trace, and the parts of it that are loaded later."""

from dataclasses import asdict, replace
from typing import Any

from starlette.responses import JSONResponse, Response

from gradewell.records.values import dumps
from gradewell.reports.html.span import span_view
from gradewell.reports.html.text import IN_FULL
from gradewell.reports.html.timeline import first_errors, timeline_of
from gradewell.server.web.labels import about_forms
from gradewell.server.web.request import PageRequest, download
from gradewell.server.web.routing import Pages
from gradewell.server.web.trace_lists import carried_list, go_to_neighbour, list_address
from gradewell.workspace.views import traces
from gradewell.workspace.views.paging import page_of
from gradewell.workspace.views.trace_search import search_trace

page = Pages()

_STEPS_IN_TREE = 5000
_LENGTHS = {"raw": 10 * IN_FULL, "whole": 10_000_000, "raw-whole": 10_000_000}
"""How many characters of a text each `view` shows."""


@page("/traces/{id}")
def trace(request: PageRequest) -> Response:
    view = traces.view_trace(request.overviews, request.id())
    # The forms are about the whole trace, whichever span is being read.
    whole = replace(view, span=view.trial.spans[0])
    forms, tries = about_forms(request, whole), []
    if view.experiment and forms["history"]:
        ranges = forms["history"].ranges
        tries = traces.example_trials(request.overviews, view.experiment.dataset_pk, ranges)
    return request.show(
        "trace.html",
        200,
        **forms,
        **about_trace(request, view) | {"view": whole, "here": f"/traces/{view.trial.id}"},
        judged=traces.with_verdicts(request.store, view),
        tries=tries,
        up=list_address(request, view),
    )


@page("/traces/{id}/span")
def span(request: PageRequest) -> Response:
    return request.show("span.html", **_about_span(request, request.id()))


@page("/traces/{id}/matches")
def matches(request: PageRequest) -> Response:
    steps = timeline_of(traces.spans_of_trace(request.store, request.id()))
    found = search_trace([each.span for each in steps], request.query.get("find", ""))
    return JSONResponse(asdict(found))


@page("/traces/{id}/panel")
def panel(request: PageRequest) -> Response:
    view = traces.view_trace(request.overviews, request.id())
    errors = first_errors(timeline_of(view.trial.spans))
    judged = traces.with_verdicts(request.store, view)
    return request.show("trace_panel.html", view=view, errors=errors, judged=judged)


@page("/traces/{id}/json")
def as_json(request: PageRequest) -> Response:
    trial = traces.view_trace(request.overviews, request.id()).trial
    return download(dumps(asdict(trial)), f"trace-{trial.id}.json", "application/json")


@page("/traces/{id}/next")
@page("/traces/{id}/previous")
def step(request: PageRequest) -> Response:
    return go_to_neighbour(request, 1 if request.path.endswith("/next") else -1)


def about_trace(request: PageRequest, view: traces.TraceView) -> dict[str, Any]:
    """The template variables of the tree and the chosen span, here and on the review pages."""
    spans = view.trial.spans
    wanted = request.query.get("span", "").replace("-", "").lower()
    chosen = next((each for each in spans if each.id == wanted), view.span)
    steps = timeline_of(spans)
    place = next(n for n, each in enumerate(steps) if each.span.id == chosen.id)
    return _about_span(request, chosen.id) | {
        "view": view,
        "here": request.path,
        "carried": carried_list(request),
        "steps": page_of(steps, place // _STEPS_IN_TREE + 1, _STEPS_IN_TREE),
        "all_steps": steps,
        "errors": first_errors(steps),
        "matches": asdict(search_trace([x.span for x in steps], request.query.get("find", ""))),
        # OpenTelemetry sends a span when it ends, so a running trace has no root yet.
        "is_running": not view.experiment and bool(spans[0].parent_id or not spans[0].end),
    }


def _about_span(request: PageRequest, span_id: str) -> dict[str, Any]:
    found, _, attachments = traces.find_span(request.store, span_id)
    form = request.query.get("view", "")
    is_raw, is_whole = form.startswith("raw"), form.endswith("whole")
    return {
        "span": found,
        "attachments": attachments,
        "reading": None if is_raw else span_view(found, whole=is_whole),
        "is_whole": is_whole,
        "most": _LENGTHS.get(form, IN_FULL),
    }
