"""Traces that clients sent: their measures, their other ids, and their deletion."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from gradewell.records.facets import Facets
from gradewell.records.project import ProjectRecord
from gradewell.records.span_update import StoredSpan
from gradewell.records.trial import Measures, Status
from gradewell.records.values import dumps, loads
from gradewell.store import schema
from gradewell.store.annotations.writing import delete_on_spans
from gradewell.store.blobs.garbage import release_blobs
from gradewell.store.blobs.writing import OwnerKind
from gradewell.store.bulk import Lookup, Row, insert_rows, pages, replacing
from gradewell.store.change_tokens import note_change
from gradewell.store.rows import MEASURES
from gradewell.store.schema import spans, traces
from gradewell.store.traces import rollups
from gradewell.store.traces.facets import index_rows, update_index
from gradewell.store.traces.span_rows import stored_thread_id

_C = traces.c
_COLUMNS = (
    *("id", "experiment_pk", "started_at", "status", "error_kind", "alias", "slot", "change"),
    *("thread_id", "facets", *MEASURES),
)
_REPLACE = replacing(_COLUMNS)
_measures_of = attrgetter(*MEASURES)
_PLACES = Lookup(
    select(_C.id, _C.experiment_pk, _C.started_at, _C.slot, _C.facets).where(_C.slot.is_not(None)),
    _C.id,
)
_BY_ALIAS = Lookup(select(_C.alias, _C.id).order_by(_C.started_at.desc()), _C.alias)
_LAST_CHANGE = select(func.max(_C.change)).where(
    _C.experiment_pk == bindparam("project"), _C.change.is_not(None)
)


class Measured(NamedTuple):
    """A root span, with the outcome and the measures of its trace."""

    stored: StoredSpan
    project: ProjectRecord
    status: Status
    error_kind: str | None
    measures: Measures
    facets: Facets


class _Place(NamedTuple):
    """Where a project's stored trace is in the rollups and in the index of facets."""

    project_pk: int
    start: float
    slot: int
    facets: Facets


def write_traces(connection: Connection, measured: Sequence[Measured]) -> None:
    projects = {each.project.pk for each in measured if each.project.is_project}
    for pk in projects:
        rollups.rebuild_if_missing(connection, pk)
    earlier = _places(connection, (each.stored.span.id for each in measured))
    slots = _update_rollups(connection, measured, dict(earlier))
    now = time.time_ns() // 1000
    changes = {pk: max(now, last_change(connection, pk) + 1) for pk in projects}
    rows, indexed = list[Row](), list[Row]()
    for stored, project, status, error_kind, measures, facets in measured:
        root, alias = stored.span, stored.stated.get("trace_id")
        head = root.id, project.pk, root.start, int(status), error_kind, alias
        in_project: Row = None, None, None, None
        if project.is_project:
            thread_id = stored_thread_id(root.thread_id) if root.thread_id else None
            as_json = dumps(facets) if facets else None
            in_project = slots[root.id], changes[project.pk], thread_id, as_json
            indexed += index_rows(project.pk, root.start, slots[root.id], facets)
        rows.append((*head, *in_project, *_measures_of(measures)))
    insert_rows(connection, traces, _COLUMNS, rows, _REPLACE)
    update_index(connection, [x for each in earlier.values() for x in index_rows(*each)], indexed)


def last_change(connection: Connection, project_pk: int) -> int:
    return connection.scalar(_LAST_CHANGE, {"project": project_pk}) or 0


def roots_by_alias(connection: Connection, aliases: Iterable[str]) -> dict[str, str]:
    """By a client's trace id, the root's id. Of several roots with one id, the earliest counts."""
    return dict(_BY_ALIAS(connection, aliases))


def forget_roots(connection: Connection, ids: Iterable[str]) -> None:
    """Remove these traces' rows and trials, but not their spans."""
    for page in pages(ids):
        places = _places(connection, page).values()
        rollups.clear_entries(connection, [each.slot for each in places])
        update_index(connection, [row for each in places for row in index_rows(*each)], ())
        theirs = select(schema.trials.c.experiment_pk).where(schema.trials.c.id.in_(page))
        note_change(connection, connection.scalars(theirs))
        for table in (traces, schema.trials):
            connection.execute(table.delete().where(table.c.id.in_(page)))


def delete_traces(connection: Connection, project_pk: int, root_ids: Sequence[str]) -> None:
    """Delete traces with their spans, annotations, attachments and blobs. It must be exclusive."""
    files = schema.attachments
    for page in pages(root_ids):
        children = spans.c.trace_id.in_(page) & spans.c.parent_id.is_not(None)
        for ids in (select(spans.c.id).where(children), page):
            delete_on_spans(connection, project_pk, ids)
            queued = schema.queue_items.c.span_id.in_(ids)
            connection.execute(schema.queue_items.delete().where(queued))
            attached = files.delete().where(files.c.owner_id.in_(ids)).returning(files.c.id)
            for some in pages(connection.scalars(attached).all()):
                release_blobs(connection, OwnerKind.ATTACHMENT, some)
        connection.execute(spans.delete().where(children))
        connection.execute(spans.delete().where(spans.c.id.in_(page)))
        forget_roots(connection, page)
        release_blobs(connection, OwnerKind.TRACE, page)


def _places(connection: Connection, ids: Iterable[str]) -> dict[str, _Place]:
    return {
        identity: _Place(pk, start, slot, loads(facets or "{}"))
        for identity, pk, start, slot, facets in _PLACES(connection, ids)
    }


def _update_rollups(
    connection: Connection, measured: Sequence[Measured], earlier: dict[str, _Place]
) -> dict[str, int]:
    """Return each trace's slot. `earlier` is left with the traces that moved out of a project."""
    slots, changed = {}, {}
    new: defaultdict[int, dict[str, Row]] = defaultdict(dict)
    for stored, project, status, _, measures, _ in measured:
        root = stored.span
        if project.is_project:
            entry = rollups.entry_of(root.start, status, measures)
            if root.id in earlier and earlier[root.id].project_pk == project.pk:
                slots[root.id] = earlier.pop(root.id).slot
                changed[slots[root.id]] = entry
            else:
                new[project.pk][root.id] = entry
    rollups.replace_entries(connection, changed)
    rollups.clear_entries(connection, (each.slot for each in earlier.values()))
    for pk, entries in new.items():
        added = rollups.add_entries(connection, pk, list(entries.values()))
        slots.update(zip(entries, added, strict=True))
    return slots
