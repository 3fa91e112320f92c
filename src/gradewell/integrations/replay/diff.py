"""Finds where a request differs from the nearest one of the baseline."""

import re
from collections.abc import Sequence
from typing import Any

import orjson

from gradewell.records.cassette import MARK
from gradewell.records.divergence import Divergence, edited_part
from gradewell.records.secrets import HIDDEN, hide, known_secrets, secrets_in
from gradewell.records.values import Fields, as_text, json_bytes

_ABSENT = "(nothing)"
_CONTEXT, _LONGEST_EDIT = 30, 120
"""In characters."""
_NEXT_CALLS, _PARALLEL_CALLS = 3, 64
_WORD = re.compile(rb"[\w\x80-\xff]{1,12}")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_VOLATILE = re.compile(
    rf"""
      \d{{4}}\ ?[-/.년年]\ ?\d\d?\ ?[-/.월月]\ ?\d\d? | \d\d?[-/.]\d\d?[-/.]\d{{4}}
    | \d\d?\ ?[월月]\ ?\d\d?\ ?[일日号] | {_MONTH}\ \d\d?(?:,\ \d{{4}})? | \d\d?\ {_MONTH}
    | (?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day | [월화수목금토일]요일 | 星期.
    | \d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? | \d\d?\ ?[시时点]\ ?\d\d?\ ?[분分]
    | \d{{9,}}(?:\.\d+)? | \d\.\d{{9,}}                          # a timestamp, or a random number
    | [0-9a-fA-F]{{8}}(?:-[0-9a-fA-F]{{4,12}}){{4}}              # a UUID
    | (?<![A-Za-z\d])(?:[0-9a-f]{{8,}}|(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{{12,}})
      (?![A-Za-z\d])
    """,
    re.VERBOSE,
)


def divergence_from(recorded: Fields, request: Fields, call: int) -> Divergence:
    """Compares the fields of two normal requests."""
    path, *texts = _first_difference(recorded, request, "")
    # Hide before cutting, since a part of a credential can't be recognised.
    secrets = secrets_in(json_bytes([recorded, request]), known_secrets())
    before, after = (MARK.sub(HIDDEN, hide(text, secrets)) for text in texts)
    if before == after:
        return Divergence(call, f"has another credential at {path}")
    if path.startswith("the headers."):
        return Divergence(call, f"differs in the header {path.partition('.')[2]}")
    at, ends = edited_part(before, after)
    is_setting = path in ("model", "the URL")  # a model's name may end in a date
    old, new = _volatile_at(before, at), _volatile_at(after, at)
    is_volatile = bool(old and new) and old != new and not is_setting
    shown = _near(before, at, ends[0]), _near(after, at, ends[1])
    return Divergence(call, f"differs at {path}", *shown, is_volatile)


def nearest_to(request: Fields, unused: Sequence[Fields]) -> Fields:
    """The unused request that shares the most words. Only the next and parallel ones count."""

    def lengths(fields: Fields) -> list[int]:
        return sorted(len(value) for value in fields["body"].values() if type(value) is list)

    def words(fields: Fields) -> set[bytes]:
        return set(_WORD.findall(orjson.dumps(fields)))

    def likeness(other: Fields) -> float:
        return len((theirs := words(other)) & own) / len(theirs | own)

    own, shape = words(request), lengths(request)
    parallel = [each for each in unused[_NEXT_CALLS:] if lengths(each) == shape]
    return max([*unused[:_NEXT_CALLS], *parallel[:_PARALLEL_CALLS]], key=likeness)


def _first_difference(old: Any, new: Any, path: str) -> tuple[str, str, str]:
    """Its path, and the two values as text."""
    if type(old) is type(new) is list:
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if type(old) is type(new) is dict:
        for name in {**old, **new}:
            pair = old.get(name, _ABSENT), new.get(name, _ABSENT)
            if len({orjson.dumps(each, option=orjson.OPT_SORT_KEYS) for each in pair}) > 1:
                step = f"[{name}]" if type(name) is int else f".{name}" if path else name
                return _first_difference(*pair, path + step)
    if as_text(old) == as_text(new):  # such as 1 and "1"
        return path, repr(old), repr(new)
    return path, as_text(old), as_text(new)


def _volatile_at(text: str, at: int) -> str | None:
    around = _VOLATILE.finditer(text, max(0, at - 64), at + 64)
    return next((found[0] for found in around if found.start() <= at <= found.end()), None)


def _near(text: str, at: int, until: int) -> str:
    """The text around an edit, on one line, with its white space made visible."""
    start, end = max(0, at - _CONTEXT), min(until + _CONTEXT, at + _LONGEST_EDIT)
    shown = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
    shown = shown.translate({10: "\\n", 13: "\\r", 9: "\\t"})
    return re.sub(r"^ +| +$| {2,}", lambda found: "·" * len(found[0]), shown) or '""'
