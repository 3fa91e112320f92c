"""Finds the text that several filled-in copies of one template have in common."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import LCSseq

from gradewell.analysis.prompts.requests import VALUE

FEW_EXAMPLES = 4
"""With fewer, a value is hard to tell from the prompt."""
TOKEN = re.compile(r"[A-Za-zÀ-ɏ0-9_]+|.", re.S)
"""Korean and Chinese are compared by character, since a value may touch the words around it."""
_SHORTEST_INNER = 14
"""In bytes. Between two values, shorter common text is likely to be chance."""
_COMPARED = 10_000
"""Between the common lines, only this many characters of each end are compared."""
_BETWEEN_VALUES = re.compile(rf"{VALUE}(?:[^\n:：{VALUE}]*{VALUE})+")
_VALUES = re.compile(rf"{VALUE}(?:[\W_]*{VALUE})+")


def constant_of(texts: Sequence[str]) -> str:
    """The common text, with `VALUE` where they differ."""
    first, *others = sorted(dict.fromkeys(texts), key=len)
    for other in others:
        first = common_text(first, other)
    if 0 < len(others) < FEW_EXAMPLES - 1:  # so few values often share a phrase by chance
        first = _BETWEEN_VALUES.sub(VALUE, first)
    return _VALUES.sub(VALUE, first)


def common_text(one: str, other: str) -> str:
    """Whole lines are matched first, and then the words of the lines between them."""
    ours, theirs = _lines(one), _lines(other)
    found: list[str] = []
    done = their_done = 0
    for block in LCSseq.editops(ours, theirs).as_matching_blocks():
        same = "".join(ours[block.a : block.a + block.size])
        # A blank line or a rule may be in a value as well, so it is no anchor.
        if block.size and not any(map(str.isalnum, same)):
            continue
        between = "".join(ours[done : block.a]), "".join(theirs[their_done : block.b])
        found += _common_words(*between), same
        done, their_done = block.a + block.size, block.b + block.size
    return "".join(found)


def constant_size(template: str) -> int:
    """The bytes of its words."""
    return len(re.sub(r"[\W_]+", "", template).encode())


def _lines(text: str) -> list[str]:
    return text.splitlines(keepends=True)


def _common_words(one: str, other: str) -> str:
    if one == other:
        return one
    if not one or not other:
        return VALUE + "\n" * (one or other).endswith("\n")
    ours, theirs = _tokens(one), _tokens(other)
    start = _shared_start(ours, theirs)
    end = _shared_start(ours[start:][::-1], theirs[start:][::-1])
    inner, their_inner = ours[start : len(ours) - end], theirs[start : len(theirs) - end]
    blocks = LCSseq.editops(inner, their_inner).as_matching_blocks()
    runs = ("".join(inner[each.a : each.a + each.size]) for each in blocks)
    kept = [run for run in runs if len(run.strip().encode()) >= _SHORTEST_INNER or _is_label(run)]
    joined = VALUE.join(["".join(ours[:start]), *kept, "".join(ours[len(ours) - end :])])
    return re.sub(f"{VALUE}+", VALUE, joined)


def _is_label(run: str) -> bool:
    """Whether it holds the first word of a line, as `Question: ` does."""
    return re.search(r"\n\W*\w+[:：>\]]", run) is not None


def _tokens(text: str) -> list[str]:
    if len(text) > 2 * _COMPARED:
        text = text[:_COMPARED] + VALUE + text[-_COMPARED:]
    return TOKEN.findall(text)


def _shared_start(one: list[str], other: list[str]) -> int:
    unequal = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unequal, min(len(one), len(other)))
