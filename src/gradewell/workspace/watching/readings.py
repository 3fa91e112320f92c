"""Turns traces and their scores into the values that an alarm tests against one limit."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from gradewell.analysis.gates.thresholds import ERRORS, Limit
from gradewell.records.errors import BadInput
from gradewell.records.score import Scale, as_number
from gradewell.records.trial import Status
from gradewell.store.rows import UNSURE, Form
from gradewell.store.traces.latest import EndedTrace, TraceScore

UNKNOWN = math.nan
_LARGEST = 1e100


class Reading(NamedTuple):
    trace_id: str
    started_at: float
    value: float | None
    """`UNKNOWN` if it could not be measured, and None if the key does not apply to this trace."""


@dataclass(frozen=True, slots=True)
class Gauge:
    """Converts a key's values to distances from its best value, which an alarm takes."""

    limit: float
    best: float = 0.0
    worst: float = math.inf

    @classmethod
    def of_measure(cls, limit: Limit) -> "Gauge":
        """A limit on p95 is a limit of 5% on the share of traces above it."""
        if percent := limit.key.partition("_p")[2]:
            return cls(1 - int(percent) / 100, worst=1)
        return cls(limit.value, worst=1 if limit.key == ERRORS else math.inf)

    @classmethod
    def of_score(cls, limit: Limit, scale: Scale) -> "Gauge":
        value = limit.on_scale(scale).value
        low, high = scale.range or (0, 1 if limit.sign > 0 else math.inf)
        if not low <= value <= high:
            raise BadInput(
                f"To watch `{limit.name}`, declare its range, as in gw.evaluator(f, range=(1, 5)), "
                "or its feedback's scale."
            )
        return cls(value, high, low) if limit.sign > 0 else cls(value, low, high)

    @property
    def is_bounded(self) -> bool:
        return self.worst < math.inf

    def distance(self, value: float) -> float:
        """`UNKNOWN` for a value outside the range."""
        distance = (value - self.best) / self._unit
        return distance if 0 <= distance <= (1 if self.is_bounded else _LARGEST) else UNKNOWN

    def value_at(self, distance: float) -> float:
        return self.best + distance * self._unit

    @property
    def _unit(self) -> float:
        return self.worst - self.best if self.is_bounded else 1.0


def measure_reading(trace: EndedTrace, limit: Limit) -> Reading:
    measure, _, percentile = limit.key.partition("_")
    value: float | None
    if measure == ERRORS:
        value = float(trace.status == Status.FAILED)
    elif measure == "latency":
        value = trace.latency
    elif measure == "tokens":
        value = trace.tokens or (UNKNOWN if trace.model_calls else None)
    else:
        value = UNKNOWN if trace.unpriced_calls else trace.cost
    if percentile and value is not None and not math.isnan(value):
        value = float(not limit.is_met_by(value))
    return Reading(trace.id, trace.started_at, value)


def score_reading(score: TraceScore, crashed: float | None) -> Reading:
    """`crashed` is the value of a trace that failed before it could be graded."""
    value = score.number if score.name is None else as_number(score.name)
    if score.form == Form.NOT_APPLICABLE:
        value = crashed if score.status == Status.FAILED else None
    elif value is None or score.form >= UNSURE or score.form == Form.ERROR:
        value = UNKNOWN
    return Reading(score.trace_id, score.started_at, value)
