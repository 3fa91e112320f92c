"""Finds the fields in which a final state differs from the expected one."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import zip_longest
from typing import Any, Literal, NamedTuple, get_args

from gradewell.records.score import Score
from gradewell.records.state import ABSENT, StateChange
from gradewell.records.values import Fields, canonical

Path = tuple[str | int, ...]
DifferenceKind = Literal["wrong", "missed", "unasked"]

_DECIMALS = 9
"""Sums that were added in another order differ in later digits."""


class Difference(NamedTuple):
    """One field. Any of its three values may be `ABSENT`."""

    path: Path
    before: Any
    after: Any
    expected: Any

    @property
    def field(self) -> str:
        return ".".join(map(str, self.path)) or "the state"

    @property
    def kind(self) -> DifferenceKind:
        if self.after == self.before:
            return "missed"
        return "unasked" if self.expected == self.before else "wrong"


def differences(
    change: StateChange, ignore: Sequence[str] = (), *, ordered: bool = False
) -> list[Difference]:
    """Unless `ordered`, the items that were appended to a list may come in any order."""
    patterns = [form for each in ignore for form in (each, f"*.{each}")]
    states = (_comparable(x, (), patterns) for x in (change.before, change.after, change.expected))
    return list(_differences(Difference((), *states), ordered))


def listed_differences(score: Score) -> list[Fields]:
    """Those in the details of a score of `final_state`. Any other score has none."""
    found = score.details.get("differences") if isinstance(score.details, dict) else None
    return [
        each
        for each in (found if isinstance(found, list) else ())
        if isinstance(each, dict) and isinstance(each.get("path"), list)
        if each.get("kind") in get_args(DifferenceKind)
    ]


def changed_state(change: StateChange) -> list[Difference]:
    """The fields that the trial changed."""
    return differences(StateChange(change.before, change.after, change.before), ordered=True)


def _comparable(value: Any, path: Path, ignored: list[str]) -> Any:
    """A copy without the ignored fields, with one form for each text and number."""
    if isinstance(value, dict):
        return {
            _comparable(name, path, ignored): _comparable(item, (*path, name), ignored)
            for name, item in value.items()
            if not (ignored and _matches((*path, name), ignored))
        }
    if isinstance(value, list):
        return [_comparable(item, (*path, index), ignored) for index, item in enumerate(value)]
    if isinstance(value, float):
        value = round(value, _DECIMALS)
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def _matches(path: Path, patterns: list[str]) -> bool:
    """A pattern may give the place in a list, or leave it out."""
    forms = {".".join(map(str, path)), ".".join(step for step in path if isinstance(step, str))}
    return any(fnmatchcase(form, pattern) for form in forms for pattern in patterns)


def _differences(whole: Difference, ordered: bool) -> Iterator[Difference]:
    path, before, after, expected = whole
    if after == expected:
        return
    if type(after) is dict and type(expected) is dict:
        states = before if type(before) is dict else {}, after, expected
        for name in expected | after:
            values = (each.get(name, ABSENT) for each in states)
            yield from _differences(Difference((*path, name), *values), ordered)
    elif type(after) is list and type(expected) is list:
        for item in _paired_items(whole, ordered):
            yield from _differences(item, ordered)
    else:
        yield whole


def _paired_items(whole: Difference, ordered: bool) -> Iterator[Difference]:
    path, before, after, expected = whole
    if type(before) is not list:  # a new list is one value, whose order was chosen
        before, ordered = [], True
    in_place = len(after) if ordered else min(len(before), len(after))
    # After a removal the places have moved, and equal items say more than equal places.
    has_moved = len(after) != len(expected) or len(after) < len(before)
    if has_moved and _unmatched(after, expected, 0) + _unmatched(expected, after, 0):
        in_place = 0
    for index in range(in_place):
        was = before[index] if index < len(before) else ABSENT
        yield Difference((*path, index), was, after[index], expected[index])
    old = set(map(canonical, before))
    extra, lacking = _unmatched(after, expected, in_place), _unmatched(expected, after, in_place)
    for made, wanted in zip_longest(extra, lacking):
        pair = [ABSENT if each is None else each[1] for each in (made, wanted)]
        was = next((x for x in pair if x is not ABSENT and canonical(x) in old), ABSENT)
        yield Difference((*path, (made or wanted)[0]), was, *pair)


def _unmatched(items: list[Any], others: list[Any], start: int) -> list[tuple[int, Any]]:
    """The items from `start` on, with their places, for which no equal other is left."""
    left, found = Counter(map(canonical, others[start:])), []
    for index, item in enumerate(items[start:], start):
        left[key := canonical(item)] -= 1
        if left[key] < 0:
            found.append((index, item))
    return found
