"""The report of a prompt search."""

import shlex

from rich.console import Group, RenderableType

from gradewell.analysis.improvement import Candidate, ImprovementResult, SearchSpending
from gradewell.reports.layout import Diff, Heading, table
from gradewell.reports.terminal import safe
from gradewell.reports.wording import counted, dollars, figure


def label(number: int, candidate: Candidate) -> str:
    added = f" (+ {', '.join(candidate.additions)})" * bool(candidate.additions)
    return f"draft {number}{added}" if number else "your prompt"


def fate(candidate: Candidate) -> str:
    if candidate.rejected:
        return f"is rejected: it {candidate.rejected}"
    if candidate.score is not None:
        return f"scores {figure(candidate.score)}"
    return "is dropped after a few examples" if candidate.experiment else "was not run"


def draw_improvement(found: ImprovementResult, comparison: RenderableType | None) -> RenderableType:
    sizes = found.examples
    rows = (
        [label(number, each), fate(each), each.experiment or ""]
        for number, each in enumerate(found.candidates)
    )
    parts: list[RenderableType] = [
        Heading(found.name),
        safe(
            f"These scores are from the {counted(sizes['rank'], 'example')} used to choose the "
            f"winner, so its score is too high. The search ended because {found.ended}.",
            style="dim",
        ),
        "",
        table(("", "", ""), rows),
    ]
    if found.diff:
        parts += ["", Diff(found.diff)]
    if comparison is not None:
        parts += ["", comparison]
    style = "bold green" if found.improved else "bold yellow"
    parts += ["", safe(_spent(found.spending), style="dim"), safe(_outcome(found), style=style)]
    return Group(*parts, *map(safe, _next_step(found)))


def _spent(spent: SearchSpending) -> str:
    calls = counted(spent.calls, "call") + (f" of {spent.max_calls:,}" if spent.max_calls else "")
    what = f"{counted(spent.trials, 'trial')}, {counted(spent.requests, 'request')} for a prompt"
    cost = "cost unknown" + f", at least {dollars(spent.known_cost)}" * bool(spent.known_cost)
    if spent.cost is not None:
        cost = dollars(spent.cost) + (f" of {dollars(spent.max_cost)}" if spent.max_cost else "")
    return f"Spent {calls} ({what}) · {spent.tokens:,} tokens · {cost}"


def _outcome(found: ImprovementResult) -> str:
    held_out = counted(found.examples["held_out"], "held-out example")
    tries = f", corrected for testing {found.finalists} prompts" * (found.finalists > 1)
    if found.improved:
        return f"The new prompt is better on {held_out}{tries}."
    if not found.complete:
        return "There is no verdict yet: some held-out trials are not run or not graded."
    if found.comparison is None:
        return "Nothing better was found: no draft beat your prompt in the search."
    if any(change.verdict == "worse" for change in found.comparison.scores.values()):
        return f"Nothing better was found: the best draft makes a score worse on {held_out}."
    return f"Nothing better was found: the best draft did not prove better on {held_out}{tries}."


def _next_step(found: ImprovementResult) -> list[str]:
    if found.saved and found.comparison:
        baseline = found.comparison.baseline
        return [
            f"Saved it as {found.saved}. No label has moved. To put it in use:",
            f"  gradewell prompt label {shlex.quote(found.saved)} production --against {baseline}",
        ]
    if found.applied:
        return [f"Wrote it to {found.source}. The old one is in {found.candidates[0].file}"]
    if found.improved:
        action = "save it as a new version" if found.is_stored else f"write it to {found.source}"
        apply = f"To {action}, run the same command with --apply. That costs nothing."
        return [f"It is in {found.best.file}", *[apply] * found.can_apply]
    if not found.complete:
        return ["Run the same command again to continue. Raise the budget if it is used up."]
    draft = [f"The best draft is in {found.best.file}"] * (found.comparison is not None)
    return [f"{found.source} is unchanged."] * found.can_apply + draft
