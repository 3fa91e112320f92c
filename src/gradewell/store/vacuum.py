"""Returns the space of deleted rows to the file system."""

import sqlite3
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import OperationalError

from gradewell.store.engines import BUSY_SECONDS
from gradewell.store.schema import schema

INCREMENTAL = 2
"""The value of SQLite's `auto_vacuum` that lets a file shrink without being rewritten."""

_PAGES_AT_ONCE = 10_000
_REWRITTEN_BYTES = range(500_000, 4_000_000_000)
"""The sizes of PostgreSQL tables that may be rewritten. A larger one would be locked too long."""
_ROW_HEADER_BYTES = 28


def vacuum_sqlite(connection: Connection) -> None:
    def ask(pragma: str) -> int:
        return int(connection.exec_driver_sql(f"PRAGMA {pragma}").scalar_one())

    driver: Any = connection.connection.driver_connection
    with suppress(sqlite3.OperationalError):
        if ask("auto_vacuum") == INCREMENTAL:
            # In steps, so that a server can write in between. `execute` would free one page only.
            for _ in range(0, ask("freelist_count"), _PAGES_AT_ONCE):
                driver.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
        elif ask("freelist_count") * 10 > ask("page_count"):
            # The first release, or another application, made this file. One rewrite converts it.
            driver.executescript(f"PRAGMA auto_vacuum = {INCREMENTAL}; VACUUM")
    ask("busy_timeout = 2000")  # a checkpoint waits for readers, and writers wait for it
    try:
        ask("wal_checkpoint(TRUNCATE)")
    finally:
        ask(f"busy_timeout = {BUSY_SECONDS * 1000}")


def vacuum_postgresql(connection: Connection) -> None:
    """A plain VACUUM only lets new rows use the space. So a half-empty table is rewritten."""
    connection.execution_options(isolation_level="AUTOCOMMIT")
    connection.exec_driver_sql(f"VACUUM {', '.join(schema.tables)}")
    connection.exec_driver_sql("SET lock_timeout = '2s'")
    try:
        for name, table in schema.tables.items():
            size = connection.execute(select(func.pg_table_size(name))).scalar_one()
            if size not in _REWRITTEN_BYTES:
                continue
            sizes = (func.sum(func.pg_column_size(column)) for column in table.c)
            used = connection.execute(select(func.count() * _ROW_HEADER_BYTES, *sizes)).one()
            if 2 * sum(filter(None, used)) < size:
                with suppress(OperationalError):  # it is in use
                    connection.exec_driver_sql(f"VACUUM FULL {name}")
    finally:
        connection.exec_driver_sql("RESET lock_timeout")
