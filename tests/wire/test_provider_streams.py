"""A streamed body gives the same reply as a whole one."""

import base64
import json
import struct
import zlib
from types import SimpleNamespace

import pytest
from botocore.eventstream import EventStreamBuffer
from hypothesis import given
from hypothesis import strategies as st
from support.provider_shapes import SHAPES, Say, ToolUse
from support.provider_streams import STREAMS

from gradewell.wire.event_streams import AWS_EVENTS, events_in, placed_events
from gradewell.wire.finish_reasons import is_cut_off
from gradewell.wire.messages import messages_in
from gradewell.wire.model_requests import system_prompt_of, tools_offered_in, with_tool_results
from gradewell.wire.provider_streams import joined_stream
from gradewell.wire.usage import response_info

REQUEST = SimpleNamespace(model="m", body={"stream_options": {"include_usage": True}})
TEXTS = st.text('ab 날씨\n\r\u2028"{:', max_size=30)
CALLS = st.builds(ToolUse, st.sampled_from("fg"), st.dictionaries(st.just("a"), TEXTS))
REPLIES = st.builds(Say, TEXTS, st.lists(CALLS, max_size=3), cut_off=st.booleans())


def told(response):
    return messages_in(response), response_info(response).usage, is_cut_off(response)


@pytest.mark.parametrize("api", STREAMS)
@given(REPLIES, st.sampled_from([b"\n", b"\r\n"]), st.data())
def test_a_stream_joins_into_the_whole_reply(api, say, line_end, data):
    whole = SHAPES[api](REQUEST, say)
    events = STREAMS[api](REQUEST, json.loads(json.dumps(whole)))
    body = "".join(events).encode().replace(b"\n", line_end)

    joined = joined_stream(events_in(body))

    assert joined.is_finished
    assert (joined.first_content is not None) == bool(say.text or say.tool_calls)
    if say.text or say.tool_calls:
        assert told(joined.response) == told(whole)
    start = body[: data.draw(st.integers(0, len(body)))]
    assert events_in(start) == [event for _, event in placed_events(start)]
    assert "error" not in joined_stream(events_in(start)).response


def test_events_may_take_several_lines_between_comments():
    body = b': ping\n\nid: 1\ndata: {"a":\ndata: 1}\n\ndata: nonsense\n\ndata:{"b": 2}\n\n'
    assert events_in(body) == [{"a": 1}, {"b": 2}]


def test_calls_that_share_an_index_stay_apart():
    calls = [{"index": 0, "id": n, "function": {"name": "f", "arguments": "{}"}} for n in "12"]
    chunks = [{"choices": [{"delta": {"tool_calls": [call]}}]} for call in calls]
    (reply,) = messages_in(joined_stream(chunks).response)
    assert [(call.id, call.arguments) for call in reply.tool_calls] == [("1", {}), ("2", {})]


def aws_frame(kind, fields):
    header = b"\x0b:event-type\x07" + struct.pack(">H", len(kind)) + kind.encode()
    payload = json.dumps(fields).encode()
    frame = struct.pack(">II", 16 + len(header) + len(payload), len(header))
    frame += struct.pack(">I", zlib.crc32(frame)) + header + payload
    frame += struct.pack(">I", zlib.crc32(frame))
    (reader := EventStreamBuffer()).add_data(frame)
    assert next(reader).headers == {":event-type": kind}
    return frame


def test_bedrocks_binary_stream():
    call = {"contentBlockIndex": 1, "start": {"toolUse": {"toolUseId": "1", "name": "f"}}}
    deltas = [(1, {"toolUse": {"input": '{"a"'}}), (1, {"toolUse": {"input": ": 1}"}})]
    events = [
        ("messageStart", {"role": "assistant"}),
        ("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": "네"}}),
        ("contentBlockStart", call),
        *(("contentBlockDelta", {"contentBlockIndex": n, "delta": each}) for n, each in deltas),
        ("messageStop", {"stopReason": "tool_use"}),
        ("metadata", {"usage": {"inputTokens": 100, "outputTokens": 20}}),
    ]
    body = b"".join(aws_frame(*event) for event in events)

    joined = joined_stream(events_in(body, AWS_EVENTS))

    whole = SHAPES["bedrock"](REQUEST, Say("네", [ToolUse("f", {"a": 1}, "1")]))
    assert (told(joined.response), joined.is_finished) == (told(whole), True)
    assert not joined_stream(events_in(body[:-1], AWS_EVENTS)).is_finished
    wrapped = aws_frame("chunk", {"bytes": base64.b64encode(b'{"type": "ping"}').decode()})
    assert events_in(wrapped, AWS_EVENTS) == [{"type": "ping"}]


def turn(role, *blocks, field="content"):
    return {"role": role, field: list(blocks)}


REQUESTS = {
    "chat": {
        "tools": [{"type": "function", "function": {"name": "f"}}],
        "messages": [
            {"role": "developer", "content": "Be."},
            {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f"}}]},
            {"role": "tool", "tool_call_id": "1", "content": "sun"},
        ],
    },
    "responses": {
        "tools": [{"type": "function", "name": "f"}],
        "instructions": "Be.",
        "input": [
            {"type": "function_call", "id": "fc", "call_id": "1", "name": "f"},
            {"type": "function_call_output", "call_id": "1", "output": "sun"},
        ],
    },
    "anthropic": {
        "tools": [{"name": "f"}],
        "system": [{"type": "text", "text": "Be.", "cache_control": {}}],
        "messages": [
            turn("assistant", {"type": "tool_use", "id": "1", "name": "f"}),
            turn("user", {"type": "tool_result", "tool_use_id": "1", "content": "sun"}),
        ],
    },
    "google": {
        "tools": [{"functionDeclarations": [{"name": "f"}]}],
        "systemInstruction": {"parts": [{"text": "Be."}], "role": "user"},
        "contents": [
            turn("model", {"functionCall": {"name": "f"}}, field="parts"),
            turn(
                "user", {"functionResponse": {"name": "f", "response": {"a": "sun"}}}, field="parts"
            ),
        ],
    },
    "bedrock": {
        "toolConfig": {"tools": [{"toolSpec": {"name": "f"}}]},
        "system": [{"text": "Be."}],
        "messages": [
            turn("assistant", {"toolUse": {"toolUseId": "1", "name": "f"}}),
            turn("user", {"toolResult": {"toolUseId": "1", "content": [{"text": "sun"}]}}),
        ],
    },
}


@pytest.mark.parametrize("api", REQUESTS)
def test_the_parts_of_a_request(api):
    request, before = REQUESTS[api], json.dumps(REQUESTS[api])

    changed = with_tool_results(request, lambda found: f"{found.name}: {'sun' in found.text}")

    assert (system_prompt_of(request), tools_offered_in(request)) == ("Be.", ["f"])
    assert "f: True" in messages_in(changed)[-1].text and "sun" not in json.dumps(changed)
    assert json.dumps(request) == before
    assert with_tool_results(request, lambda found: None) is request
