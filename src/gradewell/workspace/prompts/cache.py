"""Keeps loaded prompts in memory and on disk, so that an app outlives the server that has them."""

import logging
import os
import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gradewell.files.writing import replacing
from gradewell.records.errors import BadInput, StoreError, describe
from gradewell.records.prompt import PromptVersion
from gradewell.records.values import fingerprint, json_bytes, loads

FOLDER_SETTING = "GRADEWELL_PROMPT_CACHE"

_WAIT_WITH_COPY = 0.25
"""Seconds to wait for a newer answer. The request goes on after that, for a later load."""
_WAIT_AT_START = 1.5
"""The same for a copy from disk, which may be much older."""

Fetch = Callable[[], PromptVersion]
Key = tuple[str, str, str]
"""The server's address, the prompt's name, and a version or label."""


@dataclass
class _Entry:
    key: Key
    copy: PromptVersion | None
    request: "Future[PromptVersion] | None" = None
    asked_at: float = 0.0
    has_warned: bool = False


_entries: dict[Key, _Entry] = {}
_slow: set[str] = set()
"""The servers that nothing waits for, until one of their answers is quick again."""


def cached(key: Key, fetch: Fetch, max_age: float, timeout: float) -> PromptVersion:
    """The version. The server is asked if that was last done over `max_age` seconds ago."""
    entry = _entries.get(key) or _entries.setdefault(key, _Entry(key, _read(key)))
    request, age = entry.request, time.monotonic() - entry.asked_at
    is_first = request is None
    if request is None or age >= (timeout if not request.done() else max_age if entry.copy else 0):
        if request is not None and not request.done():
            _warn(entry, f"{key[0]} does not answer.")
        request = entry.request = Future()
        entry.asked_at, age = time.monotonic(), 0.0
        # A thread, since a client's timeout does not cover DNS or a reply that only trickles.
        threading.Thread(target=_ask, args=(entry, request, fetch), daemon=True).start()
    if entry.copy is None:
        try:
            return request.result(timeout - age)
        except TimeoutError:
            raise StoreError(
                f"{key[0]} did not answer in {timeout:g} seconds, and this machine has no copy of "
                f"`{key[1]}@{key[2]}`."
            ) from None
    if key[0] not in _slow and not request.done():
        patience = min(_WAIT_AT_START if is_first else _WAIT_WITH_COPY, timeout)
        if wait([request], patience).not_done:
            _slow.add(key[0])
    return entry.copy


def forget(address: str, name: str) -> None:
    """Drop the copies of a prompt that this process has just changed."""
    for key in [key for key in tuple(_entries) if key[:2] == (address, name)]:
        _entries.pop(key, None)
    shutil.rmtree(_path((address, name, "")).parent, ignore_errors=True)


def _ask(entry: _Entry, request: "Future[PromptVersion]", fetch: Fetch) -> None:
    started = time.monotonic()
    try:
        found = fetch()
    except Exception as error:
        _warn(entry, describe(error))
        request.set_exception(error)
        return
    if time.monotonic() - started < _WAIT_WITH_COPY:
        _slow.discard(entry.key[0])
    if entry.request is request:  # a late answer must not replace a newer one
        is_new, entry.copy = found != entry.copy, found
        if is_new or not _path(entry.key).exists():
            _write(entry.key, found)
        entry.has_warned = False
    request.set_result(found)


def _warn(entry: _Entry, cause: str) -> None:
    if not entry.has_warned and entry.copy is not None:
        entry.has_warned = True
        logging.getLogger("gradewell").warning(
            "Using the cached prompt %s for now. %s", entry.copy.reference, cause
        )


def _path(key: Key) -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folder = os.environ.get(FOLDER_SETTING) or f"{caches}/gradewell/prompts"
    # Unlike Path's, this one does not raise for a user with no home.
    home = os.path.expanduser(folder)  # noqa: PTH111
    return Path(home, fingerprint(key[:2]), f"{fingerprint(key[2])}.json")


def _read(key: Key) -> PromptVersion | None:
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):  # absent or damaged
        return PromptVersion.from_dict(loads(_path(key).read_bytes()))
    return None


def _write(key: Key, version: PromptVersion) -> None:
    path = _path(key)
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(json_bytes(version.as_dict()))
    except (OSError, BadInput) as error:
        logging.getLogger("gradewell").warning(
            "The prompt %s is cached in memory only. Set %s to a folder that can be written. (%s)",
            *(version.reference, FOLDER_SETTING, describe(error)),
        )
