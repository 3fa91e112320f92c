"""The tables of scores, labels, feedback and review queues."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from gradewell.store.schema.columns import Pk, index_where, owner, required, schema

# A row for each key that an evaluator gave, and one with the key '' for what it said of a trial
# as a whole: that it failed, or does not apply.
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
    UniqueConstraint("experiment_pk", "fingerprint", "key", name="one_grader_per_key"),
    sqlite_autoincrement=True,
)

scores = Table(
    "scores",
    schema,
    Column("pk", Pk, primary_key=True),
    required("grader_pk", Pk),
    required("span_id", Text),  # the experiment's id, for a score of the whole experiment
    required("form", SmallInteger),
    Column("number", Double),
    Column("superseded", Boolean, nullable=False, server_default=false()),
    Column("judge", Text),
    Column("input_tokens", BigInteger),
    Column("output_tokens", BigInteger),
    Column("cost", Double),
    Column("text", Text),  # a class name, or the error
    Column("comment", Text),
    Column("details", Text),
    # For a current score in a project: its trace's start and status.
    Column("traced_at", Double),
    Column("traced_status", SmallInteger),
    Index("scores_of_grader", "grader_pk", "span_id"),
    index_where("scores_in_time", "grader_pk traced_at traced_status form number", "traced_at"),
)

labels = Table(
    "labels",
    schema,
    Column("pk", Pk, primary_key=True),
    owner("experiment_pk", "experiments"),
    required("span_id", Text),
    required("key", Text),
    required("labeller", Text),
    required("value", Double),
    Column("comment", Text),
    required("drawn", Text),
    required("created_at", Double),
    Column("feedback_id", Text),  # for a label that came as feedback
    UniqueConstraint("experiment_pk", "span_id", "key", "labeller", name="one_label_per_person"),
)

# As clients sent it. What counts as a score or a label is also copied to those tables.
feedback = Table(
    "feedback",
    schema,
    Column("id", Text, primary_key=True),
    owner("experiment_pk", "experiments", nullable=True),  # NULL until its span arrives
    Column("span_id", Text),
    required("key", Text),
    required("source", Text),
    required("created_at", Double),
    required("modified_at", Double),
    Column("score", Double),
    required("is_bool", Boolean),
    required("failed", Boolean),
    Column("comparison_id", Text),
    required("author", Text),
    Column("value", Text),
    Column("comment", Text),
    Column("correction", Text),
    required("extras", Text),
    Column("traced_at", Double),  # for a user's feedback in a project: its span's start
    index_where("feedback_in_time", "experiment_pk traced_at key score", "traced_at"),
    Index("feedback_of_span", "span_id"),
    Index("feedback_of_experiment", "experiment_pk", "key"),
)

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
    sqlite_autoincrement=True,
)

queue_items = Table(
    "queue_items",
    schema,
    Column("pk", Pk, primary_key=True),
    owner("queue_pk", "queues"),
    required("span_id", Text),
    required("added_at", Double),
    Column("reviewed_at", Double),
    UniqueConstraint("queue_pk", "span_id", name="one_item_per_span"),
    sqlite_autoincrement=True,
)
