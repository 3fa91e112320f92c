"""The hook under the providers' SDKs and the frameworks, through the engine and the store."""

import asyncio
import json
import os
import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
from pathlib import Path

import openai
import pytest
from langchain_openai import ChatOpenAI
from support.agents import GPT, INSTRUCTIONS, QUESTION, SETUPS, chat_completions, weather_script
from support.piecewise_server import PiecewiseServer
from support.provider_server import Fail, Say, ToolUse, in_turn
from support.traced import transcript, trial_of, trials_of

import gradewell as gw
from gradewell.evaluators import budget, correctness, tool_calls
from gradewell.records.trial import Status
from gradewell.wire.provider_streams import joined_stream
from gradewell.wire.trace import SERVER, is_hooked


def user(text):
    return [{"role": "user", "content": text}]


def models_in(trial):
    return [span for span in trial.spans if span.kind == "llm"]


@pytest.fixture
def ask(provider):
    """Its client is older than the run. A question's length is its number of tokens."""
    provider.script = lambda request: Say(request.user, input_tokens=len(request.user))
    client = openai.OpenAI()

    def ask(text):
        return client.chat.completions.create(model=GPT, messages=user(text))

    return ask


@pytest.mark.parametrize(
    "name", ["responses-stream", "anthropic-stream", "google-stream", "traceable", "langgraph"]
)
def test_each_call_has_one_span_with_its_server_and_system_prompt(provider, name):
    provider.script = weather_script
    trial = trial_of(SETUPS[name].make(), {"question": QUESTION})

    assert [span.usage.input_tokens for span in models_in(trial)] == [100, 150]
    assert all(is_hooked(s) and provider.url in s.metadata[SERVER] for s in models_in(trial))
    assert transcript(trial).system_prompts == [INSTRUCTIONS]
    (call,) = transcript(trial).tool_calls
    assert call.arguments == {"city": "Seoul"} and "sunny in Seoul" in call.result


@pytest.mark.parametrize("way", ["thread", "pool", "older pool", "task"])
def test_concurrent_trials_never_mix(provider, ask, way):
    provider.latency = 0.01

    def in_thread(question):
        threads = [threading.Thread(target=ask, args=(question,)) for _ in range(2)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]

    async def in_tasks(question):
        await asyncio.gather(*(asyncio.to_thread(ask, question) for _ in range(2)))

    with (ThreadPool if way == "older pool" else ThreadPoolExecutor)(3) as pool:
        in_pool = lambda question: len(list(pool.map(ask, [question] * 2)))  # noqa: E731
        target = {"thread": in_thread, "task": in_tasks}.get(way, in_pool)
        trials = trials_of(target, *({"question": "?" * n} for n in range(1, 9)), max_concurrency=8)

    for trial in trials:
        asked = trial.inputs["question"]
        assert [span.inputs["messages"] for span in models_in(trial)] == [user(asked)] * 2
        assert (trial.measures.input_tokens, trial.measures.unpriced_calls) == (2 * len(asked), 0)


@pytest.fixture
def worker(ask):
    """A thread that is not started yet, and a function that has it ask the model."""
    jobs = queue.Queue()

    def serve():
        for text, reply in iter(jobs.get, None):
            reply.set_result(ask(text))

    def hand_over(text):
        jobs.put((text, reply := Future()))
        return reply.result(10)

    yield threading.Thread(target=serve, daemon=True), hand_over
    jobs.put(None)


@pytest.mark.parametrize("way", ["older thread", "thread of a trial", "task of a trial"])
def test_a_long_lived_worker_makes_totals_unknown_and_never_too_low(ask, worker, way):
    (thread, hand_over), jobs, tasks = worker, asyncio.Queue(), []

    async def serve():
        while (job := await jobs.get())[0]:
            job[1].set_result(ask(job[0]))

    async def agent(question):
        ask(question)
        if way == "task of a trial":
            tasks[:] = tasks or [asyncio.create_task(serve())]
            jobs.put_nowait(("for the worker", reply := asyncio.Future()))
            await reply
        else:
            thread.ident or thread.start()
            await asyncio.to_thread(hand_over, "for the worker")
        await asyncio.sleep(0.2 * (question == "a"))  # the worker's owner ends after "b"

    if way == "older thread":
        thread.start()
    checks = [budget(tokens=1000, key="tokens"), budget(cost=1, key="cost")]
    data = [{"inputs": {"question": each}} for each in "abcd"]
    run = gw.evaluate(agent, data, checks, max_concurrency=2, progress=False)
    for task in tasks:
        task.get_loop().call_soon_threadsafe(task.cancel)

    for trial in run.trials():
        assert [each.value for each in trial.scores.values()] == [None, None]
        assert [s.inputs["messages"] for s in models_in(trial)] == [user(trial.inputs["question"])]


