from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact
from support import planted
from support.results import ERROR, MISSING, UNGRADED, results_of

from gradewell.analysis.diagnosis.failures import rows_to_read, split_trials
from gradewell.analysis.diagnosis.permutation import permutation_test
from gradewell.records.errors import BadInput
from gradewell.records.score import Scale


@pytest.mark.parametrize("cause", planted.CAUSES)
def test_a_planted_cause_comes_first(cause):
    assert planted.names(planted.findings_in(planted.planted_run(Random(cause), cause)), cause)


def test_three_failures_in_fourteen_are_enough():
    for seed in range(10):
        [finding] = planted.findings_in(planted.tutorial_run(Random(seed)))
        assert finding.summary == "3 of 3 failures called no tool; 0 of 11 passes did"


def test_two_causes_are_two_findings_and_their_symptoms_are_merged():
    random = Random(0)
    plan = [{"empty retrieval", "refusal"}] * 12 + [{"loop"}] * 8 + [set()] * 60
    rows = [planted.graded(planted.row_of(random, n, q), not q) for n, q in enumerate(plan)]
    first, second = planted.findings_in(rows)
    assert (first.kind, first.failures) == ("empty_retrieval", 12)
    assert (second.kind, second.failures) == ("loop", 8)
    assert any("12 of 20 failures refused" in sentence for sentence in first.also)


def test_a_merged_pattern_is_not_told_again_for_the_few_failures_that_are_left():
    plan = [{"wrong retrieval", "refusal"}] * 40 + [{"refusal"}] * 4 + [set()] * 40
    rows = [planted.graded(planted.row_of(Random(n), n, q), not q) for n, q in enumerate(plan)]
    assert len(planted.findings_in(rows)) == 1


@pytest.mark.parametrize(("tasks", "tries"), [(60, 1), (12, 5)])
def test_hundreds_of_patterns_make_no_finding_of_noise(tasks, tries):
    random, found = np.random.default_rng(0), 0
    groups = np.repeat(np.arange(tasks), tries)
    for _ in range(50):
        shown = (random.random((150, tasks)) < 0.25)[:, groups]
        failed = random.random(len(groups)) < random.beta(0.2, 0.4, tasks)[groups]
        found += permutation_test(shown, failed, groups, np.zeros(150))[1].min() < 0.05
    assert found <= 6


def test_repeating_two_hard_examples_proves_nothing():
    def run(examples, repetitions, hard):
        return [
            planted.graded(
                planted.row_of(Random(0), n, {"slice"} if n < hard else set()), n >= hard
            )
            for n in range(10, 10 + examples)
            for _ in range(repetitions)
        ]

    assert planted.findings_in(run(6, 10, hard=12)) == []
    assert planted.findings_in(run(60, 1, hard=30))[0].failures == 20


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2, max_size=60))
def test_strength_is_fishers_exact_test(trials):
    shown, failed = np.array(trials).T
    table = [[(a & b).sum() for b in (failed, ~failed)] for a in (shown, ~shown)]
    [strength], _ = permutation_test(shown[None], failed, np.arange(len(trials)), np.zeros(1))
    assert np.exp(-strength) == pytest.approx(fisher_exact(table, alternative="greater").pvalue)


@pytest.mark.parametrize(
    ("values", "scale", "rule", "sides"),
    [
        ([1, 0, ERROR, UNGRADED, MISSING], None, "failed `s`", "PFF--"),
        ([1, 0], Scale(lower_is_better=True), "failed `s`", "FP"),
        ([1, 3, 5, ERROR], Scale(range=(1, 5)), "scored under 3 on `s`", "FPPF"),
        ([2, 4, 9], Scale(lower_is_better=True), "scored over 4 on `s`", "PPF"),
        ([2, 2, 2, 7], None, "scored under 7 on `s`", "FFFP"),
    ],
)
def test_what_counts_as_a_failure(values, scale, rule, sides):
    division = split_trials(results_of(s=values, scale=scale))
    marks = np.where(division.failed, "F", np.where(division.passed, "P", "-"))
    assert (division.rule, "".join(marks[:, 0])) == (rule, sides)


def test_the_key():
    results = results_of(tone=["a", "b"], length=[3, 9], safe=[1, 1], right=[1, 0])
    assert split_trials(results).key == "right"
    with pytest.raises(BadInput, match="Did you mean `right`"):
        split_trials(results, "rihgt")
    with pytest.raises(BadInput, match="are names"):
        split_trials(results, "tone")


def test_a_sample_keeps_rare_failures():
    values = np.ones((50_000, 2))
    values[::1000, 1] = 0
    division = split_trials(results_of(s=values))
    rows = rows_to_read(division, 300)
    assert (len(rows), division.failed[rows].sum()) == (150, 50)
