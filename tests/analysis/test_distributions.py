import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gradewell.analysis.statistics.distributions import (
    beta_quantile,
    binomial_cdf,
    normal_quantile,
    t_critical,
)

shapes = st.floats(0.5, 1e6)


@given(st.sampled_from([0.025, 0.5, 0.975]), shapes, shapes)
def test_beta_quantiles_match_scipy(q, a, b):
    assert beta_quantile(q, a, b) == pytest.approx(stats.beta.ppf(q, a, b), abs=1e-8)


@given(st.integers(1, 10**6), st.sampled_from([0.05, 0.003]))
def test_student_and_normal_match_scipy(degrees, alpha):
    assert t_critical(alpha, degrees) == pytest.approx(stats.t.isf(alpha / 2, degrees), rel=1e-5)
    assert normal_quantile(alpha) == pytest.approx(stats.norm.ppf(alpha))


@given(st.integers(-1, 300), st.integers(1, 300), st.sampled_from([0.0, 0.03, 0.5, 0.9, 1.0]))
def test_binomial_matches_scipy(successes, tries, rate):
    expected = stats.binom.cdf(successes, tries, rate)
    assert binomial_cdf(successes, tries, rate) == pytest.approx(expected, abs=1e-10)
