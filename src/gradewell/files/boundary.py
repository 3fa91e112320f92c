"""Limits the code and data that a process loads by name to one folder.

The loaders check it themselves, so it also holds for a file that another file names. It is no
sandbox: code that is inside the folder can do anything.
"""

import inspect
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from gradewell.records.errors import BadInput
from gradewell.records.identity import is_own_file

_folder: Path | None = None


def confine_to(folder: Path | None) -> None:
    """For the whole process. None lifts the limit."""
    global _folder
    _folder = folder and folder.resolve()


def require_inside(path: str | os.PathLike[str]) -> None:
    """Refuse a file that is outside the folder, once links and `..` are followed."""
    if _folder and not _is_inside(path):
        raise _outside(os.fspath(path))


def require_own_file(path: str) -> None:
    """Refuse a Python file that is outside the folder, or in a package installed there."""
    if _folder and not _is_own(path):
        raise _outside(path)


def require_own_module(name: str) -> None:
    """Refuse a module that is not the folder's own, without importing it or its packages."""
    if not _folder:
        return
    first, *rest = name.split(".")
    spec = find_spec(first) if first.isidentifier() else None
    while spec is not None:
        places = [*(spec.submodule_search_locations or ())]
        files = [*places, spec.origin] if spec.has_location and spec.origin else places
        if not files or not all(map(_is_own, files)):
            raise _outside(name)
        spec = PathFinder.find_spec(rest.pop(0), places) if rest else None


def require_own_object(value: object, name: str) -> None:
    """Refuse what a file only imported, as in `agent.py:os.system`, and a library's methods.

    An object that the file made passes, even if a library built it, such as a graph.
    """
    if _folder and (name.startswith("__") or _is_foreign(value)):
        raise _outside(name)


def _is_foreign(value: object) -> bool:
    if isinstance(value, ModuleType):
        files = [file] if (file := vars(value).get("__file__")) else vars(value).get("__path__", ())
        return not any(map(_is_own, files))
    if not (inspect.isroutine(value) or inspect.isclass(value)):
        return False
    home = sys.modules.get(getattr(value, "__module__", None) or "")
    if home is not None and not _is_foreign(home):
        return False
    # A function that a library made for the project has no name in that library.
    return not inspect.isfunction(value) or "<locals>" not in value.__qualname__


def _is_inside(path: str | os.PathLike[str]) -> bool:
    return _folder is not None and _real(path).is_relative_to(_folder)


def _is_own(path: str) -> bool:
    return _is_inside(path) and is_own_file(str(_real(path)))


def _real(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def _outside(what: str) -> BadInput:
    return BadInput(f"`{what}` is outside the project. Only the project's own files can be used.")
