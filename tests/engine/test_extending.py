"""A user's own evaluator that asks the run's judge."""

import asyncio

import pytest
from support.examples import echo, run

import gradewell as gw

VERDICT = {"type": "object", "properties": {"polite": {"type": "boolean"}}}


async def polite(outputs, judge):
    return (await judge.ask("Is it polite?", {"answer": outputs["answer"]}, VERDICT))["polite"]


def test_an_evaluator_of_ones_own_uses_the_runs_judge_cache_and_budget(provider):
    judged = {"judge": "openai:gpt-4o", "max_concurrency": 1}
    stopped = run(echo, 3, [polite], max_cost=1e-9, **judged)
    assert stopped.summary().scores["polite"].graded == len(provider.requests) == 1
    assert stopped.trials()[0].scores["polite"].usage.cost > 0
    score = run(echo, 3, [polite], **judged).summary().scores["polite"]
    assert (score.graded, score.judge, len(provider.requests)) == (3, "openai:gpt-4o", 3)


def test_an_evaluator_may_have_a_judge_of_its_own_also_outside_a_run(provider):
    score = gw.evaluator(polite, judge="openai:gpt-4o")(outputs={"answer": "Hello"})
    assert (score.value, score.usage.input_tokens > 0) == (True, True)


def test_an_evaluator_that_cannot_use_its_judge_is_refused():
    with pytest.raises(gw.BadInput, match="needs an LLM judge"):
        run(echo, 1, [polite])
    with pytest.raises(gw.BadInput, match="async def"):
        run(echo, 1, [lambda outputs, judge: True])
    with pytest.raises(gw.BadInput, match="no required parameter `judge`"):
        gw.evaluator(lambda outputs: True, judge="local")
    own = run(echo, 1, [lambda judge="mine": judge])
    assert own.trials()[0].scores["<lambda>"].value == "mine"


def test_a_direct_call_awaits_what_a_sync_evaluator_returns():
    assert gw.evaluator(lambda outputs: asyncio.sleep(0, True))(outputs="a").value is True
