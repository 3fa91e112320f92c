"""Imports a file of results as an experiment."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gradewell.analysis.measures import measure
from gradewell.files.examples import Columns, Row, read_examples
from gradewell.records.annotation import Annotation
from gradewell.records.hiding import MARKS
from gradewell.records.ids import new_id
from gradewell.records.score import Grader, Scale, Score
from gradewell.records.secrets import HIDDEN
from gradewell.records.span import Span
from gradewell.records.trial import Measures, Status, Trial
from gradewell.records.values import Fields, as_text, dumps, fingerprint, storable
from gradewell.store.database import Store
from gradewell.store.rows import MEASURES
from gradewell.workspace.datasets.naming import name_for
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.export_header import apply_header
from gradewell.workspace.experiments.recorded import RecordedTrial, record_experiment

_STATUSES = {str(status): status for status in Status}


def import_results(
    store: Store, source: object, columns: Columns | None = None, *, name: str | None = None
) -> tuple[StoredExperiment, list[str]]:
    """Import the results with their scores and labels. Also return notes on how they were read."""
    if isinstance(source, Iterator):
        source = list(source)
    reading = read_examples(source, columns or Columns(), with_outputs=True)
    first = next(reading.rows)
    dataset_name = name_for(source, first.example)
    notes: list[str] = []

    def entries() -> Iterator[RecordedTrial]:
        reading = read_examples(source, columns or Columns(), with_outputs=True)
        graders: dict[str, Grader] = {}
        yield from (_entry(row, dataset_name, graders) for row in reading.rows)
        notes[:] = reading.notes

    prefix = Path(source).stem if isinstance(source, str | os.PathLike) else "results"
    described: Fields = {"target": dataset_name, "name": name, "prefix": prefix, "git": {}}
    kept: list[str] = []
    experiment = record_experiment(
        store, dataset_name, entries, source=source, notes=kept, **described
    )
    apply_header(experiment, first.record)
    return experiment, notes + kept


def _entry(row: Row, target: str, graders: dict[str, Grader]) -> RecordedTrial:
    record, identity = row.record or {}, new_id()
    status = _STATUSES.get(
        as_text(record.get("status")), Status.FAILED if row.error else Status.DONE
    )
    outputs = (row.outputs or {}) if status is Status.DONE else row.outputs
    root = Span(identity, identity, None, target, "chain", time.time())
    root.inputs, root.outputs, root.error = row.example.inputs, outputs, row.error
    if record and HIDDEN in dumps(outputs):
        root.metadata = {MARKS: []}  # an export does not say what was hidden
    measures = _measures(record["measures"]) if record.get("measures") else measure([root])
    if measures.latency is not None:
        root.end = root.start + measures.latency
    trial = Trial(identity, row.example, 0, status, outputs, measures, row.error, spans=[root])
    trial.printed = as_text(record.get("printed") or "")
    if status is Status.FAILED:
        trial.error_kind = "recorded error"
    entry = RecordedTrial(trial)
    if status is Status.DONE:
        for key, score in row.scores.items():
            if key not in graders:
                graders[key] = _grader(score, record["scores"][key] if record else None)
            entry.gradings.append((graders[key], [score]))
    if row.label is not None:
        entry.labels.append(Annotation(identity, row.label, drawn="file"))
    return entry


def _measures(given: Any) -> Measures:
    known: Fields = given if isinstance(given, dict) else {}
    numbers = {name: known.get(name) for name in MEASURES}
    sound: Fields = {
        name: value
        for name, value in numbers.items()
        if isinstance(value, int | float) and 0 <= value < 2**31
    }
    return Measures(**sound)


def _grader(score: Score, exported: object) -> Grader:
    """An export names its graders, so that a comparison can tell whether they are the same."""
    named = exported.get("grader") if isinstance(exported, dict) else None
    identity = storable(named) if isinstance(named, str) else fingerprint("from a file", score.key)
    scale = Scale(score.kind, score.range, score.lower_is_better)
    return Grader(score.key, identity, score.key, scale, score.judge)
