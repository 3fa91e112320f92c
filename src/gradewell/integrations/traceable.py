"""Records the runs of LangSmith's `@traceable`, `trace` and client wrappers, with no upload."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast, get_args

from gradewell.records.span import Span, SpanKind
from gradewell.tracing.patching import Hook, Patches
from gradewell.tracing.recording import Recording, active, guarded
from gradewell.wire.shapes import text_of
from gradewell.wire.trace import CALL_ID, IS_TARGET, SEEN_BY
from gradewell.wire.usage import read_usage, response_info

_NAME = "langsmith"


class _NoUpload:
    """LangSmith's switch inside a run that exists only for a trial.

    Unset, it would upload whatever runs inside a run. False would look like the user's own choice.
    """

    def __bool__(self) -> bool:
        return False


_NO_UPLOAD = _NoUpload()


class _RunRecorder:
    def __init__(self, recording: Recording, helpers: Any) -> None:
        self._recording, self._helpers = recording, helpers
        self._spans: dict[object, Span] = {}

    def current_span(self) -> Span | None:
        return self._spans.get(getattr(self._helpers.get_current_run_tree(), "id", None))

    @guarded
    def start(self, run: Any, function: object = None) -> None:
        recording = self._recording
        kind: SpanKind = run.run_type if run.run_type in get_args(SpanKind) else "chain"
        parent = recording.innermost(self._spans.get(run.parent_run_id))
        if span := recording.open(str(run.name), kind, parent):
            self._spans[run.id], span.metadata = span, {SEEN_BY: _NAME}
            if (
                function
                and function is getattr(recording.target, "__wrapped__", None)
                and not parent
            ):
                span.metadata[IS_TARGET] = True
            span.inputs = recording.snapshots.fields(run.inputs, "input")

    @guarded
    def end(self, run: Any, error: BaseException | None) -> None:
        span, copy = self._spans.get(run.id), self._recording.snapshots.fields
        if span is None or not self._recording.finish(span, error):
            return
        if error is None:
            span.outputs, span.error = copy(run.outputs or {}, "output"), run.error
        given = copy(run.metadata, "metadata") | ({"tags": run.tags} if run.tags else {})
        own = {name: given[name] for name in given if not name.startswith("ls_")}
        span.metadata = own | (span.metadata or {})
        if span.kind in ("llm", "embedding"):
            info = response_info(span.outputs or {})
            span.usage = info.usage or read_usage(given.get("usage_metadata"), includes_cache=True)
            named = text_of(given, "ls_model_name") or text_of(span.inputs or {}, "model")
            span.model, span.provider = info.model or named, text_of(given, "ls_provider")
            if info.response_id:
                span.metadata[CALL_ID] = info.response_id


def _hook_runs(helpers: Any, patches: Patches) -> None:
    switch = helpers._context._TRACING_ENABLED
    set_up, end = helpers._setup_run, helpers._container_end
    enter, leave = helpers.trace._setup, helpers.trace._teardown
    otel_context = helpers._maybe_create_otel_context

    def recorder() -> _RunRecorder | None:
        if (recording := active()) is None or switch.get() is False:
            return None
        known = recording.tracers.get(_NAME)
        made = known or recording.tracers.setdefault(_NAME, _RunRecorder(recording, helpers))
        return cast(_RunRecorder, made)

    @contextmanager
    def switched_on() -> Iterator[Any]:
        """Have LangSmith make a run. Gives the value for the switch inside that run."""
        before, is_on = switch.get(), helpers.utils.tracing_is_enabled()
        switch.set(before if is_on else "local")
        try:
            yield before if is_on else _NO_UPLOAD
        finally:
            switch.set(before)

    @functools.wraps(set_up)
    def set_up_run(func: Any, *arguments: Any, **options: Any) -> Any:
        if (runs := recorder()) is None:
            return set_up(func, *arguments, **options)
        with switched_on() as inside:
            container = set_up(func, *arguments, **options)
        container["context"].run(switch.set, inside)
        if container["new_run"] is not None:
            runs.start(container["new_run"], func)
        return container

    @functools.wraps(end)
    def end_run(container: Any, outputs: Any = None, error: Any = None) -> None:
        try:
            end(container, outputs, error)
        finally:
            if (runs := recorder()) and container.get("new_run"):
                runs.end(container["new_run"], error)

    @functools.wraps(enter)
    def enter_block(block: Any) -> Any:
        if (runs := recorder()) is None:
            return enter(block)
        with switched_on() as inside:
            run = enter(block)
        block.old_ctx["enabled"] = switch.get()
        block._untraced |= inside is _NO_UPLOAD
        switch.set(inside)
        runs.start(run)
        return run

    @functools.wraps(leave)
    def leave_block(block: Any, exc_type: Any, exc_value: Any, traceback: Any) -> None:
        if (runs := recorder()) and block.new_run:
            runs.end(block.new_run, exc_value)
        leave(block, exc_type, exc_value, traceback)

    @functools.wraps(otel_context)
    def otel_context_if_on(run_tree: Any) -> Any:
        """The original makes a client, which calls LangSmith's server as it starts."""
        is_only_ours = active() is not None and not helpers.utils.tracing_is_enabled()
        return None if is_only_ours else otel_context(run_tree)

    patches.replace(helpers, "_maybe_create_otel_context", otel_context_if_on)
    patches.replace(helpers, "_setup_run", set_up_run)
    patches.replace(helpers, "_container_end", end_run)
    patches.replace(helpers.trace, "_setup", enter_block)
    patches.replace(helpers.trace, "_teardown", leave_block)


HOOKS = {"langsmith.run_helpers": Hook(_hook_runs, "`@traceable` functions are not recorded")}
