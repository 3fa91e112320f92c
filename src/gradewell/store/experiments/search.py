"""Finds experiments and trials by words, by id or by example."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Text, cast, func, or_, select

from gradewell.records.experiment import ExperimentRecord
from gradewell.store.bulk import Row, pages, raw_rows
from gradewell.store.datasets.examples import among
from gradewell.store.graders import newest_graders
from gradewell.store.schema import (
    annotations,
    datasets,
    examples,
    experiment_tags,
    experiments,
    spans,
    trials,
)
from gradewell.store.transactions import Store
from gradewell.store.word_search import Sql, cells_hold, holds

Integers = NDArray[np.int64]

_E, _S, _T = examples.c, annotations.c, trials.c
_REPETITIONS = 2**20
_PLACE = _T.revision * _REPETITIONS + _T.repetition


class TrialLocation(NamedTuple):
    experiment_pk: int
    revision: int
    repetition: int


class Hits(NamedTuple):
    """Where one word is."""

    examples: Integers
    """The revisions that have it in their inputs or reference."""
    revisions: Integers
    repetitions: Integers
    """The trials that have it in their answer, error or reasons."""


def find_words(store: Store, experiment: ExperimentRecord, words: Sequence[str]) -> list[Hits]:
    """The hits of each word in an experiment's examples, answers and reasons."""

    def scan(found: Sql, texts: list[Sql], cells: list[Sql], *scope: Sql) -> list[Integers]:
        """Fetch one text of numbers for each word. That is far faster than a row for each hit."""
        with store.read() as connection:
            tests = [
                or_(
                    *([holds(store.is_sqlite, word, texts)] if texts else []),
                    *([cells_hold(connection, word, cells, *scope)] if cells else []),
                )
                for word in words
            ]
            joined = func.aggregate_strings(cast(found, Text), ",")
            columns = [joined.filter(test) for test in tests] if words[1:] else [joined]
            row = connection.execute(select(*columns).where(*scope, or_(*tests))).one()
        return [np.fromstring(text or "", np.int64, sep=",") for text in row]

    with store.read() as connection:
        graders = newest_graders(connection, experiment).values()
    pks = [pk for each in graders for pk in (each.pk, each.whole_pk)]
    its_roots = spans.c.id == _T.id, _T.experiment_pk == experiment.pk
    its_scores = _T.id == _S.span_id, _S.grader_pk.in_(pks), ~_S.superseded
    its_examples = _E.dataset_pk == experiment.dataset_pk
    with ThreadPoolExecutor(3) as threads:
        scans = (
            threads.submit(scan, _PLACE, [spans.c.error], [spans.c.outputs], *its_roots),
            threads.submit(scan, _PLACE, [_S.comment, _S.text], [], *its_scores),
            threads.submit(scan, _E.revision, [], [_E.inputs, _E.outputs], its_examples),
        )
    return [
        Hits(asked, *np.divmod(np.concatenate([answered, judged]), _REPETITIONS))
        for answered, judged, asked in zip(*(each.result() for each in scans), strict=True)
    ]


def experiments_matching(store: Store, words: Sequence[str], dataset_pk: int | None) -> list[int]:
    """The experiments with every word in their name, tags or other texts, newest first."""
    c, tags = experiments.c, experiment_tags.c
    query = select(c.pk).join_from(experiments, datasets).order_by(c.pk.desc())
    for word in words:
        tagged = select(tags.experiment_pk).where(holds(store.is_sqlite, word, [tags.tag]))
        texts = c.name, c.target, c.description, datasets.c.name
        query = query.where(holds(store.is_sqlite, word, texts, [c.metadata]) | c.pk.in_(tagged))
    query = query.where(c.dataset_pk == dataset_pk) if dataset_pk else query
    with store.read() as connection:
        return list(connection.scalars(query))


def place_of(connection: Connection, span_id: str) -> TrialLocation | None:
    """The trial whose root is this span, if any."""
    query = select(_T.experiment_pk, _T.revision, _T.repetition).where(_T.id == span_id)
    row = connection.execute(query).first()
    return None if row is None else TrialLocation(*row)


def trial_ids(
    store: Store, experiment: ExperimentRecord, cells: Sequence[tuple[int, int]]
) -> list[str]:
    """The ids of the trials with these revisions and repetitions, in the same order."""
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
