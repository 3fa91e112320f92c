"""What experiments and their trials are filtered by: tools, kinds of error and scores' keys."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Text, cast, func, select

from gradewell.records.experiment import ExperimentRecord
from gradewell.records.values import loads
from gradewell.store.bulk import raw_rows
from gradewell.store.graders import SUMMARY, WHOLE
from gradewell.store.schema import experiments, graders, trials
from gradewell.store.transactions import Store

ERROR = "error"
"""The facet whose value is a trial's kind of error."""

_T = trials.c


def trials_by_facet(
    store: Store, experiment: ExperimentRecord
) -> dict[str, dict[str, NDArray[np.int64]]]:
    """By facet and value, its trials, each as `revision * repetitions + repetition`."""
    place = cast(_T.revision * experiment.repetitions + _T.repetition, Text)
    query = select(_T.facets, _T.error_kind, func.aggregate_strings(place, ","))
    query = query.where(_T.experiment_pk == experiment.pk, _T.repetition < experiment.repetitions)
    query = query.where(_T.facets.is_not(None) | _T.error_kind.is_not(None))
    # One text of numbers for each group is far faster to fetch than a row for each trial.
    found: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    with store.read() as connection:
        for facets, kind, places in raw_rows(connection, query.group_by(_T.facets, _T.error_kind)):
            for name, values in (loads(facets or "{}") | ({ERROR: [kind]} if kind else {})).items():
                for value in values:
                    found[name][value].append(places)
    return {
        name: {value: np.fromstring(",".join(x), np.int64, sep=",") for value, x in its.items()}
        for name, its in found.items()
    }


def recent_keys(store: Store, most: int) -> list[str]:
    """The keys of the scores that experiments got most recently."""
    c, is_experiment = graders.c, experiments.c.dataset_pk.is_not(None)
    query = select(c.key).join_from(graders, experiments)
    query = query.where(is_experiment, c.key != WHOLE, ~c.fingerprint.startswith(SUMMARY))
    with store.read() as connection:
        newest = query.group_by(c.key).order_by(func.max(c.pk).desc())
        return sorted(connection.scalars(newest.limit(most)))
