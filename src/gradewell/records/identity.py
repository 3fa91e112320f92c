"""Hashes code and the values that it holds, to detect a changed grader or target."""

import dataclasses
import dis
import enum
import inspect
import logging
import os
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any

from gradewell.records import syntax
from gradewell.records.secrets import SHORTEST_SECRET, known_secrets
from gradewell.records.values import Fields, digest, dumps

_DEEPEST = 60
_MAPPINGS = (dict, MappingProxyType)
_CONTAINERS = (*_MAPPINGS, list, tuple, deque, set, frozenset)
_PRINTED_WHOLE = ("datetime", "decimal", "fractions", "operator", "pathlib", "typing", "uuid")
"""The modules whose objects are fully described by `repr`."""
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_API_KEY = re.compile(r"api[-_]?key|authorization|(access|auth|api)[-_]?token", re.I)
_PRIVATE_SETTINGS = {
    "agents": ("_invoke_tool_impl", "_agent_instance"),
    "pydantic_ai": (
        *("_model", "_model_name", "_settings", "_instructions", "_system_prompts", "_deps_type"),
        *("_system_prompt_functions", "_function_toolset", "_user_toolsets", "_dynamic_toolsets"),
        *("_output_type", "_output_validators", "_root_capability"),
        *("_max_tool_retries", "_max_output_retries"),
    ),
    "strands": (
        *("_system_prompt_content", "_default_structured_output_model", "_registry", "_agent"),
        *("_tool_func", "_tool_spec", "_plugin_registry", "_plugins"),
    ),
}
"""By package: the private fields in which an agent framework keeps what the user gave it."""
_BUILDERS = ("__init__", "__post_init__", "model_post_init")
_OURS = str(Path(__file__).parents[1]) + os.sep
_STANDARD = (str(Path(os.__file__).parent) + os.sep, "<frozen")


def identity(*values: object) -> str:
    """A hash of functions, objects or data, which is the same in every process.

    It covers the user's code with its arguments, closures, defaults and fields, and the globals
    and helpers that it uses. For a library it covers only the names of its code and the public
    settings of its objects. Comments, layout, credentials and what the code itself changes, such
    as a counter or a cache, are left out.
    """
    first = _Walk(values, set())
    described = first.describe(values)
    if state := first.state():
        described = _Walk(values, state).describe(values)
    return str(described)


def reached(*values: object) -> list[Any]:
    """The functions and objects that `identity` visits."""
    walk = _Walk(values, set())
    walk.describe(values)
    return [held for held, _ in walk.seen.values()]


