"""Finds words in an experiment's examples, answers and reasons, by scanning them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Text, cast, func, or_, select

from gradewell.records.experiment import ExperimentRecord
from gradewell.store.database import Store
from gradewell.store.graders import newest_graders
from gradewell.store.schema import annotations, examples, spans, trials
from gradewell.store.word_search import Sql, cells_hold, holds

Integers = NDArray[np.int64]

_E, _S, _T = examples.c, annotations.c, trials.c
_REPETITIONS = 2**20
_PLACE = _T.revision * _REPETITIONS + _T.repetition


class Hits(NamedTuple):
    """Where one word is."""

    examples: Integers
    """The revisions that have it in their inputs or reference."""
    revisions: Integers
    repetitions: Integers
    """The trials that have it in their answer, error or reasons."""


def find_words(store: Store, experiment: ExperimentRecord, words: Sequence[str]) -> list[Hits]:
    def scan(found: Sql, texts: list[Sql], cells: list[Sql], *scope: Sql) -> list[Integers]:
        """One text of numbers for each word, which is far quicker to fetch than a row for each."""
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
