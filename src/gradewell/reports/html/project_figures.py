"""A project's volume, errors, speed, spending and scores, each as a labelled figure."""

from collections.abc import Iterator

from gradewell.analysis.traffic import WINDOW, ProjectReport, Trend
from gradewell.records.period import MINUTE
from gradewell.records.translation import _, ngettext
from gradewell.reports.html.key_figures import KeyFigure
from gradewell.reports.project_breakdown import commonest_classes
from gradewell.reports.wording import between, dollars, figure, percent, seconds

_SCORES_SHOWN, _KINDS_SHOWN = 4, 2


def headline_of(report: ProjectReport) -> list[KeyFigure]:
    """The few that stand above the list."""
    trends = [*report.scores.items(), *report.feedback.items()][:_SCORES_SHOWN]
    return [*_of_traffic(report), *(_of_score(*each) for each in trends)]


def figures_of(report: ProjectReport) -> list[KeyFigure]:
    total, served, found = report.total, report.total.availability, list(_of_traffic(report))
    if served.requests is not None and served.windows is not None:
        windows = _(
            "%(share)s of %(minutes)s-minute windows",
            share=percent(served.windows),
            minutes=WINDOW // MINUTE,
        )
        found.append(KeyFigure(_("Availability"), percent(served.requests), windows))
    if first := total.first_token:
        slow = _("p95 %(time)s", time=seconds(first.p95))
        found.append(KeyFigure(_("First token p50"), seconds(first.p50), slow))
    if total.tool_calls:
        errors = ngettext("%(num)s error", "%(num)s errors", total.tool_errors)
        found.append(KeyFigure(_("Tool calls"), f"{total.tool_calls:,}", errors))
    return found


def _of_traffic(report: ProjectReport) -> Iterator[KeyFigure]:
    total = report.total
    if not total.requests:
        return
    unfinished = ngettext("%(num)s unfinished", "%(num)s unfinished", total.unfinished)
    yield KeyFigure(_("Requests"), f"{total.requests:,}", unfinished if total.unfinished else "")
    if total.error_rate is not None:
        kinds = [f"{kind} {times:,}" for kind, times in report.error_kinds.items()]
        yield KeyFigure(_("Error rate"), percent(total.error_rate), ", ".join(kinds[:_KINDS_SHOWN]))
    if latency := total.latency:
        slow = _("p95 %(time)s", time=seconds(latency.p95))
        yield KeyFigure(_("Median latency"), seconds(latency.p50), slow)
    tokens = total.input_tokens + total.output_tokens
    if total.cost is not None:
        used = ngettext("%(num)s token", "%(num)s tokens", tokens)
        yield KeyFigure(_("Cost"), dollars(total.cost), used)
    elif total.known_cost:
        known = _("at least %(cost)s", cost=dollars(total.known_cost))
        yield KeyFigure(_("Cost"), _("unknown"), known)
    elif total.model_calls:
        yield KeyFigure(
            _("Cost"), _("unknown"), ngettext("%(num)s token", "%(num)s tokens", tokens)
        )


def _of_score(key: str, trend: Trend) -> KeyFigure:
    if trend.mean is None and trend.classes:
        return KeyFigure(key, next(iter(trend.classes)), commonest_classes(trend))
    size = ngettext("%(num)s value", "%(num)s values", trend.graded)
    interval = [] if trend.low is None else [between(trend.low, trend.high)]
    return KeyFigure(key, figure(trend.mean), " · ".join([*interval, size]))
