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
from gradewell.records.transcript import Message, ToolCall, Transcript
from gradewell.records.values import as_text
from gradewell.reports.html.markdown import markdown
from gradewell.reports.html.text import IN_FULL, Mark, in_full, scrolled
from gradewell.reports.html.values import readable
from gradewell.wire.media import media_in, named_files
from gradewell.wire.messages import FailedResult, result_error
from gradewell.wire.shapes import decoded

MOST_TURNS = 300
_MOST_PROMPTS, _FEWEST_FOLDED = 4, 3
_LOOSE_SEARCH = 150_000
"""The most characters to search for inexact quotations, because that search is slow."""


@dataclass(slots=True)
class PassageView:
    text: str
    heading: str = ""
    """The text before it in the judge's prompt, which a quotation may include."""
    marks: list[Mark] = field(default_factory=list)

    value: object = None
    """What the text was made from, if that is JSON. Only the text can hold marks."""

    def html(self, most: int = IN_FULL) -> Markup:
        if self.value is None or self.marks:
            return in_full(self.text, self.marks, most)
        return scrolled(readable(self.value, most), self.text)

    def markdown(self, most: int = IN_FULL) -> Markup:
        return markdown(self.text, self.marks, most) if self.value is None else self.html(most)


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
    folded: range = range(0)
    """The turns that are shown only on request."""


def conversation_of(
    transcript: Transcript, scores: dict[str, Score], name: str, whole: bool = False
) -> ConversationView:
    """Build the view. `name` makes its anchors unique in a page with several conversations."""
    turns = list(_turns(transcript))
    if all(turn.role != "system" for turn in turns):
        prompts = transcript.system_prompts[:_MOST_PROMPTS]
        turns[:0] = [TurnView("system", PassageView(each), []) for each in prompts]
    left_out = 0 if whole else max(len(turns) - MOST_TURNS, 0)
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


def messages_view(
    messages: list[Message], *, whole: bool = False, fold: bool = False
) -> ConversationView:
    """One span's messages. With `fold`, those before the assistant's last turn are folded."""
    waiting: dict[str | None, ToolCall] = {}
    for message in messages:
        for call in message.tool_calls:
            call.ran, waiting[call.id] = True, call  # one span can't show that it never ran
        if message.tool_call_id and (asked := waiting.pop(message.tool_call_id, None)):
            asked.result = message.text
            is_flagged = isinstance(message, FailedResult)
            asked.error = message.text if is_flagged else result_error(message.text)
    view = conversation_of(Transcript(messages), {}, "", whole)
    roles = [turn.role for turn in view.turns]
    first = next((n for n, role in enumerate(roles) if role != "system"), 0)
    last = max((n for n, role in enumerate(roles) if role == "assistant"), default=0)
    if fold and last - first >= _FEWEST_FOLDED:
        view.folded = range(first, last)
    return view


def _turns(transcript: Transcript) -> Iterator[TurnView]:
    """The turns, with each tool result shown under its call."""
    in_messages = [call for message in transcript.messages for call in message.tool_calls]
    answered = {call.id for call in in_messages if call.result is not None or call.error}
    for message in transcript.messages:
        if message.role != "tool" or message.tool_call_id not in answered or message.media:
            calls = list(map(_call, message.tool_calls))
            text = named_files(message.text.strip())
            files = dict.fromkeys([*message.media, *media_in(message.text)])
            said = PassageView(text) if message.role == "assistant" else _passage(text)
            yield TurnView(message.role, said, calls, message.name, [("", x) for x in files])
    shown = set(map(id, in_messages))
    if rest := [_call(call) for call in transcript.tool_calls if id(call) not in shown]:
        yield TurnView("assistant", PassageView(""), rest)


def _call(call: ToolCall) -> CallView:
    arguments = {
        name: PassageView(as_text(x), f"{name}: ", value=x if isinstance(x, dict | list) else None)
        for name, x in call.arguments.items()
    }
    result = call.error or call.result
    shown = None if result is None else _passage(named_files(result))
    return CallView(call, PassageView(call.name, "tool call: "), arguments, shown)


def _passage(text: str) -> PassageView:
    """JSON objects get one field on each line, and a blank line between objects."""
    if (value := decoded(text)) is text:
        return PassageView(text)
    items: list[Any] = value if isinstance(value, list) else [value]
    if items and all(item and isinstance(item, dict) for item in items):
        lines = ("\n".join(f"{name}: {as_text(x)}" for name, x in item.items()) for item in items)
        text = "\n\n".join(lines)
    return PassageView(text, value=value)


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
