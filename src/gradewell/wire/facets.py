"""Reads a trace's facets from its spans: user, tags, metadata, models, tools and prompts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from gradewell.records import facets as names
from gradewell.records.facets import Facets, facet_text
from gradewell.records.span import Span
from gradewell.records.transcript import ToolCall
from gradewell.records.values import Fields, as_text
from gradewell.wire.client_metadata import THREAD_KEYS
from gradewell.wire.exchange import exchanges_of
from gradewell.wire.prompt_names import HUB_NAME, OURS, prompts_named_in
from gradewell.wire.trace import CALL_ID, INTERRUPTED, SEEN_BY

USER_KEYS = ("user_id", "user.id", "userId", "enduser.id", "enduser.pseudo.id", "user")
MOST_KEYS, MOST_VALUES = 50, 100

_HAVE_A_FACET = frozenset((*USER_KEYS, *THREAD_KEYS, "session.id", "tags", "tag.tags"))
_OWN_KEYS = frozenset((SEEN_BY, CALL_ID, INTERRUPTED, "usage_metadata", "links", OURS))
# What SDKs and frameworks add for their own use.
_FRAMEWORK_KEYS = (
    *("_", "ls_", "lc_", "langgraph_", "checkpoint_", "LANGSMITH_", "LANGCHAIN_", "langsmith."),
    *("gen_ai.", "llm.", "openinference.", "traceloop.", "logfire.", "input.", "output."),
    *("otel.", "telemetry.", "process."),
)
_FRAMEWORK_TAGS = ("graph:step:", "seq:step:", "map:key:", "langsmith:", "branch:", "condition:")
_USERS = frozenset(USER_KEYS)


def facets_of(spans: Sequence[Span], calls: Iterable[ToolCall]) -> Facets:
    """`spans` are in order of start, with the root first. Each facet's values are distinct.

    Metadata is the root's. A root with no inputs, such as an HTTP request, adds its agent's.
    """
    root, found = spans[0], dict[str, dict[str, None]]()

    def add(name: str, value: str) -> None:
        if value:
            found.setdefault(name, {})[value] = None

    for span in spans:
        if span.model and span.kind == "llm":
            add(names.MODEL, span.model)
        if metadata := span.metadata:
            if names.USER not in found and not _USERS.isdisjoint(metadata):
                add(names.USER, _user(metadata))
            if tags := metadata.get("tags"):
                for tag in _scalars(tags):
                    add(names.TAG, "" if tag.startswith(_FRAMEWORK_TAGS) else tag)
            if OURS in metadata or HUB_NAME in metadata:
                for reference in prompts_named_in(metadata):
                    add(names.PROMPT, reference)
    agent = next((span for span in spans if span.inputs), root)
    metadata = (root.metadata or {}) if agent is root else _joined(root, agent)
    for name, value in islice(_entries(metadata), MOST_KEYS):
        for text in _scalars(value):
            add(name, text)
    return _as_stored(found) | tool_facets(calls)


def tool_facets(calls: Iterable[ToolCall]) -> Facets:
    """The tools that ran, and those that failed. A trial has only these facets."""
    ran = [call for call in calls if call.ran and call.name]
    called = {call.name: None for call in ran}
    failed = {call.name: None for call in ran if call.error is not None}
    return _as_stored({names.TOOL: called, names.FAILED_TOOL: failed})


def calls_in(spans: list[Span]) -> list[ToolCall]:
    """A trace's tool calls, whether they have spans of their own or only messages show them."""
    root, calls = spans[0], list[ToolCall]()
    with suppress(Exception):  # a client's values can have any shape, and must still be stored
        exchanges = exchanges_of(root.inputs or {}, root.outputs or {}, spans)
        calls = [call for each in exchanges for call in each.calls]
    return calls


def _as_stored(found: dict[str, dict[str, None]]) -> Facets:
    return {name: [*map(facet_text, islice(x, MOST_VALUES))] for name, x in found.items() if x}


def _joined(root: Span, agent: Span) -> Fields:
    """The agent's entries come first, since the root's are mostly about the server."""
    return (agent.metadata or {}) | (root.metadata or {})


def _user(metadata: Fields) -> str:
    for key in USER_KEYS:
        value = metadata.get(key)
        if type(value := value.get("id") if isinstance(value, dict) else value) in (str, int):
            return str(value)
    return ""


def _entries(metadata: Fields) -> Iterator[tuple[str, object]]:
    """Each entry under its facet's name. An object's own entries get dotted names."""
    for key, value in metadata.items():
        if (name := _facet_name(key)) is None:
            continue
        if isinstance(value, dict):
            yield from ((facet_text(f"{name}.{inner}"), each) for inner, each in value.items())
        else:
            yield name, value


@lru_cache(maxsize=2048)  # the same keys are in every trace
def _facet_name(key: str) -> str | None:
    if key in _HAVE_A_FACET or key in _OWN_KEYS or key.startswith(_FRAMEWORK_KEYS):
        return None
    return facet_text(names.METADATA + key)


def _scalars(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [as_text(each) for each in items if isinstance(each, str | int | float)]
