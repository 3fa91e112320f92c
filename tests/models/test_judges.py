import asyncio
import json
import os
import random
import threading

import pytest
from support.provider_calls import SCHEMA, YES, ask
from support.provider_server import Fail, ProviderServer, Raw, Reset, Say, approve, in_turn

from gradewell.models.judges import Judges
from gradewell.models.llm.client import MAX_FAULTS, MAX_STUBBORN_FAULTS
from gradewell.records.errors import BadInput, NoVerdict, ProviderAccessError

OPENAI, ANTHROPIC, GOOGLE = MODELS = (
    "openai:gpt-4o",
    "anthropic:claude-opus-4-6",
    "google:gemini-2.5-pro",
)


class Cache(dict):
    put = dict.__setitem__


@pytest.fixture
async def judges():
    opened = Judges(ceiling=8, cache=Cache())
    yield opened
    await opened.aclose()


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr(random, "uniform", lambda low, high: 0)


def langchain_model(name, **settings):
    from langchain.chat_models import init_chat_model

    return init_chat_model(name, **settings)


@pytest.mark.parametrize("through_langchain", [False, True])
@pytest.mark.parametrize("model", MODELS)
async def test_a_verdict_comes_with_its_tokens_and_cost(provider, judges, model, through_langchain):
    if through_langchain and model == GOOGLE:
        pytest.importorskip("langchain_google_genai")
    spent = {"input_tokens": 900, "cached_tokens": 400, "output_tokens": 50, "reasoning_tokens": 30}
    provider.script = lambda request: Say(json.dumps(YES), thinking='{"correct": false}', **spent)
    consultation = judges.open(langchain_model(model) if through_langchain else model).consult()
    assert await consultation.ask("Grade.", {"answer": "年假十五天"}, SCHEMA) == YES
    [request] = provider.requests
    assert list(request.schema["properties"]) == ["reasoning", "correct"]
    assert "年假十五天" in request.user
    assert f"sk-scripted-{request.provider}-key" in str(request.headers)
    usage = consultation.usage
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (900, 400, 50)
    assert 0 < usage.cost < 0.01


async def test_a_local_server_needs_no_key_and_has_no_price(provider, judges):
    del os.environ["OPENAI_API_KEY"]
    consultation = judges.open("openai:qwen3:8b").consult()
    assert await consultation.ask("Grade.", {}, SCHEMA) == YES
    assert provider.requests[0].model == "qwen3:8b"
    assert consultation.usage.cost is None


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("complaint", ["{} is not supported", "Bad request."])
async def test_what_a_server_rejects_is_left_out_from_then_on(provider, judges, model, complaint):
    def fussy(request):
        if b'"temperature"' in request.raw:
            return Fail(400, complaint.format("temperature"))
        if request.schema:
            return Fail(400, complaint.format("tools" if request.tools else "json_schema"))
        return f"<think>hm</think>\n```json\n{json.dumps(YES)}\n```"

    provider.script = fussy
    assert await ask(judges.open(model)) == YES
    provider.requests.clear()
    assert await ask(judges.open(model), "another") == YES
    assert len(provider.requests) == 1


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC])
async def test_a_server_that_ignores_the_schema_is_given_a_tool(provider, judges, model):
    provider.script = lambda request: YES if request.forced_tool else "Looks fine to me."
    assert await ask(judges.open(model)) == YES
    provider.requests.clear()
    await ask(judges.open(model), "another")
    assert len(provider.requests) == 1


