"""Joins a provider's streamed events into the response that it gives when it does not stream."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gradewell.records.values import Fields
from gradewell.wire.shapes import as_dict, as_list, decoded, first_of

_GROWING = frozenset(
    (
        *("content", "refusal", "arguments", "text", "partial_json", "input", "transcript"),
        *("reasoning", "reasoning_content", "thinking", "signature", "response"),
    )
)
"""The fields whose text comes in pieces."""

_ANTHROPIC_EVENTS = (
    *("message_start", "message_delta", "message_stop"),
    *("content_block_start", "content_block_delta", "content_block_stop"),
)


@dataclass(slots=True)
class JoinedStream:
    response: Fields = field(default_factory=dict)
    is_finished: bool = False
    """Whether the event that ends a reply came."""
    first_content: int | None = None
    """The place of the first event with some of the answer or of a tool call."""

    def note_content(self, place: int, content: object) -> None:
        if content and self.first_content is None:
            self.first_content = place


def joined_stream(events: list[Any]) -> JoinedStream:
    """The response is empty for an unknown format. An error event becomes its `error`."""
    events = [event if type(event) is dict else {} for event in events]
    joined = JoinedStream()
    if join := next(filter(None, map(_joiner_of, events)), None):
        join(events, joined)
    for event in events[-2:]:
        if error := event.get("error") or (event.get("type") == "error" and event):
            joined.response["error"] = error
    return joined


def is_model_event(event: Fields) -> bool:
    return _joiner_of(event) is not None


def _joiner_of(event: Fields) -> Callable[[list[Fields], JoinedStream], None] | None:
    kind = str(event.get("type"))
    if kind.startswith("response."):
        return _responses
    if kind in _ANTHROPIC_EVENTS:
        return _anthropic
    choice = as_dict(next(iter(as_list(first_of(event, "choices", "candidates"))), None))
    if event.get("object") in ("chat.completion.chunk", "text_completion") or "delta" in choice:
        return _chat
    about = first_of(event, "usageMetadata", "usage_metadata")
    if (
        "parts" in as_dict(choice.get("content"))
        or (about and "candidates" in event)
        or "promptFeedback" in event
    ):
        return _google
    if "messageStart" in event or "contentBlockDelta" in event:
        return _bedrock
    return _ollama if "done" in event and "model" in event else None


def _index(fields: Fields, name: str = "index") -> int:
    return index if type(index := fields.get(name)) is int else 0


class _Pieces(list[str]):
    """A text that is still growing. Adding to a string each time would take quadratic time."""


def _add(whole: Fields, delta: Fields) -> None:
    for name, value in delta.items():
        kind, known = type(value), whole.get(name)
        if kind is str and name in _GROWING:
            if type(known) is not _Pieces:
                known = whole[name] = _Pieces([known] if type(known) is str else [])
            known.append(value)
        elif kind is dict:
            whole[name] = as_dict(known)
            _add(whole[name], value)
        elif kind is list and name == "tool_calls":
            whole[name] = as_list(known)
            for piece in value:
                _add_call(whole[name], as_dict(piece))
        elif kind is list:
            whole[name] = known if type(known) is list else []
            whole[name] += value
        elif value is not None and value != "":
            whole[name] = value


def _add_call(calls: list[Fields], piece: Fields) -> None:
    """Some servers give every call the index 0, or none. Then a new id starts a new call."""
    call = next((c for c in reversed(calls) if c.get("index") == piece.get("index")), None)
    function = as_dict(piece.get("function"))
    is_whole = isinstance(function.get("arguments"), dict)
    is_new = call and call.get("id") and piece.get("id") not in (None, "", call["id"])
    if call is None or is_whole or (is_new and function.get("name")):
        calls.append(call := {})
    _add(call, piece | {"id": call.get("id") or piece.get("id")})


def _finished(value: Any) -> Any:
    if type(value) is _Pieces:
        return "".join(value)
    if type(value) is list:
        return [_finished(item) for item in value]
    return {name: _finished(item) for name, item in value.items()} if type(value) is dict else value


def _given(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value is not None and value != ""}


def _chat(chunks: list[Fields], joined: JoinedStream) -> None:
    choices: dict[int, Fields] = {}
    text: object = None
    for place, chunk in enumerate(chunks):
        if type(text) is _Pieces and (piece := _only_text(chunk)):
            text.append(piece)
            continue
        if not joined.response.get("id") or chunk.get("usage") or not chunk.get("choices"):
            joined.response |= _given(chunk)
        for choice in map(as_dict, as_list(chunk.get("choices"))):
            if (whole := choices.get(index := _index(choice))) is None:
                whole = choices[index] = {"index": index, "message": {"role": "assistant"}}
            delta = as_dict(choice.get("delta")) or {"content": choice.get("text")}
            _add(whole["message"], delta)
            if joined.first_content is None:
                joined.note_content(
                    place, delta.get("content") or delta.get("tool_calls") or delta.get("refusal")
                )
            if not index and joined.first_content is not None:
                text = whole["message"].get("content")
            if reason := choice.get("finish_reason"):
                whole["finish_reason"] = reason
    joined.response |= {"object": "chat.completion", "choices": _finished([*choices.values()])}
    joined.is_finished = any("finish_reason" in choice for choice in choices.values())


def _only_text(chunk: Fields) -> str | None:
    """Nearly all chunks hold one piece of text and nothing else, so those get a short path."""
    try:
        (choice,) = chunk["choices"]
        ((name, piece),) = choice["delta"].items()
    except (LookupError, TypeError, ValueError, AttributeError):
        return None
    has_more = choice.get("index") or choice.get("finish_reason") or chunk.get("usage")
    return piece if name == "content" and type(piece) is str and not has_more else None


def _responses(events: list[Fields], joined: JoinedStream) -> None:
    items: dict[object, Fields] = {}
    texts: dict[object, Fields] = {}
    for place, event in enumerate(events):
        kind, index = event.get("type"), _index(event, "output_index")
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            if (key := (index, "message")) not in texts:
                texts[key] = {"type": "output_text"}
                items[key] = {"type": "message", "role": "assistant", "content": [texts[key]]}
            _add(texts[key], {"text": event.get("delta")})
            joined.note_content(place, event.get("delta"))
        elif kind in ("response.output_item.added", "response.output_item.done"):
            item = as_dict(event.get("item"))
            items[index, str(item.get("type"))] = item
            joined.note_content(place, str(item.get("type")).endswith("_call"))
        elif "response" in event:
            joined.response = dict(as_dict(event["response"]))
            joined.is_finished = kind in ("response.completed", "response.incomplete")
    joined.response["output"] = joined.response.get("output") or _finished([*items.values()])


def _anthropic(events: list[Fields], joined: JoinedStream) -> None:
    blocks: dict[object, Fields] = {}
    for place, event in enumerate(events):
        kind, delta = event.get("type"), as_dict(event.get("delta"))
        if kind == "content_block_delta":
            _add(blocks.setdefault(_index(event), {"type": "text"}), delta | {"type": None})
            joined.note_content(place, delta.get("text"))
        elif kind == "content_block_start":
            block = blocks[_index(event)] = _finished(as_dict(event.get("content_block")))
            joined.note_content(place, block.get("name") or block.get("text"))
        elif kind == "message_start":
            joined.response = dict(as_dict(event.get("message")))
        elif kind == "message_delta":
            usage = as_dict(joined.response.get("usage")) | _given(as_dict(event.get("usage")))
            joined.response |= delta | {"usage": usage}
        elif kind == "message_stop":
            joined.is_finished = True
    content = _finished([*blocks.values()])
    for block in content:
        if arguments := block.pop("partial_json", None):
            block["input"] = decoded(arguments)
    content = [*as_list(joined.response.get("content")), *content]
    joined.response |= {"role": "assistant", "content": content}


def _google(chunks: list[Fields], joined: JoinedStream) -> None:
    candidates: dict[int, Fields] = {}
    for place, chunk in enumerate(chunks):
        joined.response |= _given(chunk)
        for candidate in map(as_dict, as_list(chunk.get("candidates"))):
            whole = candidates.setdefault(_index(candidate), {})
            parts = as_dict(whole.get("content")).get("parts", [])
            whole |= _given(candidate) | {"content": {"role": "model", "parts": parts}}
            for given in as_list(as_dict(candidate.get("content")).get("parts")):
                part = _given(as_dict(given))
                last = parts[-1] if parts and "text" in parts[-1] and "text" in part else None
                if last is not None and last.get("thought") == part.get("thought"):
                    _add(last, part)
                else:
                    parts.append(_finished(part))
                is_answer = part.get("text") and not part.get("thought")
                joined.note_content(
                    place, is_answer or first_of(part, "functionCall", "function_call")
                )
    joined.response["candidates"] = _finished([*candidates.values()])
    is_blocked = "blockReason" in as_dict(joined.response.get("promptFeedback"))
    joined.is_finished = is_blocked or any(each.get("finishReason") for each in candidates.values())


def _bedrock(events: list[Fields], joined: JoinedStream) -> None:
    blocks: dict[object, Fields] = {}
    for place, event in enumerate(events):
        if block := as_dict(first_of(event, "contentBlockDelta", "contentBlockStart")):
            delta = as_dict(block.get("delta") or block.get("start"))
            _add(blocks.setdefault(_index(block, "contentBlockIndex"), {}), delta)
            joined.note_content(place, delta.get("text") or "toolUse" in delta)
        joined.response |= as_dict(event.get("messageStop") or event.get("metadata"))
        joined.is_finished |= "metadata" in event
    content = _finished([*blocks.values()])
    for call in (as_dict(block["toolUse"]) for block in content if "toolUse" in block):
        call["input"] = decoded(call.get("input") or {})
    joined.response["output"] = {"message": {"role": "assistant", "content": content}}


def _ollama(chunks: list[Fields], joined: JoinedStream) -> None:
    whole: Fields = {}
    for place, chunk in enumerate(chunks):
        _add(whole, chunk)
        message = as_dict(chunk.get("message"))
        joined.note_content(
            place, message.get("content") or message.get("tool_calls") or chunk.get("response")
        )
    joined.response, joined.is_finished = _finished(whole), bool(whole.get("done"))
