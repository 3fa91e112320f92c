"""The words that differ between two texts. In Chinese and Japanese, each character is a word."""

import re
from collections.abc import Iterator
from itertools import takewhile

from rapidfuzz.distance import Indel

from gradewell.records.scripts import HAN, KANA

WordChange = tuple[str, str, str]
"""Deleted text, inserted text, and the unchanged text after them."""

_WORD = re.compile(rf"[{KANA}{HAN}]|[^\W{KANA}{HAN}]+|\s+|.")
_SENTENCE = re.compile(r"[^\n.。]*[\n.。]|[^\n.。]+")
_MOST_PIECES = 20_000  # aligning takes time and memory by the square of their number


def likeness(before: str, after: str) -> float:
    """The share of words that two texts have in common."""
    old, new = ([word for word in _WORD.findall(side) if word.strip()] for side in (before, after))
    return Indel.normalized_similarity(old, new)


def word_changes(before: str, after: str) -> Iterator[WordChange]:
    """Align two texts. Long ones are aligned by sentence first."""
    if max(len(before), len(after)) <= _MOST_PIECES:
        yield from _aligned(_WORD.findall(before), _WORD.findall(after))
        return
    for gone, come, kept in _aligned(_SENTENCE.findall(before), _SENTENCE.findall(after)):
        yield from _aligned(_WORD.findall(gone), _WORD.findall(come))
        yield "", "", kept


def _aligned(old: list[str], new: list[str]) -> Iterator[WordChange]:
    """Changes that only a space separates are joined."""
    gone = come = ""
    for is_same, was, now in _blocks(old, new):
        if is_same and not (now.isspace() and (gone or come)):
            yield gone, come, now
            gone = come = ""
        else:
            gone, come = gone + was, come + now
    yield gone, come, ""


def _blocks(old: list[str], new: list[str]) -> Iterator[tuple[bool, str, str]]:
    """Runs of equal and of different pieces. Too many pieces are aligned only at their ends."""
    if min(len(old), len(new)) <= _MOST_PIECES:
        for tag, *ends in Indel.opcodes(old, new).as_list():
            yield tag == "equal", "".join(old[ends[0] : ends[1]]), "".join(new[ends[2] : ends[3]])
        return
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    start, end = "".join(old[:head]), "".join(old[len(old) - tail :])
    yield True, start, start
    yield False, "".join(old[head : len(old) - tail]), "".join(new[head : len(new) - tail])
    yield True, end, end


def _shared_start(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))
