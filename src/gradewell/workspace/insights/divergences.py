"""Reads where the trials of a replay first differed from their baseline."""

from collections import defaultdict
from dataclasses import asdict

from gradewell.analysis.results import Cell, Results
from gradewell.records.divergence import Divergence, edited_part
from gradewell.records.values import Fields
from gradewell.reports.replay import CHANGES_SHOWN, TRIALS_NAMED, SharedChange
from gradewell.store.experiments.cassettes import read_divergences
from gradewell.workspace.experiments.experiment import StoredExperiment


def divergences_of(experiment: StoredExperiment, results: Results) -> list[tuple[Cell, Divergence]]:
    """One for each changed trial, in the order of the plan."""
    rows = {revision: row for row, revision in enumerate(results.plan[0])}
    with experiment.store.read() as connection:
        found = list(read_divergences(connection, experiment.record))
    placed = (((rows[of], repetition), each) for of, repetition, each in found if of in rows)
    return sorted(placed, key=lambda each: each[0])


def divergence_rows(experiment: StoredExperiment, results: Results) -> list[Fields]:
    ids = results.example_keys().ids
    return [
        {"example_id": ids[row], "repetition": repetition, **asdict(each), "diff": each.diff}
        for (row, repetition), each in divergences_of(experiment, results)
    ]


def shared_changes(experiment: StoredExperiment, results: Results) -> list[SharedChange]:
    """The changed trials by their edit, largest group first. Those shown come with trials."""
    groups: defaultdict[object, list[tuple[Cell, Divergence]]] = defaultdict(list)
    for cell, each in divergences_of(experiment, results):
        groups[each.call, each.reason, each.is_volatile or _edit(each)].append((cell, each))
    changes = []
    for place, group in enumerate(sorted(groups.values(), key=len, reverse=True)):
        cells = [cell for cell, _ in group[:TRIALS_NAMED]] if place < CHANGES_SHOWN else []
        changes.append(SharedChange(group[0][1], len(group), experiment.trials_at(results, cells)))
    return changes


def _edit(divergence: Divergence) -> tuple[str, ...]:
    texts = divergence.before or "", divergence.after or ""
    start, ends = edited_part(*texts)
    return tuple(text[start:end] for text, end in zip(texts, ends, strict=True))
