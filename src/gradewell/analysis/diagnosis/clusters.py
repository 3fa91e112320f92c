"""Tests an association in traces that are not independent, since some share a user or a thread.

Each cluster adds up its own evidence, so a busy user counts once. Evidence is taken in two ways:
between users, and within each user's traces, which works even if there are only a few users.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradewell.analysis.diagnosis.permutation import PERMUTATIONS
from gradewell.analysis.outcomes import Mask, Rows
from gradewell.analysis.results import Numbers
from gradewell.analysis.statistics.distributions import normal_tail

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
    for each in _evidence(shown.T.astype(np.float64), failed, clusters):
        spread = np.maximum(np.sqrt(np.square(each.shares).sum(axis=0)), 1e-6)
        observed = np.maximum(observed, each.total / spread)
        kinds.append((each.names, (each.shares / spread).astype(np.float32)))
    size, best = int(max(names.max() for names, _ in kinds)) + 1, []
    for done in range(0, PERMUTATIONS, _FLIPS_AT_ONCE):
        shape = min(_FLIPS_AT_ONCE, PERMUTATIONS - done), size
        signs = random.integers(0, 2, shape, np.int8) * 2 - 1
        draws = [signs[:, names].astype(np.float32) @ evidence for names, evidence in kinds]
        best.append(np.hstack(draws).max(axis=1))
    as_strong = PERMUTATIONS - np.sort(np.concatenate(best)).searchsorted(observed - 1e-4)
    # Flips around one dominant cluster vary too little, so the normal tail is the least p.
    p: Numbers = np.maximum((1 + as_strong) / (1 + PERMUTATIONS), [*map(normal_tail, observed)])
    return p


def difference_test(values: Numbers, is_later: Mask, clusters: Clusters) -> float:
    """The two-sided p-value for a difference in the mean of two sets of traces."""
    sign = np.sign(values[is_later].mean() - values[~is_later].mean())
    strongest = 0.0
    for each in _evidence(values[:, None], is_later, clusters):
        # With rare events, the clusters of a small set may all agree by chance.
        if (variance := max(np.square(each.shares).sum(), each.variance_if_independent[0])) > 1e-18:
            strongest = max(strongest, sign * each.total[0] / math.sqrt(variance))
    return min(1.0, 4 * normal_tail(strongest))  # two sides, and two kinds of evidence


class _Evidence(NamedTuple):
    """The covariance of each column with the outcome, as a sum over the traces."""

    total: Numbers
    names: Rows
    shares: Numbers
    """For each named cluster, how far the total falls without it (a jackknife)."""
    variance_if_independent: Numbers


def _evidence(values: Numbers, outcome: Mask, clusters: Clusters) -> Iterator[_Evidence]:
    """Between users, and then within them."""
    both, everyone = np.column_stack([values, outcome]), np.zeros(len(outcome), np.intp)
    for strata, members in ((everyone, clusters.users), (clusters.strata, clusters.parts)):
        names, sums = _sums(both, strata)
        places = names.searchsorted(strata)
        sizes = np.bincount(places)
        centred = both - (sums / sizes[:, None])[places]
        products = centred[:, :-1] * centred[:, -1:]
        names, own = _sums(centred, members)
        _, firsts, counts = np.unique(members, return_index=True, return_counts=True)
        rest = np.maximum(sizes[places[firsts]] - counts, 1)[:, None]
        shares = _sums(products, members)[1] + own[:, :-1] * own[:, -1:] / rest
        squares = np.square(centred).sum(axis=0)
        yield _Evidence(products.sum(axis=0), names, shares, squares[:-1] * squares[-1] / len(both))


def _sums(values: Numbers, members: Rows) -> tuple[Rows, Numbers]:
    order = members.argsort(kind="stable")
    names, firsts = np.unique(members[order], return_index=True)
    return names, np.add.reduceat(values[order], firsts)
