"""A whole reply as each provider's server-sent events, for the loopback server."""

import json


def _pieces(text):
    return [text[start : start + 8] for start in range(0, len(text), 8)]


def _data(value):
    return f"data: {json.dumps(value)}\n\n"


def _event(kind, **fields):
    return f"event: {kind}\n{_data({'type': kind, **fields})}"


def _chat_completions(request, whole):
    (choice,), usage = whole.pop("choices"), whole.pop("usage")
    whole["object"], message = "chat.completion.chunk", choice["message"]
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"content": piece} for piece in _pieces(message["content"] or "")]
    for index, call in enumerate(message.get("tool_calls", ())):
        function = call["function"]
        opening = call | {"function": function | {"arguments": ""}}
        rest = [{"function": {"arguments": piece}} for piece in _pieces(function["arguments"])]
        deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in (opening, *rest)]
    for delta in deltas:
        yield _data(whole | {"choices": [{"index": 0, "delta": delta}]})
    end = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
    yield _data(whole | {"choices": [end]})
    if request.body.get("stream_options", {}).get("include_usage"):
        yield _data(whole | {"choices": [], "usage": usage})
    yield "data: [DONE]\n\n"


def _responses(request, whole):
    events = [
        ("created", {"response": whole | {"status": "in_progress", "output": [], "usage": None}})
    ]
    for index, item in enumerate(whole["output"]):
        where = {"output_index": index, "item_id": item["id"]}
        empty = {name: type(item[name])() for name in ("content", "arguments") if name in item}
        events.append(("output_item.added", {"output_index": index, "item": item | empty}))
        for piece in _pieces(item.get("arguments", "")):
            events.append(("function_call_arguments.delta", where | {"delta": piece}))
        for part in item.get("content", ()):
            where |= {"content_index": 0, "logprobs": []}
            events.append(("content_part.added", where | {"part": part | {"text": ""}}))
            events += [("output_text.delta", where | {"delta": p}) for p in _pieces(part["text"])]
            events.append(("output_text.done", where | {"text": part["text"]}))
            events.append(("content_part.done", where | {"part": part}))
        events.append(("output_item.done", {"output_index": index, "item": item}))
    events.append((whole["status"], {"response": whole}))
    for number, (kind, fields) in enumerate(events):
        yield _event(f"response.{kind}", sequence_number=number, **fields)


def _anthropic(request, whole):
    usage = whole["usage"]
    so_far = {name: usage[name] for name in usage if "input" in name} | {"output_tokens": 1}
    opening = {"content": [], "stop_reason": None, "usage": so_far}
    yield _event("message_start", message=whole | opening)
    for index, block in enumerate(whole["content"]):
        if block["type"] == "tool_use":
            empty, kind, field = {"input": {}}, "input_json_delta", "partial_json"
            text = json.dumps(block["input"])
        else:
            field = block["type"]
            empty, kind, text = {field: ""}, f"{field}_delta", block[field]
        yield _event("content_block_start", index=index, content_block=block | empty)
        for piece in _pieces(text):
            yield _event("content_block_delta", index=index, delta={"type": kind, field: piece})
        yield _event("content_block_stop", index=index)
    end = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield _event("message_delta", delta=end, usage={n: usage[n] for n in usage if "output" in n})
    yield _event("message_stop")


def _google(request, whole):
    (candidate,), usage = whole.pop("candidates"), whole.pop("usageMetadata")
    parts = []
    for part in candidate["content"]["parts"]:
        parts += [part | {"text": piece} for piece in _pieces(part.get("text", ""))] or [part]
    for part in parts[:-1]:
        so_far = {"usageMetadata": {"promptTokenCount": usage["promptTokenCount"]}}
        content = {"role": "model", "parts": [part]}
        yield _data(whole | so_far | {"candidates": [{"content": content}]})
    last = candidate | {"content": {"role": "model", "parts": parts[-1:]}}
    yield _data(whole | {"candidates": [last], "usageMetadata": usage})


STREAMS = {
    "openai": _chat_completions,
    "responses": _responses,
    "anthropic": _anthropic,
    "google": _google,
}
