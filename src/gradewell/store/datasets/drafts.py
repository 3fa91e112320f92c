"""Drafts: the examples of a running test suite, which belong to no dataset version yet.

A test's example is known only when the test ends. Drafts let its trial be stored at once, while a
whole run still makes at most one version.
"""

from sqlalchemy import Connection, bindparam

from gradewell.records.example import DatasetVersion
from gradewell.records.experiment import ExperimentRecord
from gradewell.store.bulk import pages
from gradewell.store.change_tokens import note_change
from gradewell.store.datasets.catalog import ensure_dataset
from gradewell.store.datasets.versions import read_version
from gradewell.store.schema import annotations, examples, experiments, spans, trials
from gradewell.store.transactions import Store


def open_dataset(store: Store, name: str) -> DatasetVersion:
    """Find a dataset's newest version. A dataset that is absent is created."""
    with store.write(exclusive=True) as connection:
        dataset = ensure_dataset(connection, name)
        return read_version(connection, dataset.pk, dataset.version)


def drop_draft(connection: Connection, revision: int, trial_id: str) -> None:
    """Delete a draft with its trial."""
    connection.execute(examples.delete().where(examples.c.revision == revision))
    connection.execute(trials.delete().where(trials.c.id == trial_id))
    connection.execute(annotations.delete().where(annotations.c.span_id == trial_id))
    children = (spans.c.trace_id == trial_id) & spans.c.parent_id.is_not(None)
    connection.execute(spans.delete().where((spans.c.id == trial_id) | children))


def settle_drafts(store: Store, experiment: ExperimentRecord, moves: dict[int, int]) -> None:
    """Move an experiment's trials from their drafts to these revisions, and delete the drafts."""
    its_trial = trials.c.experiment_pk == experiment.pk, trials.c.revision == bindparam("draft")
    with store.write(exclusive=True) as connection:
        rows = [{"draft": draft, "revision": revision} for draft, revision in moves.items()]
        connection.execute(trials.update().where(*its_trial), rows)
        for page in pages(moves):
            connection.execute(examples.delete().where(examples.c.revision.in_(page)))
        moved = experiments.update().values(dataset_version=experiment.dataset_version)
        connection.execute(moved.filter_by(pk=experiment.pk))
        note_change(connection, [experiment.pk])
