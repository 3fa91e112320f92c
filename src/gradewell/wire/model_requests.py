"""Recognises a request to a model, and reads or rewrites its parts in each provider's format."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

from gradewell.records.values import Fields
from gradewell.wire.messages import messages_in, read_call, result_text
from gradewell.wire.shapes import as_dict, as_list, decoded, first_of, text_of

Api = Literal["chat", "responses", "anthropic", "google", "bedrock", "embedding", "other", "free"]
"""A `free` call, such as a count of tokens, is not a step of a trace. Replay still answers it."""


class Route(NamedTuple):
    api: Api
    provider: str | None
    """Who made the protocol. Another server may speak it."""
    path: str
    fields: tuple[str, ...] = ()
    """A tool's API may have such a path too, so the body must hold one of these, and a model."""


_PROMPTS = ("input", "prompt", "messages", "texts", "documents", "content", "requests")
_NO_OPTIONS = frozenset((
    "messages", "input", "contents", "previous_response_id", "conversation", "metadata", "user",
    "prompt_cache_key", "safety_identifier",
))  # fmt: skip
_ROUTES = (
    Route("free", None, r"/moderations", ("input",)),
    Route("free", None, r"/messages/count_tokens|/responses/input_tokens|:countTokens"),
    Route("chat", "openai", r"/chat/completions"),
    Route("responses", "openai", r"/responses", ("input", "prompt", "conversation")),
    Route("anthropic", "anthropic", r"/messages", ("messages",)),
    Route("anthropic", "anthropic", r"/anthropic/models/[^/]+:(?:streamR|r)awPredict"),
    Route("google", "google", r":(?:streamG|g)enerateContent"),
    Route("bedrock", "aws", r"/model/.+/converse(?:-stream)?"),
    Route("embedding", "aws", r"/model/.*embed.*/invoke"),
    Route("anthropic", "aws", r"/model/.*anthropic.*/invoke(?:-with-response-stream)?"),
    Route("other", "aws", r"/model/.+/invoke-with-response-stream"),
    Route("other", "aws", r"/model/[^/]+[.:][^/]+/invoke"),
    Route("embedding", "google", r":embedContent|:batchEmbedContents|embedding[^/]*:predict"),
    Route("embedding", None, r"/embed(?:dings)?", _PROMPTS),
    Route("chat", "ollama", r"/api/chat", ("messages",)),
    Route("other", "ollama", r"/api/generate", ("prompt",)),
    Route(
        "other",
        None,
        r"/(?:completions|chat|interactions|responses/compact|rerank|images/generations|speech)",
        _PROMPTS,
    ),
)
_PATHS = [(re.compile(f"(?:{route.path})/?$"), route) for route in _ROUTES]
_MODEL_IN_PATH = re.compile(r"/(?:models?|deployments)/(.+?)(?::[a-zA-Z]+$|/)")
_LOGIN = re.compile(
    r"(extra_)?headers|authorization(_token)?|authentication|auth_?[cC]onfig"
    r"|(api|embedding)_key|connection_string|\w+_(secrets|credentials)"
)
_SERVER_FIELDS = ("tools", "mcp_servers", "data_sources")
_SCHEMA = re.compile(r"function\w*|properties|\$defs|input_\w+|parameter_definitions")
"""In these parts of a tool, a name such as `headers` is that of an argument."""
_SERVER_ADDRESS = re.compile(r"^(\w+://)(?:[^/?#]*@)?([^/?#]*).*", re.S)
SYSTEM_FIELDS = ("system", "instructions", "systemInstruction", "system_instruction")
_SCHEMA_FIELDS = (
    *("parameters", "input_schema", "inputSchema"),
    *("parameters_json_schema", "parametersJsonSchema"),
)
HISTORY_FIELDS = ("messages", "input", "contents")


def route_of(path: str) -> Route | None:
    return next((route for pattern, route in _PATHS if pattern.search(path)), None)


def model_of(path: str, request: Fields) -> str | None:
    named = text_of(request, "model")
    return named or ((found := _MODEL_IN_PATH.search(path)) and unquote(found[1]))


def is_model_call(route: Route, path: str, request: Fields) -> bool:
    if not route.fields:
        return True
    if route.api == "free" and "/v1/" in path:
        return "input" in request  # a moderation need not name its model
    if route.api == "responses" and "id" in as_dict(request.get("prompt")):
        return True  # a stored prompt names the model
    return bool(model_of(path, request)) and any(name in request for name in route.fields)


def options_of(request: Fields) -> Fields:
    """A request without its conversation, and without the ids that differ in every run."""
    return {name: value for name, value in request.items() if name not in _NO_OPTIONS}


