"""Leases on a queue's items, so that people who work at the same time get different ones."""

import time
from collections import Counter
from collections.abc import Callable

from sqlalchemy import select

from gradewell.records.queue import Queue, QueueItem
from gradewell.store.annotations.queues import select_items
from gradewell.store.bulk import raw_rows
from gradewell.store.schema import queue_leases
from gradewell.store.transactions import Store

LEASE_SECONDS = 10 * 60

_C = queue_leases.c

Chooser = Callable[[list[QueueItem], Counter[str], str | None], QueueItem | None]
"""Picks from the items, given how many other browsers hold each span, and the one held already."""


def lease_item(
    store: Store, queue: Queue, browser: str, reviewer: str, choose: Chooser
) -> QueueItem | None:
    """Give a browser the chosen item in place of the one that it held. None gives that one back.

    The choice is made under the store's write lock, so it is right across server processes.
    """
    with store.write(exclusive=True) as connection:
        now, its_own = time.time(), _C.queue_pk == queue.pk
        live = select(_C.browser, _C.span_id).where(its_own, _C.expires_at > now)
        leases: dict[str, str] = dict(raw_rows(connection, live))
        held = leases.pop(browser, None)
        items = [QueueItem(*row) for row in raw_rows(connection, select_items(queue, reviewer))]
        item = choose(items, Counter(leases.values()), held)
        over = (_C.browser == browser) | (_C.expires_at <= now)
        connection.execute(queue_leases.delete().where(its_own, over))
        if item is not None:
            lease = {"queue_pk": queue.pk, "browser": browser, "span_id": item.span_id}
            connection.execute(
                queue_leases.insert().values(**lease, expires_at=now + LEASE_SECONDS)
            )
    return item
