"""An experiment's numbers without its text, in rows that begin with revision and repetition."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, or_, select

from gradewell.records.experiment import ExperimentRecord
from gradewell.records.span import Usage
from gradewell.store.annotations.rows import CLASS_NAME
from gradewell.store.blobs.reading import BlobReader
from gradewell.store.bulk import Row, raw_rows, row_batches
from gradewell.store.graders import StoredGrader
from gradewell.store.rows import MEASURES, UNSURE, Form
from gradewell.store.schema import annotations, experiments, spans, trials

RARE_MEASURES = (*MEASURES[1:], "retries")
"""All measures but latency. A target that calls no model or tool has none of them."""

_CELL = trials.c.revision, trials.c.repetition
_A = annotations.c
_HAS_VALUE = _A.form.not_in([int(Form.NOT_APPLICABLE), int(Form.ERROR)])


def repetitions_of(connection: Connection, experiment: ExperimentRecord) -> int:
    query = select(experiments.c.repetitions).where(experiments.c.pk == experiment.pk)
    return connection.scalar(query) or 0


def statuses(connection: Connection, experiment: ExperimentRecord) -> Iterator[list[Row]]:
    """Read each trial's status and latency."""
    query = select(*_CELL, trials.c.status, trials.c.latency)
    return row_batches(connection, query.where(trials.c.experiment_pk == experiment.pk))


def rare_measures(connection: Connection, experiment: ExperimentRecord) -> Iterator[list[Row]]:
    """Read `RARE_MEASURES`, only for the trials that have any."""
    columns = [trials.c[name] for name in RARE_MEASURES]
    has_any = or_(*(column.is_not(None) if column.nullable else column > 0 for column in columns))
    query = select(*_CELL, *columns).where(trials.c.experiment_pk == experiment.pk, has_any)
    return row_batches(connection, query)


def score_numbers(connection: Connection, grader_pk: int) -> Iterator[list[Row]]:
    """Read each score's form and number."""
    return row_batches(connection, _scores(grader_pk, _A.form, _A.number))


def score_classes(connection: Connection, grader_pk: int) -> Iterator[Row]:
    """Read each score's class name and details."""
    return raw_rows(connection, _scores(grader_pk, CLASS_NAME, _A.details).where(_HAS_VALUE))


def unsure_scores(connection: Connection, grader_pk: int) -> Iterator[Row]:
    """Read each unsure score's number, class name, comment and details, and the outputs."""
    query = _scores(grader_pk, _A.number, _A.text, _A.comment, _A.details, spans.c.outputs)
    query = query.outerjoin(spans, spans.c.id == trials.c.id).where(_A.form >= UNSURE)
    for *row, outputs in raw_rows(connection, query):
        yield *row, BlobReader(connection).unpack(outputs)


def _scores(grader_pk: int, *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    query = select(*_CELL, *columns).join_from(annotations, trials, trials.c.id == _A.span_id)
    return query.where(_A.grader_pk == grader_pk, ~_A.superseded)


def judge_counts(connection: Connection, grader_pk: int) -> dict[str, int]:
    judged = _A.grader_pk == grader_pk, _A.judge.is_not(None), _HAS_VALUE, ~_A.superseded
    query = select(_A.judge, func.count()).where(*judged).group_by(_A.judge)
    return dict(raw_rows(connection, query))


def error_kinds(connection: Connection, experiment: ExperimentRecord) -> dict[str, int]:
    kind = trials.c.error_kind
    query = select(kind, func.count()).where(trials.c.experiment_pk == experiment.pk)
    return dict(raw_rows(connection, query.where(kind.is_not(None)).group_by(kind)))


def judge_usage(connection: Connection, graders: Iterable[StoredGrader]) -> Usage | None:
    """Add up what these graders' judges used. The cost is unknown if any call's is."""
    pks = sorted({pk for stored in graders if stored.grader.judge for pk in stored.sibling_pks})
    sums = func.sum(_A.input_tokens), func.sum(_A.output_tokens), func.sum(_A.cost)
    calls, priced, input_tokens, output_tokens, cost = connection.execute(
        select(func.count(_A.input_tokens), func.count(_A.cost), *sums).where(_A.grader_pk.in_(pks))
    ).one()
    if not calls:
        return None
    return Usage(int(input_tokens), int(output_tokens), cost=cost if priced == calls else None)
