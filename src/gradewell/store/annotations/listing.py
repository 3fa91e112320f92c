"""Lists annotations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, case, func, literal, select

from gradewell.records.annotation import Annotation, Source
from gradewell.store.annotations.rows import FULL_ROWS, annotation_from
from gradewell.store.bulk import Row, raw_rows
from gradewell.store.graders import WHOLE
from gradewell.store.rows import Form
from gradewell.store.schema import annotations, experiments, graders, spans, trials
from gradewell.store.transactions import Store

_C = annotations.c
_SCORE_ID = "5c0e00000000400080"
"""A score from gradewell stores no id. Its id is this prefix and its row's number."""

_Query = Select[*tuple[Any, ...]]


@dataclass(frozen=True, slots=True)
class AnnotationFilter:
    """A field that is None matches every annotation."""

    span_ids: Sequence[str] | _Query | None = None
    """The id of an experiment or project finds what is about the whole of it."""
    project_pks: Sequence[int] | None = None
    keys: Sequence[str] | None = None
    senders: Sequence[str] | None = None
    """gradewell's own scores count as from an `evaluator`, and its labels as from a `person`."""
    sources: Sequence[Source] | None = None
    id: str | None = None


def read_annotations(
    connection: Connection, wanted: AnnotationFilter, offset: int = 0, limit: int | None = None
) -> Iterator[Annotation]:
    """Labels and what clients sent, oldest first. Then the current scores from gradewell."""
    parts: list[tuple[_Query, Callable[[Row], Annotation]]] = [(_full(wanted), annotation_from)]
    if wanted.sources is None or Source.EVALUATOR in wanted.sources:
        parts.append((_short(wanted), _score_from))
    for query, convert in parts:
        count = 0
        for row in raw_rows(connection, query.offset(offset or None).limit(limit)):
            count += 1
            yield convert(row)
        if limit is not None and not (limit := limit - count):
            return
        if offset:
            total = select(func.count()).select_from(query.order_by(None).subquery())
            offset = 0 if count else offset - connection.execute(total).scalar_one()


def read_labels(connection: Connection, experiment_pk: int) -> list[tuple[int, int, Annotation]]:
    """Each reviewer's latest label on each trial and key, after its revision and repetition."""
    query = FULL_ROWS.add_columns(trials.c.revision, trials.c.repetition)
    query = query.join(trials, trials.c.id == _C.span_id).where(
        _C.experiment_pk == experiment_pk,
        _C.source == int(Source.REVIEWER),
        _C.number.is_not(None),
        _C.comparison_id.is_(None),
    )
    latest = {}
    # A label given in gradewell comes last, so that a client can't replace a blind one.
    for row in raw_rows(connection, query.order_by(_C.sender.is_(None), _C.created_at, _C.id)):
        label = annotation_from(row[:-2])
        if label.sender:
            label.author = label.author or "api"
        latest[label.span_id, label.key, label.author, label.settles] = row[-2], row[-1], label
    return [latest[slot] for slot in sorted(latest)]


def pairwise_tally(
    store: Store, experiment_pks: Sequence[int], comparison_id: str
) -> dict[str, dict[int, tuple[float, int]]]:
    """The mean and count of a client's pairwise verdicts, by key and experiment."""
    query = select(_C["key"], _C.experiment_pk, func.avg(_C.number), func.count()).where(
        _C.experiment_pk.in_(experiment_pks),
        _C.comparison_id == comparison_id,
        _C.number.is_not(None),
    )
    tally: dict[str, dict[int, tuple[float, int]]] = {}
    with store.read() as connection:
        for key, pk, mean, n in raw_rows(connection, query.group_by(_C["key"], _C.experiment_pk)):
            tally.setdefault(key, {})[pk] = mean, n
    return tally


def _full(wanted: AnnotationFilter) -> _Query:
    key = func.coalesce(func.nullif(_C["key"], ""), "label")
    # The sum keeps the planner on the index of spans.
    project_pk = _C.experiment_pk if wanted.span_ids is None else _C.experiment_pk + 0
    query = FULL_ROWS.where(*_where(wanted, project_pk, key, func.coalesce(_C.sender, "person")))
    if wanted.sources is not None:
        query = query.where(_C.source.in_([int(each) for each in wanted.sources]))
    if wanted.id:
        query = query.where(_C.id == wanted.id)
    return query.order_by(_C.created_at, _C.id)


def _short(wanted: AnnotationFilter) -> _Query:
    g, other = graders.c, graders.alias().c
    key = case((g["key"] == WHOLE, g.evaluator), else_=g["key"])
    newer = select(other.pk).where(
        other.experiment_pk == g.experiment_pk,
        other.evaluator == g.evaluator,
        other.fingerprint != g.fingerprint,
        other.used_at > g.used_at,
        other["key"] == g["key"],
    )
    verdict = _C.form, _C.number, _C.text, _C.comment
    query = select(_C.pk, _C.span_id, key, *verdict, g.used_at, experiments.c.id).where(
        _C.grader_pk == g.pk,
        experiments.c.pk == g.experiment_pk,
        *(_C["key"].is_(None), ~newer.exists(), ~_C.superseded),
        _C.form != int(Form.NOT_APPLICABLE),
        *_where(wanted, g.experiment_pk, key, literal("evaluator")),
    )
    if wanted.span_ids is not None and wanted.project_pks is None:
        # The index of scores starts with the grader, so the spans' projects must be named.
        span = spans.alias().c
        theirs = select(span.experiment_pk).where(span.id.in_(wanted.span_ids))
        query = query.where(g.experiment_pk.in_(theirs))
    if wanted.id:
        is_score = wanted.id.startswith(_SCORE_ID)
        query = query.where(_C.pk == (int(wanted.id[len(_SCORE_ID) :], 16) if is_score else -1))
    return query.order_by(g.pk, _C.span_id)


def _where(wanted: AnnotationFilter, *columns: ColumnElement[Any]) -> list[ColumnElement[bool]]:
    asked = wanted.span_ids, wanted.project_pks, wanted.keys, wanted.senders
    pairs = zip((_C.span_id, *columns), asked, strict=True)
    return [column.in_(values) for column, values in pairs if values is not None]


def _score_from(row: Row) -> Annotation:
    pk, *verdict, used_at, project_id = row
    head = f"{_SCORE_ID}{pk:014x}", *verdict, "", "picked", Source.EVALUATOR, used_at, used_at
    return annotation_from((*head, *[None] * 9, project_id))