class _Walk:
    def __init__(self, roots: Iterable[object], state: set[tuple[int, object]]) -> None:
        self._packages = {_package(getattr(x, "func", x)) for x in roots if _is_routine(x)}
        """Installed packages that count as the user's, since the function itself is in one."""
        self._state = state
        """What to leave out: the id of an owner, and a name in it or `...` for all its items."""
        self.seen: dict[int, tuple[object, str]] = {}
        self._incidental = [dumps(t)[1:-1] for t in (*known_secrets(), _folder())]
        """Keys and the working folder, which are left out: they do not change a grader."""
        self._depth = 0
        self._members_of = cache(self._find_members)
        self._paths: dict[FunctionType, list[Sequence[object]]] = {}
        self._called = {"__call__"}
        self._changes: list[tuple[str | None, tuple[int, object]]] = []

    def state(self) -> set[tuple[int, object]]:
        """What the code changes as it runs. A method that it never calls is taken as set-up."""
        called = self._called.difference(_BUILDERS)
        return {place for method, place in self._changes if method is None or method in called}

    def describe(self, value: object) -> object:
        if type(value) in (str, bool, type(None)):
            return value
        if type(value) in (int, float):
            return [repr(value)]
        if id(value) not in self.seen and self._depth < _DEEPEST:
            self.seen[id(value)] = value, "cycle"  # held, so that its id is not used again
            self._depth += 1
            try:
                parts = self._parts(value)
            except Exception:  # a proxy or lazy object that refuses to be looked at
                parts = _name(type(value))
            self._depth -= 1
            text = dumps(parts)
            for incidental in self._incidental:
                text = text.replace(incidental, "")
            self.seen[id(value)] = value, digest(text.encode())
        return self.seen.get(id(value), (None, "too deep"))[1]

    def _parts(self, value: Any) -> object:
        kind = type(value)
        if kind is FunctionType:
            return self._function(value)
        if isinstance(value, MethodType | BuiltinMethodType):
            self._called.add(value.__name__)
            return [value.__name__, self._each((value.__self__, getattr(value, "__func__", None)))]
        if isinstance(value, partial):
            with suppress(TypeError, ValueError):
                given = inspect.signature(value.func).bind_partial(*value.args, **value.keywords)
                self._note_changes(value.func, given.arguments)
            return self._each((value.func, value.args, value.keywords))
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, self._each(value.co_consts)]
        if isinstance(value, _CONTAINERS):
            return [] if (id(value), ...) in self._state else self._items(value)
        if isinstance(value, enum.Enum):
            return [value.name, self.describe(value.value)]
        if kind.__name__ == "Pattern":
            return [ascii(value.pattern), value.flags]
        if hasattr(kind, "__array__"):
            array = value.__array__()
            items = self.describe(array.tolist()) if array.dtype.hasobject else None
            return [array.shape, items or digest(array.tobytes())]
        is_value = isinstance(value, str | bytes | int | float | complex | range)
        if is_value or kind.__module__.partition(".")[0] in _PRINTED_WHOLE:
            return _ADDRESS.sub("", repr(value))
        return [self.describe(kind), self._named(value, self._fields(value))]

    def _each(self, values: Iterable[object]) -> list[object]:
        return [self.describe(value) for value in values]

    def _items(self, value: Any) -> object:
        if isinstance(value, _MAPPINGS):
            return self._named(value, value)
        items = self._each(value)
        return sorted(items, key=dumps) if isinstance(value, set | frozenset) else items

    def _named(self, owner: object, fields: Any) -> list[object]:
        named: list[object] = []
        for label, name in sorted(((dumps(self.describe(n)), n) for n in fields), key=_first):
            value = fields[name]
            if type(value) is str and len(value) >= SHORTEST_SECRET and _API_KEY.search(label):
                value = ""
            if (id(owner), name) not in self._state:
                named.append([label, self.describe(value)])
        return named

    def _function(self, function: FunctionType) -> object:
        code = function.__code__
        name = [function.__globals__.get("__name__"), code.co_qualname]
        if str(name[0]).startswith("gradewell.evaluators"):
            # A built-in is known by its factory's public name, so that its file may move.
            return function.__qualname__.partition(".")[0]
        held = _defaults(function)
        for variable, cell in _cells(function).items():
            with suppress(ValueError):  # not assigned yet
                if (id(cell), variable) not in self._state:
                    held[variable] = cell.cell_contents
        if not self._is_own(code.co_filename, str(name[0])):
            return [name, self._named(None, _settings(held))]
        definition, is_current = syntax.read_definition(code)
        names = {name for part in syntax.nested_code(code) for name in part.co_names}
        if code.co_name not in _BUILDERS:
            self._called |= names
        used = _globals(function)
        self._note_changes(function, used | held)
        return [
            syntax.outline(definition) if is_current else self.describe(code),
            function.__doc__ if "__doc__" in names else None,
            self._named(None, held),
            self._named(function, vars(function)),
            self._named(function.__globals__, used),
            self._members((used | held).values(), names, set()),
            definition and list(self._imported(function, definition)),
        ]

    def _members(self, values: Iterable[object], names: set[str], seen: set[int]) -> list[object]:
        """What code takes from the user's modules, as in `helpers.clean(text)`."""
        found: list[object] = []
        for module in values:
            if type(module) is ModuleType and id(module) not in seen and self._owns(module):
                seen.add(id(module))
                members = {name: vars(module)[name] for name in sorted(names & vars(module).keys())}
                found += self._named(vars(module), members)
                found += self._members(members.values(), names, seen)
        return found

    def _imported(self, function: FunctionType, definition: syntax.Definition) -> Iterator[object]:
        """A module that the function imports is hashed as a file, since it may not be loaded."""
        for written in syntax.imported_modules(definition):
            with suppress(ImportError, ValueError, SyntaxError, AttributeError):
                name = resolve_name(written, function.__globals__.get("__package__"))
                if is_own_file(_origin(name.partition(".")[0])):
                    yield syntax.file_outline(_origin(name))

    def _class(self, kind: type) -> object:
        if not self._owns(sys.modules.get(kind.__module__)):
            return _name(kind)
        members = {}
        for name, member in vars(kind).items():
            member = _function_of(member)
            is_written = type(member) is FunctionType and "<" not in member.__code__.co_filename
            if name == "__call__" or is_written or not name.startswith("__"):
                members[name] = member
        declared = vars(kind).get("__pydantic_fields__") or vars(kind).get("__annotations__")
        shape = _ADDRESS.sub("", repr(declared))
        return [kind.__name__, shape, self._each(kind.__bases__), self._named(kind, members)]

    def _fields(self, value: object) -> Fields:
        kind: Any = type(value)
        fields = dict(getattr(value, "__dict__", {}))
        fields |= getattr(value, "__pydantic_private__", None) or {}
        for name, member in self._members_of(kind):
            if isinstance(member, cached_property):
                fields.pop(name, None)
            elif type(member) is FunctionType:
                receiver = member.__code__.co_varnames[:1]
                self._note_changes(member, dict.fromkeys(receiver, value), name)
            else:
                fields[name] = getattr(value, name, None)
        if self._owns(sys.modules.get(kind.__module__)):
            return fields
        if isinstance(value, logging.Logger):
            return {}
        kept = ("__wrapped__", *_PRIVATE_SETTINGS.get(kind.__module__.partition(".")[0], ()))
        public = {n: v for n, v in fields.items() if n in kept or not n.startswith("_")}
        is_record = dataclasses.is_dataclass(value) or kind.__name__.endswith("Namespace")
        is_record |= hasattr(kind, "model_dump") or hasattr(kind, "__attrs_attrs__")
        return public if is_record else _settings(public)

    def _find_members(self, kind: type) -> list[tuple[str, Any]]:
        """Its slots and cached properties, and the user's methods that change something."""
        return [
            (name, member if isinstance(member, cached_property) else _function_of(member))
            for base in kind.__mro__
            for name, member in vars(base).items()
            if (inspect.ismemberdescriptor(member) and not name.startswith("__"))
            or isinstance(member, cached_property)
            or (name not in _BUILDERS and self._changed_by(_function_of(member)))
        ]

    def _changed_by(self, function: object) -> list[Sequence[object]]:
        if type(function) is not FunctionType:
            return []
        if function not in self._paths:
            is_own = self._is_own(function.__code__.co_filename, function.__module__)
            definition = syntax.read_definition(function.__code__)[0] if is_own else None
            self._paths[function] = list(syntax.changed_paths(definition)) if definition else []
        return self._paths[function]

    def _note_changes(self, function: Any, scope: Fields, method: str | None = None) -> None:
        for root, *steps in self._changed_by(function):
            if not steps:
                owner = _cells(function).get(str(root), function.__globals__)
                self._changes.append((None, (id(owner), root)))
            elif root in scope and (place := _place(scope[str(root)], steps)):
                self._changes.append((method, place))

    def _owns(self, module: ModuleType | None) -> bool:
        if module is None or module.__name__ == "__main__":
            return True
        return self._is_own(_location(vars(module)), module.__name__)

    def _is_own(self, file: str, module: str | None) -> bool:
        return is_own_file(file) or str(module).partition(".")[0] in self._packages


