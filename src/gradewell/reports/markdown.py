"""Converts a report to Markdown for a pull request. All text is escaped by `_text`."""

import re
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from gradewell.reports.layout import WARNING, Cases, Diff, Heading, TableBlock
from gradewell.reports.terminal import safe

_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub finds mentions, issue numbers, links and emoji even in escaped text. An invisible word
# joiner after these characters prevents that.
_LINKED = re.compile(r"[@#:](?=\S)|(?<=www)\.|(?<=\bGH)-", re.IGNORECASE)
_BLOCK_START = re.compile(r"^(\d*)([-+=#.)])(?=\s|$|[-=#])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LONGEST_CELL, _LONGEST_PARAGRAPH = 400, 2000


def as_markdown(*parts: RenderableType) -> str:
    return "\n\n".join(filter(None, _blocks(Group(*parts)))) + "\n"


def _blocks(part: RenderableType) -> Iterator[str]:
    match part:
        case Group():
            for each in part.renderables:
                yield from _blocks(each)
        case Heading(text, level):
            yield f"#{'#' * level} {_text(text)}"
        case Text():
            yield "> " * (part.style == WARNING) + _text(part, _LONGEST_PARAGRAPH)
        case TableBlock(headings, rows) if any(headings):
            header, *body = ("| " + " | ".join(map(_text, row)) + " |" for row in (headings, *rows))
            yield "\n".join([header, "|" + "---|" * len(headings), *body])
        case TableBlock(_, rows):
            yield "\n".join(
                f"- {_fact(name, text, _LONGEST_PARAGRAPH)}" if name else f"  - {_text(text)}"
                for name, text in rows
            )
        case Diff(text, in_markdown=True):
            code = "\n".join(safe(line[:_LONGEST_PARAGRAPH]).plain for line in text.splitlines())
            fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", code)))
            yield f"{fence}diff\n{code}\n{fence}"
        case Cases(heading, trials):
            yield f"### {_text(heading)}"
            for number, lines in enumerate(trials, 1):
                yield f"{number}. " + "\\\n    ".join(_fact(name, text) for name, text in lines)


def _fact(name: str | Text, text: str | Text, most: int = _LONGEST_CELL) -> str:
    return f"**{_text(name)}**: {_text(text, most)}"


def _text(text: str | Text, most: int = _LONGEST_CELL) -> str:
    line = _LINKED.sub("\\g<0>\u2060", safe(str(text), most).plain)
    return _BLOCK_START.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line)).translate(_ENTITIES)
