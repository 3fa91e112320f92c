"""Queues of traces for people to label."""

from starlette.responses import Response

from gradewell.records.queue import QueueItem
from gradewell.server.web.labels import save_label
from gradewell.server.web.request import PageRequest, go_to
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.server.web.traces import about_trace
from gradewell.store.annotations import queues
from gradewell.workspace.review import queues as review
from gradewell.workspace.views.paging import page_of
from gradewell.workspace.views.traces import TraceView, view_trace

page = Pages()

_QUEUES_SHOWN, _ITEMS_SHOWN = 30, 50


@page("/queues")
def all_queues(request: PageRequest) -> Response:
    listed = page_of(queues.list_queues(request.store), request.page_number, _QUEUES_SHOWN)
    counts = {queue.pk: queues.count_items(request.store, queue) for queue in listed.items}
    return request.show("queues.html", listed=listed, counts=counts)


@page("/queues/{id}")
def queue(request: PageRequest) -> Response:
    progress = _progress(request)
    listed = page_of(progress.items, request.page_number, _ITEMS_SHOWN)
    return request.show(
        "queue.html",
        progress=progress,
        listed=listed,
        previews=review.queue_rows(request.store, listed),
        source=review.source_of(request.store, progress.queue),
        last=_just_labelled(request, progress),
    )


@page("/queues/{id}/next")
def next_item(request: PageRequest) -> Response:
    progress = _progress(request)
    item = progress.next_open()
    return go_to(f"/queues/{progress.queue.id}" + (f"/items/{item.span_id}" if item else ""))


@page("/queues/{id}/items/{span}")
def item(request: PageRequest) -> Response:
    progress = _progress(request)
    index = progress.index_of(request.id("span"))
    view = view_trace(request.overviews, request.id("span"))
    is_blind = progress.is_blind(index)
    return request.show(
        "review.html",
        **about_trace(request, view.without_verdicts() if is_blind else view),
        progress=progress,
        index=index,
        is_blind=is_blind,
        last=_just_labelled(request, progress),
    )


@page("/queues/{id}/items/{span}", "POST")
def label(request: PageRequest) -> Response:
    progress, span_id = _progress(request), request.id("span")
    index, queue = progress.index_of(span_id), progress.queue
    save_label(request, span_id, queue)
    item = _progress(request).next_open(after=index)
    then = f"/queues/{queue.id}" + (f"/items/{item.span_id}" if item else "")
    return request.with_name_kept(request.done("", address(then, after=span_id)))


@page("/queues/{id}/delete", "POST")
def delete(request: PageRequest) -> Response:
    queue = queues.find_queue(request.store, request.id())
    queues.delete_queue(request.store, queue)
    return request.done(f"The queue `{queue.name}` is deleted. Its labels are kept.", "/queues")


def _progress(request: PageRequest) -> review.QueueProgress:
    queue = queues.find_queue(request.store, request.id())
    items = queues.read_items(request.store, queue, reviewer=request.labeller)
    return review.QueueProgress(queue, items)


def _just_labelled(
    request: PageRequest, progress: review.QueueProgress
) -> tuple[QueueItem, TraceView] | None:
    """The item that was just labelled, and its trace. Its scores may be shown now."""
    for each in progress.items:
        if each.span_id == request.query.get("after") and each.own_label is not None:
            return each, view_trace(request.overviews, each.span_id)
    return None
