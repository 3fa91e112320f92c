"""Grades a baseline's stored outputs as the candidate was graded. The baseline stays as it is."""

import sys
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from copy import deepcopy
from dataclasses import replace
from itertools import groupby
from tempfile import TemporaryDirectory

import numpy as np

from gradewell.analysis.comparisons.paired import is_from_file, same_grader
from gradewell.analysis.comparisons.pairing import pair_rows
from gradewell.analysis.outcomes import count
from gradewell.analysis.results import Cell, Column, ExampleKeys, Results
from gradewell.engine.options import RunOptions
from gradewell.evaluators.evaluator import Evaluator
from gradewell.models.bridge import wait_for
from gradewell.records.errors import GradewellError, describe, listed
from gradewell.records.trial import Status
from gradewell.reports.terminal import note
from gradewell.store.database import open_store
from gradewell.store.datasets.examples import read_examples
from gradewell.store.experiments.trials import read_trials
from gradewell.workspace.experiments.archive import HAS_TRACES
from gradewell.workspace.experiments.copying import match_inputs
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.recorded import RecordedTrial, record_experiment
from gradewell.workspace.experiments.resume_manifest import read_manifest
from gradewell.workspace.runs.replay import offline_if
from gradewell.workspace.runs.run import USED, Run

Side = tuple[StoredExperiment, Results]


def graded_alike(
    baseline: Side, candidate: Side, *, new_keys: bool = False, max_cost: float | None = None
) -> Results:
    """The baseline's results, graded with the candidate's graders and references.

    With `new_keys`, also for the scores that only the candidate has. What can't be graded again is
    left for the comparison to count as unknown. With a `max_cost` of 0, no model is called.
    """
    before, after = baseline[1], candidate[1]
    olds, news = pair_rows(before.example_keys(), after.example_keys())
    paired = dict(zip(olds.tolist(), news.tolist(), strict=True))
    moved = _paired_by_inputs(baseline, candidate, paired)
    stale = {
        key
        for key, column in after.columns.items()
        if (
            not same_grader(before.columns[key].grader, column.grader)
            if key in before.columns
            else new_keys
        )
    }
    if not (moved or stale):
        return before
    shared = {key for key in after.columns if key in before.columns} - stale
    graded: dict[str, Column] = {}
    notes = []
    passes = [each for each in ((stale, paired | moved), (shared, moved)) if all(each)]
    for wanted, rows in passes:
        try:
            graded |= _grade(baseline, candidate, wanted, rows, max_cost and max_cost / len(passes))
        except GradewellError as error:
            notes.append(f"The baseline could not be graded again. {describe(error)}")
    if again := [key for key in graded if key in stale and key in before.columns]:
        notes.append(
            f"The evaluators of {listed(again)} differ in code, options, judge or release, so the "
            "baseline's outputs were graded again with the candidate's."
        )
    if moved:
        done = "were graded again on them."
        if left := sorted(shared - graded.keys()):
            done = f"can't be graded again for {listed(left)}: that needs its evaluator and traces."
        notes.append(f"Changed references: {len(moved):,}. The baseline's outputs {done}")
    if not graded:
        return replace(before, notes=notes)
    columns = {
        key: _merged(column, graded.get(key), [*moved]) for key, column in before.columns.items()
    } | {key: graded[key] for key in graded if key in stale}
    keys, contents = before.example_keys(), after.example_keys().contents
    matched = [contents[moved[row]] if row in moved else x for row, x in enumerate(keys.contents)]
    matching = ExampleKeys(keys.ids, matched)
    return replace(before, columns=columns, example_keys=lambda: matching, notes=notes)


def _paired_by_inputs(baseline: Side, candidate: Side, paired: dict[int, int]) -> dict[int, int]:
    """Pair the remaining examples by their inputs: the candidate's row by the baseline's."""
    unpaired = [
        {revision: row for row, revision in enumerate(results.plan[0]) if row not in taken}
        for (_, results), taken in ((baseline, paired), (candidate, set(paired.values())))
    ]
    if not all(unpaired):
        return {}
    olds, news = (
        read_examples(baseline[0].store, unpaired[0]),
        read_examples(candidate[0].store, unpaired[1]),
    )
    return {unpaired[0][old]: unpaired[1][new] for old, new in match_inputs(olds, news).items()}


