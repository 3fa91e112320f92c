import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import proportion_confint
from support.results import ERROR, MISSING, NOT_APPLICABLE, PAUSED, SKIPPED, UNGRADED, results_of

from gradewell.analysis.summaries.breakdown import break_down
from gradewell.analysis.summaries.summary import failing_cells, summarize
from gradewell.records.annotation import Annotation
from gradewell.records.errors import BadInput
from gradewell.records.score import Scale


def score_of(values, scale=None):
    return summarize(results_of(score=values, scale=scale)).scores["score"]


@given(st.integers(0, 400), st.integers(1, 400), st.booleans())
def test_pass_fail_is_clopper_pearson(some, others, swap):
    passed, failed = (others, some) if swap else (some, others)
    score = score_of([1] * passed + [0] * failed)
    expected = proportion_confint(passed, passed + failed, method="beta")
    assert (score.low, score.high) == pytest.approx(expected, abs=1e-9)
    assert (score.kind, score.passed, score.approximate) == ("pass_fail", passed, False)


def test_repetitions_that_always_agree_add_nothing():
    once, often = score_of([1] * 11 + [0] * 3), score_of([[1] * 9] * 11 + [[0] * 9] * 3)
    assert (often.low, often.high) == pytest.approx((once.low, once.high))
    assert often.graded == 126


def test_a_trial_with_no_answer_gets_the_worst_score():
    summary = summarize(results_of(ok=[1, 1, ERROR, PAUSED], size=[2.0, 4.0, ERROR, PAUSED]))
    ok, size = summary.scores.values()
    assert (ok.mean, ok.graded, ok.left_out) == (0.5, 4, 0)
    assert (size.mean, size.graded, size.left_out) == (1.5, 4, 0)
    assert size.mean_of_answers == 3
    assert (summary.trials, summary.errors, summary.paused, summary.complete) == (4, 1, 1, True)
    assert (summary.quality.completion_rate, summary.stability.error_rate) == (0.5, 0.25)


def test_an_error_is_the_bad_value_where_lower_is_better():
    score = score_of([0, 0, 0, ERROR], Scale(lower_is_better=True))
    assert (score.mean, score.passed) == (0.25, 3)


def test_ungraded_missing_and_not_applicable_are_counted_apart():
    summary = summarize(results_of(ok=[1, 0, UNGRADED, MISSING, NOT_APPLICABLE, SKIPPED]))
    score = summary.scores["ok"]
    assert (score.mean, score.graded, score.ungraded, score.not_applicable) == (0.5, 2, 1, 1)
    assert (summary.trials, summary.planned, summary.missing, summary.complete) == (4, 5, 1, False)


@given(st.lists(st.lists(st.sampled_from([0, 1]), min_size=2, max_size=2), min_size=1, max_size=9))
def test_the_interval_holds_however_the_unknown_would_have_gone(known):
    open_ended = score_of([*known, [UNGRADED, 1], [MISSING, MISSING]])
    for a, b, c in itertools.product([0, 1], repeat=3):
        settled = score_of([*known, [a, 1], [b, c]])
        assert open_ended.low - 1e-9 <= settled.low <= settled.high <= open_ended.high + 1e-9


def test_an_unbounded_score_is_approximate_and_no_narrower_than_student():
    values = np.random.default_rng(0).normal(50, 9, 40)
    score = score_of(values.tolist())
    low, high = stats.t.interval(0.95, 39, values.mean(), stats.sem(values))
    assert score.approximate
    assert score.low <= low + 1e-6 and score.high >= high - 1e-6
    assert score.high - score.low < 1.25 * (high - low)  # It allows for skew.


def test_equal_values_in_a_range_do_not_give_a_point():
    score = score_of([5] * 14, Scale("number", (1, 5)))
    assert (score.low, score.high) == pytest.approx((1 + 4 * 0.025 ** (1 / 14), 5))


