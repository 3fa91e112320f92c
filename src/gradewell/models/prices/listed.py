"""Vendors' prices, from the list that ships with genai-prices."""

import operator
import re
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from gradewell.records.span import Usage
from gradewell.wire.billing import LONG_CACHE_WRITES

if TYPE_CHECKING:
    from decimal import Decimal

    from genai_prices.types import ModelInfo, ModelPrice, Provider

    Listing = tuple[Provider, ModelInfo]

_SELF_HOSTED = re.compile(r"ollama|llama[._-]?cpp|vllm|lm[_-]?studio|local|fake", re.I)
_LOCAL_TAG = re.compile(r":(latest|[\d.]+[bm]\b)|\.gguf$", re.I)
"""How Ollama and llama.cpp name a model, as in `deepseek-r1:7b`."""
_CLOSED = re.compile(
    r"gpt-(?!oss)|(^|[/:])o\d|claude|gemini|grok|text-embedding|amazon\.|voyage-"
    r"|deepseek-(chat|reasoner)",
    re.I,
)
"""Models whose weights are not public. An unknown server can only pass their calls on."""
_PROTOCOLS = ("openai", "anthropic")
"""As a span's provider, these name only the client, which may have called any server."""
_PERIOD_SECONDS = 1800
"""Some prices change with the time of day, on the hour or the half hour."""


def cost_of(
    model: str, provider: str | None, server: str | None, usage: Usage, at: float
) -> float | None:
    call = model, provider, server, usage.tier, int(at // _PERIOD_SECONDS)
    if (found := _prices(*call)) is None:
        return None
    prices, most, each_call, rates = found
    cached, written = usage.cached_tokens, usage.cache_write_tokens
    if usage.units or not cached + written <= usage.input_tokens <= most:
        try:
            is_listed = all(_has_price(prices, unit) for unit in usage.units or ())
            return float(_total(prices, usage)) if is_listed else None
        except ValueError:  # counts that contradict each other
            return None
    counts = usage.input_tokens - cached - written, usage.output_tokens, cached, written
    return float(sum(map(operator.mul, rates, counts), each_call))


def _has_price(prices: "ModelPrice", unit: str) -> bool:
    """Audio or image tokens with no price of their own cost what other tokens do."""
    if unit.endswith("_tokens") and unit != LONG_CACHE_WRITES:
        return True
    name = unit.replace("_tokens", "_mtok") if unit == LONG_CACHE_WRITES else f"{unit}_kcount"
    return vars(prices).get(name) is not None


@lru_cache(maxsize=256)
def _prices(
    model: str, provider: str | None, server: str | None, tier: str | None, period: int
) -> "tuple[ModelPrice, int, Decimal, list[Decimal]] | None":
    """The prices, the longest prompt of the cheapest tier, the fee per call, and the token rates.

    The library needs 0.25 ms to price a call, so usual calls are priced from these rates.
    """
    if (listing := _listing(model, provider, server)) is None:
        return None
    try:
        prices = _at_tier(listing, tier, datetime.fromtimestamp(period * _PERIOD_SECONDS, UTC))
        if prices is None:
            return None
        each_call = _total(prices, Usage())
        lone_tokens = Usage(1), Usage(0, 1), Usage(1, 0, 1), Usage(1, 0, 0, 1)
        rates = [_total(prices, usage) - each_call for usage in lone_tokens]
    except (ValueError, OverflowError):
        return None
    if not any(rates) and not each_call and any(vars(prices).values()):
        return None  # it is billed by the second or by the character
    steps = (step.start for price in vars(prices).values() for step in getattr(price, "tiers", ()))
    return prices, min(steps, default=sys.maxsize) - 1, each_call, rates


def _at_tier(listing: "Listing", tier: str | None, when: datetime) -> "ModelPrice | None":
    """The list would give the usual price for a tier that it does not know."""
    seller, priced = listing
    if tier is None:
        return priced.get_prices(when)
    # A reseller's list borrows the maker's usual prices only.
    is_own = any(priced is model for model in seller.models)
    for variant in priced.price_variants or () if is_own else ():
        is_active = variant.constraint is None or variant.constraint.active(when)
        if is_active and sorted(variant.when.values()) == tier.split():
            return priced.get_prices(when, variant.when)
    return None


def _total(prices: "ModelPrice", usage: Usage) -> "Decimal":
    import genai_prices

    counts = {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cache_read_tokens": usage.cached_tokens,
        "cache_write_tokens": usage.cache_write_tokens,
        "output_reasoning_tokens": usage.reasoning_tokens,
    }
    return prices.calc_price(genai_prices.Usage(**counts | (usage.units or {})))["total_price"]


@lru_cache(maxsize=1024)
def _listing(model: str, provider: str | None, server: str | None) -> "Listing | None":
    if _LOCAL_TAG.search(model) or _SELF_HOSTED.search(provider or ""):
        return None
    from genai_prices.data_snapshot import get_snapshot

    for name, seller in _possible_sellers(model.removeprefix("models/"), provider, server):
        try:
            return get_snapshot().find_provider_model(name, None, seller, None)
        except LookupError:
            continue
    return None


def _possible_sellers(
    model: str, provider: str | None, server: str | None
) -> Iterator[tuple[str, str | None]]:
    """Each name to look up, and its seller. A seller of None means the model's maker."""
    prefix, _, bare = model.replace(":", "/", 1).partition("/")
    if server and (seller := _seller_at(server)):
        yield from ((model, seller), (bare, seller))
    elif _CLOSED.search(model):
        yield from ((model, provider), (bare, prefix), (model, None))
    elif not server and provider and provider.lower() not in _PROTOCOLS:
        yield model, provider


def _seller_at(server: str) -> str | None:
    from genai_prices.data_snapshot import get_snapshot

    url = server if "://" in server else f"https://{server.removesuffix(':443')}"
    sellers = get_snapshot().providers
    return next((each.id for each in sellers if re.match(each.api_pattern, url)), None)
