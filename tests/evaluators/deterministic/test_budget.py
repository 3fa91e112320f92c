import pytest

from gradewell.evaluators import budget
from gradewell.evaluators.arguments import TrialView
from gradewell.evaluators.evaluator import run_evaluator
from gradewell.records.errors import BadInput
from gradewell.records.trial import Measures

SPENT = Measures(2.0, None, 900, 100, cost=0.1 + 0.2, model_calls=2, tool_calls=1)


def graded(measures, **limits):
    view = TrialView.of_parts(outputs="an answer")
    view.trial.measures = measures
    return run_evaluator(budget(**limits), view).scores_or_raise()[0]


def test_a_trial_at_its_limits_passes():
    assert graded(SPENT, latency=2, tokens=1000, cost=0.3, steps=3).value is True


@pytest.mark.parametrize(
    ("limit", "comment"),
    [
        ({"latency": 1.5}, "latency 2 s, limit 1.5 s"),
        ({"tokens": 999}, "tokens 1,000, limit 999"),
        ({"cost": 0.25}, "cost $0.3, limit $0.25"),
        ({"steps": 0}, "steps 3, limit 0"),
    ],
)
def test_each_limit_can_fail(limit, comment):
    score = graded(SPENT, **limit)
    assert (score.value, score.comment) == (False, f"Over budget: {comment}.")


@pytest.mark.parametrize("name", ["latency", "tokens", "cost", "steps"])
def test_an_unknown_figure_is_not_a_pass(name):
    score = graded(Measures(), **{name: 5})
    assert score.value is None
    assert "unknown" in score.error


def test_a_cost_that_is_known_in_part_can_fail_but_not_pass():
    partly = Measures(cost=0.5, unpriced_calls=1, model_calls=2)
    assert graded(partly, cost=0.1).value is False
    assert "unknown" in graded(partly, cost=1).error


@pytest.mark.parametrize(
    "limits", [{}, {"cost": -1}, {"latency": "5s"}, {"cost": float("nan")}, {"time": 1}]
)
def test_bad_limits_are_refused(limits):
    with pytest.raises(BadInput, match="`budget`"):
        budget(**limits)
