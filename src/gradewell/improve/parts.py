"""Splits the examples, and holds some out for the final test."""

from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

from gradewell.analysis.datasets.sampling import divide
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.values import canonical

FEWEST_EXAMPLES = 20
FEWEST_HELD_OUT = 8
"""Six must be fixed, with none broken, before a paired test can say `better`."""

_FEWEST_TO_SEARCH = 8
_MOST_HELD_OUT = 100
_MOST_TO_RANK = 30
_TEST_SPLIT = "test"


@dataclass(frozen=True, slots=True)
class SearchSets:
    learn: list[Example]
    """The model that writes prompts reads these."""
    rank: list[Example]
    """These choose among its prompts."""
    held_out: list[Example]


def split(examples: Iterable[Example], seed: int) -> SearchSets:
    """A dataset's own `test` split is held out, or else 40%. Equal inputs are used once."""
    distinct: dict[bytes, Example] = {}
    for example in examples:
        if (inputs := canonical(example.inputs)) not in distinct or _is_test(example):
            distinct[inputs] = example
    every = [distinct[inputs] for inputs in sorted(distinct)]
    Random(seed).shuffle(every)
    if held_out := [each for each in every if _is_test(each)]:
        rest = [each for each in every if not _is_test(each)]
        if len(held_out) < FEWEST_HELD_OUT or len(rest) < _FEWEST_TO_SEARCH:
            raise BadInput(
                f"Too few examples to prove a prompt better: the `test` split has {len(held_out)} "
                f"and needs {FEWEST_HELD_OUT}, and the rest are {len(rest)} and need to be "
                f"{_FEWEST_TO_SEARCH}. Add examples, or split them anew. Nothing was spent."
            )
    elif len(every) < FEWEST_EXAMPLES:
        raise BadInput(
            f"Too few examples to prove a prompt better: there are {len(every)} different inputs, "
            f"and it takes {FEWEST_EXAMPLES}, so that {FEWEST_HELD_OUT} can be kept from the "
            "search. Add some, or draft them with `gradewell dataset generate`. Nothing was spent."
        )
    else:
        sides = list(zip(every, divide(every, {"out": 0.4, "in": 0.6}, seed), strict=True))
        held_out = [each for each, side in sides if side == "out"][:_MOST_HELD_OUT]
        rest = [each for each, side in sides if side == "in"]
    ranked = min(len(rest) // 2, _MOST_TO_RANK)
    return SearchSets(rest[ranked:], rest[:ranked], held_out)


def _is_test(example: Example) -> bool:
    return any(name.lower() == _TEST_SPLIT for name in example.splits)
