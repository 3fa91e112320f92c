"""Scores by group on the terminal."""

from rich.console import Group, RenderableType

from gradewell.analysis.summaries.breakdown import Breakdown, GroupScore
from gradewell.reports.layout import table
from gradewell.reports.terminal import safe
from gradewell.reports.wording import between, figure

MOST_SHOWN = 50


def draw_breakdown(breakdown: Breakdown) -> RenderableType:
    groups = list(breakdown.groups.items())
    keys = list(groups[0][1].scores) if groups else []
    errors = any(group.errors for _, group in groups)
    rows = (
        [name, f"{group.examples:,}", *[f"{group.errors:,}"] * errors]
        + [_cell(score) for score in group.scores.values()]
        for name, group in groups[:MOST_SHOWN]
    )
    note = "Worst first, with 95% intervals. With many groups, some look bad only by chance."
    if len(groups) > MOST_SHOWN:
        note += f" --json has all {len(groups):,}."
    headings = [breakdown.field, "examples", *["errors"] * errors, *keys]
    return Group(table(headings, rows), safe(note, style="dim"))


def _cell(score: GroupScore) -> str:
    interval = "" if score.low is None else f" ({between(score.low, score.high)})"
    return figure(score.mean) + interval + f", {score.ungraded:,} ungraded" * bool(score.ungraded)
