"""The prompt registry, as the `prompt` commands print it."""

from collections.abc import Sequence

from rich.console import Group, RenderableType

from gradewell.records.prompt import LabelMove, PromptRecord, PromptVersion
from gradewell.reports.layout import WARNING, Heading, TableBlock, table
from gradewell.reports.terminal import safe
from gradewell.reports.wording import first_few, when

_NOTE_CELLS, _MOVES_SHOWN = 60, 20


def draw_prompt_list(prompts: Sequence[PromptRecord]) -> TableBlock:
    rows = (
        (
            each.name,
            str(each.latest),
            ", ".join(f"{label} → {number}" for label, number in each.labels.items()),
            when(each.updated_at),
        )
        for each in prompts
    )
    return table(("prompt", "versions", "labels", "changed"), rows)


def draw_versions(
    prompt: PromptRecord, versions: Sequence[PromptVersion], moves: Sequence[LabelMove]
) -> Group:
    rows = (
        (
            each.reference,
            ", ".join(prompt.labels_of(each)),
            when(each.created_at),
            each.author,
            safe(each.note, _NOTE_CELLS),
        )
        for each in versions
    )
    parts: list[RenderableType] = [table(("version", "labels", "saved", "by", "note"), rows)]
    history = [
        (move.label, str(move.number or "removed"), when(move.moved_at), move.author, _gate(move))
        for move in moves[:_MOVES_SHOWN]
    ]
    if history:
        parts += ["", table(("label", "moved to", "at", "by", "gate"), history)]
    return Group(*parts)


def draw_version(prompt: PromptRecord, version: PromptVersion, experiments: list[str]) -> Group:
    facts = {
        "labels": ", ".join(prompt.labels_of(version)),
        "saved": " by ".join(filter(None, (when(version.created_at), version.author))),
        "note": version.note,
        "variables": ", ".join(version.template.variables),
        "experiments": ", ".join(first_few(experiments, 8)),
    }
    text = safe(version.template.as_text().rstrip("\n"))
    if what := version.template.unreadable:
        text = safe(
            f"It was pushed with {what}. Only the LangSmith SDK can load it.", style=WARNING
        )
    known = table(("", ""), (fact for fact in facts.items() if fact[1]))
    return Group(Heading(version.reference), known, "", text)


def _gate(move: LabelMove) -> str:
    if move.experiment is None:
        return "none"
    return f"{move.experiment} passed" + (f" against {move.baseline}" if move.baseline else "")
