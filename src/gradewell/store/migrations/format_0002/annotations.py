"""Merges `scores`, `labels` and `feedback` into `annotations`, and migrates graders and queues.

Format 0001 kept a client's feedback, and copied it to `scores` or `labels` where it counted. Now
the feedback and its copy become one row.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Row, case, func, select

from gradewell.records.annotation import Annotation, Sender, Source
from gradewell.records.score import Scale, as_number
from gradewell.records.values import Fields, as_text, dumps, loads
from gradewell.store.annotations.rows import COLUMNS, Placement, annotation_row
from gradewell.store.migrations.kit import Migration
from gradewell.wire.shapes import as_dict, as_list

_SENDERS: dict[str, Sender] = {"model": "evaluator", "api": "code", "app": "person"}
_CLASS_FORM = 3  # the forms up to this one hold a value
_Old = Row[*tuple[Any, ...]]


def migrate(migration: Migration) -> None:
    for name in ("graders", "queues"):
        migration.copy(name)
    # An item that was still open stays open, even if its trace was labelled outside the queue.
    item = migration.old["queue_items"].c
    since = case((item.reviewed_at.is_(None), time.time()), else_=item.added_at)
    migration.copy("queue_items", labels_since=since)
    migration.copy("scores", "annotations")
    _migrate_feedback(migration)
    _drop_replaced_votes(migration)
    _migrate_labels(migration)
    _migrate_scales(migration)


def _migrate_feedback(migration: Migration) -> None:
    feedback, experiments = migration.old["feedback"], migration.old["experiments"]
    f, e, new = feedback.c, experiments.c, migration.new["annotations"]
    if migration.connection.scalar(select(f.id).limit(1)) is None:
        return
    migration.index("scores", "span_id")
    subject = func.coalesce(f.span_id, e.id).label("subject")
    query = select(feedback, subject, e.dataset_pk, e.settings).where(subject.is_not(None))
    query = query.outerjoin_from(feedback, experiments, e.pk == f.experiment_pk)
    # The newest score of a span and key is the one that was copied.
    query = query.order_by(subject, f["key"], f.created_at.desc(), f.id.desc())
    last_scored = None
    for batch in migration.batches(query):
        copies, merged, rows = _copies(migration, batch), [], []
        for old in batch:
            annotation, slot = _annotation(old), (old.experiment_pk, old.subject, old.key)
            is_score = annotation.source is Source.EVALUATOR
            traced_at = None if is_score else old.traced_at
            row = _row(annotation, Placement(old.experiment_pk, traced_at=traced_at))
            is_score &= not old.comparison_id and not annotation.thread_id
            if is_score and slot != last_scored and (copy := copies.get(slot)):
                last_scored = slot
                merged.append(copy.pk)
                counted = "grader_pk", "form", "number", "traced_at", "traced_status"
                row |= {name: getattr(copy, name) for name in counted}
            rows.append(row)
        migration.insert("annotations", rows)
        migration.connection.execute(new.delete().where(new.c.pk.in_(merged)))


def _drop_replaced_votes(migration: Migration) -> None:
    """Format 0001 counted every vote. Now only a person's latest on a span and key counts."""
    table = migration.new["annotations"]
    a = table.c
    newest_first = a.modified_at.desc(), a.created_at.desc(), a.id.desc()
    voter = a.span_id, a["key"], a.author
    rank = func.row_number().over(partition_by=voter, order_by=newest_first).label("rank")
    counted = a.source == int(Source.END_USER), a.traced_at.is_not(None)
    votes = select(a.pk, rank).where(*counted, a.form <= _CLASS_FORM).subquery()
    replaced = a.pk.in_(select(votes.c.pk).where(votes.c.rank > 1))
    migration.connection.execute(table.update().where(replaced).values(traced_at=None))


def _copies(migration: Migration, batch: Sequence[_Old]) -> dict[tuple[Any, ...], _Old]:
    """The scores that were copied from feedback on these spans, by experiment, span and key."""
    scores, graders = migration.old["scores"], migration.old["graders"]
    g = graders.c
    query = select(scores, g.experiment_pk, g["key"]).where(
        scores.c.span_id.in_({old.subject for old in batch}),
        scores.c.grader_pk == g.pk,
        g.fingerprint.startswith("feedback:") | g.fingerprint.startswith("summary:feedback:"),
    )
    return {(x.experiment_pk, x.span_id, x.key): x for x in migration.connection.execute(query)}


