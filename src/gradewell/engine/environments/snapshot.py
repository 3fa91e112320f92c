"""Copies an environment's state as plain values."""

import asyncio
import enum
import inspect
import logging
import sqlite3
import sys
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

import orjson

from gradewell.engine.environments.sqlite import tables_of
from gradewell.records.errors import GradewellError
from gradewell.records.identity import is_own_file
from gradewell.records.values import MAX_DEPTH, Fields, as_text, canonical, plain

MOST_PARTS = 1_000_000
"""The most objects to copy. A shared object counts once for each path to it."""

_QUICK_LEVELS = 2
"""A table that is plain JSON already needs no walk. Deeper tries would read it again and again."""
_JSON = frozenset((str, int, float, bool, type(None)))
_VALUES = (str, int, float, bytes, bytearray, date, time, timedelta, enum.Enum, PurePath, UUID)
_NOT_STATE = (type(threading.Lock()), type(threading.RLock()), asyncio.Lock, logging.Logger, type)


class UnreadableState(GradewellError):
    """A part of the state can't be seen, so a change in it would be missed."""

    def __init__(self, why: str) -> None:
        super().__init__(
            f"The environment's state is unknown: {why}. Give the environment a `state()` method "
            "that returns dicts, lists and plain values."
        )


def snapshot(state: object, *, is_chosen: bool) -> Any:
    """`is_chosen` says that `state()` returned it. Else it is the environment itself."""
    copy = plain(_StateCopier().copy(state, ()))
    # A path, or an object with no fields, stands for something that is kept elsewhere.
    is_container = isinstance(state, Mapping | list | set | sqlite3.Connection)
    has_fields = isinstance(copy, dict | list) and bool(copy)
    if copy is None or not (is_chosen or is_container or has_fields):
        raise UnreadableState(f"a {type(state).__name__} shows no data")
    return copy


class _StateCopier:
    def __init__(self) -> None:
        self._room = MOST_PARTS
        self._ancestors: set[int] = set()

    def copy(self, value: Any, path: tuple[object, ...]) -> Any:
        if type(value) in _JSON or isinstance(value, _VALUES):
            return value
        if isinstance(value, Decimal):
            return float(value)
        if len(path) <= _QUICK_LEVELS and type(value) in (dict, list) and _is_json(value):
            return value
        if id(value) in self._ancestors:
            return "<cycle>"
        self._room -= 1
        if self._room < 0 or len(path) >= MAX_DEPTH:
            raise UnreadableState(f"it has over {MOST_PARTS:,} parts or {MAX_DEPTH} levels")
        self._ancestors.add(id(value))
        copy = self._parts(value, path)
        self._ancestors.remove(id(value))
        return copy

    def _parts(self, value: Any, path: tuple[object, ...]) -> Any:
        if isinstance(value, Mapping):
            return {
                name if type(name) is str else as_text(plain(name)): self.copy(item, (*path, name))
                for name, item in list(value.items())
                if type(item) in _JSON or not _is_no_state(item)
            }
        if isinstance(value, sqlite3.Row):
            return dict(value)
        if isinstance(value, list | tuple | deque | set | frozenset):
            items = [self.copy(item, (*path, index)) for index, item in enumerate(list(value))]
            is_set = isinstance(value, set | frozenset)
            return sorted(plain(items), key=canonical) if is_set else items
        if isinstance(value, sqlite3.Connection):
            return tables_of(value)
        if hasattr(type(value), "tolist"):
            return self.copy(value.tolist(), path)
        if (fields := _fields_of(value)) is None:
            where = f"`{'.'.join(map(str, path))}`" if path else "it"
            raise UnreadableState(f"{where} is a {type(value).__name__}, which can't be read")
        return self._parts(fields, path)


def _is_json(value: object) -> bool:
    try:
        orjson.dumps(
            value, option=orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_SUBCLASS
        )
    except TypeError:
        return False
    return True


def _is_no_state(value: object) -> bool:
    return isinstance(value, _NOT_STATE) or inspect.isroutine(value)


def _fields_of(value: Any) -> Fields | None:
    """None for a library's object, such as a client, whose data may be anywhere."""
    kind = type(value)
    if hasattr(kind, "model_dump"):
        return dict(value)
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    is_record = kind is SimpleNamespace or hasattr(kind, "__dataclass_fields__")
    is_own = is_own_file(file) if file else hasattr(value, "__dict__")
    if not (is_record or is_own):
        return None
    fields = dict(getattr(value, "__dict__", {}))
    for name, member in inspect.getmembers_static(kind, inspect.ismemberdescriptor):
        if not name.startswith("__"):
            with suppress(AttributeError):  # a slot that is not set
                fields[name] = member.__get__(value)
    return fields
