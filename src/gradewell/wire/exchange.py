"""Extracts a trial's input messages, replies and tool calls."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import replace
from operator import attrgetter
from typing import Any

from gradewell.records.conventions import QUESTION, SCENARIO, USER_TURNS, named
from gradewell.records.span import Span
from gradewell.records.transcript import Message
from gradewell.records.values import Fields
from gradewell.wire.deduplication import distinct_calls
from gradewell.wire.listed_calls import listed_in
from gradewell.wire.messages import messages_in
from gradewell.wire.shapes import as_dict, as_list, text_of
from gradewell.wire.tool_calls import ToolCallCollector
from gradewell.wire.trace import GRAPH_STEP, Trace


class Exchange:
    """A trial, or one turn of a trial that is a conversation."""

    def __init__(self, inputs: Fields, outputs: Fields, spans: list[Span]) -> None:
        self.inputs, self.outputs, self.trace = inputs, outputs, Trace(spans)
        self.models = distinct_calls(self.trace, "llm")
        self.tools = distinct_calls(self.trace, "tool")
        self.input_messages = messages_in(inputs) or []
        self.output_messages = messages_in(outputs) or []
        self.echoed = self._echoed() if self.output_messages else 0
        """How many of the outputs' first messages are the inputs, or a thread's earlier turns."""
        collector = ToolCallCollector(self.trace, self.models, self.tools)
        # Calls in a history that the example supplied are not the target's.
        # But if it ends with calls that waited for approval, they run now.
        waited = self.tools and self.echoed and self.output_messages[self.echoed - 1].tool_calls
        collector.add_conversation(self.output_messages[self.echoed - bool(waited) :])
        self.listed = listed_in(outputs)
        collector.add_listed(self.listed or [])
        self.calls, self.replies = collector.calls(), collector.replies
        self.results_in_prompts = collector.results_in_prompts

    def new_outputs(self) -> Fields:
        """The outputs without the echoed messages."""

        def new_in(value: object) -> object:
            if isinstance(value, dict):
                return {name: new_in(item) for name, item in value.items()}
            if not isinstance(value, list) or _count(value) < self.echoed:
                return value
            ends = range(len(value))
            return value[bisect_left(ends, self.echoed, key=lambda n: _count(value[:n])) :]

        return as_dict(new_in(self.outputs)) if self.echoed else self.outputs

    def _echoed(self) -> int:
        given, messages = self.input_messages, self.output_messages
        repeated = _repeated(given, messages)
        # A graph's first node gets the state as it was before this run.
        nodes = (span for span in self.trace.spans if GRAPH_STEP in (span.metadata or ()))
        states = (messages_in(node.inputs) for node in sorted(nodes, key=attrgetter("start")))
        if earlier := _repeated(next(filter(None, states), []), messages):
            return max(repeated, earlier)
        # Otherwise this turn starts where the conversation last asks the question.
        asked = [text_of(self.inputs, *named(self.inputs, QUESTION))]
        asked += [message.text for message in given[-1:] if message.role == "user"]
        places = (n for n, m in enumerate(messages, 1) if m.role == "user" and m.text in asked)
        return max(repeated, *places, 0)


def exchanges_of(inputs: Fields, outputs: Fields, spans: list[Span]) -> list[Exchange]:
    """One for each turn of an example that has `turns`, and else one for the trial."""
    if "turns" not in inputs and USER_TURNS not in outputs and not named(inputs, SCENARIO):
        return [Exchange(inputs, outputs, spans)]
    played = [
        Exchange(turn[0].inputs or {}, turn[0].outputs or {}, turn) for turn in _turns_in(spans)
    ] or [
        Exchange(as_dict(asked) or {"question": asked}, as_dict(answered), [])
        for asked, answered in zip(
            as_list(inputs.get("turns")), as_list(outputs.get("turns")), strict=False
        )
    ]
    return played or [Exchange(inputs, outputs, spans)]


def _turns_in(spans: list[Span]) -> list[list[Span]]:
    """Each turn's span, followed by those under it."""
    children: defaultdict[str | None, list[Span]] = defaultdict(list)
    for span in spans[1:]:
        children[span.parent_id].append(span)
    tops = sorted(children[spans[0].id], key=lambda span: span.start) if spans else []
    turns = [[replace(span, parent_id=None)] for span in tops if span.name.startswith("turn ")]
    for turn in turns:
        for span in turn:
            turn += children.pop(span.id, ())
    return turns


def _count(items: list[Any]) -> int:
    return len(messages_in(items) or ())


def _repeated(given: list[Message], messages: list[Message]) -> int:
    """How many output messages repeat the input, whose start the agent may have changed."""
    told = [_key(message) for message in given if message.role != "system"]
    places = [place for place, message in enumerate(messages) if message.role != "system"]
    opening = [_key(messages[place]) for place in places[: len(told)]]
    for start, gist in enumerate(told):
        if opening and gist == opening[0] and told[start:] == opening[: len(told) - start]:
            return places[len(told) - start - 1] + 1
    return 0


def _key(message: Message) -> object:
    return message.role, message.text, [call.name for call in message.tool_calls]
