"""Variants of a target, made by setting its parameters."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from math import prod

from gradewell.records.errors import BadInput
from gradewell.records.secrets import without_secrets
from gradewell.records.values import Fields, as_text, dumps, loads

MOST_VARIANTS = 50


def variants_of(assignments: Iterable[str]) -> list[Fields]:
    """Every combination of the `NAME=A,B,C` values, in order. With none, one empty variant."""
    choices: dict[str, list[object]] = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals and text) or name in choices:
            raise BadInput(f"Can't read --set {assignment}. Write NAME=A,B,C once for each name.")
        choices[name] = _values(text)
    if (count := prod(map(len, choices.values()))) > MOST_VARIANTS:
        raise BadInput(f"--set makes {count:,} variants; the most is {MOST_VARIANTS}.")
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def label_of(variant: Fields, among: list[Fields]) -> str:
    """The values in which it differs from the others, short enough for a name."""
    differing = [
        name for name in variant if any(other.get(name) != variant[name] for other in among)
    ]
    shown = without_secrets(variant)
    return ",".join(f"{name}={' '.join(as_text(shown[name]).split())[:40]}" for name in differing)


def labels_of(variants: list[Fields]) -> list[str]:
    """The label of each, or none if labels do not tell them all apart."""
    labels = [label_of(each, variants) for each in variants]
    return labels if all(labels) and len(set(labels)) == len(labels) else []


def _values(text: str) -> list[object]:
    """A JSON list, for values that hold commas, or else words between commas."""
    values: list[object] = [_typed(word.strip()) for word in text.split(",") if word.strip()]
    if text.startswith("["):
        with suppress(ValueError):
            values = loads(text)
    if not values or len({dumps(value) for value in values}) < len(values):
        raise BadInput(
            f"--set needs values that differ, not {text}. For repeats use --repetitions."
        )
    return values


def _typed(word: str) -> object:
    """`0.5` and `true` are values; `1.10` and `007` would change, so they stay text."""
    word = {"True": "true", "False": "false", "None": "null"}.get(word, word)
    with suppress(ValueError):
        if dumps(value := loads(word)) == word:
            return value
    return word
