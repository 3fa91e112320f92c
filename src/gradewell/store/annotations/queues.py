"""Queues of spans for people to review."""

import time
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, null, select

from gradewell.records.annotation import DRAWN_AT_RANDOM
from gradewell.records.errors import Conflict, NotFound
from gradewell.records.queue import Queue, QueueItem
from gradewell.records.values import dumps, loads, storable
from gradewell.store.bulk import Row, insert_rows, pages, raw_rows
from gradewell.store.schema import annotations, queue_items, queues, spans
from gradewell.store.transactions import Store

_ITEM = queue_items.c
# An item is hidden until its span arrives.
_WITH_SPANS = queue_items.join(spans, spans.c.id == _ITEM.span_id)


def create_queue(store: Store, queue: Queue, span_ids: Iterable[str] = ()) -> Queue:
    """Its `pk` is ignored."""
    with store.write(exclusive=True) as connection:
        if _read(connection, (queues.c.id == queue.id) | (queues.c.name == storable(queue.name))):
            raise Conflict(f"There is already a queue `{queue.name}`. Choose another name.")
        insert = queues.insert().values(_values(queue)).returning(queues.c.pk)
        queue = replace(queue, pk=connection.execute(insert).scalar_one())
        _add(connection, queue, span_ids)
    return queue


def update_queue(store: Store, queue: Queue) -> None:
    with store.write(exclusive=True) as connection:
        if _read(connection, queues.c.name == storable(queue.name), queues.c.pk != queue.pk):
            raise Conflict(f"There is already a queue `{queue.name}`. Choose another name.")
        values = _values(replace(queue, updated_at=time.time()))
        connection.execute(queues.update().where(queues.c.pk == queue.pk).values(values))


def list_queues(store: Store) -> list[Queue]:
    """Newest first."""
    with store.read() as connection:
        return _read(connection)


def find_queue(store: Store, identity: str) -> Queue:
    with store.read() as connection:
        if found := _read(connection, queues.c.id == storable(identity).replace("-", "")):
            return found[0]
    raise NotFound(f"There is no queue {identity}.")


def delete_queue(store: Store, queue: Queue) -> None:
    with store.write() as connection:
        connection.execute(queues.delete().where(queues.c.pk == queue.pk))


def add_items(store: Store, queue: Queue, span_ids: Iterable[str]) -> None:
    if queue.drawn == "random":
        raise Conflict(f"`{queue.name}` is a random sample. Adding a chosen trial would bias it.")
    with store.write() as connection:
        _add(connection, queue, span_ids)


def remove_items(store: Store, queue: Queue, span_ids: Iterable[str]) -> None:
    its_items = queue_items.delete().where(_ITEM.queue_pk == queue.pk)
    with store.write() as connection:
        for page in pages(span_ids):
            connection.execute(its_items.where(_ITEM.span_id.in_(page)))


def mark_reviewed(store: Store, queue: Queue, span_id: str) -> None:
    item = queue_items.update().where(_ITEM.queue_pk == queue.pk, _ITEM.span_id == span_id)
    with store.write() as connection:
        connection.execute(item.values(reviewed_at=time.time()))


def read_items(
    store: Store,
    queue: Queue,
    *,
    reviewer: str | None = None,
    reviewed: bool | None = None,
    offset: int = 0,
    limit: int | None = None,
) -> list[QueueItem]:
    """In the order in which they were added, each with this reviewer's label."""
    own = null() if reviewer is None else _label_from(reviewer, queue)
    query = select(_ITEM.span_id, _ITEM.added_at, _ITEM.reviewed_at, own).select_from(_WITH_SPANS)
    query = query.where(_ITEM.queue_pk == queue.pk).order_by(_ITEM.pk)
    if reviewed is not None:
        query = query.where(_ITEM.reviewed_at.is_not(None) == reviewed)
    with store.read() as connection:
        return [QueueItem(*row) for row in raw_rows(connection, query.offset(offset).limit(limit))]


def count_items(store: Store, queue: Queue) -> tuple[int, int]:
    """The number of items, and the number that were reviewed."""
    query = select(func.count(), func.count(_ITEM.reviewed_at)).select_from(_WITH_SPANS)
    with store.read() as connection:
        total, reviewed = connection.execute(query.where(_ITEM.queue_pk == queue.pk)).one()
    return total, reviewed


def _label_from(reviewer: str, queue: Queue) -> ColumnElement[Any]:
    """In a random queue, only a label from a random draw counts."""
    c = annotations.c
    label = select(c.number).where(
        c.span_id == _ITEM.span_id, c["key"] == queue.key, c.author == reviewer, c.sender.is_(None)
    )
    if queue.drawn == "random":
        label = label.where(c.drawn.in_(DRAWN_AT_RANDOM))
    return label.scalar_subquery()


def _add(connection: Connection, queue: Queue, span_ids: Iterable[str]) -> None:
    now = time.time()
    rows: list[Row] = [(queue.pk, span_id, now) for span_id in span_ids]
    columns = ("queue_pk", "span_id", "added_at")
    insert_rows(connection, queue_items, columns, rows, "ON CONFLICT DO NOTHING")


def _read(connection: Connection, *where: ColumnElement[bool]) -> list[Queue]:
    rows = connection.execute(select(queues).where(*where).order_by(queues.c.pk.desc()))
    return [Queue(**dict(row) | {"rubric": loads(row["rubric"])}) for row in rows.mappings()]


def _values(queue: Queue) -> dict[str, Any]:
    values = asdict(queue) | {"rubric": dumps(queue.rubric)}
    del values["pk"]
    return {name: storable(v) if isinstance(v, str) else v for name, v in values.items()}
