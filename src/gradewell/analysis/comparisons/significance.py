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
from gradewell.analysis.statistics.sequential import Bet, confidence_sequence

POWER = 0.8
_MOST_FOR_EXACT = 100
_STEPS = 840
"""Sizes are rounded to this many steps, which is exact for up to eight repetitions."""


def p_value(differences: Differences, *, anytime: bool = False) -> float:
    """Two-sided, and the largest that the unknown and unsure trials could make it."""
    bounds = differences.bounds
    if not bounds and (anytime or differences.unknown or differences.unsure):
        return 1.0
    if bounds and anytime:
        bets = Bet(0.0, bounds[0]), Bet(0.0, bounds[0])
        bets[0].add(differences.lowest)
        bets[1].add(-differences.highest)
        return min(bet.p for bet in bets)
    rises = differences.lowest if differences.lowest.sum() > 0 else -differences.highest
    if rises.sum() <= 0:
        return 1.0
    # A new crash that no value stands for could outweigh any gain.
    crashes = differences.after.unscored.mean(axis=1) > differences.before.unscored.mean(axis=1)
    if crashes.any() and differences.least_gains().sum() > 0:
        return 1.0
    lopsided = (differences.before.counts() != differences.after.counts()).any()
    return rise_p(rises, bounds[0] if bounds and lopsided else None)


def rise_p(rises: Numbers, floor: float | None) -> float:
    """For differences with a positive sum. Give their `floor` if the sides' repetitions differ.

    A mean of many repetitions less a single trial is lopsided even for equal agents, which
    flipping signs does not allow for. The interval's own test does.
    """
    p = sign_flip_p(rises)
    return p if floor is None else max(p, min(1.0, 2 * chance_at_most(0.0, rises, floor)))


def sign_flip_p(differences: Numbers) -> float:
    """The share of sign flips whose sum is as far from zero. For ±1 it is McNemar's exact test."""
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
    """A 95% interval that leaves out zero exactly when `p` is under 5%."""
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
        # The test is the sharper of the two at zero, so the near end is taken from it (Miettinen).
        nearer = 1 - normal_quantile(ALPHA / 2) / normal_quantile(p / 2)
        if lowest.mean() > 0:
            low = float(lowest.mean()) * nearer
        elif highest.mean() < 0:
            high = float(highest.mean()) * nearer
    return low, high


def holm(p_values: list[float]) -> list[float]:
    """Each p-value raised to allow for the others (Holm)."""
    corrected, running = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        running = max(running, min(1.0, p_values[index] * (len(p_values) - rank)))
        corrected[index] = running
    return corrected


def examples_needed(differences: Numbers, alpha: float) -> int | None:
    """About how many examples would decide it four times in five, if the difference is as seen."""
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
    """The smallest drop that would be called worse, amid as much noise as was seen.

    None if the examples are too few for any verdict.
    """
    size = len(differences)
    if _sign_test_p(size, 0) >= alpha:
        return None
    if not pass_fail:
        return t_critical(alpha, size - 1) * float(differences.std(ddof=1)) / math.sqrt(size)
    # Changes that cancel out are noise; of the rest, find how few would have to break.
    rises, falls = (
        np.square(differences[side]).sum() for side in (differences > 0, differences < 0)
    )
    noise = round(min(rises, falls))
    broken = math.floor(math.sqrt(2 * noise) * 1.9)
    while _sign_test_p(noise + broken, noise) >= alpha:
        broken += 1
    return min(broken / size, 1.0)
