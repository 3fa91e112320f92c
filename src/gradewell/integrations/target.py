"""The interface of a target. Our own kinds and users' kinds both implement it."""

import inspect
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from gradewell.records.errors import BadInput, GradewellError, listed
from gradewell.records.values import Fields

_PLAIN_RESULTS = (dict, str)


@dataclass(slots=True)
class Conversation:
    """The state of one trial, which all its turns share."""

    thread_id: str
    in_thread: Callable[[Callable[[], Any]], Awaitable[Any]]
    """Calls a blocking function on a thread, as a part of this trial."""
    max_steps: int | None
    replies: list[Any] = field(default_factory=list)
    """What a person would answer, in order, each time the agent stops to ask."""
    history: list[Fields] | None = None
    """The messages so far, with this turn's question last. None if the example has no turns."""
    attachments: dict[str, str] = field(default_factory=dict)
    """The example's files, each as a `data:` URL, by name."""
    first_token: float | None = None
    memory: Any = None
    """Whatever the target keeps from turn to turn."""

    async def run(self, function: Callable[[], Any], *, blocks: bool = True) -> object:
        """The result of any function: it is awaited if it is async, and joined if it streams."""
        result = await self.in_thread(partial(self._finish, function)) if blocks else function()
        if type(result) not in _PLAIN_RESULTS and inspect.isawaitable(result):
            result = await result
        if type(result) in _PLAIN_RESULTS:
            return result
        if isinstance(result, AsyncIterator):
            return _joined([self._timed(chunk) async for chunk in result])
        if isinstance(result, Iterator):
            return await self.in_thread(partial(self._drain, result))
        return result

    def _finish(self, function: Callable[[], Any]) -> Any:
        result = function()
        return self._drain(result) if inspect.isgenerator(result) else result

    def _drain(self, chunks: Iterator[object]) -> object:
        return _joined([self._timed(chunk) for chunk in chunks])

    def _timed(self, chunk: object) -> object:
        if self.first_token is None:
            now = time.time()
            from gradewell.wire.streams import has_content

            self.first_token = now if has_content(chunk) else None
        return chunk


class Paused(GradewellError):
    """The agent waits for a person, and no scripted reply is left."""

    def __init__(self, question: str, outputs: object = None) -> None:
        super().__init__(f"The agent stopped to wait for a person: {question}")
        self.outputs = outputs


class Target(ABC):
    """A kind of agent that gradewell can call. A subclass needs only `call`.

    One instance serves all the trials of a run, several at a time.
    """

    name = ""
    """Shown in reports. The default is the name of the class."""
    fields: Collection[str] = ()
    """The inputs that it takes by name. `turns` and `replies` are plain inputs if listed here."""
    state_fields: Collection[str] = ()
    """The fields of its state that inputs could fill, to explain a `KeyError`."""
    unused: Collection[str] = ()
    """The parameters that it accepts and never reads."""
    reads_files = False
    """Whether it can open a path in the inputs. If not, an attachment is a `data:` URL."""
    is_remote = False
    """Whether it runs elsewhere, so that its cost is known only if it returns `usage`."""
    can_pause = False
    """Whether it takes `conversation.replies` and may raise `Paused`."""

    @abstractmethod
    def call(self, inputs: Fields, conversation: Conversation) -> Any:
        """The outputs of one turn. It may be sync or async, and may yield chunks."""

    def check(self, inputs: Fields) -> str | None:
        """Before a run: raise `BadInput` if it can't take such inputs. May return a note."""
        return None

    def with_parameters(self, parameters: Fields) -> "Target":
        """A new target with the values that `--set` or `parameters=` gave."""
        raise BadInput(
            f"`{type(self).__name__}` takes no parameters, so {listed(parameters)} can't be set. "
            "Give it a `with_parameters` method."
        )

    async def aopen(self) -> None:  # noqa: B027 (most targets hold nothing)
        """Before a run's trials, in each process: connect to servers and the like."""

    async def aclose(self) -> None:  # noqa: B027 (most targets hold nothing)
        """After a run: release clients and the like. Another run may follow."""


def is_async(function: Any) -> bool:
    """Whether calling it returns at once, with something to await."""
    return any(
        test(each)
        for each in (function, type(function).__call__)
        for test in (inspect.iscoroutinefunction, inspect.isasyncgenfunction)
    )


def with_history(inputs: Fields, conversation: Conversation) -> Fields:
    """For a target with no memory of its own: the turn's inputs, the thread and its messages."""
    if conversation.history is None:
        return inputs
    messages = [dict(message) for message in conversation.history]
    if isinstance(opening := inputs.get("messages"), list):  # what the example starts from
        inputs = inputs | {"messages": opening + messages}
    return {"messages": messages, "thread_id": conversation.thread_id} | inputs


def _joined(chunks: list[object]) -> object:
    from gradewell.wire.streams import join_chunks  # most targets do not stream

    return join_chunks(chunks)
