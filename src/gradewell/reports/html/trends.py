"""Charts of scores over experiments, and of a project over time."""

import math
from collections.abc import Callable, Sequence

from gradewell.analysis.summaries.summary import Summary
from gradewell.analysis.traffic import ProjectReport, Traffic, Trend
from gradewell.records.period import DAY
from gradewell.records.time_zone import local_time
from gradewell.records.translation import _
from gradewell.reports.html.charts import Chart, Datum, chart, common_range
from gradewell.reports.wording import (
    between,
    dollars,
    figure,
    percent,
    seconds,
    when,
    with_direction,
)

MOST_CHARTS = 12


def score_charts(summaries: Sequence[Summary], numbers: Sequence[int]) -> list[Chart]:
    """A chart for each key with a mean. `numbers` label the experiments, as names are too long."""
    keys = {key: None for x in summaries for key, s in x.scores.items() if s.mean is not None}
    charts = []
    for key in list(keys)[:MOST_CHARTS]:
        data = [_experiment(each, key, n) for each, n in zip(summaries, numbers, strict=True)]
        scores = [each.scores[key] for each in summaries if key in each.scores]
        title = with_direction(key, scores[-1].lower_is_better)
        charts.append(chart(title, "intervals", data, bounds=common_range(scores), labels=10))
    return charts


def _experiment(summary: Summary, key: str, number: int) -> Datum:
    if (score := summary.scores.get(key)) is None:
        return Datum(f"#{number}", None)
    about = f"{summary.name}: {figure(score.mean)} ({between(score.low, score.high)})"
    return Datum(
        f"#{number}", score.mean, score.low, score.high, about, f"/experiments/{summary.id}"
    )


def project_charts(report: ProjectReport, link: Callable[[Traffic], str]) -> list[Chart]:
    """The charts of a project. `link` gives the URL of one step."""
    steps, total = report.steps, report.total
    shape = (
        "%m-%d"
        if report.step >= DAY
        else "%m-%d %H:%M"
        if total.end - total.start > DAY
        else "%H:%M"
    )
    places = [(local_time(x.start).strftime(shape), when(x.start), link(x)) for x in steps]

    def data(values: Sequence[float | None], show: Callable[[float], str]) -> list[Datum]:
        return [
            Datum(label, value, about="" if value is None else f"{moment}: {show(value)}", link=to)
            for (label, moment, to), value in zip(places, values, strict=True)
        ]

    def count(value: float) -> str:
        return f"{value:,.10g}"

    def duration(value: float) -> str:
        return seconds(value) if value else "0"

    p50 = [x.latency.p50 if x.latency else None for x in steps]
    p95 = [x.latency.p95 if x.latency else None for x in steps]
    charts = [
        chart(_("Requests"), "bars", data([x.requests for x in steps], count), count),
        chart(_("Error rate"), "line", data([x.error_rate for x in steps], percent), percent),
        chart(_("Latency, median"), "line", data(p50, duration), duration),
        chart(_("Latency, p95"), "line", data(p95, duration), duration),
    ]
    if total.known_cost:
        title = _("Cost of the calls with a known price") if total.cost is None else _("Cost")
        charts.append(chart(title, "bars", data([x.known_cost for x in steps], dollars), dollars))
    for trends in (report.scores, report.feedback):
        for key, trend in trends.items():
            if trend.mean is not None:
                name = key if trends is report.scores else _("Users' %(key)s", key=key)
                title = with_direction(name, trend.lower_is_better)
                bounds = (0.0, 1.0) if trend.kind == "pass_fail" else _scale_of(trend)
                charts.append(chart(title, "line", data(trend.means, figure), bounds=bounds))
    return charts[:MOST_CHARTS]


def _scale_of(trend: Trend) -> tuple[float, float] | None:
    """None if the key has no scale with two ends, or if a mean lies outside it."""
    least, most = trend.range or (-math.inf, math.inf)
    fits = all(least <= mean <= most for mean in trend.means if mean is not None)
    return (least, most) if fits and math.isfinite(most - least) else None
