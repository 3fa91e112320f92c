"""Finds experiments and trials by words, by id or by example."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from gradewell.records.experiment import ExperimentRecord
from gradewell.records.pasted_ids import ids_in
from gradewell.store.bulk import Row, pages, raw_rows
from gradewell.store.change_tokens import change_tokens_of
from gradewell.store.datasets.examples import among
from gradewell.store.graders import newest_graders
from gradewell.store.kept_texts import Integers, Searched, keep_texts, keys_in_each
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
from gradewell.store.word_search import is_among, keys_with

_E, _S, _T = examples.c, annotations.c, trials.c
_REPETITIONS = 2**20
_PLACE = _T.revision * _REPETITIONS + _T.repetition


class TrialLocation(NamedTuple):
    experiment_pk: int
    revision: int
    repetition: int


class Hits(NamedTuple):
    """Where a word is."""

    examples: Integers
    """The revisions whose trials all have it."""
    revisions: Integers
    repetitions: Integers
    """Single trials."""


def find_word(store: Store, experiment: ExperimentRecord, word: str) -> Hits:
    """The hits in examples, and in trials' answers, errors, tool calls, reasons and ids.

    They hold until the experiment's results change.
    """
    with store.read() as connection:
        roots = is_among(connection, _T.id, roots_named(connection, ids_in(word)))
        query = select(_PLACE).where(roots, _T.experiment_pk + 0 == experiment.pk)
        named = np.fromiter(connection.scalars(query), np.int64)
    asked, *places = keys_in_each(store, *_texts_of(store, experiment), word)
    return Hits(asked, *np.divmod(np.concatenate([named, *places]), _REPETITIONS))


def prepare_search(store: Store, experiment: ExperimentRecord) -> None:
    """Make `find_word` quick, until the experiment's results change."""
    keep_texts(store, *_texts_of(store, experiment))


def _texts_of(store: Store, experiment: ExperimentRecord) -> tuple[Sequence[Searched], Hashable]:
    """Where its texts are, with the examples' first, and their version."""
    with store.read() as connection:
        token = change_tokens_of(connection, experiment.pk).results
        graders = newest_graders(connection, experiment).values()
    pks = [pk for each in graders for pk in (each.pk, each.whole_pk)]
    s, its_trials = spans.c, _T.experiment_pk == experiment.pk
    its_steps = s.trace_id == _T.id, s.parent_id.is_not(None), s.kind == "tool"
    its_scores = _T.id == _S.span_id, _S.grader_pk.in_(pks), ~_S.superseded
    its_examples = [_E.dataset_pk == experiment.dataset_pk]
    parts = (
        Searched(_E.revision, its_examples, (), [_E.inputs, _E.outputs]),
        Searched(_PLACE, [its_trials, s.id == _T.id], [s.error, _T.facets], [s.outputs]),
        Searched(_PLACE, [its_trials, _T.tool_calls > 0, *its_steps], [s.error], [s.inputs]),
        Searched(_PLACE, its_scores, [_S.comment, _S.text]),
    )
    return parts, (store.address, experiment.id, token, *pks)


def find_in_comments(store: Store, experiment: ExperimentRecord, word: str) -> Hits:
    """The hits in the comments of labels and feedback, which come without a change of results."""
    theirs = _T.id == _S.span_id, _S.experiment_pk == experiment.pk, _S.grader_pk.is_(None)
    places = Searched(_PLACE, theirs, [_S.comment]).keys_with(store, word)
    return Hits(places[:0], *np.divmod(places, _REPETITIONS))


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