def _place(owner: Any, steps: list[object]) -> tuple[int, object] | None:
    """The owner and the name that a path of attributes and keys ends in."""
    for step in steps[:-1]:
        if step is ... or owner is None:
            break
        is_mapping = isinstance(owner, _MAPPINGS)
        if is_mapping and step not in owner:
            return id(owner), step
        owner = owner[step] if is_mapping else getattr(owner, str(step), None)
    else:
        step = steps[-1]
    owner = vars(owner) if isinstance(owner, ModuleType) else owner
    return None if owner is None else (id(owner), step)


def _settings(fields: Fields) -> Fields:
    """A library keeps its stores and caches in dicts of containers, which are left out."""

    def is_store(value: object) -> bool:
        return isinstance(value, dict) and all(isinstance(v, _CONTAINERS) for v in value.values())

    return {name: value for name, value in fields.items() if not is_store(value)}


def _cells(function: FunctionType) -> Fields:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def _defaults(function: FunctionType) -> Fields:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    last = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    return dict(last) | (function.__kwdefaults__ or {})


def _globals(function: FunctionType) -> Fields:
    steps = (
        s for code in syntax.nested_code(function.__code__) for s in dis.get_instructions(code)
    )
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    known = function.__globals__
    return {name: known[name] for name in sorted(names) if name in known and name[:2] != "__"}


def _function_of(member: Any) -> Any:
    if isinstance(member, staticmethod | classmethod):
        return member.__func__
    if isinstance(member, cached_property):
        return member.func
    return member.fget if isinstance(member, property) else member


def is_own_file(file: str) -> bool:
    is_installed = "site-packages" in file or "dist-packages" in file
    return bool(file) and not is_installed and not file.startswith((_OURS, *_STANDARD))


def _location(module: Fields) -> str:
    return str(module.get("__file__") or next(iter(module.get("__path__", ())), ""))


def _origin(name: str) -> str:
    spec: Any = find_spec(name)
    return str(
        spec.origin if spec.has_location else [*(spec.submodule_search_locations or ()), ""][0]
    )


def _is_routine(value: object) -> bool:
    return inspect.isroutine(value) or isinstance(value, partial)


def _package(function: object) -> str:
    name = str(getattr(function, "__module__", "")).partition(".")[0]
    return "" if name == "gradewell" or name in sys.stdlib_module_names else name


def _name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}.{kind.__qualname__}"


def _folder() -> str:
    return str(Path.cwd()) + os.sep


def _first(pair: tuple[str, object]) -> str:
    return pair[0]
