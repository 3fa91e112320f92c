"""The page of one trace, and its forms."""

from dataclasses import asdict
from typing import Any

from starlette.responses import Response

from gradewell.records.errors import BadInput
from gradewell.records.queue import Queue
from gradewell.records.values import dumps
from gradewell.reports.html.timeline import timeline_of
from gradewell.server.web.datasets import change_notice
from gradewell.server.web.experiments import carried, trial_query
from gradewell.server.web.request import PageRequest, download, go_to
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.store.datasets.catalog import all_datasets
from gradewell.workspace.review import queues
from gradewell.workspace.views import traces
from gradewell.workspace.views.datasets import boxes_of, history_of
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


@page("/traces/{id}/label", "POST")
def label(request: PageRequest) -> Response:
    save_label(request, request.id())
    then = address(f"/traces/{request.id()}", **carried(trial_query(request)))
    return request.with_name_kept(request.done("Your label is saved.", then))


@page("/traces/{id}/example", "POST")
def add_to_dataset(request: PageRequest) -> Response:
    view = traces.view_trace(request.overviews, request.id())
    changed = queues.add_to_dataset(request.store, view, request.form)
    notice = " ".join([change_notice(changed), *changed.notes])
    return request.done(notice, request.back_or(f"/traces/{request.id()}"), stay=True)


def save_label(request: PageRequest, span_id: str, queue: Queue | None = None) -> None:
    if (verdict := request.form.get("verdict")) not in ("pass", "fail"):
        raise BadInput("Choose Pass or Fail.")
    note = request.form.get("note", "")
    queues.give_label(request.store, span_id, verdict == "pass", note, request.labeller, queue)


def about_trace(request: PageRequest, view: traces.TraceView) -> dict[str, Any]:
    """The template variables that the trace page and the review page share."""
    steps, history = timeline_of(view.trial.spans), None
    own = next(n for n, each in enumerate(steps) if each.span.id == view.span.id)
    number = request.page_number if "page" in request.query else own // _STEPS_SHOWN + 1
    if view.experiment:
        history = history_of(request.store, view.experiment.dataset_pk, view.trial.example.revision)
    example = (history.current or history.example) if history else view.trial.example
    return {
        "view": view,
        "steps": page_of(steps, number, _STEPS_SHOWN),
        "history": history,
        "boxes": boxes_of(example, "outputs"),
        "datasets": all_datasets(request.store),
    }