FAULTS = {
    "empty": "",
    "nonsense": "I like turtles.",
    "no verdict": {"reasoning": "Hard to say."},
    "cut off": Say(json.dumps(YES | {"correct": False}), cut_off=True),
    "500": Fail(500),
    "reset": Reset(),
    "html": Raw(b"<html>Gateway</html>"),
    "no choices": Raw(b'{"choices": []}'),
    "error in a 200": Raw(b'{"error": {"message": "upstream", "code": 502}}'),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("fault", FAULTS)
async def test_a_fault_is_retried_and_then_gives_no_verdict(
    provider, judges, no_pauses, model, fault
):
    provider.script = in_turn(FAULTS[fault], FAULTS[fault])
    consultation = judges.open(model).consult()
    assert await consultation.ask("Grade.", {"answer": "a"}, SCHEMA) == YES
    assert consultation.retries == 2

    provider.requests.clear()
    provider.script = lambda request: FAULTS[fault]
    with pytest.raises(NoVerdict, match="gave no verdict"):
        await ask(judges.open(model))
    assert len(provider.requests) == (MAX_STUBBORN_FAULTS if fault == "cut off" else MAX_FAULTS)


@pytest.mark.parametrize(
    ("model", "body"),
    [
        (OPENAI, {"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]}),
        (OPENAI, {"choices": [{"message": {}, "finish_reason": "content_filter"}]}),
        (ANTHROPIC, {"content": [], "stop_reason": "refusal"}),
        (GOOGLE, {"promptFeedback": {"blockReason": "OTHER"}}),
    ],
)
async def test_a_model_that_declines_is_asked_once(provider, judges, model, body):
    provider.script = lambda _: Raw(json.dumps(body).encode())
    with pytest.raises(NoVerdict, match="declined"):
        await ask(judges.open(model))
    assert len(provider.requests) == 1


async def test_a_cut_off_reply_gets_more_room_and_is_paid_for(provider, judges):
    provider.script = in_turn(Say("{", cut_off=True))
    consultation = judges.open(ANTHROPIC).consult()
    await consultation.ask("Grade.", {}, SCHEMA)
    first, second = (request.body["max_tokens"] for request in provider.requests)
    assert second > first
    assert consultation.usage.input_tokens == 200


async def test_a_judge_that_never_answers_is_asked_less_and_less(provider, judges):
    provider.script = lambda request: "?"
    for number in range(10):
        provider.requests.clear()
        with pytest.raises(NoVerdict):
            await ask(judges.open(OPENAI), str(number))
    assert len(provider.requests) == MAX_STUBBORN_FAULTS


async def test_text_that_is_too_long_costs_only_its_own_trial(provider, judges):
    provider.script = in_turn(Fail(400, "This model's maximum context length is 8192 tokens."))
    with pytest.raises(NoVerdict, match="context length"):
        await ask(judges.open(OPENAI))
    assert await ask(judges.open(OPENAI), "short") == YES
    assert [bool(request.schema) for request in provider.requests] == [True, True]


@pytest.mark.parametrize("through_langchain", [False, True])
@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC])
async def test_every_refusal_reaches_the_throttle(provider, judges, model, through_langchain):
    provider.script = in_turn(Fail(429, headers={"retry-after-ms": 150}), Fail(529))
    consultation = judges.open(langchain_model(model) if through_langchain else model).consult()
    assert await consultation.ask("Grade.", {}, SCHEMA) == YES
    assert consultation.retries >= 2 and len(provider.requests) == 3
    assert provider.requests[1].time - provider.requests[0].time >= 0.15


async def test_a_wait_past_the_cap_is_not_sat_out(provider, judges):
    provider.script = lambda request: Fail(429, headers={"Retry-After": 86400})
    with pytest.raises(NoVerdict, match="retries ran out"):
        await ask(judges.open(OPENAI))
    assert len(provider.requests) == 1


async def test_the_ceiling_holds(provider):
    provider.latency = 0.05
    judges = Judges(ceiling=3)
    await asyncio.gather(*(ask(judges.open(OPENAI), str(number)) for number in range(12)))
    await judges.aclose()
    assert 1 < provider.most_at_once <= 3


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (Fail(401, "Incorrect key: sk-scripted-openai-key"), "API key"),
        (Fail(400, "API key not valid."), "API key"),
        (Fail(403, "Forbidden"), "API key"),
        (Fail(404, "model: nope", code="not_found_error"), "model"),
        (Raw(b"Not Found", 404), "base URL"),
        (Fail(429, code="insufficient_quota"), "quota"),
    ],
)
async def test_a_fault_that_no_call_gets_past_stops_all_calls(
    provider, judges, model, failure, words
):
    provider.script = lambda request: failure
    for _ in range(2):
        with pytest.raises(ProviderAccessError, match=words) as raised:
            await ask(judges.open(model))
    assert len(provider.requests) == 1
    assert model in str(raised.value)
    assert "sk-scripted" not in str(raised.value)


async def test_a_server_that_is_not_running_is_named(judges, no_pauses):
    with ProviderServer() as stopped:
        os.environ.update(stopped.environment)
    with pytest.raises(ProviderAccessError, match="can't be reached"):
        await ask(judges.open(OPENAI))


@pytest.mark.parametrize(
    ("spec", "settings", "words"),
    [
        ("gpt-4o", {}, "PROVIDER:MODEL"),
        ("groq:qwen3", {}, "OPENAI_BASE_URL"),
        ("openai:", {}, "names no judge"),
        (OPENAI, {}, "Set OPENAI_API_KEY"),
        (GOOGLE, {"GOOGLE_API_KEY": " "}, "Set GOOGLE_API_KEY"),
        (OPENAI, {"OPENAI_API_KEY": "여기에 키"}, "Paste the key"),
        (OPENAI, {"OPENAI_BASE_URL": "127.0.0.1:8000/v1"}, "not a URL"),
        (f"{OPENAI},embedded", {}, "A cascade is"),
        (42, {}, "is not a judge"),
        (lambda question, answer: True, {}, "one argument"),
    ],
)
def test_an_unusable_judge_is_refused_before_any_call(spec, settings, words):
    os.environ.update(settings)
    with pytest.raises(BadInput, match=words):
        Judges().open(spec)


