"""Plays a conversation: asks a source for each turn, and calls the target with it."""

import contextvars
import inspect
import time
from collections.abc import Callable, Coroutine
from copy import deepcopy
from functools import partial
from typing import Any

from gradewell.engine.conversations.turns import (
    MOST_TURNS,
    TURNS,
    Turn,
    inputs_of,
    read_turn,
    scripted_turns,
    turn_name,
)
from gradewell.engine.options import loaded
from gradewell.engine.shared_loop import current_loop
from gradewell.engine.targets import LoadedTarget
from gradewell.engine.targets.history import History
from gradewell.engine.timing.clock import Clock
from gradewell.engine.trial_scope import TrialScope
from gradewell.integrations.target import Conversation, is_async
from gradewell.records.conventions import USER_TURNS
from gradewell.records.errors import BadInput, GradewellError, describe
from gradewell.records.example import Example
from gradewell.records.ids import new_id
from gradewell.records.span import Span
from gradewell.records.values import Fields, as_fields, copy_of, is_blank
from gradewell.tracing.recording import position

TurnSource = Callable[[Example, list[Fields]], Any]
"""From the example and the messages so far, the next turn, or None to end. Sync or async."""


class TurnSourceError(GradewellError):
    """The source of turns failed, which is never the target's failure."""


def load_turn_source(given: Any) -> TurnSource | None:
    source: TurnSource | None = loaded(given)
    try:
        if source is not None:
            inspect.signature(source).bind("example", "messages")
    except (TypeError, ValueError):
        raise BadInput(
            "`turns` is a function `(example, messages)` that returns the next message. Put "
            "scripted turns in the example's inputs."
        ) from None
    return source


def play(
    example: Example,
    target: LoadedTarget,
    source: TurnSource | None,
    conversation: Conversation,
    scope: TrialScope,
    timeout: float,
) -> Coroutine[Any, Any, object]:
    """Play the example's scripted turns, then those of `source`. With no turn it is one call."""
    script, history = scripted_turns(example, target), History()
    played: list[Turn] = []

    async def scripted(example: Example, messages: list[Fields]) -> Fields | None:
        return script[len(played)].as_fields() if len(played) < len(script) else None

    async def run() -> object:
        outputs: Fields = {}
        for each in filter(None, (scripted, source)):
            while turn := await _next_turn(each, example, history.messages, scope.clock, timeout):
                if len(played) == MOST_TURNS:
                    raise TurnSourceError(f"The source of turns gave over {MOST_TURNS} turns.")
                played.append(turn)
                outputs = await _call(target, turn, len(played), history, conversation, scope)
        if not played:
            return await target.call(inputs_of(example, target), conversation)
        outputs = outputs | {TURNS: history.answers}
        if len(played) > len(script):  # grading can't read these from the example
            outputs[USER_TURNS] = [turn.as_fields() for turn in played]
        return outputs

    return run()


async def _next_turn(
    source: TurnSource, example: Example, messages: list[Fields], clock: Clock, timeout: float
) -> Turn | None:
    """The source is not the target: it has its own timeout, and its calls are not traced."""
    loop, context = current_loop(), contextvars.copy_context()
    context.run(position.set, None)
    call = partial(source, deepcopy(example), copy_of(messages))

    async def work() -> object:
        given = call() if is_async(source) else await loop.threads.call(call)
        return await given if inspect.isawaitable(given) else given

    try:
        with clock.paused():
            given = await loop.run(work(), context, Clock(), timeout)
        if given is None:
            return None
        if not isinstance(given, str | dict) or not given or is_blank(given):
            raise ValueError(f"It gave {given!r:.80}. Give a message, a dict of inputs or None.")
        return read_turn(as_fields(given) if isinstance(given, dict) else given)
    except (Exception, SystemExit) as error:
        raise TurnSourceError(f"The source of turns failed. {describe(error)}") from error


async def _call(
    target: LoadedTarget,
    turn: Turn,
    number: int,
    history: History,
    conversation: Conversation,
    scope: TrialScope,
) -> Fields:
    """Call the target for one turn, under a span of its own."""
    span = Span(new_id(), scope.id, scope.id, turn_name(number), "chain", time.time())
    span.inputs, span.metadata = as_fields(turn.inputs), scope.metadata
    scope.recording.spans.append(span)
    first_child = len(scope.recording.spans)
    history.ask(turn.inputs)
    conversation.history = history.messages
    try:
        outputs = scope.outputs_of(await target.call(copy_of(turn.inputs), conversation))
    finally:
        span.end = time.time()
        for child in scope.recording.spans[first_child:]:
            if child.parent_id == scope.id:
                child.parent_id = span.id
    span.outputs = history.answer(outputs)
    return outputs
