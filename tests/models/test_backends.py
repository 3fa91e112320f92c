import json

import pytest

import gradewell as gw
from gradewell.evaluators import correctness

EXAMPLES = [{"question": "연차는 며칠인가요?", "answer": "15일"}]


class TooManyError(Exception):
    status_code = 429


class InHouse(gw.JudgeBackend):
    cacheable = True

    def __init__(self, verdict=True, refusals=0):
        self.verdict = verdict
        self.refusals = refusals

    async def send(self, request):
        assert "15일입니다" in request.user
        if self.refusals:
            self.refusals -= 1
            raise TooManyError
        reply = json.dumps({"reasoning": "Compared.", "correct": self.verdict})
        return gw.JudgeReply(reply, gw.Usage(300, 20, cost=0.25))


def score_by(backend):
    experiment = gw.evaluate(lambda inputs: "15일입니다", EXAMPLES, [correctness()], judge=backend)
    [trial] = experiment.trials()
    [score] = trial.scores.values()
    return score


def test_a_refused_call_is_repeated():
    score = score_by(InHouse(refusals=2))
    assert (score.value, score.details["retries"]) == (True, 2)


def test_a_users_backend_gets_the_runs_cost_account_and_cache():
    first, again = score_by(InHouse()), score_by(InHouse())
    assert (first.value, first.judge, first.usage.cost) == (True, "backend:InHouse", 0.25)
    assert (again.value, again.usage) == (True, None)


def test_a_backend_that_was_changed_is_asked_again():
    backend = InHouse()
    assert score_by(backend).value is True
    backend.verdict = False
    assert score_by(backend).value is False


def test_a_backends_class_is_refused():
    with pytest.raises(gw.BadInput, match="Give an instance"):
        score_by(InHouse)
