"""Reads what decides a call's price besides its tokens: its service tier, and other units."""

import re
from collections.abc import Iterator

from gradewell.records.values import Fields
from gradewell.wire.hosted_tools import google_searches
from gradewell.wire.shapes import as_dict, as_list, first_of, text_of

LONG_CACHE_WRITES = "cache_write_1h_tokens"
WEB_SEARCHES = "web_searches"
FILE_SEARCHES = "storage_searches"
"""The units have the names that genai-prices gives them."""

_TIER_FIELDS = (
    *("service_tier", "serviceTier", "trafficType", "traffic_type"),
    *("speed", "inference_geo"),
)
_USUAL_TIERS = re.compile(r"default|auto|standard(_only)?|global|not_available|.*unspecified|")
_PAID_TOOLS = {
    "web_search_call": WEB_SEARCHES,
    "file_search_call": FILE_SEARCHES,
    "x_search_call": "x_searches",
    "code_interpreter_call": "code_executions",
    "image_generation_call": "generated_images",
}
_PAID_REQUESTS = {"web_search_requests": WEB_SEARCHES, "code_execution_requests": "code_executions"}
_BILLED_BY_PROMPT = re.compile(r"gemini-[12]\b")
"""These bill one search for a grounded prompt. Later models bill each query."""


def tier_of(*parts: Fields) -> str | None:
    """The tier that a request, a response or its usage names, such as `flex`. None if the usual."""
    if not (named := [part[name] for part in parts for name in _TIER_FIELDS if name in part]):
        return None
    words = (text_of(value, "type") if isinstance(value, dict) else value for value in named)
    tiers = {w.lower().removeprefix("on_demand").strip("_") for w in words if isinstance(w, str)}
    return " ".join(sorted(tier for tier in tiers if not _USUAL_TIERS.fullmatch(tier))) or None


def names_a_tier(*parts: Fields) -> bool:
    return any(part.get(name) for part in parts for name in _TIER_FIELDS)


def hosted_tool_uses(response: Fields, about: Fields, usages: list[Fields]) -> dict[str, int]:
    """The uses of those tools that the provider runs and charges for."""
    uses: dict[str, int] = {}
    for unit in _paid_items(as_list(first_of(response, "output", "content"))):
        uses[unit] = uses.get(unit, 0) + 1
    for usage in usages:
        for name, count in as_dict(usage.get("server_tool_use")).items():
            if name in _PAID_REQUESTS and type(count) is int:
                uses[_PAID_REQUESTS[name]] = count
        # Anthropic's totals leave out the tokens of a compaction or an advisor.
        steps = (as_dict(step).get("type") for step in as_list(usage.get("iterations")))
        if any(kind != "message" for kind in steps):
            uses["uncounted_steps"] = 1
    for part in (*map(as_dict, as_list(response.get("candidates"))), about):
        queries = as_list(google_searches(part)[0])
        if distinct := {query for query in queries if query and isinstance(query, str)}:
            model = text_of(about | response, "modelVersion", "model_version", "model_name") or ""
            uses[WEB_SEARCHES] = 1 if _BILLED_BY_PROMPT.search(model) else len(distinct)
    return {unit: count for unit, count in uses.items() if count > 0}


def _paid_items(items: list[object]) -> Iterator[str]:
    for item in map(as_dict, items):
        unit = _PAID_TOOLS.get(text_of(item, "type") or "")
        # To open or read a page that a search found is free.
        action = text_of(as_dict(item.get("action")), "type") or "search"
        if unit and action == "search" and item.get("status") != "failed":
            yield unit
