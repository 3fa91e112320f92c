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
    f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")
}
_WRAPPERS = frozenset({"message", "message_content", "tool_call", "document"})
"""Words in OpenInference's keys that add nothing to the path before them."""
_DEEPEST_KEY, _LONGEST_KEY = 12, 1000


def prompt_of(attributes: Fields, events: Sequence[Event]) -> list[Any] | None:
    fields = _with_details(attributes, events)
    request = as_dict(decoded(fields.get("gcp.vertex.agent.llm_request")))
    messages = (
        as_list(decoded(fields.get("gen_ai.input.messages")))
        or _numbered_messages(fields, "llm.input_messages.", "user")
        or _numbered_messages(fields, "gen_ai.prompt.", "user")
        or [
            {"role": _PROMPT_EVENTS[name], **_body(event)}
            for name, event in events
            if name in _PROMPT_EVENTS
        ]
        or _whole(fields.get("gen_ai.prompt"), "user")
        or as_list(request.get("contents"))
    )
    if not messages:
        return None
    system = decoded(fields.get("gen_ai.system_instructions"))
    system = system or as_dict(request.get("config")).get("system_instruction")
    return [{"role": "system", "content": system}, *messages] if system else messages


def reply_of(attributes: Fields, events: Sequence[Event]) -> list[Any] | None:
    fields = _with_details(attributes, events)
    choices = [_body(event) for name, event in events if name == "gen_ai.choice"]
    response = as_dict(decoded(fields.get("gcp.vertex.agent.llm_response")))
    return (
        as_list(decoded(fields.get("gen_ai.output.messages")))
        or _numbered_messages(fields, "llm.output_messages.", "assistant")
        or _numbered_messages(fields, "gen_ai.completion.", "assistant")
        or [_chosen(choice) for choice in choices[:1]]
        or _whole(first_of(fields, "gen_ai.completion", "gen_ai.output"), "assistant")
        or ([response["content"]] if response.get("content") else None)
    )


def documents_of(attributes: Fields) -> list[Any] | None:
    numbered = [as_dict(item) for item in _numbered(attributes, "retrieval.documents.")]
    documents = [{**item, "metadata": decoded(item.get("metadata", {}))} for item in numbered]
    return documents or as_list(decoded(attributes.get("gen_ai.retrieval.documents"))) or None


def _with_details(attributes: Fields, events: Sequence[Event]) -> Fields:
    """Some events only carry attributes that were too private or large for the span."""
    carriers = ("gen_ai.content.", "gen_ai.client.inference.operation.details")
    carried = (fields for name, fields in events if name.startswith(carriers))
    return {key: value for fields in carried for key, value in fields.items()} | attributes


def _body(event: Fields) -> Fields:
    body = as_dict(decoded(event.get("gen_ai.event.content"))) or event
    body = {"content": None, **body, "tool_calls": decoded(body.get("tool_calls"))}
    return {**body, "tool_call_id": body.get("id")}


def _chosen(choice: Fields) -> Fields:
    message = decoded(choice.get("message", choice))
    return {"role": "assistant", **(message if isinstance(message, dict) else {"content": message})}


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
    tree: Fields = {}
    for key in [key for key in attributes if key.startswith(prefix)]:
        if len(key) <= _LONGEST_KEY and (path := _path(key[len(prefix) :])):
            branch = tree
            for word in path[:-1]:
                if type(branch.get(word)) is not dict:
                    branch[word] = {}
                branch = branch[word]
            branch[path[-1]] = attributes[key]
    return as_list(_with_lists(tree)) if tree else []


@lru_cache(maxsize=2048)  # the same keys are in every span
def _path(key: str) -> list[str]:
    path = [word for word in key.split(".") if word not in _WRAPPERS]
    return path if 1 < len(path) <= _DEEPEST_KEY and path[0].isdecimal() else []


def _with_lists(tree: Fields) -> Any:
    built = {key: _with_lists(item) if type(item) is dict else item for key, item in tree.items()}
    if built and all(map(str.isdecimal, built)):
        return [built[key] for key in sorted(sorted(built), key=len)]
    return built
