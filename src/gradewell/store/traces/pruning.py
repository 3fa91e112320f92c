"""Deletes a project's old traces, in short transactions so that a server can still write."""

from sqlalchemy import func, select

from gradewell.store.annotations.writing import delete_waiting
from gradewell.store.blobs.garbage import reclaim_space
from gradewell.store.bulk import PAGE
from gradewell.store.schema import spans, traces
from gradewell.store.traces.catalog import delete_traces
from gradewell.store.transactions import Store


def count_before(store: Store, project_pk: int, moment: float) -> int:
    old = traces.c.experiment_pk == project_pk, traces.c.started_at < moment
    with store.read() as connection:
        return connection.execute(select(func.count()).where(*old)).scalar_one()


def delete_before(store: Store, project_pk: int, moment: float) -> int:
    """Delete old traces and count them. Old spans with no root and feedback with no span go too."""
    t, s, deleted = traces.c, spans.c, 0
    rooted = select(t.id).where(t.experiment_pk == project_pk, t.started_at < moment)
    rootless = select(s.trace_id).where(
        s.experiment_pk == project_pk,
        s.started_at < moment,
        s.parent_id.is_not(None),
        ~select(t.id).where(t.id == s.trace_id).exists(),
    )
    for query in (rooted, rootless):
        while True:
            with store.write(exclusive=True) as connection:
                ids = connection.scalars(query.limit(PAGE)).all()
                delete_traces(connection, project_pk, ids)
            deleted += len(ids) if query is rooted else 0
            if len(ids) < PAGE:
                break
    with store.write(exclusive=True) as connection:
        delete_waiting(connection, project_pk, moment)
    reclaim_space(store)
    return deleted
