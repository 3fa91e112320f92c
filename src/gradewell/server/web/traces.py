"""The page of one trace, and the parts of it that are loaded later."""

from dataclasses import asdict, replace
from typing import Any

from starlette.responses import JSONResponse, Response

from gradewell.records.span import Span
from gradewell.records.values import dumps
from gradewell.reports.html.span import span_view
from gradewell.reports.html.text import IN_FULL
from gradewell.reports.html.timeline import Step, first_errors, timeline_of
from gradewell.server.web.labels import about_forms
from gradewell.server.web.request import PageRequest, download
from gradewell.server.web.routing import Pages
from gradewell.server.web.trace_lists import carried_list, go_to_neighbour, list_address
from gradewell.workspace.views import traces
from gradewell.workspace.views.paging import page_of
from gradewell.workspace.views.trace_search import search_trace

page = Pages()

_STEPS_IN_REVIEW, _STEPS_IN_TREE = 300, 5000
_LENGTHS = {"raw": 10 * IN_FULL, "whole": 10_000_000, "raw-whole": 10_000_000}
"""How many characters of a text each `view` shows."""


@page("/traces/{id}")
def trace(request: PageRequest) -> Response:
    view = traces.view_trace(request.overviews, request.id())
    spans = view.trial.spans
    wanted = request.query.get("span", "").replace("-", "").lower() or view.span.id
    chosen = next((each for each in spans if each.id == wanted), view.span)
    # The forms are about the whole trace, whichever span is being read.
    view = replace(view, span=spans[0])
    steps, forms, tries = timeline_of(spans), about_forms(request, view), []
    if view.experiment and forms["history"]:
        ranges = forms["history"].ranges
        tries = traces.example_trials(request.overviews, view.experiment.dataset_pk, ranges)
    return request.show(
        "trace.html",
        **forms,
        **_about_span(request, chosen.id),
        view=view,
        steps=page_of(steps, _page_with(steps, chosen, _STEPS_IN_TREE), _STEPS_IN_TREE),
        judged=traces.with_verdicts(request.store, view),
        all_steps=steps,
        errors=first_errors(steps),
        matches=asdict(search_trace([x.span for x in steps], request.query.get("find", ""))),
        tries=tries,
        carried=carried_list(request),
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
    """The template variables of a trace on the review page."""
    steps = timeline_of(view.trial.spans)
    own = _page_with(steps, view.span, _STEPS_IN_REVIEW)
    shown = page_of(
        steps, request.page_number if "page" in request.query else own, _STEPS_IN_REVIEW
    )
    return {"view": view, "steps": shown} | about_forms(request, view)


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


def _page_with(steps: list[Step], span: Span, size: int) -> int:
    return next(n for n, each in enumerate(steps) if each.span.id == span.id) // size + 1
