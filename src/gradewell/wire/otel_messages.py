"""Reads messages and documents from the attributes and events of an OpenTelemetry span."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from gradewell.records.values import Fields, as_text
from gradewell.wire.messages import messages_in
from gradewell.wire.shapes import as_dict, as_list, decoded, first_of

Event = tuple[str, Fields]
"""A span event's name and attributes."""

_PROMPT_EVENTS = {
    **{f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")},
    "gen_ai.developer.message": "system",
    "gen_ai.function.message": "tool",
}
CHOICE, DETAILS = "gen_ai.choice", "gen_ai.client.inference.operation.details"
MESSAGE_EVENTS = (*_PROMPT_EVENTS, CHOICE)
SYSTEM = "gen_ai.system_instructions"
_CARRIERS = ("gen_ai.content.", DETAILS)
_BLOCK_KEYS = {"type", "text", "toolUse", "toolResult", "reasoningContent", "image", "document"}
_WRAPPERS = frozenset({"message", "message_content", "tool_call", "document"})
"""Words in OpenInference's keys that add nothing to the path before them."""
_DEEPEST_KEY, _LONGEST_KEY, _LONGEST_LAYOUT = 12, 1000, 10_000


def prompt_of(attributes: Fields, events: Sequence[Event]) -> list[Any] | None:
    fields = _with_details(attributes, events)
    request = as_dict(decoded(fields.get("gcp.vertex.agent.llm_request")))
    if not (messages := _input_messages(fields, events) or as_list(request.get("contents"))):
        return None
    system = decoded(fields.get(SYSTEM))
    system = system or as_dict(request.get("config")).get("system_instruction")
    return [{"role": "system", "content": system}, *messages] if system else messages


def conversation_of(attributes: Fields, events: Sequence[Event]) -> list[Any] | None:
    """The messages that an agent was given. Its instructions are its own, so they are left out."""
    said = [event for event in events if _PROMPT_EVENTS.get(event[0]) != "system"]
    return _input_messages(_with_details(attributes, events), said) or None


def reply_of(attributes: Fields, events: Sequence[Event]) -> list[Any] | None:
    fields = _with_details(attributes, events)
    messages = as_list(decoded(fields.get("gen_ai.output.messages")))
    return (
        [step for message in messages for step in _steps_in(message)]
        or _numbered_messages(fields, "llm.output_messages.", "assistant")
        or _numbered_messages(fields, "gen_ai.completion.", "assistant")
        or [_chosen(_body(event)) for name, event in events if name == CHOICE][:1]
        or _whole(first_of(fields, "gen_ai.completion", "gen_ai.output"), "assistant")
        or _google_reply(fields)
    )


def tool_run_in(events: Sequence[Event]) -> tuple[Any, Any]:
    """A tool's arguments and result, if they are events of its span."""
    by_name = dict(events)
    asked, answered = by_name.get("gen_ai.tool.message", {}), by_name.get(CHOICE, {})
    return asked.get("content"), decoded(answered.get("message"))


def documents_of(attributes: Fields) -> list[Any] | None:
    numbered = [as_dict(item) for item in _numbered(attributes, "retrieval.documents.")]
    documents = [{**item, "metadata": decoded(item.get("metadata", {}))} for item in numbered]
    return documents or as_list(decoded(attributes.get("gen_ai.retrieval.documents"))) or None


def _with_details(attributes: Fields, events: Sequence[Event]) -> Fields:
    """Some events only carry attributes that were too private or large for the span."""
    carried = [fields for name, fields in reversed(events) if name.startswith(_CARRIERS)]
    if not carried:
        return attributes
    return {key: value for fields in carried for key, value in fields.items()} | attributes


def _input_messages(fields: Fields, events: Sequence[Event]) -> list[Any]:
    return (
        as_list(decoded(fields.get("gen_ai.input.messages")))
        or _numbered_messages(fields, "llm.input_messages.", "user")
        or _numbered_messages(fields, "gen_ai.prompt.", "user")
        or [
            {"role": _PROMPT_EVENTS[name], **_body(event)}
            for name, event in events
            if name in _PROMPT_EVENTS
        ]
        or _whole(fields.get("gen_ai.prompt"), "user")
    )


def _steps_in(message: Any) -> list[Any]:
    """An agent may send all its steps as one message. A step ends with its tools' results."""
    steps: list[list[Any]] = [[]]
    has_result = False
    for part in as_list(as_dict(message).get("parts")):
        is_result = as_dict(part).get("type") == "tool_call_response"
        if has_result and not is_result:
            steps.append([])
        steps[-1].append(part)
        has_result = is_result
    return [message | {"parts": parts} for parts in steps] if len(steps) > 1 else [message]


def _google_reply(fields: Fields) -> list[Any] | None:
    response = as_dict(decoded(fields.get("gcp.vertex.agent.llm_response")))
    return [response["content"]] if response.get("content") else None


def _body(event: Fields) -> Fields:
    body = as_dict(decoded(event.get("gen_ai.event.content"))) or event
    if "parts" in as_dict(body.get("content")):  # Google's events hold a message of any role
        return dict(body["content"])
    content, calls = _blocks_in(body.get("content")), decoded(body.get("tool_calls"))
    return {**body, "content": content, "tool_calls": calls, "tool_call_id": body.get("id")}


def _blocks_in(content: object) -> object:
    """Content blocks that were sent as JSON. Any other JSON is the message's own text."""
    blocks = as_list(decoded(content))
    are_blocks = blocks and all(_BLOCK_KEYS & as_dict(block).keys() for block in blocks)
    return blocks if are_blocks else content


def _chosen(choice: Fields) -> Fields:
    sent = choice.get("message", choice)
    message = as_dict(decoded(sent))
    if not message.keys() & {"role", "content", "tool_calls", "parts"}:
        message = {"content": _blocks_in(sent) if sent != {} else None}
    calls = {"tool_calls": choice["tool_calls"]} if choice.get("tool_calls") else {}
    return {"role": "assistant", **calls, **message}


def _whole(value: object, role: str) -> list[Any]:
    """An attribute that holds messages as JSON, any-agent's list of tool calls, or only text."""
    if value is None:
        return []
    parsed = decoded(value)
    if messages_in(parsed):
        items = parsed.get("messages", parsed) if isinstance(parsed, dict) else parsed
        return items if isinstance(items, list) else []
    calls = [
        {"name": item["tool.name"], "args": item.get("tool.args")}
        for item in as_list(parsed)
        if "tool.name" in as_dict(item)
    ]
    return [
        {"role": role, "tool_calls": calls} if calls else {"role": role, "content": as_text(value)}
    ]


def _numbered_messages(attributes: Fields, prefix: str, role: str) -> list[Fields]:
    messages = [{"role": role, **as_dict(item)} for item in _numbered(attributes, prefix)]
    for message in messages:
        message["content"] = message.pop("contents", None) or message.get("content")
    return messages


def _numbered(attributes: Fields, prefix: str) -> list[Any]:
    """The list that keys such as `llm.input_messages.0.message.role` were flattened from."""
    if not (keys := tuple([key for key in attributes if key.startswith(prefix)])):
        return []
    is_usual = sum(map(len, keys)) <= _LONGEST_LAYOUT
    return as_list(_filled((_usual_layout if is_usual else _layout)(keys, len(prefix)), attributes))


def _layout(keys: tuple[str, ...], skipped: int) -> Any:
    """The nested lists and objects that these keys describe, with each key in its value's place."""
    tree: Fields = {}
    for key in keys:
        if len(key) <= _LONGEST_KEY and (path := _path(key[skipped:])):
            branch = tree
            for word in path[:-1]:
                if type(branch.get(word)) is not dict:
                    branch[word] = {}
                branch = branch[word]
            branch[path[-1]] = key
    return _with_lists(tree)


_usual_layout = lru_cache(maxsize=256)(_layout)  # an agent's spans have few sets of keys


def _filled(layout: Any, values: Fields) -> Any:
    if type(layout) is list:
        return [_filled(item, values) for item in layout]
    if type(layout) is str:
        return values[layout]
    return {
        name: values[item] if type(item) is str else _filled(item, values)
        for name, item in layout.items()
    }


def _path(key: str) -> list[str]:
    path = [word for word in key.split(".") if word not in _WRAPPERS]
    return path if 1 < len(path) <= _DEEPEST_KEY and path[0].isdecimal() else []


def _with_lists(tree: Fields) -> Any:
    built = {key: _with_lists(item) if type(item) is dict else item for key, item in tree.items()}
    if built and all(map(str.isdecimal, built)):
        return [built[key] for key in sorted(sorted(built), key=len)]
    return built
