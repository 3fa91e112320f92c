"""A project's figures by group, on the terminal."""

from rich.console import Group, RenderableType

from gradewell.analysis.traffic import Trend
from gradewell.analysis.traffic_groups import ProjectBreakdown, TraceGroup
from gradewell.records.trace_filter import NO_VALUE
from gradewell.reports.layout import Heading, table
from gradewell.reports.project import period_line
from gradewell.reports.terminal import safe
from gradewell.reports.wording import between, dollars, figure, percent, seconds

_CLASSES_SHOWN = 3


def draw_groups(found: ProjectBreakdown, terms: list[str]) -> RenderableType:
    head = Heading(f"{found.name} by {found.field}"), period_line(found.start, found.end, terms), ""
    if not found.groups:
        return Group(*head, "No trace matches." if terms else "No traces in this period.")
    groups = found.groups.items()
    headings = found.field, "traces", "failed", "error rate", "p50", "p95", "cost", "each"
    parts: list[RenderableType] = [table(headings, ((x, *_figures(its)) for x, its in groups))]
    if keys := list(next(iter(found.groups.values())).scores):
        scores = ((name, *map(_score, group.scores.values())) for name, group in groups)
        parts += ["", table((found.field, *keys), scores)]
    note = "With 95% intervals and counts. With many groups, some look bad only by chance."
    if found.all_groups > len(found.groups):
        shown = len(found.groups.keys() - {NO_VALUE})
        note += f" These are the {shown:,} largest of {found.all_groups:,}; --limit shows more."
    return Group(*head, *parts, safe(note, style="dim"))


def error_interval(group: TraceGroup) -> str:
    rate = group.error_rate
    if rate.low is None or rate.high is None:
        return ""
    return f"{percent(rate.low).removesuffix('%')}–{percent(rate.high)}"


def total_cost(group: TraceGroup) -> str:
    """A plus says that some calls have no known price."""
    known = group.known_cost
    return "–" if known is None else dollars(known) + "+" * (group.cost is None)


def commonest_classes(trend: Trend) -> str:
    return ", ".join([f"{x:.20} {n:,}" for x, n in trend.classes.items()][:_CLASSES_SHOWN])


def _figures(group: TraceGroup) -> tuple[str, ...]:
    rate, latency = group.error_rate.mean, group.latency
    return (
        f"{group.traces:,}",
        f"{group.failed:,}",
        "–" if rate is None else f"{percent(rate)} ({error_interval(group)})",
        *((seconds(latency.p50), seconds(latency.p95)) if latency else "––"),
        total_cost(group),
        "–" if group.cost is None else dollars(group.cost / group.traces),
    )


def _score(trend: Trend) -> str:
    if trend.mean is None:
        return commonest_classes(trend) or "–"
    interval = "" if trend.low is None else f" ({between(trend.low, trend.high)})"
    return f"{figure(trend.mean)}{interval} of {trend.graded:,}"
