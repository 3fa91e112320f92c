"""Short runs of the simulations in benchmarks/simulations.py."""

import numpy as np
import pytest
from support import simulations as sim

from gradewell.analysis.summaries.summary import summarize


@pytest.mark.parametrize("size", [14, 50, 500])
@pytest.mark.parametrize(
    "population",
    [sim.passes(0.5), sim.passes(0.99), sim.passes(0.9, 5, 0.5), sim.rare_hard_examples()],
)
def test_pass_rates_are_covered(population, size):
    assert sim.coverage(population, size, 200) >= 0.93


@pytest.mark.parametrize("shape", sim.BOUNDED_SCORES)
def test_bounded_numbers_are_covered_at_fourteen_examples(shape):
    assert sim.coverage(sim.BOUNDED_SCORES[shape], 14, 200, sim.UNIT) >= 0.93


def test_a_difference_is_covered():
    assert sim.difference_coverage(sim.passes(0.8), sim.passes(0.99), 14, 200) >= 0.93


@pytest.mark.parametrize(
    ("population", "options"),
    [
        (sim.passes(0.7), {"keys": 4, "candidates": 2}),
        (sim.passes(0.8, 5, 0.5), {}),
        (sim.passes(0.95, 20), {"baseline_tries": 1}),
    ],
)
def test_equal_agents_seldom_get_a_verdict(population, options):
    assert sim.false_verdicts(population, 20, 150, **options) <= 0.05


@pytest.mark.parametrize("options", [{"touched": 0.5}, {"errors": 0.1}])
def test_equal_agents_seldom_get_a_verdict_from_a_replay(options):
    assert sim.replay_verdicts(200, 150, **options)["undecided"] >= 0.95 * 150


def test_a_replay_finds_a_drop_that_a_fresh_run_misses():
    found = [
        sim.replay_verdicts(1000, 40, drop=0.25, replay=each)["worse"] for each in (True, False)
    ]
    assert found[0] >= 32 and found[1] <= 20


def test_a_clear_gain_stops_early():
    used, verdicts, _ = zip(*sim.watched_runs(0.15, 0.05, 1000, 60), strict=True)
    assert np.median(used) <= 200 and set(verdicts) == {"better"}


def test_watching_equal_agents_seldom_gives_a_verdict():
    runs = sim.watched_runs(0.1, 0.1, 1000, 200)
    assert np.mean([verdict != "undecided" for _, verdict, _ in runs]) <= 0.05


def test_the_corrected_score_covers_and_beats_the_labels_alone(shared):
    covered, width, alone = sim.corrections(*sim.judged_answers(shared, "nq301"), 150)
    assert covered >= 0.93 and width < 0.8 * alone


def test_the_published_pass_rates_are_reproduced(shared):
    score = summarize(sim.recorded_trials(shared)).scores["reward"]
    assert score.pass_all == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)
