import json
import os
import random
import subprocess
import sys
from itertools import permutations
from uuid import UUID

import pytest
from google.protobuf.json_format import Parse
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from support.otlp import JSON, PROTOBUF, as_protobuf, export, export_request, pairs, span
from support.released import raw_connection
from support.sdk import client, runs_in, sdk_environment  # noqa: F401
from support.server import http_client, server  # noqa: F401

import gradewell as gw
from gradewell.evaluators import budget
from gradewell.evaluators.fields import find_answer, find_question
from gradewell.wire.transcript import transcript_of

# ruff: noqa: F811
pytestmark = [pytest.mark.usefixtures("any_store"), pytest.mark.filterwarnings("ignore")]

QUESTION = [{"role": "user", "parts": [{"type": "text", "content": "年假有几天？"}]}]
ANSWER = [{"role": "assistant", "parts": [{"type": "text", "content": "十五天"}]}]
MESSAGES = {
    "gen_ai.input.messages": json.dumps(QUESTION),
    "gen_ai.output.messages": json.dumps(ANSWER),
}
CHAT = MESSAGES | {
    "gen_ai.operation.name": "chat",
    "gen_ai.request.model": "gpt-4o",
    "gen_ai.usage.input_tokens": 1000,
    "gen_ai.usage.output_tokens": 100,
}

STEPS = "Find what year it is", '"steps": ['
REAL_ENDS = {
    "jaeger_helm.json": ("list all Helm releases", "There are two Helm releases"),
    "jaeger_helm_2.json": ("get me all the Helm releases", "To help you effectively"),
    **dict.fromkeys(("genai_openai.json", "genai_langchain.json", "genai_google.json"), STEPS),
    "openinference_openai.json": ("Use the tools to find", "The current year in the America/"),
    "otlp_rag_agent.json": ("what was meta's revenue", "Meta Platforms Inc.'s revenue in Q4"),
}
"""How the question and the answer of each real trace start."""


def trace(number=1, project="shop"):
    return gw.Project.load(project).trace(f"{number:032x}")


def requests_of(document):
    """A file of real traces as export requests, whichever of three formats it has."""
    if isinstance(document, list):
        return document
    spans = []
    for each in document["data"][0]["spans"] if "data" in document else ():
        parent = next((int(reference["spanID"], 16) for reference in each["references"]), None)
        tags, start = {tag["key"]: tag["value"] for tag in each["tags"]}, each["startTime"] * 1000
        times = {"startTimeUnixNano": start, "endTimeUnixNano": start + each["duration"] * 1000}
        kind = 2 if tags.get("span.kind") == "server" else 1
        number = int(each["spanID"], 16)
        spans.append(span(number, parent, tags, name=each["operationName"], kind=kind, **times))
    for each in document.get("spans", ()):
        ids = each["context"]["span_id"], (each["parent"] or {}).get("span_id")
        times = {"startTimeUnixNano": each["start_time"], "endTimeUnixNano": each["end_time"]}
        spans.append(span(*ids, each["attributes"], name=each["name"], **times))
    return [export_request(spans[first : first + 5]) for first in range(0, len(spans), 5)]


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_the_real_exporter(server, client, compression):
    provider = TracerProvider(resource=Resource({"openinference.project.name": "상점"}))
    exporter = OTLPSpanExporter(f"{server.url}/v1/traces", compression=compression)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    start = provider.get_tracer("agent").start_as_current_span
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": "c1"}
    with start("agent", attributes=agent | MESSAGES) as root:
        provider.get_tracer("client").start_span("chat", attributes=CHAT).end()
        provider.force_flush()
        with pytest.raises(KeyError), start("x", attributes={"gen_ai.tool.name": "leave"}):
            raise KeyError("kim")
    trace_id = UUID(int=root.get_span_context().trace_id)
    client.create_feedback(trace_id, "early", score=1)
    provider.shutdown()
    client.create_feedback(trace_id, "late", score=0)

    report = gw.Project.load("상점").report()
    total = report.total
    assert (total.requests, total.errors, total.tool_errors, total.input_tokens) == (1, 0, 1, 1000)
    assert total.cost == pytest.approx(0.0035)
    assert {key: each.mean for key, each in report.feedback.items()} == {"early": 1, "late": 0}
    runs = sorted(runs_in(client, "상점"), key=lambda run: run.dotted_order)
    assert [(run.name, run.run_type) for run in runs] == [
        ("agent", "CHAIN"),
        ("chat", "LLM"),
        ("leave", "TOOL"),
    ]
    assert (runs[0].inputs, runs[0].outputs) == ({"messages": QUESTION}, {"messages": ANSWER})
    assert ("kim" in runs[2].error, runs[2].events[0].name) == (True, "exception")


