"""Queries for the pages: experiments, and where their trials are."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from gradewell.records.experiment import ExperimentRecord
from gradewell.records.score import Label
from gradewell.store.bulk import Row, pages, raw_rows
from gradewell.store.conditions import holds
from gradewell.store.database import Store
from gradewell.store.datasets.examples import among
from gradewell.store.schema import (
    datasets,
    experiment_tags,
    experiments,
    feedback,
    labels,
    trials,
)

_T = trials.c


class TrialLocation(NamedTuple):
    experiment_pk: int
    revision: int
    repetition: int


def experiments_matching(store: Store, words: Sequence[str], dataset_pk: int | None) -> list[int]:
    """Newest first, those with each word in their name, tags, dataset, target or description."""
    c, tags = experiments.c, experiment_tags.c
    query = select(c.pk).join_from(experiments, datasets).order_by(c.pk.desc())
    for word in words:
        tagged = select(tags.experiment_pk).where(holds(store.is_sqlite, word, [tags.tag]))
        texts = c.name, c.target, c.description, datasets.c.name
        query = query.where(holds(store.is_sqlite, word, texts, [c.metadata]) | c.pk.in_(tagged))
    with store.read() as connection:
        return list(
            connection.scalars(query.filter(c.dataset_pk == dataset_pk) if dataset_pk else query)
        )


def pairwise_tally(
    store: Store, experiment_pks: Sequence[int], comparison_id: str
) -> dict[str, dict[int, tuple[float, int]]]:
    """By key and experiment, the mean and count of a client's pairwise verdicts."""
    c, tally = feedback.c, defaultdict[str, dict[int, tuple[float, int]]](dict)
    query = select(c["key"], c.experiment_pk, func.avg(c.score), func.count(c.score))
    query = query.where(c.experiment_pk.in_(experiment_pks), c.score.is_not(None))
    query = query.where(c.comparison_id == comparison_id).group_by(c["key"], c.experiment_pk)
    with store.read() as connection:
        for key, pk, mean, count in raw_rows(connection, query) if comparison_id else ():
            tally[key][pk] = mean, count
    return dict(tally)


def place_of(connection: Connection, span_id: str) -> TrialLocation | None:
    """None if the span is no trial's root."""
    query = select(_T.experiment_pk, _T.revision, _T.repetition).where(_T.id == span_id)
    row = connection.execute(query).first()
    return None if row is None else TrialLocation(*row)


def trial_ids(
    store: Store, experiment: ExperimentRecord, cells: Sequence[tuple[int, int]]
) -> list[str]:
    """Of the trials with these revisions and repetitions, in the same order."""
    query = select(_T.revision, _T.repetition, _T.id).where(_T.experiment_pk == experiment.pk)
    found: dict[Row, str] = {}
    with store.read() as connection:
        for page in pages({revision for revision, _ in cells}):
            rows = raw_rows(connection, query.where(among(_T.revision, page)))
            found |= {row[:2]: row[2] for row in rows}
    return [found[cell] for cell in cells if cell in found]


def experiments_that_tried(
    store: Store, dataset_pk: int, revisions: Sequence[int], limit: int
) -> list[tuple[int, int]]:
    """The newest experiments with a trial of one of these revisions, each with that revision."""
    on_dataset = select(experiments.c.pk).where(experiments.c.dataset_pk == dataset_pk)
    query = select(_T.experiment_pk, _T.revision).distinct()
    query = query.where(_T.experiment_pk.in_(on_dataset), _T.revision.in_(revisions))
    with store.read() as connection:
        return list(raw_rows(connection, query.order_by(_T.experiment_pk.desc()).limit(limit)))


def labels_on(
    connection: Connection, project_pk: int, span_ids: Sequence[str]
) -> list[tuple[Label, bool]]:
    """Oldest first, each with whether it is a copy of a client's feedback."""
    c = labels.c
    fields = c.span_id, c.value, c["key"], c.comment, c.labeller, c.drawn, c.feedback_id
    query = select(*fields).where(c.experiment_pk == project_pk, c.span_id.in_(span_ids))
    return [(Label(*row[:6]), bool(row[6])) for row in raw_rows(connection, query.order_by(c.pk))]
