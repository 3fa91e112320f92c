"""The tables of graders, annotations and review queues."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    Index,
    Integer,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

from gradewell.store.schema.columns import Pk, index_where, owner, required, schema

# A row for each key that an evaluator gave. One more, with the key '', holds the results that have
# no key: the evaluator failed, or does not apply.
graders = Table(
    "graders",
    schema,
    Column("pk", Pk, primary_key=True),
    owner("experiment_pk", "experiments"),
    required("fingerprint", Text),
    required("key", Text),
    required("used_at", Double),
    required("evaluator", Text),
    Column("judge", Text),
    required("scale", Text),
    required("options", Text),
    Column("call", Text),
    UniqueConstraint("experiment_pk", "fingerprint", "key", name="one_grader_per_key"),
    sqlite_autoincrement=True,
)

# Scores, labels and end users' feedback. A run writes a row for each trial and key, so a score from
# gradewell is short: it has no id, and its grader holds its experiment, key and time.
annotations = Table(
    "annotations",
    schema,
    Column("pk", Pk, primary_key=True),
    Column("grader_pk", Pk),  # set on the rows that count in a score, and on no others
    required("span_id", Text),  # the experiment's id, if it is about the whole experiment
    required("form", SmallInteger),
    Column("number", Double),
    Column("superseded", Boolean, nullable=False, server_default=false()),
    required("source", SmallInteger, "0"),
    # Set if it counts in a project's report: when its span started, and a score's trace's status.
    Column("traced_at", Double),
    Column("traced_status", SmallInteger),
    Column("judge", Text),
    Column("input_tokens", BigInteger),
    Column("output_tokens", BigInteger),
    Column("cost", Double),
    Column("text", Text),  # a class name, or the error
    Column("comment", Text),
    Column("details", Text),
    # The rest is for labels, and for what clients send.
    Column("id", Text),
    Column("experiment_pk", Pk),  # NULL while it waits for its span
    Column("key", Text),
    Column("author", Text),
    Column("sender", Text),
    Column("drawn", Text),
    Column("created_at", Double),
    Column("modified_at", Double),
    Column("comparison_id", Text),
    Column("thread_id", Text),
    Column("scale", Text),
    Column("correction", Text),
    Column("extras", Text),
    Column("basis", Text),
    Column("outdated", Boolean, nullable=False, server_default=false()),
    Column("settles", Boolean, nullable=False, server_default=false()),
    CheckConstraint("source = 0 OR grader_pk IS NULL", name="only_evaluators_score"),
    index_where("annotations_of_grader", "grader_pk span_id", "grader_pk"),
    index_where("annotations_of_span", "span_id", '"key"'),
    index_where(
        "annotations_of_experiment", "experiment_pk source traced_at key number", "experiment_pk"
    ),
    # The keys of what clients sent, and each key's latest values and stated scale.
    index_where("annotations_of_key", "experiment_pk key pk", "sender"),
    index_where("annotations_with_scale", "experiment_pk key pk", "scale"),
    Index("annotations_by_id", "id", unique=True, sqlite_where=text("id IS NOT NULL")),
    Index(
        "one_label_per_person",
        *("span_id", "key", "author", "settles"),
        unique=True,
        sqlite_where=text('"key" IS NOT NULL AND sender IS NULL'),
    ),
    Index(
        "annotations_in_time",
        *("grader_pk", "traced_at", "traced_status", "form", "number"),
        sqlite_where=text("traced_at IS NOT NULL AND grader_pk IS NOT NULL"),
    ),
)

# What a key's values mean, where a client has declared it for all projects.
scales = Table("scales", schema, Column("key", Text, primary_key=True), required("scale", Text))

queues = Table(
    "queues",
    schema,
    Column("pk", Pk, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False, unique=True),
    required("description", Text),
    required("instructions", Text),
    required("rubric", Text),
    required("drawn", Text),
    required("key", Text),
    owner("experiment_pk", "experiments", nullable=True),
    required("created_at", Double),
    required("updated_at", Double),
    required("labels_needed", Integer, "1"),
    sqlite_autoincrement=True,
)

queue_items = Table(
    "queue_items",
    schema,
    Column("pk", Pk, primary_key=True),
    owner("queue_pk", "queues"),
    required("span_id", Text),
    required("added_at", Double),
    required("labels_since", Double),  # a label from before this time is not the queue's
    UniqueConstraint("queue_pk", "span_id", name="one_item_per_span"),
    sqlite_autoincrement=True,
)

# The item that each browser has open, which is not offered to other people until it expires.
queue_leases = Table(
    "queue_leases",
    schema,
    owner("queue_pk", "queues", primary_key=True),
    Column("browser", Text, primary_key=True),
    required("span_id", Text),
    required("expires_at", Double),
)
