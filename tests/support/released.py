"""Stores that earlier releases wrote, restored on SQLite or PostgreSQL."""

import gzip
import os
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

RELEASED = Path(__file__).parents[1] / "store" / "released"
STORE = Path(".gradewell/store.db")


def restore(name="0001", changes=""):
    """Make it the test's store. `changes` is an SQLite script that edits it first."""
    url = os.environ.get("GRADEWELL_STORE")
    path = Path("restored.db") if url else STORE
    path.write_bytes(gzip.decompress((RELEASED / f"{name}.db.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; {changes}")
        if url:
            _copy_to_postgresql(database, (RELEASED / f"{name[:4]}.postgresql.sql").read_text())


@contextmanager
def raw_connection():
    """The driver's connection to the test's store. Each statement commits."""
    if url := os.environ.get("GRADEWELL_STORE"):
        import psycopg

        connection = psycopg.connect(url, autocommit=True)
    else:
        connection = sqlite3.connect(STORE, isolation_level=None)
    with closing(connection):
        yield connection


def _copy_to_postgresql(source, statements):
    with raw_connection() as target:
        target.execute(statements)
        for line in statements.splitlines():
            if line.startswith("CREATE TABLE"):
                table = line.split()[2]
                with target.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                    for row in source.execute(f"SELECT * FROM {table}"):
                        copy.write_row(row)
                if "pk BIGSERIAL" in line:
                    target.execute(f"SELECT setval('{table}_pk_seq', max(pk)) FROM {table}")
