"""Locks that show whether a process is running an experiment.

On this machine the answer is a file lock, which the system releases the moment its holder dies.
SQLite supplies the lock, the same on every platform. Other machines use the heartbeat.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from gradewell.records.errors import BadInput
from gradewell.records.experiment import ExperimentRecord
from gradewell.store.location import LOCKS_FOLDER, is_locked
from gradewell.store.transactions import Store

HEARTBEAT_SECONDS = 5.0
_SILENT_SECONDS = 60.0


def take_lock(path: Path, held: ExitStack, timeout: float = 0.5) -> bool:
    """Lock a file until `held` is closed. False if another has it."""
    lock = held.enter_context(
        closing(sqlite3.connect(path, timeout=timeout, check_same_thread=False))
    )
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        return False
    return True


@contextmanager
def lock_experiment(store: Store, experiment: ExperimentRecord) -> Iterator[None]:
    path = store.local_folder(LOCKS_FOLDER) / experiment.id
    with ExitStack() as held:
        if not take_lock(path, held):
            raise still_running(experiment)
        yield
    with suppress(OSError):
        path.unlink()


@contextmanager
def reserve(store: Store, experiment: ExperimentRecord) -> Iterator[None]:
    """Create the lock file before the experiment is stored.

    If the process dies before it takes the lock, the experiment shows as interrupted at once.
    """
    path = store.local_folder(LOCKS_FOLDER) / experiment.id
    path.touch()
    try:
        yield
    except Exception:
        path.unlink()
        raise


def is_alive(store: Store, experiment_id: str, heartbeat: float) -> bool:
    path = store.folder / LOCKS_FOLDER / experiment_id
    return is_locked(path) if path.exists() else time.time() - heartbeat < _SILENT_SECONDS


def still_running(experiment: ExperimentRecord) -> BadInput:
    return BadInput(f"`{experiment.name}` is still running. Wait for it to end, or stop it first.")
