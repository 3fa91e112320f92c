"""Merges the spans that several instrumentations made for one call."""

from collections import defaultdict, deque
from dataclasses import replace
from operator import attrgetter

from gradewell.records.span import Span, SpanKind
from gradewell.wire.trace import (
    CALL_ID,
    HOOK,
    INTERRUPTED,
    SEEN_BY,
    Trace,
    end_of,
    is_hooked,
    metadata_text,
)

_OURS = ("langchain", "langsmith", "gradewell", HOOK)
MOST_COMPARED = 256
"""How many calls back a duplicate is looked for, which bounds the cost of a long trace."""


def distinct_calls(trace: Trace, kind: SpanKind) -> list[Span]:
    """One span for each call of a kind, in order of start, with all that was seen of it."""
    spans = [s for s in trace.spans if s.kind == kind and INTERRUPTED not in (s.metadata or ())]
    if len(spans) < 2:
        return spans
    spans.sort(key=attrgetter("start"))
    wrapped: defaultdict[str, list[Span]] = defaultdict(list)
    for span in spans:
        if outer := wrapper_of(trace, span):
            wrapped[outer.id].append(span)
    unnest = _innermost if kind in ("llm", "embedding") else _outermost
    return _without_duplicates(unnest(spans, wrapped))


def wrapper_of(trace: Trace, span: Span) -> Span | None:
    for outer in trace.ancestors(span):
        if outer.kind == span.kind:
            return outer if span.kind != "tool" or _same_tool_call(outer, span) else None
        if outer.kind == "tool":
            # Some frameworks run tools under the model call that asked for them.
            return None
    return None


def _innermost(spans: list[Span], wrapped: dict[str, list[Span]]) -> list[Span]:
    """A model span around other model spans is a wrapper, unless it reports a call of its own."""
    calls = {span.id: span for span in spans}
    stands_for: dict[str, list[str]] = {}
    for outer in reversed(spans):
        inner = [key for s in wrapped.get(outer.id, ()) for key in stands_for.get(s.id, [s.id])]
        inner = [key for key in inner if key in calls and key != outer.id]
        if not inner or _reports_another_call(outer, [calls[key] for key in inner]):
            continue
        del calls[outer.id]
        stands_for[outer.id] = inner
        last = calls[inner[-1]]
        counted = any(calls[key].usage for key in inner[:-1])
        calls[last.id] = joined_spans(last, replace(outer, usage=None) if counted else outer)
    return list(calls.values())


def _reports_another_call(outer: Span, inner: list[Span]) -> bool:
    known = [span.usage for span in inner if span.usage]
    if outer.usage is None or len(known) < len(inner):
        return False
    inputs, outputs = [u.input_tokens for u in known], [u.output_tokens for u in known]
    return outer.usage.input_tokens not in (0, *inputs, sum(inputs)) and (
        outer.usage.output_tokens not in (0, *outputs, sum(outputs))
    )


def _outermost(spans: list[Span], wrapped: dict[str, list[Span]]) -> list[Span]:
    """Of nested spans for one tool or search, keep the outer: the caller got its result."""
    calls = {span.id: span for span in spans}
    for outer in reversed(spans):
        for inner in wrapped.get(outer.id, ()):
            if outer.id in calls and inner.id in calls and inner is not outer:
                calls[outer.id] = joined_spans(calls[outer.id], calls.pop(inner.id))
    return list(calls.values())


def _same_tool_call(outer: Span, inner: Span) -> bool:
    ids = metadata_text(outer, CALL_ID), metadata_text(inner, CALL_ID)
    if all(ids):
        return ids[0] == ids[1]
    # One instrumentation that sees a tool inside itself, with other arguments, sees recursion.
    apart = metadata_text(outer, SEEN_BY) != metadata_text(inner, SEEN_BY)
    return outer.name.casefold() == inner.name.casefold() and (
        apart or outer.inputs == inner.inputs
    )


def _without_duplicates(spans: list[Span]) -> list[Span]:
    """Pairs spans of different instrumentations, one to one. Parallel calls of one stay apart."""
    ids = [call_id for span in spans if (call_id := metadata_text(span, CALL_ID))]
    if len({metadata_text(span, SEEN_BY) for span in spans}) < 2 and len(set(ids)) == len(ids):
        return spans
    calls: list[Span] = []
    sources: list[set[str | None]] = []
    recent: deque[int] = deque(maxlen=MOST_COMPARED)
    for span in spans:
        seen_by = metadata_text(span, SEEN_BY)
        others = (
            place
            for place in recent
            if (_is_recorded_twice if seen_by in sources[place] else _are_same_call)(
                calls[place], span
            )
        )
        same = min(others, key=lambda i: _distance(calls[i], span), default=None)
        if same is None:
            recent.append(len(calls))
            calls.append(span)
            sources.append({seen_by})
        else:
            calls[same] = joined_spans(calls[same], span)
            sources[same].add(seen_by)
    return calls


def _distance(first: Span, second: Span) -> tuple[bool, float]:
    has_other_id = metadata_text(first, CALL_ID) != metadata_text(second, CALL_ID)
    return has_other_id, abs(end_of(first) - end_of(second))


def _is_recorded_twice(first: Span, second: Span) -> bool:
    """By one instrumentation. Ours never does that, so there a repeated id is the provider's."""
    if second.start > end_of(first) or metadata_text(second, SEEN_BY) in _OURS:
        return False
    call_id = metadata_text(first, CALL_ID)
    return (
        bool(call_id)
        and call_id == metadata_text(second, CALL_ID)
        and first.inputs == second.inputs
    )


def _are_same_call(first: Span, second: Span) -> bool:
    ids = metadata_text(first, CALL_ID), metadata_text(second, CALL_ID)
    if all(ids):
        return ids[0] == ids[1]
    if second.start > end_of(first):
        return False
    if first.kind in ("tool", "retriever"):
        asked = [list((span.inputs or {}).values()) for span in (first, second)]
        agree = not all(asked) or all(value in asked[1] for value in asked[0])
        return agree and first.name.casefold() == second.name.casefold()
    if first.usage and second.usage:
        tokens = attrgetter("input_tokens", "output_tokens")
        return bool(tokens(first.usage) == tokens(second.usage))
    shorter, longer = sorted((first.model or "", second.model or ""), key=len)
    return shorter in longer


def joined_spans(kept: Span, other: Span) -> Span:
    if is_hooked(other) and not is_hooked(kept):  # it saw what was really sent and received
        kept, other = other, kept
    usages = [usage for usage in (kept.usage, other.usage) if usage]
    fullest = attrgetter("input_tokens", "cached_tokens", "cache_write_tokens", "reasoning_tokens")
    return replace(
        kept,
        inputs=kept.inputs or other.inputs,
        outputs=kept.outputs or other.outputs,
        error=kept.error or (other.error if other.kind == "tool" else None),
        model=kept.model or other.model,
        provider=kept.provider or other.provider,
        usage=(is_hooked(kept) and kept.usage) or max(usages, key=fullest, default=None),
        first_token=kept.first_token or other.first_token,
        metadata={**(other.metadata or {}), **(kept.metadata or {})},
    )