@pytest.mark.parametrize("media_type, packed", [(JSON, False), (JSON, True), (PROTOBUF, False)])
def test_real_traces(server, client, shared, media_type, packed):
    for entry in json.loads((shared / "traces/manifest.json").read_bytes()):
        name = entry["file"]
        text = json.dumps(requests_of(json.loads((shared / "traces" / name).read_bytes())))
        for request in json.loads(text.replace(f"{1:032x}", name.encode().hex()[-32:])):
            reply = export(server.url, request, media_type, packed=packed, project=name)
            assert (reply.status_code, reply.content) in ((200, b"{}"), (200, b""))

        [root] = runs_in(client, name, is_root=True)
        trial = gw.Project.load(name).trace(root.id)
        calls = transcript_of(trial.inputs, trial.outputs, trial.spans).tool_calls
        assert [call.name for call in calls] == entry["tool_spans"], name
        assert (len(trial.spans), trial.measures.tokens > 0) == (entry["spans"], True), name
        question, answer = REAL_ENDS[name]
        assert find_question(trial.inputs, None).startswith(question), name
        assert answer in find_answer(trial.outputs, None)[:60], name


def test_a_trace_through_several_services_is_one_request_in_any_order(server):
    remote, named = {"flags": 0x301}, {"langsmith.trace.session_name": "shop"}
    for number in range(1, 13):
        spans = [
            span(1, 99 if number % 2 else None, named, trace=number, **remote),
            span(2, 1, trace=number),
            span(3, 2, trace=number, kind="SPAN_KIND_SERVER"),
            span(4, 3, CHAT, trace=number),
        ] * 2
        random.Random(number).shuffle(spans)
        size = number % 3 + 1
        for first in range(0, len(spans), size):
            export(server.url, export_request(spans[first : first + size]), project=None)
        found = trace(number).spans
        assert [each.name for each in found] == [f"step {n}" for n in range(1, 5)]
        assert [each.parent_id for each in found] == [None, *(each.id for each in found[:3])]
    total = gw.Project.load("shop").report().total
    assert (total.requests, total.input_tokens) == (12, 12_000)
    gw.Project.load("default").delete()
    assert [len(trace(number).spans) for number in range(1, 13)] == [4] * 12


@pytest.mark.parametrize(
    "content",
    [
        {},
        {"input.value": "__REDACTED__", "output.value": "__REDACTED__"},
        dict.fromkeys(MESSAGES, json.dumps([{"role": "assistant", "parts": [{"type": "text"}]}])),
    ],
)
def test_a_trace_that_does_not_show_its_answer_is_ungraded_and_does_not_fail(server, content):
    call = {name: value for name, value in CHAT.items() if name not in MESSAGES} | content
    search = {"openinference.span.kind": "RETRIEVER", "output.value": "十五天"}
    export(server.url, export_request([span(1), span(2, 1, search), span(3, 1, call)]))

    def says_so(outputs):
        return "十五" in str(outputs)

    grading = gw.Project.load("shop").score([says_so, budget(tokens=2000)], progress=False)

    scores = trace().scores
    assert (grading.ungraded, scores["budget"].value, scores["says_so"].value) == (1, True, None)
    assert "does not show an answer" in scores["says_so"].error
    assert grading.first_error == scores["says_so"].error


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_bare_root_takes_the_thread_and_project_of_its_agent(server, client, order):
    named = {"langsmith.trace.session_name": "shop", "session.id": "t1"}
    spans = [span(1), span(2, 1), span(3, 2, CHAT | named)]
    for place in (*order, 0):
        export(server.url, export_request([spans[place]]), project=None)

    gw.Project.load("default").delete()
    assert [each.thread_id for each in trace().spans] == ["t1", None, "t1"]
    assert gw.Project.load("shop").report().total.requests == 1


def test_bad_spans_in_json_are_a_partial_success(server):
    deep = {"stringValue": "x"}
    for _ in range(150):
        deep = {"arrayValue": {"values": [deep]}}
    bad = [
        *(span(2, traceId="0" * 32), span(3, spanId="xyz"), span(4, 4), span(5, attributes=None)),
        span(6, startTimeUnixNano="-1"),
        span(7) | {"attributes": [{"key": "deep", "value": deep}]},
        span(8, attributes={"langsmith.trace.session_name": "long" * 999}),
        "a span",
    ]
    bad[3]["attributes"] = {"not": "a list"}
    odd = {"name": "a\0b", "big": 10**30, "nan": float("nan"), "nested": {"list": [1, False]}}
    good = span(1, None, odd | CHAT | {"gen_ai.usage.input_tokens": 2**63 - 1}, name="x\0\ud800")

    reply = export(server.url, export_request([*bad, good, span(9, 1, CHAT)]))

    assert reply.json()["partialSuccess"]["rejectedSpans"] == "8"
    assert "2 stored, 8 refused. Span 1: Its trace id" in reply.text
    assert trace().spans[0].metadata["nested"] == {"list": [1, False]}


