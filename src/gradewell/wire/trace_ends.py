"""Finds the question and the answer of a trace that a client sent.

Its root is often a bare HTTP request. The question is then what the outermost step around the
first model call was given, and the answer is what the one around the last model call returned.
"""

import ast
import re
from collections.abc import Callable
from operator import attrgetter

from gradewell.records import conventions
from gradewell.records.span import Span
from gradewell.records.values import Fields
from gradewell.wire.deduplication import distinct_calls
from gradewell.wire.documents import found_by_search
from gradewell.wire.messages import messages_in
from gradewell.wire.model_requests import HISTORY_FIELDS
from gradewell.wire.shapes import as_dict, as_list, first_of, text_of
from gradewell.wire.trace import GRAPH_STEP, Trace, end_of

_QUOTED = 80
"""A prompt holds a passage if it holds this many of its first characters."""
_COMMAND = re.compile(r"Command\((?:resume=(.{0,10000})|(?:update|goto)=.*)\)", re.DOTALL)


def is_complete(root: Span) -> bool:
    """Whether a root has the question and the answer, so that no other span is needed."""
    return bool(root.inputs and root.outputs) and resume_value([root]) is None


def ends_of(spans: list[Span]) -> tuple[Fields, Fields | None]:
    """The trace's inputs and outputs. The outputs are None if it does not show its answer."""
    root, trace = spans[0], Trace(spans)
    calls = [] if is_complete(root) else distinct_calls(trace, "llm")
    steps = calls or [each for each in spans if each.kind == "chain" and is_complete(each)]
    first = min((each for each in steps if each.inputs), key=attrgetter("start"), default=root)
    last = max((each for each in steps if each.error is None), key=end_of, default=root)
    asked = root if root.inputs else _outermost(trace, first, attrgetter("inputs"))
    answered = root if root.outputs else _outermost(trace, last, attrgetter("outputs"))
    inputs, outputs = asked.inputs or {}, answered.outputs
    if asked.kind == "llm" and asked is not root:
        inputs = _question_in(inputs, trace)
    if (value := resume_value(spans)) is not None:
        inputs = _resumed(outputs or {}, spans) or ({} if value == "" else {"resume": value})
    elif not inputs:
        inputs = _resumed(outputs or {}, spans) or inputs
    if not outputs or not _shows_text(answered):
        return inputs, None
    if answered.kind == "llm" and answered is not root:
        return inputs, _answer_in(outputs)
    return inputs, outputs


def _outermost(trace: Trace, step: Span, part: Callable[[Span], object]) -> Span:
    around = [each for each in trace.ancestors(step) if each.kind != "llm" and part(each)]
    return around[-1] if around else step


def _question_in(prompt: Fields, trace: Trace) -> Fields:
    """The conversation in a prompt, without what the agent itself put there."""
    items = as_list(first_of(prompt, *HISTORY_FIELDS))
    said = [(item, messages) for item in items if (messages := messages_in([item]))]
    said = [(item, messages) for item, messages in said if messages[0].role != "system"]
    if not said:
        return prompt
    *earlier, (latest, messages) = said
    query = _query_behind(messages[-1].text, trace)
    latest = {"role": "user", "content": query} if query else latest
    return {"messages": [*(item for item, _ in earlier), latest]}


def _query_behind(prompt: str, trace: Trace) -> str | None:
    """The query of a search, if the prompt is a template that holds it and what it found."""
    for search in distinct_calls(trace, "retriever"):
        given = search.inputs or {}
        query = text_of(given, *conventions.named(given, conventions.QUESTION))
        found = (each.text for each in found_by_search(search.outputs) if each.text)
        if query and query in prompt and any(text[:_QUOTED] in prompt for text in found):
            return query
    return None


def resume_value(spans: list[Span]) -> object:
    """What a graph that paused was resumed with, or "" for nothing. None for any other trace."""
    entry = next((each for each in spans if each.inputs), spans[0])
    if GRAPH_STEP in (entry.metadata or ()):
        # Some instrumentations leave out a graph's inputs if they are null.
        return "" if any(each.id == entry.parent_id and each.outputs for each in spans) else None
    return _resume_value(entry.inputs or {})


def first_state(spans: list[Span]) -> Fields:
    """The state that a graph's first node got."""
    nodes = (each for each in spans if GRAPH_STEP in (each.metadata or ()) and each.inputs)
    return next((each.inputs or {} for each in sorted(nodes, key=attrgetter("start"))), {})


def _resume_value(inputs: Fields) -> object:
    given = next(iter(inputs.values())) if len(inputs) == 1 else inputs
    if inputs.keys() == {"input"} and given in (None, "null"):
        return ""
    if isinstance(given, str) and (command := _COMMAND.fullmatch(given)):
        try:
            return ast.literal_eval(command[1] or "''")
        except (ValueError, TypeError, SyntaxError, RecursionError):
            return command[1]
    if {"resume", "goto"} <= (fields := as_dict(given)).keys():  # LangGraph's `Command`
        return next((x for x in (fields["resume"], fields.get("update")) if x is not None), "")
    return None


def _resumed(outputs: Fields, spans: list[Span]) -> Fields | None:
    """A graph that resumes is given no question. Its state has the one that it is answering."""
    before = first_state(spans)
    for state in (outputs, before):
        items = as_list(state.get("messages"))
        roles = ([each.role for each in messages_in([item]) or ()] for item in items)
        if asked := [place for place, its in enumerate(roles, 1) if "user" in its]:
            return {"messages": items[: asked[-1]]}
        if questions := conventions.named(state, conventions.QUESTION):
            return {name: state[name] for name in questions if state[name] is not None} or None
    answers = conventions.named(before, conventions.OUTPUT + conventions.ANSWER)
    return {name: value for name, value in before.items() if name not in answers} or None


def _answer_in(response: Fields) -> Fields:
    """A reply's text. Some agents end by calling a tool whose argument is the answer."""
    replies = [each for each in messages_in(response) or () if each.role == "assistant"]
    if texts := [reply.text for reply in replies if reply.text.strip()]:
        return {"output": texts[-1]}
    for request in (each for reply in replies for each in reply.tool_calls):
        if conventions.named(request.arguments, conventions.OUTPUT + conventions.ANSWER):
            return request.arguments
    return {} if replies else response


def _shows_text(span: Span) -> bool:
    """False if the span has messages, but their text was left out for privacy."""
    if span.kind != "llm" and list(span.outputs or ()) != ["messages"]:
        return True
    messages = [*(messages_in(span.outputs) or ()), *(messages_in(span.inputs) or ())]
    calls = (call for each in messages for call in each.tool_calls)
    return not messages or any(m.text for m in messages) or any(call.arguments for call in calls)
