"""Joins the deltas that a function yielded, a provider's or LangChain's, into one message."""

from dataclasses import asdict
from typing import Any

from gradewell.records.values import Fields
from gradewell.wire.messages import messages_in
from gradewell.wire.provider_streams import is_model_event, joined_stream
from gradewell.wire.shapes import as_dict, as_list, text_of
from gradewell.wire.usage import response_info

_LANGCHAIN = "langchain_chunk"
_ABOUT_A_CHUNK = ("usage_metadata", "response_metadata")


def delta_of(chunk: object) -> Fields | None:
    """A chunk as an event of a provider's stream. None if it is not a model's chunk."""
    if isinstance(chunk, list) and len(chunk) == 2 and isinstance(chunk[1], dict):
        chunk = chunk[0]  # LangGraph streams each message beside its metadata
    if not isinstance(chunk, dict):
        return None
    if chunk.get("type") == "AIMessageChunk":
        return _from_langchain(chunk)
    return chunk if is_model_event(chunk) else None


def reply_id_of(delta: Fields) -> str | None:
    """None if the delta does not say, and so belongs to the reply before it."""
    return text_of(as_dict(delta.get("response") or delta.get("message")) or delta, "id")


def joined_message(deltas: list[Fields]) -> Fields:
    """The assistant message that these deltas make up."""
    response = joined_stream(deltas).response
    replies = [each for each in messages_in(response) or () if each.role == "assistant"]
    calls = [call for reply in replies for call in reply.tool_calls]
    chunks = [delta[_LANGCHAIN] for delta in deltas if _LANGCHAIN in delta]
    info = response_info(_summed(chunks) if chunks else response)
    known = {
        "tool_calls": [{"name": c.name, "args": c.arguments, "id": c.id} for c in calls],
        "usage": info.usage and asdict(info.usage),
        "model": info.model,
        "provider": info.provider,
        "id": info.response_id,
    }
    message = {"role": "assistant", "content": "".join(reply.text for reply in replies)}
    return message | {name: value for name, value in known.items() if value}


def _from_langchain(chunk: Fields) -> Fields:
    calls = [
        {"index": piece.get("index"), "id": piece.get("id")}
        | {"function": {"name": piece.get("name"), "arguments": piece.get("args")}}
        for piece in map(as_dict, as_list(chunk.get("tool_call_chunks")))
    ]
    text = "".join(each.text for each in messages_in(chunk) or () if each.role == "assistant")
    # Within one reply, only the chunks that LangChain numbered itself are sure to share an id.
    run_id = text_of(chunk, "id") or ""
    return {
        "id": run_id if run_id.startswith(("lc_run-", "run-")) else None,
        "choices": [{"delta": {"content": text, "tool_calls": calls}}],
        _LANGCHAIN: {name: as_dict(chunk.get(name)) for name in _ABOUT_A_CHUNK},
    }


def _summed(chunks: list[Fields]) -> Fields:
    """LangChain's chunks count their own tokens, where providers send the total so far."""
    usage: Fields = {}
    about: Fields = {}
    for chunk in chunks:
        usage = _plus(usage, chunk["usage_metadata"])
        about |= chunk["response_metadata"]
    return {"usage_metadata": usage, "response_metadata": about}


def _plus(one: Any, other: Any) -> Any:
    if isinstance(one, dict) and isinstance(other, dict):
        return one | {name: _plus(one.get(name), value) for name, value in other.items()}
    if isinstance(one, int | float) and isinstance(other, int | float):
        return one + other
    return one if other is None else other
