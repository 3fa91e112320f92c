"""The figures of groups of production traces."""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from gradewell.analysis.outcomes import Mask, count
from gradewell.analysis.statistics.intervals import Estimate, mean_interval
from gradewell.analysis.summaries.metrics import Percentiles
from gradewell.analysis.traffic import Trend, traffic_of
from gradewell.records.values import Fields


@dataclass(frozen=True, slots=True)
class TraceGroup:
    traces: int
    failed: int
    """Those with an error, or with a bad score, label or feedback."""
    errors: int
    error_rate: Estimate
    """Among the traces that ended."""
    latency: Percentiles | None
    cost: float | None
    """US dollars in all. None if the price of any call is unknown."""
    known_cost: float | None
    scores: dict[str, Trend]
    """Scores, and then users' feedback."""


@dataclass(frozen=True, slots=True)
class ProjectBreakdown:
    name: str
    field: str
    start: float
    end: float
    traces: int
    all_groups: int
    groups: dict[str, TraceGroup]
    """The largest first, and last the traces with no value."""

    def as_dict(self) -> Fields:
        fields = asdict(self)
        for group in fields["groups"].values():
            for score in group["scores"].values():
                del score["means"], score["counts"]  # a group has no time steps
        return fields


def group_of(entries: NDArray[np.void], failed: Mask, scores: dict[str, Trend]) -> TraceGroup:
    traffic, error_rate = traffic_of(entries), Estimate()
    if ended := traffic.requests - traffic.unfinished:
        is_error = (np.arange(ended) < traffic.errors).astype(float)
        interval = mean_interval(is_error, is_error, np.ones(ended), (0.0, 1.0))
        error_rate = Estimate(traffic.error_rate, *interval or ())
    spent = traffic.latency, traffic.cost, traffic.known_cost
    return TraceGroup(traffic.requests, count(failed), traffic.errors, error_rate, *spent, scores)
