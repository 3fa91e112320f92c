"""The tables of data that only LangSmith's clients read."""

from sqlalchemy import Column, Double, Index, Integer, Table, Text

from gradewell.store.schema.columns import required, schema

# Pairwise comparisons and the settings of feedback keys, as JSON in the API's own shapes.
langsmith_settings = Table(
    "langsmith_settings",
    schema,
    Column("kind", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    required("content", Text),
)

# Presigned tokens, as hashes: see annotations/tokens.py.
feedback_tokens = Table(
    "feedback_tokens",
    schema,
    Column("hash", Text, primary_key=True),
    required("salt", Text),
    required("span_id", Text),
    required("key", Text),
    required("feedback_id", Text),
    required("expires_at", Double),
    Column("project_id", Text),
    Column("config", Text),
    required("uses", Integer, "0"),
    Index("tokens_of_span", "span_id"),
    Index("tokens_by_expiry", "expires_at"),
)
