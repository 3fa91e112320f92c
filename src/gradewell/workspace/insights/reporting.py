"""Reads the trials that reports show, and builds the reports of a summary and a gate."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from rich.console import Group, RenderableType

from gradewell.analysis.gates.result import GateResult
from gradewell.analysis.results import Results
from gradewell.analysis.summaries.summary import failing_cells, summarize, unsure_trials
from gradewell.records.example import Example
from gradewell.records.trial import Trial
from gradewell.reports.comparison import draw_comparison
from gradewell.reports.gate import draw_gate
from gradewell.reports.perturbation import draw_perturbation
from gradewell.reports.prompts import draw_prompts
from gradewell.reports.summary import FLAKY_SHOWN, draw_summary
from gradewell.reports.terminal import safe
from gradewell.reports.wording import counted
from gradewell.store.bulk import pages
from gradewell.store.traces.acting_spans import with_acting_spans
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.insights.comparing import CASES_SHOWN, changed_trials, trials_by_id
from gradewell.workspace.insights.divergences import shared_changes
from gradewell.workspace.insights.perturbation import perturbation_of
from gradewell.workspace.prompts.observed import seen_prompts
from gradewell.workspace.prompts.usage import used_by
from gradewell.workspace.runs.corrections import corrections_of, regrading_step

_MUST_PASS_SHOWN = 5
_TRIALS_AT_ONCE = 20


def summary_report(
    experiment: StoredExperiment, results: Results, failures: int, *, pattern: bool = True
) -> Group:
    """The summary with its first failures. `pattern` adds the top finding of a diagnosis."""
    summary, finding = summarize(results), None
    failed = (s.graded - s.passed for s in summary.scores.values() if s.passed is not None)
    if pattern and max(failed, default=0) > 1:
        from gradewell.workspace.insights.diagnosing import at_a_glance

        finding = at_a_glance(experiment, results)
    flaky = [each for score in summary.scores.values() for each in score.flaky[:FLAKY_SHOWN]]
    first_failures = experiment.trials_at(results, failing_cells(results, failures))
    with_acting_spans(experiment.store, first_failures)
    examples = _examples(experiment, results, flaky)
    perturbed = perturbation_of(experiment, results)
    is_meant_to_change = perturbed is not None and perturbed.clean_run is not None
    shows_changes = summary.replay and not is_meant_to_change
    changes = shared_changes(experiment, results) if shows_changes else []
    stored = [each.reference for each in used_by(experiment.record)]
    prompts = draw_prompts(stored, seen_prompts(experiment, results))
    drawn = draw_summary(summary, first_failures, examples, finding, changes, prompts)
    parts = [drawn, draw_perturbation(perturbed)] if perturbed else [drawn]
    return Group(*parts, *_review_notes(experiment, results))


def gate_report(
    experiment: StoredExperiment, results: Results, gate: GateResult, cases: int = CASES_SHOWN
) -> list[Group]:
    """The comparison with the baseline, if there is one, and then the checks."""
    failing = [each for check in gate.checks for each in check.example_ids[:_MUST_PASS_SHOWN]]
    parts = [draw_gate(gate, _examples(experiment, results, failing))]
    if gate.comparison:
        changed = changed_trials(gate.comparison, [(experiment, results)], cases)
        parts.insert(0, draw_comparison(gate.comparison, changed))
    return [Group("", part) for part in parts]


def stream_unsure(experiment: StoredExperiment) -> tuple[int, Iterator[Trial]]:
    """The number of trials with an unsure verdict, and those trials, read a few at a time."""
    results = experiment.results()
    cells = [(row, each) for row, each in np.argwhere(unsure_trials(results)).tolist()]
    batches = (experiment.trials_at(results, batch) for batch in pages(cells, _TRIALS_AT_ONCE))
    return len(cells), chain.from_iterable(with_acting_spans(experiment.store, x) for x in batches)


def _review_notes(experiment: StoredExperiment, results: Results) -> Iterator[RenderableType]:
    if outdated := len(results.outdated_labels):
        note = f"Not counted: {counted(outdated, 'label')} given against another reference."
        yield Group("", safe(note, style="yellow"))
    if corrected := corrections_of(experiment.store, results):
        step = regrading_step(experiment, results)
        note = (
            f"Corrected since this run: the reference of {counted(len(corrected), 'example')}. "
            "These scores use the old ones. To grade again"
            f"{', in the script that ran it' * step.is_python}:"
        )
        yield Group("", safe(note, style="yellow"), safe(f"  {step.text}"))


def _examples(experiment: StoredExperiment, results: Results, ids: list[str]) -> dict[str, Example]:
    trials = trials_by_id(experiment, results, ids)
    return {example_id: found[0].example for example_id, found in trials.items()}
