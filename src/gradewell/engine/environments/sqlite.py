"""SQLite databases in an environment: use from several threads, and their contents."""

import functools
import sqlite3
from typing import Any

from gradewell.files.own_code import own_modules
from gradewell.records.values import Fields, as_text
from gradewell.tracing.environment import current_environment
from gradewell.tracing.patching import Patches

_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
_ARGUMENTS_BEFORE_CHECK_SAME_THREAD = 4


def share_connections(patches: Patches) -> None:
    """Let any thread use a connection that is opened for a trial with an environment.

    Set-up, tools and evaluators run on different threads, which the user did not choose.
    """
    original: Any = sqlite3.connect

    @functools.wraps(original)
    def connect(*args: Any, **kwargs: Any) -> Any:
        if current_environment.get() and len(args) <= _ARGUMENTS_BEFORE_CHECK_SAME_THREAD:
            # Parallel tools must not share a cached statement.
            kwargs = {"check_same_thread": False, "cached_statements": 0} | kwargs
        return original(*args, **kwargs)

    for module in (sqlite3, sqlite3.dbapi2, *(module for module, _ in own_modules())):
        if vars(module).get("connect") is original:
            patches.replace(module, "connect", connect)


def tables_of(connection: sqlite3.Connection) -> Fields:
    """Each table's rows: by primary key, or as a list if it has none."""
    cursor = connection.cursor()
    cursor.row_factory = None
    tables: Fields = {}
    for (table,) in cursor.execute(_TABLES).fetchall():
        columns = cursor.execute("SELECT name FROM pragma_table_info(?) WHERE pk", [table])
        keys = [name for (name,) in columns]
        cursor.execute('SELECT * FROM "{}"'.format(table.replace('"', '""')))
        names = [column[0] for column in cursor.description]
        rows = [dict(zip(names, row, strict=True)) for row in cursor]
        by_key = {",".join(as_text(row[key]) for key in keys): row for row in rows}
        tables[table] = by_key if keys and len(by_key) == len(rows) else rows
    return tables
