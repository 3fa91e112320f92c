"""Plays a conversation: the example's scripted turns, and then those of a simulated user."""

import time
from collections.abc import Coroutine
from typing import Any

from gradewell.engine.conversations.turns import (
    TURNS,
    Turn,
    inputs_of,
    next_turn,
    opening_turns,
    scripted_turns,
    turn_name,
)
from gradewell.engine.conversations.users import UserSession
from gradewell.engine.targets import LoadedTarget
from gradewell.engine.targets.history import History, seen_by_user
from gradewell.engine.trial_scope import TrialScope
from gradewell.integrations.target import Conversation
from gradewell.records.conventions import USER_TURNS
from gradewell.records.example import Example
from gradewell.records.ids import new_id
from gradewell.records.span import Span
from gradewell.records.values import Fields, as_fields, copy_of


def play(
    example: Example,
    target: LoadedTarget,
    user: UserSession | None,
    conversation: Conversation,
    scope: TrialScope,
) -> Coroutine[Any, Any, object]:
    """With no user and no scripted turn, it is one call of the target."""
    played, shared = (
        opening_turns(example, target) if user else (scripted_turns(example, target), {})
    )
    history = History()

    async def run() -> object:
        if not played and user is None:
            return await target.call(inputs_of(example, target), conversation)
        outputs: Fields = {}
        for number, turn in enumerate(played, 1):
            outputs = await _call(target, turn, number, history, conversation, scope)
        if user is None:
            return outputs | {TURNS: history.answers}
        while said := await user.next_message(seen_by_user(shared, history)):
            if len(played) >= user.max_turns:
                user.is_out_of_turns = True
                break
            played.append(turn := next_turn(said, shared, played))
            outputs = await _call(target, turn, len(played), history, conversation, scope)
        # Grading can't read these turns from the example.
        return outputs | {TURNS: history.answers, USER_TURNS: [each.as_fields() for each in played]}

    return run()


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
