"""Reads a span's fields from OpenTelemetry attributes: GenAI's or OpenInference's conventions."""

from collections.abc import Sequence
from typing import Any

from gradewell.records.span import Span, SpanKind, Usage
from gradewell.records.values import Fields
from gradewell.wire.messages import as_arguments
from gradewell.wire.otel_messages import Event, documents_of, prompt_of, reply_of
from gradewell.wire.shapes import decoded, first_of, text_of
from gradewell.wire.trace import CALL_ID, CONTROL_FLOW, INTERRUPT, INTERRUPTED, SEEN_BY
from gradewell.wire.usage import amount, read_usage

_KIND_FIELDS = (
    *("openinference.span.kind", "langsmith.span.kind", "gen_ai.operation.name"),
    *("traceloop.span.kind", "llm.request.type"),
)
_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(("llm", "chat", "text_completion", "completion"), "llm"),
    **dict.fromkeys(("generate_content", "call_llm"), "llm"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("retriever", "retrieval", "retrieve"), "retriever"),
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
    *("gen_ai.output", "output.value", "traceloop.entity.output"),
)
_CONVERTED = (
    *_INPUTS,
    *_OUTPUTS,
    *("gen_ai.prompt", "gen_ai.completion", "gen_ai.input.messages", "gen_ai.system_instructions"),
    *("llm.input_messages", "llm.output_messages", "retrieval.documents", "embedding.embeddings"),
    *("gen_ai.retrieval.documents", "gcp.vertex.agent.llm_re"),
)
_MESSAGES = frozenset(
    ("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.prompt", "gen_ai.completion")
)
_USAGE_PREFIXES = ("gen_ai.usage.", "llm.token_count.", "llm.usage.")
_COSTS = ("llm.cost.total", "gen_ai.usage.cost", "operation.cost")
_FIRST_TOKEN = ("gen_ai.response.time_to_first_chunk", "gen_ai.server.time_to_first_token")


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
    span.kind = kind_of(attributes)
    given, got = decoded(first_of(attributes, *_INPUTS)), decoded(first_of(attributes, *_OUTPUTS))
    if span.kind != "llm" and "langsmith.span.kind" in attributes:
        given = given or decoded(attributes.get("gen_ai.prompt"))
        got = got or decoded(attributes.get("gen_ai.completion"))
    span.inputs = _named(given, "query" if span.kind == "retriever" else "input")
    span.outputs = _named(got, "output")
    call_id = None
    if span.kind == "llm":
        span.inputs = _named(prompt_of(attributes, events), "messages") or span.inputs
        span.outputs = _named(reply_of(attributes, events), "messages") or span.outputs
        call_id = text_of(attributes, "gen_ai.response.id")
    elif span.kind == "tool":
        span.name = text_of(attributes, *_TOOL_NAMES) or span.name.removeprefix("execute_tool ")
        span.inputs = as_arguments(given)
        call_id = text_of(attributes, *_CALL_IDS)
        if span.name == "(merged tools)":  # Google ADK's summary of calls that have their own spans
            span.kind = "chain"
    elif span.kind == "retriever":
        span.outputs = _named(documents_of(attributes), "documents") or span.outputs
    elif not _MESSAGES.isdisjoint(attributes):  # an agent's own span
        span.inputs = span.inputs or _named(prompt_of(attributes, events), "messages")
        span.outputs = span.outputs or _named(reply_of(attributes, events), "messages")
    span.model, span.provider = text_of(attributes, *_MODELS), text_of(attributes, *_PROVIDERS)
    span.usage = _usage(attributes)
    if (delay := amount(first_of(attributes, *_FIRST_TOKEN))) is not None:
        span.first_token = span.start + delay
    span.error = _error(attributes, events, failure)
    convention = "openinference" if "openinference.span.kind" in attributes else "opentelemetry"
    span.metadata = {
        key: item for key, item in attributes.items() if not key.startswith(_CONVERTED)
    }
    span.metadata[SEEN_BY] = f"{convention} {scope}".rstrip()
    if call_id:
        span.metadata[CALL_ID] = call_id
    if failure and failure.startswith(INTERRUPT):
        span.metadata[INTERRUPTED] = True


def _named(value: Any, name: str) -> Fields | None:
    return value if value is None or isinstance(value, dict) else {name: value}


def _usage(attributes: Fields) -> Usage | None:
    counts = {
        key.removeprefix(prefix): value
        for key, value in attributes.items()
        if key.startswith(_USAGE_PREFIXES)
        for prefix in _USAGE_PREFIXES
        if key.startswith(prefix)
    }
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
