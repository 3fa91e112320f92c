"""The efficiency, quality and stability metrics of a run."""

from collections import defaultdict
from dataclasses import dataclass
from math import ceil, inf

import numpy as np

from gradewell.analysis.labels import with_settlements
from gradewell.analysis.outcomes import Mask, count, not_run, unanswered
from gradewell.analysis.results import Numbers, Results
from gradewell.records.trial import Status


@dataclass(frozen=True, slots=True)
class Percentiles:
    """Percentiles of a duration, in seconds."""

    p50: float
    p95: float
    p99: float


@dataclass(frozen=True, slots=True)
class Efficiency:
    """The target's time, tokens and cost. The judge's are not included."""

    latency: Percentiles | None
    first_token: Percentiles | None
    trials_per_second: float | None
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    reasoning_tokens: int
    model_calls: int
    tool_calls: int
    cost: float | None
    """US dollars. None if the price of any call is unknown."""
    known_cost: float | None
    unpriced_calls: int


@dataclass(frozen=True, slots=True)
class LabelSummary:
    """The human labels of one key."""

    mean: float
    labels: int


@dataclass(frozen=True, slots=True)
class Quality:
    completion_rate: float | None
    """The fraction of started trials that ended with an answer."""
    feedback: dict[str, LabelSummary]


@dataclass(frozen=True, slots=True)
class Stability:
    error_rate: float | None
    error_kinds: dict[str, int]
    tool_errors: int
    recovered_tool_errors: int
    """Tool errors in trials that still ended with an answer."""
    retries: int


def ran(results: Results) -> Mask:
    mask: Mask = (results.status == Status.DONE) | unanswered(results.status)
    return mask


def known(results: Results, measure: str, among: Mask) -> Numbers:
    values = results.measures[measure][among] if measure in results.measures else np.empty(0)
    return values[~np.isnan(values)]


def efficiency_of(results: Results, among: Mask) -> Efficiency:
    def total(measure: str) -> int:
        return int(known(results, measure, among).sum())

    costs = known(results, "cost", among)
    known_cost = float(costs.sum()) if len(costs) else None
    unpriced_calls = total("unpriced_calls")
    duration = results.experiment.duration
    return Efficiency(
        latency=percentiles_of(known(results, "latency", among)),
        first_token=percentiles_of(known(results, "first_token", among)),
        trials_per_second=count(among) / duration if duration > 0 else None,
        input_tokens=total("input_tokens"),
        output_tokens=total("output_tokens"),
        cached_tokens=total("cached_tokens"),
        reasoning_tokens=total("reasoning_tokens"),
        model_calls=total("model_calls"),
        tool_calls=total("tool_calls"),
        cost=None if unpriced_calls else known_cost,
        known_cost=known_cost,
        unpriced_calls=unpriced_calls,
    )


def quality_of(results: Results) -> Quality:
    by_key = defaultdict(list)
    for _, label in with_settlements(results.labels):
        by_key[label.key].append(label.value or 0.0)
    feedback = {key: LabelSummary(sum(each) / len(each), len(each)) for key, each in by_key.items()}
    return Quality(_share_of_ran(results, Status.DONE), feedback)


def stability_of(results: Results) -> Stability:
    return Stability(
        error_rate=_share_of_ran(results, Status.FAILED),
        error_kinds=dict(sorted(results.error_kinds.items(), key=lambda kind: -kind[1])),
        tool_errors=int(known(results, "tool_errors", ran(results)).sum()),
        recovered_tool_errors=int(
            known(results, "tool_errors", results.status == Status.DONE).sum()
        ),
        retries=int(known(results, "retries", ~not_run(results)).sum()),
    )


def _share_of_ran(results: Results, status: Status) -> float | None:
    total = count(ran(results))
    return count(results.status == status) / total if total else None


def percentiles_of(values: Numbers) -> Percentiles | None:
    if not len(values):
        return None
    ordered = np.sort(values)
    return Percentiles(*(percentile(ordered, percent) for percent in (50, 95, 99)))


def percentile(ordered: Numbers, percent: int) -> float:
    """A percentile of sorted values. `np.percentile` is slow to import, and fails on infinity."""
    place = percent / 100 * (len(ordered) - 1)
    below, above = float(ordered[int(place)]), float(ordered[ceil(place)])
    return above if above == inf else below + (above - below) * (place % 1)
