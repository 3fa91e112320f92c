"""The texts that a trial sent to models, and the values that it may have filled into them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from gradewell.records.span import Span
from gradewell.records.trial import Trial
from gradewell.records.values import Fields, dumps
from gradewell.wire.exchange import Exchange, exchanges_of
from gradewell.wire.messages import messages_in
from gradewell.wire.model_requests import HISTORY_FIELDS, system_prompt_of
from gradewell.wire.shapes import as_list, first_of, leaves, text_of
from gradewell.wire.tool_definitions import tool_definitions_in
from gradewell.wire.trace import OFFERED_TOOLS

Kind = Literal["system", "user", "tool"]

VALUE = "\ue000"
"""Stands for a value that was filled in. It is a private-use character."""

_MOST_CALLS = 30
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
        for span in models[: _MOST_CALLS // 2] + models[_MOST_CALLS // 2 :][-_MOST_CALLS // 2 :]:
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
    request = span.inputs or {}
    steps = (each for each in exchange.trace.ancestors(span) if each.kind != "llm")
    step = next((each.name for each in steps if each.parent_id), "")
    definitions = tool_definitions_in(request)
    offered = as_list((span.metadata or {}).get(OFFERED_TOOLS)) or list(definitions)
    tools = tuple(sorted(map(str, offered)))
    system, written = system_prompt_of(request), _written(request, said)
    if not system and written is None:
        return  # a traced function whose arguments are not a model's request
    found.seen |= {"system", "user"}
    if definitions or (OFFERED_TOOLS in (span.metadata or ()) and not offered):
        found.seen.add("tool")
    sent = [SentText("system", step, tools, system), SentText("user", step, tools, written or "")]
    sent += (SentText("tool", name, (), _described(each)) for name, each in definitions.items())
    found.texts |= dict.fromkeys(each for each in sent if each.text.strip())


def _written(request: Fields, said: set[str]) -> str | None:
    """The messages that the code wrote, and not a person or a model. None if it has no messages."""
    history = first_of(request, *HISTORY_FIELDS, "prompts", "prompt")
    if not (messages := messages_in(history) if isinstance(history, list) else None):
        texts = [each for each in as_list(history) or [history] if isinstance(each, str)]
        return "\n\n".join(each for each in texts if each.strip() not in said) if texts else None
    own = [
        each
        for each in messages
        if each.role in ("user", "assistant")
        and each.text.strip()
        and each.text.strip() not in said
    ]
    if len(own) == 1 and own[0].role == "user":
        return own[0].text
    return "\n\n".join(f"[{each.role}]\n{each.text}" for each in own)


def _described(tool: Fields) -> str:
    """A tool's description, and a line for each of its parameters."""
    lines = [text_of(tool, "description") or ""]
    schema = first_of(tool, "parameters", "input_schema", "inputSchema", "parametersJsonSchema")
    schema = schema.get("json", schema) if isinstance(schema, dict) else {}
    properties = schema.get("properties") if isinstance(schema, dict) else None
    for name, about in properties.items() if isinstance(properties, dict) else ():
        needed = " (required)" * (name in as_list(schema.get("required")))
        lines.append(f"{name}{needed}: {dumps(about)}")
    return "\n".join(filter(None, lines)) or "(no description)"


def _texts_in(value: object) -> Iterator[str]:
    return (each.strip() for each in leaves(value) if isinstance(each, str))


@lru_cache(maxsize=16)
def _passing(today: date) -> re.Pattern[str]:
    """Ids, times, and the usual ways to write the day that it was in any time zone."""
    forms = []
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
