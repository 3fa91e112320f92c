"""Finds which stored prompts a trial used, and whether their text reached a model."""

from functools import cache
from typing import NamedTuple

from gradewell.records.prompt import PromptVersion
from gradewell.records.span import Span
from gradewell.records.values import distinct_json, json_bytes
from gradewell.tracing.prompt_scope import PromptScope, Versions
from gradewell.wire.prompt_names import prompts_named_in

_MARKS = frozenset("{}[]<>$%")


class PromptUse(NamedTuple):
    name: str
    number: int | None
    """None for a prompt that LangSmith's SDK pulled, which gives only the hash."""
    hash: str
    was_sent: bool | None
    """None if no request to a model was seen."""


class UseFinder:
    def __init__(self, scope: PromptScope) -> None:
        self._scope = scope
        self._sent: set[str] = set()
        self._lines: dict[str, list[bytes]] = {}

    def uses(self, spans: list[Span], filled: Versions | None) -> list[PromptUse]:
        """`filled` is what the trial itself filled in."""
        pulled = {
            reference
            for span in spans
            if span.kind == "prompt"
            for reference in prompts_named_in(span.metadata)
        }
        found = [PromptUse(name, None, h, None) for name, h in (r.rsplit("@", 1) for r in pulled)]
        if not filled and not self._scope.prepared:
            return found
        requests = [span.inputs for span in spans if span.kind == "llm" and span.inputs]
        text = cache(lambda: distinct_json(requests))
        for each in (self._scope.prepared | (filled or {})).values():
            if each.hash not in self._lines:
                self._lines[each.hash] = _own_lines(each)
            lines = self._lines[each.hash] if requests else []
            if each.hash not in self._sent and lines and all(line in text() for line in lines):
                self._sent.add(each.hash)
            was_sent = True if each.hash in self._sent else False if lines else None
            found.append(PromptUse(each.name, each.number, each.hash, was_sent))
        return found


def _own_lines(version: PromptVersion) -> list[bytes]:
    """The lines of its longest message, as they stand in JSON.

    Code may strip or indent the text, send only that message, or fill in marks of its own.
    """
    parts = ([x for x in pieces if isinstance(x, str)] for pieces in version.template.pieces)
    longest = max(parts, key=lambda texts: sum(map(len, texts)), default=[])
    lines = {line.strip() for text in longest for line in text.splitlines()}
    return [json_bytes(line)[1:-1] for line in lines if line and _MARKS.isdisjoint(line)]
