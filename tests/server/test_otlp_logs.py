"""Messages that come as OTLP log records. test_instrumentations.py has the real senders."""

# ruff: noqa: F811

import random

import pytest
from support.otlp import (
    JSON,
    PROTOBUF,
    START,
    any_value,
    export,
    export_request,
    log_request,
    pairs,
    span,
)
from support.released import raw_connection
from support.server import http_client, server  # noqa: F401

import gradewell as gw
from gradewell.evaluators.fields import find_answer, find_question
from gradewell.store.traces import waiting_events

CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o"}
CALL = {"id": "c1", "type": "function", "function": {"name": "leave", "arguments": '{"who":"김"}'}}
SAID = [
    ("gen_ai.system.message", {"content": "Be brief."}),
    ("gen_ai.user.message", {"content": "Hello"}),
    ("gen_ai.assistant.message", {"content": "Hi"}),
    ("gen_ai.user.message", {"content": "연차는 며칠?"}),
    ("gen_ai.assistant.message", {"tool_calls": [CALL]}),
    ("gen_ai.tool.message", {"content": "15", "id": "c1"}),
    ("gen_ai.choice", {"index": 0, "message": {"role": "assistant", "content": "十五天"}}),
    ("gen_ai.choice", {"index": 1, "message": {"role": "assistant", "content": "Another"}}),
]
DETAILS = {
    "gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text", "content": "Whole?"}]}],
    "gen_ai.output.messages": [
        {"role": "assistant", "parts": [{"type": "text", "content": "Yes"}]}
    ],
    "gen_ai.usage.input_tokens": 1000,
}


@pytest.fixture(autouse=True)
def _on_each_store(any_store):
    pass


def record(name, body, moment=0, *, trace=1, attributes=None):
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{2:016x}",
        "observedTimeUnixNano": str(START + moment),
        "eventName": name,
        "body": any_value(body),
        "attributes": pairs(attributes or {}),
    }


def records(trace=1):
    return [record(name, body, n, trace=trace) for n, (name, body) in enumerate(SAID)]


def spans(trace=1, attributes=CHAT, **more):
    return export_request([span(1, trace=trace), span(2, 1, attributes, trace=trace, **more)])


def seen(trace=1):
    trial = gw.Project.load("shop").trace(f"{trace:032x}")
    return (
        trial.inputs,
        trial.outputs,
        trial.spans[1].inputs,
        trial.spans[1].outputs,
        trial.measures,
    )


def waiting():
    with raw_connection() as store:
        return store.execute("SELECT count(*) FROM waiting_events").fetchone()[0]


def test_any_order_and_any_repeat_gives_what_the_span_would_have_carried(server):
    events = [{"name": name, "attributes": pairs(body)} for name, body in SAID]
    export(server.url, spans(99, events=events))
    assert find_question(seen(99)[0], None) == "연차는 며칠?"
    assert find_answer(seen(99)[1], None) == "十五天"
    for trace in range(1, 7):
        draw, logged = random.Random(trace), records(trace)
        draw.shuffle(logged)
        requests = [spans(trace), *(log_request(logged[n::3]) for n in range(3))]
        requests += [log_request(draw.sample(logged, 3)), spans(trace)]
        for request in draw.sample(requests, len(requests)):
            assert export(server.url, request, draw.choice((JSON, PROTOBUF))).status_code == 200
        assert seen(trace) == seen(99)
    assert waiting() == 0


def test_the_details_of_a_call_beat_single_messages_and_the_span_beats_both(server):
    def details(trace):
        name = {"event.name": "gen_ai.client.inference.operation.details"}
        return log_request([record("", None, trace=trace, attributes=DETAILS | name)])

    for request in (details(1), spans(1), log_request(records(1))):
        export(server.url, request, PROTOBUF)
    for request in (spans(2), log_request(records(2)), details(2), details(2)):
        export(server.url, request)
    export(server.url, spans(3, CHAT | DETAILS))
    assert seen(1) == seen(2) == seen(3)
    assert seen(1)[-1].cost == pytest.approx(0.0025)

    export(server.url, spans(4, CHAT | {"gen_ai.prompt": "Mine", "gen_ai.completion": "Too"}))
    before = seen(4)
    export(server.url, log_request(records(4)))
    assert seen(4) == before
    export(server.url, details(4))
    assert seen(4)[:4] == before[:4]


