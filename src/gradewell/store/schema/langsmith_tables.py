"""The tables of data that only LangSmith's clients read."""

from sqlalchemy import (
    Column,
    Table,
    Text,
)

from gradewell.store.schema.columns import required, schema

# Small things that clients keep here and only read back, by kind: pairwise comparisons, and
# the settings of feedback keys.
langsmith_settings = Table(
    "keepsakes",
    schema,
    Column("kind", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    required("content", Text),
)
