"""The prompts of an experiment, and their changes in a comparison."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from gradewell.analysis.comparisons.comparison import Contrast
from gradewell.analysis.prompts.constant import FEW_EXAMPLES
from gradewell.analysis.prompts.finding import SeenPrompts
from gradewell.records.translation import _
from gradewell.records.values import Fields
from gradewell.reports.layout import Diff, table
from gradewell.reports.terminal import safe
from gradewell.reports.wording import counted, first_few

CHANGES_SHOWN = 5
_LINES_SHOWN, _PROMPTS_SHOWN, _OPENING = 30, 5, 70


def draw_prompts(stored: Sequence[str], seen: SeenPrompts) -> list[RenderableType]:
    """`stored` are the references of the registry's versions."""
    rows = [("stored prompt", safe(", ".join(stored)))] if stored else []
    written = [each for each in seen.prompts if each.kind != "tool"]
    for each in written[:_PROMPTS_SHOWN]:
        kind = "system prompt" if each.kind == "system" else "user message"
        step = safe(each.name, 30, "dim") + safe(": ", style="dim") if each.name else safe("")
        rows.append((kind, step + safe(each.text, _OPENING)))
    if more := written[_PROMPTS_SHOWN:]:
        rows.append(("", safe(f"and {counted(len(more), 'more prompt')}, in --json")))
    if tools := [each.name for each in seen.prompts if each.kind == "tool"]:
        rows.append(("tools offered", safe(", ".join(first_few(tools, 8)), 200)))
    return ["", table(("", ""), rows)] if rows else []


def draw_changes(contrast: Contrast) -> Iterator[RenderableType]:
    for change in contrast.changed_prompts[:CHANGES_SHOWN]:
        yield from ("", safe(change_title(change), 200, "bold"))
        lines = change["diff"].splitlines()
        if len(lines) > _LINES_SHOWN:
            lines[_LINES_SHOWN - 1 :] = [
                f"@@ {len(lines) - _LINES_SHOWN + 1:,} more lines in --json"
            ]
        if lines:
            yield Diff("\n".join(lines), in_markdown=True)
    if caveat := few_examples(contrast):
        yield safe(caveat, style="dim")
    if more := contrast.changed_prompts[CHANGES_SHOWN:]:
        yield safe(f"--json has {counted(len(more), 'more change')} to prompts.", style="dim")


def few_examples(contrast: Contrast) -> str:
    is_inferred = any(each["kind"] in ("system", "user") for each in contrast.changed_prompts)
    if not is_inferred or contrast.prompt_examples >= FEW_EXAMPLES:
        return ""
    return _("With so few examples, a value that was filled in may look like part of a prompt.")


def change_title(change: Fields) -> str:
    """`added` and `removed` are worded as what was seen, since only some examples are read."""
    name = change["name"]
    match change["kind"], change["change"]:
        case "stored", _:
            old, new = change["baseline"], change["candidate"]
            return _("The prompt changed from %(old)s to %(new)s", old=old, new=new)
        case "tool", "changed":
            return _("The description of the tool %(name)s changed", name=name)
        case "tool", "added":
            return _("The tool %(name)s was seen only in the candidate", name=name)
        case "tool", _:
            return _("The tool %(name)s was seen only in the baseline", name=name)
        case "system", "changed":
            title = _("The system prompt changed")
        case "system", "added":
            title = _("A system prompt was seen only in the candidate")
        case "system", _:
            title = _("A system prompt was seen only in the baseline")
        case _, "changed":
            title = _("The prompt in the user message changed")
        case _, "added":
            title = _("A prompt in the user message was seen only in the candidate")
        case _:
            title = _("A prompt in the user message was seen only in the baseline")
    return f"{title} ({name})" if name else title
