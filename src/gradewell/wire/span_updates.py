"""Converts between a span and the merged updates that a client sent for it.

What no update has said is guessed or derived. The span's extras record which fields those are, so
that a later update can still say otherwise.
"""

import re
import time

from gradewell.records.experiment import Origin
from gradewell.records.span import Span, Usage
from gradewell.records.span_update import SpanUpdate, StoredSpan
from gradewell.records.trial import Status
from gradewell.records.values import Fields
from gradewell.wire.shapes import as_dict, as_list, text_of
from gradewell.wire.trace import CALL_ID, GRAPH_STEP
from gradewell.wire.usage import ResponseInfo, read_usage, receipt_of

PROJECT = "project_id"
CLIENT_TRACE_ID = "trace_id"
"""The entry of extras with the client's id for the trace, where that is not its root's."""
REMOTE_PARENT = "remote_parent"
"""The entry of extras with the id of a parent in another process, which may never be sent."""

_GUESSED, _DISPLACED = "guessed", "displaced"
_GUESSABLE = ("trace_id", "name", "kind", "start", "thread_id", "model", "provider", "usage")
_THREAD_KEYS = ("thread_id", "session_id", "conversation_id")
_ERROR_KIND = re.compile(r"\s*(?:\w+\.)*([A-Z]\w{0,80})(?:[(:]|$)")
_FAILED_TESTS = ("AssertionError", "Failed")


def span_of(update: SpanUpdate, trace_id: str, project_pk: int) -> StoredSpan:
    """`trace_id` is the id of the trace's root, as far as that is known."""
    metadata = update.metadata or {}
    span = Span(
        update.id,
        trace_id,
        update.parent_id,
        update.name or "",
        update.kind or "chain",
        update.start or update.end or time.time(),
        update.end,
        update.inputs,
        update.outputs,
        update.error,
        update.thread_id or _thread_in(metadata),
        update.model,
        update.provider,
        update.usage or _usage_in(metadata),
        update.first_token,
        update.metadata,
    )
    notes: Fields = {} if update.tags is None else {"tags": update.tags}
    if span.kind in ("llm", "embedding") and not (update.usage and update.model):
        _describe_call(span, update, notes)
    # LangGraph's step is inherited by all that runs in a node, but here it marks the node itself.
    if GRAPH_STEP in metadata and update.tags is not None and not _is_node(update.tags):
        notes[GRAPH_STEP] = None
    guessed = [
        name
        for name in _GUESSABLE
        if getattr(update, name) is None and getattr(span, name) is not None
    ]
    if not update.names_a_project:
        guessed.append(PROJECT)
    extras = {**update.extras, _GUESSED: guessed} if guessed else dict(update.extras)
    if update.trace_id not in (None, trace_id):
        extras[CLIENT_TRACE_ID] = update.trace_id
    if notes:
        extras[_DISPLACED] = {name: metadata.get(name) for name in notes}
        span.metadata = _overlaid(metadata, notes)
    return StoredSpan(span, project_pk, update.example_uuid, extras)


def update_of(stored: StoredSpan, project_id: str) -> SpanUpdate:
    """All that the span's updates said, in one."""
    update = SpanUpdate.of_span(stored.span)
    update.extras = extras = dict(stored.extras)
    update.project_id, update.example_uuid = project_id, stored.example_uuid
    update.trace_id = extras.pop(CLIENT_TRACE_ID, update.trace_id)
    for name in extras.pop(_GUESSED, ()):
        setattr(update, name, None)
    if displaced := extras.pop(_DISPLACED, None):
        noted = update.metadata or {}
        update.tags = noted.get("tags") if "tags" in displaced else None
        update.metadata = _overlaid(noted, displaced) or None
    return update


def outcome_of(root: Span, origin: Origin) -> tuple[Status, str | None]:
    """A trace's status, and the kind of its error."""
    if origin == "sdk_tests" and root.outputs and "skipped_reason" in root.outputs:
        return Status.SKIPPED, None
    if root.error is None:
        return Status.MISSING if root.end is None else Status.DONE, None
    named = _ERROR_KIND.match(root.error)
    kind = named[1] if named else "Error"
    if origin == "sdk_tests" and kind == "Skipped":
        return Status.SKIPPED, None
    # The target answered, and the test judged it.
    if origin == "sdk_tests" and (root.outputs or kind in _FAILED_TESTS):
        return Status.DONE, None
    return Status.FAILED, kind


def _describe_call(span: Span, update: SpanUpdate, notes: Fields) -> None:
    receipt = _receipt_in(span.outputs or {})
    asked = as_dict(as_dict(update.extras.get("extra")).get("invocation_params"))
    about = {**(span.inputs or {}), **asked, **(update.metadata or {})}
    named = text_of(about, "ls_model_name", "model", "model_name")
    span.usage = span.usage or receipt.usage
    span.model = span.model or receipt.model or named
    span.provider = span.provider or text_of(about, "ls_provider") or receipt.provider
    if receipt.response_id and CALL_ID not in about:
        notes[CALL_ID] = receipt.response_id


def _receipt_in(outputs: Fields) -> ResponseInfo:
    """LangChain reports its reply as the first generation of the first prompt."""
    first: object = outputs.get("generations")
    while generations := as_list(first):
        first = generations[0]
    receipt = receipt_of(as_dict(as_dict(first).get("message"))) if first else ResponseInfo()
    return receipt if receipt.usage else receipt_of(outputs)


def _usage_in(metadata: Fields) -> Usage | None:
    reported = metadata.get("usage_metadata")
    return read_usage(reported) if reported else None


def _thread_in(metadata: Fields) -> str | None:
    for key in _THREAD_KEYS:
        if isinstance(value := metadata.get(key), str | int):
            return str(value)
    return None


def _is_node(tags: list[str]) -> bool:
    return any(tag.startswith("graph:step:") for tag in tags)


def _overlaid(fields: Fields, changes: Fields) -> Fields:
    """None takes a field away."""
    kept = {name: value for name, value in fields.items() if name not in changes}
    return kept | {name: value for name, value in changes.items() if value is not None}
