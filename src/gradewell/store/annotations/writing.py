"""Adds, changes and deletes annotations. A run's scores are added with its trials, in a batch."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from sqlalchemy import Connection, Select, case, select

from gradewell.records.annotation import Annotation, Source
from gradewell.records.errors import NotFound
from gradewell.records.ids import new_id
from gradewell.records.values import dumps, storable
from gradewell.store.annotations.placing import drop_unused_graders, place
from gradewell.store.annotations.rows import (
    COLUMNS,
    FULL_ROWS,
    Placement,
    annotation_from,
    annotation_row,
    placement_from,
)
from gradewell.store.bulk import Lookup, Row, insert_rows, pages
from gradewell.store.change_tokens import note_change
from gradewell.store.schema import annotations, experiments, graders, spans, traces
from gradewell.store.transactions import Store

_C = annotations.c
_FROM_CLIENTS = FULL_ROWS.where(_C.sender.is_not(None))
_BY_ID, _BY_SPAN = Lookup(_FROM_CLIENTS, _C.id), Lookup(_FROM_CLIENTS, _C.span_id)
_KNOWN_IDS = Lookup(select(_C.id), _C.id)
_WAITS = _C["key"].is_not(None), ~select(spans.c.id).where(spans.c.id == _C.span_id).exists()
_WAITING = Lookup(select(_C.span_id).where(*_WAITS), _C.span_id)

_REPLACE = "ON CONFLICT (id) WHERE id IS NOT NULL DO UPDATE SET " + ", ".join(
    f'"{name}" = excluded."{name}"' for name in COLUMNS[1:]
)
# A changed label stays in the random sample, and `drawn` keeps the value that was given blind,
# unless that value was about another reference.
_REPLACE_LABEL = """
ON CONFLICT (span_id, "key", author, settles) WHERE "key" IS NOT NULL AND sender IS NULL
DO UPDATE SET form = excluded.form, number = excluded.number,
modified_at = excluded.modified_at,
comment = NULLIF(COALESCE(excluded.comment, annotations.comment), ''),
correction = COALESCE(excluded.correction, annotations.correction),
basis = excluded.basis, outdated = excluded.outdated, drawn = CASE
WHEN annotations.number IS NULL AND annotations.drawn = 'random' THEN excluded.drawn
WHEN annotations.drawn IN ('picked', 'file') THEN CASE
    WHEN excluded.drawn = 'picked' THEN annotations.drawn
    WHEN annotations.drawn = 'picked' AND excluded.drawn = 'random' THEN 'seen'
    ELSE excluded.drawn END
WHEN annotations.outdated AND excluded.drawn = 'random' THEN 'random'
WHEN annotations.drawn = 'random' AND annotations.number = excluded.number THEN 'random'
WHEN annotations.outdated OR COALESCE(annotations.basis, '') <> COALESCE(excluded.basis, '')
    THEN 'seen'
WHEN annotations.drawn = 'random' AND annotations.number = 1 THEN 'was_pass'
WHEN annotations.drawn = 'random' AND annotations.number = 0 THEN 'was_fail'
ELSE annotations.drawn END
"""


def write_labels(connection: Connection, experiment_pk: int, labels: Iterable[Annotation]) -> None:
    """Add labels. Each replaces its author's last on that span and key.

    One with no comment keeps the earlier comment, and an empty comment removes it. One that has an
    id is a copy, and keeps its times.
    """
    now, rows = time.time(), []
    for label in {(x.span_id, x.key, x.author, x.settles, x.id): x for x in labels}.values():
        if not label.id:
            value = None if label.value is None else float(label.value)
            label = replace(label, id=new_id(), value=value, created_at=now, modified_at=now)
        rows.append(annotation_row(label, Placement(experiment_pk)))
    if rows:
        insert_rows(connection, annotations, COLUMNS, rows, _REPLACE_LABEL)
        note_change(connection, [experiment_pk], "labels")


def write_remarks(connection: Connection, label: Annotation) -> None:
    """Store a stored label's comment and correction. Its verdict and its time stay as they are."""
    comment = label.comment and storable(label.comment)
    correction = None if label.correction is None else dumps(label.correction)
    update = annotations.update().values(comment=comment or None, correction=correction)
    changed = connection.scalars(update.where(_C.id == label.id).returning(_C.experiment_pk))
    note_change(connection, changed.all(), "labels")


def write_annotations(
    connection: Connection, sent: Sequence[Annotation], arrived: Iterable[str] = ()
) -> None:
    """Add what a client sent, and place what was waiting for the spans that have `arrived`.

    A known id is skipped, so that a retry can't undo a change. The transaction must be exclusive.
    """
    known = {identity for (identity,) in _KNOWN_IDS(connection, (each.id for each in sent))}
    _save(connection, [each for each in sent if each.id not in known], arrived)


