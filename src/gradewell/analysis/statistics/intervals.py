"""95% confidence intervals for a mean. Each value is the mean of one example's repetitions."""

import math
from dataclasses import dataclass

import numpy as np

from gradewell.analysis.results import Numbers
from gradewell.analysis.statistics.distributions import beta_cdf, beta_quantile, t_critical

ALPHA = 0.05

Range = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value with its 95% interval. None means undefined."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None


def mean_interval(
    lowest: Numbers, highest: Numbers, weights: Numbers, bounds: Range | None
) -> Range | None:
    """An interval for the weighted mean of values that each lie between `lowest` and `highest`.

    With no `bounds` it is approximate, and undefined for a single example.
    """
    if len(weights) < (1 if bounds else 2):
        return None
    if bounds:
        low = _lower_limit(lowest, weights, bounds[0])
        return low, 0.0 - _lower_limit(-highest, weights, -bounds[1])
    return _approximate_limit(lowest, weights), 0.0 - _approximate_limit(-highest, weights)


def chance_at_most(mean: float, values: Numbers, floor: float) -> float:
    """The one-sided p-value for a true mean of at most `mean`, by the interval's method."""
    span = float(values.max()) - floor
    return beta_cdf(
        (mean - floor) / span, *_beta_shape((values - floor) / span, np.ones_like(values))
    )


def _lower_limit(values: Numbers, weights: Numbers, floor: float) -> float:
    span = float(values.max()) - floor
    if span <= 0:
        return floor
    return floor + span * beta_quantile(ALPHA / 2, *_beta_shape((values - floor) / span, weights))


def _beta_shape(shares: Numbers, weights: Numbers) -> tuple[float, float]:
    """The parameters of the beta distribution that gives the lower limit (Gaffke's bound).

    One extra example with a score of 0 is added. The beta distribution then has the mean and
    variance of the Dirichlet-weighted average. For zeros and ones, this is exactly Clopper-Pearson.
    """
    shares = np.append(shares, 0.0)
    mean, variance = _mean_and_variance(shares, np.append(weights, weights.mean()))
    effective_size = mean * (1 - mean) / (variance * len(shares) / (len(shares) + 1)) - 1
    effective_size = max(effective_size, 0.01)
    return mean * effective_size, (1 - mean) * effective_size


def _approximate_limit(values: Numbers, weights: Numbers) -> float:
    """The lower limit by Student's t, or a lower one if the values have a long lower tail."""
    mean, variance = _mean_and_variance(values, weights)
    size = len(values)
    student = mean - t_critical(ALPHA, size - 1) * math.sqrt(variance * size / (size - 1))
    return min(student, _lower_limit(values, weights, float(values.min())))


def _mean_and_variance(values: Numbers, weights: Numbers) -> tuple[float, float]:
    """The weighted mean, and the variance of that mean."""
    total = float(weights.sum())
    mean = float((values * weights).sum()) / total
    return mean, float(np.square((values - mean) * weights).sum()) / total**2
