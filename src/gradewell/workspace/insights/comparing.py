"""Opens the experiments of a comparison, and reads the trials and files that changed."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from gradewell.analysis.comparisons import comparison as analysis
from gradewell.analysis.results import Results
from gradewell.files.examples import Columns, is_file_source
from gradewell.files.tables import SUFFIXES, suffix_of
from gradewell.records.errors import BadInput
from gradewell.records.score import as_number
from gradewell.records.trial import Trial
from gradewell.reports.comparison import ChangedTrials
from gradewell.store.database import Store, store_in_memory
from gradewell.store.datasets.examples import Revisions
from gradewell.store.experiments.catalog import read_plan
from gradewell.store.traces.acting_spans import with_acting_spans
from gradewell.workspace.experiments.archive import Archive, is_archive
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.provenance import changed_files

Source = str | os.PathLike[str] | StoredExperiment
"""An experiment, its name, id or tag, or a file that it was exported to."""

CASES_SHOWN = 3


def add_changed_files(
    comparison: analysis.ComparisonResult,
    baseline: StoredExperiment,
    candidates: Sequence[StoredExperiment],
) -> None:
    for contrast, each in zip(comparison.candidates, candidates, strict=True):
        changes = changed_files(each.store, baseline.record, each.record)
        contrast.changed_files = list(map(asdict, changes))


def open_experiment(
    source: Source, store: Store | None = None, columns: Columns | None = None
) -> StoredExperiment:
    """Open an experiment or an export. A stored name comes first. A file is read, never stored."""
    if isinstance(source, StoredExperiment):
        return source
    if isinstance(source, str):
        try:
            return StoredExperiment.load(source, store=store)
        except BadInput:
            if not is_file_source(source) and not is_archive(source):
                raise
    if is_archive(source):
        return Archive(source).import_into(store_in_memory())
    if suffix_of(source) not in SUFFIXES:  # `file.py:name` would be run
        raise BadInput(
            f"`{os.fspath(source)}` is not an export. To make one: gradewell export NAME "
            "FILE.jsonl."
        )
    from gradewell.workspace.experiments.importing import import_results

    return import_results(store_in_memory(), source, columns, name=os.fspath(source))[0]


def plan_of(experiment: StoredExperiment) -> Revisions:
    with experiment.store.read() as connection:
        return read_plan(connection, experiment.record)[0]


def changed_trials(
    comparison: analysis.ComparisonResult,
    sides: Sequence[tuple[StoredExperiment, Results]],
    most: int = CASES_SHOWN,
) -> ChangedTrials:
    """Choose the trials to show: for each key's first broken and fixed examples, the clearest
    one."""
    chosen = {}
    for contrast, (experiment, results) in zip(comparison.candidates, sides, strict=True):
        wanted = [
            (key, example_id, sign * (-1 if change.lower_is_better else 1))
            for key, change in contrast.scores.items()
            for ids, sign in ((change.broken_examples, -1), (change.fixed_examples, 1))
            for example_id in ids[:most]
        ]
        trials = trials_by_id(experiment, results, (example_id for _, example_id, _ in wanted))
        for key, example_id, sign in wanted:
            chosen[contrast.candidate, key, example_id] = _most_extreme(
                trials[example_id], key, sign
            )
        own = [trial for (name, *_), trial in chosen.items() if name == contrast.candidate]
        with_acting_spans(experiment.store, own)
    return chosen


def trials_by_id(
    experiment: StoredExperiment, results: Results, example_ids: Iterable[str]
) -> dict[str, list[Trial]]:
    wanted, found = set(example_ids), defaultdict(list)
    ids = results.example_keys().ids if wanted else []
    rows = [row for row, identity in enumerate(ids) if identity in wanted]
    cells = [(row, each) for row in rows for each in range(results.status.shape[1])]
    for trial in experiment.trials_at(results, cells):
        found[trial.example_id].append(trial)
    return found


def _most_extreme(trials: list[Trial], key: str, sign: int) -> Trial:
    def distance(trial: Trial) -> float:
        value = as_number(trial.scores[key].value) if key in trial.scores else None
        return float("-inf") if value is None else sign * value

    return max(trials, key=distance)
