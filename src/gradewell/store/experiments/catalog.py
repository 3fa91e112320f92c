"""Experiments: their records, plans, tags and deletion."""

import time
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import fields, replace
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Connection, select, true

from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.translation import _
from gradewell.records.values import dumps, loads, storable
from gradewell.store.annotations.writing import delete_of_experiment
from gradewell.store.bulk import Row, insert_rows, pages, raw_rows
from gradewell.store.datasets.examples import Revisions
from gradewell.store.locks import is_alive, still_running
from gradewell.store.schema import (
    cassettes,
    datasets,
    experiment_tags,
    experiments,
    plans,
    spans,
    trials,
)
from gradewell.store.transactions import Store

LATEST = "latest"
_JSON_FIELDS = ("git", "settings", "metadata")
_FIELDS = [each.name for each in fields(ExperimentRecord) if each.name in experiments.c]


def create_experiment(
    store: Store, record: ExperimentRecord, plan: Sequence[int] | None
) -> ExperimentRecord:
    """Store a new experiment. With no plan, it consists of whatever trials arrive."""
    record = replace(record, kind="unplanned" if plan is None else "planned")
    with store.write(exclusive=True) as connection:
        _require_free(connection, record.name, tags_too=True)
        insert = experiments.insert().values(_values(record)).returning(experiments.c.pk)
        record.pk = connection.execute(insert).scalar_one()
        for rows in pages(plan_rows(record.pk, () if plan is None else plan)):
            insert_rows(connection, plans, tuple(plans.c.keys()), rows)
    return record


def plan_rows(experiment_pk: int, plan: Sequence[int]) -> Iterator[Row]:
    """A row of `plans` for each run of consecutive revisions."""
    position = 0
    for _offset, run in groupby(enumerate(plan), lambda each: each[1] - each[0]):
        length = sum(1 for _ in run)
        yield experiment_pk, position, plan[position], length
        position += length


def update_experiment(store: Store, record: ExperimentRecord) -> None:
    with store.write() as connection:
        connection.execute(
            experiments.update().where(experiments.c.pk == record.pk).values(_values(record))
        )


def find_experiment(store: Store, reference: str) -> ExperimentRecord:
    """Find an experiment by name, id, tag or `latest`."""
    reference = storable(reference)
    c = experiments.c
    tagged = select(experiment_tags.c.experiment_pk).where(experiment_tags.c.tag == reference)
    named = (c.name == reference) | (c.id == reference.replace("-", "")) | c.pk.in_(tagged)
    if found := list_experiments(store, true() if reference == LATEST else named, limit=1):
        return found[0]
    with store.read() as connection:
        names = list(connection.scalars(select(c.name).order_by(c.pk.desc()).limit(1000)))
        names += connection.scalars(select(experiment_tags.c.tag))
    if reference in names:
        raise BadInput(_("`%(name)s` is a project, and this needs an experiment.", name=reference))
    if not names:
        raise BadInput(
            _(
                "There is no experiment `%(name)s`: this store is empty. Make one with "
                "`gradewell run`, or set GRADEWELL_STORE to the store that has it.",
                name=reference,
            )
        )
    raise BadInput(
        _(
            "There is no experiment `%(name)s`. %(hint)s",
            name=reference,
            hint=did_you_mean(reference, names),
        )
    )


def list_experiments(
    store: Store, where: ColumnElement[bool] | None = None, limit: int | None = None
) -> list[ExperimentRecord]:
    """List experiments, newest first. One whose process died is listed as interrupted."""
    query = (
        select(*experiments.c["heartbeat", *_FIELDS], datasets.c.name.label("dataset"))
        .join_from(experiments, datasets)
        .where(true() if where is None else where)
        .order_by(experiments.c.pk.desc())
        .limit(limit)
    )
    tags = defaultdict(list)
    with store.read() as connection:
        rows = [dict(row) for row in connection.execute(query).mappings()]
        for tag, pk in connection.execute(select(experiment_tags).order_by(experiment_tags.c.tag)):
            tags[pk].append(tag)
    for row in rows:
        heartbeat = row.pop("heartbeat")
        if row["state"] == "running" and not is_alive(store, row["id"], heartbeat):
            row["state"] = "interrupted"
        row.update({name: loads(row[name]) for name in _JSON_FIELDS}, tags=tuple(tags[row["pk"]]))
    return [ExperimentRecord(**row) for row in rows]