def test_undefined_figures_are_null_in_json():
    summary = summarize(results_of(a=[UNGRADED], b=[7.5], c=["spam"]))
    scores = json.loads(json.dumps(summary.as_dict(), allow_nan=False))["scores"]
    assert [scores[key]["mean"] for key in "abc"] == [None, 7.5, None]
    assert scores["b"]["low"] is None and scores["c"]["counts"] == {"spam": 1}


@given(st.lists(st.lists(st.booleans(), min_size=4, max_size=4), min_size=1, max_size=8))
def test_pass_rates_are_means_over_every_subset(rows):
    score = score_of(rows)
    for k in range(1, 5):
        subsets = [each for row in rows for each in itertools.combinations(row, k)]
        assert score.pass_all[k - 1] == pytest.approx(np.mean([all(each) for each in subsets]))
        assert score.pass_any[k - 1] == pytest.approx(np.mean([any(each) for each in subsets]))
    assert score.flaky == [f"e{index}" for index, row in enumerate(rows) if len(set(row)) == 2]


def test_classification_has_figures_for_each_class():
    pairs = [("a", "a"), ("a", "a"), ("a", "b"), ("b", "b"), ("c", "b")]
    results = results_of(kind=[x == y for x, y in pairs], scale=Scale("classification"))
    column = results.columns["kind"]
    for row, (expected, predicted) in enumerate(pairs):
        column.expected_classes[row, 0], column.classes[row, 0] = expected, predicted
    score = summarize(results).scores["kind"]
    assert score.mean == 0.6
    assert score.confusion == {"a": {"a": 2, "b": 1}, "b": {"b": 1}, "c": {"b": 1}}
    b, c = score.per_class["b"], score.per_class["c"]
    assert (b.precision, b.recall, b.f1) == (1 / 3, 1.0, 0.5)
    assert (c.precision, c.recall, c.f1) == (None, 0.0, 0.0)


def test_metrics_keep_an_unknown_price_unknown_and_labels_out_of_the_mean():
    results = results_of(ok=[1, 1, ERROR])
    for name, values in {
        "latency": [1, 2, 9],
        "cost": [0.5, np.nan, np.nan],
        "unpriced_calls": [0, 1, 0],
        "tool_errors": [2, 0, 1],
    }.items():
        results.measures[name] = np.array(values, float)[:, None]
    results.labels = [((0, 0), Annotation("", 0))]
    summary = summarize(results)
    assert summary.efficiency.latency.p95 == pytest.approx(np.percentile([1, 2, 9], 95))
    assert (summary.efficiency.cost, summary.efficiency.known_cost) == (None, 0.5)
    assert (summary.stability.tool_errors, summary.stability.recovered_tool_errors) == (3, 2)
    assert (summary.quality.feedback[""].mean, summary.scores["ok"].passed) == (0, 2)


def test_a_stopped_run_counts_only_its_finished_start():
    start = [1, 0] * 20
    summary = summarize(results_of(ok=[*start, MISSING, 1, 1, MISSING], state="stopped_early"))
    score = summary.scores["ok"]
    assert (summary.complete, score.graded, score.mean) == (True, 40, 0.5)
    assert score.low < score_of(start).low


def test_failing_cells_name_each_example_once():
    results = results_of(ok=[[1, 1], [1, 0], [ERROR, 0], [MISSING, 1], [1, UNGRADED], [0, 0]])
    assert failing_cells(results, 3) == [(1, 1), (2, 0), (4, 1)]


def test_a_breakdown_puts_the_weakest_group_first():
    metadata = [{"source": "faq"}, {"source": ["faq", "휴가"]}, {"source": "휴가"}, {}]
    results = results_of(ok=[1, 0, ERROR, 1], metadata=metadata)
    groups = break_down(results, "source").groups
    means = [(name, group.scores["ok"].mean) for name, group in groups.items()]
    assert means == [("휴가", 0), ("faq", 0.5), ("(none)", 1)]
    with pytest.raises(BadInput, match="Did you mean `source`"):
        break_down(results, "sorce")
