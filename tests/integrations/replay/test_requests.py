"""Two requests have one key only if nothing that a model reads differs."""

import json
import unicodedata

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gradewell.integrations.replay.diff import divergence_from
from gradewell.integrations.replay.requests import normal_request, request_of, server_state_in

URL = "https://models.test/v1/chat/completions"
NAMES = st.sampled_from(["id", "call_id", "tool_call_id", "type", "content", "role", "a", "서울"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


def key(body, headers=None, url=URL):
    return normal_request(request_of(url, headers or {}, body)).key


def chat(call, result, given, got):
    function = {"name": "f", "arguments": json.dumps(given)}
    asked = {"role": "assistant", "tool_calls": [{"id": call, "function": function}]}
    return [asked, {"role": "tool", "tool_call_id": result, "content": json.dumps(got)}]


def responses(call, result, given, got):
    asked = {"type": "function_call", "call_id": call, "name": "f", "arguments": json.dumps(given)}
    return [asked, {"type": "function_call_output", "call_id": result, "output": json.dumps(got)}]


def anthropic(call, result, given, got):
    asked = {"type": "tool_use", "id": call, "name": "f", "input": given}
    told = {"type": "tool_result", "tool_use_id": result, "content": got}
    return [{"role": "assistant", "content": [asked]}, {"role": "user", "content": [told]}]


def google(call, result, given, got):
    asked = {"functionCall": {"id": call, "name": "f", "args": given}}
    told = {"functionResponse": {"id": result, "name": "f", "response": got}}
    return [{"role": "model", "parts": [asked]}, {"role": "user", "parts": [told]}]


def bedrock(call, result, given, got):
    asked = {"toolUse": {"toolUseId": call, "name": "f", "input": given}}
    told = {"toolResult": {"toolUseId": result, "content": [{"json": got}]}}
    return [{"role": "assistant", "content": [asked]}, {"role": "user", "content": [told]}]


FIELDS = {chat: "messages", responses: "input", anthropic: "messages", google: "contents"}
FORMS = st.sampled_from([*FIELDS, bedrock])
STEPS = st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=3)


def body_of(form, steps, prefix="call_", setting=None):
    history = [m for n, step in enumerate(steps) for m in form(*[f"{prefix}{n}"] * 2, *step)]
    return {"model": "m", FIELDS.get(form, "messages"): history, "new_setting": setting}


def shuffled(value, random):
    if isinstance(value, dict):
        names = random.sample(list(value), len(value))
        return {name: shuffled(value[name], random) for name in names}
    return [shuffled(item, random) for item in value] if isinstance(value, list) else value


def leaves(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for name, item in items:
        if item and isinstance(item, dict | list):
            yield from leaves(item, (*path, name))
        else:
            yield value, name


@given(FORMS, STEPS, VALUES, st.randoms())
def test_key_order_and_generated_call_ids_do_not_count(form, steps, setting, random):
    other = shuffled(body_of(form, steps, "adk-", setting), random)
    assert key(body_of(form, steps, "call_", setting)) == key(other)


@given(FORMS, STEPS, VALUES, VALUES)
def test_a_change_of_any_one_value_counts_and_has_a_diff(form, steps, setting, new):
    body = json.loads(json.dumps(body_of(form, steps, setting=setting)))
    before = normal_request(request_of(URL, {}, json.loads(json.dumps(body))))
    for holder, name in leaves(body):
        if json.dumps(old := holder[name]) != json.dumps(new):
            holder[name] = new
            after = normal_request(request_of(URL, {}, body))
            assert after.key != before.key
            found = divergence_from(before.fields, after.fields, 1)
            assert found.reason.startswith("differs at") and found.before != found.after
            holder[name] = old


@given(FORMS, VALUES, VALUES)
def test_it_counts_which_call_a_result_answers(form, one, other):
    assume(one != other)
    (ask_a, tell_a), (ask_b, tell_b) = form("a", "a", 1, one), form("b", "b", 2, other)
    swapped = form("a", "b", 1, one)[1], form("b", "a", 2, other)[1]
    field = FIELDS.get(form, "messages")
    assert key({field: [ask_a, ask_b, tell_a, tell_b]}) != key({field: [ask_a, ask_b, *swapped]})
    # With `previous_response_id`, the calls are only on the server.
    assert key({field: [tell_a, tell_b]}) != key({field: [*swapped]})


@pytest.mark.parametrize("name", ["id", "call_id", "tool_use_id"])
def test_an_id_among_a_tools_arguments_counts(name):
    for form in (anthropic, google, bedrock):
        data = [{"type": "tool_use", name: each} for each in "ab"]
        assert key(body_of(form, [(data[0], 1)])) != key(body_of(form, [(data[1], 1)]))
        assert key(body_of(form, [(1, data[0])])) != key(body_of(form, [(1, data[1])]))


def test_the_server_the_unicode_form_and_unknown_headers_count():
    body = {"model": "m", "input": "서울"}
    others = [
        key(body, url=URL.replace("models", "other")),
        key(body, url=f"{URL}?api-version=2"),
        key(body | {"input": unicodedata.normalize("NFD", "서울")}),
        key(body | {"previous_response_id": "resp_1"}),
        *(key(body, {name: "1"}) for name in ("anthropic-beta", "x-routing-key", "X-Route")),
        key(body, {"X-Route": "2"}),
        *(key(body, {"X-Model-Key": name}) for name in ("qwen2.5-72b", "exaone")),
        *(key(body, {"Host": f"{name}.models.test"}) for name in ("qwen", "exaone")),
        key(body | {"extra_headers": {"X-Route": "3"}}),
    ]
    assert len({key(body), *others}) == len(others) + 1
    names = "Authorization x-api-key User-Agent X-Stainless-Retry-Count traceparent x-request-id"
    assert key(body | {"prompt_cache_key": "a"}, dict.fromkeys(names.split(), "1")) == key(body)
    for value in ("Zk81Qm4Xw7Lp2Rd9Vb3Nc6Hy", "offline"):
        assert key(body, {"Host": "models.test", "X-Gateway-Key": value}) == key(body)


def test_logins_are_dropped_at_any_depth_but_a_tools_arguments_count():
    remote = {"streamableHttpTransport": {"url": "https://a.test/hush", "headers": {"X": "hush"}}}
    body = {
        "vertex_credentials": '{"private_key_id": "hush"}',
        "mcp_servers": [{"url": "https://me:hush@a.test?hush"}],
        "tools": [
            {"mcpServers": [remote], "googleMaps": {"authConfig": {"apiKeyString": "hush"}}},
            {"environment": {"network_policy": {"domain_secrets": [{"value": "hush"}]}}},
            {"type": "mcp", "server_url": "https://a.test/s/hush/mcp"},
        ],
    }
    assert "hush" not in str(request_of(URL, {}, body))
    for part in ("parameters", "input_schema"):
        tools = ({part: {"properties": {"headers": {"type": kind}}}} for kind in "ab")
        assert len({key({"tools": [tool]}) for tool in tools}) == 2


def test_the_order_of_a_schemas_fields_counts_if_the_reply_must_follow_it():
    def keys(wrap):
        schemas = ({"properties": dict.fromkeys(order, 0)} for order in ("ab", "ba"))
        return len({key(wrap(schema)) for schema in schemas})

    assert keys(lambda schema: {"response_format": {"json_schema": {"schema": schema}}}) == 2
    assert keys(lambda schema: {"tools": [schema], "tool_choice": {"type": "tool"}}) == 2
    assert keys(lambda schema: {"tools": [schema], "tool_choice": "auto"}) == 1


def test_a_request_that_depends_on_the_providers_state_is_known():
    for body in (
        {"conversation": "conv_1"},
        {"prompt": {"id": "pmpt_1"}},
        {"tools": [{"type": "mcp"}]},
        {"tools": [{"fileSearch": {}}]},
        {"tools": [{"mcpServers": [{}]}]},
    ):
        assert server_state_in(body)
    assert not server_state_in({"prompt": {"id": "pmpt_1", "version": "2"}, "background": False})


@pytest.mark.parametrize(
    ("before", "after", "is_volatile"),
    [
        ("Today is 2026-01-31.", "Today is 2026-02-01.", True),
        ("Today is January 31, 2026.", "Today is February 1, 2026.", True),
        ("It is 09:15:02.113 now", "It is 09:15:02.981 now", True),
        ("오늘은 2026년 1월 9일입니다", "오늘은 2026년 1월 10일입니다", True),
        ("今天是2026年1月9日", "今天是2026年1月10日", True),
        ("Session 3fa85f64-5717-4562-b3fc-2c963f66afa6", "Session " + "9b1d" * 8, True),
        ("ref a1b2c3d4 ok", "ref 09f8e7d6 ok", True),
        ("at 1767225600.25", "at 1767225661.5", True),
        ("Refunds take 30 days.", "Refunds take 14 days.", False),
        ("Be brief. 2026-01-31", "Be kind. 2026-01-31", False),
        ("On 2026-01-31, be brief.", "On 2026-01-31; be brief.", False),
    ],
)
def test_a_date_or_a_random_id_is_told_from_an_edit(before, after, is_volatile):
    assert divergence_from({"input": before}, {"input": after}, 1).is_volatile is is_volatile
    assert not divergence_from({"model": before}, {"model": after}, 1).is_volatile