def test_equal_messages_at_one_time_are_all_kept_in_order(server):
    request = log_request(
        record("gen_ai.user.message", {"content": x}) for x in ["yes", "yes", "no", "yes"]
    )
    for each in (request, spans(), request):
        export(server.url, each)
    assert [each["content"] for each in seen()[2]["messages"]] == ["yes", "yes", "no", "yes"]


def test_a_trace_is_found_and_graded_once_its_messages_come(server):
    def in_chinese(outputs):
        return outputs["output"] == "十五天"

    def grade():
        shop.score([in_chinese], progress=False)
        return shop.trace(f"{1:032x}").scores["in_chinese"].value

    without_content = [
        ("gen_ai.user.message", {"content": "<elided>"}),
        ("gen_ai.choice", {"index": 0, "message": {"role": "assistant"}}),
    ]
    export(server.url, spans())
    export(server.url, log_request(record(*each) for each in without_content))
    shop = gw.Project.load("shop")
    assert (grade(), shop.traces(search="연차")) == (None, [])
    export(server.url, log_request(records()))
    assert (grade(), len(shop.traces(search="연차"))) == (True, 1)


@pytest.mark.parametrize("media_type", [JSON, PROTOBUF])
def test_other_logs_are_dropped_and_a_bad_record_is_refused_alone(server, media_type):
    others = [record("", "Listening"), record("gen_ai.evaluation.result", {}), {}]
    others.append(records()[1] | {"traceId": "", "spanId": ""})
    reply = export(server.url, log_request(others), media_type)
    assert (reply.status_code, reply.content.strip(b"{}"), waiting()) == (200, b"", 0)
    reply = export(server.url, log_request([records(0)[1], *records()]), media_type)
    assert b"8 stored, 1 refused. Log record 1: Its trace id" in reply.content
    assert (b"rejectedLogRecords" in reply.content, waiting()) == (media_type == JSON, 1)


@pytest.mark.parametrize("is_span_first", [True, False])
def test_credentials_are_treated_as_on_a_span(server, is_span_first):
    said, setting = ("sk-" + part * 3 for part in ("aB3dE5fG7h", "zY9xW7vU5t"))
    reply = [{"role": "assistant", "content": said}]
    details = DETAILS | {"gen_ai.request.api_key": setting, "gen_ai.output.messages": reply}
    logs = log_request([record("gen_ai.client.inference.operation.details", details)])
    for request in (spans(), logs) if is_span_first else (logs, spans()):
        export(server.url, request)
        with raw_connection() as store:
            rows = store.execute("SELECT events FROM waiting_events").fetchall()
            rows += store.execute("SELECT metadata, extras FROM spans").fetchall()
        assert setting not in str(rows)

    def leaks(outputs):
        return said in str(outputs)

    (shop := gw.Project.load("shop")).score([leaks], progress=False)
    assert shop.trace(f"{1:032x}").scores["leaks"].value is True
    with http_client(server.url) as http:
        shown = http.post("/runs/query", json={"trace": f"{1:032x}"}).text
    assert "[hidden]" in shown and "sk-" not in shown


def test_records_whose_span_never_comes_are_bounded(server, monkeypatch):
    monkeypatch.setattr(waiting_events, "MOST_BYTES", 5000)
    for trace in range(1, 11):
        export(server.url, log_request(records(trace)))
    assert 1 < waiting() <= 5  # each has over 1,000 bytes
    export(server.url, spans(10))
    assert seen(10)[1] == {"output": "十五天"}
    with raw_connection() as store:
        store.execute("UPDATE waiting_events SET received_at = received_at - 3601")
    export(server.url, spans(11))
    assert waiting() == 0
