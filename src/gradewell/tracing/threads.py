"""Propagates a trial's context into the threads that its target uses."""

import functools
from collections.abc import Callable
from typing import Any

from gradewell.tracing.patching import Hook, Patches
from gradewell.tracing.recording import Position, active, position


def _hook_pools(pools: Any, patches: Patches) -> None:
    original = pools.ThreadPoolExecutor.submit

    @functools.wraps(original)
    def submit(pool: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (recording := active()) is None:
            return original(pool, function, *args, **kwargs)
        job = functools.partial(_run_at, recording.inside(recording.innermost()), function)
        # The job belongs to this trial. A worker thread that the pool starts for it does not.
        return _run_at(None, original, pool, job, *args, **kwargs)

    patches.replace(pools.ThreadPoolExecutor, "submit", submit)


def _hook_threads(threading: Any, patches: Patches) -> None:
    original = threading.Thread.start

    @functools.wraps(original)
    def start(thread: Any) -> None:
        if (recording := active()) is not None:
            thread.run = functools.partial(_run_at, recording.adopt(thread), thread.run)
        original(thread)

    patches.replace(threading.Thread, "start", start)


def _run_at(
    place: Position | None,
    function: Callable[..., Any],
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    token = position.set(place)
    try:
        return function(*args, **kwargs)
    finally:
        position.reset(token)


HOOKS = {
    "threading": Hook(_hook_threads, "a target's own threads are not traced"),
    "concurrent.futures.thread": Hook(_hook_pools, "jobs in thread pools are not traced"),
}
