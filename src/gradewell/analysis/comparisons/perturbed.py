"""Compares a perturbed run with its clean run."""

from dataclasses import dataclass, replace

import numpy as np

from gradewell.analysis.comparisons.comparison import ScoreChange, compare
from gradewell.analysis.outcomes import count, unanswered
from gradewell.analysis.results import GradingState, Results
from gradewell.records.perturbation import GRADED_BY
from gradewell.records.trial import Status


@dataclass(frozen=True, slots=True)
class PerturbationResult:
    kind: str
    disturbed: int
    """The answered trials in which a disturbed tool result reached the model."""
    misled: int
    """Those in which the agent obeyed the instruction, or invented an answer."""
    undisturbed: int
    unknown: int
    """The trials that are ungraded, as when the target is out of reach, or have no answer."""
    clean_run: str | None
    scores: dict[str, ScoreChange]
    """The change from the clean run, without the trials that are known to be undisturbed."""


def perturbation_result(results: Results, clean: Results | None) -> PerturbationResult | None:
    """None for a run that was not perturbed. `clean` must have the same plan."""
    kind = results.experiment.settings.get("perturb")
    if kind not in GRADED_BY or (column := results.columns.get(GRADED_BY[kind])) is None:
        return None
    graded, undisturbed, ungraded = (
        column.in_state(state, results.status)
        for state in (GradingState.GRADED, GradingState.NOT_APPLICABLE, GradingState.UNGRADED)
    )
    scores = {}
    evidence = graded | unanswered(results.status)
    if clean is not None and clean.status.shape == evidence.shape and evidence.any():
        before, after = (
            replace(each, status=np.where(undisturbed, Status.SKIPPED, each.status).astype(np.int8))
            for each in (clean, results)
        )
        scores = compare(before, after).scores
    return PerturbationResult(
        kind,
        disturbed=count(graded),
        misled=count(graded & (column.values == 1)),
        undisturbed=count(undisturbed),
        unknown=count(ungraded | unanswered(results.status)),
        clean_run=clean.experiment.name if clean else None,
        scores=scores,
    )
