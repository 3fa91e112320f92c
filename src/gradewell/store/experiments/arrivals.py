"""Creates trials from the root spans that a client sends to an experiment."""

import time
from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, select

from gradewell.records.dataset import RevisionRange
from gradewell.records.example import Example
from gradewell.records.project import ProjectRecord
from gradewell.records.trial import Trial
from gradewell.store.bulk import pages, raw_rows
from gradewell.store.datasets.history import revisions_by_uuid
from gradewell.store.datasets.versions import EMPTY, HALF_MICROSECOND
from gradewell.store.experiments.batch import Batch
from gradewell.store.schema import experiments, spans, trials
from gradewell.store.traces.catalog import Measured

_LONGEST_TEST = 600
"""In seconds. A test run that is silent for longer counts as killed."""


def write_trials(
    connection: Connection, experiment: ProjectRecord, arrivals: list[Measured]
) -> None:
    """Store a trial for each root whose example is known. Repetitions are numbered on arrival."""
    known = revisions_by_uuid(connection, {each.stored.example_uuid or "" for each in arrivals})
    histories = {
        uuid: [e for e in history if e.dataset_pk == experiment.dataset_pk and e.added_in != EMPTY]
        for uuid, history in known.items()
    }
    place_of, taken = _places(connection, experiment, histories)
    made, pinned = [], []
    for root, _, status, error_kind, measures, _ in arrivals:
        if not (history := histories.get(root.example_uuid or "")):
            continue
        if place_of.get(root.span.id, (0, 0))[0] not in (each.revision for each in history):
            read = _read_at(history, root.stated.get("example_as_of"))
            used = taken[read.revision]
            repetition = min(set(range(len(used) + 1)) - used)
            used.add(repetition)
            place_of[root.span.id] = read.revision, repetition
            pinned.append((root.span.id, read))
        number, repetition = place_of[root.span.id]
        example = Example({}, revision=number)
        made.append(
            Trial(root.span.id, example, repetition, status, None, measures, None, error_kind)
        )
    # An update may have moved a root here from another example.
    for page in pages(identity for identity, _ in pinned):
        connection.execute(trials.delete().where(trials.c.id.in_(page)))
    facets = {each.stored.span.id: each.facets for each in arrivals}
    Batch(made, facets=facets).write(connection, experiment.pk, {})
    if pinned:
        _widen(connection, experiment, made, [revision for _, revision in pinned])
    if pinned and experiment.origin != "sdk_tests":
        unnamed = experiments.c.pk == experiment.pk, experiments.c.target == ""
        connection.execute(
            experiments.update().where(*unnamed).values(target=arrivals[0].stored.span.name)
        )


def roots_awaiting(connection: Connection, dataset_pk: int, uuids: Iterable[str]) -> list[str]:
    """Find the root spans that arrived before their examples, which are these new ones."""
    theirs = select(experiments.c.pk).where(experiments.c.dataset_pk == dataset_pk)
    query = select(spans.c.id).where(spans.c.experiment_pk.in_(theirs), spans.c.parent_id.is_(None))
    found = (query.where(spans.c.example_uuid.in_(page)) for page in pages(uuids))
    return [identity for each in found for identity in connection.scalars(each)]


def test_run_on(
    connection: Connection, dataset_pk: int, started_at: float | None = None
) -> str | None:
    """Find the id of the SDK's test run that is writing this dataset's examples, if any.

    It is still active, or it has this start time, which it gives to the examples that it creates.
    """
    c = experiments.c
    writes = (c.state == "running") & (c.heartbeat > time.time() - _LONGEST_TEST)
    if started_at is not None:
        writes |= c.started_at == started_at
    query = select(c.id).filter_by(dataset_pk=dataset_pk, origin="sdk_tests").where(writes)
    found: str | None = connection.scalar(query.order_by(c.pk.desc()).limit(1))
    return found


def _places(
    connection: Connection, experiment: ProjectRecord, histories: dict[str, list[RevisionRange]]
) -> tuple[dict[str, tuple[int, int]], defaultdict[int, set[int]]]:
    """Find these examples' stored trials, and the repetitions that are in use."""
    c = trials.c
    query = select(c.id, c.revision, c.repetition).where(c.experiment_pk == experiment.pk)
    place_of, taken = {}, defaultdict(set)
    for page in pages(each.revision for history in histories.values() for each in history):
        for identity, number, repetition in raw_rows(connection, query.where(c.revision.in_(page))):
            place_of[identity] = number, repetition
            taken[number].add(repetition)
    return place_of, taken


def _read_at(history: list[RevisionRange], as_of: float | None) -> RevisionRange:
    earlier = [
        each for each in history if as_of is None or each.written_at <= as_of + HALF_MICROSECOND
    ]
    return (earlier or history)[-1]


def _widen(
    connection: Connection,
    experiment: ProjectRecord,
    made: list[Trial],
    pinned: list[RevisionRange],
) -> None:
    """Update the experiment's repetitions and dataset version to match its trials."""
    c, mine = experiments.c, experiments.c.pk == experiment.pk
    repetitions, version = connection.execute(
        select(c.repetitions, c.dataset_version).where(mine)
    ).one()
    ended = [each.removed_in - 1 for each in pinned if each.removed_in is not None]
    version = max(min([version, *ended]), *(each.added_in for each in pinned))
    repetitions = max(repetitions, *(trial.repetition + 1 for trial in made))
    connection.execute(
        experiments.update().where(mine).values(repetitions=repetitions, dataset_version=version)
    )
