"""One span's inputs and outputs in the form that suits its kind."""

from dataclasses import dataclass, field
from typing import Any

from gradewell.models.prices import cost_of_span
from gradewell.records.span import Span
from gradewell.records.transcript import Document
from gradewell.records.values import Fields
from gradewell.reports.html.conversation import ConversationView, messages_view
from gradewell.wire.documents import found_by_search
from gradewell.wire.messages import messages_in, result_text
from gradewell.wire.model_span import ModelSpan, read_model_span
from gradewell.wire.shapes import as_dict, unserialized, unwrapped


@dataclass(slots=True)
class Side:
    """A span's inputs or its outputs."""

    talks: dict[str, ConversationView] = field(default_factory=dict)
    """The fields that hold messages, by name."""
    documents: list[Document] = field(default_factory=list)
    rest: Any = None
    """What is left to show. None if there is nothing."""


@dataclass(frozen=True, slots=True)
class SpanView:
    inputs: Side
    outputs: Side
    model: ModelSpan | None = None
    cost: float | None = None


def span_view(span: Span, *, whole: bool = False) -> SpanView:
    """With `whole`, no turn of a conversation is left out."""
    cost = cost_of_span(span) if span.usage else None
    if span.kind == "tool":
        return SpanView(Side(rest=span.inputs or None), Side(rest=_result(span.outputs)))
    if span.kind == "retriever" and (found := found_by_search(span.outputs)):
        return SpanView(Side(rest=span.inputs or None), Side(documents=found))
    if span.kind != "llm":
        return SpanView(_side(span.inputs, whole), _side(span.outputs, whole), cost=cost)
    model = read_model_span(span)
    prompt, reply = Side(rest=span.inputs or None), Side(rest=span.outputs or None)
    if model.prompt:
        prompt = Side({"": messages_view(model.prompt, whole=whole, fold=True)})
    if model.reply:
        reply = Side({"": messages_view(model.reply, whole=whole)})
    return SpanView(prompt, reply, model, cost)


def _result(outputs: Fields | None) -> object:
    """A tool's result, without the message around it."""
    result = unwrapped(outputs)
    message = unserialized(as_dict(result))
    if "tool_call_id" not in message:
        return result
    text, artifact = result_text(message), message.get("artifact")
    return text if artifact is None else {"content": text, "artifact": artifact}


def _side(fields: Fields | None, whole: bool) -> Side:
    side, rest = Side(), {}
    for name, value in (fields or {}).items():
        found = messages_in(value) if isinstance(value, list) else None
        # A list that also holds other things is shown as it is, so that none is hidden.
        if found and all(messages_in([item]) for item in value):
            side.talks[name] = messages_view(found, whole=whole, fold=True)
        else:
            rest[name] = value
    side.rest = unwrapped(rest) if rest else None
    return side
