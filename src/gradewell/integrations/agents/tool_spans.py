"""Spans for the tools of frameworks that emit none. A tool's result may never reach a model."""

from gradewell.records.span import Span
from gradewell.tracing.recording import active, guarded
from gradewell.wire.framework_tools import is_failure
from gradewell.wire.messages import as_arguments
from gradewell.wire.trace import CALL_ID, INTERRUPTED, SEEN_BY

_WAITS = ("ApprovalRequired", "CallDeferred")
"""Pydantic AI's tools raise these to stop for a person."""


@guarded
def start_tool(name: str, call_id: str, arguments: object) -> Span | None:
    recording = active()
    if recording and (span := recording.open(name, "tool", recording.innermost())):
        span.inputs = recording.snapshots.fields(as_arguments(arguments), "input")
        span.metadata = {SEEN_BY: "agent target", CALL_ID: call_id}
        return span
    return None


@guarded
def end_tool(span: Span | None, result: object, error: BaseException | None = None) -> None:
    if span is None or (recording := active()) is None:
        return
    if type(error).__name__ in _WAITS:
        span.metadata = {**(span.metadata or {}), INTERRUPTED: True}
        recording.finish(span)
    elif recording.finish(span, error) and error is None:
        span.outputs = recording.snapshots.fields(result, "output")
        if isinstance(result, str) and is_failure(result):
            span.error = result
