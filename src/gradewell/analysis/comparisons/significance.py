"""Significance tests for paired differences, and the sample size that they need."""

import math

import numpy as np

from gradewell.analysis.comparisons.pairing import Differences
from gradewell.analysis.results import Numbers
from gradewell.analysis.statistics.distributions import (
    binomial_cdf,
    normal_quantile,
    normal_tail,
    t_critical,
)
from gradewell.analysis.statistics.intervals import ALPHA, Range, chance_at_most, mean_interval
from gradewell.analysis.statistics.sequential import SequentialTest, confidence_sequence

POWER = 0.8
_MOST_FOR_EXACT = 100
_STEPS = 840
"""Sizes are rounded to this many steps, which is exact for up to eight repetitions."""


def p_value(differences: Differences, *, anytime: bool = False) -> float:
    """The two-sided p-value, at the largest that the unknown and unsure trials could make it."""
    bounds = differences.bounds
    if not bounds and (anytime or differences.unknown or differences.unsure):
        return 1.0
    if bounds and anytime:
        tests = SequentialTest(0.0, bounds[0]), SequentialTest(0.0, bounds[0])
        tests[0].add(differences.lowest)
        tests[1].add(-differences.highest)
        return min(test.p for test in tests)
    rises = differences.lowest if differences.lowest.sum() > 0 else -differences.highest
    if rises.sum() <= 0:
        return 1.0
    # If the scale has no worst value, one new crash could outweigh any gain.
    crashes = differences.after.unscored.mean(axis=1) > differences.before.unscored.mean(axis=1)
    if crashes.any() and differences.least_gains().sum() > 0:
        return 1.0
    unequal_counts = (differences.before.counts() != differences.after.counts()).any()
    return rise_p(rises, bounds[0] if bounds and unequal_counts else None)


def rise_p(rises: Numbers, floor: float | None) -> float:
    """The p-value for differences with a positive sum.

    Give their `floor` if the two sides have different numbers of repetitions. Such differences are
    skewed even for equal agents, but the sign-flip test assumes symmetry. The interval's own test
    does not, so it must agree too.
    """
    p = sign_flip_p(rises)
    return p if floor is None else max(p, min(1.0, 2 * chance_at_most(0.0, rises, floor)))


def sign_flip_p(differences: Numbers) -> float:
    """The p-value of the sign-flip permutation test. For ±1 it is McNemar's exact test."""
    changes = differences[differences != 0]
    if not len(changes):
        return 1.0
    sizes = np.abs(changes)
    if sizes.max() - sizes.min() <= 1e-9 * sizes.max():
        falls = int((changes < 0).sum())
        return _sign_test_p(falls, len(changes) - falls)
    if len(changes) > _MOST_FOR_EXACT:
        beyond = max(abs(changes.sum()) - sizes.min(), 0.0)
        return 2 * normal_tail(beyond / math.sqrt(np.square(changes).sum()))
    steps = np.maximum(np.rint(sizes / sizes.max() * _STEPS), 1).astype(np.int64)
    steps //= np.gcd.reduce(steps)
    rarer = min(steps[changes < 0].sum(), steps[changes > 0].sum())
    ways = np.zeros(rarer + 1)
    ways[0] = 1
    for step in steps[steps <= rarer].tolist():
        ways[step:] = ways[step:] + ways[:-step]
    return min(1.0, 2 * float(ways.sum()) / 2.0 ** len(steps))


def _sign_test_p(falls: int, rises: int) -> float:
    tries, rarer = falls + rises, min(falls, rises)
    if tries <= _MOST_FOR_EXACT:
        return min(1.0, 2 * sum(math.comb(tries, k) for k in range(rarer + 1)) / (1 << tries))
    return min(1.0, 2 * binomial_cdf(rarer, tries, 0.5))


def difference_interval(differences: Differences, p: float, *, anytime: bool) -> Range | None:
    """A 95% interval for the difference. It excludes zero exactly when `p` is below 5%."""
    lowest, highest, bounds = differences.lowest, differences.highest, differences.bounds
    if anytime and bounds:
        low, high = confidence_sequence(lowest, highest, bounds)
    elif interval := mean_interval(lowest, highest, np.ones(len(lowest)), bounds):
        low, high = interval
    else:
        return None
    if p >= ALPHA:
        return min(low, 0.0), max(high, 0.0)
    if low <= 0 <= high:
        # The test is more exact near zero, so it gives the nearer end (Miettinen's method).
        nearer = 1 - normal_quantile(ALPHA / 2) / normal_quantile(p / 2)
        if lowest.mean() > 0:
            low = float(lowest.mean()) * nearer
        elif highest.mean() < 0:
            high = float(highest.mean()) * nearer
    return low, high


def holm(p_values: list[float]) -> list[float]:
    """Holm's correction for multiple comparisons."""
    corrected, running = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        running = max(running, min(1.0, p_values[index] * (len(p_values) - rank)))
        corrected[index] = running
    return corrected


def examples_needed(differences: Numbers, alpha: float) -> int | None:
    """The approximate number of examples for 80% power, if the observed difference is real."""
    mean = abs(float(differences.mean()))
    root_mean_square = math.sqrt(np.square(differences).mean())
    if mean <= 1e-9 * root_mean_square:
        return None
    noise = -normal_quantile(alpha / 2) * root_mean_square
    noise += normal_quantile(POWER) * float(differences.std())
    continuity = float(np.abs(differences[differences != 0]).mean()) / mean
    needed = max((noise / mean) ** 2 + continuity, 1 - math.log2(alpha), len(differences) * 1.2)
    unit = 10 ** max(math.floor(math.log10(needed)) - 1, 0)
    return int(math.ceil(needed / unit) * unit)


def detectable_drop(differences: Numbers, alpha: float, *, pass_fail: bool) -> float | None:
    """The smallest drop that would be significant, given the observed noise.

    None if there are too few examples for any verdict.
    """
    size = len(differences)
    if _sign_test_p(size, 0) >= alpha:
        return None
    if not pass_fail:
        return t_critical(alpha, size - 1) * float(differences.std(ddof=1)) / math.sqrt(size)
    # Changes that cancel out are noise. Find how many more examples would have to break.
    rises, falls = (
        np.square(differences[side]).sum() for side in (differences > 0, differences < 0)
    )
    noise = round(min(rises, falls))
    broken = math.floor(math.sqrt(2 * noise) * 1.9)
    while _sign_test_p(noise + broken, noise) >= alpha:
        broken += 1
    return min(broken / size, 1.0)
