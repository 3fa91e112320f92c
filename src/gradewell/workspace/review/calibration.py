"""Calibrates an experiment's judge, with labels from a blind sheet."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gradewell.analysis import calibration
from gradewell.analysis.calibration import Disagreement
from gradewell.analysis.outcomes import is_pass_fail, scale_of
from gradewell.analysis.results import Cell, Results
from gradewell.files.cells import parse_label
from gradewell.files.examples import Columns
from gradewell.files.tables import read_table
from gradewell.files.writing import write_table
from gradewell.records.annotation import DRAWN_AT_RANDOM, Annotation
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.trial import Status
from gradewell.records.values import as_text, is_blank, storable
from gradewell.reports.answer import answer_text
from gradewell.reports.terminal import note
from gradewell.reports.wording import counted, gist
from gradewell.store.annotations.listing import read_labels
from gradewell.store.annotations.writing import write_labels
from gradewell.store.experiments.search import place_of
from gradewell.store.people import is_claimed
from gradewell.store.traces.acting_spans import with_acting_spans
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.following import labels_following
from gradewell.workspace.experiments.hints import quoted
from gradewell.workspace.insights.comparing import trials_by_id

if TYPE_CHECKING:
    from rich.console import RenderableType

CASES_SHOWN = 3
SHEET_SIZE = 100
_TRIAL, _VERDICT, _COMMENT = "trial", "verdict (O/X)", "comment"
_ID_PREFIX = "t-"
"""Keeps Excel from reading an id as a number."""


@dataclass(slots=True)
class Calibration(calibration.CalibrationResult):
    """A calibration with its experiment, so that `rich.print(calibration)` can show the cases."""

    experiment: StoredExperiment
    results: Results = field(repr=False)

    def draw(self, cases: int = CASES_SHOWN) -> "RenderableType":
        from gradewell.reports.calibration import draw_calibration

        wanted = (
            case.example_id
            for report in self.scores.values()
            for case in report.false_passes[:cases] + report.false_fails[:cases]
        )
        found = trials_by_id(self.experiment, self.results, wanted).values()
        trials = {
            Disagreement(one.example_id, one.repetition): one for each in found for one in each
        }
        return draw_calibration(self, trials, cases)

    __rich__ = draw


def calibrate(
    experiment: str | StoredExperiment, *, key: str | None = None, picked: bool = False
) -> Calibration:
    """Compare each pass/fail score, or only `key`, with human labels.

    Set `picked` if someone chose which rows of the file to label. Such labels are not a random
    sample, so they can't correct the score.
    """
    experiment = StoredExperiment.load(experiment)
    results = experiment.results()
    _require_pass_fail(results, key)
    if key is not None:
        results.columns = {key: results.columns[key]}
    measured = calibration.calibrate(results, picked=picked)
    if not measured.scores:
        name = results.experiment.name
        raise BadInput(
            f"No graded trial of `{name}` has a pass or fail label. Draw a sheet for a colleague "
            f"with `gradewell calibrate {quoted(name)} --sheet labels.xlsx`, or score a file that "
            "has labels with --label COLUMN."
        )
    return Calibration(measured.name, measured.scores, experiment, results)


def draw_sheet(
    experiment: str | StoredExperiment,
    path: str | os.PathLike[str],
    size: int = SHEET_SIZE,
    *,
    force: bool = False,
) -> int:
    """Write a random sample of answers without the judge's verdicts. Returns how many."""
    if size < 1:
        raise BadInput(f"A sheet needs at least one row, not {size}.")
    if Path(path).expanduser().exists() and not force:
        raise BadInput(
            f"{os.fspath(path)} exists, and may hold someone's labels. "
            "Read it with `calibrate --labels`, choose another name, or replace it with --force."
        )
    experiment = StoredExperiment.load(experiment)
    results = experiment.results()
    rows = [
        [
            _ID_PREFIX + each.id,
            *map(gist, (each.inputs, each.reference_outputs)),
            answer_text(each),
            "",
            "",
        ]
        for each in with_acting_spans(
            experiment.store, experiment.trials_at(results, random_cells(results, size))
        )
    ]
    write_table(path, [_TRIAL, "question", "reference", "answer", _VERDICT, _COMMENT], rows)
    return len(rows)


