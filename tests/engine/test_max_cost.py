"""The limit on cost, with real clients against the loopback provider."""

import openai
import pytest
from support.examples import echo, run
from support.provider_server import Say

import gradewell as gw
from gradewell.evaluators import relevance

LOOPING = """
import openai

client = openai.OpenAI(max_retries=0)
MESSAGES = [{"role": "user", "content": "?"}]

def agent(inputs):
    while True:
        try:
            client.chat.completions.create(model="ours", messages=MESSAGES)
        except Exception:
            pass
"""


@pytest.fixture
def ask(provider):
    """Each call to gpt-4o costs $0.25."""
    provider.script = lambda request: Say("hello", input_tokens=100_000, output_tokens=0)
    client = openai.OpenAI(max_retries=0)

    def ask(model="gpt-4o", **options):
        messages = [{"role": "user", "content": "?"}]
        return client.chat.completions.create(model=model, messages=messages, **options)

    return ask


def test_a_runaway_trial_is_stopped_and_left_missing(provider, ask, capsys):
    def looping(inputs):
        while True:
            ask()

    experiment = run(looping, 1, max_cost=1)
    [trial] = experiment.trials()
    assert (len(provider.requests), trial.measures.cost) == (4, 1)
    assert (str(trial.status), trial.error_kind) == ("missing", "over budget")
    assert experiment.summary().state == "interrupted"
    assert "it has spent $1, and `max_cost=...` is $1" in capsys.readouterr().err


def test_workers_share_the_limit_and_the_own_prices(provider, ask, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "looping.py").write_text(LOOPING)
    prices = '[[price]]\nmodel = "ours"\ninput = 1\noutput = 1'
    (tmp_path / "gradewell-prices.toml").write_text(prices)
    experiment = run("looping.py:agent", 4, max_cost=1.95, workers=2)
    assert 20 <= len(provider.requests) <= 23
    assert not experiment.summary().complete


def test_a_loop_of_traced_calls_is_stopped_too():
    calls = []

    @gw.trace(kind="llm")
    def model():
        calls.append(1)
        return {"model": "gpt-4o", "usage": {"input_tokens": 100_000, "output_tokens": 0}}

    def looping(inputs):
        while True:
            model()

    [trial] = run(looping, 1, max_cost=1).trials()
    assert (len(calls), trial.error_kind) == (4, "over budget")


def test_a_call_is_charged_once(provider, ask):
    traced = gw.trace(kind="llm")(ask)
    experiment = run(lambda inputs: [traced(), traced()] and "ok", 4, max_cost=2, max_concurrency=1)
    assert (len(provider.requests), experiment.summary().complete) == (8, True)


def test_an_unknown_price_stops_it_after_one_call(provider, ask, capsys):
    run(lambda inputs: [ask("gpt-oss-20b") for _ in range(9)], 9, max_cost=5, max_concurrency=1)
    assert len(provider.requests) == 1
    assert "the price of a call to `gpt-oss-20b` is unknown" in capsys.readouterr().err


def test_a_stream_with_no_usage_stops_it_after_one_call(provider, ask, capsys):
    run(lambda inputs: len(list(ask(stream=True))), 9, max_cost=5, max_concurrency=1)
    assert len(provider.requests) == 1
    assert "include_usage" in capsys.readouterr().err


def test_an_evaluators_own_calls_count(provider, ask):
    def asks(outputs):
        return bool(ask())

    assert not run(echo, 9, [asks], max_cost=0.5, max_concurrency=1).summary().complete
    assert len(provider.requests) == 2


def test_the_judge_is_not_asked_past_the_limit(provider, ask):
    graders = [relevance(judge="openai:gpt-4o")]
    experiment = run(lambda inputs: ask() and "ok", 1, graders, max_cost=0.2)
    assert (len(provider.requests), experiment.summary().complete) == (1, False)


def test_it_says_at_once_what_it_can_not_count(capsys):
    def judge(prompt):
        return {"reasoning": "", "relevant": True}

    assert run(echo, 3, [relevance(judge=judge)], max_cost=1).summary().complete
    said = " ".join(capsys.readouterr().err.split())
    assert said.count("No model call of the target was seen") == 1
    assert said.count("can't count `function:judge`") == 1
