"""Tests whether a pattern among failures could be chance, given how many were tried.

The outcomes are dealt out again at random, and each pattern is held against the strongest of every
deal (Westfall and Young). Unlike Holm's correction, that charges nothing for patterns that overlap
or are too rare to stand out, so 14 trials can still show one.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gradewell.analysis.outcomes import Mask, Rows
from gradewell.analysis.results import Numbers
from gradewell.analysis.statistics.intervals import ALPHA

DEALS = 1999
_CELLS_AT_ONCE = 1_000_000


def weigh(shown: Mask, failed: Mask, groups: Rows, handicaps: Numbers) -> tuple[Numbers, Numbers]:
    """Each pattern's strength, and its p-value corrected for all of them.

    Strength is -log of Fisher's one-sided p, less the pattern's handicap.
    """
    size, failures = len(failed), int(failed.sum())
    supports, hits = shown.sum(axis=1), (shown & failed).sum(axis=1)
    log_factorials = np.concatenate([[0.0], np.log(np.arange(1, size + 1)).cumsum()])
    tails = {n: _surprise(n, failures, size, log_factorials) for n in set(supports.tolist())}
    plain = np.array([tails[n][hit] for n, hit in zip(supports, hits, strict=True)])
    repeated = len(set(groups.tolist())) < size
    if not repeated and plain.max() < -np.log(ALPHA):
        return plain - handicaps, np.ones(len(shown))

    columns = shown.T.astype(np.float32)
    counts = np.vstack([hits, *(deals @ columns for deals in _deals(failed, groups))])
    if repeated:
        counts = _as_if_independent(counts, supports, failures, size)
    strengths = np.column_stack(
        [np.interp(counts[:, j], np.arange(n + 1), tails[n]) for j, n in enumerate(supports)]
    )
    strengths -= handicaps
    best = np.sort(strengths.max(axis=1))
    return strengths[0], (len(best) - best.searchsorted(strengths[0] - 1e-9)) / len(best)


def _surprise(support: int, failures: int, size: int, log_factorials: Numbers) -> Numbers:
    """By count: -log of the chance that at least so many of `support` trials are failures."""

    def log_choose(whole: int, part: Rows | int) -> Numbers:
        ways: Numbers = log_factorials[whole] - log_factorials[part] - log_factorials[whole - part]
        return ways

    least, most = max(0, support + failures - size), min(support, failures)
    hits = np.arange(least, most + 1)
    ways = log_choose(failures, hits) + log_choose(size - failures, support - hits)
    tail = log_choose(size, support) - np.logaddexp.accumulate(ways[::-1])[::-1]
    return np.concatenate([np.zeros(least), tail, np.full(support - most, tail[-1])])


def _deals(failed: Mask, groups: Rows) -> Iterator[NDArray[np.float32]]:
    """Tasks with equally many tries swap outcomes whole, so a hard task stays one event."""
    random = np.random.default_rng(0)
    order = np.argsort(groups, kind="stable")
    tries = np.bincount(groups)[groups[order]]
    blocks = [order[tries == each].reshape(-1, each) for each in sorted(set(tries.tolist()))]
    at_once = max(1, _CELLS_AT_ONCE // len(failed))
    for done in range(0, DEALS, at_once):
        dealt = np.empty((min(at_once, DEALS - done), len(failed)), np.float32)
        for block in blocks:
            tasks = random.permuted(np.tile(np.arange(len(block)), (len(dealt), 1)), axis=1)
            outcomes = failed[block][tasks]
            dealt[:, block] = random.permuted(outcomes, axis=2) if block.shape[1] > 1 else outcomes
        yield dealt


def _as_if_independent(counts: Numbers, supports: Rows, failures: int, size: int) -> Numbers:
    """Rescales each pattern's counts to the spread that independent trials would give them.

    Otherwise patterns that hold for whole tasks, which swing wider, would drown the others.
    """
    mean = supports * failures / size
    spread = np.sqrt(mean * (1 - failures / size) * (size - supports) / (size - 1))
    scaled: Numbers = (counts - counts.mean(axis=0)) / np.maximum(counts.std(axis=0), 1e-9)
    return mean + scaled * spread
