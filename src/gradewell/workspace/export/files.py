"""Exports an experiment as a file or a DataFrame."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gradewell.files.writing import WRITABLE, replacing, write_rows
from gradewell.records.errors import BadInput, listed, missing_extra
from gradewell.records.score import Grader, Score
from gradewell.records.values import Fields
from gradewell.store.rows import MEASURES
from gradewell.workspace.datasets.naming import name_of_file
from gradewell.workspace.experiments.archive import SUFFIX, write_archive
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.export_header import with_header
from gradewell.workspace.export.ci_reports import REPORTS
from gradewell.workspace.insights.gates import Gate
from gradewell.workspace.overwriting import own_file


def export(
    experiment: StoredExperiment,
    destination: str | os.PathLike[str],
    gate: Gate | None,
    *,
    force: bool,
) -> None:
    path = Path(destination)
    suffix = path.suffix.lower()
    if suffix not in _WRITERS | REPORTS:
        raise BadInput(
            f"Can't export to {path.name}. End its name in one of {listed(_WRITERS | REPORTS)}."
        )
    if gate is not None and suffix not in REPORTS:
        raise BadInput(f"Only an export to {listed(REPORTS)} reports a gate.")
    is_source = name_of_file(path) == experiment.record.dataset
    with own_file(path, "export", force=force, is_source=is_source):
        if suffix in REPORTS:
            REPORTS[suffix](experiment, path, gate or Gate())
        else:
            _WRITERS[suffix](experiment, path)


def export_rows(experiment: StoredExperiment) -> Iterator[Fields]:
    """One row for each trial. The rows hold all of the experiment except its traces."""
    results = experiment.results()
    graders = {key: column.grader for key, column in results.columns.items()}
    for trial in experiment.stream(results=results):
        yield {
            "example_id": trial.example_id,
            "repetition": trial.repetition,
            "inputs": trial.inputs,
            "reference_outputs": trial.reference_outputs,
            "metadata": trial.metadata,
            "splits": list(trial.example.splits),
            **({"attachments": files} if (files := trial.example.attachments) else {}),
            "outputs": trial.outputs,
            "error": trial.error,
            "status": str(trial.status),
            "scores": {key: _score_row(score, graders[key]) for key, score in trial.scores.items()},
            "measures": {name: getattr(trial.measures, name) for name in MEASURES},
            "retries": len(trial.earlier_attempts),
            "printed": trial.printed,
        }


def as_frame(experiment: StoredExperiment) -> Any:
    try:
        import pandas
    except ImportError as error:
        raise missing_extra("to_pandas()", "pandas") from error
    rows = []
    for trial in experiment:
        parts = {
            "inputs": trial.inputs,
            "outputs": trial.outputs or {},
            "reference": trial.reference_outputs,
            "metadata": trial.metadata,
            "feedback": {key: score.value for key, score in trial.scores.items()},
            "sure": {key: score.sure for key, score in trial.scores.items()},
        }
        row = {f"{part}.{name}": value for part in parts for name, value in parts[part].items()}
        row |= {"error": trial.error, "execution_time": trial.measures.latency}
        rows.append(row | {"example_id": trial.example_id, "repetition": trial.repetition})
    return pandas.DataFrame(rows)


def _score_row(score: Score, grader: Grader) -> Fields:
    known = {
        "judge": score.judge or grader.judge,
        "grader": grader.fingerprint,
        "kind": grader.scale.kind,
        "range": grader.scale.range,
        "lower_is_better": grader.scale.lower_is_better,
        "details": score.details,
    }
    row = {"value": score.value, "comment": score.comment, "error": score.error, "sure": score.sure}
    return row | {name: value for name, value in known.items() if value}


def _write_rows(experiment: StoredExperiment, path: Path) -> None:
    write_rows(path, with_header(export_rows(experiment), experiment.results()))


def _write_html(experiment: StoredExperiment, path: Path) -> None:
    from gradewell.workspace.export.html import report_html
    from gradewell.workspace.views.overview import Overview

    with replacing(path) as draft:
        draft.write_bytes(report_html(Overview.of(experiment)).encode())


_WRITERS = dict.fromkeys(WRITABLE, _write_rows) | {".html": _write_html, SUFFIX: write_archive}
