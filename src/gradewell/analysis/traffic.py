"""A project's volume, latency, cost, errors, availability and scores over time."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gradewell.analysis.outcomes import Outcomes, count, extremes, is_pass_fail
from gradewell.analysis.results import Numbers
from gradewell.analysis.statistics.intervals import mean_interval
from gradewell.analysis.summaries.metrics import Percentiles, percentiles_of
from gradewell.records.period import DAY, HOUR, MINUTE
from gradewell.records.time_zone import utc_offset
from gradewell.records.trial import Status
from gradewell.records.values import Fields

WINDOW = 5 * MINUTE
"""The length of the clock-aligned windows in which availability is measured."""

_STEPS = (MINUTE, WINDOW, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 7 * DAY)
_CLASSES_KEPT = 20
_TOTALS = ("input_tokens", "output_tokens", "model_calls", "tool_calls", "tool_errors")


@dataclass(frozen=True, slots=True)
class Availability:
    """The fractions of requests and of windows with no error. None if no request has ended."""

    requests: float | None
    windows: float | None
    """Only counts windows in which a finished request started."""
    windows_with_requests: int
    windows_with_errors: int


@dataclass(frozen=True, slots=True)
class Traffic:
    """The statistics of the requests (traces) that started at or after `start` and before `end`."""

    start: float
    end: float
    requests: int
    errors: int
    unfinished: int
    error_rate: float | None
    """The fraction of finished requests that failed."""
    availability: Availability
    latency: Percentiles | None
    first_token: Percentiles | None
    cost: float | None
    """US dollars. None if the price of any call is unknown."""
    known_cost: float | None
    unpriced_calls: int
    input_tokens: int
    output_tokens: int
    model_calls: int
    tool_calls: int
    tool_errors: int


@dataclass(frozen=True, slots=True)
class Trend:
    """One key's scores or feedback. `means` and `counts` have an item for each step."""

    kind: str
    """`pass_fail`, `number` or `class`."""
    lower_is_better: bool
    mean: float | None
    low: float | None
    high: float | None
    graded: int
    ungraded: int
    means: list[float | None]
    counts: list[int]
    classes: dict[str, int] = field(default_factory=dict)
    """The counts of the most common class names."""
    range: tuple[float, float] | None = None
    """The key's scale, if it has one."""


@dataclass(frozen=True, slots=True)
class ProjectReport:
    name: str
    total: Traffic
    step: int
    """Seconds. The first and last steps are cut to the period."""
    steps: list[Traffic]
    error_kinds: dict[str, int]
    scores: dict[str, Trend]
    feedback: dict[str, Trend]

    def as_dict(self) -> Fields:
        fields = asdict(self)
        return {"name": self.name, **fields.pop("total"), **fields}


def steps_between(since: float, until: float, most: int) -> tuple[int, Numbers]:
    """The shortest round step that gives at most `most` steps, and their edges in local time."""
    wanted = (until - since) / max(most - 1, 1)
    step = next((s for s in _STEPS if s >= wanted), math.ceil(wanted / _STEPS[-1]) * _STEPS[-1])
    offset = utc_offset(until)
    origin = 4 * DAY - offset  # a Monday's midnight
    edges = np.arange(origin + (since - origin) // step * step, until + step, step)
    if step > HOUR:  # Midnight moves with daylight saving time.
        edges += [offset - utc_offset(min(max(edge, since), until)) for edge in edges.tolist()]
    return step, np.concatenate([[since], edges[(edges > since) & (edges < until)], [until]])


def traffic_in(entries: NDArray[np.void], edges: Numbers) -> tuple[Traffic, list[Traffic]]:
    """The traffic of the whole period, and of each step. `entries` is sorted by start."""
    columns = _columns(entries)
    cuts = columns["start"].searchsorted(edges).tolist()
    steps = [
        _traffic({name: each[slice(*cut)] for name, each in columns.items()}, *period)
        for cut, period in zip(pairwise(cuts), pairwise(edges.tolist()), strict=True)
    ]
    return _traffic(columns, float(edges[0]), float(edges[-1])), steps


def traffic_of(entries: NDArray[np.void]) -> Traffic:
    """The traffic of at least one entry. They are sorted by start."""
    return _traffic(_columns(entries), float(entries["start"][0]), float(entries["start"][-1]))


def _columns(entries: NDArray[np.void]) -> dict[str, Numbers]:
    columns = {name: entries[name].copy() for name in entries.dtype.names or ()}
    return columns | {"window": (columns["start"] / WINDOW).astype(np.int64)}


def trend_of(
    starts: Numbers, outcomes: Outcomes, names: Iterable[str | None], edges: Numbers
) -> Trend:
    """One key over time. `outcomes` has a row for each start. The interval covers ungraded ones."""
    values, unknown, scale = outcomes.values[:, 0], outcomes.unknown[:, 0], outcomes.scale
    known = ~np.isnan(values)
    step_of = edges.searchsorted(starts[known], side="right") - 1
    counts = np.bincount(step_of, minlength=len(edges) - 1).tolist()
    sums = np.bincount(step_of, values[known], minlength=len(edges) - 1).tolist()
    interval = None
    if known.any():
        counted = known | unknown
        lowest, highest = (outcomes.means(end)[counted] for end in extremes(outcomes))
        interval = mean_interval(lowest, highest, np.ones(count(counted)), scale.range)
        if interval and not scale.range and not _is_within(interval, values[known]):
            interval = None  # the values seen are all that is known of the scale
    low, high = interval or (None, None)
    classes = Counter(filter(None, names))
    return Trend(
        "pass_fail" if is_pass_fail(scale) else scale.kind or "number",
        scale.lower_is_better,
        float(values[known].mean()) if known.any() else None,
        low=low,
        high=high,
        graded=count(known) + classes.total(),
        ungraded=count(unknown),
        means=[total / size if size else None for total, size in zip(sums, counts, strict=True)],
        counts=counts,
        classes=dict(classes.most_common(_CLASSES_KEPT)),
        range=scale.range,
    )


def _is_within(interval: tuple[float, float], values: Numbers) -> bool:
    return bool(values.min() <= interval[0] < interval[1] <= values.max())


def _traffic(columns: dict[str, Numbers], start: float, end: float) -> Traffic:
    failed, ended = columns["status"] == Status.FAILED, columns["status"] != Status.MISSING
    errors, finished = count(failed), count(ended)
    busy, broken = (_distinct(columns["window"][among]) for among in (ended, failed))
    requests, windows = (1 - errors / finished, 1 - broken / busy) if finished else (None, None)
    costs, unpriced = _known(columns["cost"]), int(columns["unpriced_calls"].sum())
    known_cost = float(costs.sum()) if len(costs) else None
    return Traffic(
        start=start,
        end=end,
        requests=len(failed),
        errors=errors,
        unfinished=len(failed) - finished,
        error_rate=errors / finished if finished else None,
        availability=Availability(requests, windows, busy, broken),
        latency=percentiles_of(_known(columns["latency"])),
        first_token=percentiles_of(_known(columns["first_token"])),
        cost=None if unpriced else known_cost,
        known_cost=known_cost,
        unpriced_calls=unpriced,
        **{name: int(columns[name].sum()) for name in _TOTALS},
    )


def _known(values: Numbers) -> Numbers:
    return values[~np.isnan(values)]


def _distinct(ordered: Numbers) -> int:
    return count(ordered[1:] != ordered[:-1]) + bool(len(ordered))
