"""Reads tokens, model, provider and id from a model's response."""

import math
from dataclasses import dataclass

from gradewell.records.span import Usage
from gradewell.records.values import Fields
from gradewell.wire.shapes import as_dict, first_of, text_of, unserialized

# The names of each count, in lower case and without `_` or `.`. OpenTelemetry's are among them.
_INPUT = (
    *("inputtokens", "prompttokens", "prompttokencount", "promptevalcount", "requesttokens"),
    "prompt",
)
_OUTPUT = ("outputtokens", "completiontokens", "candidatestokencount", "evalcount", "completion")
_INPUT_DETAILS = ("inputtokendetails", "inputtokensdetails", "prompttokensdetails")
_OUTPUT_DETAILS = ("outputtokendetails", "outputtokensdetails", "completiontokensdetails")
_CACHED = (
    *("cachedtokens", "cacheread", "cachereadtokens", "cachedcontenttokencount"),
    *("promptcachehittokens", "prioritycacheread", "flexcacheread"),
    *("promptdetailscacheread", "detailscachereadtokens", "inputtokenscached"),
)
_WRITTEN = (
    *("cachecreation", "cachewritetokens", "prioritycachecreation", "flexcachecreation"),
    *("promptdetailscachewrite", "detailscachewritetokens"),
)
_WRITTEN_BY_LIFETIME = ("ephemeral5minputtokens", "ephemeral1hinputtokens")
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
    """Reads a provider's response, a LangChain message, or any dict with a `usage` field."""
    response = unserialized(response)
    about = as_dict(first_of(response, "response_metadata", "llm_output"))
    reported = (part.get(name) for part in (response, about) for name in _USAGE_FIELDS)
    usage = next(filter(None, (read_usage(item) for item in reported if item)), None)
    if usage is None and "eval_count" in response:
        usage = read_usage(response)
    names = ("model_name", "model", "model_version", "modelVersion")
    # A LangChain message's own id is not the provider's.
    own_id = None if "response_metadata" in response else text_of(response, "response_id", "id")
    return ResponseInfo(
        usage,
        text_of(about, *names) or text_of(response, *names),
        text_of(about, "model_provider") or text_of(response, "provider"),
        text_of(about, "id") or own_id,
    )


def read_usage(reported: object, *, includes_cache: bool = False) -> Usage | None:
    """Any provider's counts, with cached tokens in the input and reasoning in the output.

    `includes_cache` says that the input count is meant to include the cached tokens already.
    """
    counts = _normalised(reported)
    if first_of(counts, *_INPUT, *_OUTPUT) is None:
        return None
    inputs = {**counts, **_normalised(first_of(counts, *_INPUT_DETAILS))}
    outputs = {**counts, **_normalised(first_of(counts, *_OUTPUT_DETAILS))}
    read_apart = _count(counts, "cachereadinputtokens")
    written_apart = _count(counts, "cachecreationinputtokens", "cachewriteinputtokens")
    thoughts = _count(counts, "thoughtstokencount")
    written = _count(inputs, *_WRITTEN) or sum(
        _count(inputs, name) for name in _WRITTEN_BY_LIFETIME
    )
    usage = Usage(
        input_tokens=_count(counts, *_INPUT) + _count(counts, "tooluseprompttokencount"),
        output_tokens=_count(counts, *_OUTPUT) + thoughts,
        cached_tokens=read_apart or _count(inputs, *_CACHED),
        cache_write_tokens=written_apart or written,
        reasoning_tokens=thoughts or _count(outputs, *_REASONING),
        cost=amount(first_of(counts, "totalcost", "cost")),
    )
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
