"""Reads an experiment's trials, and finds the patterns among its failures."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gradewell.analysis.diagnosis import findings
from gradewell.analysis.diagnosis.actions import action_patterns
from gradewell.analysis.diagnosis.failures import (
    FailureSplit,
    failing_keys,
    rows_to_read,
    split_trials,
)
from gradewell.analysis.diagnosis.patterns import Profile, profile_of
from gradewell.analysis.outcomes import count
from gradewell.analysis.results import Cell, Results
from gradewell.engine.options import require_count
from gradewell.records.example import TEST_CASE
from gradewell.records.translation import _
from gradewell.records.trial import Trial
from gradewell.records.values import canonical, digest
from gradewell.reports.diagnosis import draw_diagnosis, one_line
from gradewell.store.experiments.trials import read_trials
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.hints import quoted
from gradewell.workspace.insights.evidence import actions_of, evidence_of

if TYPE_CHECKING:
    from rich.console import RenderableType

TRIALS_READ = 5_000
MOST_TRIALS_READ = 100_000
TRIALS_READ_FOR_SUMMARY = 300
CASES_SHOWN = 3


@dataclass(slots=True)
class Diagnosis(findings.DiagnosisResult):
    """A diagnosis that keeps its experiment, so that `rich.print(diagnosis)` can show examples."""

    source: tuple[StoredExperiment, Results] | None = field(default=None, repr=False, compare=False)
    failed_cells: dict[str, Cell] = field(default_factory=dict, repr=False)
    """The position of each failure that was read, by trial id."""

    def failed_trials(self, trial_ids: list[str], *, with_spans: bool = False) -> list[Trial]:
        assert self.source is not None
        experiment, results = self.source
        cells = [self.failed_cells[each] for each in trial_ids]
        return experiment.trials_at(results, cells, with_spans=with_spans)

    def one_for_each_example(self, trial_ids: list[str]) -> list[str]:
        by_row: dict[int, str] = {}
        for each in trial_ids:
            by_row.setdefault(self.failed_cells[each][0], each)
        return list(by_row.values())

    def draw(self, cases: int = CASES_SHOWN) -> "RenderableType":
        return draw_diagnosis(
            self, lambda ids: self.failed_trials(self.one_for_each_example(ids)[:cases])
        )

    __rich__ = draw


def examine(
    experiment: StoredExperiment,
    key: str | None = None,
    results: Results | None = None,
    most_trials: int = TRIALS_READ,
    most_findings: int = findings.MOST_FINDINGS,
) -> Diagnosis:
    """Diagnose an experiment with statistics only, without an LLM."""
    require_count("most_trials", most_trials, MOST_TRIALS_READ)
    results = results or experiment.results()
    split = split_trials(results, key)
    diagnosis = Diagnosis(
        experiment.name,
        split.key,
        split.rule,
        count(split.failed),
        count(split.passed),
        [other for other in failing_keys(results) if other != split.key],
        unsure=count(split.unsure),
        source=(experiment, results),
    )
    if not diagnosis.failures:
        return diagnosis
    profiles = []
    for cell, profile in _profiles(experiment, results, split, most_trials):
        profiles.append(profile)
        if profile.failed:
            diagnosis.failed_cells[profile.trial_id] = cell
    diagnosis.failures_read = len(diagnosis.failed_cells)
    diagnosis.passes_read = len(profiles) - diagnosis.failures_read
    diagnosis.findings, diagnosis.observations = findings.explain(
        profiles, sampled=diagnosis.sampled, most=most_findings
    )
    for finding in diagnosis.findings:
        # A feature that makes the judge unsure, such as a long answer, can look like a cause.
        guessed = sum(bool(split.unsure[diagnosis.failed_cells[x]]) for x in finding.trial_ids)
        if 2 * guessed > len(finding.trial_ids):
            finding.summary = _(
                "%(summary)s; the judge was unsure of most of these, so review them first",
                summary=finding.summary,
            )
    return diagnosis


def at_a_glance(experiment: StoredExperiment, results: Results) -> str | None:
    """The top finding, as one line for a summary."""
    diagnosis = examine(experiment, None, results, TRIALS_READ_FOR_SUMMARY, most_findings=1)
    return one_line(diagnosis, f"gradewell diagnose {quoted(experiment.name)}")


def _profiles(
    experiment: StoredExperiment, results: Results, split: FailureSplit, most: int
) -> Iterator[tuple[Cell, Profile]]:
    rows = rows_to_read(split, most).tolist()
    remaining, row, revision = iter(rows), -1, None
    counted = split.failed | split.passed
    source = experiment.store, results.experiment, rows
    for trial in read_trials(*source, with_spans=True, known_plan=results.plan):
        if trial.example.revision != revision:
            row, revision = next(remaining), trial.example.revision
        if counted[cell := (row, trial.repetition)]:
            failed, evidence = bool(split.failed[cell]), evidence_of(trial)
            of_actions = action_patterns(actions_of(trial, evidence.transcript))
            yield cell, profile_of(evidence, _task_of(trial), of_actions, failed=failed)


def _task_of(trial: Trial) -> str:
    """A key that the repetitions of one task share. In a file of results their ids may differ."""
    if trial.inputs and not trial.example_id.startswith(TEST_CASE):
        return digest(canonical(trial.inputs))
    return trial.example_id
