"""Turns on the capture of spans and printed text for the length of a run."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gradewell.integrations import hub_prompts, opentelemetry, traceable
from gradewell.integrations.agents import openai_agents
from gradewell.integrations.langchain import hooks as langchain
from gradewell.integrations.model_calls import hook as model_calls
from gradewell.tracing import threads
from gradewell.tracing.patching import Patches
from gradewell.tracing.printing import route_printing

_HOOKS = (
    threads.HOOKS
    | langchain.HOOKS
    | opentelemetry.HOOKS
    | model_calls.HOOKS
    | traceable.HOOKS
    | hub_prompts.HOOKS
    | openai_agents.HOOKS
)
"""By the module that each one patches. None imports its library until the user's code does."""

_lock = threading.RLock()
_patches = Patches()
_runs = 0


@contextmanager
def instrumented(*, printing: bool = True) -> Iterator[None]:
    """Send spans and printed text to the active recording. Runs may nest and overlap."""
    global _runs
    try:
        with _lock:
            _runs += 1
            if _runs == 1:
                _patches.when_imported(_HOOKS)
            if printing:
                route_printing(_patches)
        yield
    finally:
        with _lock:
            _runs -= 1
            if not _runs:
                _patches.undo()
