"""Reads the prompts of experiments from a sample of their traces, so a run does no work for it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

import numpy as np

from gradewell.analysis.comparisons.comparison import ComparisonResult
from gradewell.analysis.comparisons.pairing import pair_rows
from gradewell.analysis.outcomes import Mask, Rows
from gradewell.analysis.prompts.changes import PromptChange, changes_between, diff_of, repeats
from gradewell.analysis.prompts.finding import SeenPrompts, find_prompts
from gradewell.analysis.prompts.requests import requests_of
from gradewell.analysis.results import Results
from gradewell.records.errors import BadInput
from gradewell.records.prompt import RunPrompt
from gradewell.records.template import Template
from gradewell.records.values import Fields
from gradewell.store.prompts.versions import find_version
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.prompts.usage import used_by

Side = tuple[StoredExperiment, Results]

EXAMPLES_READ = 16
_CHANGED_READ = 4
"""Of those, how many are ones whose score changed. They may have met a prompt that few meet."""


def seen_prompts(experiment: StoredExperiment, results: Results) -> SeenPrompts:
    rows = _some_of(np.flatnonzero(_has_calls(results)), EXAMPLES_READ)
    return _read((experiment, results), np.sort(rows))


def prompts_as_dict(experiment: StoredExperiment, seen: SeenPrompts) -> Fields:
    stored = [
        {"name": each.name, "version": each.version, "reference": each.reference}
        for each in used_by(experiment.record)
    ]
    found = [
        {"kind": each.kind, "name": each.name, "text": each.text, "examples": each.examples}
        for each in seen.prompts
    ]
    return {"stored": stored, "examples_read": seen.examples, "seen": found}


def add_changed_prompts(
    comparison: ComparisonResult, baseline: Side, candidates: Sequence[Side]
) -> None:
    for contrast, side in zip(comparison.candidates, candidates, strict=True):
        stored = _stored_changes(baseline[0], side[0])
        before, after = map(_read, (baseline, side), _paired_rows(baseline, side))
        seen = changes_between(before, after)
        seen = [each for each in seen if not any(repeats(each, known) for known in stored)]
        contrast.changed_prompts = list(map(asdict, stored + seen))
        contrast.prompt_examples = min(before.examples, after.examples)


def _read(side: Side, rows: Rows) -> SeenPrompts:
    experiment, results = side
    calls = np.nan_to_num(results.measures["model_calls"][rows])
    cells = zip(rows.tolist(), (calls > 0).argmax(axis=1).tolist(), strict=True)
    trials = experiment.trials_at(results, cells, with_spans=True)
    return find_prompts(list(map(requests_of, trials)))


def _has_calls(results: Results) -> Mask:
    return np.asarray((results.measures["model_calls"] > 0).any(axis=1))


def _some_of(rows: Rows, most: int) -> Rows:
    """The same ones every time. Not each n-th, which could meet only one kind of example."""
    return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, replace=False)


def _paired_rows(baseline: Side, candidate: Side) -> tuple[Rows, Rows]:
    """Each side's rows of some examples on which both called a model."""
    before, after = baseline[1], candidate[1]
    called = _has_calls(before), _has_calls(after)
    if not (called[0].any() and called[1].any()):
        old = new = np.empty(0, np.intp)
    elif baseline[0].store is candidate[0].store and before.plan[0] == after.plan[0]:
        old = new = np.arange(len(after.status))
    else:
        old, new = pair_rows(before.example_keys(), after.example_keys())
    is_seen, has_changed = called[0][old] & called[1][new], np.zeros(len(old), bool)
    for key in before.columns.keys() & after.columns.keys():
        has_changed |= (
            abs(before.columns[key].values[old, 0] - after.columns[key].values[new, 0]) > 0
        )
    first = _some_of(np.flatnonzero(is_seen & has_changed), _CHANGED_READ)
    is_seen[first] = False
    chosen = np.union1d(first, _some_of(np.flatnonzero(is_seen), EXAMPLES_READ - len(first)))
    return old[chosen], new[chosen]


def _stored_changes(baseline: StoredExperiment, candidate: StoredExperiment) -> list[PromptChange]:
    """Only for a prompt that both are known to have used."""
    changes = []
    before, after = used_by(baseline.record), used_by(candidate.record)
    for name in sorted({each.name for each in before} & {each.name for each in after}):
        old, new = ([each for each in side if each.name == name] for side in (before, after))
        named = [", ".join(sorted(each.reference for each in side)) for side in (old, new)]
        if {each.hash for each in old} == {each.hash for each in new}:
            continue
        one, other = (_template(side, candidate, baseline) for side in (old, new))
        if one is None or one != other:
            diff = diff_of(one.as_text(), other.as_text()) if one and other else ""
            changes.append(PromptChange("stored", name, "changed", diff, *named))
    return changes


def _template(used: list[RunPrompt], *experiments: StoredExperiment) -> Template | None:
    """None if the run used several versions, or if neither store has that one."""
    if len(used) > 1:
        return None
    if used[0].draft is not None:
        return Template.from_dict(used[0].draft)
    for experiment in experiments:
        with suppress(BadInput):
            template = find_version(experiment.store, f"{used[0].name}@{used[0].hash}").template
            return None if template.unreadable else template
    return None
