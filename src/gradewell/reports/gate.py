"""The report of a gate."""

from collections.abc import Mapping

from rich.console import Group
from rich.text import Text

from gradewell.analysis.gates.result import GateResult
from gradewell.records.example import Example
from gradewell.reports.layout import Heading, TableBlock
from gradewell.reports.terminal import safe
from gradewell.reports.wording import gist

_MARKS = {
    "passed": Text("passed", "green"),
    "failed": Text("FAILED", "red"),
    "undecided": Text("UNDECIDED", "yellow"),
}


def draw_gate(gate: GateResult, examples: Mapping[str, Example]) -> Group:
    """Each check, with those of `examples` (by id) that made it fail."""
    rows: list[tuple[str | Text, str | Text]] = []
    for check in gate.checks:
        rows.append((_MARKS[check.status], check.message))
        failing = (examples[each] for each in check.example_ids if each in examples)
        rows += [("", safe(gist(example.inputs), 100, "dim")) for example in failing]
    title = "Gate passed" if gate.passed else "Gate failed"
    if not (gate.passed or any(check.status == "failed" for check in gate.checks)):
        title = "Gate not passed: not enough evidence"
    style = "bold green" if gate.passed else "bold red"
    return Group(Heading(title, style=style), TableBlock(("", ""), rows))
