"""Folds the hook's span of a model call into the span that a framework made for the same call."""

from bisect import bisect
from collections import defaultdict
from dataclasses import replace
from operator import attrgetter

from gradewell.records.span import Span
from gradewell.records.values import Fields
from gradewell.wire.deduplication import MOST_COMPARED, joined_spans, wrapper_of
from gradewell.wire.finish_reasons import is_cut_off
from gradewell.wire.messages import messages_in
from gradewell.wire.model_requests import parameters_of, system_prompt_of
from gradewell.wire.tool_calls import newest_results
from gradewell.wire.trace import CALL_ID, PARAMETERS, SEEN_BY, Trace, is_hooked, metadata_text

_KINDS = ("llm", "embedding")


def with_calls_folded(spans: list[Span]) -> list[Span]:
    """One span for each call. Where the two spans differ, the hook's goes under the other."""
    calls = [span for span in spans if span.kind in _KINDS]
    hooked = [span for span in calls if is_hooked(span)]
    if not 0 < len(hooked) < len(calls):
        return spans
    hosts = {span.id: span for span in calls if not is_hooked(span)}
    changed: dict[str, Span | None] = {}
    for host_id, inner in _by_host(Trace(spans), hooked, list(hosts.values())).items():
        host = hosts.get(host_id)
        if host and len(inner) == 1 and (folded := _folded(host, inner[0])):
            changed |= {host_id: folded, inner[0].id: None}
        elif host:
            for span in inner:
                changed[span.id] = (
                    span if span.parent_id in hosts else replace(span, parent_id=host_id)
                )
    # A framework and its provider's SDK may each have a span of one call. Only one was folded.
    by_id = {metadata_text(span, CALL_ID): span for span in hooked if span.kind == "llm"}
    for host in hosts.values():
        call_id = metadata_text(host, CALL_ID)
        if host.id not in changed and call_id in by_id and call_id:
            noted = {PARAMETERS: parameters_of(by_id[call_id].inputs or {})}
            changed[host.id] = replace(host, metadata=(host.metadata or {}) | noted)
    return [kept for span in spans if (kept := changed.get(span.id, span))]


def _by_host(trace: Trace, hooked: list[Span], hosts: list[Span]) -> dict[str, list[Span]]:
    """A framework's span is not always current while its request is sent, so it is looked for."""
    hosts.sort(key=attrgetter("start"))
    found: defaultdict[str, list[Span]] = defaultdict(list)
    by_id = {metadata_text(host, CALL_ID): host for host in hosts}
    for span in hooked:
        if outer := wrapper_of(trace, span):
            found[outer.id].append(span)
            continue
        above = {each.id for each in trace.ancestors(span)}
        started = bisect(hosts, span.start, key=attrgetter("start"))
        nearby = hosts[max(0, started - MOST_COMPARED) : started]
        nearby += filter(None, [by_id.get(metadata_text(span, CALL_ID) or "")])
        ranked = [
            (doubt, place)
            for place, host in enumerate(nearby)
            if host.start <= span.start <= (host.end or span.start)
            and host.id not in above
            and (doubt := _doubt(host, span, is_taken=host.id in found))
        ]
        if ranked:
            found[nearby[min(ranked)[1]].id].append(span)
    return found


def _doubt(host: Span, span: Span, *, is_taken: bool) -> tuple[float, ...] | None:
    """A sort key: the lowest is the best match. None if only their times match."""
    call_id = metadata_text(span, CALL_ID)
    has_id = call_id is not None and call_id == metadata_text(host, CALL_ID)
    has_tokens = span.usage is not None and _tokens(span) == _tokens(host)
    shorter, longer = sorted((host.model or "", span.model or ""), key=len)
    if host.kind != span.kind or not (has_id or has_tokens or shorter in longer):
        return None
    return not has_id, is_taken, not has_tokens, abs((host.end or 0) - (span.end or 0))


def _tokens(span: Span) -> tuple[int, int] | None:
    return (span.usage.input_tokens, span.usage.output_tokens) if span.usage else None


def _folded(host: Span, span: Span) -> Span | None:
    """Evaluators may read the framework's own shapes, so its inputs and outputs stay."""
    if host.usage and span.usage and host.usage.output_tokens != span.usage.output_tokens:
        return None
    shown = replace(host, inputs=host.inputs or span.inputs, outputs=host.outputs or span.outputs)
    if span.kind == "llm" and span.outputs and _story(shown) != _story(span):
        return None
    seen = joined_spans(span, host)
    own: Fields = {name: text for name in (SEEN_BY, CALL_ID) if (text := metadata_text(host, name))}
    if span.kind == "llm" and host.inputs and span.inputs:
        own[PARAMETERS] = parameters_of(span.inputs)
    return replace(
        shown,
        error=host.error or span.error,
        model=seen.model,
        provider=host.provider or span.provider,
        usage=seen.usage,
        first_token=seen.first_token,
        metadata=(seen.metadata or {}) | own,
    )


def _story(model: Span) -> object:
    """All that a transcript takes from a model call."""
    replies = [
        (reply.role, reply.text, [(c.name, c.arguments) for c in reply.tool_calls])
        for reply in messages_in(model.outputs) or ()
    ]
    results = [result.text for result in newest_results(model)]
    return replies, results, system_prompt_of(model.inputs or {}), is_cut_off(model.outputs)
