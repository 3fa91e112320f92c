import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from support.results import ERROR, MISSING, NOT_APPLICABLE, UNGRADED, results_of

from gradewell.analysis.comparisons.comparison import compare
from gradewell.analysis.comparisons.significance import holm
from gradewell.records.errors import BadInput
from gradewell.records.score import Scale


def change_of(before, after, scale=None):
    sides = (results_of(score=values, scale=scale) for values in (before, after))
    return compare(*sides).scores["score"]


def sides(fixed, broken, same):
    return [0] * fixed + [1] * (broken + same), [1] * fixed + [0] * broken + [1] * same


def test_eleven_of_fourteen_against_all_is_undecided():
    change = change_of(*sides(3, 0, 11))
    assert (change.verdict, change.p, change.fixed, change.broken) == ("undecided", 0.25, 3, 0)
    assert change.low < 0 < change.difference == pytest.approx(3 / 14)
    assert change.detectable_drop == 6 / 14
    # Six fixed and none broken is the least that decides it.
    assert 0.75 < stats.binom.sf(5, change.examples_needed, 3 / 14) < 0.95


@given(st.integers(0, 90), st.integers(0, 90), st.integers(1, 900))
def test_pass_fail_is_mcnemar_and_the_interval_agrees(fixed, broken, same):
    change = change_of(*sides(fixed, broken, same))
    assert change.p == pytest.approx(mcnemar([[same, fixed], [broken, 0]], exact=True).pvalue)
    assert (change.verdict == "better") == (change.low > 0)
    assert (change.verdict == "worse") == (change.high < 0)
    assert -1 <= change.low <= change.difference <= change.high <= 1


@given(st.lists(st.integers(-4, 4), min_size=2, max_size=9))
def test_numbers_get_the_exact_permutation_test(steps):
    expected = stats.permutation_test((steps,), np.sum, permutation_type="samples").pvalue
    assert change_of([5] * len(steps), [5 + step for step in steps]).p == pytest.approx(expected)


def test_many_numbers_come_close_to_the_paired_t_test():
    rng = np.random.default_rng(1)
    before = rng.normal(10, 3, 400)
    after = before + rng.normal(0.1, 1, 400)
    change, oracle = change_of(before.tolist(), after.tolist()), stats.ttest_rel(after, before)
    assert change.p == pytest.approx(oracle.pvalue, rel=0.1)
    assert (change.low, change.high) == pytest.approx(oracle.confidence_interval(), abs=0.01)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_matches_statsmodels(p_values):
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_more_keys_or_candidates_ask_for_more_evidence():
    before, after = sides(6, 0, 8)
    baseline = results_of(a=before, b=before)
    assert change_of(before, after).verdict == "better"
    assert compare(baseline, results_of(a=after, b=before)).scores["a"].verdict == "undecided"
    several = compare(baseline, results_of(a=after), results_of(a=before))
    assert several.as_dict()["candidates"][0]["scores"]["a"]["verdict"] == "undecided"


def test_repetitions_of_few_examples_decide_nothing():
    assert change_of([[0] * 30] * 3, [[1] * 30] * 3).p == 0.25


def test_lower_is_better_turns_the_verdict_and_not_the_difference():
    change = change_of([9.0] * 10, [7.5] * 10, Scale(lower_is_better=True))
    assert (change.verdict, change.difference, change.fixed) == ("better", -1.5, 10)


@given(st.integers(4, 14), st.integers(0, 2))
def test_a_verdict_holds_however_the_unknown_would_have_gone(fixed, broken):
    before, after = sides(fixed, broken, 5)
    change = change_of([*before, UNGRADED, 1], [*after, 1, MISSING])
    settled = [
        change_of([*before, a, 1], [*after, 1, b]) for a, b in itertools.product([0, 1], repeat=2)
    ]
    assert change.p == pytest.approx(max(each.p for each in settled))
    assert (change.verdict == "better") == all(each.verdict == "better" for each in settled)


def test_an_unknown_with_no_range_could_be_anything():
    assert change_of([2.0] * 20, [3.0] * 19 + [UNGRADED]).verdict == "undecided"


def test_an_error_breaks_an_example_and_not_applicable_leaves_it_out():
    change = change_of([1, 1, 1], [1, ERROR, NOT_APPLICABLE])
    assert (change.pairs, change.broken_examples) == (2, ["e1"])


def test_examples_pair_by_content_and_the_rest_are_counted():
    baseline = results_of(ok=[1, 0, 0, 1], contents=["a", "b", "b", "gone"])
    candidate = results_of(ok=[0, 1, 1, 1, 0], other=[1] * 5, contents=["new", "b", "b", "b", "a"])
    shown = json.loads(json.dumps(compare(baseline, candidate).as_dict(), allow_nan=False))
    assert (shown["pairs"], shown["only_in_baseline"], shown["only_in_candidate"]) == (3, 1, 2)
    assert (shown["scores"]["ok"]["fixed"], shown["scores"]["ok"]["broken"]) == (2, 1)
    assert "datasets differ" in shown["notes"][0] and "`other`" in shown["notes"][1]


def test_no_pair_is_bad_input():
    with pytest.raises(BadInput, match="no example in common"):
        compare(results_of(ok=[1], contents=["a"]), results_of(ok=[1], contents=["b"]))
