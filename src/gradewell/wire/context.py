"""Finds the retrieved text and tool results that reached a model."""

import bisect
import json
import re

from gradewell.records.span import Span
from gradewell.wire.exchange import Exchange
from gradewell.wire.messages import messages_in
from gradewell.wire.shapes import as_list, decoded, leaves
from gradewell.wire.trace import SEEN_BY, metadata_text

_LAYOUT = re.compile(r"""\\+[nrt]|[\s"'\\]+""")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_SHORTEST_PART = 16
"""A shorter piece of a passage could be in a prompt by chance."""


def context_of(exchange: Exchange, passages: list[str]) -> list[str]:
    """The passages and tool results that were in a prompt; all of them if a prompt is unknown."""
    models = exchange.models
    history = (messages_in(models[0].inputs) if models else None) or exchange.input_messages
    earlier = [message.text for message in history if message.role == "tool"]
    results = [call.result for call in exchange.calls if call.result and call.ran]
    in_prompts = exchange.results_in_prompts
    if (passages or not in_prompts.issuperset(results)) and _knows_prompts(exchange):
        prompts = _Prompts(models)
        passages = [prompts.part_of(text) for text in dict.fromkeys(passages)]
        results = [text if text in in_prompts else prompts.part_of(text) for text in results]
    # A passage inside a tool's result is listed once, as that result.
    quoted = "\0".join(map(_without_layout, results)) if passages else ""
    apart = [text for text in passages if not _is_in(text, quoted)]
    return [text for text in (*earlier, *apart, *results) if text.strip()]


def _knows_prompts(exchange: Exchange) -> bool:
    """Whether all prompts were recorded. A traced function that searches builds its own prompt."""
    trace = exchange.trace
    functions = {
        model.id for model in exchange.models if metadata_text(model, SEEN_BY) == "gradewell"
    }
    lookups = (span for span in trace.spans if span.kind in ("tool", "retriever"))
    if functions and any(up.id in functions for span in lookups for up in trace.ancestors(span)):
        return False
    return bool(exchange.models) and all(model.inputs for model in exchange.models)


class _Prompts:
    """The text of all prompts, without the spaces and quotes that formatting may change."""

    def __init__(self, models: list[Span]) -> None:
        # The spans of a trial share the messages that they repeat.
        parts = {
            id(part): part
            for model in models
            for value in (model.inputs or {}).values()
            for part in as_list(value) or [value]
        }
        texts = dict.fromkeys(map(str, leaves(list(parts.values()))))
        self._text = "\0".join(map(_without_layout, texts))

    def part_of(self, text: str) -> str:
        """The part of a text that is in a prompt: all, some sentences, its start, or nothing."""
        if self._holds(text):
            return text
        if (fields := decoded(text)) is not text:
            values = [str(value) for value in leaves(fields)]
            shown = sum(len(value) for value in values if self._holds(value))
            if shown * 2 >= sum(map(len, values)):
                return text
        cut = bisect.bisect(range(len(text)), False, key=lambda n: not self._holds(text[: n + 1]))
        cut = cut if cut >= 2 * _SHORTEST_PART else 0
        rest = (part for part in _SENTENCE_END.split(text[cut:]) if len(part) >= _SHORTEST_PART)
        return " ".join(filter(None, [text[:cut].rstrip(), *filter(self._holds, rest)]))

    def _holds(self, text: str) -> bool:
        return _is_in(text, self._text)


def _is_in(text: str, bare: str) -> bool:
    return _without_layout(text) in bare or (
        not text.isascii() and _without_layout(json.dumps(text)) in bare
    )


def _without_layout(text: str) -> str:
    return _LAYOUT.sub("", text)
