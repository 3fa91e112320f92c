"""Finds experiments and trials by words, by id or by example."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from gradewell.records.experiment import ExperimentRecord
from gradewell.records.pasted_ids import ids_in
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
from gradewell.store.traces.by_id import roots_named
from gradewell.store.transactions import Store
from gradewell.store.word_search import Sql, is_among, keys_with

Integers = NDArray[np.int64]
_Searched = tuple[list[Sql], list[Sql], list[Sql]]
"""Columns of text, columns of cells, and the conditions on their rows."""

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
    """The trials that have it in their answer, errors, tools' names or reasons, or as an id."""


def find_words(store: Store, experiment: ExperimentRecord, words: Sequence[str]) -> list[Hits]:
    """The hits of each word in an experiment's examples and trials."""

    def scan(word: str, key: Sql, searched: _Searched) -> Integers:
        texts, cells, scope = searched
        with store.read() as connection:
            found = keys_with(connection, word, key, *scope, texts=texts, cells=cells)
        return np.fromiter(found, np.int64, len(found))

    def named(word: str) -> Integers:
        with store.read() as connection:
            roots = is_among(connection, _T.id, roots_named(connection, ids_in(word)))
            query = select(_PLACE).where(roots, _T.experiment_pk + 0 == experiment.pk)
            return np.fromiter(connection.scalars(query), np.int64)

    with store.read() as connection:
        graders = newest_graders(connection, experiment).values()
    pks = [pk for each in graders for pk in (each.pk, each.whole_pk)]
    s, its_trials = spans.c, _T.experiment_pk == experiment.pk
    its_steps = s.trace_id == _T.id, s.parent_id.is_not(None), s.kind == "tool"
    on_trials = _T.id == _S.span_id
    of_trials: list[_Searched] = [
        ([s.error, _T.facets], [s.outputs], [its_trials, s.id == _T.id]),
        ([s.error], [s.inputs], [its_trials, _T.tool_calls > 0, *its_steps]),
        ([_S.comment, _S.text], [], [on_trials, _S.grader_pk.in_(pks), ~_S.superseded]),
        ([_S.comment], [], [on_trials, _S.experiment_pk == experiment.pk]),
    ]
    of_examples: _Searched = [], [_E.inputs, _E.outputs], [_E.dataset_pk == experiment.dataset_pk]
    found = []
    with ThreadPoolExecutor(3) as threads:
        for word in words:
            asked = threads.submit(scan, word, _E.revision, of_examples)
            scans = [threads.submit(scan, word, _PLACE, each) for each in of_trials]
            places = np.concatenate([named(word), *(each.result() for each in scans)])
            found.append(Hits(asked.result(), *np.divmod(places, _REPETITIONS)))
    return found


def experiments_matching(store: Store, words: Sequence[str], dataset_pk: int | None) -> list[int]:
    """The experiments with every word in their name, tags or other texts, newest first."""
    c, tags = experiments.c, experiment_tags.c
    scope = [c.dataset_pk == datasets.c.pk, *([c.dataset_pk == dataset_pk] if dataset_pk else [])]
    texts = c.name, c.target, c.description, c.metadata, datasets.c.name
    with store.read() as connection:
        found = set(connection.scalars(select(c.pk).where(*scope)))
        for word in words:
            tagged = keys_with(connection, word, tags.experiment_pk, texts=[tags.tag])
            found &= tagged | keys_with(connection, word, c.pk, *scope, texts=texts)
    return sorted(found, reverse=True)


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
