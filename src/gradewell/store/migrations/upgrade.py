"""Migrates a store of format 0001 in one transaction, so that an interruption changes nothing.

The old tables are renamed, the new ones are made as in a new store, and the steps fill them.
"""

import sys
import time

from sqlalchemy import Connection, MetaData, Table, func, select

from gradewell.store.migrations import format_0002
from gradewell.store.migrations.formats import FORMAT, create_tables
from gradewell.store.migrations.kit import Migration
from gradewell.store.schema import schema

_OLD = "gradewell_0001_"


class _Progress:
    """Prints the share of rows that is done, on standard error."""

    def __init__(self, total: int) -> None:
        self._total, self._done = max(total, 1), 0
        self._shown_at = time.monotonic()

    def advance(self, rows: int) -> None:
        self._done += rows
        on_terminal = sys.stderr.isatty()
        if time.monotonic() - self._shown_at > (0.2 if on_terminal else 2):
            self._shown_at = time.monotonic()
            percent = min(99, 100 * self._done // self._total)
            _say(f"  {percent}%", end="\r" if on_terminal else "\n")


def _say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


def upgrade(connection: Connection, address: str) -> None:
    _say(f"Upgrading the store at {address} to format {FORMAT}. It is safe to interrupt.")
    old = _set_aside(connection)
    counts = (select(func.count()).select_from(table) for table in old.values())
    progress = _Progress(sum(connection.execute(count).scalar_one() for count in counts))
    create_tables(connection)
    migration = Migration(connection, old, schema.tables, progress.advance)
    for step in format_0002.STEPS:
        step(migration)
    for table in reversed(old.values()):
        table.drop(connection)


def _set_aside(connection: Connection) -> dict[str, Table]:
    """Rename the old tables, and free the names of their indexes and sequences."""
    run = connection.exec_driver_sql
    run("DROP TABLE alembic_version")
    for name in format_0002.OLD_TABLES:
        run(f"ALTER TABLE {name} RENAME TO {_OLD}{name}")
        if connection.dialect.name == "sqlite":
            indexes = f"SELECT name FROM pragma_index_list('{_OLD}{name}') WHERE origin = 'c'"
            for index in run(indexes).scalars().all():
                run(f'DROP INDEX "{index}"')
        else:
            table = f"'{_OLD}{name}'::regclass"
            parts = (
                f"SELECT relname FROM pg_class WHERE oid IN (SELECT indexrelid FROM pg_index "
                f"WHERE indrelid = {table}) OR relkind = 'S' AND oid IN "
                f"(SELECT objid FROM pg_depend WHERE refobjid = {table})"
            )
            for part in run(parts).scalars().all():
                run(f'ALTER TABLE "{part}" RENAME TO "{_OLD}{part}"')
    found = MetaData()
    return {
        name: Table(_OLD + name, found, autoload_with=connection) for name in format_0002.OLD_TABLES
    }
