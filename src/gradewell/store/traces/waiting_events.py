"""Logged events whose span has not arrived. A sampler may have dropped it, so they expire."""

import time
from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, func, select

from gradewell.records.logged_event import LoggedEvent
from gradewell.records.values import json_bytes, loads
from gradewell.store.bulk import Lookup, insert_rows, pages
from gradewell.store.schema import spans, waiting_events

LONGEST_WAIT = 3600
MOST_BYTES = 256 * 2**20
_ROW_BYTES = 100

_C = waiting_events.c
_END = select(func.max(_C.position))
_OF_SPANS = Lookup(select(_C.position, _C.events).order_by(_C.position), _C.span_id)
_STORED = Lookup(select(spans.c.id), spans.c.id)


def hold_events(connection: Connection, events: Iterable[LoggedEvent]) -> list[LoggedEvent]:
    """Keep those that must wait, and return the others. The transaction must be exclusive."""
    by_span = defaultdict(list)
    for event in events:
        by_span[event.span_id].append(event)
    ready = [event for (key,) in _STORED(connection, list(by_span)) for event in by_span.pop(key)]
    position, rows = connection.scalar(_END) or 0, []
    for span_id, its in by_span.items():
        data = json_bytes(list(map(list, its)))
        position += len(data) + _ROW_BYTES
        rows.append((position, span_id, time.time(), data))
    insert_rows(connection, waiting_events, tuple(_C.keys()), rows)
    connection.execute(waiting_events.delete().where(_C.position <= position - MOST_BYTES))
    expire_events(connection)
    return ready


def take_events(connection: Connection, span_ids: Iterable[str]) -> list[LoggedEvent]:
    """Remove and return these spans' events, in the order of their arrival."""
    if connection.scalar(_END) is None:
        return []
    expire_events(connection)
    rows: dict[int, bytes] = dict(_OF_SPANS(connection, span_ids))
    for page in pages(rows):
        connection.execute(waiting_events.delete().where(_C.position.in_(page)))
    return [LoggedEvent(*each) for data in rows.values() for each in loads(data)]


def expire_events(connection: Connection) -> None:
    connection.execute(waiting_events.delete().where(_C.received_at < time.time() - LONGEST_WAIT))
