"""Reads chat messages: LangChain's, OpenAI's, Anthropic's, Google's and OpenTelemetry's."""

from typing import Any

from gradewell.records.media import Media
from gradewell.records.transcript import Message, Role, ToolCall
from gradewell.records.values import Fields, as_text
from gradewell.wire.hosted_tools import grounding_blocks, hosted_blocks
from gradewell.wire.media import media_of_block
from gradewell.wire.shapes import as_dict, as_list, decoded, first_of, text_of, unserialized

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "agent": "assistant",
    "tool": "tool",
    "function": "tool",
}
_BODIES = ("content", "parts", "tool_calls", "function_call", "text")
_TEXT_BLOCKS = (None, "text", "input_text", "output_text", "refusal")
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "server_tool_call")
_CALL_ITEMS = ("function_call", "custom_tool_call")
_RESULT_ENDINGS = ("tool_result", "tool_call_response", "_call_output")
_ARGUMENTS = (
    *("args", "arguments", "input", "tool_input"),
    *("parameters", "inputParameters", "input_parameters"),
)
_DEEPEST_FIELD = 3


def messages_in(value: object) -> list[Message] | None:
    """The messages in a list, a single message, a model's response, or a field of any name."""
    return _found_in(value, _DEEPEST_FIELD) or None


def _read_all(items: list[Any]) -> list[Message]:
    """The items that are messages. Each tool result becomes a message of its own."""
    messages: list[Message] = []
    for item in items:
        read = _read(item)
        if messages and messages[-1].role == "assistant" and _is_call_item(item):
            # The Responses API spreads one turn over several items.
            messages[-1].tool_calls += read[0].tool_calls
        else:
            messages += read
    return messages


def read_call(item: Fields) -> ToolCall | None:
    """A request for a tool. It is marked as not run, since a request does not show that."""
    inner = {**item, **as_dict(item.get("function"))}
    name = text_of(inner, "name", "tool", "tool_name", "toolName")
    if name is None:
        return None
    call_id = text_of(item, "call_id", "id", "tool_call_id", "toolUseId")
    return ToolCall(name, as_arguments(first_of(inner, *_ARGUMENTS)), call_id, ran=False)


def as_arguments(value: object) -> Fields:
    value = decoded(value)
    if isinstance(value, dict):
        return value
    return {} if value is None or value == "" else {"input": value}


def result_text(value: object) -> str:
    """A tool's result as text, without any message or text blocks around it."""
    if type(value) is str:
        return value
    if isinstance(value, dict) and ("tool_call_id" in value or _holds_text(value.get("content"))):
        value = value.get("content")
    blocks: list[Any] = value if isinstance(value, list) else [value]
    if _holds_text(blocks):
        return "\n".join(block["text"] for block in blocks if _is_text_block(block))
    return "" if value is None else as_text(value)


def result_error(value: object) -> str | None:
    """The failure that a tool's result reports, by a flag or by the usual wording."""
    fields = as_dict(value)
    flagged = fields.get("status") == "error" or fields.get("is_error") or fields.get("isError")
    if flagged or (len(fields) == 1 and fields.get("error")):
        return result_text(value) or "error"
    text = fields.get("content") if "tool_call_id" in fields else value
    return text if isinstance(text, str) and text.startswith("Error:") else None


def _found_in(value: object, depth: int) -> list[Message]:
    if isinstance(value, list):
        batched = len(value) == 1 and isinstance(value[0], list) and not _is_pair(value[0])
        return _read_all(value[0] if batched else value)
    if not isinstance(value, dict):
        return []
    if found := _read(value) or _replies(value):
        return found
    if not depth:
        return []
    if "messages" in value:
        items = value["messages"] if isinstance(value["messages"], list) else [value["messages"]]
        typed = [["user", item] if isinstance(item, str) else item for item in items]
        if found := _found_in(typed, 0):
            return found
    held = (_found_in(item, depth - 1) for item in value.values() if isinstance(item, list | dict))
    return max(held, key=len, default=[])


def _replies(response: Fields) -> list[Message]:
    """The first of the alternatives in a model's response."""
    alternatives = as_list(first_of(response, "choices", "candidates", "generations"))
    if not alternatives:
        return []
    best = alternatives[0]
    best = unserialized(as_dict(best[0] if isinstance(best, list) and best else best))
    if isinstance(reply := first_of(best, "message", "content"), dict):
        searches = _with_role("assistant", {"content": grounding_blocks(best)})
        read = _read(reply) or _read({**reply, "role": "assistant"})
        return searches + read if searches[0].tool_calls else read
    is_completion = "finish_reason" in best or "generation_info" in best
    return [Message("assistant", as_text(best["text"]))] if is_completion and "text" in best else []


