"""Reads the conventional keys in a client's metadata, which are the same in every protocol."""

from contextlib import suppress

from gradewell.records.errors import BadInput
from gradewell.records.span_update import SpanUpdate
from gradewell.wire.shapes import text_of
from gradewell.wire.times import seconds_of
from gradewell.wire.usage import read_usage

THREAD_KEYS = ("thread_id", "session_id", "conversation_id", "threadId", "sessionId")


def read_client_metadata(update: SpanUpdate, requested_model: str | None = None) -> None:
    """Set the update's thread, usage, model and test state, where it does not have them yet."""
    metadata = update.metadata or {}
    for key in THREAD_KEYS:
        if key in metadata and not update.thread_id and isinstance(metadata[key], str | int):
            update.thread_id = str(metadata[key])
    if not update.usage and (reported := metadata.get("usage_metadata")):
        update.usage = read_usage(reported)
    # Children inherit metadata, so these keys also appear on spans that are not model calls.
    if update.kind in ("llm", "embedding", None):
        update.model = update.model or text_of(metadata, "ls_model_name") or requested_model
        update.provider = update.provider or text_of(metadata, "ls_provider")
    if update.parent_id is None and "example_version" in metadata:
        with suppress(BadInput):
            update.example_as_of = seconds_of(metadata["example_version"])
    if update.outputs and "skipped_reason" in update.outputs:
        update.skipped = True