def _grade(
    baseline: Side, candidate: Side, keys: set[str], rows: dict[int, int], max_cost: float | None
) -> dict[str, Column]:
    """Grade the keys whose evaluators can be loaded, in a temporary store."""
    (experiment, results), answered = candidate, baseline[1].status == Status.DONE
    graders = [results.columns[key].grader for key in keys]
    used = {x.evaluator: USED[x.fingerprint] for x in graders if x.fingerprint in USED}
    lacking = {each.evaluator: each.fingerprint for each in graders if each.evaluator not in used}
    manifest = read_manifest(experiment) if lacking else None
    folder = experiment.store.folder.parent / manifest.folder if manifest else None
    rows = {row: partner for row, partner in rows.items() if answered[row].any()}
    offline = (settings := experiment.record.settings).get("offline") is True or max_cost == 0
    # Users' code may print, and its paths start from where the run did.
    with (
        redirect_stdout(sys.stderr),
        chdir(folder if folder and folder.is_dir() else "."),
        offline_if(offline, experiment.record),
    ):
        saved = (
            [each for each in manifest.load_evaluators() if each.key in lacking] if manifest else []
        )
        evaluators = [each for each in (*used.values(), *saved) if _can_grade(each, baseline[0])]
        if not (evaluators and rows):
            return {}
        options = RunOptions.of(settings, offline=offline, max_cost=max_cost or None)
        run = Run(evaluators, options, progress=False)
        found = wait_for(_grade_copy(run, baseline, candidate, rows, lacking))
    return {
        key: replace(found[key], grader=results.columns[key].grader) for key in found if key in keys
    }


def _can_grade(evaluator: Evaluator, baseline: StoredExperiment) -> bool:
    """A table has no traces. A built-in then gives no verdict, but a user's may give a fail."""
    has_traces = not is_from_file(baseline.record) or HAS_TRACES in baseline.record.settings
    return bool(evaluator.built_in) or not evaluator.needs_spans or has_traces


async def _grade_copy(
    run: Run, baseline: Side, candidate: Side, rows: dict[int, int], required: dict[str, str]
) -> dict[str, Column]:
    """`required` has, by key, the fingerprint that an evaluator loaded again must still have."""
    (source, before), (experiment, after) = baseline, candidate

    def entries() -> Iterator[RecordedTrial]:
        read = read_trials(
            source.store, source.record, rows, with_spans=True, known_plan=before.plan
        )
        by_example = groupby(read, lambda trial: trial.example.revision)
        partners = read_examples(experiment.store, (after.plan[0][row] for row in rows.values()))
        for (_, trials), partner in zip(by_example, partners, strict=True):
            for trial in (each for each in trials if each.status is Status.DONE):
                yield RecordedTrial(replace(trial, example=partner, scores={}))

    # Verdicts are cached in the candidate's store, so that a judge is paid once.
    async with run.opened(experiment.store):
        run.bound = [
            each
            for each in run.bound
            if required.get(each.evaluator.key) in (None, each.grader.fingerprint)
        ]
        if not run.bound:
            return {}
        total = count(before.status[list(rows)] == Status.DONE)
        note(f"Grading {total:,} of the baseline's outputs as `{experiment.name}` was graded.")
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            store = open_store(folder)
            try:
                copy = record_experiment(store, "baseline", entries, target="baseline", git={})
                trials = read_trials(store, copy.record, with_spans=True, with_scores=False)
                await run.execute(copy, ((trial, None) for trial in trials), total)
                graded = copy.results()
                ids = after.example_keys().ids
                row_of = {ids[partner]: row for row, partner in rows.items()}
                cells = {
                    (at, turn): (row_of[identity], repetition)
                    for at, identity in enumerate(graded.example_keys().ids)
                    for turn, repetition in enumerate(
                        np.flatnonzero(before.status[row_of[identity]] == Status.DONE).tolist()
                    )
                }
            finally:
                store.engine.dispose()
    return {
        key: _overlaid(Column.ungraded(column.grader, before.status.shape), column, cells)
        for key, column in graded.columns.items()
    }


def _merged(old: Column, new: Column | None, rows: list[int]) -> Column:
    """The old column, with these rows from the new one. With no new one they are ungraded."""
    new = new or Column.ungraded(old.grader, old.values.shape)
    cells = [(row, repetition) for row in rows for repetition in range(old.values.shape[1])]
    return _overlaid(old, new, dict(zip(cells, cells, strict=True)))


def _overlaid(column: Column, other: Column, cells: dict[Cell, Cell]) -> Column:
    """A copy with some of the other's scores. `cells` maps its cells to this column's."""
    column = deepcopy(column)
    column.numeric &= other.numeric
    if column.guesses is None:
        column.guesses = np.zeros(column.values.shape, np.int64)
    for there, here in cells.items():
        column.grading[here], column.values[here] = other.grading[there], other.values[there]
        column.guesses[here] = 0 if other.guesses is None else other.guesses[there]
        column.classes.pop(here, None)
        if there in other.classes:
            column.classes[here] = other.classes[there]
    return column
