"""Attaches the tracer to LangChain, and turns off LangSmith's upload during a run."""

import os
from typing import Any

from gradewell.tracing.patching import Hook, Patches
from gradewell.tracing.recording import active


class _TrialHandler:
    """Acts as the context variable from which LangChain takes a handler for each run."""

    def get(self) -> object:
        if (recording := active()) is None:
            return None
        if recorder := recording.tracers.get("langchain"):
            return recorder
        from gradewell.integrations.langchain.tracer import LangChainRecorder

        return recording.tracers.setdefault("langchain", LangChainRecorder(recording))


_registered_with: set[object] = set()


def _register_handler(context: Any, patches: Patches) -> None:
    if context not in _registered_with:  # LangChain has no way to unregister
        _registered_with.add(context)
        context.register_configure_hook(_TrialHandler(), inheritable=True)


def _blocks_upload(patches: Patches) -> bool:
    asked = os.environ.get("GRADEWELL_LANGSMITH_UPLOAD", "").lower() in ("1", "true")
    return patches.is_applied and not asked


def _block_upload(utils: Any, patches: Patches) -> None:
    """For the whole process, since a judge's prompt holds the trials' text too."""
    is_enabled = utils.tracing_is_enabled

    def tracing_is_enabled(ctx: Any = None) -> Any:
        if not _blocks_upload(patches):
            return is_enabled(ctx)
        from langsmith.run_helpers import get_tracing_context

        return (ctx or get_tracing_context())["enabled"] or False

    patches.replace(utils, "tracing_is_enabled", tracing_is_enabled)


def _hide_old_switch(manager: Any, patches: Patches) -> None:
    """LangChain raises if the old `LANGCHAIN_TRACING` is set and the upload is off."""
    is_set = manager.env_var_is_set

    def env_var_is_set(name: str) -> Any:
        return False if name == "LANGCHAIN_TRACING" and _blocks_upload(patches) else is_set(name)

    patches.replace(manager, "env_var_is_set", env_var_is_set)


HOOKS = {
    "langchain_core.tracers.context": Hook(_register_handler, "its runs are not traced"),
    "langchain_core.callbacks.manager": Hook(_hide_old_switch, "LANGCHAIN_TRACING must be unset"),
    "langsmith.utils": Hook(_block_upload, "trials are uploaded if LANGSMITH_TRACING is set"),
}
