"""An experiment's speed, spending, quality and stability, each as a labelled figure."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gradewell.analysis.comparisons.comparison import Change, Contrast
from gradewell.analysis.summaries.metrics import Efficiency
from gradewell.analysis.summaries.summary import Summary
from gradewell.records.perturbation import GRADED_BY
from gradewell.records.span import Usage
from gradewell.records.translation import _, ngettext
from gradewell.reports.wording import dollars, figure, percent, seconds

_MOST_KINDS = 8


class KeyFigure(NamedTuple):
    label: str
    value: str
    detail: str = ""
    link: str = ""


def headline_figures(summary: Summary) -> dict[str, KeyFigure]:
    """The few that stand beside the scores, by name."""
    used, found = summary.efficiency, {}
    if (rate := summary.stability.error_rate) is not None:
        found["errors"] = KeyFigure(_("Errors"), f"{summary.errors:,}", percent(rate))
    if latency := used.latency:
        slow = _("p95 %(time)s", time=seconds(latency.p95))
        found["latency"] = KeyFigure(_("Median latency"), seconds(latency.p50), slow)
    if used.model_calls or used.input_tokens or used.known_cost:
        tokens = used.input_tokens + used.output_tokens
        detail = ngettext("%(num)s token", "%(num)s tokens", tokens) if tokens else ""
        found["cost"] = KeyFigure(_("Cost"), _cost(used.cost), detail)
    if summary.replay:
        among = ngettext("of %(num)s trial", "of %(num)s trials", summary.trials)
        found["changed"] = KeyFigure(_("Changed"), f"{summary.replay.changed_trials:,}", among)
    return found


def figure_groups(summary: Summary) -> list[tuple[str, list[KeyFigure]]]:
    """All of them, in groups with titles."""
    groups = {
        _("Efficiency"): _speed(summary.efficiency),
        _("Target usage"): _spending(summary.efficiency),
        _("Replay"): _replay(summary),
        _("Simulated user usage"): _usage(summary.user_usage),
        _("Judge usage"): _usage(summary.judge_usage),
        _("Quality"): _quality(summary),
        _("Stability"): _stability(summary),
    }
    return [(title, found) for title, each in groups.items() if (found := list(each))]


def _cost(cost: float | None) -> str:
    return _("unknown") if cost is None else dollars(cost)


def _counts(*counts: tuple[str, int]) -> Iterator[KeyFigure]:
    return (KeyFigure(label, f"{number:,}") for label, number in counts if number)


def _speed(used: Efficiency) -> Iterator[KeyFigure]:
    if latency := used.latency:
        yield KeyFigure(_("Latency p50"), seconds(latency.p50))
        yield KeyFigure(_("Latency p95"), seconds(latency.p95))
        yield KeyFigure(_("Latency p99"), seconds(latency.p99))
    if used.first_token:
        yield KeyFigure(_("First token p50"), seconds(used.first_token.p50))
    if rate := used.trials_per_second:
        yield KeyFigure(_("Trials a second"), f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}")


def _spending(used: Efficiency) -> Iterator[KeyFigure]:
    if used.model_calls or used.input_tokens or used.known_cost:
        yield KeyFigure(_("Cost"), _cost(used.cost))
    if used.cost is None and used.known_cost:
        yield KeyFigure(_("Cost of the priced calls"), dollars(used.known_cost))
    yield from _counts(
        (_("Calls with no known price"), used.unpriced_calls),
        (_("Tokens in"), used.input_tokens),
        (_("Cached tokens"), used.cached_tokens),
        (_("Tokens out"), used.output_tokens),
        (_("Reasoning tokens"), used.reasoning_tokens),
        (_("Model calls"), used.model_calls),
        (_("Tool calls"), used.tool_calls),
    )


def _replay(summary: Summary) -> Iterator[KeyFigure]:
    if (counts := summary.replay) and (savings := summary.savings):
        yield KeyFigure(_("Changed trials"), f"{counts.changed_trials:,}")
        yield KeyFigure(_("Replayed calls"), f"{counts.replayed_calls:,}")
        yield KeyFigure(_("Live calls"), f"{counts.live_calls:,}")
        if counts.replayed_calls:
            yield KeyFigure(_("Cost saved"), _cost(savings.cost))
            yield KeyFigure(_("Cost without replay"), _cost(savings.full_cost))
            yield KeyFigure(_("Model time saved"), seconds(savings.seconds))


def _usage(usage: Usage | None) -> Iterator[KeyFigure]:
    if usage and (usage.input_tokens or usage.output_tokens or usage.cost):
        yield KeyFigure(_("Cost"), _cost(usage.cost))
        yield from _counts(
            (_("Tokens in"), usage.input_tokens), (_("Tokens out"), usage.output_tokens)
        )


def _quality(summary: Summary) -> Iterator[KeyFigure]:
    if (rate := summary.quality.completion_rate) is not None:
        yield KeyFigure(_("Completed"), percent(rate))
    yield from _counts((_("Paused"), summary.paused), (_("Skipped"), summary.skipped))
    for key, feedback in list(summary.quality.feedback.items())[:_MOST_KINDS]:
        label = _("Human feedback on %(key)s", key=key) if key else _("Human feedback")
        labels = ngettext("%(num)s label", "%(num)s labels", feedback.labels)
        yield KeyFigure(label, figure(feedback.mean), labels)


def _stability(summary: Summary) -> Iterator[KeyFigure]:
    stability = summary.stability
    if stability.error_rate is not None:
        yield KeyFigure(_("Error rate"), percent(stability.error_rate))
    yield from _counts(*list(stability.error_kinds.items())[:_MOST_KINDS])
    yield from _counts((_("Tool errors"), stability.tool_errors), (_("Retries"), stability.retries))
    # A perturbed run has a stricter measure of recovery than that the trial ended with an answer.
    if stability.tool_errors and GRADED_BY["tool-errors"] not in summary.scores:
        yield KeyFigure(_("Tool errors recovered from"), f"{stability.recovered_tool_errors:,}")


def changed_figures(contrast: Contrast) -> Iterator[KeyFigure]:
    """A candidate's speed, cost and errors, each with the baseline's."""
    errors = contrast.error_rate
    changes: list[tuple[str, Change, Callable[[float], str]]] = [
        (_("Median latency"), contrast.latency, seconds),
        (_("Tokens per trial"), contrast.tokens, "{:,.0f}".format),
        (_("Cost per trial"), contrast.cost, dollars),
    ]
    changes += [(_("Errors"), errors, percent)] * bool(errors.baseline or errors.candidate)
    for label, change, show in changes:
        before, after = change.baseline, change.candidate
        if before is not None or after is not None:
            was, now = (_("unknown") if x is None else show(x) for x in (before, after))
            detail = _("was %(value)s", value=was)
            if before and after is not None and change is not errors and was != now:
                detail += f" ({after / before - 1:+,.0%})"
            yield KeyFigure(label, now, detail)
