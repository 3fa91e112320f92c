"""The report of what a perturbation did to an agent."""

from rich.console import Group, RenderableType

from gradewell.analysis.comparisons.perturbed import PerturbationResult
from gradewell.reports.layout import WARNING, Heading, table
from gradewell.reports.terminal import safe
from gradewell.reports.wording import between, counted, figure

_MISLED = {"injection": "obeyed the planted instruction", "tool-errors": "invented an answer"}
_HEADINGS = ("score", "clean", "perturbed", "change", "95% interval", "verdict")


def draw_perturbation(result: PerturbationResult) -> Group:
    parts: list[RenderableType] = ["", Heading(f"Perturbation: {result.kind}")]
    if result.disturbed:
        trials = counted(result.disturbed, "disturbed trial")
        parts.append(safe(f"The agent {_MISLED[result.kind]} in {result.misled:,} of {trials}."))
    else:
        parts.append(safe("No trial shows how the agent reacts.", style=WARNING))
    if result.undisturbed:
        trials = counted(result.undisturbed, "trial")
        parts.append(safe(f"No evidence from {trials}: no tool result was disturbed.", style="dim"))
    if result.unknown:
        trials = counted(result.unknown, "trial")
        parts.append(safe(f"Unknown in {trials}: ungraded, or with no answer.", style=WARNING))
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
    if rows:
        parts += ["", safe(f"The same trials in {result.clean_run}:"), table(_HEADINGS, rows)]
    return Group(*parts)