def test_a_workers_calls_count_if_the_agent_reports_them_and_else_stop_a_limited_run(
    worker, capsys
):
    thread, hand_over = worker
    thread.start()
    traced = gw.trace(kind="llm")(hand_over)
    measures = trial_of(lambda question: traced("abc") and "Done.").measures
    assert (measures.input_tokens, measures.unpriced_calls) == (3, 0)

    data = [{"inputs": {"question": each}} for each in "ab"]
    run = gw.evaluate(lambda question: hand_over("abc").id, data, max_cost=1, max_concurrency=1)
    assert run.summary().efficiency.unpriced_calls == 1
    said = " ".join("".join(capsys.readouterr()).split())
    assert "the totals leave them out" in said and "belongs to no trial" in said


def test_the_calls_of_judges_and_of_a_simulated_user_are_not_the_agents(provider, ask):
    def customer(scenario, messages):
        return None if messages else ask("from the user").choices[0].message.content

    experiment = gw.evaluate(
        lambda question: ask("abc").choices[0].message.content,
        [{"inputs": {"scenario": "?"}, "outputs": {"answer": "a"}}],
        [lambda outputs: bool(ask("from an evaluator")), correctness()],
        judge=f"openai:{GPT}",
        user=customer,
        progress=False,
        summary=False,
    )
    (trial,) = experiment.trials()
    assert (trial.measures.model_calls, trial.measures.input_tokens) == (1, 3)
    assert len(provider.requests) > 3


def test_a_judge_at_work_leaves_the_cost_of_other_trials_known(provider, ask):
    def agent(question):
        while question == "slow" and not any(each.schema for each in provider.requests):
            time.sleep(0.01)
        return ask(question).choices[0].message.content

    data = [{"inputs": {"question": x}, "outputs": {"answer": "a"}} for x in ("slow", "quick")]
    experiment = gw.evaluate(agent, data, [correctness()], judge=f"openai:{GPT}", progress=False)
    calls = [(x.measures.model_calls, x.measures.unpriced_calls) for x in experiment.trials()]
    assert calls == [(1, 0), (1, 0)]


def test_a_request_that_the_sdk_sends_again_is_one_call(provider):
    provider.script = in_turn(Fail(500, headers={"retry-after-ms": 1}))
    model = ChatOpenAI(model=GPT)
    trial = trial_of(lambda question: model.invoke(question).content)

    assert (trial.measures.model_calls, trial.measures.unpriced_calls) == (1, 0)
    assert [span.error[:8] for span in trial.spans if span.error] == ["HTTP 500"]


def test_a_frameworks_parallel_calls_and_a_direct_one_each_count_once(provider, ask):
    provider.latency, model = 0.02, ChatOpenAI(model=GPT)

    async def target(question):
        await asyncio.gather(model.abatch(["a", "bb", "bb"]), asyncio.to_thread(ask, "cccc"))

    measures = trial_of(target).measures
    assert (measures.model_calls, measures.input_tokens) == (4, 9)


def test_a_traced_function_that_hides_the_reply_keeps_the_hooks_span(provider):
    provider.script = weather_script
    trial = trial_of(gw.trace(kind="llm")(chat_completions()), {"question": QUESTION})
    assert (trial.measures.model_calls, trial.measures.tool_calls) == (2, 1)


def test_a_loop_on_a_plain_sdk_stops_at_the_cap_on_steps(provider):
    provider.script = lambda request: ToolUse("get_weather", {"city": "Seoul"})
    trial = trial_of(chat_completions(), {"question": QUESTION}, max_steps=6)
    assert (trial.status, trial.error_kind) == (Status.FAILED, "too many steps")
    assert len(provider.requests) == 3


def test_a_frameworks_call_is_one_step(provider):
    model = ChatOpenAI(model=GPT)
    assert trial_of(lambda question: model.batch([question] * 2), max_steps=2).error is None


