"""Builds a span from a client's merged updates, and infers the fields that they left out."""

import re
import time
from dataclasses import replace
from operator import attrgetter

from gradewell.models.prices import cost_of_span
from gradewell.records.span import Span
from gradewell.records.span_update import SpanUpdate, StoredSpan, with_entries
from gradewell.records.trial import Status
from gradewell.records.values import Fields
from gradewell.wire.shapes import text_of
from gradewell.wire.trace import CALL_ID, GRAPH_STEP
from gradewell.wire.usage import response_info

_INFERRED = ("trace_id", "name", "kind", "start", "model", "provider", "usage")
_MODEL_KEYS = ("model", "model_name")
_NOT_IN_SPAN = ("example_as_of", "skipped", "remote_parent_id")
_inferred = attrgetter(*_INFERRED)
_ERROR_KIND = re.compile(r"\s*(?:\w+\.)*([A-Z]\w{0,80})(?:[(:]|$)")
_FAILED_TESTS = ("AssertionError", "Failed")


def complete_span(update: SpanUpdate, trace_id: str, project_pk: int) -> StoredSpan:
    """The span to store. `trace_id` is the id of the trace's root, as far as that is known."""
    span = update.to_span()
    span.trace_id, span.name, span.kind = trace_id, update.name or "", update.kind or "chain"
    span.start = update.start or update.end or time.time()
    metadata = update.metadata or {}
    entries: Fields = {} if update.tags is None else {"tags": update.tags}
    if span.kind in ("llm", "embedding"):
        response_id = _describe_call(span)
        if response_id and CALL_ID not in metadata:
            entries[CALL_ID] = response_id
    # All spans inside a LangGraph node inherit its step. Only the node itself should have it.
    if GRAPH_STEP in metadata and update.tags is not None and not _is_node(update.tags):
        entries[GRAPH_STEP] = None
    stated = {name: value for name in _NOT_IN_SPAN if (value := getattr(update, name))}
    for name, given, used in zip(_INFERRED, _inferred(update), _inferred(span), strict=True):
        if given is not used and given != used:
            stated[name] = given
    if not update.names_a_project:
        stated["project_id"] = None
    if entries:
        stated["metadata"] = {name: metadata.get(name) for name in entries}
        span.metadata = with_entries(metadata, entries)
    if span.usage:
        span.usage = replace(span.usage)  # the update keeps what its client stated
        span.usage.cost = cost_of_span(span)
    return StoredSpan(span, project_pk, update.example_uuid, update.extras, stated)


def outcome_of(stored: StoredSpan, *, is_test: bool = False) -> tuple[Status, str | None]:
    """The status of a root's trace, and the kind of its error."""
    root = stored.span
    if is_test and stored.stated.get("skipped"):
        return Status.SKIPPED, None
    if root.error is None:
        return Status.MISSING if root.end is None else Status.DONE, None
    named = _ERROR_KIND.match(root.error)
    kind = named[1] if named else "Error"
    if is_test and kind == "Skipped":
        return Status.SKIPPED, None
    if is_test and (root.outputs or kind in _FAILED_TESTS):
        return Status.DONE, None  # the target answered, and the test failed that answer
    return Status.FAILED, kind


def _describe_call(span: Span) -> str | None:
    """Set a model call's usage, model and provider from its response. Return the response's id."""
    response = response_info(span.outputs or {})
    # The provider's response names the exact model. The request may name only an alias.
    exact = response.model if response.usage else None
    span.model = exact or span.model or response.model
    span.model = span.model or text_of((span.inputs or {}) | (span.metadata or {}), *_MODEL_KEYS)
    if span.usage and (told := response.usage):  # a client's counts may lack what else was billed
        tier, units = span.usage.tier or told.tier, (span.usage.units or {}) | (told.units or {})
        span.usage = replace(span.usage, tier=tier, units=units or None)
    span.usage = span.usage or response.usage
    span.provider = span.provider or response.provider
    return response.response_id


def _is_node(tags: list[str]) -> bool:
    return any(tag.startswith("graph:step:") for tag in tags)
