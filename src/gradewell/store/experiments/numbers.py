"""An experiment's numbers without its text, in rows that begin with revision and repetition."""

from collections.abc import Iterable, Iterator

from sqlalchemy import Connection, func, or_, select

from gradewell.records.experiment import ExperimentRecord
from gradewell.records.span import Usage
from gradewell.store.annotations.rows import CLASS_NAME
from gradewell.store.blobs.reading import BlobReader
from gradewell.store.bulk import Row, raw_rows, row_batches
from gradewell.store.graders import StoredGrader
from gradewell.store.rows import MEASURES, UNSURE, Form
from gradewell.store.schema import annotations, experiments, spans, trials

RARE_MEASURES = (*MEASURES[1:], "retries")
"""All but latency. A target that calls no model or tool has none of them."""

_CELL = trials.c.revision, trials.c.repetition
_SCORED = annotations.join(trials, trials.c.id == annotations.c.span_id)
_HAS_VALUE = annotations.c.form.not_in([int(Form.NOT_APPLICABLE), int(Form.ERROR)])


def repetitions_of(connection: Connection, experiment: ExperimentRecord) -> int:
    query = select(experiments.c.repetitions).where(experiments.c.pk == experiment.pk)
    return connection.scalar(query) or 0


def statuses(connection: Connection, experiment: ExperimentRecord) -> Iterator[list[Row]]:
    """Status and latency."""
    query = select(*_CELL, trials.c.status, trials.c.latency)
    return row_batches(connection, query.where(trials.c.experiment_pk == experiment.pk))


def rare_measures(connection: Connection, experiment: ExperimentRecord) -> Iterator[list[Row]]:
    """`RARE_MEASURES`, for the trials that have any."""
    columns = [trials.c[name] for name in RARE_MEASURES]
    has_any = or_(*(column.is_not(None) if column.nullable else column > 0 for column in columns))
    query = select(*_CELL, *columns).where(trials.c.experiment_pk == experiment.pk, has_any)
    return row_batches(connection, query)


def score_numbers(connection: Connection, grader_pk: int) -> Iterator[list[Row]]:
    """Form and number."""
    query = select(*_CELL, annotations.c.form, annotations.c.number).select_from(_SCORED)
    return row_batches(
        connection, query.where(annotations.c.grader_pk == grader_pk, ~annotations.c.superseded)
    )


def score_classes(connection: Connection, grader_pk: int) -> Iterator[Row]:
    """Class name and details."""
    query = select(*_CELL, CLASS_NAME, annotations.c.details).select_from(_SCORED)
    graded = annotations.c.grader_pk == grader_pk, ~annotations.c.superseded, _HAS_VALUE
    return raw_rows(connection, query.where(*graded))


def unsure_scores(connection: Connection, grader_pk: int) -> Iterator[Row]:
    """Number, class name, comment and details, and the trial's outputs."""
    c = annotations.c
    query = select(*_CELL, c.number, c.text, c.comment, c.details, spans.c.outputs)
    query = query.select_from(_SCORED.outerjoin(spans, spans.c.id == trials.c.id))
    unsure = c.grader_pk == grader_pk, ~c.superseded, c.form >= UNSURE
    for *row, outputs in raw_rows(connection, query.where(*unsure)):
        yield *row, BlobReader(connection).unpack(outputs)


def judge_counts(connection: Connection, grader_pk: int) -> dict[str, int]:
    judged = annotations.c.judge.is_not(None), _HAS_VALUE, ~annotations.c.superseded
    query = select(annotations.c.judge, func.count()).where(
        annotations.c.grader_pk == grader_pk, *judged
    )
    return dict(raw_rows(connection, query.group_by(annotations.c.judge)))


def error_kinds(connection: Connection, experiment: ExperimentRecord) -> dict[str, int]:
    kind = trials.c.error_kind
    query = select(kind, func.count()).where(trials.c.experiment_pk == experiment.pk)
    return dict(raw_rows(connection, query.where(kind.is_not(None)).group_by(kind)))


def judge_usage(connection: Connection, graders: Iterable[StoredGrader]) -> Usage | None:
    """All that these graders' judges have spent. The cost is unknown if any call's is."""
    pks = sorted({pk for stored in graders if stored.grader.judge for pk in stored.sibling_pks})
    c = annotations.c
    sums = func.sum(c.input_tokens), func.sum(c.output_tokens), func.sum(c.cost)
    calls, priced, input_tokens, output_tokens, cost = connection.execute(
        select(func.count(c.input_tokens), func.count(c.cost), *sums).where(c.grader_pk.in_(pks))
    ).one()
    if not calls:
        return None
    return Usage(int(input_tokens), int(output_tokens), cost=cost if priced == calls else None)