def change_annotation(
    store: Store, identity: str, change: Callable[[Annotation], Annotation]
) -> None:
    with store.write(exclusive=True) as connection:
        changed = change(annotation_from(_find(connection, identity)))
        _save(connection, [replace(changed, modified_at=time.time())])


def delete_annotation(store: Store, identity: str) -> None:
    with store.write(exclusive=True) as connection:
        row = _find(connection, identity)
        connection.execute(annotations.delete().where(_C.id == identity))
        _save(connection, [], [row[1]])  # an older score may count again
        _after_change(connection, [(annotation_from(row), placement_from(row))])


def redirect_annotations(connection: Connection, roots: dict[str, str]) -> None:
    """Move those that name a trace by its client's id to its root. `roots` is by that id."""
    aliases = {alias for (alias,) in _WAITING(connection, roots)}
    for alias in aliases:
        waiting = annotations.update().where(_C.span_id == alias, *_WAITS)
        connection.execute(waiting.values(span_id=roots[alias]))
    _save(connection, [], (roots[alias] for alias in aliases))


def date_scores(connection: Connection, project_pk: int, root_ids: Iterable[str]) -> None:
    """Copy each trace's start and status to its scores, so that a report needs no join."""
    start, status = (
        select(column).where(traces.c.id == _C.span_id).scalar_subquery()
        for column in (traces.c.started_at, traces.c.status)
    )
    dated = annotations.update().values(
        traced_at=case((~_C.superseded, start)), traced_status=status
    )
    for page in pages(root_ids):
        connection.execute(
            dated.where(_C.grader_pk.in_(_graders(project_pk)), _C.span_id.in_(page))
        )


def delete_on_spans(
    connection: Connection, project_pk: int, span_ids: Sequence[str] | Select[str]
) -> None:
    for indexed in (_C.grader_pk.in_(_graders(project_pk)), _C["key"].is_not(None)):
        connection.execute(annotations.delete().where(indexed, _C.span_id.in_(span_ids)))


def delete_of_experiment(connection: Connection, pk: int) -> None:
    for its in (_C.grader_pk.in_(_graders(pk)), _C.experiment_pk == pk):
        connection.execute(annotations.delete().where(its))


def delete_waiting(connection: Connection, project_pk: int, before: float) -> None:
    """Delete a project's old annotations whose span never arrived."""
    project_id = select(experiments.c.id).filter_by(pk=project_pk).scalar_subquery()
    old = _C.experiment_pk == project_pk, _C.created_at < before, _C.span_id != project_id
    connection.execute(annotations.delete().where(*old, *_WAITS))


def _save(
    connection: Connection, changed: Collection[Annotation], span_ids: Iterable[str] = ()
) -> None:
    """Write these, and place again all that clients sent about their spans and about `span_ids`."""
    subjects = {*span_ids, *(each.span_id or each.project_id for each in changed)}
    stored = {row[0]: row for row in _BY_SPAN(connection, subjects)}
    if not stored and not changed:
        return
    before = {key: (annotation_from(row), placement_from(row)) for key, row in stored.items()}
    given = {key: each for key, (each, _) in before.items()} | {each.id: each for each in changed}
    earlier = {key: placement for key, (_, placement) in before.items()}
    placed = list(place(connection, [*given.values()], earlier))
    rows = (annotation_row(*each) for each in placed)
    new_rows = [row for row in rows if row != stored.get(row[0], ())[:-1]]
    insert_rows(connection, annotations, COLUMNS, new_rows, _REPLACE)
    _after_change(connection, [*before.values(), *placed])


def _after_change(connection: Connection, touched: list[tuple[Annotation, Placement]]) -> None:
    homes = [(each.source, at.grader_pk, at.experiment_pk) for each, at in touched]
    scored = {pk for _, grader_pk, pk in homes if pk and grader_pk}
    for pk in scored:
        drop_unused_graders(connection, pk)
    note_change(connection, scored)
    labelled = {pk for source, _, pk in homes if pk and source is Source.REVIEWER}
    note_change(connection, labelled, "labels")


def _find(connection: Connection, identity: str) -> Row:
    for row in _BY_ID(connection, [identity]):
        return row
    raise NotFound(f"No feedback that came by the API has the id {identity}.")


def _graders(experiment_pk: int) -> Select[int]:
    return select(graders.c.pk).filter_by(experiment_pk=experiment_pk)
