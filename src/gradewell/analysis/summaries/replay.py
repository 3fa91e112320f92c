"""What a run replayed, and what that saved."""

from dataclasses import dataclass

import numpy as np

from gradewell.analysis.outcomes import Mask
from gradewell.analysis.results import Numbers, Results
from gradewell.records.experiment import REPLAY


@dataclass(frozen=True, slots=True)
class ReplayCounts:
    replayed_calls: int
    live_calls: int
    changed_trials: int
    """The trials whose model calls are not those of their baseline."""


@dataclass(frozen=True, slots=True)
class Savings:
    baseline: str | None
    full_cost: float | None
    """What the target would have cost with no replay. None if the price of any call is unknown."""
    cost: float | None
    seconds: float
    """How long the model took for the replayed calls when they were made."""


def replay_counts(results: Results) -> ReplayCounts | None:
    """None for a run that had no baseline."""
    counts = [
        int(_of(results, name).sum()) for name in ("replayed_calls", "live_calls", "diverged")
    ]
    return ReplayCounts(*counts) if any(counts) or REPLAY in results.experiment.settings else None


def savings_of(results: Results, among: Mask, full_cost: float | None) -> Savings:
    unknown = (_of(results, "unpriced_calls") > 0) & (_of(results, "replayed_calls") > 0)
    return Savings(
        results.experiment.settings.get(REPLAY, {}).get("name"),
        full_cost,
        None if unknown[among].any() else float(_of(results, "saved_cost")[among].sum()),
        float(_of(results, "saved_seconds")[among].sum()),
    )


def paid_for(results: Results, among: Mask) -> tuple[float, int]:
    """The known cost of these trials' live calls, and how many calls have an unknown cost."""
    paid = np.maximum(_of(results, "cost") - _of(results, "saved_cost"), 0).round(12)
    unpriced = np.minimum(_of(results, "unpriced_calls"), _of(results, "live_calls"))
    unpriced = np.where(
        _of(results, "replayed_calls") > 0, unpriced, _of(results, "unpriced_calls")
    )
    return float(paid[among].sum()), int(unpriced[among].sum())


def has_replayed(results: Results) -> bool:
    return bool(_of(results, "replayed_calls").any())


def second_chances(results: Results) -> Mask:
    """The trials that retried what had failed in their baseline, which is an advantage."""
    mask: Mask = _of(results, "second_chance") > 0
    return mask


def _of(results: Results, measure: str) -> Numbers:
    return np.nan_to_num(results.measures.get(measure, np.zeros(results.status.shape)))
