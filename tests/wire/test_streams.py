import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessageChunk
from langchain_core.runnables.utils import AddableDict

from gradewell.wire.messages import messages_in
from gradewell.wire.streams import has_content, join_chunks
from gradewell.wire.usage import response_info


def openai(**delta):
    return {"object": "chat.completion.chunk", "id": "r", "choices": [{"index": 0, "delta": delta}]}


def anthropic(index, **delta):
    return {"type": "content_block_delta", "index": index, "delta": delta}


def google(*parts, **usage):
    return {
        "candidates": [{"content": {"role": "model", "parts": list(parts)}}],
        "usageMetadata": usage,
    }


def counted(inputs, outputs):
    return {"input_tokens": inputs, "output_tokens": outputs, "total_tokens": inputs + outputs}


STREAMS = {
    "openai chat": [
        openai(role="assistant", content=""),
        openai(content="비가 "),
        openai(content="와요"),
        openai(
            tool_calls=[{"index": 0, "id": "1", "function": {"name": "f", "arguments": '{"a"'}}]
        ),
        openai(tool_calls=[{"index": 0, "function": {"arguments": ": 1}"}}]),
        {**openai(), "choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}},
    ],
    "openai responses": [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_text.delta", "delta": "비가 "},
        {"type": "response.output_text.delta", "delta": "와요"},
        {"type": "response.output_text.done", "text": "비가 와요"},
        {
            "type": "response.output_item.done",
            "item": {"type": "function_call", "name": "f", "arguments": '{"a": 1}'},
        },
        {"type": "response.completed", "response": {"id": "r", "usage": counted(10, 5)}},
    ],
    "anthropic": [
        {
            "type": "message_start",
            "message": {
                "id": "r",
                "usage": {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 1},
            },
        },
        anthropic(0, text="비가 "),
        {"type": "text", "text": "비가 ", "snapshot": "비가 "},
        anthropic(0, text="와요"),
        {
            "type": "content_block_start",
            "index": 1,
            "content_block": {"type": "tool_use", "name": "f"},
        },
        anthropic(1, partial_json='{"a"'),
        anthropic(1, partial_json=": 1}"),
        {"type": "message_delta", "usage": {"input_tokens": None, "output_tokens": 5}},
    ],
    "google": [
        google({"text": "Hm.", "thought": True}, promptTokenCount=10),
        google({"text": "비가 "}, promptTokenCount=10, candidatesTokenCount=1),
        google(
            {"text": "와요"},
            {"functionCall": {"name": "f", "args": {"a": 1}}},
            promptTokenCount=10,
            candidatesTokenCount=5,
        ),
    ],
    "ollama": [
        {"model": "m", "done": False, "message": {"role": "assistant", "content": ""}},
        {"model": "m", "done": False, "message": {"role": "assistant", "content": "비가 "}},
        {
            "model": "m",
            "done": True,
            "prompt_eval_count": 10,
            "eval_count": 5,
            "message": {
                "role": "assistant",
                "content": "와요",
                "tool_calls": [{"function": {"name": "f", "arguments": {"a": 1}}}],
            },
        },
    ],
    "langchain": [
        AIMessageChunk("", usage_metadata=counted(10, 0)),
        AIMessageChunk("비가 "),
        AIMessageChunk("와요", tool_call_chunks=[{"index": 0, "name": "f", "args": '{"a"'}]),
        AIMessageChunk(
            "", tool_call_chunks=[{"index": 0, "args": ": 1}"}], usage_metadata=counted(0, 5)
        ),
    ],
}


@pytest.mark.parametrize("name", STREAMS)
def test_deltas_become_one_reply(name):
    chunks = STREAMS[name]

    joined = join_chunks(chunks)

    (reply,), usage = messages_in(joined), response_info(joined).usage
    assert reply.text == "비가 와요"
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("f", {"a": 1})]
    assert (usage.input_tokens, usage.output_tokens) == (10, 5)
    assert [has_content(chunk) for chunk in chunks[:2]] == [False, True]


@pytest.mark.parametrize(
    ("chunks", "joined"),
    [
        ([], ""),
        (["비".encode()[:1], "비".encode()[1:]], "비"),
        ([1, 2], [1, 2]),
        (["a", "b", {"sources": ["x"]}], {"output": "ab", "sources": ["x"]}),
        (
            [{"type": "token", "text": "a"}, {"type": "end", "text": "b"}],
            {"type": "end", "text": "ab"},
        ),
        ([{"answer": "It"}, {"answer": "It is"}], {"answer": "It is"}),
        ([AddableDict(answer="0"), AddableDict(answer="0")], {"answer": "00"}),
        ([{"answer": "0"}, {"answer": "0"}], {"answer": "00"}),
        (
            [{"q": "?", "answer": "draft"}, {"q": "?", "answer": "final"}],
            {"q": "?", "answer": "final"},
        ),
        ([{"log": [1]}, {"log": [1, 2]}], {"log": [1, 2]}),
        (
            [{"plan": {"log": [1], "answer": "draft"}}, {"write": {"log": [2], "answer": "final"}}],
            {"log": [1, 2], "answer": "final"},
        ),
        (
            [{"thread": "t", "delta": "a"}, {"thread": "t", "delta": "b"}],
            {"thread": "t", "delta": "ab"},
        ),
        (
            [{"role": "assistant", "content": "a"}, {"role": "assistant", "content": "b"}],
            {"role": "assistant", "content": "ab"},
        ),
    ],
)
def test_other_chunks(chunks, joined):
    assert join_chunks(chunks) == joined


def test_a_status_is_not_content():
    assert not has_content({"status": "thinking", "answer": ""})
    assert has_content({"status": "writing", "answer": "It"})


@given(st.lists(st.text(), min_size=1))
def test_text_survives_any_split(pieces):
    assert join_chunks(pieces) == "".join(pieces)
    assert join_chunks([openai(content=piece) for piece in pieces])["content"] == "".join(pieces)
