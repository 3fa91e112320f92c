"""Finds words in an experiment's examples, answers and reasons, by scanning them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, Text, cast, func, or_, select

from gradewell.records.experiment import ExperimentRecord
from gradewell.store.conditions import Sql, holds
from gradewell.store.database import Store
from gradewell.store.graders import newest_graders
from gradewell.store.schema import annotations, examples, spans, trials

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
    def scan(found: Sql, texts: Sequence[Sql], json: Sequence[Sql]) -> Select[*tuple[Any, ...]]:
        """One text of numbers for each word, which is far quicker to fetch than a row for each."""
        tests = [holds(store.is_sqlite, word, texts, json) for word in words]
        joined = func.aggregate_strings(cast(found, Text), ",")
        columns = [joined.filter(test) for test in tests] if words[1:] else [joined]
        return select(*columns).where(or_(*tests))

    def run(query: Select[*tuple[Any, ...]]) -> list[Integers]:
        with store.read() as connection:
            row = connection.execute(query).one()
        return [np.fromstring(text or "", np.int64, sep=",") for text in row]

    with store.read() as connection:
        graders = newest_graders(connection, experiment).values()
    pks = [pk for each in graders for pk in (each.pk, each.whole_pk)]
    queries = (
        scan(_PLACE, [spans.c.error], [spans.c.outputs])
        .select_from(trials.join(spans, spans.c.id == _T.id))
        .where(_T.experiment_pk == experiment.pk),
        scan(_PLACE, [_S.comment, _S.text], [])
        .select_from(annotations.join(trials, _T.id == _S.span_id))
        .where(_S.grader_pk.in_(pks), ~_S.superseded),
        scan(_E.revision, [], [_E.inputs, _E.outputs]).where(
            _E.dataset_pk == experiment.dataset_pk
        ),
    )
    with ThreadPoolExecutor(len(queries)) as threads:
        return [
            Hits(asked, *np.divmod(np.concatenate([answered, judged]), _REPETITIONS))
            for answered, judged, asked in zip(*threads.map(run, queries), strict=True)
        ]
