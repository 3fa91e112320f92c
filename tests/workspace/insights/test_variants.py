"""The table of variants, from real runs against the loopback provider."""

import openai
import pytest
from langchain_openai import ChatOpenAI
from support.provider_server import Say

import gradewell as gw
from gradewell.analysis.comparisons import variants
from gradewell.evaluators import exact_match

EXAMPLES = [{"inputs": {"question": str(n)}, "outputs": {"answer": "yes"}} for n in range(10)]
WRONG_BELOW = {"gpt-4o": 0, "gpt-4o-mini": 0, "gpt-4.1-nano": 1, "gpt-4.1": 9, "ours": 0}


@pytest.fixture(autouse=True)
def latency_ties(monkeypatch):
    monkeypatch.setitem(variants._MARGINS, "latency", (0.1, 60))


@gw.trace(kind="llm")
def reply(model):
    return {"model": model, "usage": {"input_tokens": 1000, "output_tokens": 10}}


def priced(inputs, model):
    reply(model)
    return "no" if int(inputs["question"]) < WRONG_BELOW[model] else "yes"


def compared(target, name, *values, examples=EXAMPLES):
    options = {"evaluators": [exact_match], "progress": False}
    return gw.compare(
        *(
            gw.evaluate(target, examples, name=str(v), parameters={name: v}, **options)
            for v in values
        )
    )


def test_only_a_variant_that_is_behind_in_nothing_beats_another():
    found = compared(priced, "model", *WRONG_BELOW)
    assert {row.name: row.beaten_by for row in found.variants.rows} == {
        "gpt-4o": ["gpt-4o-mini"],
        "gpt-4o-mini": [],  # the cheaper one scores lower, although that may be noise
        "gpt-4.1-nano": [],
        "gpt-4.1": ["gpt-4o-mini", "gpt-4.1-nano"],
        "ours": [],  # its unknown cost is neither low nor high
    }
    assert [row["cost"] for row in found.as_dict()["variants"]][::4] == [
        pytest.approx(0.0026),
        None,
    ]
    assert "beaten by 2, 3" in found.markdown() and not found.variants.warnings


def test_a_gain_within_noise_beats_nothing():
    def agent(inputs, wrong):
        return "no" if int(inputs["question"]) < wrong else "yes"

    rows = compared(agent, "wrong", 0, 2, 10).variants.rows
    assert [row.beaten_by for row in rows] == [[], [], ["0", "2"]]


@pytest.mark.parametrize("client", ["openai", "langchain"])
@pytest.mark.parametrize("passes_it_on", [True, False])
def test_it_warns_of_a_setting_that_reached_no_model(provider, client, passes_it_on):
    provider.script = lambda request: Say(f"Reply {len(provider.requests)}")
    sdk, chat = openai.OpenAI(), ChatOpenAI(model="gpt-4o")

    def agent(inputs, temperature):
        sent = {"temperature": temperature if passes_it_on else 1}
        messages = [{"role": "user", "content": inputs["question"]}]
        if client == "langchain":
            return chat.invoke(messages, **sent).text
        answered = sdk.chat.completions.create(model="gpt-4o", messages=messages, **sent)
        return answered.choices[0].message.content

    warnings = compared(agent, "temperature", 0, 0.5, 1, examples=EXAMPLES[:2]).variants.warnings
    assert len(warnings) == (not passes_it_on)
    assert all("no effect of `temperature`: with 0 and 0.5 and 1 " in text for text in warnings)


def test_a_setting_that_acts_after_the_model_is_no_cause_for_a_warning(provider):
    sdk = openai.OpenAI()

    def agent(inputs, length):
        messages = [{"role": "user", "content": inputs["question"]}]
        answered = sdk.chat.completions.create(model="gpt-4o", messages=messages)
        return answered.choices[0].message.content[:length]

    assert not compared(agent, "length", 1, 2, examples=EXAMPLES[:2]).variants.warnings
