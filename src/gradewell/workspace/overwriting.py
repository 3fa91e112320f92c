"""Stops a command from overwriting a file that is not its own earlier output.

A table that we wrote looks like any other, and a colleague may have edited it. So the
store's folder keeps a hash of each file that was written, with the command that wrote it.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gradewell.records.errors import BadInput
from gradewell.records.values import digest
from gradewell.store.location import locate, make_folder

_FOLDER = "written"
_RESULTS = re.compile(
    rb'(\[\s)?\{"example_id":"[^\n]*?","repetition":\d+,"inputs":'
    rb"|\s*<!doctype html>(?s:.*?)<title>[^<]* \xc2\xb7 gradewell</title>"
    rb"|gradewell experiment \d+\0"
    rb'|<\?xml [^\n]*\n<testsuites name="[^"]*">\r?\n'
)
"""How our own formats start. A file may come from a CI job with another store."""


@contextmanager
def own_file(
    path: str | os.PathLike[str], kind: str, *, force: bool = False, is_source: bool = False
) -> Iterator[None]:
    """Check a path before the block writes to it, and remember the file afterwards.

    `kind` is what is written, such as `sample`. `is_source` means that it was read from this path.
    """
    target, folder = Path(path).expanduser().resolve(), locate()[1]
    # By its path from the project, so that the project can be moved.
    place = os.path.relpath(target, folder) if target.drive == folder.drive else target
    receipt = folder / _FOLDER / digest(os.fsencode(place))
    try:
        problem = None if force else _reason_to_keep(target, kind, receipt, is_source)
    except OSError as error:
        problem = f"can't be read ({error.strerror})"
    if problem:
        raise BadInput(
            f"`{os.fspath(path)}` {problem}, so it was not replaced. Choose another name, or "
            "replace it with --force."
        )
    yield
    with suppress(OSError):  # a read-only store can still be exported
        make_folder(folder)
        make_folder(receipt.parent)
        receipt.write_text(f"{_hash_of(target)} {kind}", encoding="utf-8")


def _reason_to_keep(target: Path, kind: str, receipt: Path, is_source: bool) -> str | None:
    if not target.is_file() or not target.stat().st_size:
        return None
    if is_source:
        return "is the file that the examples came from"
    if os.access(receipt, os.R_OK):
        known_hash, _, known_kind = receipt.read_text(encoding="utf-8").partition(" ")
        if known_kind == kind:
            return None if known_hash == _hash_of(target) else "has changed since it was written"
    elif kind == "export":
        with target.open("rb") as file:
            if _RESULTS.match(file.read(4096)):
                return None
    return f"exists and is not an earlier {kind}"


def _hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
