"""A trial's messages and tool calls in one form, whatever framework made them."""

from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

from gradewell.records.errors import NoVerdict
from gradewell.records.media import Media
from gradewell.records.values import Fields

Role = Literal["system", "user", "assistant", "tool"]


@dataclass(slots=True)
class ToolCall:
    name: str
    arguments: Fields = field(default_factory=dict)
    id: str | None = None
    ran: bool = True
    """False for a call that the model requested and that never ran."""
    step: int = 0
    """Calls made in parallel share a step, and have no order among themselves."""
    result: str | None = None
    error: str | None = None


@dataclass(slots=True)
class Message:
    role: Role
    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    tool_call_id: str | None = None
    name: str | None = None
    media: tuple[Media, ...] = ()
    """Its images, PDFs and other files."""


@dataclass(slots=True)
class Document:
    text: str
    source: str | None = None
    metadata: Fields = field(default_factory=dict)


@dataclass(slots=True)
class Transcript:
    messages: list[Message] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    """Every call, requested or run, in order of step."""
    retrievals: list[list[Document]] = field(default_factory=list)
    """What each search returned, best first."""
    context: list[str] = field(default_factory=list)
    """The retrieved text and tool results that reached the model."""
    system_prompts: list[str] = field(default_factory=list)
    """Each distinct one that a model was sent."""
    prompts_observed: bool = True
    """Whether a request to a model was seen. If not, an empty `system_prompts` says nothing."""
    cut_off: bool = False
    """Whether a model's reply ended because it ran out of tokens."""
    observed: bool = True
    """Whether tool calls could be seen. If not, an empty `tool_calls` says nothing."""
    searches_observed: bool = True
    lacks_usage: bool = False
    """Whether some model calls report their tokens and others do not."""
    untraced: list[str] = field(default_factory=list)
    """The target's functions that have no span, and that no model was offered as a tool."""


UNSEEN_CALLS = (
    'The agent\'s tool calls could not be seen. Trace its tools with @gw.trace(kind="tool"), or '
    "have it return its `messages`, or `tool_calls` (an empty list for none)."
)
UNSEEN_SEARCHES = (
    "The agent's searches could not be seen. Trace its search with "
    '@gw.trace(kind="retriever"), or have it return `sources` (an empty list for none).'
)
SHOW_USAGE = (
    'A Chat Completions stream needs stream_options={"include_usage": True}. For a call that is '
    'not seen, use @gw.trace(kind="llm"), or have the agent return `model` and `usage`.'
)
UNSEEN_TOKENS = f"The tokens are unknown: no model call was seen, or one reports none. {SHOW_USAGE}"


class Unseen(list[Any]):
    """A list that raises when it is read. An empty list would wrongly pass a check for no calls."""

    def __init__(self, why: str) -> None:
        self._why = why

    def _refuse(self, *_: object) -> NoReturn:
        raise NoVerdict(self._why)

    __iter__ = __reversed__ = __len__ = __contains__ = __getitem__ = __eq__ = __ne__ = _refuse
    __add__ = __radd__ = copy = count = _refuse


def seen(items: list[Any]) -> list[Any]:
    """The items, or none if they are unseen. The caller must handle the unseen case itself."""
    return [] if isinstance(items, Unseen) else items
