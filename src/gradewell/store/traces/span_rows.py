"""Converts spans to and from rows. Their large values go to blobs."""

import orjson

from gradewell.records.span import Span, Usage
from gradewell.records.values import fingerprint, loads, storable
from gradewell.store.blobs.reading import BlobReader
from gradewell.store.blobs.writing import BlobWriter, OwnerKind
from gradewell.store.bulk import Row

SPAN_COLUMNS = (
    *("id", "experiment_pk", "trace_id", "name", "kind", "started_at", "ended_at"),
    *("thread_id", "inputs", "outputs"),
    *("parent_id", "error", "model", "provider", "usage", "first_token", "metadata", "printed"),
)

_LONGEST_THREAD = 500


def span_row(span: Span, experiment_pk: int, blobs: BlobWriter, printed: str = "") -> Row:
    """A simple root gets a short row, since binding a value costs about as much as storing it."""
    owner = OwnerKind.TRACE, span.trace_id
    head = (
        span.id,
        experiment_pk,
        span.trace_id,
        storable(span.name),
        span.kind,
        span.start,
        span.end,
        span.thread_id and stored_thread_id(span.thread_id),
        None if span.inputs is None else blobs.pack(owner, span.inputs),
        None if span.outputs is None else blobs.pack(owner, span.outputs),
    )
    rare = span.error, span.model, span.provider, span.usage, span.first_token, span.metadata
    if span.parent_id is None and not printed and not any(rare):
        return head
    return (
        *head,
        span.parent_id,
        *[text and storable(text) for text in rare[:3]],
        span.usage and orjson.dumps(span.usage).decode(),
        span.first_token,
        blobs.pack_metadata(owner, span.metadata) if span.metadata else None,
        storable(printed) or None,
    )


def cells_of(row: Row) -> Row:
    """The cells in a row of `SPAN_COLUMNS`."""
    return row[8], row[9], row[16]


def span_from(row: Row, blobs: BlobReader) -> Span:
    identity, _, trace_id, name, kind, start, end, thread_id, inputs, outputs = row[:10]
    parent_id, error, model, provider, usage, first_token, metadata, _ = row[10:]
    return Span(
        identity,
        trace_id,
        parent_id,
        name,
        kind,
        start,
        end,
        inputs=blobs.unpack(inputs),
        outputs=blobs.unpack(outputs),
        error=error,
        thread_id=thread_id,
        model=model,
        provider=provider,
        usage=usage and Usage(**loads(usage)),
        first_token=first_token,
        metadata=blobs.unpack(metadata),
    )


def stored_thread_id(identity: str) -> str:
    """A thread's id, short enough for PostgreSQL's index and still unique."""
    if len(identity) <= _LONGEST_THREAD:
        return storable(identity)
    return f"{storable(identity[:100])}…{fingerprint(identity)}"
