"""The tables of data that only LangSmith's clients read."""

from sqlalchemy import Column, Table, Text

from gradewell.store.schema.columns import required, schema

# Pairwise comparisons and the settings of feedback keys, as JSON in the API's own shapes.
langsmith_settings = Table(
    "langsmith_settings",
    schema,
    Column("kind", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    required("content", Text),
)
