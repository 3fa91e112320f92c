"""The tables of the prompt registry."""

from sqlalchemy import Column, Double, Index, Integer, Table, Text

from gradewell.store.schema.columns import Pk, owner, required, schema

prompts = Table(
    "prompts",
    schema,
    Column("pk", Pk, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False, unique=True),
    required("description", Text, "''"),
    required("created_at", Double),
    required("updated_at", Double),
    required("extras", Text, "'{}'"),  # fields that only LangSmith's API reads back
    sqlite_autoincrement=True,
)

# A row is never changed.
prompt_versions = Table(
    "prompt_versions",
    schema,
    owner("prompt_pk", "prompts", primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    required("created_at", Double),
    required("author", Text),
    required("note", Text),
    required("template", Text),
    Column("manifest", Text),  # as a LangSmith client pushed it
)

# Rows are only added. A label is where its last move left it.
prompt_label_moves = Table(
    "prompt_label_moves",
    schema,
    Column("pk", Pk, primary_key=True),
    owner("prompt_pk", "prompts"),
    required("label", Text),
    Column("number", Integer),  # NULL if the label was removed
    required("moved_at", Double),
    required("author", Text),
    Column("experiment", Text),  # with `baseline`, the names of those that passed the gate
    Column("baseline", Text),
    Index("moves_of_label", "prompt_pk", "label", "pk"),
    sqlite_autoincrement=True,
)
