"""The graders of an experiment, and the latest one of each key."""

import time
from collections import defaultdict
from dataclasses import dataclass, replace

from sqlalchemy import Connection, select

from gradewell.records.experiment import ExperimentRecord
from gradewell.records.project import ProjectRecord
from gradewell.records.score import Grader, Scale
from gradewell.records.secrets import redact
from gradewell.records.values import dumps, loads, storable
from gradewell.store.bulk import insert_rows
from gradewell.store.schema import graders

WHOLE = ""
"""The key of a result that stands for all of an evaluator's keys: it failed, or does not apply."""

SUMMARY = "summary:"
"""Starts the fingerprint of a grader that scores the experiment and not its trials."""


@dataclass(frozen=True, slots=True)
class StoredGrader:
    grader: Grader
    pk: int
    """The `grader_pk` of this key's scores."""
    whole_pk: int
    sibling_pks: tuple[int, ...]
    """Those of all the evaluator's keys. It has run on any trial that has a score under one."""


def register_grader(connection: Connection, experiment_pk: int, grader: Grader) -> int:
    """Make it the latest grader of its key, and return its `pk`."""
    row = {
        "experiment_pk": experiment_pk,
        "fingerprint": grader.fingerprint,
        "key": grader.key,
        "used_at": time.time(),
        "evaluator": grader.evaluator,
        "judge": grader.judge,
        "scale": dumps(grader.scale),
        "options": dumps(grader.options),
        "call": grader.call and redact(storable(grader.call)),
    }
    again = (
        'ON CONFLICT (experiment_pk, fingerprint, "key") DO UPDATE SET used_at = excluded.used_at'
    )
    insert_rows(connection, graders, tuple(row), [tuple(row.values())], again)
    pk: int = connection.execute(
        select(graders.c.pk).filter_by(
            experiment_pk=experiment_pk, fingerprint=grader.fingerprint, key=grader.key
        )
    ).scalar_one()
    return pk


def replace_grader(connection: Connection, experiment_pk: int, old: Grader, new: Grader) -> None:
    """The scores of `old` become those of `new`."""
    rows = graders.update().filter_by(experiment_pk=experiment_pk, fingerprint=old.fingerprint)
    connection.execute(rows.values(fingerprint=new.fingerprint, judge=new.judge))


def newest_graders(
    connection: Connection,
    experiment: ExperimentRecord | ProjectRecord,
    *,
    of_summary: bool = False,
) -> dict[str, StoredGrader]:
    """By key, in the order in which the evaluators were first used."""
    query = select(graders).where(graders.c.experiment_pk == experiment.pk).order_by(graders.c.pk)
    by_fingerprint = defaultdict(list)
    for row in connection.execute(query):
        if row.fingerprint.startswith(SUMMARY) == of_summary:
            by_fingerprint[row.fingerprint].append(row)
    newest: dict[str, StoredGrader] = {}
    used_at: dict[str, float] = {}
    for whole, *keyed in by_fingerprint.values():
        siblings = (whole.pk, *(row.pk for row in keyed))
        # An evaluator that has given no score yet is listed under its own name.
        for row in keyed or [whole]:
            key = row.key or row.evaluator
            if whole.used_at >= used_at.get(key, 0):
                scale, options = scale_from(row.scale), loads(row.options)
                grader = Grader(
                    key, row.fingerprint, row.evaluator, scale, row.judge, options, row.call
                )
                newest[key] = StoredGrader(grader, row.pk, whole.pk, siblings)
                used_at[key] = whole.used_at
    return newest


def scale_from(stored: str) -> Scale:
    scale = Scale(**loads(stored))
    return replace(scale, range=(scale.range[0], scale.range[1])) if scale.range else scale
