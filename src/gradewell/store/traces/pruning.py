"""Deletes a project's old traces, in short transactions so that a server can still write."""

from collections.abc import Iterator

from sqlalchemy import func, select

from gradewell.records.annotation import Source
from gradewell.store.annotations.writing import delete_waiting
from gradewell.store.blobs.garbage import reclaim_space
from gradewell.store.bulk import PAGE
from gradewell.store.schema import annotations, queue_items, spans, traces
from gradewell.store.traces.catalog import delete_traces
from gradewell.store.traces.waiting_events import expire_events
from gradewell.store.transactions import Store


def count_before(store: Store, project_pk: int, moment: float) -> int:
    old = traces.c.experiment_pk == project_pk, traces.c.started_at < moment
    with store.read() as connection:
        return connection.execute(select(func.count()).where(*old)).scalar_one()


def count_reviewed(store: Store, project_pk: int, moment: float) -> int:
    """How many of the old traces have a reviewer's label, or are in a queue."""
    a, t = annotations.c, traces.c
    labelled = select(a.span_id).where(a.experiment_pk == project_pk, a.source == Source.REVIEWER)
    marked = spans.c.id.in_(labelled.union(select(queue_items.c.span_id)))
    old = t.experiment_pk == project_pk, t.started_at < moment
    query = select(func.count()).where(t.id.in_(select(spans.c.trace_id).where(marked)), *old)
    with store.read() as connection:
        return connection.execute(query).scalar_one()


def delete_before(store: Store, project_pk: int, moment: float) -> int:
    """Delete old traces, shrink the database, and return how many they were."""
    deleted = sum(deletions(store, project_pk, moment, PAGE))
    reclaim_space(store)
    return deleted


def deletions(store: Store, project_pk: int, moment: float, size: int) -> Iterator[int]:
    """Delete `size` old traces in each transaction, and yield their count between two.

    Old spans with no root, and feedback with no span, go too.
    """
    t, s, root = traces.c, spans.c, spans.alias().c
    rooted = select(t.id).where(t.experiment_pk == project_pk, t.started_at < moment)
    # The root may be a trial of an experiment, which has no row in `traces`.
    rootless = select(s.trace_id).where(
        s.experiment_pk == project_pk,
        s.started_at < moment,
        s.parent_id.is_not(None),
        ~select(root.id).where(root.id == s.trace_id, root.parent_id.is_(None)).exists(),
    )
    for query in (rooted.order_by(t.started_at), rootless):
        while True:
            with store.write(exclusive=True) as connection:
                ids = connection.scalars(query.limit(size)).all()
                delete_traces(connection, project_pk, ids)
            if not ids:
                break
            yield len(ids) if query is not rootless else 0
    with store.write(exclusive=True) as connection:
        delete_waiting(connection, project_pk, moment)
        expire_events(connection)