def test_a_span_that_is_not_utf8_costs_no_other(server):
    body = as_protobuf(export_request([span(1), span(2, 1, name="broken"), span(3, 1)]))
    reply = export(server.url, body.replace(b"broken", b"\xff" * 6), PROTOBUF)
    partial = ExportTraceServiceResponse.FromString(reply.content).partial_success
    assert (partial.rejected_spans, "UTF-8" in partial.error_message) == (1, True)
    assert [each.name for each in trace().spans] == ["step 1", "step 3"]


def test_another_format_is_refused_and_never_an_empty_success(server):
    old = {"resourceSpans": [{"instrumentationLibrarySpans": [{"spans": [span(1)]}]}]}
    for body in ({"data": []}, {"resource_spans": [{}]}, old, [1], b"{", b"null"):
        assert export(server.url, body).status_code == 400, body
    for body in (b"{}", as_protobuf(export_request([span(1)]))[:-3]):
        assert export(server.url, body, PROTOBUF).status_code == 400
    assert export(server.url, b"x", "text/plain").status_code == 415
    assert export(server.url, {}).json() == {}
    assert export(f"{server.url}/api/v1/otel", b"", PROTOBUF).status_code == 200


@pytest.mark.parametrize("media_type", [JSON, PROTOBUF])
def test_an_error_is_a_status_in_the_encoding_of_the_request(server, media_type):
    def refusal(path="/v1/traces", **headers):
        with http_client(server.url, **headers) as http:
            reply = http.post(path, content=b"{", headers={"content-type": media_type})
        assert reply.headers["content-type"] == media_type
        is_json = media_type == JSON
        status = Parse(reply.text, Status()) if is_json else Status.FromString(reply.content)
        return f"{reply.status_code} {status.message}"

    assert refusal().startswith("400 The body is not")
    assert refusal("/otel/v1/logs").startswith("400 The body is not")
    assert refusal("/v1/metrics").startswith("404 gradewell accepts only traces and logs")
    assert refusal(**{"content-encoding": "br"}).startswith("415 Content-Encoding must be")
    assert refusal(origin="http://localhost:1").startswith("403 This request came from")


def test_credentials_in_events_and_call_settings_are_hidden(server, client):
    key, password = "sk-" + "aB3dE5fG7h" * 3, "hunter2hunter2"
    raised = {"exception.stacktrace": f"connect(password='{password}') with {key}"}
    events = [{"name": "exception", "attributes": pairs(raised)}]
    export(server.url, export_request([span(1, events=events)]))
    settings = {"invocation_params": {"model": "gpt-4o", "api_key": key, "password": password}}
    client.create_run("chat", {}, "llm", extra=settings, project_name="shop")
    client.flush()

    def shown():
        return repr([run.to_dict() for run in runs_in(client, "shop")])

    assert (shown().count("[hidden]"), "gpt-4o" in shown()) == (4, True)
    with raw_connection() as store:
        stored = str(store.execute("SELECT extras FROM spans").fetchall())
        assert key not in stored and password not in stored
        # The first release stored them as they came.
        store.execute(f"UPDATE spans SET extras = '{json.dumps({'extra': settings})}'")
    assert key not in shown() and password not in shown() and "gpt-4o" in shown()


TRACED = """
from langsmith import Client, traceable

client = Client()

@traceable(run_type="tool", client=client)
def look_up(name):
    return {"days": 15}

@traceable(run_type="llm", client=client)
def write(prompt, temperature):
    return {"text": "15"}

@traceable(client=client, tags=["vip", "ko"], metadata={"thread_id": "t1"})
def agent(question):
    write(question, 0)
    return {"answer": look_up("kim")["days"]}

agent("연차?")
client.flush()
"""


def test_the_langsmith_sdk_in_otel_mode(server, client):
    settings = {"LANGSMITH_TRACING_MODE": "otel", "LANGSMITH_PROJECT": "shop"}
    environment = os.environ | sdk_environment(server.url) | settings
    subprocess.run([sys.executable, "-c", TRACED], env=environment, check=True, timeout=120)
    runs = runs_in(client, "shop")
    root, model, tool = sorted(runs, key=lambda run: run.dotted_order)
    assert (model.inputs, model.outputs) == ({"prompt": "연차?", "temperature": 0}, {"text": "15"})
    assert (root.inputs, root.outputs) == ({"question": "연차?"}, {"answer": 15})
    assert (root.tags, root.metadata["thread_id"]) == (["vip", "ko"], "t1")
    assert (tool.run_type, tool.inputs, tool.parent_run_ids) == ("TOOL", {"name": "kim"}, [root.id])
