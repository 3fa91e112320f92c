"""Opens a store, and provides its transactions."""

import os
import sqlite3
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy import Connection as Connection
from sqlalchemy.exc import ArgumentError, DatabaseError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.pool import NullPool, StaticPool

from gradewell.records.errors import (
    BadInput,
    RateLimitedError,
    StoreError,
    describe,
    missing_extra,
)
from gradewell.store import schema as tables
from gradewell.store.location import locate, make_database_file, make_folder
from gradewell.store.migrations.formats import FORMAT, create_tables, read_format

FILE_NAME = "store.db"
_BUSY_SECONDS = 120
_EXCLUSIVE_LOCK = 0x67726164  # any number that every writer agrees on
_INCREMENTAL = 2
_PAGES_AT_ONCE = 10_000


class Store:
    """A database, and the folder that holds what must stay on this machine."""

    def __init__(self, engine: Engine, folder: Path) -> None:
        self.engine = engine
        self.folder = folder
        self.is_sqlite = engine.dialect.name == "sqlite"
        weakref.finalize(self, engine.dispose)

    @property
    def address(self) -> str:
        """Where it is, without a password, which a URL's query may hold too."""
        url = self.engine.url
        shown = URL.create("postgresql", url.username, None, url.host, url.port, url.database)
        return str(url.database if self.is_sqlite else shown)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view of the store."""
        with self._connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, *, exclusive: bool = False) -> Iterator[Connection]:
        """A transaction. Exclusive ones run one at a time, as all do on SQLite."""
        with self._connect() as connection:
            if self.is_sqlite:
                # A deferred BEGIN fails at once, without waiting, if another writer came first.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif exclusive:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_EXCLUSIVE_LOCK})")
            yield connection
            connection.commit()

    def sync_every_commit(self) -> None:
        """So that a commit outlives a power cut too, and not only a crash. PostgreSQL's do."""
        if self.is_sqlite:
            event.listen(
                self.engine, "connect", lambda c, _: c.execute("PRAGMA synchronous = FULL")
            )
            self.engine.dispose()

    def give_back_space(self) -> None:
        """After a deletion. A store that is busy or has no room for this gives it back later."""
        with suppress(StoreError), self._connect() as connection:
            if self.is_sqlite:
                _shrink(connection)
            else:
                connection.execution_options(isolation_level="AUTOCOMMIT")
                connection.exec_driver_sql(f"VACUUM {', '.join(tables.schema.tables)}")

    def local_folder(self, name: str) -> Path:
        try:
            make_folder(self.folder)
            make_folder(self.folder / name)
        except OSError as error:
            raise _unwritable(self.folder, error) from error
        return self.folder / name

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (DatabaseError, InterfaceError) as error:
            if type(error) not in (DatabaseError, InterfaceError, OperationalError):
                raise
            cause = describe(error.orig or error)
            raise StoreError(f"The store at {self.address} can't be used: {cause}") from error
        except PoolTimeout as error:
            raise RateLimitedError("Every connection to the store is busy. Try again.") from error


def open_store(location: str | os.PathLike[str] | None = None, *, create: bool = True) -> Store:
    """The store that GRADEWELL_STORE names, or the project's own.

    Without `create`, an absent store reads as an empty one and leaves no folder behind.
    """
    url, folder = locate(location)
    if url is not None:
        engine = _engine_at(url)
    elif create or (folder / FILE_NAME).exists():
        try:
            if not (folder / FILE_NAME).exists():
                make_folder(folder)
        except OSError as error:
            raise _unwritable(folder, error) from error
        engine = _file_engine(URL.create("sqlite", database=str(folder / FILE_NAME)))
    else:
        return store_in_memory()
    return _with_schema(Store(engine, folder))


def store_in_memory() -> Store:
    """An empty store for one thread, to read a file's results without keeping them."""
    engine = _sqlite_engine(URL.create("sqlite"), poolclass=StaticPool)
    return _with_schema(Store(engine, locate()[1]))


def _engine_at(address: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() == "sqlite":
        is_file = url.database and not url.database.startswith((":memory:", "file:"))
        return _file_engine(url) if is_file else _sqlite_engine(url)
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise BadInput(
            "GRADEWELL_STORE must be a folder, or a URL such as postgresql://USER@HOST/DATABASE."
        )
    tables.adapt_to_postgresql()
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"), pool_pre_ping=True, hide_parameters=True
        )
    except ImportError as error:
        raise missing_extra("A PostgreSQL store", "postgres") from error


def _unwritable(folder: Path, error: OSError) -> BadInput:
    return BadInput(
        f"Can't keep a store in {folder}: {error.strerror}. "
        "Set GRADEWELL_STORE to a folder that you can write to."
    )


def _file_engine(url: URL) -> Engine:
    path = Path(url.database or "").resolve()
    try:
        make_database_file(path)
    except OSError as error:
        raise _unwritable(path.parent, error) from error
    if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        return _sqlite_engine(url)

    def connect_to_read() -> sqlite3.Connection:
        # SQLite reads in WAL mode only if it finds or can make its log. With none, nobody writes.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        return sqlite3.connect(
            f"{path.as_uri()}?{mode}",
            _BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )

    return _sqlite_engine(url, creator=connect_to_read, poolclass=NullPool)


def _sqlite_engine(url: URL, **options: object) -> Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # for RETURNING
        raise BadInput(
            f"gradewell needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}. "
            "Use a Python from python.org, uv or conda, which brings its own."
        )
    arguments = {"timeout": _BUSY_SECONDS, "isolation_level": None, "check_same_thread": False}
    engine = create_engine(url, connect_args=arguments, hide_parameters=True, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def _with_schema(store: Store) -> Store:
    with store.read() as connection:
        found = read_format(connection, store.address)
    if found == FORMAT:
        return store
    if found is None and store.is_sqlite:
        _switch_to_wal(store)
    with store.write(exclusive=True) as connection:
        found = read_format(connection, store.address)  # another process may have come first
        if found is None:
            create_tables(connection)
        elif found != FORMAT:
            from gradewell.store.migrations.upgrade import upgrade

            upgrade(connection, store.address)
    return store


def _shrink(connection: Connection) -> None:
    def ask(pragma: str) -> int:
        return int(connection.exec_driver_sql(f"PRAGMA {pragma}").scalar_one())

    driver: Any = connection.connection.driver_connection
    if ask("auto_vacuum") == _INCREMENTAL:
        # In steps, so that a server can write in between. Only a script runs this one to its end.
        with suppress(sqlite3.OperationalError):
            for _ in range(0, ask("freelist_count"), _PAGES_AT_ONCE):
                driver.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
    elif ask("freelist_count") * 10 > ask("page_count"):
        # A store of the first release is rewritten once, when that is worth it.
        connection.exec_driver_sql(f"PRAGMA auto_vacuum = {_INCREMENTAL}")
        connection.exec_driver_sql("VACUUM")
    ask("busy_timeout = 2000")  # this waits for readers, and keeps writers waiting
    try:
        ask("wal_checkpoint(TRUNCATE)")
    finally:
        ask(f"busy_timeout = {_BUSY_SECONDS * 1000}")


def _switch_to_wal(store: Store) -> None:
    # This one statement can ignore the busy timeout when several processes open a new store.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            with store._connect() as connection:
                connection.exec_driver_sql(f"PRAGMA auto_vacuum = {_INCREMENTAL}")
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                return
        except StoreError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
