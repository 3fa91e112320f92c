"""The tables of experiments, their trials and the judge cache."""

from sqlalchemy import (
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
)

from gradewell.store.schema.columns import Pk, measures, owner, required, schema

# A row with no dataset is a project.
experiments = Table(
    "experiments",
    schema,
    Column("pk", Pk, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False, unique=True),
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
    Column("plan", LargeBinary),  # the revisions to run, in order; NULL if trials just arrive
    sqlite_autoincrement=True,
)

experiment_tags = Table(
    "experiment_tags",
    schema,
    Column("tag", Text, primary_key=True),
    owner("experiment_pk", "experiments"),
)

# See stamps.py. Apart from `experiments`, whose rows hold a long plan and are dear to rewrite.
stamps = Table(
    "stamps",
    schema,
    owner("experiment_pk", "experiments", primary_key=True),
    Column("part", Text, primary_key=True),
    required("stamp", Text),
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
    UniqueConstraint("experiment_pk", "revision", "repetition", name="one_trial_per_repetition"),
    sqlite_with_rowid=False,
)

verdicts = Table(
    "verdicts",
    schema,
    Column("key", Text, primary_key=True),
    required("verdict", Text),
)
