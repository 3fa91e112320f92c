"""Compares the prompts of two runs. A change counts only if the other run's requests show it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from rapidfuzz.distance import Indel

from gradewell.analysis.prompts.finding import SHOWN_VALUE, SeenPrompt, SeenPrompts
from gradewell.analysis.prompts.requests import KINDS, VALUE, Kind

_RELATED, _COMPARED = 0.5, 5000
_LONG_LINE = 160
_SENTENCE_END = re.compile(r"(?<=[.!?]) (?=\S)|(?<=[。！？])(?=\S)")
_VALUE_WITH_MARKS = re.compile(rf"[^\w{VALUE}]{{0,8}}{VALUE}\W*")
"""All of a run's values may end in a full stop, so punctuation beside a value shows nothing."""
_CONTEXT = 1
_VARIABLE = re.compile(r"\{[^\s{}]+\}|[{}\s]")

Check = Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class PromptChange:
    kind: Kind | Literal["stored"]
    name: str
    change: Literal["changed", "added", "removed"]
    diff: str
    """Unified, without a header."""
    baseline: str | None = None
    candidate: str | None = None
    """For a stored prompt, the versions that each run used."""


def changes_between(before: SeenPrompts, after: SeenPrompts) -> list[PromptChange]:
    """Give both runs' requests for the same examples."""
    found: dict[object, PromptChange] = {}
    for kind in (each for each in KINDS if each in before.sent and each in after.sent):
        olds, news = ([x for x in side.prompts if x.kind == kind] for side in (before, after))
        for name, old, new in _paired(olds, news):
            was_sent, is_sent = _sent_by(before, kind, name), _sent_by(after, kind, name)
            if change := _change(kind, name, old, new, was_sent, is_sent):
                # One edit may show in several prompts that share a part.
                lines = tuple(line for line in change.diff.splitlines() if line[:1] in "+-")
                found.setdefault((kind, name, lines), change)
    return list(found.values())


def _change(
    kind: Kind, name: str, old: str, new: str, was_sent: Check, is_sent: Check
) -> PromptChange | None:
    def is_chance(gone: str, come: str) -> bool:
        return (not gone or is_sent(gone)) and (not come or was_sent(come))

    if is_chance(old, new):
        return None
    diff = diff_of(old, new, is_chance).replace(VALUE, SHOWN_VALUE)
    return PromptChange(
        kind, name, "changed" if old and new else "added" if new else "removed", diff
    )


def diff_of(old: str, new: str, is_chance: Callable[[str, str], bool] | None = None) -> str:
    """A unified diff. `is_chance` says which replaced lines only seem to differ."""
    before, after = _lines(old), _lines(new)
    lines: list[str] = []
    hunks = Indel.opcodes(before, after).as_list()
    gone: list[str] = []
    come: list[str] = []
    for tag, start, end, new_start, new_end in [*hunks, ("equal", 0, 0, 0, 0)]:
        if tag != "equal":
            gone += before[start:end]
            come += after[new_start:new_end]
            continue
        if is_chance and gone and come and is_chance("\n".join(gone), "\n".join(come)):
            lines += (f" {line}" for line in come)
        else:
            lines += [f"-{line}" for line in gone] + [f"+{line}" for line in come]
        lines += (f" {line}" for line in before[start:end])
        gone, come = [], []
    changed = [number for number, line in enumerate(lines) if line[0] != " "]
    if not changed and is_chance:
        return diff_of(old, new)
    return "\n".join(_near(lines, changed))


def repeats(seen: PromptChange, stored: PromptChange) -> bool:
    """Whether a stored prompt's diff already has every line of a change seen in the requests."""

    def changed(change: PromptChange) -> set[str]:
        lines = (_VARIABLE.sub("", line) for line in change.diff.splitlines() if line[:1] in "+-")
        return {line for line in lines if line[1:]}

    return seen.kind != "tool" and changed(seen) <= changed(stored)


def _paired(before: list[SeenPrompt], after: list[SeenPrompt]) -> Iterator[tuple[str, str, str]]:
    """A name and two templates, of which one may be empty.

    The most similar pair first. A prompt that was written anew pairs by its step's name.
    """
    ranked = []
    for i, old in enumerate(before):
        for j, new in enumerate(after):
            if old.kind != "tool" or old.name == new.name:
                starts = old.template[:_COMPARED], new.template[:_COMPARED]
                similarity = Indel.normalized_similarity(*starts)
                if similarity >= _RELATED or old.name == new.name:
                    ranked.append((-similarity, old.name != new.name, i, j))
    partners: dict[int, int] = {}
    for *_, i, j in sorted(ranked):
        if j not in partners and i not in partners.values():
            partners[j] = i
    for j, new in enumerate(after):
        yield new.name, before[partners[j]].template if j in partners else "", new.template
    yield from (
        (x.name, x.template, "") for i, x in enumerate(before) if i not in partners.values()
    )


def _sent_by(side: SeenPrompts, kind: Kind, name: str) -> Check:
    """Whether one of a run's requests could have been filled in from a template."""
    texts = [each.text for each in side.sent[kind] if kind != "tool" or each.name == name]

    def fits(text: str, pieces: list[str]) -> bool:
        place = 0
        for piece in pieces:
            if (found := text.find(piece, place)) < 0:
                return False
            place = found + len(piece)
        return True

    def check(template: str) -> bool:
        pieces = [each.strip() for each in _VALUE_WITH_MARKS.split(template)]
        return any(fits(text, pieces) for text in texts)

    return check


def _lines(text: str) -> list[str]:
    """A long line is split into its sentences, so that the one that changed is easy to see."""
    return [
        part
        for line in text.splitlines()
        for part in (_SENTENCE_END.split(line) if len(line) > _LONG_LINE else [line])
    ]


def _near(lines: list[str], changed: list[int]) -> Iterator[str]:
    last = None
    shown = {near for each in changed for near in range(each - _CONTEXT, each + _CONTEXT + 1)}
    for number in sorted(shown.intersection(range(len(lines)))):
        if last is not None and number > last + 1:
            yield "@@"
        yield lines[last := number]
