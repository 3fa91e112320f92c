"""Queries for the pages: experiments, and where their trials are."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from gradewell.records.experiment import ExperimentRecord
from gradewell.store.bulk import Row, pages, raw_rows
from gradewell.store.database import Store
from gradewell.store.datasets.examples import among
from gradewell.store.schema import datasets, experiment_tags, experiments, trials
from gradewell.store.word_search import holds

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
