"""Comparisons and gates on the terminal."""

from collections.abc import Mapping

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from gradewell.analysis.comparisons.comparison import ComparisonResult
from gradewell.analysis.gates.checks import GateResult
from gradewell.records.example import Example
from gradewell.reports import comparison_words as words
from gradewell.reports.layout import cases, table
from gradewell.reports.terminal import safe
from gradewell.reports.wording import gist

_VERDICT_STYLES = {"better": "bold green", "worse": "bold red", "undecided": "yellow"}
_DIFF_STYLES = {"+": "green", "-": "red"}


def draw_comparison(comparison: ComparisonResult, trials: words.ChangedTrials) -> RenderableType:
    parts: list[RenderableType] = []
    for contrast in comparison.candidates:
        parts += [""] * bool(parts)
        parts.append(safe(words.title(comparison, contrast), style="bold"))
        parts.append(safe(words.extent(contrast), style="dim"))
        if rows := words.score_rows(contrast):
            styled: list[list[str | Text]] = [
                [*cells, Text(verdict, _VERDICT_STYLES[verdict])] for *cells, verdict in rows
            ]
            parts += ["", table(words.HEADINGS, styled)]
        parts.append("")
        parts += [safe(words.conclusion(key, change)) for key, change in contrast.scores.items()]
        parts += [safe(note, style="yellow") for note in contrast.notes]
        if costs := words.costs(contrast):
            parts.append(safe(costs, style="dim"))
        if files := words.files(contrast):
            parts += ["", safe(files, style="bold")]
        for file in [each for each in contrast.changed_files if each["diff"]][: words.DIFFS_SHOWN]:
            parts.append(safe(file["path"], style="dim"))
            for line in file["diff"].splitlines():
                parts.append(safe(line, 200, _DIFF_STYLES.get(line[:1], "dim")))
        for heading, blocks in words.changed_cases(contrast, trials):
            parts += ["", safe(heading, style="bold"), cases(blocks)]
    return Group(*parts)


def draw_gate(gate: GateResult, examples: Mapping[str, Example]) -> RenderableType:
    """`examples`, by id, are those to name under the checks that they made fail."""
    style = "bold green" if gate.passed else "bold red"
    lines = Table.grid(padding=(0, 1))
    for check in gate.checks:
        mark = Text("MISSED", "red") if check.decided else Text("UNDECIDED", "yellow")
        mark = Text("ok", "green") if check.passed else mark
        lines.add_row(mark, safe(check.message))
        for example_id in () if check.passed else check.example_ids:
            if example := examples.get(example_id):
                lines.add_row("", safe(gist(example.inputs), 100, "dim"))
    return Group(Text(words.gate_title(gate), style), lines)
