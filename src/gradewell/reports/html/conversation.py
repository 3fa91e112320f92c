"""A transcript as turns for a page, with the judge's quotations highlighted."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from gradewell.evaluators.quotations import OMISSION, find_quotation
from gradewell.records.conventions import normalise
from gradewell.records.media import Media
from gradewell.records.score import Score
from gradewell.records.transcript import ToolCall, Transcript
from gradewell.records.values import as_text, loads
from gradewell.reports.html.markdown import markdown
from gradewell.reports.html.text import IN_FULL, Mark, in_full
from gradewell.wire.media import media_in, named_files

MOST_TURNS = 300
_LOOSE_SEARCH = 150_000
"""The most characters to search for inexact quotations, because that search is slow."""


@dataclass(slots=True)
class PassageView:
    text: str
    heading: str = ""
    """The text before it in the judge's prompt, which a quotation may include."""
    marks: list[Mark] = field(default_factory=list)

    def html(self, most: int = IN_FULL) -> Markup:
        return in_full(self.text, self.marks, most)

    def markdown(self, most: int = IN_FULL) -> Markup:
        return markdown(self.text, self.marks, most)


@dataclass(slots=True)
class CallView:
    call: ToolCall
    name: PassageView
    arguments: dict[str, PassageView]
    result: PassageView | None


@dataclass(slots=True)
class TurnView:
    role: str
    said: PassageView
    calls: list[CallView]
    name: str | None = None
    files: list[tuple[str, Media]] = field(default_factory=list)


@dataclass(slots=True)
class Criterion:
    number: int
    text: str
    met: bool
    reasoning: str
    quotation: str
    anchor: str = ""
    """The id of its mark, if the quotation was found."""


@dataclass(slots=True)
class ConversationView:
    turns: list[TurnView]
    left_out: int
    """The number of turns omitted from the middle."""
    criteria: dict[str, list[Criterion]]
    """By score key."""


def conversation_of(
    transcript: Transcript, scores: dict[str, Score], name: str
) -> ConversationView:
    """Build the view. `name` makes its anchors unique in a page with several conversations."""
    turns = list(_turns(transcript))
    left_out = max(len(turns) - MOST_TURNS, 0)
    del turns[MOST_TURNS // 2 : MOST_TURNS // 2 + left_out]
    criteria: dict[str, list[Criterion]] = {}
    number = 0
    for key, score in scores.items():
        rulings = score.details.get("criteria") if isinstance(score.details, dict) else None
        for ruling in rulings if isinstance(rulings, list) else ():
            if isinstance(ruling, dict) and "criterion" in ruling and "met" in ruling:
                number += 1
                text, reasoning, quotation = (
                    as_text(ruling.get(x) or "") for x in ("criterion", "reasoning", "quotation")
                )
                found = Criterion(number, text, bool(ruling["met"]), reasoning, quotation)
                criteria.setdefault(key, []).append(found)
    _mark([each for found in criteria.values() for each in found], _passages(turns), name)
    return ConversationView(turns, left_out, criteria)


def _turns(transcript: Transcript) -> Iterator[TurnView]:
    """The turns, with each tool result shown under its call."""
    in_messages = [call for message in transcript.messages for call in message.tool_calls]
    answered = {call.id for call in in_messages if call.result is not None or call.error}
    for message in transcript.messages:
        if message.role != "tool" or message.tool_call_id not in answered or message.media:
            calls = list(map(_call, message.tool_calls))
            text = named_files(message.text.strip())
            files = dict.fromkeys([*message.media, *media_in(message.text)])
            said = PassageView(text if message.role == "assistant" else _readable(text))
            yield TurnView(message.role, said, calls, message.name, [("", x) for x in files])
    shown = set(map(id, in_messages))
    if rest := [_call(call) for call in transcript.tool_calls if id(call) not in shown]:
        yield TurnView("assistant", PassageView(""), rest)


def _call(call: ToolCall) -> CallView:
    arguments = {x: PassageView(as_text(value), f"{x}: ") for x, value in call.arguments.items()}
    result = call.error or call.result
    name = PassageView(call.name, "tool call: ")
    return CallView(
        call,
        name,
        arguments,
        None if result is None else PassageView(_readable(named_files(result))),
    )


def _readable(text: str) -> str:
    """Format JSON objects with one field on each line, and a blank line between objects."""
    try:
        value = loads(text) if text[:1] in "{[" and len(text) <= IN_FULL else None
    except ValueError:
        return text
    items: list[Any] = value if isinstance(value, list) else [value]
    if not items or not all(item and isinstance(item, dict) for item in items):
        return text
    lines = ("\n".join(f"{name}: {as_text(x)}" for name, x in item.items()) for item in items)
    return "\n\n".join(lines)


def _passages(turns: list[TurnView]) -> list[PassageView]:
    """The texts to search. The assistant's come first, because criteria are about its actions."""
    own: list[PassageView] = []
    others: list[PassageView] = []
    for turn in turns:
        (own if turn.role == "assistant" else others).append(turn.said)
        for call in turn.calls:
            own += [*call.arguments.values(), call.name]
            others += [call.result] if call.result else []
    return own + others


def _mark(criteria: list[Criterion], passages: list[PassageView], name: str) -> None:
    allowance = _LOOSE_SEARCH

    def exactly(part: str, text: str) -> tuple[int, int] | None:
        return (at, at + len(part)) if (at := text.find(part)) >= 0 else None

    def loosely(part: str, text: str) -> tuple[int, int] | None:
        nonlocal allowance
        if len(text) > allowance:
            return None
        allowance -= len(text)
        words = find_quotation(part, text, shortest=1)
        found = words and re.search(r"\s+".join(map(re.escape, words.split())), text)
        return found.span() if found else None

    for criterion in criteria:
        for part in filter(normalise, map(str.strip, OMISSION.split(criterion.quotation))):
            if found := _first(exactly, part, passages) or _first(loosely, part, passages):
                passage, start, end = found
                anchor = f"q-{name}-{criterion.number}"
                attributes = "" if criterion.anchor else f' id="{anchor}"'
                attributes += f' class="quote {"pass" if criterion.met else "fail"}"'
                attributes += f' data-number="{criterion.number}"'
                passage.marks.append(Mark(start, end, "mark", attributes))
                criterion.anchor = anchor


def _first(
    find: Callable[[str, str], tuple[int, int] | None], part: str, passages: list[PassageView]
) -> tuple[PassageView, int, int] | None:
    for passage in passages:
        found, shift = find(part, passage.heading + passage.text), len(passage.heading)
        if found and found[1] > shift:
            return passage, max(found[0] - shift, 0), found[1] - shift
    return None
