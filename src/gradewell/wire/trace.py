"""A trial's spans as a tree."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import attrgetter

from gradewell.records.span import Span

SEEN_BY = "instrumentation"
"""The metadata field that says what recorded a span."""
HOOK = "http"
"""What `SEEN_BY` says of a model call that the hook on HTTP clients saw."""
SERVER = "server"
"""The metadata field with the URL to which a model call went, without its query."""
OFFERED_TOOLS = "offered_tools"
"""The metadata field with the names of the tools in a request. Only the hook sets it."""
OPTIONS = "request_options"
"""The metadata field with a hash of a request without its conversation. Only the hook sets it."""
PARAMETERS = "invocation_params"
"""The metadata field with a request's tools and settings, where the inputs have only messages."""
UNFINISHED = "unfinished"
"""The metadata field of a model call whose reply was not read in full. It may still be billed."""
CALL_ID = "call_id"
"""The metadata field with a provider's id of a response, or a model's id of a tool call."""
IS_TARGET = "is_target"
"""The metadata field of the span of a target that is itself `@traceable`."""
INTERRUPTED = "interrupted"
"""The metadata field of a step that stopped to wait for a person. It runs again on their reply."""
TRACED, UNTRACED = "traced_tools", "untraced_functions"
"""A root's metadata fields: the kind of each traced tool in the target's code, by name, and the
names of its other functions."""
STRAY_CALLS = "stray_model_calls"
"""A root's metadata field: a long-lived worker called a model meanwhile, perhaps for this trial."""
GRAPH_STEP = "langgraph_step"
"""The metadata field that numbers the step in which a graph ran a node."""

INTERRUPT = "GraphInterrupt"
CONTROL_FLOW = (INTERRUPT, "GraphBubbleUp", "ParentCommand", "GeneratorExit")
"""Exceptions that are for control flow, and are not failures."""


class Trace:
    def __init__(self, spans: list[Span]) -> None:
        self.spans = spans
        self._by_id = {span.id: span for span in spans}

    def ancestors(self, span: Span) -> Iterator[Span]:
        # Bounded, because spans that came over the wire may name each other as parents.
        for _ in self.spans:
            parent = self._by_id.get(span.parent_id or "")
            if parent is None:
                return
            yield parent
            span = parent

    def replied_at(self, model: Span) -> float:
        """When a model's reply was there: at its end, or when a tool under or beside it started.

        A framework may start a tool as soon as a stream has asked for it.
        """
        moments = [end_of(model)]
        for parent in (model.id, model.parent_id):
            starts = self._tool_starts.get(parent, [])
            first = bisect_right(starts, model.start) if parent != model.id else 0
            moments += starts[first : first + 1]
        return min(moments)

    def in_parallel(self, first: Span, second: Span) -> bool:
        """For two spans in order of start."""
        above = list(self.ancestors(second))
        if any(span.id == first.id for span in above):
            return False
        if second.start < end_of(first):
            return True
        # The nodes of one graph step are parallel, even when one happened to finish first.
        one, other = _graph_node(self.ancestors(first)), _graph_node(above)
        return bool(one and other and one[0] != other[0] and one[1:] == other[1:])

    @cached_property
    def _tool_starts(self) -> dict[str | None, list[float]]:
        """By the tools' parent, in order."""
        starts: dict[str | None, list[float]] = {}
        for span in sorted((s for s in self.spans if s.kind == "tool"), key=attrgetter("start")):
            starts.setdefault(span.parent_id, []).append(span.start)
        return starts


def metadata_text(span: Span, field: str) -> str | None:
    value = span.metadata.get(field) if span.metadata else None
    return value if isinstance(value, str) else None


def is_hooked(span: Span) -> bool:
    """Whether the hook saw this model call, alone or beside a framework."""
    return OFFERED_TOOLS in (span.metadata or ())


def may_be_billed(model: Span) -> bool:
    """False for a call that failed before the model replied."""
    has_begun = model.usage or model.first_token or UNFINISHED in (model.metadata or ())
    return model.error is None or bool(has_begun)


def end_of(span: Span) -> float:
    return span.start if span.end is None else span.end


def _graph_node(ancestors: Iterable[Span]) -> tuple[str, str | None, object] | None:
    """The nearest node's id, its graph's, and its step."""
    for span in ancestors:
        if span.metadata and GRAPH_STEP in span.metadata:
            return span.id, span.parent_id, span.metadata[GRAPH_STEP]
    return None
