"""Stores trials that something other than the engine ran, such as those in a file."""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from gradewell.records.annotation import Annotation
from gradewell.records.cassette import Cassette
from gradewell.records.example import Example, content_hash
from gradewell.records.score import Grader, Score
from gradewell.records.trial import Trial
from gradewell.records.values import batched_by_size, canonical
from gradewell.store.database import Store
from gradewell.store.datasets.changes import change_dataset
from gradewell.store.experiments.batch import Batch, GraderPks
from gradewell.store.experiments.catalog import update_experiment
from gradewell.store.locks import lock_experiment
from gradewell.workspace.datasets.file_edits import save_merged
from gradewell.workspace.experiments.creating import new_experiment
from gradewell.workspace.experiments.experiment import StoredExperiment


@dataclass(slots=True)
class RecordedTrial:
    """A trial with its spans, root first, and its scores and labels."""

    trial: Trial
    gradings: list[tuple[Grader, list[Score]]] = field(default_factory=list)
    labels: list[Annotation] = field(default_factory=list)
    cassettes: dict[str, Cassette] = field(default_factory=dict)
    """By part."""


def record_experiment(
    store: Store,
    dataset_name: str,
    entries: Callable[[], Iterable[RecordedTrial]],
    *,
    source: object = None,
    notes: list[str] | None = None,
    **described: Any,
) -> StoredExperiment:
    """Store the entries' examples as a dataset version, and the entries as an experiment on it.

    Entries with the same example id are repetitions. The entries are read twice, so that they
    need not stay in memory. `described` are the keywords of `new_record`. Edits made to the dataset
    since `source` was last read are kept, and `notes` gains a sentence about them.
    """
    rows, repetitions = array("q"), array("q")

    def examples() -> Iterator[Example]:
        row_of: dict[str, int] = {}
        seen: Counter[int] = Counter()
        count = 0
        for entry in entries():
            example = entry.trial.example
            row = row_of.setdefault(example.id, count) if example.id else count
            rows.append(row)
            if row == count:
                count += 1
                repetitions.append(0)
                yield example
            else:
                seen[row] += 1
                repetitions.append(seen[row])

    def placed() -> Iterator[RecordedTrial]:
        for entry, row, repetition in zip(entries(), rows, repetitions, strict=True):
            example = entry.trial.example
            if row in merged.edited_rows:
                edited = merged.edited_rows[row]
                if edited is None or canonical(edited.inputs) != canonical(example.inputs):
                    continue  # it answers no question of the dataset
                if (before := content_hash(example)) != (after := content_hash(edited)):
                    entry.gradings = []
                    entry.labels = [each.moved(before, after) for each in entry.labels]
            revision = merged.revisions[row - bisect_left(removed, row)]
            entry.trial.example = replace(example, revision=revision)
            entry.trial.repetition = repetition
            yield entry

    with change_dataset(store, dataset_name) as changes:
        merged = save_merged(store, changes, source, examples())
    removed = [row for row, each in merged.edited_rows.items() if each is None]
    if notes is not None:
        notes += merged.notes
    experiment = new_experiment(
        store, merged.version, None, origin="file", repetitions=max(repetitions) + 1, **described
    )
    add_entries(experiment, placed())
    return experiment


def add_entries(experiment: StoredExperiment, entries: Iterable[RecordedTrial]) -> None:
    """Fill a new experiment in one transaction, and finish it."""
    store, record = experiment.store, experiment.record
    grader_pks: GraderPks = {}
    with lock_experiment(store, record):
        with store.write(exclusive=True) as connection:
            for page in batched_by_size(
                entries, lambda each: [each.trial.inputs, each.trial.outputs]
            ):
                batch = Batch([entry.trial for entry in page])
                for entry in page:
                    batch.gradings += [(entry.trial.id, *grading) for grading in entry.gradings]
                    batch.labels += entry.labels
                    for part, cassette in entry.cassettes.items():
                        batch.cassettes[entry.trial.id, part] = cassette
                batch.write(connection, record.pk, grader_pks)
        record.state = "finished"
        update_experiment(store, record)