def random_cells(results: Results, size: int) -> list[Cell]:
    """A random sample of the answers that no earlier random sample has labelled."""
    # Trials that a reviewer picked stay in the draw: leaving them out would bias it.
    eligible = results.status == Status.DONE
    for cell, label in (*results.labels, *results.outdated_labels):
        eligible[cell] &= label.drawn not in DRAWN_AT_RANDOM
    if not eligible.any():
        raise BadInput(f"`{results.experiment.name}` has no answer left to label.")
    cells = np.random.default_rng().permutation(np.argwhere(eligible))[:size].tolist()
    return [(row, repetition) for row, repetition in cells]


def read_sheet(
    experiment: str | StoredExperiment,
    path: str | os.PathLike[str],
    *,
    key: str | None = None,
    columns: Columns | None = None,
) -> int:
    """Store a filled sheet's labels, under its file's name. Returns how many."""
    experiment = StoredExperiment.load(experiment)
    if key is not None:
        _require_pass_fail(experiment.results(), key)
    told = replace(columns or Columns(), input=(_TRIAL,), label=(_VERDICT,))
    # People filter a sheet to the rows that are left to label, which hides the labelled ones.
    table, labels = read_table(path, told, with_hidden_rows=True), {}
    labeller = storable(Path(path).stem)
    with experiment.store.read() as connection:
        if is_claimed(connection, labeller):  # a person on the pages has that name
            labeller = storable(Path(path).name)
    for line, record in table.records:
        if _TRIAL not in record or _VERDICT not in record:
            raise BadInput(
                f"{os.fspath(path)} needs the columns `{_TRIAL}` and `{_VERDICT}`, as in a sheet "
                "that `calibrate --sheet` draws. For your own file, use `gradewell score --label`."
            )
        if (value := parse_label(record[_VERDICT], table.at(line))) is not None:
            trial_id = storable(as_text(record[_TRIAL])).strip().removeprefix(_ID_PREFIX)
            comment = None if is_blank(record.get(_COMMENT)) else as_text(record[_COMMENT])
            labels[line] = Annotation(trial_id, value, key or "", comment, labeller, "random")
    if not labels:
        raise BadInput(f"{os.fspath(path)} has no label yet. Write O or X under `{_VERDICT}`.")
    store = experiment.store
    with labels_following(store, experiment.record), store.write() as connection:
        for line, label in labels.items():
            place = place_of(connection, label.span_id or "")
            if place is None or place.experiment_pk != experiment.record.pk:
                raise BadInput(
                    f"{table.at(line)}: that is no trial of `{experiment.name}`. Name the "
                    f"experiment that the sheet came from, and do not edit its `{_TRIAL}` column."
                )
        earlier = {
            each.span_id: each
            for *_, each in read_labels(connection, experiment.record.pk)
            if (each.author, each.key, each.sender) == (labeller, key or "", None)
        }
        write_labels(connection, experiment.record.pk, labels.values())
    if changed := sum(_replaces(x, earlier.get(x.span_id)) for x in labels.values()):
        note(
            f"This changed {counted(changed, 'label')} stored under the name `{labeller}`. "
            "Give each person's sheet a name of its own, so that their labels are kept apart.",
            "yellow",
        )
    return len(labels)


def _replaces(new: Annotation, old: Annotation | None) -> bool:
    if old is None:
        return False
    return new.value != old.value or bool(old.comment and new.comment not in (None, old.comment))


def _require_pass_fail(results: Results, key: str | None) -> None:
    keys = [name for name, column in results.columns.items() if is_pass_fail(scale_of(column))]
    if not keys:
        raise BadInput(
            f"`{results.experiment.name}` has no pass/fail score to compare with human labels. "
            "Grade it with one, such as `gradewell score ... -e correctness`."
        )
    if key is not None and key not in keys:
        raise BadInput(f"There is no pass/fail score `{key}`. {did_you_mean(key, keys)}")
