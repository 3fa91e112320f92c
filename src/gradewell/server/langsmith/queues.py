"""Routes for annotation queues. An item has the same id as its run."""

import math
import time
from dataclasses import replace

from gradewell.records.errors import BadInput, NotFound
from gradewell.records.ids import new_id
from gradewell.records.queue import Queue, QueueItem
from gradewell.records.values import Fields, folded
from gradewell.server.langsmith.client_runs import runs_by_id
from gradewell.server.langsmith.routing import PLATFORM, ApiRequest, Routes, numbered_page
from gradewell.store.annotations import queues
from gradewell.store.traces.projects import span_places
from gradewell.wire.field_reader import FieldReader, dashed, uuid_in
from gradewell.wire.langsmith import TENANT
from gradewell.wire.langsmith.queries import period_in
from gradewell.wire.langsmith.runs import run_out
from gradewell.wire.times import iso

route = Routes()

_QUEUES = "/annotation-queues"
_QUEUE = _QUEUES + "/{id}"
_REVIEWED = {None: False, "open": False, "needs_my_review": False}
_REVIEWED |= {"completed": True, "archived": True}


@route("POST", _QUEUES)
def create(call: ApiRequest) -> object:
    now, given = time.time(), call.body
    queue = Queue(0, given.uuid("id") or new_id(), given.name(), now, now)
    return _queue_out(queues.create_queue(call.store, _changed(queue, given)))


@route("GET", _QUEUES)
def search(call: ApiRequest) -> object:
    ids, name = call.query.uuids("ids"), call.query.text("name")
    part = folded(call.query.text("name_contains") or "")
    return call.page(
        _queue_out(each)
        for each in queues.list_queues(call.store)
        if (ids is None or each.id in ids)
        and name in (None, each.name)
        and part in folded(each.name)
    )


@route("GET", _QUEUE)
def read(call: ApiRequest) -> object:
    return _queue_out(_queue(call))


@route("PATCH", _QUEUE)
def update(call: ApiRequest) -> object:
    queues.update_queue(call.store, _changed(_queue(call), call.body))
    return read(call)


@route("DELETE", _QUEUE)
def delete(call: ApiRequest) -> None:
    queues.delete_queue(call.store, _queue(call))


@route("GET", _QUEUE + "/size")
def size(call: ApiRequest) -> object:
    total, reviewed = queues.count_items(call.store, _queue(call))
    return {"size": total - reviewed}


@route("POST", _QUEUE + "/runs")
@route("POST", _QUEUE + "/runs/by-key")
def add_runs(call: ApiRequest) -> object:
    return _add(call, call.array)


@route("POST", _QUEUE + "/items", PLATFORM)
def add_items(call: ApiRequest) -> object:
    return {"items": _add(call, call.body.items("items") or [])}


@route("GET", _QUEUE + "/runs")
def list_runs(call: ApiRequest) -> object:
    return _runs(call, _items(call, *call.window))


@route("GET", _QUEUE + "/run/{index}")
def read_run(call: ApiRequest) -> object:
    index = FieldReader(dict(call.request.path_params)).count("index")
    for run in _runs(call, _items(call, index, 1)):
        return run
    raise NotFound(f"The queue has no run at index {index}.")


@route("GET", _QUEUE + "/items", PLATFORM)
def list_items(call: ApiRequest) -> object:
    call.query.refuse("agreement", "has_unresolved_keys", "source_rule_id")
    since, until = period_in(call.query, closed=True)
    items = [] if call.query.text("item_type") == "THREAD" else _items(call, 0, None)
    if call.query.text("direction") == "backward":
        items.reverse()

    def read(offset: int, limit: int) -> list[Fields]:
        is_timed = since is not None or until is not None
        listed = items if is_timed else items[offset : offset + limit]
        with call.store.read() as connection:
            places = span_places(connection, (each.span_id for each in listed))
        shown = []
        for item in listed:
            project, start = places.get(item.span_id, (None, None))
            if not is_timed or (start and (since or 0) <= start <= (until or math.inf)):
                place = {"project_id": dashed(project), "start_time": iso(start)}
                shown.append(_item_out(call, item) | place)
        return shown[offset : offset + limit] if is_timed else shown

    return numbered_page(call.query, read)


@route("DELETE", _QUEUE + "/runs/{run}")
def remove_run(call: ApiRequest) -> None:
    queues.remove_items(call.store, _queue(call), [call.uuid("run")])


@route("POST", _QUEUE + "/items/delete", PLATFORM)
def remove_items(call: ApiRequest) -> None:
    ids = [each for name in ("run_ids", "item_ids") for each in call.body.uuids(name) or ()]
    queues.remove_items(call.store, _queue(call), ids)


def _queue(call: ApiRequest) -> Queue:
    return queues.find_queue(call.store, call.id)


def _changed(queue: Queue, given: FieldReader) -> Queue:
    changes: Fields = {
        "name": None if given.text("name") is None else given.name(),
        "description": given.text("description"),
        "instructions": given.text("rubric_instructions"),
        "rubric": given.items("rubric_items"),
        "labels_needed": given.count("num_reviewers_per_item") or None,
    }
    return replace(queue, **{name: value for name, value in changes.items() if value is not None})


def _add(call: ApiRequest, given: list[object]) -> list[Fields]:
    if any(isinstance(each, dict) and each.get("item_type") == "THREAD" for each in given):
        raise BadInput("A queue in gradewell holds runs, not threads.")
    ids = [uuid_in(each.get("run_id") if isinstance(each, dict) else each) for each in given]
    queues.add_items(call.store, _queue(call), ids)
    return [_item_out(call, QueueItem(each, time.time())) for each in ids]


def _items(call: ApiRequest, offset: int, limit: int | None) -> list[QueueItem]:
    status = call.query.text("status")
    if status not in _REVIEWED:
        raise BadInput(f"No item is `{status:.40}`: in gradewell, it is open or completed.")
    reviewed = _REVIEWED[status]
    return queues.read_items(
        call.store, _queue(call), reviewed=reviewed, offset=offset, limit=limit
    )


def _runs(call: ApiRequest, items: list[QueueItem]) -> list[Fields]:
    runs = runs_by_id(call.store, [each.span_id for each in items])
    return [
        run_out(runs[each.span_id], call.files_at) | _item_out(call, each)
        for each in items
        if each.span_id in runs
    ]


def _item_out(call: ApiRequest, item: QueueItem) -> Fields:
    return {
        **dict.fromkeys(("id", "run_id", "queue_run_id"), dashed(item.span_id)),
        "queue_id": dashed(call.id),
        "item_type": "RUN",
        "added_at": iso(item.added_at),
        "last_reviewed_time": iso(item.reviewed_at),
    }


def _queue_out(queue: Queue) -> Fields:
    return {
        "id": dashed(queue.id),
        "tenant_id": TENANT,
        "name": queue.name,
        "description": queue.description or None,
        "rubric_instructions": queue.instructions or None,
        "rubric_items": queue.rubric,
        "num_reviewers_per_item": queue.labels_needed,
        "created_at": iso(queue.created_at),
        "updated_at": iso(queue.updated_at),
    }
