"""Notices which of the project's files a target reads, through Python's audit events."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gradewell.files.own_code import own_files_of
from gradewell.records.identity import is_own_file
from gradewell.records.values import digest
from gradewell.store.location import locate, project_folder
from gradewell.tracing.recording import position

_EVENTS = frozenset(("open", "exec", "os.listdir", "os.scandir", "os.rename", "os.remove"))
_WRITING = os.O_WRONLY | os.O_RDWR
_NOT_THE_TARGETS = re.compile(
    r"(^|/)(\.git|\.cache|\.config|\.aws|\.azure|\.ssh|\.netrc|\.gradewell|__pycache__)(/|$)|(^|/)\.env[^/]*$|\.(env|pem|key)$"
    r"|(^|[/_.-])(api[-_]?keys?|token|secrets?|credentials?)(\.(txt|json|toml|ya?ml))?$",
    re.I,
)
"""Caches and credentials. A new key does not make another agent."""
_LARGEST_HASHED = 32 * 2**20
_LARGEST_KEPT = 100_000

_Stat = tuple[int, int]
"""A file's time of change, and its size."""
_Access = tuple[str, bool]
"""A path, and whether it was written."""

_on_import: defaultdict[str, set[_Access]] = defaultdict(set)
"""What each module read on import, by its file. One import may serve many experiments."""


class Version(NamedTuple):
    hash: str
    content: bytes | None = None
    """Only for a small file."""


FileVersions = dict[str, Version | None]
"""By path from the project's folder. None for a file that the target wrote, which is its output."""


def version_of(path: Path) -> Version:
    """A folder's hash is of the names in it, and a large file's is of its size and time."""
    with suppress(OSError):
        if path.is_dir():
            names = sorted(
                n.name for n in path.iterdir() if not n.name.startswith((".", "__pycache__"))
            )
            return Version(digest(os.fsencode("\n".join(names))))
        if path.is_file() and path.stat().st_size > _LARGEST_HASHED:
            return Version(digest(repr(_stat(path)).encode()))
        if path.is_file():
            content = path.read_bytes()
            return Version(digest(content), content if len(content) <= _LARGEST_KEPT else None)
    return Version("")


class FilesRead:
    """The files of one target: its modules, what they read on import, and what trials read."""

    def __init__(self, modules: Iterable[str]) -> None:
        self._root, store = project_folder(), locate()[1]
        files = self.modules = own_files_of(modules)
        repositories = [each for each in self._root.parents if (each / ".git").exists()][:1]
        self._folders = {self._root, *repositories, *(file.parent for file in files)}
        script = vars(sys.modules["__main__"]).get("__file__")
        self._left_out = {*([Path(script).absolute()] if script else ())}
        self._left_out |= set() if self._root.is_relative_to(store) else {store}
        self._stats: dict[str, _Stat | None] = {}
        self._written: set[str] = set()
        self.touched: dict[_Access, _Stat | None] = {}
        for file in files:
            for access in ((str(file), False), *_on_import.get(str(file), ())):
                self.note(access)

    def note(self, access: _Access) -> None:
        """This counts in the target's latency, so the slow work is left to `new_versions`."""
        self.touched.setdefault(access, _stat(access[0]))

    def new_versions(self) -> FileVersions:
        """What was read for the first time, read in another version, or written."""
        found: FileVersions = {}
        while self.touched:
            (file, is_written), stat = self.touched.popitem()
            is_known = file in self._written or (not is_written and self._stats.get(file) == stat)
            if is_known or not (name := self._name_of(path := Path(file))):
                continue
            if is_written:
                self._written.add(file)
                found |= dict.fromkeys((name, name.rpartition("/")[0]))
            elif stat is not None:
                self._stats[file] = stat
                is_same = stat == _stat(file) or path.is_dir()
                found.setdefault(name, version_of(path) if is_same else Version("replaced"))
        return found

    def _name_of(self, path: Path) -> str | None:
        if path in self._folders or str(path) in sys.path or self._folders.isdisjoint(path.parents):
            return None
        name = Path(os.path.relpath(path, self._root)).as_posix()
        is_left_out = not self._left_out.isdisjoint((path, *path.parents))
        is_a_file = path.is_file() or path.is_dir() or not path.exists()  # not a pipe
        is_wanted = is_a_file and not is_left_out and not _NOT_THE_TARGETS.search(name)
        return name if is_wanted and name.isprintable() else None


@cache
def listen() -> None:
    """Python can't remove an audit hook, so there is one for the process."""
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS:
        with suppress(Exception):  # it would be raised in the user's own call
            _note(event, arguments)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    given = arguments[event == "os.rename"]
    if event == "exec":
        given = given.co_filename
        if given.startswith("<"):  # `eval` of a text, which `typing` does on every tool call
            return
    if not isinstance(given, str | bytes | os.PathLike):
        return
    path = os.path.abspath(os.fsdecode(given))  # noqa: PTH100 (a link keeps its name)
    frame: Any = sys._getframe(2)
    is_search = event == "os.listdir" and frame.f_code.co_filename.startswith("<frozen importlib")
    if is_search or not is_own_file(path):
        return
    is_written = event in ("os.rename", "os.remove") or (
        event == "open" and arguments[2] & _WRITING
    )
    access = path, bool(is_written)
    here = position.get()
    if here is not None and (files := getattr(here[0], "files", None)) is not None:
        files.note(access)
    while frame is not None and not frame.f_globals.get("__name__", "").startswith("gradewell."):
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
            _on_import[frame.f_code.co_filename].add(access)
        frame = frame.f_back


def _stat(path: str | Path) -> _Stat | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size
