"""A unified diff as lines of HTML, with the changed words marked."""

from collections.abc import Iterator
from itertools import groupby

from markupsafe import Markup
from rapidfuzz.distance import Indel

from gradewell.analysis.prompts.constant import TOKEN
from gradewell.reports.html.text import Mark, marked

_MOST_LINES, _LONGEST_MARKED = 2000, 5000
_ALIKE = 0.5


def diff_lines(diff: str) -> Iterator[tuple[str, Markup]]:
    """Each line's sign and text. The sign `@` stands for lines that are left out."""
    lines = diff.splitlines()
    lines[_MOST_LINES:] = ["@@"] * (len(lines) > _MOST_LINES)
    for is_change, run in groupby(lines, lambda line: line[:1] in "+-"):
        found = list(run)
        if not is_change:
            yield from ((line[0], marked(line[1:])) for line in found)
            continue
        gone, come = ([line[1:] for line in found if line[0] == sign] for sign in "-+")
        for sign, tag, own, others in (("-", "del", gone, come), ("+", "ins", come, gone)):
            for place, line in enumerate(own):
                other = others[place] if place < len(others) else ""
                yield sign, marked(line, _absent_from(line, other, tag))


def _absent_from(line: str, other: str, tag: str) -> Iterator[Mark]:
    if max(len(line), len(other)) > _LONGEST_MARKED:
        return
    ours, theirs = TOKEN.findall(line), TOKEN.findall(other)
    if Indel.normalized_similarity(line, other) >= _ALIKE:
        for kind, start, end, *_ in Indel.opcodes(ours, theirs).as_list():
            if kind == "delete":
                yield Mark(len("".join(ours[:start])), len("".join(ours[:end])), tag)
