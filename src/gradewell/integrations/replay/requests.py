"""Decides when two requests to a model are equal.

Everything counts, except what is listed here as unable to change a reply. So a field or header
that is new to us costs a call, and never gives a stale reply.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import orjson

from gradewell.integrations.replay.offline import PLACEHOLDER
from gradewell.records.cassette import mark_of
from gradewell.records.credentials import is_credential, is_data_name
from gradewell.records.secrets import is_secret_name
from gradewell.records.values import Fields
from gradewell.wire.model_requests import HISTORY_FIELDS, without_logins
from gradewell.wire.shapes import as_dict

_IGNORED_HEADERS = re.compile(
    # The transport, and the client's own version.
    r"accept(-encoding)?|connection|content-(length|type|encoding)|expect|keep-alive"
    r"|transfer-encoding|(x-(amz-|ms-)?)?user-?agent|x-stainless-.*|x-goog-api-client"
    r"|x-server-timeout|x-langchain-.*|amz-sdk-.*|x-amz-(date|content-sha256)"
    # Who pays.
    r"|openai-(organization|project)|x-goog-user-project|(http-)?referer|x-(openrouter-)?title"
    # Tracing.
    r"|(x-)?idempotency-key|(x-(ms-)?)?(client-)?(request|correlation)-id|trace(parent|state)"
    r"|baggage|b3|x-b3-.*|(sentry|langsmith)-trace|x-(amzn-trace-id|cloud-trace-context|datadog-.*)"
)
_ANY_KEY = re.compile(r"(?!.*(api|access|secret|subscription|auth)).*key")
"""A header such as `x-model-key`. Only its value tells a credential from a setting."""
_IGNORED_FIELDS = ("prompt_cache_key",)
_CALL_IDS = ("tool_call_id", "tool_use_id", "call_id", "toolUseId")
_CALLS = ("toolUse", "functionCall", "function_call")
_RESULTS = ("toolResult", "functionResponse", "function_response")
_CHOICES = ("tool_choice", "toolConfig", "tool_config")
_TOOLS = ("tools", "functions", "toolConfig")
_FORCED = re.compile(rb'"(required|any|ANY|tool|function)"')
_SERVER_STATE = {
    "conversation": "continues a conversation that the provider keeps",
    "background": "runs in the background",
    **dict.fromkeys(("mcp", "mcp_servers", "mcpServers"), "lets the provider call an MCP server"),
    **dict.fromkeys(
        ("file_search", "fileSearch", "retrieval", "data_sources"),
        "lets the provider search your files",
    ),
}
"""By a field of the request, or a kind of tool."""


def request_of(url: str, headers: Mapping[str, str], body: Fields) -> Fields:
    """A call as a cassette keeps it. It has no header's value, and no credential's hash."""
    kept = without_logins(body)
    # Some gateways take the headers that they should pass on from the body.
    passed_on = [as_dict(body.get(name)) for name in ("headers", "extra_headers")]
    counted = {
        name.lower(): hashed
        for given in (*passed_on, headers)
        for name, value in given.items()
        if (hashed := _hash_of(name.lower(), str(value), url))
    }
    return {"url": url, "headers": counted, "body": kept}


@lru_cache(maxsize=1024)
def _is_ignored(header: str) -> bool:
    is_login = is_secret_name(header) and not is_data_name(header)
    return bool(_IGNORED_HEADERS.fullmatch(header) or (is_login and not _ANY_KEY.fullmatch(header)))


def _hash_of(header: str, value: str, url: str) -> str | None:
    """None if the header can't change the reply. A cluster may choose the model by `Host`."""
    if _is_ignored(header) or (header == "host" and value == urlsplit(url).netloc):
        return None
    if is_secret_name(header) and not is_data_name(header):
        return None if value == PLACEHOLDER or is_credential(header, value) else mark_of(value)
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:12]


@dataclass(slots=True)
class NormalRequest:
    """A request without what can't change its reply."""

    fields: Fields
    call_ids: list[str]
    """The ids of its tool calls, in order. In `fields`, each is replaced by its number."""
    key: bytes
    """Equal for equal requests."""


def normal_request(request: Fields) -> NormalRequest:
    body = {name: each for name, each in request["body"].items() if name not in _IGNORED_FIELDS}
    numbers: dict[str, int] = {}
    for name in HISTORY_FIELDS:
        if type(body.get(name)) is list:
            body[name] = [_numbered(item, numbers) for item in body[name]]
    # These names have a space, so they can't clash with an API's fields.
    fields = {"the URL": request["url"], "the headers": request["headers"], **body}
    fields["the order of the reply's fields"] = _reply_orders(body)
    # Not `canonical`, since a model reads the two Unicode forms of a text as different tokens.
    key = hashlib.sha256(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)).digest()
    return NormalRequest(fields, list(numbers), key)


def server_state_in(body: Fields) -> str | None:
    """Why the reply depends on something that the request does not show, if it does."""
    names = [name for name, value in body.items() if value]
    for tool in body["tools"] if type(body.get("tools")) is list else ():
        names += [str(tool.get("type")), *tool] if type(tool) is dict else ()
    if type(prompt := body.get("prompt")) is dict and not prompt.get("version"):
        return "names a stored prompt, but not its version"
    return next((_SERVER_STATE[name] for name in names if name in _SERVER_STATE), None)


def _numbered(item: Any, numbers: dict[str, int], is_call: bool | None = None) -> Any:
    """A message or one of its parts, with numbers for call ids. Arguments and results stay.

    `is_call` says whether its `id` is that of a call, or of a result's call. None is neither.
    """
    if type(item) is not dict:
        return item
    kind, item = str(item.get("type")), item.copy()
    is_call = True if kind.endswith("tool_use") else is_call
    for name, value in item.items():
        if type(value) is str:
            if name in _CALL_IDS or (name == "id" and is_call is not None):
                if is_call or kind.endswith("_call"):
                    numbers.setdefault(value, len(numbers) + 1)
                # An id whose call is not here names one that the provider keeps, so it counts.
                item[name] = {"call": numbers[value]} if value in numbers else value
        elif name in _CALLS or name in _RESULTS:
            item[name] = _numbered(value, numbers, name in _CALLS)
        elif type(value) is list and "role" in item and name in ("content", "parts", "tool_calls"):
            item[name] = [_numbered(part, numbers, name == "tool_calls" or None) for part in value]
    return item


def _reply_orders(body: Fields) -> list[list[str]]:
    """The order of keys counts in one place: a model writes a schema's fields in that order."""
    choice = [body.get(name) for name in _CHOICES]
    choice = [{**each, "tools": 0} if type(each) is dict else each for each in choice]
    is_forced = _FORCED.search(orjson.dumps(choice)) is not None
    skipped = HISTORY_FIELDS if is_forced else HISTORY_FIELDS + _TOOLS
    return list(_property_orders({name: body[name] for name in body if name not in skipped}))


def _property_orders(value: Any) -> Iterator[list[str]]:
    if type(value) is dict:
        if type(value.get("properties")) is dict:
            yield list(value["properties"])
        value = [value[name] for name in sorted(value)]
    if type(value) is list:
        for item in value:
            yield from _property_orders(item)