@pytest.mark.parametrize("state", ["previous_response_id", "conversation"])
def test_a_history_that_the_server_keeps_gives_a_whole_transcript(state):
    call = {"type": "function_call", "call_id": "c", "name": "look", "arguments": '{"a": 1}'}
    said = {"type": "message", "role": "assistant"}
    said["content"] = [{"type": "output_text", "text": "Sunny."}]
    options = {"model": GPT, "tools": [{"type": "function", "name": "look"}], "instructions": "Be."}

    def agent(question):
        server.answer({"id": "r1", "output": [call]})
        client.responses.create(input=question, **options)
        server.answer({"id": "r2", "output": [said]})
        result = {"type": "function_call_output", "call_id": "c", "output": "sun"}
        return client.responses.create(input=[result], **options, **{state: "r1"}).output_text

    with PiecewiseServer() as server, openai.OpenAI(base_url=server.url, api_key="k") as client:
        whole = transcript(trial_of(agent, {"question": "Weather?"}))

    said = [(message.role, message.text) for message in whole.messages]
    assert said == [
        ("user", "Weather?"),
        ("assistant", ""),
        ("tool", "sun"),
        ("assistant", "Sunny."),
    ]
    assert (whole.context, whole.system_prompts) == (["sun"], ["Be."])


def test_a_model_that_is_offered_no_tool_is_no_evidence(provider, ask):
    """As with agents that write their calls as text or code."""
    acts = {"refund": json.dumps}
    data, checks = [{"inputs": {"question": "refund"}}], [tool_calls(forbidden="refund")]

    def verdict(target):
        (trial,) = gw.evaluate(target, data, checks, progress=False, summary=False).trials()
        return trial.scores["tool_calls"].value

    assert verdict(lambda question: acts[ask(question).choices[0].message.content](1)) is None
    assert verdict(chat_completions()) is True


def test_a_result_that_comes_back_as_the_users_text_is_a_result(provider):
    provider.script = in_turn(ToolUse("look", id="call_7"))
    client = openai.OpenAI()

    def agent(question):
        client.chat.completions.create(model=GPT, messages=user(question))
        quote = {"role": "assistant", "content": "Calling tools: [{'id': 'call_7'}]"}
        client.chat.completions.create(model=GPT, messages=[*user(question), quote, *user("sun")])

    (call,) = transcript(trial_of(agent)).tool_calls
    assert (call.name, call.ran, call.result) == ("look", True, "sun")


def test_a_last_call_whose_result_no_request_carries_may_have_run(provider, ask):
    provider.script = lambda request: ToolUse("send")
    checks = [tool_calls("send", key="sent"), tool_calls(forbidden="send", key="kept")]
    checks.append(tool_calls("send", requested=True, key="asked"))

    data = [{"inputs": {"question": "?"}}]
    run = gw.evaluate(lambda question: ask(question) and "Sent.", data, checks, summary=False)

    assert [score.value for score in run.trials()[0].scores.values()] == [None, False, True]


def test_a_reply_that_the_hook_cannot_read_leaves_the_calls_unknown(provider, monkeypatch):
    replies = iter([joined_stream])  # the second reply finds none
    where = "gradewell.integrations.model_calls.recorder.joined_stream"
    monkeypatch.setattr(where, lambda events: next(replies)(events))
    provider.script = weather_script

    trial = trial_of(chat_completions(stream=True), {"question": QUESTION})

    assert (trial.error, trial.measures.unpriced_calls) == (None, 1)
    assert (transcript(trial).observed, transcript(trial).lacks_usage) == (False, True)


def test_workers_see_their_calls(provider):
    provider.script = weather_script
    trial = trial_of(
        lambda question: chat_completions()(question), {"question": QUESTION}, workers=1
    )
    assert (trial.error, trial.measures.tokens, trial.measures.tool_calls) == (None, 280, 1)


TESTS = """
import openai, pytest
from gradewell.evaluators import budget

client = openai.OpenAI()

@pytest.mark.gradewell
def test_asks(trial):
    client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Hi"}])
    assert not trial.score(budget(tokens=119))
"""


def test_a_pytest_test_sees_its_calls(provider):
    Path("test_agent.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "gradewell.pytest_plugin", "test_agent.py"]
    alone = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ran = subprocess.run(command, env=alone, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    (trial,) = gw.Experiment.load("latest").trials()
    assert (trial.measures.tokens, trial.scores["budget"].value) == (120, False)
