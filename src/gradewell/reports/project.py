"""Projects on the terminal."""

import time
from collections.abc import Sequence
from uuid import UUID

from rich.console import Group, RenderableType
from rich.text import Text

from gradewell.analysis.traffic import WINDOW, ProjectReport, Traffic, Trend
from gradewell.records.period import DAY, MINUTE
from gradewell.records.score import Score
from gradewell.records.trial import Trial
from gradewell.reports.layout import Cases, Heading, table
from gradewell.reports.summary import spending, timing
from gradewell.reports.terminal import safe
from gradewell.reports.verdicts import trial_lines
from gradewell.reports.wording import between, counted, dollars, figure, percent, seconds, when

_KEYS_IN_STEPS = 3
_NAMES_SHOWN = 5


def draw_project(
    report: ProjectReport, traces: Sequence[Trial], terms: Sequence[str] = ()
) -> RenderableType:
    """`terms` describe a filter. With one, `traces` are those that match, and else the errors."""
    total = report.total
    period = period_line(total.start, total.end, terms)
    parts: list[RenderableType] = [Heading(report.name), period, ""]
    if not total.requests:
        return Group(*parts, "No trace matches." if terms else "No traces in this period.")
    parts.append(table(("", ""), total_lines(report)))
    for heading, trends in (("score", report.scores), ("users' feedback", report.feedback)):
        if trends:
            rows = (trend_row(key, trend) for key, trend in trends.items())
            parts += ["", table((heading, "mean", "95% interval", "count"), rows)]
    parts += ["", _steps(report)]
    if traces:
        lines = [
            [("trace", f"{UUID(x.id)} · {when(x.spans[0].start)}"), *trial_lines(x, _reasons(x))]
            for x in traces
        ]
        parts.append(Cases("Traces" if terms else "Last errors", lines))
    return Group(*parts)


def period_line(start: float, end: float, terms: Sequence[str]) -> Text:
    return safe(" · ".join([f"{when(start)} to {when(end)}", *terms]), style="dim")


def draw_projects(projects: Sequence[tuple[str, int, float | None]]) -> RenderableType:
    """A table of projects, from each one's name, number of traces and last trace's time."""
    rows = ((name, f"{size:,}", when(last) if last else "–") for name, size, last in projects)
    return table(("project", "traces", "last trace"), rows)


def total_lines(report: ProjectReport) -> list[tuple[str, str]]:
    total, served = report.total, report.total.availability
    volume = [counted(total.requests, "request")]
    volume += [f"{total.unfinished:,} unfinished"] if total.unfinished else []
    errors, availability = [], []
    if served.requests is not None and served.windows is not None:
        kinds = [f"{kind} {times:,}" for kind, times in report.error_kinds.items()][:_NAMES_SHOWN]
        errors = [f"{percent(total.error_rate or 0)} ({', '.join(kinds)})" if kinds else "none"]
        clean = served.windows_with_requests - served.windows_with_errors
        availability = [
            f"{percent(served.requests)} of requests",
            f"{percent(served.windows)} of {WINDOW // MINUTE}-minute windows with requests "
            f"({clean:,} of {served.windows_with_requests:,})",
        ]
    errors += [counted(total.tool_errors, "tool error")] if total.tool_errors else []
    lines = [
        ("volume", volume),
        ("speed", timing(total)),
        ("usage", spending(total)),
        ("errors", errors),
        ("availability", availability),
    ]
    return [(heading, " · ".join(parts)) for heading, parts in lines if parts]


def trend_row(key: str, trend: Trend) -> tuple[str, str, str, str]:
    """A score's row: its key, mean, interval and count."""
    names = [f"{name:.30} {times:,}" for name, times in trend.classes.items()][:_NAMES_SHOWN]
    mean = [] if names and trend.mean is None else [figure(trend.mean)]
    count = f"{trend.graded:,}" + f", {trend.ungraded:,} ungraded" * bool(trend.ungraded)
    lower = " (lower is better)" if trend.lower_is_better else ""
    return key + lower, ", ".join(mean + names), between(trend.low, trend.high), count


def _steps(report: ProjectReport) -> RenderableType:
    scores, feedback = (
        [(key, trend) for key, trend in trends.items() if trend.mean is not None]
        for trends in (report.scores, report.feedback)
    )
    trends = [*scores[:1], *feedback[:1], *scores[1:], *feedback[1:]][:_KEYS_IN_STEPS]
    shape = "%Y-%m-%d" if report.step >= DAY else "%m-%d %H:%M"
    rows: list[tuple[str | Text, ...]] = [
        (
            Text(time.strftime(shape, time.localtime(step.start))),
            *_figures(step),
            *(figure(trend.means[at]) if step.requests else "" for _, trend in trends),
        )
        for at, step in enumerate(report.steps)
    ]
    headings = "from", "requests", "errors", "p50", "p95", "cost"
    return table((*headings, *(key for key, _ in trends)), rows)


def _figures(step: Traffic) -> tuple[str, ...]:
    if not step.requests:
        return "0", "", "", "", ""
    latency = step.latency
    return (
        f"{step.requests:,}",
        "–" if step.error_rate is None else percent(step.error_rate),
        *((seconds(latency.p50), seconds(latency.p95)) if latency else "––"),
        "–" if step.known_cost is None else dollars(step.known_cost) + "+" * (step.cost is None),
    )


def _reasons(trace: Trial) -> list[Score]:
    return list(trace.scores.values())[:_NAMES_SHOWN]
