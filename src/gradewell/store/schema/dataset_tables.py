"""The tables of datasets and their examples."""

from sqlalchemy import (
    Column,
    Double,
    Index,
    Integer,
    Table,
    Text,
)

from gradewell.store.schema.columns import Pk, owner, required, schema

datasets = Table(
    "datasets",
    schema,
    Column("pk", Pk, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False, unique=True),
    required("description", Text, "''"),
    required("created_at", Double),
    required("metadata", Text, "'{}'"),
    required("extras", Text, "'{}'"),  # what a client keeps with it, such as schemas
    sqlite_autoincrement=True,
)

dataset_versions = Table(
    "dataset_versions",
    schema,
    owner("dataset_pk", "datasets", primary_key=True),
    Column("version", Integer, primary_key=True),
    required("created_at", Double),
    required("size", Integer),
    required("author", Text, "''"),
    Column("restored_from", Integer),  # the earlier version whose examples it brought back
    Column("test_run", Text),  # the id of the client's test experiment that made it
    required(
        "amendments", Integer, "0"
    ),  # rises when that run, an erasure or a new order changes it
)

dataset_tags = Table(
    "dataset_tags",
    schema,
    owner("dataset_pk", "datasets", primary_key=True),
    Column("tag", Text, primary_key=True),
    required("version", Integer),
)

# A row is one revision of an example. It belongs to the versions added_in <= v < removed_in.
examples = Table(
    "examples",
    schema,
    Column("revision", Pk, primary_key=True, autoincrement=False),
    required("dataset_pk", Pk),
    required("uuid", Text),  # the example's key, the same in all its revisions
    required("id", Text),  # its name in files: given by the user, or a hash of the inputs
    required("position", Integer),
    required("added_in", Integer),
    Column("removed_in", Integer),
    required("content", Text),  # a hash of inputs and outputs, which pairs trials
    required("extras", Text),  # links to its attachments, and what a client keeps with it
    required("inputs", Text),
    required("outputs", Text),
    required("metadata", Text),
    required("splits", Text),
    Index("examples_of_dataset", "dataset_pk"),
    Index("examples_by_uuid", "uuid"),
)
