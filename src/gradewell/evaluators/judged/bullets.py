"""Splits a user's list of criteria into one text for each."""

import contextlib
import re

from gradewell.evaluators.literals import read_literal
from gradewell.records.values import as_text

_GLYPHS = "•●◦○▪■□▶►‣⁃✓✔☐"
_COLONS = (":", "：")
_MARKER = re.compile(
    rf"(?:[{_GLYPHS}·ㆍ・※①-⑳]|[-–—－*+](?=\s|$|[^\W\d_])"
    r"|\d{1,3}(?:[.．](?!\d)|[)）、])|[(（](?:\d{1,3}|[a-zA-Z一二三四五六七八九十])[)）]"
    r"|[a-z가나다라마바사아자차][.)](?=\s)|[一二三四五六七八九十]{1,3}、)\s*(?:\[[ xX]\]\s*)?"
)
_GLYPH_INSIDE = re.compile(f"(?=[{_GLYPHS}①-⑳])")
_FIRST_NUMBER = re.compile(r"[(（]?1([.)）、．])(?!\d)")


def bullets_in(value: object) -> list[str]:
    """Read criteria from a list, or from text with bullets, numbers or one on each line."""
    if value is None:
        return []
    if isinstance(value, str) and value.lstrip().startswith("["):
        with contextlib.suppress(ValueError):
            value = read_literal(value)
    if isinstance(value, list | tuple):
        return [bullet for item in value for bullet in bullets_in(item)]
    lines = [part for line in _joined_sublists(as_text(value)) for part in _split_line(line)]
    if not any(_MARKER.match(line) for line in lines):
        return list(filter(None, lines))
    return _marked_items(lines)


def _joined_sublists(text: str) -> list[str]:
    """Split into lines, joining a bullet that ends in a colon with those indented under it."""
    lines: list[list[str]] = []
    parent_indent = None
    for line in text.splitlines():
        words, indent = line.strip(), len(line) - len(line.lstrip())
        if parent_indent is not None and indent > parent_indent:
            lines[-1].append(
                _MARKER.sub("", words, count=1) + ";" if _MARKER.match(words) else words
            )
        else:
            lines.append([words])
            parent_indent = indent if _MARKER.match(words) and words.endswith(_COLONS) else None
    return [" ".join(parts) for parts in lines]


def _marked_items(lines: list[str]) -> list[str]:
    """Join lines into bullets.

    A line with no marker continues the bullet above it. A line that ends in a colon is copied to
    each bullet below it, because it may change their meaning, as "must not:" does.
    """
    bullets: list[list[str]] = []
    lead, continues = "", False
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        if marker := _MARKER.match(line):
            bullets.append([lead, line[marker.end() :]])
            continues = True
        elif not line:
            continues = False
        elif following is not None and (line.endswith(_COLONS) or line.startswith("#")):
            lead, continues = line, False
        elif continues:
            bullets[-1].append(line)
        else:
            bullets.append(["", line])
    return [" ".join(parts).strip() for parts in bullets if any(parts[1:])]


def _split_line(line: str) -> list[str]:
    """Split a line that holds several bullets, as a spreadsheet cell often does."""
    if _GLYPH_INSIDE.match(line) or " • " in line.partition(":")[2][:3]:
        return [part.strip() for part in _GLYPH_INSIDE.split(line) if part]
    if not (first := _FIRST_NUMBER.match(line)):
        return [line]
    parts, start = [], 0
    for number in range(2, 100):
        marker = re.compile(rf"(?<=[\s;；。])[(（]?{number}{re.escape(first[1])}(?!\d)(?=\s*\S)")
        if not (found := marker.search(line, start + 1)):
            break
        parts.append(line[start : found.start()].strip())
        start = found.start()
    return [*parts, line[start:]]
