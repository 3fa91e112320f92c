"""Loads an experiment's numbers from the store into the columns that analysis works on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from gradewell.analysis.outcomes import read_verdicts
from gradewell.analysis.results import (
    Cell,
    Codes,
    Column,
    ExampleKeys,
    GradingState,
    Hashes,
    Numbers,
    Results,
    guess_of,
)
from gradewell.records.annotation import Annotation
from gradewell.records.example import MODEL_WRITTEN
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.score import Score
from gradewell.records.trial import Status
from gradewell.records.values import loads, stored_json
from gradewell.store.annotations.listing import read_labels
from gradewell.store.bulk import Row
from gradewell.store.change_tokens import change_tokens_of
from gradewell.store.database import Connection, Store
from gradewell.store.datasets.examples import read_keys, read_traits, revisions_mentioning
from gradewell.store.experiments import numbers
from gradewell.store.experiments.catalog import read_plan
from gradewell.store.experiments.trials import read_scores
from gradewell.store.graders import StoredGrader, newest_graders
from gradewell.store.rows import UNSURE, Form
from gradewell.workspace.results.expected_classes import add_expected_classes
from gradewell.workspace.results.snapshots import Snapshot, keep_snapshot, kept_snapshot

_Places = tuple[NDArray[np.intp], NDArray[np.intp]]
_Labels = list[tuple[Cell, Annotation]]

_GRADING_OF_FORM = np.zeros(len(Form), dtype=np.int8)
_GRADING_OF_FORM[Form.NOT_APPLICABLE] = GradingState.NOT_APPLICABLE
_GRADING_OF_FORM[Form.ERROR] = GradingState.UNGRADED
_SOMETIMES_UNKNOWN = ("first_token", "cost")


class Grid:
    """Finds the row of each revision in an experiment's plan."""

    def __init__(self, plan: Sequence[int], repetitions: int) -> None:
        self.shape = len(plan), repetitions
        revisions = np.asarray(plan, dtype=np.int64)
        self._order = np.argsort(revisions, kind="stable")
        self._sorted = revisions[self._order]

    def cell(self, revision: int, repetition: int) -> Cell:
        return int(self._order[self._sorted.searchsorted(revision)]), repetition

    def place(self, batches: Iterable[list[Row]]) -> Iterator[tuple[_Places, Numbers]]:
        """Give each batch's places in the grid, and its other columns with NULL as NaN."""
        for rows in batches:
            flat = np.fromiter(chain.from_iterable(rows), np.float64, len(rows) * len(rows[0]))
            table = flat.reshape(len(rows), -1).T
            at = self._order[self._sorted.searchsorted(table[0].astype(np.int64))]
            yield (at, table[1].astype(np.intp)), table[2:]


def load_results(store: Store, experiment: ExperimentRecord) -> Results:
    with store.read() as connection:
        # A client may have sent another repetition since the record was read.
        if (repetitions := numbers.repetitions_of(connection, experiment)) > experiment.repetitions:
            experiment = replace(experiment, repetitions=repetitions)
        token = change_tokens_of(connection, experiment.pk).results
        graders = newest_graders(connection, experiment)
        kept = kept_snapshot(store, experiment, token, graders)
        taken = kept or _take_snapshot(connection, experiment, graders)
        of_summary = newest_graders(connection, experiment, of_summary=True)
        [(_, summary_scores)] = read_scores(connection, [experiment.id], of_summary)
        labels, outdated = load_labels(connection, experiment, taken.plan)
    if kept is None:
        for column in taken.columns.values():
            if column.grader.scale.kind == "classification":
                add_expected_classes(store, taken.plan, column)
        written = revisions_mentioning(store, experiment.dataset_pk, f'"status":"{MODEL_WRITTEN}"')
        taken.unreviewed = len(set(written).intersection(taken.plan)) if written else 0
        keep_snapshot(store, experiment, token, taken)
    plan = taken.plan
    return Results(
        experiment=experiment,
        status=taken.status,
        measures=taken.measures,
        columns=taken.columns,
        example_keys=cache(lambda: ExampleKeys(*read_keys(store, plan))),
        example_traits=cache(lambda: read_traits(store, plan)),
        error_kinds=taken.error_kinds,
        judge_usage=taken.judge_usage,
        labels=labels,
        outdated_labels=outdated,
        summary_scores=list(summary_scores.values()),
        plan=(plan, taken.planned),
        unreviewed=taken.unreviewed,
    )


def load_labels(
    connection: Connection, experiment: ExperimentRecord, plan: Sequence[int]
) -> tuple[_Labels, _Labels]:
    """The labels that hold, and those that are outdated."""
    if not (found := read_labels(connection, experiment.pk)):
        return [], []
    grid = Grid(plan, experiment.repetitions)
    placed = [(grid.cell(*at), label) for *at, label in found]
    return [x for x in placed if not x[1].outdated], [x for x in placed if x[1].outdated]


