"""Checks that a graph or runnable reads each parameter, by inspecting its code."""

import dis
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any

from gradewell.records.errors import BadInput
from gradewell.records.identity import is_own_file, reached
from gradewell.records.syntax import nested_code
from gradewell.records.values import Fields

_CONFIG_WORDS = {"configurable", ".context"}


def require_read(runnable: Any, name: str, parameters: Fields) -> None:
    """A parameter that nothing reads would give experiments that differ only in name."""
    if type(runnable).__name__ == "RemoteGraph":
        return
    declared, words = set(_fields(getattr(runnable, "context_schema", None))), set[str]()
    for part in reached(runnable):
        if isinstance(part, FunctionType) and is_own_file(part.__code__.co_filename):
            words.update(_words(part))
        elif isinstance(part, type):
            words.update(_fields(part) if _is_users(part) else ())
        elif "Configurable" in type(part).__name__:
            declared.update(parameters)  # LangChain's own wrappers, which read it themselves
    for given in parameters:
        if given not in declared and not (words & _CONFIG_WORDS and words & {given, f".{given}"}):
            raise BadInput(
                f"Nothing in `{name}` reads `{given}`, so setting it would change nothing. Read "
                f'config["configurable"]["{given}"] in a node, or declare it in the '
                "graph's context_schema."
            )


def _fields(kind: Any) -> Iterator[str]:
    for base in getattr(kind, "__mro__", ()):
        yield from getattr(base, "__annotations__", ())


def _is_users(kind: type) -> bool:
    return is_own_file(getattr(sys.modules.get(kind.__module__), "__file__", None) or "script")


def _words(function: FunctionType) -> Iterator[str]:
    """Its string constants, its parameters, and the attributes that it reads, as `.name`."""
    for code in nested_code(function.__code__):
        yield from code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        yield from (each for each in code.co_consts if isinstance(each, str))
        for step in dis.get_instructions(code):
            if step.opname == "LOAD_ATTR":
                yield f".{step.argval}"
            elif step.opname == "IMPORT_NAME":
                yield from _words_of_module(step.argval)


def _words_of_module(name: str) -> list[str]:
    """The words in its source, since a module that a function imports may not be loaded yet."""
    with suppress(Exception):
        if is_own_file(file := str(find_spec(name).origin)):  # type: ignore[union-attr]
            return re.findall(r"\.?\w+", Path(file).read_text(encoding="utf-8"))
    return []
