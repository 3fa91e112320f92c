"""Reads and writes the number of a store's format."""

from collections.abc import Sequence

from sqlalchemy import Column, Connection, Table, Text, inspect, select

from gradewell.records.errors import StoreError, listed
from gradewell.store.schema import schema

FORMAT = "0002"

_formats = Table("gradewell_format", schema, Column("version", Text, primary_key=True))

# Format 0001 kept its number in Alembic's table, which other applications have too.
_ONLY_IN_0001 = {"alembic_version", "experiments", "trials", "spans", "keepsakes"}


def read_format(connection: Connection, address: str) -> str | None:
    """The store's format, or None for a database in which a store can be made."""
    names = set(inspect(connection).get_table_names())
    if _formats.name in names:
        return require_format(connection.scalars(select(_formats.c.version)).all(), FORMAT)
    if names >= _ONLY_IN_0001:
        # The migration checks the number under its lock: another process may be dropping the table.
        return "0001"
    if taken := names.intersection(schema.tables):
        or_schema = ", or an empty schema: end the URL in ?options=-csearch_path%3DSCHEMA"
        raise StoreError(
            f"The database at {address} belongs to another application: it has the table "
            f"{listed(sorted(taken), 3)}. It was not changed. Give gradewell a database of its "
            f"own{'' if connection.dialect.name == 'sqlite' else or_schema}."
        )
    return None


def require_format(found: Sequence[str], expected: str) -> str:
    if expected not in found:
        raise StoreError(
            f"This store has format {', '.join(found) or 'unknown'}, and this gradewell reads "
            f"up to {FORMAT}. Upgrade gradewell. The store was not changed."
        )
    return expected


def create_tables(connection: Connection) -> None:
    schema.create_all(connection, checkfirst=False)
    connection.execute(_formats.insert().values(version=FORMAT))
