"""One-to-one matching of expected calls with actual calls. Both are given as indexes."""

from collections.abc import Callable, Iterable, Sequence

Fits = Callable[[int, int], bool]
"""Whether an expectation is met by a call."""


def best_pairs(expectations: Iterable[int], calls: Sequence[int], fits: Fits) -> dict[int, int]:
    """A maximum bipartite matching, as the expectation that each matched call meets."""
    pairs: dict[int, int] = {}
    for expectation in expectations:
        _add(expectation, calls, fits, pairs)
    return pairs


def met_in_order(count: int, steps: Iterable[Sequence[int]], fits: Fits) -> int:
    """How many of the first expectations are met in order. Calls in one step have no order.

    Greedy matching is optimal: meeting more in one step never harms a later step.
    """
    met = 0
    for calls in steps:
        pairs: dict[int, int] = {}
        while met < count and _add(met, calls, fits, pairs):
            met += 1
    return met


def _add(expectation: int, calls: Sequence[int], fits: Fits, pairs: dict[int, int]) -> bool:
    """Match one more expectation, moving earlier ones to other calls if that frees a call.

    This is a breadth-first search for an augmenting path.
    """
    reached_from: dict[int, int | None] = {}
    queue: list[int | None] = [None]
    for held in queue:
        seeker = expectation if held is None else pairs[held]
        for call in calls:
            if call in reached_from or not fits(seeker, call):
                continue
            reached_from[call] = held
            if call in pairs:
                queue.append(call)
                continue
            while (earlier := reached_from[call]) is not None:
                pairs[call], call = pairs[earlier], earlier
            pairs[call] = expectation
            return True
    return False
