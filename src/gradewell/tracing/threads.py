"""Propagates a trial's context into the threads that its target uses."""

import functools
from collections.abc import Callable
from typing import Any

from gradewell.tracing.environment import EnvironmentHandle, current_environment
from gradewell.tracing.interceptors import untraced
from gradewell.tracing.patching import Hook, Patches
from gradewell.tracing.recording import Position, active, position


def _hook_pools(pools: Any, patches: Patches) -> None:
    _hook_submitting(pools.ThreadPoolExecutor, "submit", patches)


def _hook_older_pools(pools: Any, patches: Patches) -> None:
    for method in ("apply_async", "_map_async", "imap", "imap_unordered"):
        _hook_submitting(pools.ThreadPool, method, patches)


def _hook_submitting(kind: type, method: str, patches: Patches) -> None:
    original = getattr(kind, method)

    @functools.wraps(original)
    def submit(pool: Any, /, *args: Any, **kwargs: Any) -> Any:
        recording, environment = active(), current_environment.get()
        # An evaluator's job is marked too, so that its model calls are not taken for strays.
        if recording is None and environment is None and untraced.get() is None:
            return original(pool, *args, **kwargs)
        function, args = (args[0], args[1:]) if args else (kwargs.pop("func"), args)
        place = recording.inside(recording.innermost()) if recording else None
        job = functools.partial(_run_at, place, environment, function)
        # The job belongs to this trial. A worker thread that the pool starts for it does not.
        return _run_at(None, None, original, pool, job, *args, **kwargs)

    patches.replace(kind, method, submit)


def _hook_threads(threading: Any, patches: Patches) -> None:
    original = threading.Thread.start

    @functools.wraps(original)
    def start(thread: Any) -> None:
        recording, environment = active(), current_environment.get()
        if recording is not None or environment is not None:
            place = recording.adopt(thread) if recording else None
            thread.run = functools.partial(_run_at, place, environment, thread.run)
        original(thread)

    patches.replace(threading.Thread, "start", start)


def _run_at(
    place: Position | None,
    environment: EnvironmentHandle | None,
    function: Callable[..., Any],
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    outside = position.set(place), current_environment.set(environment)
    try:
        return function(*args, **kwargs)
    finally:
        position.reset(outside[0])
        current_environment.reset(outside[1])


HOOKS = {
    "threading": Hook(_hook_threads, "a target's own threads are not traced"),
    "concurrent.futures.thread": Hook(_hook_pools, "jobs in thread pools are not traced"),
    "multiprocessing.pool": Hook(_hook_older_pools, "jobs in a ThreadPool are not traced"),
}
