"""The texts that a trial sent to models, and the values that it may have filled into them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from gradewell.records.span import Span
from gradewell.records.transcript import Message
from gradewell.records.trial import Trial
from gradewell.records.values import dumps
from gradewell.wire.exchange import Exchange, exchanges_of
from gradewell.wire.messages import messages_in
from gradewell.wire.model_requests import OfferedTool
from gradewell.wire.model_span import read_model_span
from gradewell.wire.shapes import as_dict, as_list, leaves
from gradewell.wire.trace import is_hooked

Kind = Literal["system", "user", "tool"]
KINDS: tuple[Kind, ...] = ("system", "user", "tool")

VALUE = "\ue000"
"""Stands for a value that was filled in. It is a private-use character."""

_CALLS_READ = 8
_UNNAMED_STEP = re.compile(r"turn \d+|Runnable.*")
_SHORTEST_VALUE = 8
"""In bytes. A shorter value may be a word of the prompt itself."""
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z|[+-]\d\d:?\d\d)?"
_UNIQUE = r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|\d\d:\d\d:\d\d(?:\.\d+)?"


class SentText(NamedTuple):
    kind: Kind
    name: str
    """A tool's name, or else that of the step which called the model, if it has one."""
    tools: tuple[str, ...]
    """Those offered with it. They tell agents apart."""
    text: str


@dataclass
class Requests:
    """Those of one trial."""

    start: float
    texts: dict[SentText, None] = field(default_factory=dict)
    """Each once, in order."""
    values: set[str] = field(default_factory=set)
    """Its inputs, and what its tools, searches and models gave before its last request."""
    seen: set[Kind] = field(default_factory=set)
    """The kinds that would be among `texts` if they were sent."""


def requests_of(trial: Trial) -> Requests:
    found = Requests(trial.spans[0].start if trial.spans else 0.0)
    said = set(_texts_in(trial.inputs))
    for exchange in exchanges_of(trial.inputs, trial.outputs or {}, trial.spans):
        said.update(_texts_in(exchange.inputs))
        models = [span for span in exchange.models if span.inputs]
        for span in exchange.trace.spans:
            if span.kind in ("tool", "retriever"):
                found.values.update(_texts_in(span.outputs))
        found.values.update(call.result for call in exchange.calls if call.result)
        # A long loop repeats its prompts. Its end may have others, such as a summary's.
        read = {span.id for span in models[:_CALLS_READ] + models[-_CALLS_READ:]}
        for span in models:
            if span.id in read:
                found.values |= said
                _read_call(found, span, exchange, said)
            said.update(reply.text.strip() for reply in messages_in(span.outputs) or ())
    found.values = {each for each in found.values if len(each.encode()) >= _SHORTEST_VALUE}
    return found


def without_values(text: str, values: list[str], moment: float) -> str:
    """The text with `VALUE` in place of these values, of ids, and of the day on which it ran."""
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, VALUE)
    try:
        day = datetime.fromtimestamp(moment, UTC).date()
        return _passing(day).sub(VALUE, text)
    except (OverflowError, ValueError, OSError):  # a client sent a time at the calendar's end
        return text


def _read_call(found: Requests, span: Span, exchange: Exchange, said: set[str]) -> None:
    call = read_model_span(span)
    if call.prompt:  # else it is a traced function whose arguments are not a request
        steps = (x.name for x in exchange.trace.ancestors(span) if x.kind != "llm" and x.parent_id)
        step = next((name for name in steps if not _UNNAMED_STEP.fullmatch(name)), "")
        tools = tuple(sorted(each.name for each in call.tools))
        system = "\n\n".join(each.text for each in call.prompt if each.role == "system")
        sent = [SentText("system", step, tools, system)]
        sent.append(SentText("user", step, tools, _written(call.prompt, said)))
        found.seen |= {"system", "user"}
        # Some spans have only the tools' names, and only the hook knows that there were none.
        described = [each for each in call.tools if each.description or each.parameters]
        if described or (is_hooked(span) and not tools):
            found.seen.add("tool")
            sent += (SentText("tool", each.name, (), _described(each)) for each in described)
        found.texts |= dict.fromkeys(each for each in sent if each.text.strip())


def _written(prompt: list[Message], said: set[str]) -> str:
    """The messages that the code wrote, and not a person or a model."""
    turns = (each for each in prompt if each.role in ("user", "assistant") and each.text.strip())
    own = [each for each in turns if each.text.strip() not in said]
    if len(own) == 1 and own[0].role == "user":
        return own[0].text
    return "\n\n".join(f"[{each.role}]\n{each.text}" for each in own)


def _described(tool: OfferedTool) -> str:
    """A tool's description, and a line for each of its parameters."""
    lines, required = [tool.description], as_list(tool.parameters.get("required"))
    for name, about in as_dict(tool.parameters.get("properties")).items():
        lines.append(f"{name}{' (required)' * (name in required)}: {dumps(about)}")
    return "\n".join(filter(None, lines)) or "(no description)"


def _texts_in(value: object) -> Iterator[str]:
    return (each.strip() for each in leaves(value) if isinstance(each, str))


@lru_cache(maxsize=16)
def _passing(today: date) -> re.Pattern[str]:
    """Ids, times, and the usual ways to write the day that it was in any time zone."""
    forms: list[str] = []
    for day in (today + timedelta(days) for days in (-1, 0, 1)):
        y, m, d = day.year, f"0?{day.month}", f"0?{day.day}(?:st|nd|rd|th)?"
        month, weekday = f"(?:{day:%B}|{day:%b}\\.?)", day.weekday()
        forms += (
            rf"{y}[-/.년年] ?{m}[-/.월月] ?{d}[일日号]?",
            rf"(?:{m}[-/.]{d}|{d}[-/.]{m})[-/.]{y}",
            rf"(?:{day:%a},? )?(?:{month} {d}|{d} {month}),? {y}",
            rf"{day:%A}|{'월화수목금토일'[weekday]}요일|星期{'一二三四五六日'[weekday]}",
        )
    days = "|".join(forms)
    return re.compile(rf"(?<!\d)(?:(?:{days})(?:,?(?:T| at | ){_CLOCK})?|{_UNIQUE})(?!\d)")
