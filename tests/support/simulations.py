"""Seeded simulations of the statistics' promises. Tests run few draws, and the benchmark many."""

import gzip
import json
from bisect import bisect_left
from collections import Counter

import numpy as np
from support.results import ERROR, MISSING, results_of

from gradewell.analysis.calibration import calibrate
from gradewell.analysis.comparisons.comparison import compare
from gradewell.analysis.comparisons.pairing import Differences
from gradewell.analysis.comparisons.stopping import WATCHED_SETTING, StoppingRule
from gradewell.analysis.outcomes import outcomes_of
from gradewell.analysis.summaries.summary import estimate_mean
from gradewell.records.annotation import Annotation
from gradewell.records.score import Scale

UNIT = Scale("number", (0, 1))


def passes(rate, repetitions=1, correlation=0.0):
    """A population: its true mean, and a function that gives agents' trials on n fresh examples."""

    def draw(rng, size, agents=1):
        chance = np.full((size, 1), rate)
        if correlation:
            weight = 1 / correlation - 1
            chance = rng.beta(rate * weight, (1 - rate) * weight, (size, 1))
        return rng.random((agents, size, repetitions)) < chance

    return rate, draw


def rare_hard_examples(repetitions=5):
    """One example in ten always fails, so that a small set often holds none."""

    def draw(rng, size, agents=1):
        chance = np.where(rng.random((size, 1)) < 0.1, 0.0, 0.98)
        return rng.random((agents, size, repetitions)) < chance

    return 0.9 * 0.98, draw


def beta_scores(a, b):
    return a / (a + b), lambda rng, size, agents=1: rng.beta(a, b, (agents, size, 1))


def graded_scores(values, chances):
    def draw(rng, size, agents=1):
        return rng.choice(values, (agents, size, 1), p=chances)

    return float(np.dot(values, chances)), draw


BOUNDED_SCORES = {
    "even": beta_scores(1, 1),
    "near the top": beta_scores(9, 1),
    "at both ends": beta_scores(0.3, 0.1),
    "five-point rubric": graded_scores([0, 0.25, 0.5, 0.75, 1], [0.03, 0.02, 0.05, 0.3, 0.6]),
    "0.7 with rare zeros": graded_scores([0, 0.7], [0.15, 0.85]),
}


def coverage(population, size, draws, scale=None):
    mean, draw = population
    rng, covered = np.random.default_rng(1), 0
    for _ in range(draws):
        estimate = estimate_mean(_outcomes(results_of(score=draw(rng, size)[0], scale=scale)))
        covered += estimate.low <= mean <= estimate.high
    return covered / draws


def difference_coverage(before, after, size, draws, scale=None):
    rng, covered = np.random.default_rng(2), 0
    for _ in range(draws):
        sides = (results_of(score=draw(rng, size)[0], scale=scale) for _, draw in (before, after))
        change = compare(*sides).scores["score"]
        covered += change.low <= after[0] - before[0] <= change.high
    return covered / draws


def false_verdicts(
    population, size, draws, *, keys=1, candidates=1, scale=None, baseline_tries=None
):
    """How often equal agents get any verdict."""
    rng, verdicts = np.random.default_rng(3), 0
    for _ in range(draws):
        trials = {f"key{k}": population[1](rng, size, candidates + 1) for k in range(keys)}
        sides = [
            {key: each[side] for key, each in trials.items()} for side in range(candidates + 1)
        ]
        sides[0] = {key: each[:, :baseline_tries] for key, each in sides[0].items()}
        comparison = compare(*(results_of(scale=scale, **side) for side in sides))
        changes = [each for one in comparison.candidates for each in one.scores.values()]
        verdicts += any(change.verdict != "undecided" for change in changes)
    return verdicts / draws


def replayed_pair(rng, size, *, touched=0.1, drop=0.0, errors=0.0, replay=True, repetitions=1):
    """A baseline that passes 80% of trials, and a candidate whose change touches a share of them.

    A touched trial that would pass fails with the chance `drop`. `errors` is the share of trials
    that a provider's error ends. A replay repeats each untouched trial that had no error.
    """
    shape = size, repetitions
    before, after = passes(0.8, repetitions, 0.5)[1](rng, size, 2)
    is_touched = np.broadcast_to(rng.random((size, 1)) < touched, shape)
    after &= ~(is_touched & (rng.random(shape) < drop))
    failed_before, failed_after = rng.random((2, *shape)) < errors
    if replay:
        is_repeated = ~is_touched & ~failed_before
        after, failed_after = np.where(is_repeated, before, after), failed_after & ~is_repeated
    baseline, candidate = results_of(score=before), results_of(score=after)
    baseline.status[failed_before], candidate.status[failed_after] = ERROR, ERROR
    if replay:
        candidate.measures["second_chance"] = (~is_touched & failed_before & ~failed_after) * 1.0
    return baseline, candidate


