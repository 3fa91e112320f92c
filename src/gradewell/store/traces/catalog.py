"""Traces that clients sent: their measures, their other ids, and their deletion."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from gradewell.records.project import ProjectRecord
from gradewell.records.span_update import StoredSpan
from gradewell.records.trial import Measures, Status
from gradewell.store import schema
from gradewell.store.annotations.writing import delete_on_spans
from gradewell.store.bulk import Lookup, Row, insert_rows, pages, replacing
from gradewell.store.change_tokens import note_change
from gradewell.store.rows import MEASURES
from gradewell.store.schema import spans, traces
from gradewell.store.traces import rollups

_C = traces.c
_COLUMNS = (
    *("id", "experiment_pk", "started_at", "status", "error_kind", "alias", "slot", "change"),
    *MEASURES,
)
_REPLACE = replacing(_COLUMNS)
_measures_of = attrgetter(*MEASURES)
_SLOTS = Lookup(select(_C.id, _C.experiment_pk, _C.slot).where(_C.slot.is_not(None)), _C.id)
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


def write_traces(connection: Connection, measured: Sequence[Measured]) -> None:
    slots = _update_rollups(connection, measured)
    projects = {each.project.pk for each in measured if each.project.is_project}
    now = time.time_ns() // 1000
    changes = {pk: max(now, last_change(connection, pk) + 1) for pk in projects}
    rows: list[Row] = []
    for stored, project, status, error_kind, measures in measured:
        root, alias = stored.span, stored.stated.get("trace_id")
        head = root.id, project.pk, root.start, int(status), error_kind, alias
        rows.append((*head, slots.get(root.id), changes.get(project.pk), *_measures_of(measures)))
    insert_rows(connection, traces, _COLUMNS, rows, _REPLACE)


def last_change(connection: Connection, project_pk: int) -> int:
    return connection.scalar(_LAST_CHANGE, {"project": project_pk}) or 0


def roots_by_alias(connection: Connection, aliases: Iterable[str]) -> dict[str, str]:
    """By a client's trace id, the root's id. Of several roots with one id, the earliest counts."""
    return dict(_BY_ALIAS(connection, aliases))


def forget_roots(connection: Connection, ids: Iterable[str]) -> None:
    """Remove these traces' rows and trials, but not their spans."""
    for page in pages(ids):
        rollups.clear_entries(connection, [slot for _, slot in _slots(connection, page).values()])
        theirs = select(schema.trials.c.experiment_pk).where(schema.trials.c.id.in_(page))
        note_change(connection, connection.scalars(theirs))
        for table in (traces, schema.trials):
            connection.execute(table.delete().where(table.c.id.in_(page)))


def delete_traces(connection: Connection, project_pk: int, root_ids: Sequence[str]) -> None:
    """Delete traces with their spans, annotations and attachments."""
    for page in pages(root_ids):
        children = spans.c.trace_id.in_(page) & spans.c.parent_id.is_not(None)
        for ids in (select(spans.c.id).where(children), page):
            delete_on_spans(connection, project_pk, ids)
            queued = schema.queue_items.c.span_id.in_(ids)
            connection.execute(schema.queue_items.delete().where(queued))
            attached = schema.attachments.c.owner_id.in_(ids)
            connection.execute(schema.attachments.delete().where(attached))
        connection.execute(spans.delete().where(children))
        connection.execute(spans.delete().where(spans.c.id.in_(page)))
        forget_roots(connection, page)


def _slots(connection: Connection, ids: Iterable[str]) -> dict[str, tuple[int, int]]:
    """By root: its project and its slot."""
    return {identity: (pk, slot) for identity, pk, slot in _SLOTS(connection, ids)}


def _update_rollups(connection: Connection, measured: Sequence[Measured]) -> dict[str, int]:
    for pk in {each.project.pk for each in measured if each.project.is_project}:
        rollups.rebuild_if_missing(connection, pk)
    earlier = _slots(connection, (each.stored.span.id for each in measured))
    slots, changed = {}, {}
    new: defaultdict[int, dict[str, Row]] = defaultdict(dict)
    for stored, project, status, _, measures in measured:
        root = stored.span
        if project.is_project:
            entry = rollups.entry_of(root.start, status, measures)
            if root.id in earlier and earlier[root.id][0] == project.pk:
                slots[root.id] = earlier.pop(root.id)[1]
                changed[slots[root.id]] = entry
            else:
                new[project.pk][root.id] = entry
    rollups.replace_entries(connection, changed)
    rollups.clear_entries(connection, (slot for _, slot in earlier.values()))  # they moved
    for pk, entries in new.items():
        added = rollups.add_entries(connection, pk, list(entries.values()))
        slots.update(zip(entries, added, strict=True))
    return slots
