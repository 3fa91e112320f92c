"""Enables span capture for the length of a run."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from gradewell.tracing import threads
from gradewell.tracing.patching import Hook, Patches
from gradewell.tracing.recording import active, position

_lock = threading.RLock()
_patches = Patches()
_runs = 0


@contextmanager
def instrumented(*, printing: bool = True) -> Iterator[None]:
    """Sends spans and printed text to the active recording. Runs may nest and overlap."""
    global _runs
    try:
        with _lock:
            _runs += 1
            if _runs == 1:
                _patches.when_imported(_HOOKS)
            for name in ("stdout", "stderr") if printing else ():
                stream = getattr(sys, name)
                if stream is not None and not isinstance(stream, _Routed):
                    _patches.replace(sys, name, _Routed(stream))
        yield
    finally:
        with _lock:
            _runs -= 1
            if not _runs:
                _patches.undo()


class _Routed:
    """A standard stream that keeps what a trial writes with that trial."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> Any:
        here = position.get()
        if here is None or not isinstance(text, str):
            return self._stream.write(text)
        if not here[0].closed:
            here[0].write(text)
        elif self is sys.stdout and sys.stderr is not None:
            # Code that outlived its trial must not write into a command's JSON.
            sys.stderr.write(text)
        else:
            self._stream.write(text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)


class _HandlerOfTrial:
    """Stands in for a context variable, so that a trial pays nothing until LangChain reads it."""

    def get(self) -> object:
        if (recording := active()) is None:
            return None
        from gradewell.integrations.langchain.tracer import handler_of

        return handler_of(recording)


_handler_of_trial = _HandlerOfTrial()
_registered_with: set[object] = set()


def _hook_langchain(context: Any, patches: Patches) -> None:
    if context not in _registered_with:  # LangChain has no way to unregister
        _registered_with.add(context)
        context.register_configure_hook(_handler_of_trial, inheritable=True)


def _holds_back_upload() -> bool:
    asked = os.environ.get("GRADEWELL_LANGSMITH_UPLOAD", "").lower() in ("1", "true")
    return _runs > 0 and not asked


def _hook_langsmith(utils: Any, patches: Patches) -> None:
    """Covers the whole process, since judges carry the trials' text too."""
    is_enabled = utils.tracing_is_enabled

    def tracing_is_enabled(ctx: Any = None) -> Any:
        if not _holds_back_upload():
            return is_enabled(ctx)
        from langsmith.run_helpers import get_tracing_context

        return (ctx or get_tracing_context())["enabled"] or False

    patches.replace(utils, "tracing_is_enabled", tracing_is_enabled)


def _hook_callback_manager(manager: Any, patches: Patches) -> None:
    """LangChain raises when it finds the old `LANGCHAIN_TRACING` set and the upload off."""
    is_set = manager.env_var_is_set

    def env_var_is_set(name: str) -> Any:
        return False if name == "LANGCHAIN_TRACING" and _holds_back_upload() else is_set(name)

    patches.replace(manager, "env_var_is_set", env_var_is_set)


def _hook_otel_api(api: Any, patches: Patches) -> None:
    from gradewell.integrations.opentelemetry import hook_api

    hook_api(api, patches)


def _hook_otel_sdk(sdk: Any, patches: Patches) -> None:
    from gradewell.integrations.opentelemetry import hook_sdk

    hook_sdk(sdk, patches)


_HOOKS: dict[str, Hook] = {
    "threading": threads.hook_threads,
    "concurrent.futures.thread": threads.hook_pools,
    "langchain_core.tracers.context": _hook_langchain,
    "langchain_core.callbacks.manager": _hook_callback_manager,
    "langsmith.utils": _hook_langsmith,
    "opentelemetry.trace": _hook_otel_api,
    "opentelemetry.sdk.trace": _hook_otel_sdk,
}