def _read(item: object) -> list[Message]:
    if isinstance(item, list):
        return _read({"role": item[0], "content": item[1]}) if _is_pair(item) else []
    if not isinstance(item, dict):
        return []
    item = unserialized(item)
    if _is_call_item(item):
        return [Message("assistant", tool_calls=_calls([item]))]
    kind = text_of(item, "type") or ""
    if kind.endswith("_call_output"):
        return [_result(item)]
    if kind.endswith("_call") and hosted_blocks(item):
        return _with_role("assistant", {"content": [item]})
    role = _role(text_of(item, "role") or kind)
    if role is None:
        return []
    if not any(body in item for body in _BODIES):
        stored = as_dict(item.get("data"))  # LangChain's messages_to_dict
        return _with_role(role, stored) if "content" in stored else []
    return _with_role(role, item)


def _with_role(role: Role, item: Fields) -> list[Message]:
    body = first_of(item, "content", "parts", "refusal", "text")
    texts, calls, results = _blocks(body) if isinstance(body, list) else ([], [], [])
    if role == "tool":
        return results or [_result({**item, "content": body, "id": None})]
    if body is not None and not isinstance(body, list):
        texts = [result_text(body)]
    # LangChain repeats a provider's blocks in `tool_calls`, so only one of the two is read.
    listed = as_list(item.get("tool_calls")) + as_list(item.get("invalid_tool_calls"))
    extra = as_list(as_dict(item.get("additional_kwargs")).get("tool_calls"))
    if requested := _calls(listed):  # it does not list those that the provider ran
        ran = {result.tool_call_id for result in results} - {call.id for call in requested}
        calls = [call for call in calls if call.id in ran] + requested
    calls = calls or _calls(extra or [item.get("function_call")])
    message = Message(role, "\n".join(texts), calls, name=text_of(item, "name"), media=_media(body))
    if role == "assistant":
        return [message, *results]
    return [*results, message] if texts or message.media or not results else results


def _blocks(blocks: list[Any]) -> tuple[list[str], list[ToolCall], list[Message]]:
    texts: list[str] = []
    calls: list[ToolCall] = []
    results: list[Message] = []
    given = [{"text": block} if isinstance(block, str) else as_dict(block) for block in blocks]
    for block in (each for part in given for each in hosted_blocks(part) or [part]):
        kind = text_of(block, "type")
        if call := first_of(block, "function_call", "functionCall", "toolUse"):
            calls += _calls([call])
        elif result := first_of(block, "function_response", "functionResponse", "toolResult"):
            results.append(_result(as_dict(result)))
        elif kind in _CALL_BLOCKS or kind in _CALL_ITEMS:
            calls += _calls([block])
        elif kind and kind.endswith(_RESULT_ENDINGS):
            results.append(_result(block))
        elif kind in _TEXT_BLOCKS and not block.get("thought"):
            texts += filter(None, [text_of(block, "text", "content", "refusal")])
    return texts, calls, results


class FailedResult(Message):
    """A tool's message that its sender flagged as a failure."""

    __slots__ = ()


def _result(item: Fields) -> Message:
    body = first_of(item, "content", "output", "response", "result")
    if as_dict(item.get("response")).keys() in ({"result"}, {"output"}):
        [body] = item["response"].values()  # Google takes only an object, so its SDKs make one
    flags = {name: item[name] for name in ("status", "is_error") if name in item}
    failed = result_error(flags) or result_error(as_dict(body)) or "error_code" in _typed(body)
    kind = FailedResult if failed else Message
    call_id = text_of(item, "tool_call_id", "tool_use_id", "call_id", "toolUseId", "id")
    return kind(
        "tool",
        result_text(body),
        tool_call_id=call_id,
        name=text_of(item, "name"),
        media=_media(body),
    )


def _media(body: object) -> tuple[Media, ...]:
    if type(body) is not list:
        return ()
    blocks = (block for block in body if type(block) is dict and not block.get("text"))
    return tuple(filter(None, map(media_of_block, blocks)))


def _typed(body: object) -> Fields:
    """The result of a tool that Anthropic ran, or nothing."""
    fields = as_dict(body)
    return fields if "_tool_result" in str(fields.get("type")) else {}


def _calls(items: list[Any]) -> list[ToolCall]:
    return [call for item in items if (call := read_call(as_dict(item)))]


def _role(name: str) -> Role | None:
    return _ROLES.get(name.lower().removesuffix("chunk").removesuffix("message"))


def _is_pair(item: list[Any]) -> bool:
    return len(item) == 2 and isinstance(item[0], str) and item[0] in _ROLES


def _is_call_item(item: object) -> bool:
    return isinstance(item, dict) and item.get("type") in _CALL_ITEMS


def _is_text_block(block: object) -> bool:
    return (
        isinstance(block, dict)
        and isinstance(block.get("text"), str)
        and (len(block) == 1 or block.get("type") in _TEXT_BLOCKS[1:])
    )


def _holds_text(blocks: object) -> bool:
    return any(map(_is_text_block, as_list(blocks)))
