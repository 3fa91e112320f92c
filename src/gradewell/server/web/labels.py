"""The forms of the trace page: a label, and an example made from the trace."""

from typing import Any

from starlette.responses import Response

from gradewell.records.errors import BadInput
from gradewell.records.queue import Queue
from gradewell.server.web.datasets import change_notice
from gradewell.server.web.experiments import carried, trial_query
from gradewell.server.web.request import PageRequest
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.store.datasets.catalog import all_datasets
from gradewell.workspace.review import queues
from gradewell.workspace.views import traces
from gradewell.workspace.views.datasets import boxes_of, history_of

page = Pages()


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


def about_forms(request: PageRequest, view: traces.TraceView) -> dict[str, Any]:
    """The template variables of the forms."""
    history = None
    if view.experiment:
        history = history_of(request.store, view.experiment.dataset_pk, view.trial.example.revision)
    example = (history.current or history.example) if history else view.trial.example
    return {
        "history": history,
        "boxes": boxes_of(example, "outputs"),
        "datasets": all_datasets(request.store),
    }
