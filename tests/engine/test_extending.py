"""A user's own source of turns, and a user's own evaluator that asks the run's judge."""

import asyncio
import time

import pytest
from support.commands import gradewell, write
from support.examples import echo, run

import gradewell as gw
from gradewell.evaluators import exact_match

ORDER = [{"inputs": {"order": 17}}]
VERDICT = {"type": "object", "properties": {"polite": {"type": "boolean"}}}


def clerk(inputs):
    assert "order" not in inputs
    return {"answer": "Done." if "17" in inputs["question"] else "Which order?"}


def customer(example, messages):
    if not messages:
        return "A refund."
    if messages[-1]["content"] == "Which order?":
        return {"question": f"Order {example.inputs['order']}.", "answer": "Done."}
    return None


async def async_customer(example, messages):
    await asyncio.sleep(0)
    return customer(example, messages)


@pytest.mark.parametrize("source", [customer, async_customer])
def test_a_source_plays_a_conversation_that_can_be_graded_again_without_it(source):
    heard = []

    def hears(inputs, transcript):
        heard.append((inputs["order"], [message.text for message in transcript.messages]))
        return True

    experiment = run(clerk, ORDER, [exact_match(), hears], turns=source)
    [live] = experiment.trials()
    assert live.scores["exact_match (turn 2)"].value is live.scores["exact_match"].value is True
    assert heard[-1] == (17, ["A refund.", "Which order?", "Order 17.", "Done."])
    [again] = gw.score(experiment, [exact_match(), hears], progress=False).trials()
    assert repr(again.scores) == repr(live.scores)
    assert heard[3:] == heard[:3]


def test_a_source_continues_a_script_and_may_leave_an_example_alone():
    def follow_up(example, messages):
        return "c" if len(messages) == 4 else None

    data = [{"inputs": {"turns": ["a", "b"]}}, {"inputs": {"question": "d"}}]
    played, single = run(echo, data, turns=follow_up).trials()
    assert [each["answer"] for each in played.outputs["turns"]] == ["a", "b", "c"]
    assert single.outputs == {"answer": "d"}


def test_a_sources_time_and_calls_are_not_the_targets():
    def slow(example, messages):
        gw.trace(kind="tool")(time.sleep)(0.3)
        return None if len(messages) == 6 else "Hello"

    [trial] = run(echo, ORDER, turns=slow, timeout=1).trials()
    assert (trial.error, trial.measures.tool_calls) == (None, 0)
    assert trial.measures.latency < 0.6


async def hangs(example, messages):
    await asyncio.sleep(60)


@pytest.mark.parametrize(
    ("source", "timeout", "reason"),
    [
        (lambda example, messages: example.inputs["scenario"], 60, "KeyError: 'scenario'"),
        (lambda example, messages: " ", 60, "It gave ' '"),
        (lambda example, messages: False, 60, "It gave False"),
        (lambda example, messages: "More.", 60, "over 200 turns"),
        (hangs, 0.1, "No result after 0.1 s"),
    ],
)
def test_a_broken_source_leaves_the_trial_missing(source, timeout, reason):
    [trial] = run(echo, ORDER, turns=source, timeout=timeout).trials()
    assert str(trial.status) == "missing"
    assert reason in trial.error


@pytest.mark.parametrize("source", [["a", "b"], lambda example: None])
def test_what_is_no_source_is_refused_before_the_run(source):
    with pytest.raises(gw.BadInput, match="`turns` is a function"):
        run(echo, ORDER, turns=source)
    assert not gw.Experiment.all()


def test_a_source_reaches_workers_and_is_found_again_on_resume(project):
    write("orders.csv", "order\n17\n")
    write(
        "refund_shop.py",
        """
        from pathlib import Path

        def clerk(question):
            return question.upper()

        def customer(example, messages):
            return None if messages else Path("wish.txt").read_text()
        """,
    )
    source = "--turns", "refund_shop.py:customer"
    gradewell("run", "orders.csv", "refund_shop.py:clerk", *source, "--name", "refunds")
    assert "wish.txt" in gw.Experiment.load("refunds").trials()[0].error
    with pytest.raises(gw.BadInput, match="`turns` has changed"):
        run("refund_shop.py:clerk", None, experiment="refunds")
    (project / "wish.txt").write_text("a refund")
    gradewell("resume", "refunds", "--workers", 1)
    assert gw.Experiment.load("refunds").trials()[0].outputs["output"] == "A REFUND"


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
