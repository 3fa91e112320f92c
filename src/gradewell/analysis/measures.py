"""A trial's latency, tokens, cost and steps, from its spans."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from gradewell.models.prices import cost_of_span
from gradewell.records.span import Span
from gradewell.records.transcript import ToolCall
from gradewell.records.trial import Measures
from gradewell.records.values import Fields
from gradewell.wire.deduplication import distinct_calls
from gradewell.wire.exchange import Exchange, exchanges_of
from gradewell.wire.listed_calls import lists_calls
from gradewell.wire.trace import Trace, may_be_billed
from gradewell.wire.usage import ResponseInfo, response_info

_DEEPEST_USAGE = 3


def measure(spans: list[Span]) -> Measures:
    """Measure a trial from its spans, root first. Also sets `usage.cost` on its model spans."""
    return measure_with_calls(spans)[0]


def measure_with_calls(spans: list[Span]) -> tuple[Measures, list[ToolCall]]:
    """`measure`, and the tool calls that it counted."""
    root = spans[0]
    measures = Measures(None if root.end is None else root.end - root.start)
    if root.first_token is not None:
        measures.first_token = root.first_token - root.start
    if len(spans) == 1 and root.kind == "chain" and not root.usage and _is_bare(root.outputs):
        return measures, []
    exchanges = exchanges_of(root.inputs or {}, root.outputs or {}, spans)
    for exchange in exchanges:
        _add_calls(measures, exchange)
    streamed = [span.first_token for each in exchanges for span in each.models if span.first_token]
    if measures.first_token is None and streamed:
        measures.first_token = min(streamed) - root.start
    return measures, [call for each in exchanges for call in each.calls]


def _is_bare(outputs: Fields | None) -> bool:
    """A quick test that the outputs can't hold usage or calls. It runs for every trial."""
    for name, value in outputs.items() if outputs else ():
        if type(value) in (list, dict) or lists_calls(name):
            return False
    return True


def _add_calls(measures: Measures, exchange: Exchange) -> None:
    trace, models = exchange.trace, exchange.models
    billed, agents = list(filter(may_be_billed, models)), _agents_with_totals(trace)
    if not any(span.usage for span in billed):
        billed, agents = agents or list(map(_as_span, _reported(exchange))) or billed, []
    measures.model_calls += len(models) + len(agents) if models else len(billed)
    embeddings = [span for span in distinct_calls(trace, "embedding") if span.usage]
    for span in (*billed, *agents, *embeddings):
        _add_usage(measures, span)

    for call in exchange.calls:
        measures.tool_calls += call.ran
        measures.tool_errors += call.ran and call.error is not None


def _add_usage(measures: Measures, span: Span) -> None:
    usage, cost = span.usage, cost_of_span(span)
    if usage is not None:
        measures.input_tokens += usage.input_tokens
        measures.output_tokens += usage.output_tokens
        measures.cached_tokens += usage.cached_tokens
        measures.reasoning_tokens += usage.reasoning_tokens
        usage.cost = cost
    if cost is None:
        measures.unpriced_calls += 1
    else:
        measures.cost = (measures.cost or 0.0) + cost


def _as_span(info: ResponseInfo) -> Span:
    return Span(
        "", "", None, "", "llm", 0.0, model=info.model, provider=info.provider, usage=info.usage
    )


def _agents_with_totals(trace: Trace) -> list[Span]:
    """The non-LLM spans that report tokens which no ancestor or descendant span reports."""
    reporting = [span for span in trace.spans if span.usage and span.kind != "embedding"]
    agents = [span for span in reporting if span.kind != "llm"]
    if not agents:
        return []
    totals = {above.id for span in reporting for above in trace.ancestors(span)}
    return [
        span
        for span in agents
        if span.id not in totals
        and not any(above.kind == "llm" and above.usage for above in trace.ancestors(span))
    ]


def _reported(exchange: Exchange) -> list[ResponseInfo]:
    """The usage that the outputs report, without that of a conversation's earlier messages."""
    return list(_infos_in(exchange.new_outputs(), _DEEPEST_USAGE))


def _infos_in(value: Any, depth: int) -> Iterator[ResponseInfo]:
    """Find the usage in a value. A `usage` field totals the messages beside it, so only one
    counts."""
    own = response_info(value) if isinstance(value, dict) else ResponseInfo()
    parts = value.values() if isinstance(value, dict) else value
    inner = [
        [*_infos_in(part, depth - 1)]
        for part in (parts if depth and "response_metadata" not in value else ())
        if part and isinstance(part, list | dict)
    ]
    # Fields may repeat one another, as `messages` and `last_message` do. Items of a list do not.
    found = max(inner, key=len, default=[]) if isinstance(value, dict) else [*chain(*inner)]
    itemised = sum(info.usage.output_tokens for info in found if info.usage)
    if own.usage and not (found and itemised == own.usage.output_tokens and found[0].model):
        yield own
    else:
        yield from found