def replay_verdicts(size, draws, **options):
    rng = np.random.default_rng(5)
    pairs = (replayed_pair(rng, size, **options) for _ in range(draws))
    return Counter(compare(*pair).scores["score"].verdict for pair in pairs)


def smallest_drop(size, draws, touched, replay):
    """The drop in the pass rate that is called worse in 80% of runs. None if there is none."""

    def is_found(percent):
        options = {"touched": touched, "drop": percent / 100, "replay": replay}
        return replay_verdicts(size, draws, **options)["worse"] >= 0.8 * draws

    percent = bisect_left(range(101), True, key=is_found)
    return None if percent > 100 else 0.8 * touched * percent / 100


def watched_runs(fixed, broken, size, draws):
    """Each run's examples, verdict, and whether its interval held the true difference."""
    rng, runs = np.random.default_rng(4), []
    for _ in range(draws):
        change = rng.choice([1, -1, 0], size, p=[fixed, broken, 1 - fixed - broken])
        baseline = results_of("baseline", score=(change != 1)[:, None])
        candidate = results_of(score=(change != -1)[:, None])
        candidate.experiment.settings[WATCHED_SETTING] = "baseline"
        used = _examples_until_stop(_outcomes(baseline), _outcomes(candidate))
        if used < size:
            candidate.experiment.state = "stopped_early"
            candidate.status[used:], candidate.measures["retries"][used:] = MISSING, np.nan
        score = compare(baseline, candidate).scores["score"]
        runs.append((used, score.verdict, score.low <= fixed - broken <= score.high))
    return runs


def _examples_until_stop(before, after):
    size = len(after.values)

    def stops_within(examples):
        rule, rows = StoppingRule(tolerance=0.1), np.arange(examples)
        rule.add({"score": Differences.between(before.take(rows), after.take(rows))})
        return rule.better or rule.worse

    # A rule that has stopped stays stopped, so the first stop can be found by bisection.
    return bisect_left(range(size), True, key=stops_within)


def corrections(verdicts, labels, draws, answers=2000, labelled=100):
    """Coverage, the corrected interval's mean width, and that of the labels alone."""
    rng, outcomes = np.random.default_rng(5), []
    for _ in range(draws):
        rows = rng.choice(len(labels), answers, replace=answers > len(labels))
        results = results_of(score=verdicts[rows, None])
        results.labels = [
            ((row, 0), Annotation("", float(labels[rows[row]]), drawn="file"))
            for row in range(labelled)
        ]
        report = calibrate(results).scores["score"]
        corrected, alone = report.corrected, report.labels_alone
        if corrected.mean is None:  # A fair sample that was taken for a picked one is a miss.
            outcomes.append((0, np.nan, np.nan))
        else:
            covered = corrected.low <= labels[rows].mean() <= corrected.high
            outcomes.append((covered, corrected.high - corrected.low, alone.high - alone.low))
    return tuple(np.nanmean(outcomes, axis=0))


def judged_answers(data, name):
    """A judge's verdicts and people's labels. Where GPT-4's are not recorded, a crude judge's."""
    with gzip.open(data / "judge" / f"{name}.dev.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    verdicts = [
        bool(row["gpt4"])
        if "gpt4" in row
        else any(each.lower() in row["answer"].lower() for each in row["references"])
        for row in rows
    ]
    return np.array(verdicts), np.array([bool(row["label"]) for row in rows])


def recorded_trials(data):
    """The recorded airline agent's rewards, by task and trial."""
    with gzip.open(data / "trajectories" / "gpt-4o-airline.json.gz") as file:
        runs = json.load(file)
    rewards = np.zeros((50, 4))
    for run in runs:
        rewards[run["task_id"], run["trial"]] = run["reward"]
    return results_of(reward=rewards)


def _outcomes(results):
    return outcomes_of(results.status, results.columns["score"])