def without_logins(request: Fields) -> Fields:
    """A request without the headers and keys that it passes on, as to an MCP server."""

    def kept(field: str, value: Any, is_mcp: bool = False) -> Any:
        is_mcp = is_mcp or field in ("mcp_servers", "mcpServers")
        if isinstance(value, str) and (field == "server_url" or (is_mcp and field == "url")):
            return _SERVER_ADDRESS.sub(r"\1\2", value)  # many MCP servers take a key in the path
        if isinstance(value, list):
            return [kept(field, item, is_mcp) for item in value]
        if not isinstance(value, dict) or _SCHEMA.fullmatch(field):
            return value
        return {n: kept(n, item, is_mcp) for n, item in value.items() if not _LOGIN.fullmatch(n)}

    return {
        name: kept(name, value) if name in _SERVER_FIELDS else value
        for name, value in request.items()
        if not _LOGIN.fullmatch(name)
    }


def system_prompt_of(request: Fields) -> str:
    """The instructions of a request, or of a model span's inputs. Empty if it has none."""
    given = first_of(request, *SYSTEM_FIELDS)
    texts = [result_text(as_dict(given).get("parts", given))]
    for item in as_list(first_of(request, *HISTORY_FIELDS)):
        read = messages_in([item]) or []
        texts += [each.text for each in read if each.role == "system"]
        if not read or read[-1].role != "system":
            break
    return "\n\n".join(filter(None, texts))


def parameters_of(request: Fields) -> Fields:
    """A request's tools and settings."""
    return {name: value for name, value in options_of(request).items() if name not in SYSTEM_FIELDS}


class OfferedTool(NamedTuple):
    name: str
    description: str
    parameters: Fields
    """The JSON Schema of its arguments."""


def tool_definitions_in(request: Fields) -> list[OfferedTool]:
    """The tools that a request lets the model call."""
    tools = first_of(request, "tools", "functions") or as_dict(request.get("toolConfig")).get(
        "tools"
    )
    found = []
    for tool in map(as_dict, as_list(tools)):
        several = first_of(tool, "functionDeclarations", "function_declarations")
        for each in map(
            as_dict, as_list(several) or [first_of(tool, "function", "toolSpec") or tool]
        ):
            name = text_of(each, "name", "type") or next(iter(each), "")
            schema = as_dict(decoded(first_of(each, *_SCHEMA_FIELDS)))
            schema = as_dict(schema.get("json")) or schema
            found.append(OfferedTool(name, text_of(each, "description") or "", schema))
    return found


def tools_offered_in(request: Fields) -> list[str]:
    return [tool.name for tool in tool_definitions_in(request)]


class ToolResult(NamedTuple):
    key: str
    """The call's id, or else its name and number. It stays the same in later requests."""
    name: str | None
    text: str


def with_tool_results(request: Fields, change: Callable[[ToolResult], str | None]) -> Fields:
    """A copy in which each tool result has the text that `change` gives. None keeps a result."""
    names: dict[str | None, str] = {}
    numbers: Counter[str | None] = Counter()

    def result(item: Fields, field: str) -> Fields:
        call_id = text_of(item, "tool_call_id", "tool_use_id", "call_id", "toolUseId", "id")
        name = text_of(item, "name", "tool_name") or names.get(call_id)
        numbers[name] += 1
        old = item.get(field)
        text = change(ToolResult(call_id or f"{name}#{numbers[name]}", name, result_text(old)))
        if text is None:
            return item
        if field == "response":  # Google takes only an object
            return item | {field: {"result": text}}
        return item | {field: [{"text": text}] if "toolUseId" in item else text}

    def rewritten(item: Any) -> Any:
        if isinstance(item, list):
            items = [rewritten(each) for each in item]
            return item if all(new is old for new, old in zip(items, item, strict=True)) else items
        if not isinstance(item, dict):
            return item
        kind = text_of(item, "type") or ""
        if item.get("role") in ("tool", "function") and "parts" not in item:
            return result(item, "content")
        if kind == "tool_result":
            return result(item, "content")
        if kind in ("function_call_output", "custom_tool_call_output"):
            return result(item, "output")
        if "role" not in item and (call := read_call(as_dict(item.get("toolUse", item)))):
            names[call.id] = call.name
        parts = {
            name: result(as_dict(item[name]), field) if field else rewritten(item[name])
            for name, field in _INNER_FIELDS.items()
            if name in item
        }
        return item if all(item[name] is new for name, new in parts.items()) else item | parts

    for name in HISTORY_FIELDS:
        if name in request and (history := rewritten(request[name])) is not request[name]:
            return request | {name: history}
    return request


_INNER_FIELDS = {
    **dict.fromkeys(("content", "parts", "tool_calls")),
    **{"functionResponse": "response", "function_response": "response", "toolResult": "content"},
}
"""Where a message holds more parts, or else a tool's result, with the field of its text."""
