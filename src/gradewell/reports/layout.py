"""The blocks that reports are built from.

A report is a Rich `Group` of these blocks and of text. Rich draws it on a terminal, and
`markdown.py` converts the same group to Markdown. All users' text goes through `safe`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from gradewell.reports.terminal import safe

WARNING = "yellow"
_NAME_CELLS, _TEXT_CELLS = 40, 200
_DIFF_STYLES = {"+": "green", "-": "red"}


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    level: int = 1
    style: str = "bold"

    def __rich__(self) -> Text:
        return safe(self.text, style=self.style)


@dataclass(frozen=True, slots=True)
class TableBlock:
    """A table whose first column names each row. With empty headings, it is a list of facts."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str | Text]]

    def __rich__(self) -> Table:
        drawn = Table(box=None, pad_edge=False, header_style="dim", show_header=any(self.headings))
        for heading in self.headings:
            drawn.add_column(safe(heading, _NAME_CELLS), overflow="fold")
        for name, *cells in self.rows:
            first = safe(name, _NAME_CELLS, "bold") if isinstance(name, str) else name
            drawn.add_row(first, *(safe(cell) if isinstance(cell, str) else cell for cell in cells))
        return drawn


@dataclass(frozen=True, slots=True)
class Cases:
    """A numbered list of trials under a heading. Each trial is a list of (name, text) lines."""

    heading: str
    trials: Sequence[Sequence[tuple[str, str]]]

    def __rich__(self) -> Group:
        drawn = Table.grid(padding=(0, 1))
        for overflow in ("crop", "ellipsis", "fold"):
            drawn.add_column(overflow=overflow, no_wrap=overflow != "fold")
        for number, lines in enumerate(self.trials, 1):
            for index, (name, text) in enumerate(lines):
                mark = Text("" if index else f"{number}.", "bold")
                drawn.add_row(mark, safe(name, 20, "dim"), safe(text, _TEXT_CELLS))
        return Group("", Heading(self.heading), drawn)


@dataclass(frozen=True, slots=True)
class Diff:
    """A unified diff. Markdown leaves it out unless told, since a file's text stays local."""

    text: str
    longest_line: int | None = None
    in_markdown: bool = False

    def __rich__(self) -> Group:
        styled = ((line, _DIFF_STYLES.get(line[:1], "dim")) for line in self.text.splitlines())
        return Group(*(safe(line, self.longest_line, style) for line, style in styled))


def table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> TableBlock:
    return TableBlock(headings, list(rows))


def indented(*parts: RenderableType) -> Padding:
    return Padding(Group(*parts), (0, 0, 0, 3), expand=False)
