"""A permutation test of patterns in failures, corrected for the number of patterns.

The outcomes are shuffled many times, and each pattern is compared with the strongest pattern of
each shuffle (Westfall and Young). Unlike Holm's correction, this loses no power for patterns that
overlap or are very rare, so it can find a pattern in only 14 trials.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gradewell.analysis.outcomes import Mask, Rows
from gradewell.analysis.results import Numbers
from gradewell.analysis.statistics.intervals import ALPHA

PERMUTATIONS = 1999
_CELLS_AT_ONCE = 1_000_000


def permutation_test(
    shown: Mask, failed: Mask, groups: Rows, penalties: Numbers
) -> tuple[Numbers, Numbers]:
    """Each pattern's strength, and its p-value corrected for all of them.

    Strength is -log of Fisher's one-sided p, minus the pattern's penalty.
    """
    size, failures = len(failed), int(failed.sum())
    supports, hits = shown.sum(axis=1), (shown & failed).sum(axis=1)
    log_factorials = np.concatenate([[0.0], np.log(np.arange(1, size + 1)).cumsum()])
    tails = {n: _fisher_tail(n, failures, size, log_factorials) for n in set(supports.tolist())}
    plain = np.array([tails[n][hit] for n, hit in zip(supports, hits, strict=True)])
    repeated = len(set(groups.tolist())) < size
    if not repeated and plain.max() < -np.log(ALPHA):
        return plain - penalties, np.ones(len(shown))

    columns = shown.T.astype(np.float32)
    counts = np.vstack([hits, *(shuffles @ columns for shuffles in _permutations(failed, groups))])
    if repeated:
        counts = _as_if_independent(counts, supports, failures, size)
    strengths = np.column_stack(
        [np.interp(counts[:, j], np.arange(n + 1), tails[n]) for j, n in enumerate(supports)]
    )
    strengths -= penalties
    best = np.sort(strengths.max(axis=1))
    return strengths[0], (len(best) - best.searchsorted(strengths[0] - 1e-9)) / len(best)


def _fisher_tail(support: int, failures: int, size: int, log_factorials: Numbers) -> Numbers:
    """For each count: -log of the chance that at least that many of `support` trials fail."""

    def log_choose(whole: int, part: Rows | int) -> Numbers:
        ways: Numbers = log_factorials[whole] - log_factorials[part] - log_factorials[whole - part]
        return ways

    least, most = max(0, support + failures - size), min(support, failures)
    hits = np.arange(least, most + 1)
    ways = log_choose(failures, hits) + log_choose(size - failures, support - hits)
    tail = log_choose(size, support) - np.logaddexp.accumulate(ways[::-1])[::-1]
    return np.concatenate([np.zeros(least), tail, np.full(support - most, tail[-1])])


def _permutations(failed: Mask, groups: Rows) -> Iterator[NDArray[np.float32]]:
    """Shuffle outcomes between tasks with equal repetitions, so that a hard task counts once."""
    random = np.random.default_rng(0)
    order = np.argsort(groups, kind="stable")
    tries = np.bincount(groups)[groups[order]]
    blocks = [order[tries == each].reshape(-1, each) for each in sorted(set(tries.tolist()))]
    at_once = max(1, _CELLS_AT_ONCE // len(failed))
    for done in range(0, PERMUTATIONS, at_once):
        shuffled = np.empty((min(at_once, PERMUTATIONS - done), len(failed)), np.float32)
        for block in blocks:
            tasks = random.permuted(np.tile(np.arange(len(block)), (len(shuffled), 1)), axis=1)
            outcomes = failed[block][tasks]
            shuffled[:, block] = (
                random.permuted(outcomes, axis=2) if block.shape[1] > 1 else outcomes
            )
        yield shuffled


def _as_if_independent(counts: Numbers, supports: Rows, failures: int, size: int) -> Numbers:
    """Rescale each pattern's counts to the variance that independent trials would give.

    Patterns of whole tasks vary more, and would otherwise hide the other patterns.
    """
    mean = supports * failures / size
    spread = np.sqrt(mean * (1 - failures / size) * (size - supports) / (size - 1))
    scaled: Numbers = (counts - counts.mean(axis=0)) / np.maximum(counts.std(axis=0), 1e-9)
    return mean + scaled * spread
