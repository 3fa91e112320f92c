"""What a model call cost: by the user's own prices, the provider's report, or the price list."""

import sys
import time

from gradewell.models.prices import listed, own
from gradewell.records.errors import BadInput
from gradewell.records.span import Span, Usage
from gradewell.wire.billing import names_a_tier, tier_of
from gradewell.wire.shapes import as_dict, first_of, text_of
from gradewell.wire.trace import SERVER

_MODEL_CLIENTS = ("openai", "anthropic", "google.genai", "litellm")
_SERVER_FIELDS = (SERVER, "gen_ai.openai.api_base", "server.address")


def prepare_prices() -> None:
    """Check the user's prices, and load the price list if a model is likely to be called.

    Loading takes a few tenths of a second, which in mid-run would count in other trials' latency.
    """
    own.reload()
    if any(client in sys.modules for client in _MODEL_CLIENTS):
        cost_of("gpt-4o", "openai", Usage(1, 1))


def cost_of(
    model: str | None,
    provider: str | None,
    usage: Usage | None,
    *,
    server: str | None = None,
    alias: str | None = None,
    at: float | None = None,
) -> float | None:
    """US dollars, or None when that is unknown.

    `server` is the URL or host that answered, `alias` the model's name in the request, and `at`
    the time of the call.
    """
    try:
        price = own.find(
            [name for name in (model, alias) if name], server, usage.tier if usage else None
        )
    except BadInput:  # the file broke while a server ran, which must still store its traces
        return None
    if price is not None and price.is_free:
        return 0.0
    if usage is None or not usage.input_tokens + usage.output_tokens:
        return usage.cost if usage else None
    if price is not None:
        return price.cost_of(usage)
    if usage.cost is not None or not model:
        return usage.cost
    return listed.cost_of(model, provider, server, usage, at or time.time())


def cost_of_span(span: Span) -> float | None:
    """The cost of the model call that a span records."""
    usage, request, metadata = span.usage, span.inputs or {}, span.metadata or {}
    if usage is not None and usage.tier is None and (asked := tier_of(request)):
        reply = span.outputs or {}
        if not names_a_tier(reply, as_dict(first_of(reply, "usage", "usageMetadata"))):
            usage.tier = asked
    server = text_of(metadata, *_SERVER_FIELDS)
    if server and "://" not in server and (port := metadata.get("server.port")):
        server = f"{server}:{port}"
    alias = text_of(request, "model") or text_of(metadata, "gen_ai.request.model", "ls_model_name")
    return cost_of(span.model, span.provider, usage, server=server, alias=alias, at=span.start)