def experiments_by_pk(store: Store, pks: Collection[int]) -> list[ExperimentRecord]:
    return list_experiments(store, experiments.c.pk.in_(pks))


def experiments_on(store: Store, dataset: str, limit: int) -> list[ExperimentRecord]:
    """List the newest experiments on any version of the dataset with this name."""
    return list_experiments(store, datasets.c.name == dataset, limit)


def experiments_mentioning(store: Store, text: str) -> list[ExperimentRecord]:
    """List the experiments that have this whole text among their settings."""
    return list_experiments(store, experiments.c.settings.contains(dumps(text), autoescape=True))


def read_plan(connection: Connection, experiment: ExperimentRecord) -> tuple[Revisions, bool]:
    """Read the revisions of an experiment's examples in order, and whether they were planned."""
    if experiment.kind == "planned":
        runs = select(plans.c.first_revision, plans.c.length).filter_by(experiment_pk=experiment.pk)
        plan = array("q")
        for first, length in raw_rows(connection, runs.order_by(plans.c.position)):
            plan.extend(range(first, first + length))
        return plan, True
    arrived = select(trials.c.revision).where(trials.c.experiment_pk == experiment.pk).distinct()
    rows = raw_rows(connection, arrived.order_by(trials.c.revision))
    return array("q", (revision for (revision,) in rows)), False


def tag_experiment(store: Store, experiment: ExperimentRecord, tag: str) -> None:
    """Tag an experiment. If another has the tag, it loses it."""
    with store.write(exclusive=True) as connection:
        _require_free(connection, tag, tags_too=False)
        connection.execute(experiment_tags.delete().where(experiment_tags.c.tag == tag))
        connection.execute(experiment_tags.insert().values(tag=tag, experiment_pk=experiment.pk))


def untag_experiment(store: Store, experiment: ExperimentRecord, tag: str) -> None:
    if tag not in experiment.tags:
        raise BadInput(_("`%(name)s` has no tag `%(tag)s`.", name=experiment.name, tag=tag))
    with store.write() as connection:
        connection.execute(experiment_tags.delete().where(experiment_tags.c.tag == tag))


def delete_experiment(store: Store, experiment: ExperimentRecord) -> None:
    if experiment.state == "running":
        raise still_running(experiment)
    with store.write() as connection:
        delete_rows(connection, experiment.pk)


def delete_rows(connection: Connection, pk: int) -> None:
    """Delete an experiment or a project, with all that belongs to it."""
    delete_of_experiment(connection, pk)
    for table in (spans, trials, cassettes):
        connection.execute(table.delete().where(table.c.experiment_pk == pk))
    connection.execute(experiments.delete().where(experiments.c.pk == pk))


def _values(record: ExperimentRecord) -> dict[str, Any]:
    values = {name: getattr(record, name) for name in _FIELDS if name != "pk"}
    values |= {name: dumps(getattr(record, name)) for name in _JSON_FIELDS}
    return values | {"heartbeat": time.time()}


def _require_free(connection: Connection, name: str, *, tags_too: bool) -> None:
    if name == LATEST or not name.strip() or not name.isprintable():
        raise BadInput(_("%(name)s can't be a name or a tag. Choose another.", name=f"{name!r}"))
    if connection.scalar(select(experiments.c.pk).where(experiments.c.name == name)):
        raise BadInput(
            _(
                "An experiment is already named `%(name)s`. Choose another name, or resume "
                "or delete it.",
                name=name,
            )
        )
    if tags_too and connection.scalar(select(experiment_tags).where(experiment_tags.c.tag == name)):
        raise BadInput(_("`%(name)s` is already a tag. Choose another name.", name=name))
