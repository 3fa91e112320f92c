"""Builds a trial's transcript from its outputs and spans."""

from itertools import groupby
from operator import attrgetter

from gradewell.records import conventions
from gradewell.records.span import Span
from gradewell.records.transcript import Document, Message, Transcript
from gradewell.records.values import Fields, as_text, plain
from gradewell.wire.context import context_of
from gradewell.wire.deduplication import distinct_calls
from gradewell.wire.documents import found_by_search, found_by_tool, reported_in
from gradewell.wire.exchange import Exchange, exchanges_of
from gradewell.wire.finish_reasons import is_cut_off
from gradewell.wire.model_requests import system_prompt_of, tools_offered_in
from gradewell.wire.reasoning import without_reasoning
from gradewell.wire.shapes import as_dict, as_list, text_of, unwrapped
from gradewell.wire.trace import (
    OFFERED_TOOLS,
    SEEN_BY,
    STRAY_CALLS,
    TRACED,
    UNTRACED,
    is_hooked,
    may_be_billed,
    metadata_text,
)

_MESSAGE_FIELDS = ("message", "text", "content")


def transcript_of(inputs: Fields, outputs: Fields | None, spans: list[Span]) -> Transcript:
    """`spans` has the root first, or is empty."""
    whole, lists_calls = Transcript(searches_observed=False), False
    models: list[Span] = []
    unsure: list[str] = []
    counted: set[bool] = set()
    for exchange in exchanges_of(inputs, outputs or {}, spans):
        searches, reported = _searches(exchange), reported_in(exchange.outputs)
        passages = [document.text for found in (*searches, reported) for document in found]
        if reported and (not searches or _has_sources([reported]) > _has_sources(searches)):
            searches.append(reported)
        whole.messages += _conversation(exchange)
        earlier_steps = whole.tool_calls[-1].step + 1 if whole.tool_calls else 0
        for call in exchange.calls:
            call.step += earlier_steps
        whole.tool_calls += exchange.calls
        whole.retrievals += searches
        whole.context += context_of(exchange, passages)
        responses = [part for span in exchange.models for part in (span.outputs, span.metadata)]
        whole.cut_off |= any(map(is_cut_off, (exchange.outputs, *responses)))
        counted |= {span.usage is not None for span in exchange.models if may_be_billed(span)}
        lists_calls |= _lists_every_call(exchange)
        models += exchange.models
        unsure += _may_have_run(exchange)
        whole.searches_observed |= _lists_documents(exchange.outputs)
    whole.context = list(dict.fromkeys(whole.context))
    for message in whole.messages:
        if message.role == "assistant":
            message.text = without_reasoning(message.text)
    # Spans and outputs share their values, and an evaluator may change the transcript.
    for call in (*whole.tool_calls, *(call for each in whole.messages for call in each.tool_calls)):
        call.arguments = plain(call.arguments)
    for document in (document for found in whole.retrievals for document in found):
        document.metadata = plain(document.metadata)
    about_root = as_dict(spans[0].metadata if spans else None)
    whole.lacks_usage = len(counted) > 1 or STRAY_CALLS in about_root
    kinds = {*as_dict(about_root.get(TRACED)).values(), *(span.kind for span in spans)}
    has_tools = bool(whole.tool_calls) or "tool" in kinds
    from_replies = bool(whole.tool_calls) or _replies_show_calls(models)
    is_missed = STRAY_CALLS in about_root or any(map(_is_unread, models))
    whole.observed = lists_calls or "tool" in kinds or (from_replies and not is_missed)
    # Code may search before it asks its model, so a model with no calls does not rule out a search.
    whole.searches_observed |= has_tools or bool(whole.retrievals) or "retriever" in kinds
    offered = {conventions.normalise(str(name)) for span in models for name in offered_tools(span)}
    plain_functions = [] if lists_calls else as_list(about_root.get(UNTRACED))
    whole.untraced = [
        name for name in plain_functions if conventions.normalise(str(name)) not in offered
    ]
    whole.untraced += [] if "tool" in kinds else unsure
    prompts = (system_prompt_of(span.inputs or {}) for span in models)
    whole.system_prompts = list(dict.fromkeys(filter(None, prompts)))
    whole.prompts_observed = any(span.inputs for span in models)
    return whole


def offered_tools(model: Span) -> list[str]:
    noted = as_list(as_dict(model.metadata).get(OFFERED_TOOLS))
    return noted or tools_offered_in(model.inputs or {})


