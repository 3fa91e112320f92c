"""Reads tokens, model, provider and id from a model's response."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from gradewell.records.span import Usage
from gradewell.records.values import Fields
from gradewell.wire.billing import LONG_CACHE_WRITES, hosted_tool_uses, tier_of
from gradewell.wire.shapes import as_dict, as_list, first_of, text_of, unserialized

# The names of each count, in lower case and without `_` or `.`. OpenTelemetry's are among them.
_INPUT = (
    *("inputtokens", "prompttokens", "prompttokencount", "promptevalcount", "requesttokens"),
    "prompt",
)
_OUTPUT = ("outputtokens", "completiontokens", "candidatestokencount", "evalcount", "completion")
_OUTPUT_DETAILS = ("outputtokendetails", "outputtokensdetails", "completiontokensdetails")
_CACHED, _WRITTEN, _WRITTEN_BRIEFLY = "cached", "written", "written for 5 minutes"
_MEANINGS = (
    (None, r"cost|price|miss|(un|no|non)cache|rate$|ratio$|discount|ttl$"),
    (LONG_CACHE_WRITES, r"(cache|ephemeral).*1h"),
    (_WRITTEN_BRIEFLY, r"(cache|ephemeral).*5m"),
    (_WRITTEN, r"cache.*(writ|creat)|(writ|creat).*cache"),
    ("cache_audio_read_tokens", r"cache.*audio"),
    (_CACHED, r"cache"),
    ("output_audio_tokens", r"^(output|completion|candidates).*audio"),
    ("output_image_tokens", r"^(output|completion|candidates).*image"),
    ("input_audio_tokens", r"^(input|prompt).*audio"),
)
"""What a count is, by the first pattern in its whole path. Each sender spells these its own way."""
_DEEPEST_COUNT = 3
_REASONING = (
    *("reasoningtokens", "reasoning", "thinkingtokens", "priorityreasoning", "flexreasoning"),
    *("reasoningoutputtokens", "completiondetailsreasoning", "detailsreasoningtokens"),
)
_USAGE_FIELDS = ("usage_metadata", "usageMetadata", "usage", "token_usage")
_MOST_TOKENS = 10**12


@dataclass(slots=True)
class ResponseInfo:
    usage: Usage | None = None
    model: str | None = None
    provider: str | None = None
    response_id: str | None = None


def response_info(response: Fields) -> ResponseInfo:
    """Reads a provider's response, a LangChain message or result, or any dict with a `usage`."""
    first: object = response.get("generations")
    while generations := as_list(first):
        first = generations[0]
    if first and (found := response_info(as_dict(as_dict(first).get("message")))).usage:
        return found
    response = unserialized(response)
    about = as_dict(first_of(response, "response_metadata", "llm_output"))
    usage = next(filter(None, map(read_usage, _usages_in(response, about))), None)
    if usage is None and "eval_count" in response:
        usage = read_usage(response)
    add_billing(usage, response)
    names = ("model_name", "model", "model_version", "modelVersion")
    # A LangChain message's own id is not the provider's.
    own_id = None if "response_metadata" in response else text_of(response, "response_id", "id")
    return ResponseInfo(
        usage,
        text_of(about, *names) or text_of(response, *names),
        text_of(about, "model_provider") or text_of(response, "provider"),
        text_of(about, "id") or own_id,
    )


def add_billing(usage: Usage | None, response: Fields) -> None:
    """Add the service tier and the paid tools that a response shows beside its counts."""
    if usage is not None:
        about = as_dict(first_of(response, "response_metadata", "llm_output"))
        usages = _usages_in(response, about)
        usage.tier = tier_of(response, about, *usages) or usage.tier
        if uses := hosted_tool_uses(response, about, usages):
            usage.units = {**(usage.units or {}), **uses}


def _usages_in(*parts: Fields) -> list[Fields]:
    return [as_dict(part[name]) for part in parts for name in _USAGE_FIELDS if part.get(name)]


