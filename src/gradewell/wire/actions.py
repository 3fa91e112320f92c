"""Finds the tool calls with which an agent acted, as opposed to looking something up.

A tool's name is not read. What decides is which way the content went: a look-up brings something
back, while an action hands something over and gets a receipt. A call that could be either is not
an action, unless the agent ended without a word, and so has no other answer.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from gradewell.records.scripts import HAN, KANA
from gradewell.records.transcript import ToolCall
from gradewell.records.values import Fields, as_text, is_blank
from gradewell.wire.exchange import Exchange
from gradewell.wire.shapes import decoded

_WORD = re.compile(rf"[{KANA}{HAN}]{{1,2}}|[^\W{KANA}{HAN}]+")
_STATEMENT = re.compile(r"[^\W\d][.!](?:\s|$)|[。！]|\w[,，]\n")
_CODE = re.compile(r"[=_*{}\[\]<>|\\;]|\w\(")
_CONFIRMS = re.compile(r"\b(?:ok|done|success\w*)\b|완료|성공|成功", re.I)
_SHORTEST_MESSAGE, _LONGEST_RECEIPT, _LONGEST_CONFIRMATION = 4, 12, 3
"""In words."""
_FEWEST_ECHOED = 6
"""A look-up's result may repeat its arguments too, but it has fewer values than this."""
_LONGEST_BARE_RECEIPT = 300
"""In characters."""
_READ = 4000
"""The characters of a text that are enough to judge it."""


def actions_in(exchanges: Sequence[Exchange]) -> list[ToolCall]:
    """In order. With no other answer, they include calls that failed or were only requested."""
    found, records = [], _Records()
    for exchange in exchanges:
        if not exchange.calls:
            continue
        for message in exchange.output_messages[: exchange.echoed] or exchange.input_messages:
            if message.role == "tool":
                records.changed_by(ToolCall(message.name or ""), decoded(message.text))
        heard, is_silent = _heard(exchange), _ends_silently(exchange)
        last_calls = _since_last_reply(exchange) if is_silent else []
        own = []
        for call in exchange.calls:
            if call.ran and call.error is None and call.arguments:
                result, is_last = decoded(call.result), any(call is x for x in last_calls)
                if records.changed_by(call, result) or _hands_over(call, result, heard, is_last):
                    own.append(call)
        tried = [call for call in last_calls if not call.ran]
        if not own:
            tried += [x for x in last_calls if x.arguments and (x.error or is_blank(x.result))]
        chosen = {id(call) for call in (*own, *tried)}
        found += [call for call in exchange.calls if id(call) in chosen]
    return found


class _Records:
    """The records that tools returned, each known by its first field."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, str], tuple[str, Fields]] = {}

    def changed_by(self, call: ToolCall, result: object) -> bool:
        """Whether the call names a record that another tool returned, and gets it back changed."""
        if not isinstance(result, dict) or len(result) < 3:
            return False
        name, identity = next(iter(result.items()))
        key = name, as_text(identity)
        reader, before = self._seen.get(key, (call.name, result))
        self._seen[key] = reader, result
        kept = sum(result.get(field) == value for field, value in before.items())
        is_same_record = before.keys() <= result.keys() and 2 * kept >= len(before)
        is_named = identity in call.arguments.values()
        return is_named and is_same_record and reader != call.name and result != before


def _hands_over(call: ToolCall, result: Any, heard: str, is_last: bool) -> bool:
    if isinstance(result, list) or _is_number(result):
        return False
    values = list(_values(call.arguments))
    is_message = any(_is_message(value, heard) for value in values)
    may_echo = isinstance(result, dict) and len(values) >= _FEWEST_ECHOED
    if not (is_message or may_echo or is_last) and len(call.result or "") > _LONGEST_BARE_RECEIPT:
        return False
    given = _words(values)
    new = _words(list(_values(result))) - given
    if _confirms(result, given, new):
        return True
    if may_echo:
        echoed = sum(result.get(name) is not None for name in call.arguments)
        if 4 * echoed >= 3 * len(call.arguments) and len(new) < 2 * len(given):
            # An empty list beside a search's arguments says that nothing was found.
            return all(result[name] != [] for name in result.keys() - call.arguments)
    if is_message:
        # A text that goes to nobody and gets no receipt is a note to itself.
        is_note = len(values) == 1 and is_blank(result)
        return not is_note and len(new) <= max(_LONGEST_RECEIPT, len(given) // 4)
    return is_last and len(new) <= len(given)


def _confirms(result: Any, given: set[str], new: set[str]) -> bool:
    """Whether the result says that it worked, and nothing else."""
    if not isinstance(result, dict):
        return len(new) <= _LONGEST_CONFIRMATION and bool(_CONFIRMS.search(" ".join(new)))
    news = [name if x is True else x for name, x in result.items() if _words([x]) - given]
    return bool(news) and all(
        isinstance(x, str) and _confirms(x, given, _words([x]) - given) for x in news
    )


def _is_message(value: object, heard: str) -> bool:
    """Whether it is sentences of the agent's own: not a query, code, or what it was told."""
    if not isinstance(value, str) or not _STATEMENT.search(text := value[:_READ]):
        return False
    words = len(_WORD.findall(text))
    is_prose = words >= _SHORTEST_MESSAGE and len(_CODE.findall(text)) * 5 < words
    return is_prose and text.strip() not in heard


def _heard(exchange: Exchange) -> str:
    said = (each.text for each in exchange.output_messages if each.role == "user")
    return "\n".join([*(x for x in _values(exchange.inputs) if isinstance(x, str)), *said])


def _ends_silently(exchange: Exchange) -> bool:
    """Whether the agent has no words of its own after its last call."""
    if messages := exchange.output_messages[exchange.echoed :]:
        last = next((each for each in reversed(messages) if each.role == "assistant"), None)
        return last is not None and bool(last.tool_calls or not last.text.strip())
    if exchange.listed is not None and len(exchange.outputs) == 1:
        return True
    result = exchange.calls[-1].result
    return all(is_blank(x) or as_text(x) == result for x in exchange.outputs.values())


def _since_last_reply(exchange: Exchange) -> list[ToolCall]:
    earlier: set[int] = set()
    waiting: list[ToolCall] = []
    for message in exchange.output_messages:
        waiting += message.tool_calls
        if message.role == "assistant" and message.text.strip() and not message.tool_calls:
            earlier.update(map(id, waiting))
            waiting.clear()
    return [call for call in exchange.calls if id(call) not in earlier]


def _values(value: object) -> Iterator[object]:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict | list):
            waiting += item.values() if isinstance(item, dict) else item
        elif item is not None:
            yield item


def _words(values: Sequence[object]) -> set[str]:
    text = " ".join(x[:_READ] if isinstance(x, str) else str(x) for x in values)
    return set(_WORD.findall(text[:_READ].lower()))


def _is_number(result: object) -> bool:
    return isinstance(result, str) and bool(re.fullmatch(r"\s*-?[\d.,]+\s*", result[:100]))
