"""Finds the project's folder, and makes the store's folders and files."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from gradewell.records.errors import BadInput

FOLDER_NAME = ".gradewell"
LOCKS_FOLDER = "running"
_PRIVATE_FOLDER, _PRIVATE_FILE = 0o700, 0o600


def project_folder() -> Path:
    """The nearest folder, at or above the working one, that has a store; else the working one."""
    here = Path.cwd()
    return next((f for f in (here, *here.parents) if (f / FOLDER_NAME).is_dir()), here)


def locate(location: str | os.PathLike[str] | None = None) -> tuple[str | None, Path]:
    """The database's URL if the user gave one, and the folder for what stays on this machine."""
    chosen = os.fspath(location or os.environ.get("GRADEWELL_STORE", "")).strip()
    if chosen and "://" not in chosen:
        return None, Path(chosen).expanduser().resolve()
    return chosen or None, project_folder() / FOLDER_NAME


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Turns the system's error into one that says what to do."""
    try:
        yield
    except OSError as error:
        raise BadInput(
            f"Can't keep a store in {folder}: {error.strerror}. "
            "Set GRADEWELL_STORE to a folder that you can write to."
        ) from error


def is_locked(path: Path) -> bool:
    """Whether a process holds this lock file of an experiment. See locks.py."""
    with closing(sqlite3.connect(path, timeout=0)) as lock:
        try:
            lock.execute("PRAGMA schema_version")
        except sqlite3.OperationalError:
            return True
    return False


def make_folder(folder: Path) -> None:
    """Create a folder that only its owner can enter, and that git ignores.

    A folder that already holds files belongs to the user, and is not changed.
    """
    folder.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")
        if folder.name == FOLDER_NAME:
            with suppress(PermissionError):  # another user made it
                folder.chmod(_PRIVATE_FOLDER)


def make_database_file(path: Path) -> None:
    """Create an SQLite file that only its owner can read, and that git ignores.

    SQLite gives its `-wal` and `-shm` files the same permissions.
    """
    if path.exists():
        return
    path.touch(_PRIVATE_FILE)
    rules = path.with_name(".gitignore")
    held = rules.read_bytes().splitlines() if rules.exists() else None
    own = [os.fsencode(f"/{path.name}{end}") for end in ("", "-wal", "-shm", "-journal")]
    if held is None or (b"*" not in held and own[0] not in held):
        lines = [b"", b"# gradewell's store", *own, *[b"/.gitignore"] * (held is None), b""]
        with rules.open("ab") as file:
            file.write(b"\n".join(lines))
