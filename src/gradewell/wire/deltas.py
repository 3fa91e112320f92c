"""Joins the deltas of a streamed reply into one message."""

import operator
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from functools import reduce

from gradewell.records.span import Usage
from gradewell.records.values import Fields, as_text
from gradewell.wire.messages import as_arguments, messages_in
from gradewell.wire.shapes import as_dict, as_list, first_of, text_of
from gradewell.wire.usage import ResponseInfo, response_info

_ANTHROPIC_EVENTS = (
    *("message_start", "message_delta", "message_stop"),
    *("content_block_start", "content_block_delta", "content_block_stop"),
)


@dataclass(slots=True)
class Delta:
    """One chunk of a reply, in the same form for every provider."""

    text: str = ""
    calls: list[Fields] = field(default_factory=list)
    """Pieces of tool calls: an `index`, and any of `id`, `name` and `arguments`."""
    info: ResponseInfo = field(default_factory=ResponseInfo)
    message_id: str | None = None
    usage_adds_up: bool = False
    """LangChain's chunks count their own tokens. Providers send the total so far."""


def delta_of(chunk: object) -> Delta | None:
    """None for a value that is no model's chunk."""
    if isinstance(chunk, list) and len(chunk) == 2 and isinstance(chunk[1], dict):
        chunk = chunk[0]  # LangGraph streams each message beside its metadata
    if not isinstance(chunk, dict):
        return None
    kind = text_of(chunk, "type") or ""
    if kind == "AIMessageChunk":
        return _langchain(chunk)
    if kind in _ANTHROPIC_EVENTS:
        return _anthropic(chunk)
    if kind.startswith("response."):
        return _responses(kind, chunk)
    choices = as_list(chunk.get("choices"))
    if chunk.get("object") == "chat.completion.chunk" or (
        choices and "delta" in as_dict(choices[0])
    ):
        return _chat_completions(chunk)
    is_google = "candidates" in chunk and (messages_in(chunk) or response_info(chunk).usage)
    is_ollama = "done" in chunk and "model" in chunk and isinstance(chunk.get("message"), dict)
    if is_google or is_ollama:  # each chunk has the shape of a whole response
        calls = [asdict(call) for each in messages_in(chunk) or () for call in each.tool_calls]
        return Delta(_text_in(chunk), calls, response_info(chunk))
    return None


def joined_message(deltas: list[Delta]) -> Fields:
    """The assistant message that these deltas make up."""
    calls: defaultdict[object, list[Fields]] = defaultdict(list)
    for piece in (piece for delta in deltas for piece in delta.calls):
        calls[piece["index"] if type(piece.get("index")) is int else object()].append(piece)
    infos = [delta.info for delta in deltas]
    counts = [_counts(info.usage) for info in infos if info.usage]
    combine = operator.add if deltas[0].usage_adds_up else operator.or_  # `|` keeps the largest
    known = {
        "tool_calls": [_whole_call(pieces) for pieces in calls.values()],
        "usage": counts and asdict(Usage(**reduce(combine, counts))),
        "model": next((info.model for info in reversed(infos) if info.model), None),
        "provider": next((info.provider for info in reversed(infos) if info.provider), None),
        "id": next((info.response_id for info in infos if info.response_id), None),
    }
    message = {"role": "assistant", "content": "".join(delta.text for delta in deltas)}
    return message | {name: value for name, value in known.items() if value}


def _counts(usage: Usage) -> Counter[str]:
    return Counter({name: value for name, value in asdict(usage).items() if value})


def _whole_call(pieces: list[Fields]) -> Fields:
    def first(name: str) -> str | None:
        return next(filter(None, (text_of(piece, name) for piece in pieces)), None)

    text = "".join(as_text(first_of(piece, "arguments", "args") or "") for piece in pieces)
    return {"name": first("name"), "args": as_arguments(text), "id": first("id")}


def _text_in(chunk: Fields) -> str:
    return "".join(message.text for message in messages_in(chunk) or ())


def _langchain(chunk: Fields) -> Delta:
    calls = [as_dict(piece) for piece in as_list(chunk.get("tool_call_chunks"))]
    # Within one reply, only the chunks that LangChain numbered itself are sure to share an id.
    run_id = text_of(chunk, "id") or ""
    message_id = run_id if run_id.startswith(("lc_run-", "run-")) else None
    return Delta(_text_in(chunk), calls, response_info(chunk), message_id, usage_adds_up=True)


def _chat_completions(chunk: Fields) -> Delta:
    choices = [as_dict(choice) for choice in as_list(chunk.get("choices"))]
    delta = next((as_dict(c.get("delta")) for c in choices if not c.get("index")), {})
    pieces = [as_dict(piece) for piece in as_list(delta.get("tool_calls"))]
    calls = [{**piece, **as_dict(piece.get("function"))} for piece in pieces]
    text = text_of(delta, "content", "refusal") or ""
    return Delta(text, calls, response_info(chunk), text_of(chunk, "id"))


def _responses(kind: str, event: Fields) -> Delta:
    item = as_dict(event.get("item"))
    if kind == "response.output_text.delta":
        return Delta(text_of(event, "delta") or "")
    if kind == "response.output_item.done" and item.get("type") == "function_call":
        return Delta(calls=[{**item, "id": item.get("call_id")}])
    info = response_info(as_dict(event.get("response")))
    return Delta(info=info, message_id=info.response_id)


def _anthropic(event: Fields) -> Delta:
    message = as_dict(event.get("message")) if event["type"] == "message_start" else {}
    delta, index = as_dict(event.get("delta")), event.get("index")
    block = as_dict(event.get("content_block")) if event["type"] == "content_block_start" else {}
    calls = []
    if block.get("type") == "tool_use":
        calls = [{"index": index, "id": block.get("id"), "name": block.get("name")}]
    elif delta.get("partial_json"):
        calls = [{"index": index, "arguments": delta["partial_json"]}]
    text = text_of(delta, "text") or ""
    return Delta(text, calls, response_info(message or event), text_of(message, "id"))
