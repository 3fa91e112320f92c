"""The tables of API keys, browser sessions and people."""

from sqlalchemy import Boolean, Column, Double, Table, Text

from gradewell.store.schema.columns import Pk, owner, required, schema

# Keys and sessions are stored as hashes. A revoked key stays, so the server still asks for a key.
keys = Table(
    "keys",
    schema,
    Column("pk", Pk, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    required("name", Text),
    required("can_write", Boolean),
    required("created_at", Double),
    Column("revoked_at", Double),
    sqlite_autoincrement=True,
)

sessions = Table(
    "sessions",
    schema,
    Column("hash", Text, primary_key=True),
    owner("key_pk", "keys"),
    required("expires_at", Double),
)

# The name under which a browser signs. `author` differs from `name` if another browser had it.
people = Table(
    "people",
    schema,
    Column("browser", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    required("author", Text),
)
