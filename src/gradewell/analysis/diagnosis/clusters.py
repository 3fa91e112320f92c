"""Tests an association in traces that are not independent, since some share a user or a thread.

Each cluster adds up its own evidence, so a busy user counts once. Evidence is taken in two ways:
between users, and within each user's traces, which works even if there are only a few users.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradewell.analysis.diagnosis.permutation import PERMUTATIONS
from gradewell.analysis.outcomes import Mask, Rows
from gradewell.analysis.results import Numbers

_MANY_THREADS = 10
"""With fewer, the threads of a user are tied together by their common mean."""
_FLIPS_AT_ONCE = 250


@dataclass(frozen=True, slots=True)
class Clusters:
    """Numbers for each trace. One that names no user is a user of its own, with its thread."""

    users: Rows
    strata: Rows
    """As `users`, but all traces with no user share one."""
    parts: Rows
    """As `users`, but each thread of a user with many has its own."""

    @classmethod
    def of(cls, users: Sequence[str | None], threads: Sequence[str | None]) -> "Clusters":
        numbers: dict[object, int] = {}

        def numbered(keys: Sequence[object]) -> Rows:
            return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)

        strata = numbered([("user", each) for each in users])
        talks = numbered([(users[at], each or at) for at, each in enumerate(threads)])
        is_named = np.array([each is not None for each in users], bool)
        sizes = np.bincount(strata[np.unique(talks, return_index=True)[1]])
        is_split = ~is_named | (sizes[strata] >= _MANY_THREADS)
        return cls(np.where(is_named, strata, talks), strata, np.where(is_split, talks, strata))

    def take(self, chosen: Mask) -> "Clusters":
        return Clusters(self.users[chosen], self.strata[chosen], self.parts[chosen])

    @property
    def are_independent(self) -> bool:
        return len(np.unique(self.users)) == len(self.users)


def clustered_test(shown: Mask, failed: Mask, clusters: Clusters) -> Numbers:
    """Each pattern's one-sided p-value, corrected for all patterns (a wild cluster bootstrap).

    The signs of the clusters' evidence are flipped at random, and each pattern is compared with
    the strongest pattern of each draw.
    """
    random, observed = np.random.default_rng(0), np.full(len(shown), -np.inf)
    kinds = []
    for values, outcome, members in _centred(shown.T.astype(np.float32), failed, clusters):
        names, evidence = _sums(values * outcome[:, None], members)
        evidence /= np.maximum(np.sqrt(np.square(evidence).sum(axis=0)), 1e-6)
        observed = np.maximum(observed, evidence.sum(axis=0))
        kinds.append((names, evidence.astype(np.float32)))
    size, best = int(max(names.max() for names, _ in kinds)) + 1, []
    for done in range(0, PERMUTATIONS, _FLIPS_AT_ONCE):
        shape = min(_FLIPS_AT_ONCE, PERMUTATIONS - done), size
        signs = random.integers(0, 2, shape, np.int8) * 2 - 1
        draws = [signs[:, names].astype(np.float32) @ evidence for names, evidence in kinds]
        best.append(np.hstack(draws).max(axis=1))
    as_strong = PERMUTATIONS - np.sort(np.concatenate(best)).searchsorted(observed - 1e-4)
    return (1 + as_strong) / (1 + PERMUTATIONS)


def difference_test(values: Numbers, is_later: Mask, clusters: Clusters) -> float:
    """The two-sided p-value for a difference in the mean of two sets of traces."""
    sign = np.sign(values[is_later].mean() - values[~is_later].mean())
    strongest = 0.0
    for centred, side, members in _centred(values[:, None], is_later, clusters):
        evidence = _sums(centred[:, 0] * side, members)[1]
        # With rare events, the clusters of a small set may all agree by chance.
        if_independent = np.square(centred).mean() * np.square(side).sum()
        if (variance := max(np.square(evidence).sum(), if_independent)) > 1e-12:
            strongest = max(strongest, sign * evidence.sum() / math.sqrt(variance))
    return min(1.0, 2 * math.erfc(strongest / math.sqrt(2)))


def _centred(
    values: NDArray[Any], outcome: Mask, clusters: Clusters
) -> list[tuple[Numbers, Numbers, Rows]]:
    """Values and outcomes less their means, with their clusters: overall, and within users."""
    both = np.column_stack([values, outcome])
    names, sums = _sums(both, clusters.strata)
    places = names.searchsorted(clusters.strata)
    overall = both - both.mean(axis=0)
    within = both - (sums / np.bincount(places)[:, None])[places]
    sides = (overall, clusters.users), (within, clusters.parts)
    return [(each[:, :-1], each[:, -1], members) for each, members in sides]


def _sums(values: Numbers, members: Rows) -> tuple[Rows, Numbers]:
    order = members.argsort(kind="stable")
    names, firsts = np.unique(members[order], return_index=True)
    return names, np.add.reduceat(values[order], firsts)