def split_exchange(
    inputs: Fields, outputs: Fields, spans: list[Span]
) -> tuple[list[Message], list[Message], Fields]:
    """What the agent was given, the messages that it added, and its outputs without the former."""
    exchange = Exchange(inputs, outputs, spans)
    messages, returned = _conversation(exchange), exchange.output_messages
    asked = [place for place, each in enumerate(returned, 1) if each.role == "user"]
    if exchange.echoed == len(returned) or not (exchange.echoed or asked):
        start = len(_opening(exchange))
    else:
        start = exchange.echoed or asked[-1]
        start -= bool(exchange.tools and messages[start - 1].tool_calls)  # they waited, and ran now
    for message in messages:
        if message.role == "assistant":
            message.text = without_reasoning(message.text)
    given = messages[:start]
    if exchange.echoed == len(returned) > len(given):  # only the state shows the history
        given = returned
    elif not (exchange.input_messages or exchange.echoed) and (
        question := _text_in(inputs, conventions.QUESTION + _MESSAGE_FIELDS)
    ):
        given = [Message("user", question)]  # without the ids and settings beside it
    return given, messages[start:], exchange.new_outputs()


def _is_unread(model: Span) -> bool:
    """Whether the agent may have got a request for a tool that the hook failed to read."""
    may_call = bool(offered_tools(model)) or not model.inputs
    return is_hooked(model) and may_call and model.error is None and not model.outputs


def _may_have_run(exchange: Exchange) -> list[str]:
    """The hook sees that a tool ran only by its result in a later request."""
    if exchange.output_messages or any(map(_would_see_tools, exchange.models)):
        return []
    return [c.name for c in exchange.calls if not c.ran and c.result is None and exchange.models]


def _replies_show_calls(models: list[Span]) -> bool:
    """A model that is offered no tool calls none, but the agent may act on its text."""
    answered = [span for span in models if span.error is None]
    if not answered or not all(span.outputs for span in answered):
        return False
    return any(offered_tools(span) or _would_see_tools(span) for span in answered)


def _would_see_tools(model: Span) -> bool:
    """Whether the request is unknown, or the framework has spans for all the tools that it runs."""
    return not is_hooked(model) or metadata_text(model, SEEN_BY) == "langchain"


def _lists_every_call(exchange: Exchange) -> bool:
    """Whether the outputs hold all the messages, or a list of calls."""
    outputs = exchange.outputs
    messages = exchange.output_messages
    is_list = len(messages) > 1 or "messages" in outputs or isinstance(outputs.get("output"), list)
    if is_list and len(messages) > exchange.echoed:
        return True
    return exchange.listed is not None


def _lists_documents(outputs: Fields) -> bool:
    return bool(
        conventions.named(outputs, (*conventions.CONTEXT, *conventions.SOURCE, "citations"))
    )


def _conversation(exchange: Exchange) -> list[Message]:
    messages = exchange.output_messages
    if exchange.echoed == len(messages):  # the outputs add no message of their own
        messages = _opening(exchange) + _with_results(exchange.replies)
    elif not exchange.echoed and all(message.role != "user" for message in messages):
        messages = _opening(exchange) + messages
    has_replied = bool(messages) and messages[-1].role == "assistant"
    answer = _text_in(exchange.outputs, conventions.OUTPUT + conventions.ANSWER)
    # A target may reword its model's last reply. If it returns messages, they hold its answer.
    is_own = exchange.echoed < len(exchange.output_messages)
    last = messages[-1].text if has_replied else ""
    if answer and not (last and (is_own or last == answer)):
        messages, has_replied = [*messages, Message("assistant", answer)], True
    shown = {id(call) for message in messages for call in message.tool_calls}
    unshown = (call for call in exchange.calls if id(call) not in shown and call.ran)
    steps = groupby(unshown, key=attrgetter("step"))
    added = _with_results([Message("assistant", tool_calls=list(calls)) for _, calls in steps])
    end = len(messages) - has_replied
    return [*messages[:end], *added, *messages[end:]]


def _opening(exchange: Exchange) -> list[Message]:
    inputs, given = exchange.inputs, exchange.input_messages
    if not given:
        asked = next(iter(inputs.values())) if len(inputs) == 1 else inputs
        return [Message("user", as_text(asked))] if inputs else []
    question = _text_in(inputs, conventions.QUESTION)
    is_new = question and (question != given[-1].text or given[-1].role == "assistant")
    return [*given, Message("user", question or "")] if is_new else given


def _text_in(fields: Fields, convention: tuple[str, ...]) -> str | None:
    return text_of(fields, *(fields if len(fields) == 1 else conventions.named(fields, convention)))


def _with_results(replies: list[Message]) -> list[Message]:
    messages = []
    for reply in replies:
        messages.append(reply)
        for call in reply.tool_calls:
            if call.result is not None or call.error is not None:
                text = call.result or call.error or ""
                messages.append(Message("tool", text, tool_call_id=call.id, name=call.name))
    return messages


def _searches(exchange: Exchange) -> list[list[Document]]:
    if searches := distinct_calls(exchange.trace, "retriever"):
        return [found_by_search(span.outputs) for span in searches if span.error is None]
    from_spans = [found_by_tool(unwrapped(span.outputs)) for span in exchange.tools]
    found = from_spans if any(from_spans) else [found_by_tool(c.result) for c in exchange.calls]
    return [documents for documents in found if documents]


def _has_sources(searches: list[list[Document]]) -> bool:
    return any(document.source for found in searches for document in found)
