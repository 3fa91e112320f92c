"""Converts a report to plain text with no padding, for a model that pays for each token."""

import re
from collections.abc import Iterator
from io import StringIO

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from gradewell.records.secrets import redact
from gradewell.reports.layout import Cases, Diff, Heading, TableBlock
from gradewell.reports.terminal import safe

_LONGEST_CASE_LINE, _WIDTH = 300, 400


def as_plain(*parts: RenderableType) -> str:
    return re.sub(r"\n{3,}", "\n\n", "\n".join(_lines(Group(*parts)))).strip()


def one_line(text: str, most: int) -> str:
    """The start of a text. Credentials are hidden first, since half of one is not recognised."""
    return safe(redact(text), most).plain


def _lines(part: RenderableType) -> Iterator[str]:
    match part:
        case Group():
            for each in part.renderables:
                yield from _lines(each)
        case Padding():
            yield from (f"  {line}" for line in _lines(part.renderable))
        case str() | Text():
            yield _hanging(part)
        case Heading(text):
            yield _hanging(text)
        case Diff(text):
            yield from (f"  {line[:_WIDTH]}" for line in redact(text).splitlines())
        case TableBlock(headings, rows) if any(headings):
            yield from (" | ".join(map(_hanging, row)) for row in (headings, *rows))
        case TableBlock(_, rows):
            yield from (": ".join(filter(None, map(_hanging, row))) for row in rows)
        case Cases(heading, trials):
            yield from ("", _hanging(heading))
            for lines in trials:
                for index, (name, text) in enumerate(lines):
                    start = f"{' ' if index else '-'} {safe(name, 40)}"
                    yield f"{start}: {one_line(text, _LONGEST_CASE_LINE)}"
        case _:
            drawn = StringIO()
            Console(file=drawn, width=_WIDTH, color_system=None, markup=False).print(part)
            for line in drawn.getvalue().splitlines():
                yield re.sub(r"(?<=\S) {3,}", "  ", line.rstrip())


def _hanging(text: str | Text) -> str:
    """Later lines are indented, so that a value can't pass for a line of the report."""
    return str(text).replace("\n", "\n    ")