def _take_snapshot(
    connection: Connection, experiment: ExperimentRecord, graders: dict[str, StoredGrader]
) -> Snapshot:
    plan, planned = read_plan(connection, experiment)
    grid = Grid(plan, experiment.repetitions)
    status = np.full(grid.shape, Status.MISSING if planned else Status.SKIPPED, dtype=np.int8)
    measures = _load_trials(connection, experiment, grid, status)
    went_wrong = (status != Status.DONE).any()
    return Snapshot(
        plan,
        planned,
        status,
        measures,
        _load_columns(connection, graders, grid, experiment.state == "running"),
        error_kinds=numbers.error_kinds(connection, experiment) if went_wrong else {},
        judge_usage=numbers.judge_usage(connection, graders.values()),
    )


def _load_trials(
    connection: Connection, experiment: ExperimentRecord, grid: Grid, status: Codes
) -> dict[str, Numbers]:
    """Fill `status`, and return the measures."""
    unknown = np.full(grid.shape, np.nan)
    latency, zero = unknown.copy(), unknown.copy()
    for at, (codes, seconds) in grid.place(numbers.statuses(connection, experiment)):
        status[at], latency[at], zero[at] = codes, seconds, 0.0
    # Measures that no trial has share one array.
    measures = {
        name: unknown if name in _SOMETIMES_UNKNOWN else zero for name in numbers.RARE_MEASURES
    }
    for at, table in grid.place(numbers.rare_measures(connection, experiment)):
        for name, values in zip(numbers.RARE_MEASURES, table, strict=True):
            if measures[name] is zero or measures[name] is unknown:
                measures[name] = measures[name].copy()
            measures[name][at] = values
    return measures | {"latency": latency}


def _load_columns(
    connection: Connection, graders: dict[str, StoredGrader], grid: Grid, is_running: bool
) -> dict[str, Column]:
    @cache
    def rows_of(grader_pk: int) -> tuple[Codes, Numbers]:
        forms, values = np.full(grid.shape, -1, dtype=np.int8), np.full(grid.shape, np.nan)
        for at, (form, number) in grid.place(numbers.score_numbers(connection, grader_pk)):
            forms[at], values[at] = form, number
        return forms, values

    @cache
    def without_key(whole_pk: int, sibling_pks: tuple[int, ...]) -> Codes:
        """The form that each trial gets for a key that its evaluator gave no score."""
        forms = np.full(grid.shape, Form.ERROR, dtype=np.int8)
        for pk in sibling_pks:
            forms[rows_of(pk)[0] >= 0] = Form.NOT_APPLICABLE
        forms[rows_of(whole_pk)[0] == Form.ERROR] = Form.ERROR
        return forms

    columns = {}
    for key, stored in graders.items():
        own_forms, values = rows_of(stored.pk)
        forms = np.where(
            own_forms >= 0, own_forms % UNSURE, without_key(stored.whole_pk, stored.sibling_pks)
        )
        column = columns[key] = Column(stored.grader, _GRADING_OF_FORM[forms], values)
        column.numeric = not (forms == Form.BOOL).any()
        if is_running:
            column.unseen = np.all([rows_of(pk)[0] < 0 for pk in stored.sibling_pks], axis=0)
        if (own_forms >= UNSURE).any():
            column.guesses = _load_guesses(connection, stored, grid)
        if stored.grader.judge:
            column.judges = numbers.judge_counts(connection, stored.pk)
        if stored.grader.scale.kind == "classification" or (forms == Form.CLASS).any():
            _load_classes(connection, stored, grid, column)
            read_verdicts(column)
    return columns


def _load_guesses(connection: Connection, stored: StoredGrader, grid: Grid) -> Hashes:
    guesses = np.zeros(grid.shape, dtype=np.int64)
    for *at, number, name, comment, details, outputs in numbers.unsure_scores(
        connection, stored.pk
    ):
        score = Score("", name or number, comment, details=details and loads(details))
        guesses[grid.cell(*at)] = guess_of(score, outputs)
    return guesses


def _load_classes(connection: Connection, stored: StoredGrader, grid: Grid, column: Column) -> None:
    for revision, repetition, name, details in numbers.score_classes(connection, stored.pk):
        cell, named = grid.cell(revision, repetition), stored_json(details or "{}")
        if name is not None:
            column.classes[cell] = name
        elif "expected" in named and "predicted" in named:
            column.classes[cell] = str(named["predicted"])
            column.expected_classes[cell] = str(named["expected"])
