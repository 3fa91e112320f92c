"""Sets a trial up and tears it down. A run, its workers and pytest all do so here."""

import time
from collections.abc import Callable
from time import monotonic
from typing import Any

from gradewell.analysis.measures import measure
from gradewell.engine.rate_limit_hook import PacedRecording
from gradewell.engine.timing.clock import Clock
from gradewell.records.errors import BadInput, RateLimitedError
from gradewell.records.example import Example
from gradewell.records.ids import new_id
from gradewell.records.span import Span
from gradewell.records.trial import Status, Trial
from gradewell.records.values import Fields
from gradewell.tracing.strays import strays
from gradewell.wire.hooked_calls import with_calls_folded
from gradewell.wire.prompt_names import OURS
from gradewell.wire.trace import STRAY_CALLS, UNTRACED, is_hooked

OVERLOADED = "overloaded"

_WORTH_NOTING_SECONDS = 0.1


class TrialScope:
    """A context manager around the code under test.

    That code, with its tasks and threads, finds the trial through `recording.activate()`. So
    whatever a hook or a tool needs during the trial belongs on the recording.
    """

    __slots__ = ("_end", "_start", "_waited", "clock", "id", "metadata", "name", "recording")

    def __init__(self, name: str, metadata: Fields | None, max_steps: int | None = None) -> None:
        """`name` and `metadata` are those of the root span."""
        self.id, self.name, self.metadata = new_id(), name, metadata
        self.recording = PacedRecording(self.id, self.id, max_steps)
        self.clock = self.recording.clock = Clock()
        self._start = time.time()
        self._end: float | None = self._start
        self._waited = 0.0

    def __enter__(self) -> None:
        self._start, self._end = time.time(), None
        self.clock.start = self.clock.ran_until = monotonic()

    def __exit__(self, *ending: object) -> None:
        end = self._end = self._start + (monotonic() - self.clock.start)
        self.recording.was_cut_short = ending[0] is not None
        self.recording.close(end)
        if self.clock.waits:
            # The whole trace moves to the trial's own clock, so that all its figures agree.
            own_time = self._own_time()
            for span in self.recording.spans:
                span.start = own_time(span.start)
                span.end = span.end and own_time(span.end)
                span.first_token = span.first_token and own_time(span.first_token)
            self._end = own_time(end)
            self._waited = end - self._end

    def _own_time(self) -> Callable[[float], float]:
        """Converts a moment of the wall clock, by leaving out the waits that came before it."""
        start, offset, at = self._start, self.clock.start - self._start, self.clock.reader()
        return lambda moment: start + at(moment + offset)

    def trial(
        self,
        example: Example,
        repetition: int,
        outputs: Fields | None,
        first_token: float | None = None,
    ) -> Trial:
        """The trial as it stands now."""
        had_strays = strays.came_since(self.clock.start)  # first, since it may drop spans
        end = self._end or self._own_time()(time.time())
        root = Span(self.id, self.id, None, self.name, "chain", self._start, end, example.inputs)
        root.outputs, root.thread_id, root.metadata = outputs, self.id, self.metadata
        if self.metadata and not self.recording.spans and self.metadata.keys() == {UNTRACED}:
            root.metadata = None  # nothing at all was seen, so the names would add nothing
        root.first_token = first_token and self._own_time()(first_token)
        if self._waited > _WORTH_NOTING_SECONDS:
            root.metadata = (root.metadata or {}) | {"seconds_waited": round(self._waited, 3)}
        if filled := self.recording.filled_prompts:
            named = [each.reference for each in filled.values()]
            root.metadata = (root.metadata or {}) | {OURS: named if named[1:] else named[0]}
        spans = [root, *self.recording.spans]
        spans = with_calls_folded(spans) if len(spans) > 2 else spans
        trial = Trial(self.id, example, repetition, Status.DONE, outputs, measure(spans))
        trial.spans, trial.printed = spans, self.recording.printed
        if had_strays and not _reports_unhooked_calls(trial):
            root.metadata = (root.metadata or {}) | {STRAY_CALLS: True}
            trial.measures.unpriced_calls += 1
        return trial

    def outputs_of(self, result: Any) -> Fields:
        """A target's result as plain fields. A LangGraph `Command` stands for its update."""
        if type(result).__name__ == "Command" and hasattr(result, "update"):
            result = result.update or {}
        return self.recording.outputs(result)


def _reports_unhooked_calls(trial: Trial) -> bool:
    """Whether the agent itself gives the tokens of the calls that it hands to a worker."""
    hooked = (span.usage for span in trial.spans if is_hooked(span) and span.usage)
    return trial.measures.tokens > sum(each.input_tokens + each.output_tokens for each in hooked)


def error_kind_of(fault: RateLimitedError | BadInput) -> str:
    """For a provider's refusal, which leaves a trial missing."""
    return OVERLOADED if isinstance(fault, RateLimitedError) else "denied"
