"""Finds the user's own modules among the loaded ones."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from gradewell.records.identity import is_own_file


def own_modules(among: Iterable[str] | None = None) -> Iterator[tuple[ModuleType, Path]]:
    """Each with its file. What is installed, gradewell and the running script are left out."""
    loaded = sys.modules.copy()
    for name in loaded if among is None else filter(loaded.__contains__, among):
        file = str(getattr(loaded[name], "__dict__", {}).get("__file__"))
        if file.endswith(".py") and is_own_file(file) and name not in ("__main__", "__mp_main__"):
            yield loaded[name], Path(file)


def own_files_of(names: Iterable[str]) -> list[Path]:
    """The files of these modules, and of the user's loaded modules that they import."""
    own = {vars(module).get("__name__"): (module, path) for module, path in own_modules()}
    found, waiting = [], list(names)
    while waiting:
        name = waiting.pop()
        if name in own:
            module, path = own.pop(name)
            found.append(path)
            waiting += _imported_by(module, path)
        if "." in name:
            waiting.append(name.rpartition(".")[0])
    return found


def _imported_by(module: ModuleType, path: Path) -> Iterator[str]:
    with suppress(OSError, SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), module.__package__)
                yield from (f"{base}.{alias.name}" for alias in node.names)
