"""The report of a replay: what it saved, and where trials differ from the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Group, RenderableType

from gradewell.analysis.summaries.summary import Summary
from gradewell.records.audience import worded
from gradewell.records.divergence import Divergence
from gradewell.records.translation import N_, _, ngettext
from gradewell.records.trial import Trial
from gradewell.reports.layout import WARNING, Cases
from gradewell.reports.terminal import safe
from gradewell.reports.wording import counted, dollars, gist, seconds, short_id

CHANGES_SHOWN, TRIALS_NAMED = 10, 2

_WAY_OUT = N_(
    "The model reads it, so its reply might be different. Give both runs the "
    "same value: take it from the example's inputs, or from a parameter, as in "
    "`--set today=2026-01-31`. Leave out an id that the model does not need. "
    "Then run a new baseline."
)


@dataclass(frozen=True, slots=True)
class SharedChange:
    """The trials that differ from the baseline in the same way."""

    divergence: Divergence
    size: int
    first_trials: list[Trial]


def replay_facts(summary: Summary) -> list[str]:
    """The parts of the summary's line. Empty for a run that had no baseline."""
    counts, savings, trials = summary.replay, summary.savings, summary.trials
    if not (counts and savings):
        return []
    of = f" from {savings.baseline}" if savings.baseline else ""
    parts = [
        f"{counts.changed_trials:,} of {counted(trials, 'trial')} changed",
        f"{counted(counts.replayed_calls, 'call')} replayed{of}, {counts.live_calls:,} live",
    ]
    if counts.replayed_calls:
        whole = f" of {dollars(savings.full_cost)}" if savings.full_cost else ""
        money = f"{dollars(savings.cost)}{whole}, and " if savings.cost else ""
        parts.append(f"saved {money}{seconds(savings.seconds)} of model time")
    return parts


def draw_changes(name: str, changes: Sequence[SharedChange]) -> Group:
    """`name` is the experiment's. The changes come largest first."""
    parts: list[RenderableType] = [Cases("Changed trials", [*map(_lines, changes[:CHANGES_SHOWN])])]
    if rest := sum(each.size for each in changes[CHANGES_SHOWN:]):
        more = f"{rest:,} more. `gradewell show {name} --json` has the diff of each."
        parts.append(safe(more, style="dim"))
    if advice := volatile_advice(changes):
        parts += ["", safe(advice, style=WARNING)]
    return Group(*parts)


def volatile_advice(changes: Sequence[SharedChange]) -> str:
    """What to do about differences that are not meant, if there are any."""
    if not (volatile := sum(each.size for each in changes if each.divergence.is_volatile)):
        return ""
    trials = ngettext("%(num)s trial", "%(num)s trials", volatile)
    return worded(
        _(
            "In %(trials)s, the difference looks like a date, a time or a random id in "
            "the request. %(advice)s",
            trials=trials,
            advice=_WAY_OUT,
        )
    )


def divergence_lines(divergence: Divergence) -> list[tuple[str, str]]:
    lines = [(f"call {divergence.call}", divergence.reason)]
    if divergence.before is not None and divergence.after is not None:
        lines += [("-", divergence.before), ("+", divergence.after)]
    return lines


def _lines(change: SharedChange) -> list[tuple[str, str]]:
    named = [
        safe(gist(each.inputs) or short_id(each.example_id), 45).plain
        for each in change.first_trials
    ]
    more = "; …" * (change.size > len(named))
    head = counted(change.size, "trial"), "; ".join(named) + more
    return [head, *divergence_lines(change.divergence)]
