"""Finds what needs a person: labels that may disagree, and unsure verdicts."""

from sqlalchemy import Connection, case, distinct, func, select

from gradewell.records.annotation import Annotation, Source
from gradewell.records.project import ProjectRecord
from gradewell.store.annotations.rows import FULL_ROWS, annotation_from
from gradewell.store.bulk import pages, raw_rows
from gradewell.store.graders import newest_graders
from gradewell.store.rows import UNSURE
from gradewell.store.schema import annotations, experiments
from gradewell.store.transactions import Store

_C = annotations.c
_IS_VOTE = (
    *(_C.source == int(Source.REVIEWER), _C.number.in_([0, 1])),
    *(_C.comparison_id.is_(None), ~_C.outdated),
)


def contested_spans(connection: Connection, project_pk: int | None = None) -> list[str]:
    """The spans that several people have labelled, and not all alike. The last labelled first."""
    first = case({"was_pass": 1.0, "was_fail": 0.0}, value=_C.drawn, else_=_C.number)
    projects = select(experiments.c.pk) if project_pk is None else [project_pk]
    query = select(_C.span_id).where(_C.experiment_pk.in_(projects), *_IS_VOTE)
    query = query.group_by(_C.span_id).having(
        func.count(distinct(_C.author)) > 1,
        (func.min(_C.number) < func.max(_C.number)) | (func.min(first) < func.max(first)),
    )
    return list(connection.scalars(query.order_by(func.max(_C.modified_at).desc(), _C.span_id)))


def read_votes(connection: Connection, span_ids: list[str]) -> list[Annotation]:
    """Each person's latest pass or fail on these spans, if it holds."""
    latest = {}
    for page in pages(span_ids):
        query = FULL_ROWS.where(_C.span_id.in_(page), *_IS_VOTE)
        for row in raw_rows(connection, query.order_by(_C.sender.is_(None), _C.created_at, _C.id)):
            label = annotation_from(row)
            latest[label.span_id, label.key, label.author, label.settles] = label
    return list(latest.values())


def unsure_spans(store: Store, project: ProjectRecord, most: int) -> list[str]:
    """The trials or traces with an unsure verdict and no label that holds, the newest first."""
    label = annotations.alias().c
    labelled = select(label.pk).where(
        *(label.span_id == _C.span_id, label["key"].is_not(None), label.sender.is_(None)),
        *(label.number.is_not(None), ~label.outdated),
    )
    with store.read() as connection:
        graders = [each.pk for each in newest_graders(connection, project).values()]
        query = select(_C.span_id).where(
            _C.grader_pk.in_(graders), _C.form >= UNSURE, ~_C.superseded, ~labelled.exists()
        )
        query = query.group_by(_C.span_id).order_by(func.max(_C.pk).desc())
        return list(connection.scalars(query.limit(most)))
