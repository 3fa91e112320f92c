"""Reads a span's fields from OpenTelemetry attributes: GenAI's or OpenInference's conventions."""

from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

from gradewell.records.span import Span, SpanKind, Usage
from gradewell.records.values import Fields, loads
from gradewell.wire.messages import as_arguments, messages_in
from gradewell.wire.model_requests import parameters_of
from gradewell.wire.otel_dialects import in_conventions
from gradewell.wire.otel_messages import (
    Event,
    conversation_of,
    documents_of,
    prompt_of,
    reply_of,
    tool_run_in,
)
from gradewell.wire.shapes import as_dict, decoded, first_of, text_of, unserialized, unwrapped
from gradewell.wire.trace import CALL_ID, CONTROL_FLOW, INTERRUPT, INTERRUPTED, PARAMETERS, SEEN_BY
from gradewell.wire.usage import add_billing, amount, read_usage, response_info

_KIND_FIELDS = (
    *("openinference.span.kind", "langsmith.span.kind", "gen_ai.operation.name"),
    *("traceloop.span.kind", "llm.request.type"),
)
_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(("llm", "chat", "text_completion", "completion"), "llm"),
    **dict.fromkeys(("generate_content", "call_llm"), "llm"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("retriever", "retrieval", "retrieve", "vector_db_retrieve"), "retriever"),
    **dict.fromkeys(("embedding", "embeddings"), "embedding"),
    "prompt": "prompt",
    "parser": "parser",
}
_MODELS = (
    "gen_ai.response.model",
    "llm.model_name",
    "gen_ai.request.model",
    "embedding.model_name",
)
_PROVIDERS = ("gen_ai.provider.name", "llm.provider", "gen_ai.system", "llm.system")
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "traceloop.entity.name")
_CALL_IDS = ("gen_ai.tool.call.id", "tool.id", "tool_call.id")
_INPUTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args"),
    *("tool_arguments", "gen_ai.retrieval.query.text", "input.value", "traceloop.entity.input"),
)
_OUTPUTS = (
    *("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response"),
    *("gen_ai.output", "output.value", "traceloop.entity.output", "final_result"),
)
_CONVERTED = (
    *_INPUTS,
    *_OUTPUTS,
    *("gen_ai.prompt", "gen_ai.completion", "gen_ai.input.messages"),
    *("gen_ai.task.input", "gen_ai.task.output"),
    *("llm.input_messages", "llm.output_messages", "retrieval.documents", "embedding.embeddings"),
    *("gen_ai.retrieval.documents", "gcp.vertex.agent.llm_re"),
)
_SYSTEM = "gen_ai.system_instructions"
_MESSAGES = frozenset(
    ("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.prompt", "gen_ai.completion")
)
_REDACTED = "__REDACTED__"
"""What OpenInference sends in place of a value that it was told to leave out."""
_MOST_ATTRIBUTES = 128
"""By default an SDK drops the attributes past this many, and a flattened prompt loses messages."""
_USAGE_PREFIXES = ("gen_ai.usage.", "llm.token_count.", "llm.usage.")
_COSTS = ("llm.cost.total", "gen_ai.usage.cost")
_TIERS = (
    *("openai.response.service_tier", "gen_ai.openai.response.service_tier"),
    "gen_ai.response.service_tier",
)
_FIRST_TOKEN = (
    *("gen_ai.response.time_to_first_chunk", "gen_ai.client.operation.time_to_first_chunk"),
    "gen_ai.server.time_to_first_token",
)


def kind_of(attributes: Fields) -> SpanKind:
    declared = text_of(attributes, *_KIND_FIELDS)
    if declared is not None:
        return _KINDS.get(declared.lower(), "chain")
    if "gen_ai.tool.name" in attributes:
        return "tool"
    # The first GenAI conventions had no operation name.
    is_model = text_of(attributes, *_MODELS) or _usage(attributes)
    return "llm" if is_model and "gen_ai.agent.name" not in attributes else "chain"


