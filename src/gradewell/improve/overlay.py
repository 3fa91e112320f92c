"""Redirects reads of a prompt file to another file, in this process only."""

import builtins
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from gradewell.files.own_code import own_modules

_not_own: set[str] = set()
"""Modules that need no second look. There are thousands, and a search looks very often."""


class Overlay:
    """A replacement for one file. With `own_imports` it also has its own copy of the user's
    modules, since most read their prompt only when they are imported. A stored prompt has no
    path, and needs only that."""

    def __init__(self, path: Path | None, replacement: Path, *, own_imports: bool) -> None:
        self.was_read = False
        self.modules: dict[str, ModuleType] = {}
        self._path, self._replacement, self._own_imports = path, replacement, own_imports
        self._is_active = False

    @contextmanager
    def active(self) -> Iterator[None]:
        real_open = builtins.open

        def open_instead(file: Any, mode: str = "r", *rest: Any, **options: Any) -> Any:
            # A library may keep this function long after the overlay has ended.
            if self._is_active and set(mode) <= set("rbt") and self._is_the_file(file):
                file, self.was_read = self._replacement, True
            return real_open(file, mode, *rest, **options)

        outside = _take_own_modules() if self._own_imports else {}
        sys.modules.update(self.modules)
        builtins.open = io.open = open_instead
        self._is_active = True
        try:
            yield
        finally:
            self._is_active = False
            builtins.open = io.open = real_open
            self.modules = _take_own_modules() if self._own_imports else {}
            sys.modules.update(outside)

    def _is_the_file(self, file: object) -> bool:
        with suppress(OSError, ValueError):
            return isinstance(file, str | os.PathLike) and bool(
                self._path and self._path.samefile(file)
            )
        return False


def _take_own_modules() -> dict[str, ModuleType]:
    """Remove the user's modules from `sys.modules`, with the packages that refer to them."""
    unknown = sys.modules.keys() - _not_own
    own = {id(module) for module, _ in own_modules(unknown)}
    paths = [name.split(".") for name in unknown if id(sys.modules.get(name)) in own]
    names = {".".join(path[:end]) for path in paths for end in range(1, len(path) + 1)}
    _not_own.update(unknown - names)
    return {name: sys.modules.pop(name) for name in names if name in sys.modules}
