"""Caches a large experiment's columns in a file, which loads about 30 times faster.

The file can be deleted at any time. It is valid while the experiment's change token is the same.
"""

from array import array
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from gradewell.analysis.results import Cell, Codes, Column, Numbers
from gradewell.files.writing import replacing
from gradewell.records.errors import BadInput
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.span import Usage
from gradewell.records.values import dumps, loads
from gradewell.store.database import Store
from gradewell.store.datasets.examples import Revisions
from gradewell.store.graders import StoredGrader

FEWEST_TRIALS = 2_000
_FOLDER = "snapshots"
_FORMAT = 2


@dataclass(slots=True)
class Snapshot:
    """The parts of `Results` that are slow to read from the store."""

    plan: Revisions
    planned: bool
    status: Codes
    measures: dict[str, Numbers]
    columns: dict[str, Column]
    error_kinds: dict[str, int]
    judge_usage: Usage | None
    unreviewed: int = 0


def keep_snapshot(store: Store, experiment: ExperimentRecord, token: str, taken: Snapshot) -> None:
    is_lasting = token and experiment.state != "running" and store.engine.url.database
    if taken.status.size < FEWEST_TRIALS or not is_lasting:
        return
    # Measures that no trial has share one array.
    names = {id(values): name for name, values in taken.measures.items()}
    arrays: dict[str, Any] = {name: taken.measures[name] for name in names.values()}
    arrays |= {"plan": np.frombuffer(taken.plan, np.int64), "status": taken.status}
    columns = {}
    for number, (key, column) in enumerate(taken.columns.items()):
        arrays |= {f"grading{number}": column.grading, f"values{number}": column.values}
        if column.guesses is not None:
            arrays[f"guesses{number}"] = column.guesses
        named = _listed(column.classes), _listed(column.expected_classes)
        columns[key] = [*named, column.judges, column.numeric]
    described = {
        "of": _version(experiment, token),
        "planned": taken.planned,
        "measures": {name: names[id(values)] for name, values in taken.measures.items()},
        "columns": columns,
        "error_kinds": taken.error_kinds,
        "judge_usage": taken.judge_usage,
        "unreviewed": taken.unreviewed,
    }
    arrays["described"] = np.frombuffer(dumps(described).encode(), np.uint8)
    # A folder that can't be written to only costs time.
    with suppress(BadInput, OSError):
        store.local_folder(_FOLDER)
        with replacing(_path(store, experiment)) as draft:
            np.savez(draft, **arrays)


def kept_snapshot(
    store: Store, experiment: ExperimentRecord, token: str, graders: dict[str, StoredGrader]
) -> Snapshot | None:
    """Load the snapshot, or None if it is absent, damaged or out of date."""
    try:
        with _path(store, experiment).open("rb") as file, np.load(file) as arrays:
            described = loads(arrays["described"].tobytes())
            if described["of"] != _version(experiment, token):
                return None
            measures = {name: arrays[name] for name in set(described["measures"].values())}
            columns = {
                key: Column(
                    graders[key].grader,
                    arrays[f"grading{number}"],
                    arrays[f"values{number}"],
                    _by_cell(*classes),
                    _by_cell(*expected),
                    judges,
                    arrays.get(f"guesses{number}"),
                    numeric,
                )
                for number, (key, (classes, expected, judges, numeric)) in enumerate(
                    described["columns"].items()
                )
            }
            return Snapshot(
                array("q", arrays["plan"].astype(np.int64).tobytes()),
                described["planned"],
                arrays["status"],
                {name: measures[source] for name, source in described["measures"].items()},
                columns,
                described["error_kinds"],
                described["judge_usage"] and Usage(**described["judge_usage"]),
                described["unreviewed"],
            )
    except (OSError, EOFError, ValueError, KeyError, BadZipFile):
        return None


def forget_snapshot(store: Store, experiment: ExperimentRecord) -> None:
    _path(store, experiment).unlink(missing_ok=True)


def _path(store: Store, experiment: ExperimentRecord) -> Path:
    return store.folder / _FOLDER / f"{experiment.id}.npz"


def _version(experiment: ExperimentRecord, token: str) -> list[object]:
    return [_FORMAT, token, experiment.repetitions]


def _listed(names: dict[Cell, str]) -> list[list[Any]]:
    return [[row for row, _ in names], [repetition for _, repetition in names], [*names.values()]]


def _by_cell(rows: list[int], repetitions: list[int], names: list[str]) -> dict[Cell, str]:
    return dict(zip(zip(rows, repetitions, strict=True), names, strict=True))