def _annotation(old: _Old) -> Annotation:
    extras, value = as_dict(loads(old.extras)), old.value and loads(old.value)
    score = bool(old.score) if old.is_bool else old.score
    if old.failed or value is not None:
        extras["verdict"] = {"score": score, "value": value}
    if old.failed:
        extras["verdict"]["comment"] = old.comment
    source = _source(old)
    number = as_number(value) if score is None else score
    if score is None and isinstance(value, str):
        is_word = isinstance(number, bool)
        if source is Source.END_USER or (source is Source.EVALUATOR and is_word):
            number = None
    return Annotation(
        old.subject,
        number,
        old.key,
        None if old.failed else old.comment,
        old.author,
        text=None if value is None else as_text(value),
        error=(old.comment or "The evaluator failed.") if old.failed else None,
        correction=old.correction and loads(old.correction),
        source=source,
        id=old.id,
        created_at=old.created_at,
        modified_at=old.modified_at,
        sender=_SENDERS.get(old.source, "code"),
        scale=_own_scale(extras),
        comparison_id=old.comparison_id,
        thread_id=extras.pop("feedback_thread_id", None),
        extras=extras,
    )


def _source(old: _Old) -> Source:
    client = as_dict(loads(old.settings or "{}")).get("client")
    is_grading = old.source == "model" or old.span_id is None or client in ("tests", "script")
    if is_grading and not old.author and old.source != "app":
        return Source.EVALUATOR
    return Source.END_USER if old.dataset_pk is None else Source.REVIEWER


def _own_scale(extras: Fields) -> Scale | None:
    if stated := as_dict(as_dict(extras.get("source")).get("gradewell_scale")):
        kind = stated.get("kind")
        return Scale(
            kind if kind in ("pass_fail", "number", "class") else None,
            _range(as_list(stated.get("range"))),
            stated.get("lower_is_better") is True,
        )
    return _configured_scale(extras) if "feedback_config" in extras else None


def _configured_scale(settings: Fields) -> Scale:
    config = as_dict(settings.get("feedback_config"))
    bounds = _range([config.get("min"), config.get("max")])
    return Scale(None, bounds, bool(settings.get("is_lower_score_better")))


def _range(bounds: list[Any]) -> tuple[float, float] | None:
    is_range = len(bounds) == 2 and all(isinstance(each, int | float) for each in bounds)
    return (bounds[0], bounds[1]) if is_range else None


def _migrate_labels(migration: Migration) -> None:
    labels, f = migration.old["labels"], migration.old["feedback"].c
    # A reviewer could label over a copy. That kept its `feedback_id`, but gave it a new time.
    original = select(f.id).where(f.id == labels.c.feedback_id, f.created_at == labels.c.created_at)
    for batch in migration.batches(select(labels).where(~original.exists())):
        migration.insert("annotations", list(_label_rows(batch)), "ON CONFLICT DO NOTHING")


def _label_rows(batch: Sequence[_Old]) -> Iterator[Fields]:
    for old in batch:
        label = Annotation(old.span_id, old.value, old.key, old.comment, old.labeller, old.drawn)
        label.id = f"1abe00000000400080{old.pk:014x}"  # the id that clients know it by
        label.created_at = label.modified_at = old.created_at
        yield _row(label, Placement(old.experiment_pk))


def _migrate_scales(migration: Migration) -> None:
    c = migration.old["keepsakes"].c
    for batch in migration.batches(select(c.id, c.content).where(c.kind == "feedback_config")):
        scales = {key: _configured_scale(as_dict(loads(content))) for key, content in batch}
        migration.insert("scales", [{"key": k, "scale": dumps(x)} for k, x in scales.items()])


def _row(annotation: Annotation, placement: Placement) -> Fields:
    return dict(zip(COLUMNS, annotation_row(annotation, placement), strict=True))
