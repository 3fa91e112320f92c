"""The tables of spans, attachments and blobs."""

from sqlalchemy import Column, Double, Index, Integer, LargeBinary, Table, Text

from gradewell.store.schema.columns import Pk, index_where, owner, required, schema

spans = Table(
    "spans",
    schema,
    Column("id", Text, primary_key=True),
    required("experiment_pk", Pk),
    required("trace_id", Text),
    required("name", Text),
    required("kind", Text),
    required("started_at", Double),
    Column("ended_at", Double),
    Column("thread_id", Text),
    Column("parent_id", Text),
    Column("error", Text),
    Column("model", Text),
    Column("provider", Text),
    Column("usage", Text),
    Column("first_token", Double),
    Column("example_uuid", Text),
    Column("metadata", Text),
    Column("stated", Text),  # see StoredSpan.stated; NULL if gradewell recorded the span itself
    # Last, because SQLite reads through a long value to reach the columns behind it.
    Column("extras", Text),  # fields that only the client's own API reads back
    Column("printed", Text),
    Column("inputs", Text),
    Column("outputs", Text),
    Index("spans_of_experiment", "experiment_pk", "started_at"),
    # A root span's id is its trace's, so only the others need an entry.
    index_where("spans_of_trace", "trace_id", "parent_id"),
    index_where("spans_of_example", "example_uuid", "example_uuid"),
    index_where("spans_of_thread", "thread_id", "thread_id"),
)

# The messages that came as log records before their span: see traces/waiting_events.py.
waiting_events = Table(
    "waiting_events",
    schema,
    Column("position", Pk, primary_key=True, autoincrement=False),  # it counts bytes, not rows
    required("span_id", Text),
    required("received_at", Double),
    required("events", LargeBinary),
    Index("waiting_events_of_span", "span_id"),
    Index("waiting_events_by_time", "received_at"),
)

attachments = Table(
    "attachments",
    schema,
    Column("id", Text, primary_key=True),  # random: whoever knows it may read the content
    owner("experiment_pk", "experiments", nullable=True),
    owner("dataset_pk", "datasets", nullable=True),
    required("owner_id", Text),  # a span's id, or an example's UUID
    required("name", Text),
    required("mime_type", Text),
    required("hash", Text),  # of its blob
    Index("attachments_of_owner", "owner_id"),
)

# See store/blobs. A bundle holds the blobs that one trace, example or attachment stored first.
bundles = Table(
    "bundles",
    schema,
    Column("pk", Pk, primary_key=True, autoincrement=False),
    required("owner", Text),
    required("content", LargeBinary),
    Index("bundles_of_owner", "owner"),
)

blobs = Table(
    "blobs",
    schema,
    Column("hash", Text, primary_key=True),
    required("bundle_pk", Pk),
    required("start", Integer),
    sqlite_with_rowid=False,
)

# The blobs that an owner needs from the bundles of others.
blob_shares = Table(
    "blob_shares",
    schema,
    Column("owner", Text, primary_key=True),
    Column("hash", Text, primary_key=True),
    Index("shares_of_blob", "hash"),
    sqlite_with_rowid=False,
)
