"""Queues of traces for people to label."""

from starlette.responses import Response

from gradewell.records.errors import NotFound
from gradewell.records.project import ProjectRecord
from gradewell.records.queue import Queue, QueueItem
from gradewell.records.translation import _, ngettext
from gradewell.server.web.labels import about_forms, has_verdict, save_form
from gradewell.server.web.request import PageRequest, go_to, whole_number
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.server.web.traces import about_trace
from gradewell.store.annotations import queues
from gradewell.store.experiments.catalog import list_experiments
from gradewell.store.traces.projects import projects_by
from gradewell.workspace.projects.project import projects_in_use
from gradewell.workspace.review import queues as review
from gradewell.workspace.review.disagreements import open_disputes
from gradewell.workspace.review.labelling import Question
from gradewell.workspace.views.paging import page_of
from gradewell.workspace.views.traces import TraceView, view_trace

page = Pages()

_QUEUES_SHOWN, _ITEMS_SHOWN, _SOURCES_OFFERED = 30, 50, 50


@page("/queues")
def all_queues(request: PageRequest) -> Response:
    store = request.store
    listed = page_of(queues.list_queues(store), request.page_number, _QUEUES_SHOWN)
    return request.show(
        "queues.html",
        listed=listed,
        counts={queue.pk: queues.count_items(store, queue) for queue in listed.items},
        disputes=len(open_disputes(store)),
        experiments=list_experiments(store, limit=_SOURCES_OFFERED),
        projects=[each.record for each, *_counts in projects_in_use(store)],
    )


@page("/queues/unsure", "POST")
def queue_unsure(request: PageRequest) -> Response:
    source = source_named(request, request.form.get("source", ""))
    return request.done("", f"/queues/{review.queue_unsure(request.store, source).id}/next")


@page("/experiments/{id}/relabel", "POST")
def queue_outdated(request: PageRequest) -> Response:
    key, is_random = request.form.get("key", ""), request.form.get("drawn") == "random"
    queue = review.queue_outdated(request.overview(), key, is_random=is_random)
    return request.done("", f"/queues/{queue.id}/next")


@page("/queues/{id}")
def queue(request: PageRequest) -> Response:
    progress = _progress(request)
    listed = page_of(progress.items, request.page_number, _ITEMS_SHOWN)
    source = review.source_of(request.store, progress.queue)
    return request.show(
        "queue.html",
        progress=progress,
        listed=listed,
        previews=review.queue_rows(request.store, listed),
        source=source,
        disputes=len(open_disputes(request.store, source)),
        last=_just_labelled(request, progress),
    )


@page("/queues/{id}", "POST")
def change(request: PageRequest) -> Response:
    queue = queues.find_queue(request.store, request.id())
    needed = whole_number(request.form.get("labels", ""), _("The number of labels"))
    review.ask_for_labels(request.store, queue, needed)
    notice = ngettext("Each item needs %(num)s label.", "Each item needs %(num)s labels.", needed)
    return request.done(notice, f"/queues/{queue.id}")


@page("/queues/{id}/next")
def next_item(request: PageRequest) -> Response:
    queue = queues.find_queue(request.store, request.id())
    if not request.caller.can_write:
        return go_to(f"/queues/{queue.id}")
    place, notice = _next_place(request, queue, request.query.get("skip", ""))
    return request.done(notice, place)


@page("/queues/{id}/items/{span}")
def item(request: PageRequest) -> Response:
    progress, span_id, person = _progress(request), request.id("span"), request.person
    index, queue = progress.index_of(span_id), progress.queue
    view, is_blind = view_trace(request.overviews, span_id), progress.is_blind(index)
    is_open = request.caller.can_write and progress.items[index].own_label is None
    is_taken = is_open and not review.take_item(
        request.store, queue, person.browser, person.author, span_id
    )
    return request.show(
        "review.html",
        **about_trace(request, view.without_verdicts() if is_blind else view)
        | about_forms(request, view, Question.of(queue)),
        progress=progress,
        index=index,
        is_blind=is_blind,
        is_open=is_open,
        is_taken=is_taken,
        last=_just_labelled(request, progress),
    )


@page("/queues/{id}/items/{span}", "POST")
def label(request: PageRequest) -> Response:
    progress, span_id = _progress(request), request.id("span")
    queue = progress.queue
    progress.index_of(span_id)  # refuses another queue's trace
    notices = save_form(request, view_trace(request.overviews, span_id), Question.of(queue))
    if not has_verdict(request):
        return request.done(" ".join(notices), request.here())
    place, notice = _next_place(request, queue, span_id, after=span_id)
    return request.done(" ".join([*notices, notice]).strip(), place)


@page("/queues/{id}/items/{span}/lease", "POST")
def renew_lease(request: PageRequest) -> Response:
    queue, person = queues.find_queue(request.store, request.id()), request.person
    review.take_item(request.store, queue, person.browser, person.author, request.id("span"))
    return Response(status_code=204)


@page("/queues/{id}/delete", "POST")
def delete(request: PageRequest) -> Response:
    queue = queues.find_queue(request.store, request.id())
    queues.delete_queue(request.store, queue)
    notice = _("The queue `%(name)s` is deleted. Its labels are kept.", name=queue.name)
    return request.done(notice, "/queues")


def source_named(request: PageRequest, identity: str) -> ProjectRecord:
    with request.store.read() as connection:
        if source := projects_by(connection, "id", [identity]).get(identity):
            return source
    raise NotFound(_("There is no such experiment or project."))


def _progress(request: PageRequest) -> review.QueueProgress:
    queue = queues.find_queue(request.store, request.id())
    items = queues.read_items(request.store, queue, reviewer=request.person.author)
    return review.QueueProgress(queue, items)


def _next_place(
    request: PageRequest, queue: Queue, left: str, **parameters: str
) -> tuple[str, str]:
    """The address of this person's next item, or else of the queue, with a notice if need be."""
    person, extra = request.person, request.query.get("extra")
    item = review.take_next(
        request.store, queue, person.browser, person.author, left, extra=bool(extra)
    )
    if item:
        return address(f"/queues/{queue.id}/items/{item.span_id}", extra=extra, **parameters), ""
    progress = _progress(request)
    waiting = (x for x in progress.items if x.own_label is None and not progress.is_done(x))
    is_busy = any(each.span_id != left for each in waiting)
    notice = _("Other people have the remaining items open.") if is_busy else ""
    return address(f"/queues/{queue.id}", **parameters), notice


def _just_labelled(
    request: PageRequest, progress: review.QueueProgress
) -> tuple[QueueItem, TraceView] | None:
    """The item that was just labelled, and its trace. Its scores may be shown now."""
    for each in progress.items:
        if each.span_id == request.query.get("after") and each.own_label is not None:
            return each, view_trace(request.overviews, each.span_id)
    return None
