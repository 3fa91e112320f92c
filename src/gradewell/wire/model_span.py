"""Reads all that a model's span shows: its prompt, tools, settings, reasoning and reply."""

import re
from dataclasses import dataclass
from typing import Any

from gradewell.records.conventions import ANSWER
from gradewell.records.span import Span
from gradewell.records.transcript import Message
from gradewell.records.values import Fields
from gradewell.wire.finish_reasons import finish_reason_of
from gradewell.wire.messages import messages_in
from gradewell.wire.model_requests import (
    HISTORY_FIELDS,
    SYSTEM_FIELDS,
    OfferedTool,
    system_prompt_of,
    tool_definitions_in,
)
from gradewell.wire.reasoning import reasoning_in, without_reasoning
from gradewell.wire.shapes import as_dict, as_list, decoded, first_of, text_of
from gradewell.wire.trace import OFFERED_TOOLS, PARAMETERS

_PROMPTS = (*HISTORY_FIELDS, "prompts", "prompt")
_GROUPS = (
    "config",
    "generationConfig",
    "generation_config",
    "inferenceConfig",
    "options",
    "kwargs",
)
"""Fields of a request that hold more of its settings."""
_TOOLS = ("tools", "functions", "toolConfig")
_NOTED_REQUESTS = (PARAMETERS, "llm.invocation_parameters", "model_request_parameters")
_NOTED_TOOLS = ("gen_ai.tool.definitions", "ai.prompt.tools")
_NOTED_SETTING = re.compile(
    r"(?:gen_ai\.request\.|ai\.settings\.|ls_(?=temperature|max_tokens|stop))(.+)"
)
_NUMBERED_TOOL = re.compile(r"llm\.(?:tools|request\.functions)\.(\d+)\.(.+)")
_NO_SETTINGS = frozenset(
    (*_PROMPTS, *SYSTEM_FIELDS, *_TOOLS, "function_tools", "output_tools", "model_name", "_type")
)


@dataclass(frozen=True, slots=True)
class ModelSpan:
    prompt: list[Message]
    """Empty if the inputs are in no known format. So is the reply."""
    tools: list[OfferedTool]
    settings: Fields
    reasoning: list[str]
    reply: list[Message]
    finish_reason: object


def read_model_span(span: Span) -> ModelSpan:
    request, metadata = _request_in(span.inputs or {}), span.metadata or {}
    prompt = messages_in({"messages": _history(first_of(request, *_PROMPTS))}) or []
    if not prompt and (prompt := messages_in(request) or []):
        request = {name: value for name, value in request.items() if not messages_in(value)}
    options = _noted_options(metadata) | (_ungrouped(request) if prompt else {})
    has_system = any(message.role == "system" for message in prompt[:1])
    system = system_prompt_of({name: options.get(name) for name in SYSTEM_FIELDS})
    if prompt and system and not (has_system and prompt[0].text == system):
        prompt = [Message("system", system), *prompt]
    reply = _reply_in(span.outputs or {})
    reasoning = reasoning_in(span.outputs) or reasoning_in(
        {"role": "assistant", "reasoning": metadata.get("ai.response.reasoning")}
    )
    for message in reply:
        if (
            message.role == "assistant"
            and (answer := without_reasoning(message.text)) != message.text
        ):
            reasoning.append("".join(message.text.rsplit(answer, 1)) if answer else message.text)
            message.text = answer
    settings = {
        name: value
        for name, value in options.items()
        if name not in _NO_SETTINGS and value not in (None, "", "[]", [], {})
    }
    ended = decoded(finish_reason_of(span.outputs) or finish_reason_of(metadata))
    ended = next(iter(as_list(ended)), as_dict(ended).get("reason", ended))
    return ModelSpan(prompt, _tools(options, metadata), settings, reasoning, reply, ended or None)


def _request_in(inputs: Fields) -> Fields:
    """A traced function may take the whole request as one argument."""
    for name, value in inputs.items():
        if as_dict(value).keys() & HISTORY_FIELDS and name not in _GROUPS[:-1]:
            return {key: item for key, item in inputs.items() if key != name} | dict(value)
    return inputs


def _history(given: object) -> list[Any]:
    """Google lets a message leave out its role, and a request give only one message's parts."""
    items: list[Any] = given if isinstance(given, list) else [given]
    fields = list(map(as_dict, items))
    if any(each.keys() & {"text", "inline_data", "file_data"} for each in fields) and not any(
        each.keys() & {"role", "type"} for each in fields
    ):
        return [{"role": "user", "parts": items}]
    return [
        item | {"role": item.get("role") or "user"} if "parts" in as_dict(item) else item
        for item in items
    ]


def _reply_in(outputs: Fields) -> list[Message]:
    """A completion has only a text."""
    if found := messages_in(outputs):
        return found
    text = text_of(outputs, *(outputs if len(outputs) == 1 else ANSWER), "generation", "outputText")
    return [Message("assistant", text)] if text else []


def _ungrouped(request: Fields) -> Fields:
    found = {name: value for name, value in request.items() if value is not None}
    for name in _GROUPS:
        if isinstance(found.get(name), dict):
            found = found.pop(name) | found
    return found


def _noted_options(metadata: Fields) -> Fields:
    """The parts of a request that instrumentations keep beside its messages."""
    found = {
        named[1]: value
        for name, value in metadata.items()
        if (named := _NOTED_SETTING.fullmatch(name))
    }
    for name in _NOTED_REQUESTS:
        found |= _ungrouped(as_dict(decoded(metadata.get(name))))
    return found


def _tools(options: Fields, metadata: Fields) -> list[OfferedTool]:
    numbered: dict[str, Fields] = {}
    for name, value in metadata.items():
        if found := _NUMBERED_TOOL.fullmatch(name):
            part = as_dict(decoded(value)) if found[2] == "tool.json_schema" else {found[2]: value}
            numbered.setdefault(found[1], {}).update(part)
    listed = (
        [*numbered.values()],
        as_list(decoded(first_of(metadata, *_NOTED_TOOLS))),
        as_list(options.get("function_tools")) + as_list(options.get("output_tools")),
        [{"name": name} for name in as_list(metadata.get(OFFERED_TOOLS))],
    )
    others = (tool_definitions_in({"tools": list(map(decoded, each))}) for each in listed)
    return tool_definitions_in(options) or next(filter(None, others), [])
