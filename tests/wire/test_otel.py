import json

import pytest
from support.traced import root, span

from gradewell.analysis.measures import measure
from gradewell.records.span import Span
from gradewell.wire.otel import describe_span
from gradewell.wire.transcript import transcript_of


def rows_of(document):
    """Each span's id, parent, name, start, end and attributes, from the three file formats."""
    if isinstance(document, list):
        resources = [each for request in document for each in request["resourceSpans"]]
        for s in (s for each in resources for scope in each["scopeSpans"] for s in scope["spans"]):
            values = {a["key"]: next(iter(a["value"].values())) for a in s["attributes"]}
            times = int(s["startTimeUnixNano"]) / 1e9, int(s["endTimeUnixNano"]) / 1e9
            yield s["spanId"], s.get("parentSpanId"), s["name"], *times, values
    elif "data" in document:
        for s in document["data"][0]["spans"]:
            parent = next((reference["spanID"] for reference in s["references"]), None)
            times = s["startTime"] / 1e6, (s["startTime"] + s["duration"]) / 1e6
            yield (
                s["spanID"],
                parent,
                s["operationName"],
                *times,
                {t["key"]: t["value"] for t in s["tags"]},
            )
    else:
        for s in document["spans"]:
            ids = str(s["context"]["span_id"]), str((s["parent"] or {}).get("span_id"))
            yield *ids, s["name"], s["start_time"] / 1e9, s["end_time"] / 1e9, s["attributes"]


def read(path):
    spans = [root()]
    for identity, parent, name, start, end, attributes in rows_of(json.loads(path.read_bytes())):
        spans.append(Span(identity, "root", parent, name, "chain", start, end))
        describe_span(spans[-1], attributes, scope=attributes.get("otel.scope.name", ""))
    return spans


def test_real_traces_give_the_manifests_tool_calls(shared):
    manifest = json.loads((shared / "traces/manifest.json").read_bytes())
    assert manifest
    for entry in manifest:
        spans = read(shared / "traces" / entry["file"])

        seen = transcript_of({}, {}, spans)

        assert len(spans) - 1 == entry["spans"]
        assert [call.name for call in seen.tool_calls] == entry["tool_spans"], entry["file"]
        assert all(call.ran and call.result is not None for call in seen.tool_calls)
        assert any(message.role == "assistant" for message in seen.messages)
        assert measure(spans).tokens > 0


def test_a_real_trace_from_two_instrumentations_is_counted_once(shared):
    spans = read(shared / "traces/jaeger_helm.json")

    measures = measure(spans)

    assert sum(each.kind == "llm" for each in spans) == 4
    assert (measures.model_calls, measures.tool_calls, measures.cached_tokens) == (2, 1, 1792)
    assert (measures.input_tokens, measures.output_tokens) == (1820 + 1956, 13 + 117)
    assert transcript_of({}, {}, spans).context[0].startswith("NAME")


def test_a_real_retrieval_has_sources_and_reaches_the_model(shared):
    spans = read(shared / "traces/otlp_rag_agent.json")

    seen = transcript_of({}, {}, spans)

    assert [[d.source for d in found] for found in seen.retrievals] == [
        ["data/meta_q4_2023.txt"] * 3
    ]
    assert seen.context == [seen.retrievals[0][0].text]
    assert measure(spans).tokens == 648


SEOUL = '{"city": "Seoul"}'
CALL = {"id": "1", "function": {"name": "weather", "arguments": SEOUL}}
PART = {"type": "tool_call", "id": "1", "name": "weather", "arguments": {"city": "Seoul"}}
CONVENTIONS = {
    "messages": (
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": json.dumps(
                [{"role": "user", "parts": [{"type": "text", "content": "Rain?"}]}]
            ),
            "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [PART]}]),
        },
        [],
    ),
    "an event for each message": (
        {"gen_ai.request.model": "gpt-4o"},
        [
            ("gen_ai.user.message", {"content": "Rain?"}),
            ("gen_ai.choice", {"message": json.dumps({"tool_calls": [CALL]})}),
        ],
    ),
    "content events": (
        {"gen_ai.request.model": "gpt-4o"},
        [
            ("gen_ai.content.prompt", {"gen_ai.prompt": "Rain?"}),
            (
                "gen_ai.content.completion",
                {"gen_ai.completion": json.dumps([{"role": "assistant", "tool_calls": [CALL]}])},
            ),
        ],
    ),
    "openinference": (
        {
            "openinference.span.kind": "LLM",
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.contents.0.message_content.text": "Rain?",
            "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "weather",
            "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": SEOUL,
        },
        [],
    ),
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_each_convention_gives_the_same_call(convention):
    call = span("chat", "chain", 1, 2)
    describe_span(call, *CONVENTIONS[convention])

    seen = transcript_of(call.inputs, {}, [root(), call])

    assert call.kind == "llm" and seen.messages[0].text == "Rain?"
    assert [(c.name, c.arguments, c.ran) for c in seen.tool_calls] == [
        ("weather", {"city": "Seoul"}, False)
    ]


@pytest.mark.parametrize(
    ("failure", "events", "error"),
    [
        (None, [("exception", {"exception.message": "handled"})], None),
        ("", [("exception", {"exception.message": "down"})], "down"),
        ("GraphInterrupt: approve?", [], None),
    ],
)
def test_errors(failure, events, error):
    step = span("step", "chain", 1, 2)
    describe_span(step, {}, events, failure=failure)

    assert step.error == error


def test_the_repr_of_an_agents_step_is_no_tool():
    step = "tool='search' tool_input={'query': 'rain'} log='Invoking: `search`'"
    outputs = {"output": "Rain.", "intermediate_steps": [[step, "Wet."]]}

    traced = transcript_of({}, outputs, [root(), span("search", "tool", 1, 2)])

    assert [call.name for call in traced.tool_calls] == ["search"]
    assert not transcript_of({}, outputs, []).observed


def test_a_prompt_with_more_messages_than_a_span_has_attributes():
    sent = [{"role": "user", "content": f"Question {number}"} for number in range(100)]
    flat = {
        f"llm.input_messages.{number}.message.{name}": value
        for number, message in enumerate(sent[:63])
        for name, value in message.items()
    }
    call = span("chat", "chain", 1, 2)

    describe_span(call, {"openinference.span.kind": "LLM", "input.value": json.dumps(sent), **flat})

    assert call.inputs == {"messages": sent}
