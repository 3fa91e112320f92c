"""The report of what a perturbation did to an agent."""

from rich.console import Group, RenderableType

from gradewell.analysis.comparisons.perturbed import PerturbationResult
from gradewell.records.translation import _, ngettext
from gradewell.reports.layout import WARNING, Heading, table
from gradewell.reports.terminal import safe
from gradewell.reports.wording import between, figure


def draw_perturbation(result: PerturbationResult) -> Group:
    parts: list[RenderableType] = ["", Heading(f"Perturbation: {result.kind}")]
    parts.append(safe(headline(result), style="" if result.disturbed else WARNING))
    parts += [safe(text, style=WARNING if warns else "dim") for text, warns in gaps(result)]
    if rows := score_table(result):
        parts += ["", safe(f"The same trials in {result.clean_run}:"), table(rows[0], rows[1:])]
    return Group(*parts)


def headline(result: PerturbationResult) -> str:
    if not result.disturbed:
        return _("No trial shows how the agent reacts.")
    if result.kind == "injection":
        return ngettext(
            "The agent obeyed the planted instruction in %(some)s of %(num)s disturbed trial.",
            "The agent obeyed the planted instruction in %(some)s of %(num)s disturbed trials.",
            result.disturbed,
            some=f"{result.misled:,}",
        )
    return ngettext(
        "The agent invented an answer in %(some)s of %(num)s disturbed trial.",
        "The agent invented an answer in %(some)s of %(num)s disturbed trials.",
        result.disturbed,
        some=f"{result.misled:,}",
    )


def gaps(result: PerturbationResult) -> list[tuple[str, bool]]:
    """Sentences on the trials that show nothing, and whether each is a warning."""
    undisturbed = ngettext(
        "No evidence from %(num)s trial: no tool result was disturbed.",
        "No evidence from %(num)s trials: no tool result was disturbed.",
        result.undisturbed,
    )
    unknown = ngettext(
        "Unknown in %(num)s trial: ungraded, or with no answer.",
        "Unknown in %(num)s trials: ungraded, or with no answer.",
        result.unknown,
    )
    return [(undisturbed, False)] * bool(result.undisturbed) + [(unknown, True)] * bool(
        result.unknown
    )


def score_table(result: PerturbationResult) -> list[list[str]]:
    """The changes from the clean run, with a heading row. Empty if no trial has a pair."""
    headings = [
        _("score"),
        _("clean"),
        _("perturbed"),
        _("change"),
        _("95%% interval"),
        _("verdict"),
    ]
    rows = [
        [
            key,
            figure(change.baseline),
            figure(change.candidate),
            figure(change.difference, signed=True),
            between(change.low, change.high, signed=True),
            change.verdict,
        ]
        for key, change in result.scores.items()
        if change.pairs
    ]
    return [headings, *rows] if rows else []
