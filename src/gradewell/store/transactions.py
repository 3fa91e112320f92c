"""An open store, and its transactions."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import URL, Engine, event
from sqlalchemy import Connection as Connection
from sqlalchemy.exc import DatabaseError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from gradewell.records.errors import RateLimitedError, StoreError, describe
from gradewell.store.location import make_folder, writing_in
from gradewell.store.vacuum import vacuum_postgresql, vacuum_sqlite

_EXCLUSIVE_LOCK = 0x67726164  # any number that every writer agrees on
NOT_ALLOWED = ("25006", "42501")
"""PostgreSQL's codes for a read-only connection and for a missing privilege."""


class Store:
    """A database, and the folder that holds what must stay on this machine."""

    def __init__(self, engine: Engine, folder: Path) -> None:
        self.engine = engine
        self.folder = folder
        self.is_sqlite = engine.dialect.name == "sqlite"
        url = engine.url
        shown = URL.create("postgresql", url.username, None, url.host, url.port, url.database)
        self.address = str(url.database if self.is_sqlite else shown)
        """Its path or URL, without the password and the query, which may hold one too."""
        weakref.finalize(self, engine.dispose)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view of the store."""
        with self.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, *, exclusive: bool = False) -> Iterator[Connection]:
        """A transaction. Exclusive ones run one at a time, as all do on SQLite."""
        with self.connect() as connection:
            if self.is_sqlite:
                # A deferred BEGIN fails at once, without waiting, if another writer came first.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif exclusive:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_EXCLUSIVE_LOCK})")
            yield connection
            connection.commit()

    def sync_every_commit(self) -> None:
        """Make SQLite's commits survive a power cut, and not only a crash, as PostgreSQL's do."""
        if self.is_sqlite:
            event.listen(
                self.engine, "connect", lambda c, _: c.execute("PRAGMA synchronous = FULL")
            )
            self.engine.dispose()

    def give_back_space(self) -> None:
        """Shrink after a deletion. A store that is busy or has no room does it the next time."""
        with suppress(StoreError), self.connect() as connection:
            (vacuum_sqlite if self.is_sqlite else vacuum_postgresql)(connection)

    def local_folder(self, name: str) -> Path:
        with writing_in(self.folder):
            make_folder(self.folder)
            make_folder(self.folder / name)
        return self.folder / name

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection with no transaction. A database's failure becomes a `StoreError`."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (DatabaseError, InterfaceError) as error:
            is_failure = type(error) in (DatabaseError, InterfaceError, OperationalError)
            if not is_failure and error_code(error.orig) not in NOT_ALLOWED:
                raise
            cause = describe(error.orig or error)
            raise StoreError(f"The store at {self.address} can't be used: {cause}") from error
        except PoolTimeout as error:
            raise RateLimitedError("Every connection to the store is busy. Try again.") from error


def error_code(error: BaseException | None) -> str:
    """SQLite's name for a driver's error, or PostgreSQL's SQLSTATE."""
    return getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None) or ""
