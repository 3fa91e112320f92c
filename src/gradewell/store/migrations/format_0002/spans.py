"""Migrates spans and attachments. Their large values move to blobs."""

from typing import Any

from sqlalchemy import select

from gradewell.records.values import stored_json
from gradewell.store.blobs.writing import BlobWriter, OwnerKind
from gradewell.store.migrations.format_0002.client_data import stated_columns
from gradewell.store.migrations.kit import Migration

_HIDDEN, _MARKS = "[hidden]", "hidden_values"


def migrate(migration: Migration) -> None:
    spans, traces = migration.old["spans"], migration.old["traces"]
    query = select(spans, traces.c.status).outerjoin(traces, traces.c.id == spans.c.id)
    for batch in migration.batches(query):
        blobs = BlobWriter()
        migration.insert("spans", [_span(row._asdict(), blobs) for row in batch])
        blobs.write(migration.connection)
    for batch in migration.batches(select(migration.old["attachments"])):
        blobs, rows = BlobWriter(), [row._asdict() for row in batch]
        for row in rows:
            row["hash"] = blobs.add_file((OwnerKind.ATTACHMENT, row["id"]), row.pop("content"))
        migration.insert("attachments", rows)
        blobs.write(migration.connection)


def _span(row: dict[str, Any], blobs: BlobWriter) -> dict[str, Any]:
    owner, status = (OwnerKind.TRACE, row["trace_id"]), row.pop("status")
    metadata = stored_json(row["metadata"] or "{}")
    if row["extras"] is not None:
        extras, row["stated"] = stated_columns(row, metadata, status)
        row["extras"] = blobs.pack(owner, extras)
    else:
        row["stated"] = None
        if any(_HIDDEN in (row[name] or "") for name in ("inputs", "outputs")):
            # The first release did not note what it hid, so none of it can be restored.
            metadata = {_MARKS: []} | metadata
    row["metadata"] = blobs.pack_metadata(owner, metadata) if metadata else None
    for name in ("inputs", "outputs"):
        row[name] = row[name] and blobs.pack(owner, stored_json(row[name]))
    return row
