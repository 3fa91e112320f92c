"""Queues of spans for people to review."""

import time
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, case, func, select

from gradewell.records.annotation import DRAWN_AT_RANDOM
from gradewell.records.errors import Conflict, NotFound
from gradewell.records.queue import Queue, QueueItem
from gradewell.records.translation import _
from gradewell.records.values import dumps, loads, storable
from gradewell.store.bulk import Row, insert_rows, pages, raw_rows
from gradewell.store.schema import annotations, queue_items, queues, spans
from gradewell.store.transactions import Store

_ITEM, _LABEL = queue_items.c, annotations.c
# An item is hidden until its span arrives.
_WITH_SPANS = queue_items.join(spans, spans.c.id == _ITEM.span_id)


def create_queue(store: Store, queue: Queue, span_ids: Iterable[str] = ()) -> Queue:
    """Its `pk` is ignored."""
    with store.write(exclusive=True) as connection:
        if _read(connection, (queues.c.id == queue.id) | (queues.c.name == storable(queue.name))):
            raise Conflict(
                _("There is already a queue `%(name)s`. Choose another name.", name=queue.name)
            )
        insert = queues.insert().values(_values(queue)).returning(queues.c.pk)
        queue = replace(queue, pk=connection.execute(insert).scalar_one())
        _add(connection, queue, span_ids)
    return queue


def update_queue(store: Store, queue: Queue) -> None:
    with store.write(exclusive=True) as connection:
        if _read(connection, queues.c.name == storable(queue.name), queues.c.pk != queue.pk):
            raise Conflict(
                _("There is already a queue `%(name)s`. Choose another name.", name=queue.name)
            )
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
    raise NotFound(_("There is no queue %(id)s.", id=identity))


def delete_queue(store: Store, queue: Queue) -> None:
    with store.write() as connection:
        connection.execute(queues.delete().where(queues.c.pk == queue.pk))


def add_items(store: Store, queue: Queue, span_ids: Iterable[str]) -> None:
    if queue.drawn == "random":
        raise Conflict(
            _(
                "`%(name)s` is a random sample. Adding a chosen trial would bias it.",
                name=queue.name,
            )
        )
    with store.write() as connection:
        _add(connection, queue, span_ids)


def remove_items(store: Store, queue: Queue, span_ids: Iterable[str]) -> None:
    its_items = queue_items.delete().where(_ITEM.queue_pk == queue.pk)
    with store.write() as connection:
        for page in pages(span_ids):
            connection.execute(its_items.where(_ITEM.span_id.in_(page)))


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
    query = select_items(queue, reviewer)
    if reviewed is not None:
        query = query.having((func.count(_LABEL.pk) >= queue.labels_needed) == reviewed)
    with store.read() as connection:
        return [QueueItem(*row) for row in raw_rows(connection, query.offset(offset).limit(limit))]


def count_items(store: Store, queue: Queue) -> tuple[int, int]:
    """The number of items, and the number that have all their labels."""
    items = select_items(queue).order_by(None).subquery().c
    done = func.count().filter(items.labels >= queue.labels_needed)
    with store.read() as connection:
        total, reviewed = connection.execute(select(func.count(items.span_id), done)).one()
    return total, reviewed


def select_items(queue: Queue, reviewer: str | None = None) -> Select[*tuple[Any, ...]]:
    """Rows for `QueueItem`. In a random queue, only a label from a random draw counts."""
    counts = (
        (_LABEL.span_id == _ITEM.span_id)
        & (_LABEL["key"] == queue.key)
        & _LABEL.sender.is_(None)
        & (_LABEL.modified_at >= _ITEM.labels_since)
        & _LABEL.number.is_not(None)
        & ~_LABEL.settles
    )
    if queue.drawn == "random":
        counts &= _LABEL.drawn.in_(DRAWN_AT_RANDOM)
    own = func.max(case((_LABEL.author == (reviewer or None), _LABEL.number)))
    labels = func.count(_LABEL.pk).label("labels")
    query = select(_ITEM.span_id, _ITEM.added_at, func.max(_LABEL.modified_at), own, labels)
    query = query.select_from(_WITH_SPANS.outerjoin(annotations, counts))
    return query.where(_ITEM.queue_pk == queue.pk).group_by(_ITEM.pk).order_by(_ITEM.pk)


def _add(connection: Connection, queue: Queue, span_ids: Iterable[str]) -> None:
    now = time.time()
    rows: list[Row] = [(queue.pk, span_id, now, now) for span_id in span_ids]
    columns = ("queue_pk", "span_id", "added_at", "labels_since")
    insert_rows(connection, queue_items, columns, rows, "ON CONFLICT DO NOTHING")


def _read(connection: Connection, *where: ColumnElement[bool]) -> list[Queue]:
    rows = connection.execute(select(queues).where(*where).order_by(queues.c.pk.desc()))
    return [Queue(**dict(row) | {"rubric": loads(row["rubric"])}) for row in rows.mappings()]


def _values(queue: Queue) -> dict[str, Any]:
    values = asdict(queue) | {"rubric": dumps(queue.rubric)}
    del values["pk"]
    return {name: storable(v) if isinstance(v, str) else v for name, v in values.items()}
