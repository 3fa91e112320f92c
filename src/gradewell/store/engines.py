"""Makes SQLAlchemy's engine for an SQLite file or a PostgreSQL URL."""

import os
import sqlite3
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.pool import NullPool, StaticPool

from gradewell.records.errors import BadInput, missing_extra
from gradewell.store.location import make_database_file, writing_in
from gradewell.store.schema import adapt_to_postgresql

BUSY_SECONDS = 120
"""How long SQLite waits for another writer."""


def engine_at(address: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() == "sqlite":
        is_file = url.database and not url.database.startswith((":memory:", "file:"))
        return file_engine(Path(url.database or "")) if is_file else _sqlite_engine(url)
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise BadInput(
            "GRADEWELL_STORE must be a folder, or a URL such as postgresql://USER@HOST/DATABASE."
        )
    adapt_to_postgresql()
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"), pool_pre_ping=True, hide_parameters=True
        )
    except ImportError as error:
        raise missing_extra("A PostgreSQL store", "postgres") from error


def memory_engine() -> Engine:
    return _sqlite_engine(URL.create("sqlite"), poolclass=StaticPool)


def file_engine(path: Path, *, read_only: bool = False) -> Engine:
    path = path.resolve()
    with writing_in(path.parent):
        make_database_file(path)
    url = URL.create("sqlite", database=str(path))
    if not read_only and os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        return _sqlite_engine(url)

    def connect_to_read() -> sqlite3.Connection:
        # To read, SQLite must find or create the WAL file. If there is none, nobody is writing.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        uri = f"{path.as_uri()}?{mode}"
        return sqlite3.connect(
            uri, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )

    return _sqlite_engine(url, creator=connect_to_read, poolclass=NullPool)


def _sqlite_engine(url: URL, **options: object) -> Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # for RETURNING
        raise BadInput(
            f"gradewell needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}. "
            "Use a Python from python.org, uv or conda, which brings its own."
        )
    arguments = {"timeout": BUSY_SECONDS, "isolation_level": None, "check_same_thread": False}
    engine = create_engine(url, connect_args=arguments, hide_parameters=True, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA foreign_keys = ON")

    return engine
