import numpy as np
import pytest
from support.results import Unsure, results_of

import gradewell as gw
from gradewell.analysis.comparisons.comparison import compare
from gradewell.analysis.summaries.summary import summarize
from gradewell.reports.summary import caveats, tally


def run(size, value=True, answer="a"):
    def judged(inputs):
        return gw.Score(value=value, sure=inputs["n"] % 4 > 0)

    data = [{"inputs": {"n": n}} for n in range(size)]
    return gw.evaluate(lambda inputs: answer, data, [judged], progress=False)


@pytest.mark.parametrize("value", [True, False, 3, 0.5, "billing"])
def test_an_unsure_verdict_is_stored_as_it_was_given(value):
    experiment = run(8, value)
    scores = [trial.scores["judged"] for trial in experiment]
    assert [each.sure for each in scores] == [False, True, True, True] * 2
    assert all(each.value == value and type(each.value) is type(value) for each in scores)
    assert experiment.summary().as_dict()["scores"]["judged"]["unsure"] == 2


def test_a_snapshot_keeps_what_is_unsure():
    experiment = run(2000)
    fresh, kept = (experiment.results().columns["judged"].guesses for _ in range(2))
    assert list(experiment.store.folder.glob("snapshots/*.npz"))
    assert np.count_nonzero(kept) == 500 and (fresh == kept).all()


def test_the_summary_counts_best_guesses_and_says_how_to_settle_them():
    summary = summarize(results_of(ok=[1] * 50 + [0] * 20 + [Unsure(1)] * 30))
    score = summary.scores["ok"]
    assert score.mean == 0.8 and score.low < 0.5 and score.high > 0.8
    assert tally(score) == "80 of 100 passed, 30 unsure"
    assert "show run --unsure" in caveats(summary)[0] and "embedded,local" in caveats(summary)[0]


@pytest.mark.parametrize("guess", [0, 1])
@pytest.mark.parametrize("rate", [0.2, 0.5, 0.9])
def test_the_interval_holds_however_the_guesses_are_biased(guess, rate):
    random, held = np.random.default_rng(0), 0
    for _ in range(40):
        truth, unsure, slip = (random.random(200) < share for share in (rate, 0.3, 0.04))
        cells = [Unsure(guess) if u else int(v) for v, u in zip(truth ^ slip, unsure, strict=True)]
        score = summarize(results_of(ok=cells)).scores["ok"]
        held += score.low <= rate <= score.high
    assert held >= 38


def test_guesses_on_other_answers_decide_no_comparison():
    before, after = (results_of(ok=[Unsure(value, str(value))] * 20) for value in (0, 1))
    change = compare(before, after).scores["ok"]
    assert (change.verdict, change.unsure, change.difference) == ("undecided", 40, 1)


@pytest.mark.parametrize(("old", "new"), [(1, 1), (3, 3), (1, 3)])
def test_the_same_guess_on_the_same_answer_hides_nothing(old, new):
    before = results_of(ok=[[Unsure(1, "same")] * old] * 8 + [[0] * old] * 12)
    after = results_of(ok=[[Unsure(1, "same")] * new] * 8 + [[1] * new] * 12)
    change = compare(before, after).scores["ok"]
    assert (change.verdict, change.unsure) == ("better", 0)
