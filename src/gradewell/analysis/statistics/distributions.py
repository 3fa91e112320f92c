"""The few distribution functions that the statistics need."""

import math
from collections.abc import Callable
from functools import lru_cache

_TINY = 1e-300


def beta_cdf(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, by its continued fraction (Lentz's method)."""
    if x <= 0 or x >= 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - _beta_lower_tail(1 - x, b, a)
    return _beta_lower_tail(x, a, b)


def _beta_lower_tail(x: float, a: float, b: float) -> float:
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / a
    if front == 0:
        return 0.0
    c, d = 1.0, 1 / ((1 - (a + b) * x / (a + 1)) or _TINY)
    fraction = d
    for m in range(1, 100_000):
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        for term in (even, odd):
            d = 1 / ((1 + term * d) or _TINY)
            c = (1 + term / c) or _TINY
            fraction *= c * d
        if abs(c * d - 1) < 1e-14:
            break
    return front * fraction


@lru_cache(maxsize=4096)  # the small groups of a breakdown have the same counts
def beta_quantile(q: float, a: float, b: float) -> float:
    if min(a, b) > 1e8:  # Practically normal, and the fraction would converge slowly.
        mean = a / (a + b)
        return mean + normal_quantile(q) * math.sqrt(mean * (1 - mean) / (a + b + 1))
    return boundary(lambda x: beta_cdf(x, a, b) >= q, 0.0, 1.0)


def normal_tail(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


def normal_quantile(q: float) -> float:
    return boundary(lambda z: normal_tail(-z) >= q, -40.0, 40.0)


def t_critical(alpha: float, degrees: float) -> float:
    """The two-sided critical value of Student's t at level `alpha`."""
    share = beta_quantile(1 - alpha, 0.5, degrees / 2)
    return math.sqrt(degrees * share / (1 - share))


def binomial_cdf(successes: int, tries: int, rate: float) -> float:
    if successes < 0 or successes >= tries:
        return float(successes >= tries)
    return beta_cdf(1 - rate, tries - successes, successes + 1)


def boundary(holds: Callable[[float], bool], low: float, high: float, steps: int = 46) -> float:
    """Bisect to the point where `holds` changes from false (at `low`) to true (at `high`)."""
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return (low + high) / 2