def read_usage(reported: object, *, includes_cache: bool = False) -> Usage | None:
    """Any provider's counts, with cached tokens in the input and reasoning in the output.

    `includes_cache` says that the input count is meant to include the cached tokens already.
    """
    counts = _normalised(reported)
    if first_of(counts, *_INPUT, *_OUTPUT) is None:
        return None
    outputs = {**counts, **_normalised(first_of(counts, *_OUTPUT_DETAILS))}
    read_apart = _count(counts, "cachereadinputtokens")
    written_apart = _count(counts, "cachecreationinputtokens", "cachewriteinputtokens")
    thoughts = _count(counts, "thoughtstokencount")
    parts: dict[str, int] = {}
    for path, count in _counts_in(counts, "", _DEEPEST_COUNT):
        # A sender may give a count twice, or with its parts. The largest is the whole.
        if (meaning := _meaning(path)) and count > parts.get(meaning, 0):
            parts[meaning] = count
    by_lifetime = parts.pop(_WRITTEN_BRIEFLY, 0) + parts.get(LONG_CACHE_WRITES, 0)
    usage = Usage(
        input_tokens=_count(counts, *_INPUT) + _count(counts, "tooluseprompttokencount"),
        output_tokens=_count(counts, *_OUTPUT) + thoughts,
        cached_tokens=parts.pop(_CACHED, 0),
        cache_write_tokens=max(parts.pop(_WRITTEN, 0), by_lifetime),
        reasoning_tokens=thoughts or _count(outputs, *_REASONING),
        cost=_reported_cost(counts),
        tier=_tier(as_dict(reported), outputs),
    )
    own = as_dict(counts.get("units"))  # of a `Usage` that was written out
    usage.units = parts | {name: _count(own, name) for name in own} or None
    if uses := hosted_tool_uses({}, {}, [as_dict(reported)]):
        usage.units = {**(usage.units or {}), **uses}
    if "inputtokens" in counts and not includes_cache:
        # Anthropic and Bedrock leave what the cache read or wrote out of their input count.
        usage.input_tokens += read_apart + written_apart
    # Add a part to its whole where the numbers prove that the sender left it out.
    total = _count(counts, "totaltokens", "total")
    cache, reasoning = usage.cached_tokens + usage.cache_write_tokens, usage.reasoning_tokens
    uncounted = total - usage.input_tokens - usage.output_tokens
    if cache > usage.input_tokens or uncounted == cache:
        usage.input_tokens += cache
    if reasoning > usage.output_tokens or uncounted == reasoning != cache:
        usage.output_tokens += reasoning
    return usage


def _counts_in(fields: Fields, path: str, depth: int) -> Iterator[tuple[str, int]]:
    """Each count above zero, with the names that lead to it joined."""
    for name, value in fields.items():
        if not value:
            continue
        if not isinstance(value, dict | list):
            if count := amount(value):
                yield path + name, int(count)
        elif depth and isinstance(value, dict):
            yield from _counts_in(_normalised(value), path + name, depth - 1)
        elif depth:  # Google lists counts by modality, and Bedrock by lifetime
            for item in map(_normalised, as_list(value)):
                label = (text_of(item, "modality", "ttl") or "").lower()
                yield from _counts_in(item, path + name + label, depth - 1)


@lru_cache(maxsize=1024)
def _meaning(path: str) -> str | None:
    return next((meaning for meaning, pattern in _MEANINGS if re.search(pattern, path)), None)


def _tier(reported: Fields, outputs: Fields) -> str | None:
    """LangChain shows a tier by counting the tokens under its name."""
    counted = next((tier for tier in ("flex", "priority") if tier in outputs), None)
    return tier_of(reported) or text_of(reported, "tier") or counted


def _reported_cost(counts: Fields) -> float | None:
    cost = first_of(counts, "totalcost", "cost")
    total = amount(cost.get("total_cost") if isinstance(cost, dict) else cost)
    if total is not None and counts.get("isbyok"):  # OpenRouter's fee, on top of the vendor's bill
        upstream = amount(as_dict(counts.get("costdetails")).get("upstream_inference_cost"))
        return None if upstream is None else total + upstream
    return total


def _count(fields: Fields, *names: str) -> int:
    """The first of these counts that is above zero."""
    for name in names:
        if name in fields and (found := amount(fields[name])):
            return int(found)
    return 0


def amount(value: object) -> float | None:
    """A number that could be a count or a price. OTLP's JSON writes integers as text."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and 0 <= number <= _MOST_TOKENS else None


def _normalised(fields: object) -> Fields:
    items = as_dict(fields).items()
    return {name.replace("_", "").replace(".", "").lower(): value for name, value in items}
