"""Chart coordinates in percent, which the templates draw as SVG of any width."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gradewell.analysis.comparisons.comparison import ScoreChange
from gradewell.analysis.statistics.intervals import Estimate
from gradewell.analysis.summaries.breakdown import GroupScore
from gradewell.analysis.summaries.summary import ScoreSummary, Summary
from gradewell.reports.wording import figure

Axis = tuple[float, float]


class Datum(NamedTuple):
    label: str
    value: float | None
    low: float | None = None
    high: float | None = None
    about: str = ""
    link: str = ""


class Point(NamedTuple):
    """A datum's position from the left and the top. `y` is None if it has no value."""

    datum: Datum
    x: float
    y: float | None
    top: float | None
    bottom: float | None


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    form: Literal["intervals", "line", "bars"]
    points: list[Point]
    width: float
    """The width that each point gets."""
    ticks: list[tuple[float, str]]
    labelled: list[Point]


class Whisker(NamedTuple):
    """The position of an estimate and its interval on a horizontal axis."""

    at: float
    low: float
    high: float


def chart(
    title: str,
    form: Literal["intervals", "line", "bars"],
    data: Sequence[Datum],
    show: Callable[[float], str] = figure,
    bounds: tuple[float, float] | None = None,
    labels: int = 3,
) -> Chart:
    """Lay out a chart. Without `bounds`, the axis covers zero and every value."""
    least, most = bounds or _covering(x for each in data for x in (each.value, each.low, each.high))
    most = most if most > least else least + 1

    def place(value: float | None) -> float | None:
        return None if value is None else round(100 - _share(value, least, most), 2)

    width = 100 / max(len(data), 1)
    points = [
        Point(each, round((n + 0.5) * width, 2), *map(place, (each.value, each.high, each.low)))
        for n, each in enumerate(data)
    ]
    ticks = [(100 - 50.0 * n, show(least + (most - least) * n / 2)) for n in range(3)]
    every = math.ceil(len(points) / labels) or 1
    return Chart(title, form, points, round(width, 2), ticks, points[every // 2 :: every])


def whisker(value: float, low: float | None, high: float | None, bounds: Axis) -> Whisker:
    ends = value if low is None else low, value if high is None else high
    return Whisker(*(round(_share(each, *bounds), 2) for each in (value, *ends)))


def common_axis(
    scores: Iterable[ScoreSummary | GroupScore | Estimate], bounds: Axis | None = None
) -> Axis:
    """The axis for bars that stand above each other: `bounds`, or else one that covers all."""
    return bounds or _covering([end for x in scores for end in (x.mean, x.low, x.high)])


def score_axes(summaries: Sequence[Summary]) -> dict[str, Axis]:
    """The axis of each key that these experiments have, in the order of a table's columns.

    First come enough keys to show a score of each experiment, and then the commonest.
    """
    counts = Counter(key for summary in summaries for key in summary.scores)
    keys: list[str] = []
    for summary in summaries:
        if summary.scores and summary.scores.keys().isdisjoint(keys):
            keys.append(max(summary.scores, key=counts.__getitem__))
    keys += [key for key, _ in counts.most_common()]
    scores = {key: [x.scores[key] for x in summaries if key in x.scores] for key in keys}
    return {key: common_axis(its, common_range(its)) for key, its in scores.items()}


def common_range(scores: Iterable[ScoreSummary]) -> Axis | None:
    """The range of one key in several experiments, if they agree on it."""
    ranges = {score.range for score in scores}
    return ranges.pop() if len(ranges) == 1 else None


def _covering(values: Iterable[float | None]) -> Axis:
    """An axis with round ends, which covers zero and every value."""
    known = [0.0, *(each for each in values if each is not None)]
    return -_round_up(-min(known)), _round_up(max(known))


def around_zero(change: ScoreChange, among: Sequence[ScoreChange]) -> Whisker:
    """A change on an axis centred on zero. All pass/fail scores share one axis."""
    peers = [change] if change.kind == "number" else [x for x in among if x.kind != "number"]
    reach = 1.15 * max(abs(end or 0) for x in peers for end in (x.difference, x.low, x.high)) or 1
    return whisker(change.difference or 0, change.low, change.high, (-reach, reach))


def _share(value: float, least: float, most: float) -> float:
    return min(max((value - least) / (most - least), 0), 1) * 100 if most > least else 50


def _round_up(value: float) -> float:
    """Round up to a number whose half is also round."""
    if not 1e-300 < value < 1e300:
        return max(value, 0)
    unit = 10.0 ** math.floor(math.log10(value))
    return next((step * unit for step in (1, 2, 4, 6, 8) if step * unit >= value), 10 * unit)
