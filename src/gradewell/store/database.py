"""Opens a store. It creates a new one, and migrates an old one."""

import os
import tempfile
import weakref
from functools import cache
from pathlib import Path

from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from gradewell.records.errors import StoreError, describe
from gradewell.records.retry import retry
from gradewell.store.engines import BUSY_SECONDS, engine_at, file_engine, memory_engine
from gradewell.store.location import LOCKS_FOLDER, is_locked, locate, make_folder, writing_in
from gradewell.store.migrations.folders import rename_folders
from gradewell.store.migrations.formats import FORMAT, create_tables, read_format
from gradewell.store.transactions import NOT_ALLOWED, error_code
from gradewell.store.transactions import Connection as Connection
from gradewell.store.transactions import Store as Store
from gradewell.store.vacuum import INCREMENTAL

FILE_NAME = "store.db"
# SQLite's names of errors, and PostgreSQL's codes.
_BUSY = ("SQLITE_BUSY", "40P01")  # the second is a deadlock
_NOT_WRITABLE = ("SQLITE_READONLY", *NOT_ALLOWED)
_DISK_FULL = ("SQLITE_FULL", "SQLITE_IOERR", "53100")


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
        with store.connect() as connection:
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
        if error_code(cause).startswith(_NOT_WRITABLE):
            return False
        needs = " It needs free disk space of about twice its size."
        raise StoreError(
            f"The store at {store.address} could not be upgraded to format {FORMAT}: "
            f"{describe(cause)}. Nothing was changed."
            f"{needs if error_code(cause).startswith(_DISK_FULL) else ''}"
        ) from error
    finally:
        store.engine.dispose()  # this also removes the log of a failed attempt
    if was_upgraded:
        if store.is_sqlite:
            say("Freeing the space of the old tables.")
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
    return 0.01 if error_code(_driver_error(error)).startswith(_BUSY) else None


def _driver_error(error: BaseException) -> BaseException | None:
    cause = error.__cause__ if isinstance(error, StoreError) else error
    return cause.orig if isinstance(cause, DBAPIError) else None
