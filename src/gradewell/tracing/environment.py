"""`gw.environment()`: the environment of the trial that the calling code belongs to."""

from contextvars import ContextVar
from typing import Any, Protocol

from gradewell.records.errors import BadInput

_REQUIRED: Any = object()


class EnvironmentHandle(Protocol):
    value: Any
    is_open: bool


current_environment: ContextVar[EnvironmentHandle | None] = ContextVar("environment", default=None)
"""Also set for code that is not traced: expected actions, a simulated user and evaluators."""


def environment(default: Any = _REQUIRED) -> Any:
    """The environment of the running trial, from any of its threads or tasks.

    Where there is none, as in production, it returns `default` if one is given.
    """
    if (handle := current_environment.get()) is None:
        if default is _REQUIRED:
            raise BadInput(
                "gw.environment() was called, but there is no environment here. Run with "
                "--environment, and call it from a thread or task that the trial started."
            )
        return default
    # Not the default: a tool that outlived its trial must not reach the real service.
    if not handle.is_open:
        raise RuntimeError("This trial's environment is not set up yet, or is torn down already.")
    return handle.value
