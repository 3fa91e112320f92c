"""Reads the prompts of experiments from a sample of their traces, so a run does no work for it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

import numpy as np

from gradewell.analysis.comparisons.comparison import ComparisonResult, Contrast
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
    return _read((experiment, results), _spread(_rows_with_calls(results)))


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
        rows = _paired_rows(contrast, baseline, side)
        before, after = _read(baseline, list(rows.values())), _read(side, list(rows))
        seen = changes_between(before, after)
        seen = [each for each in seen if not any(repeats(each, known) for known in stored)]
        contrast.changed_prompts = list(map(asdict, stored + seen))
        contrast.prompt_examples = min(before.examples, after.examples)


def _read(side: Side, rows: list[int]) -> SeenPrompts:
    experiment, results = side
    calls = np.nan_to_num(results.measures["model_calls"][rows])
    cells = zip(rows, (calls > 0).argmax(axis=1).tolist(), strict=True)
    trials = experiment.trials_at(results, cells, with_spans=True)
    return find_prompts(list(map(requests_of, trials)))


def _rows_with_calls(results: Results) -> list[int]:
    return list(np.flatnonzero((results.measures["model_calls"] > 0).any(axis=1)).tolist())


def _spread(rows: list[int], most: int = EXAMPLES_READ) -> list[int]:
    """The same rows every time. Not each n-th, which could meet only one kind of example."""
    if len(rows) <= most:
        return rows
    return sorted(rows[place] for place in np.random.default_rng(0).choice(len(rows), most, False))


def _paired_rows(contrast: Contrast, baseline: Side, candidate: Side) -> dict[int, int]:
    """The baseline's row by the candidate's, for some examples on which both called a model."""
    before, after = baseline[1], candidate[1]
    theirs = _rows_with_calls(before)
    if not theirs or not (ours := _rows_with_calls(after)):
        return {}
    if baseline[0].store is candidate[0].store and before.plan[0] == after.plan[0]:
        called = set(theirs)
        partners = {row: row for row in ours if row in called}
    else:
        old, new = before.example_keys().contents, after.example_keys().contents
        row_of = {old[row]: row for row in theirs}
        partners = {row: row_of[new[row]] for row in ours if new[row] in row_of}
    changed = [
        each
        for score in contrast.scores.values()
        for each in score.broken_examples[:2] + score.fixed_examples[:2]
    ][:_CHANGED_READ]
    ids = after.example_keys().ids if changed and len(partners) > EXAMPLES_READ else []
    first = [row for each in changed if each in ids and (row := ids.index(each)) in partners]
    chosen = {*first, *_spread(list(partners), EXAMPLES_READ - len(first))}
    return {row: partners[row] for row in sorted(chosen)}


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
