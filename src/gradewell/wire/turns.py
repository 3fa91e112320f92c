"""Reads a thread's traces as one conversation, whether or not each repeats the history."""

import re
from collections.abc import Sequence

from gradewell.records.thread import Turn
from gradewell.records.transcript import Message
from gradewell.records.trial import Trial
from gradewell.records.values import Fields, as_text, dumps
from gradewell.wire.media import as_block, text_block
from gradewell.wire.shapes import as_dict, as_list
from gradewell.wire.trace_ends import first_state, resume_value
from gradewell.wire.transcript import split_exchange

_INTERRUPT = "__interrupt__"
_RAISED_INTERRUPT = re.compile(
    r"(?:GraphInterrupt\()?\(Interrupt\(value=(.{1,4000}?), (?:id|resumable)="
)


def turns_of(traces: Sequence[Trial], first_number: int = 1) -> list[Turn]:
    """The traces must have their spans, and be in order."""
    turns: list[Turn] = []
    resumed = [*(resume_value(each.spans) for each in traces), None]
    for place, trace in enumerate(traces):
        outputs, waits_for = dict(trace.outputs or {}), _interrupts(trace)
        outputs.pop(_INTERRUPT, None)
        if waits_for or resumed[place + 1] is not None:
            # A paused graph returns its state, which may hold the answer to an earlier turn.
            before = list(first_state(trace.spans).values())
            outputs = {k: v for k, v in outputs.items() if k == "messages" or v not in before}
        given, replies, own = split_exchange(trace.inputs, outputs, trace.spans)
        given = [each for each in given if each.role != "system"]
        turn = Turn(first_number + place, trace, given, [], replies, own, waits_for=waits_for)
        if resumed[place] is not None:
            turn.resumes, turn.resumed_with = True, resumed[place]
        if turn.resumes and turns:
            _drop_waiting_calls(turns[-1], turn)
        else:
            _take_question(turn, turns)
        turns.append(turn)
    return turns


def _interrupts(trace: Trial) -> str:
    """What a paused graph asks. It is in the outputs, or in the error of the node that paused."""
    listed = as_list((trace.outputs or {}).get(_INTERRUPT))
    asked = [as_text(as_dict(each).get("value", each)) for each in listed]
    raised = (_RAISED_INTERRUPT.match(span.error or "") for span in trace.spans[1:])
    return "\n".join(dict.fromkeys(asked or (each[1].strip("'\"") for each in raised if each)))


def _take_question(turn: Turn, before: list[Turn]) -> None:
    """Move the user's new messages out of the history."""
    given = turn.earlier
    end = max((n for n, each in enumerate(given, 1) if each.role == "user"), default=0)
    start = max((n for n, each in enumerate(given[:end], 1) if each.role != "user"), default=0)
    # A question that got no answer may still be in the history.
    for last in reversed(before[-(end - start - 1) :] if end - start > 1 else ()):
        if last.answer:
            break
        texts = [each.text for each in given[start : end - 1]]
        if last.asked and last.asked[-1].text in texts:
            start += len(texts) - texts[::-1].index(last.asked[-1].text)
    turn.earlier, turn.asked = given[:start], given[start:end]


def _drop_waiting_calls(paused: Turn, resumed: Turn) -> None:
    """Calls that waited for approval show once, in the turn that ran them."""
    ran = {call.id for each in resumed.replies for call in each.tool_calls if call.id}
    paused.replies = [
        each for each in paused.replies if not any(call.id in ran for call in each.tool_calls)
    ]


def as_chat(messages: Sequence[Message], *, with_tools: bool = False) -> list[Fields]:
    """Messages in the form of Chat Completions. A call with no result is always left out."""
    results = {each.tool_call_id for each in messages if each.role == "tool" and with_tools}
    called = {call.id for each in messages for call in each.tool_calls if call.id} & results
    chat = []
    for each in messages:
        message: Fields = {"role": each.role, "content": each.text}
        if each.media and each.role == "user":
            message["content"] = [text_block(each.text), *map(as_block, each.media)]
        if calls := [call for call in each.tool_calls if call.id in called]:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": dumps(call.arguments)},
                }
                for call in calls
            ]
        if each.role == "tool":
            chat += [message | {"tool_call_id": each.tool_call_id}] * (each.tool_call_id in called)
        elif message["content"] or calls:
            chat.append(message)
    return chat