def test_the_default_is_the_runs_then_the_setting_then_embedded(provider):
    assert not Judges().open(None).asks_llm
    os.environ["GRADEWELL_JUDGE"] = f"embedded, {OPENAI}"
    assert Judges().open(None).name == f"embedded,{OPENAI}"
    assert Judges(default=GOOGLE).open(None).name == GOOGLE


async def test_a_verdict_is_cached_by_all_that_could_change_it(provider):
    cache = Cache()

    async def is_asked(spec=OPENAI, **options):
        judges, before = Judges(cache=cache), len(cache)
        assert await ask(judges.open(spec), **options) == YES
        await judges.aclose()
        return len(cache) > before

    assert await is_asked()
    assert not await is_asked()
    assert len(provider.requests) == 1
    for change in ({"text": "b"}, {"repetition": 1}, {"vote": 0}, {"vote": 1}):
        assert await is_asked(**change)
    assert await is_asked("openai:gpt-4o-mini")
    assert await is_asked(langchain_model(OPENAI))
    assert not await is_asked(langchain_model(OPENAI))
    assert await is_asked(langchain_model(OPENAI, temperature=0.5))
    with ProviderServer() as other:
        os.environ.update(other.environment)
        assert await is_asked()
        assert await is_asked(langchain_model(OPENAI))


async def test_a_cached_verdict_costs_nothing_and_a_fault_is_not_cached(provider, judges):
    provider.script = lambda request: ""
    with pytest.raises(NoVerdict):
        await ask(judges.open(OPENAI))
    provider.script = approve
    assert await ask(judges.open(OPENAI)) == YES
    consultation = judges.open(OPENAI).consult()
    await consultation.ask("Grade.", {"answer": "연차는 15일"}, SCHEMA)
    assert consultation.usage is None


async def test_votes_are_sampled_and_a_lone_verdict_is_not(provider, judges):
    await ask(judges.open(OPENAI))
    await ask(judges.open(OPENAI), vote=0)
    assert [request.body.get("temperature") for request in provider.requests] == [0, None]


async def test_functions_from_one_piece_of_code_are_told_apart(judges):
    def always(verdict):
        return lambda prompt: verdict

    lenient, strict = judges.open(always(True)), judges.open(always(False))
    assert [(await ask(judge))["correct"] for judge in (lenient, strict)] == [True, False]
    assert lenient.fingerprint != strict.fingerprint


async def test_a_function_gets_what_it_asks_for(judges):
    async def chat(messages, schema):
        return {"reasoning": messages[1]["content"], "correct": schema == SCHEMA}

    assert await ask(judges.open(chat), "답") == YES | {"reasoning": "<answer>\n답\n</answer>"}


async def test_sync_functions_run_side_by_side(judges):
    together = threading.Barrier(8, timeout=10)

    def blocking(prompt):
        together.wait()
        return json.dumps(YES)

    assert await asyncio.gather(*(ask(judges.open(blocking)) for _ in range(8))) == [YES] * 8


async def test_a_bug_in_a_function_is_reported(judges):
    with pytest.raises(NoVerdict, match="ZeroDivisionError"):
        await ask(judges.open(lambda prompt: 1 / 0))


async def test_langchain_models_without_tools_or_listed_settings(judges):
    from langchain_core.language_models import GenericFakeChatModel

    for verdict in (True, False):
        model = GenericFakeChatModel(messages=iter([json.dumps(YES | {"correct": verdict})]))
        assert (await ask(judges.open(model)))["correct"] is verdict


async def test_a_langchain_model_with_a_structure_of_its_own(provider, judges):
    from pydantic import BaseModel

    class Grade(BaseModel):
        justification: str
        grade: bool

    assert await ask(judges.open(langchain_model(OPENAI).with_structured_output(Grade))) == YES


async def test_a_langchain_model_falls_back_and_is_left_unchanged(provider, judges):
    provider.script = lambda request: (
        Fail(400, "No json_schema or tools") if request.schema else YES
    )
    model = langchain_model(OPENAI)
    assert await ask(judges.open(model)) == YES
    assert model.root_async_client.max_retries > 0
