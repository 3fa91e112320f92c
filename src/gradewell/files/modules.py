"""Loads users' Python objects, named as `file.py:name` or `module:name`."""

import importlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from gradewell.files.boundary import require_own_file, require_own_module, require_own_object
from gradewell.records.errors import BadInput, describe, did_you_mean
from gradewell.records.values import digest


def load_object(reference: str) -> object:
    """What a reference names. The name may be dotted: `agent.py:app.invoke`."""
    place, name = split_reference(reference)
    if not name:
        raise BadInput(
            f"`{reference}` names no Python object. Write it as `file.py:name` or `module:name`."
        )
    return attribute(load_module(place), name, place)


def split_reference(reference: str) -> tuple[str, str]:
    """The file or module, and the name after the colon, which is empty if there is none."""
    place, colon, name = reference.rpartition(":")
    # A Windows drive has a colon too.
    if not colon or "/" in name or "\\" in name:
        return reference, ""
    return place, name.lstrip()


def attribute(owner: object, name: str, place: str) -> object:
    for part in name.split("."):
        try:
            owner = getattr(owner, part)
        except AttributeError:
            public = [known for known in dir(owner) if not known.startswith("_")]
            raise BadInput(f"{place} has no `{name}`. {did_you_mean(part, public)}") from None
        require_own_object(owner, part)
    return owner


def load_module(place: str) -> ModuleType:
    """A module by its name or its file. A file in a package is imported as `python -m` would."""
    is_file = place.lower().endswith(".py")
    if is_file:
        require_own_file(place)
    if is_file and not Path(place).expanduser().is_file():
        raise BadInput(f"There is no file {place} in {Path.cwd()}. Check the path.")
    importlib.invalidate_caches()
    _search_first(Path.cwd())
    try:
        if is_file:
            return _import_file(Path(place).expanduser().resolve())
        require_own_module(place)
        return importlib.import_module(place)
    except BadInput:
        raise
    except (Exception, SystemExit) as error:
        raise BadInput(f"Can't import {place}: {_explain(error, place)}") from error


def _import_file(path: Path) -> ModuleType:
    root = path.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    _search_first(root)
    # Under the working folder, `python -m` takes folders without __init__.py for packages too.
    for top in (Path.cwd().resolve(), root):
        if top == root or (root == path.parent and path.is_relative_to(top)):
            parts = path.relative_to(top).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            if _leads_to(name, top, path):
                return _already_imported(path) or importlib.import_module(name)
    return _import_under_own_name(path)


def _leads_to(name: str, top: Path, path: Path) -> bool:
    """Whether importing the name gives this file, and not another module of that name."""
    first = name.partition(".")[0]
    if not all(part.isidentifier() for part in name.split(".")):
        return False
    try:
        spec = importlib.util.find_spec(first)
    except ValueError:
        return False
    if spec is None:
        return False
    places = spec.submodule_search_locations or [spec.origin or ""]
    return any(Path(place).resolve() in (top / first, path) for place in places)


def _already_imported(path: Path) -> ModuleType | None:
    """The module that a sibling's `import name` made of this file, so that it runs only once."""
    module = sys.modules.get(path.stem)
    file = getattr(module, "__file__", None)
    return module if file and Path(file).resolve() == path else None


def _import_under_own_name(path: Path) -> ModuleType:
    name = f"{path.stem.replace('.', '_')}_{digest(bytes(path))[:8]}"
    if module := _already_imported(path) or sys.modules.get(name):
        return module
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError("its name must end in .py")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _search_first(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _explain(error: BaseException, place: str) -> str:
    if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
        return f"there is no such module in {Path.cwd()} or installed. For a file, write its .py."
    if isinstance(error, SyntaxError):
        return f"{error.msg} ({error.filename}, line {error.lineno}). Fix that line."
    frames = traceback.extract_tb(error.__traceback__)
    users = [frame for frame in frames if frame.name == "<module>"]
    where = f" ({users[0].filename}, line {users[0].lineno})" if users else ""
    if isinstance(error, ModuleNotFoundError):
        return f"it needs `{error.name}`{where}, which is not installed for {sys.executable}."
    if isinstance(error, SystemExit):
        return f'it exits when imported{where}. Put that code under `if __name__ == "__main__":`.'
    return f"it raised {describe(error)}{where}."
