"""Rewrites the attributes of Vercel's AI SDK and of OpenLLMetry in the GenAI conventions."""

from typing import Any

from gradewell.records.values import Fields
from gradewell.wire.shapes import as_dict, as_list, decoded, first_of, text_of
from gradewell.wire.usage import amount

_VERCEL_OPERATIONS = {
    "doGenerate": "chat",
    "doStream": "chat",
    "doEmbed": "embeddings",
    "toolCall": "execute_tool",
}
_VERCEL_NAMES = {
    "ai.toolCall.name": "gen_ai.tool.name",
    "ai.toolCall.id": "gen_ai.tool.call.id",
    **dict.fromkeys(("ai.toolCall.args", "ai.toolCall.input"), "gen_ai.tool.call.arguments"),
    **dict.fromkeys(("ai.toolCall.result", "ai.toolCall.output"), "gen_ai.tool.call.result"),
    "ai.model.id": "gen_ai.request.model",
    "ai.model.provider": "gen_ai.system",
    "ai.usage.tokens": "gen_ai.usage.input_tokens",
}
_VERCEL_USAGE = "ai.usage."
_ENVELOPES = (
    *("traceloop.entity.input", "traceloop.entity.output"),
    *("gen_ai.tool.call.arguments", "gen_ai.tool.call.result"),
)


def in_conventions(attributes: Fields) -> Fields:
    if operation := text_of(attributes, "ai.operationId"):
        return _from_vercel(attributes, operation.rpartition(".")[2])
    if "traceloop.span.kind" in attributes:
        sent = (name for name in _ENVELOPES if name in attributes)
        return attributes | {name: _opened(decoded(attributes[name])) for name in sent}
    return attributes


def _opened(value: Any) -> Any:
    """OpenLLMetry puts a step's input or output in an envelope, beside the call's `kwargs`."""
    if "kwargs" not in as_dict(value) or "lc" in value:
        return value
    if "args" in value:  # of a decorated function
        args, named = as_list(value["args"]), as_dict(value["kwargs"])
        return ({"input": args[0] if len(args) == 1 else args} if args else {}) | named
    return first_of(value, "inputs", "outputs", "output", "query", "input_str")


def _from_vercel(sent: Fields, operation: str) -> Fields:
    fields = {_renamed(name): value for name, value in sent.items()}
    fields["gen_ai.operation.name"] = _VERCEL_OPERATIONS.get(operation, "invoke_agent")
    if delay := amount(fields.get("ai.response.msToFirstChunk")):
        fields["gen_ai.response.time_to_first_chunk"] = delay / 1000
    prompt = decoded(fields.pop("ai.prompt.messages", None) or fields.pop("ai.prompt", None))
    if isinstance(prompt, dict):
        fields["gen_ai.system_instructions"] = prompt.get("system")
        prompt = first_of(prompt, "messages", "prompt")
    prompt = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else as_list(prompt)
    fields["gen_ai.input.messages"] = [_message(as_dict(each)) for each in prompt]
    texts = [fields.pop(name, None) for name in ("ai.response.text", "ai.response.object")]
    parts = [{"type": "text", "content": text} for text in texts if text]
    if operation in _VERCEL_OPERATIONS:  # the outer span repeats the calls of the spans in it
        calls = as_list(decoded(fields.pop("ai.response.toolCalls", None)))
        parts += [_part(as_dict(call) | {"type": "tool-call"}) for call in calls]
    if parts:
        fields["gen_ai.output.messages"] = [{"role": "assistant", "parts": parts}]
    return fields


def _renamed(name: str) -> str:
    if name in _VERCEL_NAMES:
        return _VERCEL_NAMES[name]
    return f"gen_{name}" if name.startswith(_VERCEL_USAGE) else name


def _message(message: Fields) -> Fields:
    if not isinstance(content := message.get("content"), list):
        return message
    return message | {"content": [_part(as_dict(part)) for part in content]}


def _part(part: Fields) -> Fields:
    call = {"id": part.get("toolCallId"), "name": part.get("toolName")}
    if part.get("type") == "tool-call":
        return {"type": "tool_call", **call, "arguments": first_of(part, "input", "args")}
    if part.get("type") != "tool-result":
        return part
    output = as_dict(part.get("output"))
    result = output["value"] if "value" in output else first_of(part, "output", "result")
    failed = part.get("isError") or (text_of(output, "type") or "").startswith("error")
    return {"type": "tool_call_response", **call, "response": result, "is_error": bool(failed)}