def describe_span(
    span: Span,
    attributes: Fields,
    events: Sequence[Event] = (),
    *,
    failure: str | None = None,
    scope: str = "",
) -> None:
    """Fills in a span that has its ids, name and times, from plain JSON values alone.

    `failure` is the description of an error status, and `scope` the instrumentation's name.
    """
    attributes = in_conventions(attributes)
    is_cut = len(attributes) >= _MOST_ATTRIBUTES
    if _REDACTED in attributes.values():
        attributes = {name: value for name, value in attributes.items() if value != _REDACTED}
    span.kind = kind_of(attributes)
    span.model, span.provider = text_of(attributes, *_MODELS), text_of(attributes, *_PROVIDERS)
    span.usage = _usage(attributes)
    given, got = first_of(attributes, *_INPUTS), _value(first_of(attributes, *_OUTPUTS))
    if is_run := "langsmith.span.kind" in attributes:
        # LangSmith's SDK sends the whole inputs and outputs of any run under these names.
        given = given or attributes.get("gen_ai.prompt")
        got = got or decoded(attributes.get("gen_ai.completion"))
    call_id = None
    if span.kind == "llm":
        span.inputs = _prompt(attributes, events, given, is_whole=is_run or is_cut)
        reply = None if is_run and isinstance(got, dict) else reply_of(attributes, events)
        span.outputs = _named(reply, "messages") or _named(got, "output")
        span.usage = _fuller(span.usage, response_info(as_dict(got)).usage)
        if tier := text_of(attributes, *_TIERS):
            add_billing(span.usage, {"service_tier": tier})
        call_id = text_of(attributes, "gen_ai.response.id")
    elif span.kind == "tool":
        span.name = text_of(attributes, *_TOOL_NAMES) or span.name.removeprefix("execute_tool ")
        asked, answered = tool_run_in(events)
        span.inputs = as_arguments(_value(asked if given is None else given))
        span.outputs = _named(_unwrapped_message(answered if got is None else got), "output")
        call_id = text_of(attributes, *_CALL_IDS)
        if span.name == "(merged tools)":  # Google ADK's summary of calls that have their own spans
            span.kind = "chain"
    elif span.kind == "retriever":
        span.inputs = _named(_value(given), "query")
        span.outputs = _named(documents_of(attributes), "documents") or _named(got, "output")
    else:
        span.inputs, span.outputs = _named(_value(given), "input"), _named(got, "output")
        if events or not _MESSAGES.isdisjoint(attributes):  # it may be an agent's own span
            span.inputs = span.inputs or _named(conversation_of(attributes, events), "messages")
            span.outputs = span.outputs or _named(reply_of(attributes, events), "messages")
    if (delay := amount(first_of(attributes, *_FIRST_TOKEN))) is not None:
        # It should be in seconds. One that is longer than the span is in milliseconds.
        is_too_long = span.end is not None and span.start + delay > span.end
        span.first_token = span.start + (delay / 1000 if is_too_long else delay)
    span.error = _error(attributes, events, failure)
    convention = "openinference" if "openinference.span.kind" in attributes else "opentelemetry"
    span.metadata = {
        key: item for key, item in attributes.items() if not key.startswith(_CONVERTED)
    }
    if span.kind == "llm" and span.inputs:
        span.metadata.pop(_SYSTEM, None)
        request = as_dict(decoded(attributes.get("gcp.vertex.agent.llm_request")))
        if parameters := parameters_of(as_dict(request.get("config"))):
            span.metadata[PARAMETERS] = parameters
    span.metadata[SEEN_BY] = f"{convention} {scope}".rstrip()
    if call_id:
        span.metadata[CALL_ID] = call_id
    if failure and failure.startswith(INTERRUPT):
        span.metadata[INTERRUPTED] = True


def _prompt(
    attributes: Fields, events: Sequence[Event], request: object, *, is_whole: bool
) -> Fields | None:
    """A model's messages. `is_whole` says that the raw request is the better source of them."""
    if is_whole and (isinstance(request := decoded(request), dict) or messages_in(request)):
        return _named(request, "messages")
    return _named(prompt_of(attributes, events), "messages") or _named(decoded(request), "input")


def _value(sent: object) -> Any:
    """An attribute's value. A plain text may have been sent as JSON too."""
    if isinstance(sent, str) and sent.startswith('"'):
        with suppress(ValueError):
            return loads(sent)
    return decoded(sent)


def _unwrapped_message(result: Any) -> Any:
    """A tool's result. LangChain's `ToolMessage` comes out of its serialized forms."""
    message = as_dict(unwrapped(as_dict(result)))
    message = as_dict(message.get("data")) or unserialized(message)
    return {"output": message} if "tool_call_id" in message else result


def _fuller(flattened: Usage | None, raw: Usage | None) -> Usage | None:
    """The provider's own response has details, such as cached tokens, that attributes may lack."""
    if flattened is None or raw is None:
        return flattened or raw
    raw.cost = raw.cost if flattened.cost is None else flattened.cost
    return max(raw, flattened, key=attrgetter("output_tokens", "input_tokens", "cached_tokens"))


def _named(value: Any, name: str) -> Fields | None:
    return value if value is None or isinstance(value, dict) else {name: value}


def _usage(attributes: Fields) -> Usage | None:
    named = (key for key in attributes if key.startswith(_USAGE_PREFIXES))
    counts = {key.split(".", 2)[2]: attributes[key] for key in named}
    if usage := read_usage(counts, includes_cache=True) if counts else None:
        total = amount(first_of(attributes, *_COSTS))
        parts = [amount(counts.get(name)) or 0 for name in ("input_cost", "output_cost")]
        usage.cost = (sum(parts) or None) if total is None else total
    return usage


def _error(attributes: Fields, events: Sequence[Event], failure: str | None) -> str | None:
    kind = text_of(attributes, "error.type")
    if failure is None and kind is None:
        return None
    raised = next((fields for name, fields in reversed(events) if name == "exception"), {})
    message = failure or text_of(raised, "exception.message", "exception.type") or kind or "error"
    return None if message.startswith(CONTROL_FLOW) else message
