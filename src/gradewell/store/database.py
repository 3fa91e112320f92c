"""Opens a store, and provides its transactions."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from sqlalchemy import URL, Engine, event
from sqlalchemy import Connection as Connection
from sqlalchemy.exc import DatabaseError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from gradewell.records.errors import RateLimitedError, StoreError, describe
from gradewell.records.retry import retry
from gradewell.store.engines import BUSY_SECONDS, engine_at, file_engine, memory_engine
from gradewell.store.location import LOCKS_FOLDER, is_locked, locate, make_folder, writing_in
from gradewell.store.migrations.folders import rename_folders
from gradewell.store.migrations.formats import FORMAT, create_tables, read_format
from gradewell.store.vacuum import INCREMENTAL, vacuum_postgresql, vacuum_sqlite

FILE_NAME = "store.db"
_EXCLUSIVE_LOCK = 0x67726164  # any number that every writer agrees on
# SQLite's names of errors, and PostgreSQL's codes.
_NOT_WRITABLE = ("SQLITE_READONLY", "25006", "42501")
_DISK_FULL = ("SQLITE_FULL", "SQLITE_IOERR", "53100")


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
        """Make SQLite's commits survive a power cut, and not only a crash, as PostgreSQL's do."""
        if self.is_sqlite:
            event.listen(
                self.engine, "connect", lambda c, _: c.execute("PRAGMA synchronous = FULL")
            )
            self.engine.dispose()

    def give_back_space(self) -> None:
        """Shrink after a deletion. A store that is busy or has no room does it the next time."""
        with suppress(StoreError), self._connect() as connection:
            (vacuum_sqlite if self.is_sqlite else vacuum_postgresql)(connection)

    def local_folder(self, name: str) -> Path:
        with writing_in(self.folder):
            make_folder(self.folder)
            make_folder(self.folder / name)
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
        engine = engine_at(url)
    elif (folder / FILE_NAME).exists():
        engine = file_engine(folder / FILE_NAME)
    elif create:
        with writing_in(folder):
            make_folder(folder)
        engine = file_engine(folder / FILE_NAME)
    else:
        return store_in_memory()
    store = Store(engine, folder)
    with store.read() as connection:
        found = read_format(connection, store.address)
    if found is None:
        _create(store)
    elif found != FORMAT and not _migrate(store):
        return _migrated_copy(engine.url, folder)
    rename_folders(folder)
    return store


def store_in_memory() -> Store:
    """An empty store for one thread, to read a file's results without keeping them."""
    store = Store(memory_engine(), locate()[1])
    _create(store)
    return store


def _create(store: Store) -> None:
    def switch_to_wal() -> None:
        with store._connect() as connection:
            connection.exec_driver_sql(f"PRAGMA auto_vacuum = {INCREMENTAL}")
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    if store.is_sqlite:
        # This can ignore the busy timeout when several processes open a new store.
        retry(switch_to_wal, _delay_if_busy, BUSY_SECONDS)
    with store.write(exclusive=True) as connection:
        if read_format(connection, store.address) is None:  # another process may have come first
            create_tables(connection)


def _migrate(store: Store) -> bool:
    """Returns False if this process may not write to the store."""
    from gradewell.store.migrations.kit import say
    from gradewell.store.migrations.upgrade import upgrade

    def attempt() -> bool:
        with store.write(exclusive=True) as connection:
            if read_format(connection, store.address) == FORMAT:  # another process did it
                return False
            if any(map(is_locked, (store.folder / LOCKS_FOLDER).glob("[0-9a-f]" * 32))):
                raise StoreError(
                    f"The store at {store.address} needs an upgrade, but an older gradewell is "
                    "running an experiment in it. Wait for that run to end, or stop it."
                )
            if store.is_sqlite:
                # Some builds overwrite every freed page, which would double the work and the log.
                connection.exec_driver_sql("PRAGMA secure_delete = FAST")
            upgrade(connection, f"Upgrading the store at {store.address} to format {FORMAT}.")
        return True

    try:
        # Without a time limit, since the other writer may be migrating a large store.
        was_upgraded = retry(attempt, _delay_if_busy)
    except (StoreError, DBAPIError) as error:
        if (cause := _driver_error(error)) is None:
            raise
        if _code_of(cause).startswith(_NOT_WRITABLE):
            return False
        needs = " It needs free disk space of about twice its size."
        raise StoreError(
            f"The store at {store.address} could not be upgraded to format {FORMAT}: "
            f"{describe(cause)}. Nothing was changed."
            f"{needs if _code_of(cause).startswith(_DISK_FULL) else ''}"
        ) from error
    finally:
        store.engine.dispose()  # this also removes the log of a failed attempt
    if was_upgraded:
        if store.is_sqlite:
            store.give_back_space()
        say(f"The store now has format {FORMAT}.")
    return True


@cache
def _migrated_copy(url: URL, folder: Path) -> Store:
    """A temporary, read-only copy in today's format, for a store that can't be changed."""
    from gradewell.store.migrations.upgrade import copy_old_store, upgrade

    original = Store(engine_at(url.render_as_string(hide_password=False)), folder)
    temporary = tempfile.TemporaryDirectory(prefix="gradewell-")
    path = Path(temporary.name, FILE_NAME)
    draft = Store(file_engine(path), folder)
    with original.read() as source, draft.write() as copy:
        title = f"The store at {original.address} has an older format and is read-only. Copying it."
        copy_old_store(source, copy, title)
        upgrade(copy, f"Upgrading the temporary copy to format {FORMAT}.")
    draft.engine.dispose()
    store = Store(file_engine(path, read_only=True), folder)
    store.address = original.address
    weakref.finalize(store, temporary.cleanup)
    return store


def _delay_if_busy(error: Exception, _tries: int) -> float | None:
    return 0.01 if _code_of(_driver_error(error)).startswith("SQLITE_BUSY") else None


def _driver_error(error: BaseException) -> BaseException | None:
    cause = error.__cause__ if isinstance(error, StoreError) else error
    return cause.orig if isinstance(cause, DBAPIError) else None


def _code_of(error: BaseException | None) -> str:
    """SQLite's name for the error, or PostgreSQL's SQLSTATE."""
    return getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None) or ""
