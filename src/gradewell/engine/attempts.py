"""Calls the target once on one example in this process, and records the trial."""

import contextvars
import time
import traceback
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gradewell.analysis.measures import measure
from gradewell.engine.conversations.turns import (
    TURNS,
    Turn,
    inputs_of,
    replies_of,
    turn_name,
    turns_to_play,
)
from gradewell.engine.file_reads import News
from gradewell.engine.misnamed_fields import MisnamedField, misnamed_field, unfilled_state
from gradewell.engine.rate_limit_hook import PacedRecording, Pacer
from gradewell.engine.settings import DEFAULT_TRACED_CALLS
from gradewell.engine.supervision import Supervisor, TimedOut
from gradewell.engine.targets import LoadedTarget
from gradewell.engine.timing.clock import Clock
from gradewell.integrations.target import Conversation, Paused
from gradewell.integrations.traced_tools import traced_by
from gradewell.models.errors import classify
from gradewell.records.errors import BadInput, RateLimitedError, describe
from gradewell.records.example import Example
from gradewell.records.ids import new_id
from gradewell.records.secrets import redact
from gradewell.records.span import Span
from gradewell.records.trial import Status, Trial
from gradewell.records.values import Fields, as_fields, storable
from gradewell.tracing.recording import Recording, TooManySteps

AttemptError = RateLimitedError | BadInput | MisnamedField


@dataclass(slots=True)
class Attempt:
    trial: Trial
    fault: AttemptError | None = None
    """What is behind its error, if that may concern other trials too."""
    refusals: Sequence[Span] = ()
    """A root span for each request that was refused and sent again."""
    files: News | None = None
    secrets: dict[str, str] | None = None
    """From a worker: its own credentials that the trial holds, for the store to hide."""


_FRAMES_KEPT = 12
_WORTH_NOTING_SECONDS = 0.1
_ENGINE = str(Path(__file__).parent)
_KINDS = {
    TimedOut.__name__: "timeout",
    TooManySteps.__name__: "too many steps",
    "GraphRecursionError": "too many steps",
}


class TargetCaller:
    def __init__(
        self, target: LoadedTarget, supervisor: Supervisor, pacer: Pacer, max_steps: int | None
    ) -> None:
        self._target = target
        self._files = target.files
        self._traced = traced_by(target.loaded)
        self._pacer = pacer
        self._supervisor = supervisor
        self._max_steps = max_steps

    async def attempt(self, example: Example, repetition: int) -> Attempt:
        identity, max_steps = new_id(), self._max_steps
        target = self._target
        recording = PacedRecording(identity, identity, max_steps or DEFAULT_TRACED_CALLS)
        context = contextvars.copy_context()
        context.run(recording.activate)
        conversation = Conversation(identity, self._supervisor.threads.call, max_steps)
        if target.adapter.can_pause:
            conversation.replies = replies_of(example, target)
        inputs = inputs_of(example, target)
        work: Coroutine[Any, Any, object]
        if TURNS in inputs and (turns := turns_to_play(example, target)):
            work = self._play(turns, conversation, recording)
        else:
            work = target.call(inputs, conversation)
        result, error = None, None
        start, clock = time.time(), Clock()
        recording.pacer, recording.clock, recording.files = self._pacer, clock, self._files
        try:
            result = await self._supervisor.run(context, work, clock)
        except (Exception, SystemExit, TooManySteps, BaseExceptionGroup) as raised:
            error = raised
        end = start + (time.monotonic() - clock.start)
        recording.close(end)

        root = Span(
            identity, identity, None, self._target.name, "chain", start, end, example.inputs
        )
        root.thread_id, root.first_token = identity, conversation.first_token
        root.metadata = self._traced
        if error is None or isinstance(error, Paused):
            root.outputs = outputs_of(result if error is None else error.outputs, recording)
        spans = [root, *recording.spans]
        if clock.waits:
            _leave_out_waits(spans, clock)
        trial = Trial(identity, example, repetition, Status.DONE, root.outputs, measure(spans))
        trial.spans, trial.printed = spans, recording.printed
        attempt = Attempt(
            trial, None if error is None else _record_error(trial, error, inputs, target)
        )
        if recording.refusals:
            attempt.refusals = [_refused(root, *each) for each in recording.refusals]
        if self._files.touched:
            attempt.files = self._files.news()
        return attempt

    async def _play(
        self, turns: list[Turn], conversation: Conversation, recording: Recording
    ) -> Fields:
        from gradewell.engine.targets.history import History

        history, root_id = History(), conversation.thread_id
        conversation.history = history.messages
        for number, turn in enumerate(turns, 1):
            span = Span(new_id(), root_id, root_id, turn_name(number), "chain", time.time())
            span.inputs = as_fields(turn.inputs)
            span.metadata = self._traced
            first_of_turn = len(recording.spans) + 1
            recording.spans.append(span)
            history.ask(turn.inputs)
            try:
                outputs = outputs_of(await self._target.call(turn.inputs, conversation), recording)
            finally:
                span.end = time.time()
                for child in recording.spans[first_of_turn:]:
                    child.parent_id = span.id if child.parent_id == root_id else child.parent_id
            span.outputs = history.answer(outputs)
        return outputs | {TURNS: history.answers}


def _leave_out_waits(spans: list[Span], clock: Clock) -> None:
    """Puts the whole trace on the target's own clock, so that every figure drawn from it agrees."""
    root = spans[0]
    start, end = root.start, root.end or root.start

    def own(moment: float) -> float:
        return start + clock.at(clock.start + moment - start)

    for span in spans:
        span.start = own(span.start)
        span.end = span.end and own(span.end)
        span.first_token = span.first_token and own(span.first_token)
    if (waited := end - own(end)) > _WORTH_NOTING_SECONDS:
        root.metadata = (root.metadata or {}) | {"seconds_waited": round(waited, 3)}


def _refused(root: Span, moment: float, words: str) -> Span:
    identity = new_id()
    span = Span(identity, identity, None, root.name, "chain", moment, moment, root.inputs)
    span.error = words
    return span


def _record_error(
    trial: Trial, error: BaseException, inputs: Fields, target: LoadedTarget
) -> AttemptError | None:
    root, kind = trial.spans[0], type(error).__name__
    trial.error = root.error = describe(error)
    if isinstance(error, Paused):
        trial.status = Status.PAUSED
        return None
    trial.status, trial.error_kind = Status.FAILED, _KINDS.get(kind, kind)
    frames = traceback.extract_tb(error.__traceback__, -_FRAMES_KEPT)
    if theirs := [frame for frame in frames if not frame.filename.startswith(_ENGINE)]:
        text = redact(storable("".join(traceback.format_list(theirs))))
        root.metadata = (root.metadata or {}) | {"traceback": text}
    if (fault := classify(error)) is None:
        return misnamed_field(error, {"inputs": inputs}) or unfilled_state(
            error, inputs, target.adapter.state_fields
        )
    trial.error_kind = "overloaded" if isinstance(fault, RateLimitedError) else "denied"
    trial.status = Status.MISSING
    return fault


def outputs_of(result: object, recording: Recording | None = None) -> Fields:
    """A target's result as plain fields. A LangGraph `Command` stands for its update."""
    if type(result).__name__ == "Command" and hasattr(result, "update"):
        result = result.update or {}
    return recording.outputs(result) if recording else as_fields(result)
