"""The tables of experiments, their trials and cassettes, and the judge cache."""

from sqlalchemy import (
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
)

from gradewell.store.schema.columns import Pk, measures, owner, required, schema

# Projects too. `records/experiment.py` lists the kinds and origins.
experiments = Table(
    "experiments",
    schema,
    Column("pk", Pk, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False, unique=True),
    required("kind", Text),
    required("origin", Text),
    required("state", Text),
    required("started_at", Double),
    Column("ended_at", Double),  # as a client stated it
    required("heartbeat", Double),
    required("duration", Double, "0"),
    Column("dataset_pk", Pk, ForeignKey("datasets.pk")),
    Column("dataset_version", Integer),
    required("repetitions", Integer, "1"),
    required("target", Text, "''"),
    required("description", Text, "''"),
    required("git", Text, "'{}'"),
    required("settings", Text, "'{}'"),
    required("metadata", Text, "'{}'"),
    required("extras", Text, "'{}'"),
    sqlite_autoincrement=True,
)

# The revisions that a planned experiment runs, in order. Consecutive revisions share a row.
plans = Table(
    "plans",
    schema,
    owner("experiment_pk", "experiments", primary_key=True),
    Column("position", Integer, primary_key=True),
    required("first_revision", Pk),
    required("length", Integer),
    sqlite_with_rowid=False,
)

experiment_tags = Table(
    "experiment_tags",
    schema,
    Column("tag", Text, primary_key=True),
    owner("experiment_pk", "experiments"),
)

change_tokens = Table(
    "change_tokens",
    schema,
    owner("experiment_pk", "experiments", primary_key=True),
    Column("part", Text, primary_key=True),
    required("token", Text),
)

# A trial's outputs and error are those of its root span, whose id it shares.
trials = Table(
    "trials",
    schema,
    Column("id", Text, primary_key=True),
    required("experiment_pk", Pk),
    required("revision", Pk),
    required("repetition", Integer),
    required("status", SmallInteger),
    *measures(),
    required("retries", Integer, "0"),
    Column("error_kind", Text),
    Column("earlier_attempts", Text),
    Column("facets", Text),  # the tools that it called: see records/facets.py
    UniqueConstraint("experiment_pk", "revision", "repetition", name="one_trial_per_repetition"),
    sqlite_with_rowid=False,
)

cassettes = Table(
    "cassettes",
    schema,
    Column("trial_id", Text, primary_key=True),
    Column("part", Text, primary_key=True),  # empty for the target, or an evaluator's key
    required("experiment_pk", Pk),
    required("content", Text),
    Index("cassettes_of_experiment", "experiment_pk"),
)

judge_cache = Table(
    "judge_cache",
    schema,
    Column("key", Text, primary_key=True),
    required("verdict", Text),
)
