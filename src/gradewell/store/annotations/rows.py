"""Converts annotations to and from rows. `store/rows.py` has the short row of a run's scores."""

from typing import NamedTuple

from sqlalchemy import case, select

from gradewell.records.annotation import Annotation, Source
from gradewell.records.values import dumps, loads, storable
from gradewell.store.bulk import Row
from gradewell.store.graders import scale_from
from gradewell.store.rows import UNSURE, Form
from gradewell.store.schema import annotations, experiments


class Placement(NamedTuple):
    """Where an annotation counts."""

    experiment_pk: int | None = None
    grader_pk: int | None = None
    traced_at: float | None = None
    traced_status: int | None = None


COLUMNS = (
    *("id", "span_id", "key", "form", "number", "text", "comment", "author", "drawn", "source"),
    *("created_at", "modified_at", "sender", "comparison_id", "thread_id"),
    *("scale", "correction", "extras", "basis", "outdated", "settles", *Placement._fields),
)
FULL_ROWS = (
    select(*(annotations.c[name] for name in COLUMNS), experiments.c.id)
    .outerjoin_from(annotations, experiments, experiments.c.pk == annotations.c.experiment_pk)
    .where(annotations.c["key"].is_not(None))
)
"""Labels and clients' annotations: `COLUMNS`, and then the project's id."""

CLASS_NAME = case(
    (annotations.c.form.in_([int(Form.CLASS), Form.CLASS + UNSURE]), annotations.c.text)
)
"""The text of a row that has no number and no error."""

_FORMS = {bool: Form.BOOL, int: Form.INT, float: Form.FLOAT}


def annotation_row(given: Annotation, placement: Placement) -> Row:
    value, text = (given.value, given.text) if given.error is None else (None, given.error)
    if given.error is not None:
        form = Form.ERROR
    elif value is None:
        form = Form.NOT_APPLICABLE if text is None else Form.CLASS
    else:
        form = _FORMS.get(type(value), Form.FLOAT)
    return (
        *(given.id, given.span_id or given.project_id, storable(given.key), int(form)),
        *(None if value is None else float(value), text and storable(text)),
        *(given.comment and storable(given.comment), storable(given.author), given.drawn),
        *(int(given.source), given.created_at, given.modified_at, given.sender),
        *(given.comparison_id, given.thread_id and storable(given.thread_id)),
        *(None if x is None else dumps(x) for x in (given.scale, given.correction, given.extras)),
        *(given.basis, given.outdated, given.settles, *placement),
    )


def annotation_from(row: Row) -> Annotation:
    """From a row of `FULL_ROWS`."""
    identity, span_id, key, form, number, text, comment, author, drawn, source = row[:10]
    created_at, modified_at, sender, comparison_id, thread_id = row[10:15]
    (scale, correction, extras, basis, outdated, settles), project_id = row[15:21], row[-1]
    form %= UNSURE
    return Annotation(
        None if span_id == project_id else span_id,
        (bool, int, float)[form](number) if form <= Form.FLOAT else None,
        key,
        comment,
        author,
        drawn,
        text=None if form == Form.ERROR else text,
        error=text if form == Form.ERROR else None,
        correction=correction and loads(correction),
        source=Source(source),
        id=identity,
        project_id=project_id,
        created_at=created_at,
        modified_at=modified_at,
        sender=sender,
        scale=scale and scale_from(scale),
        comparison_id=comparison_id,
        thread_id=thread_id,
        extras=extras and loads(extras),
        basis=basis,
        outdated=bool(outdated),
        settles=bool(settles),
    )


def placement_from(row: Row) -> Placement:
    return Placement(*row[len(COLUMNS) - len(Placement._fields) : len(COLUMNS)])
