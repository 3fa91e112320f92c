"""Sets up environments, and tears them down even if their trials fail."""

import asyncio
import contextvars
import inspect
import queue
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    ExitStack,
    asynccontextmanager,
    contextmanager,
)
from copy import deepcopy
from functools import partial
from typing import Any

from gradewell.engine.environments.factory import parts_wanted_by
from gradewell.engine.environments.snapshot import UnreadableState, snapshot
from gradewell.engine.environments.sqlite import share_connections
from gradewell.engine.options import TEARDOWN_SECONDS, loaded
from gradewell.records.errors import GradewellError, describe
from gradewell.records.example import Example
from gradewell.tracing.environment import current_environment
from gradewell.tracing.patching import Patches
from gradewell.tracing.recording import position

_LATE_SET_UP_SECONDS = 5.0


class EnvironmentFailed(GradewellError):
    """The environment's own code failed, which is never the target's failure."""


class Environments:
    """The environments of one run. Leaving `async with` tears down any that are still open."""

    def __init__(self, given: object, timeout: float) -> None:
        self._factory, self._timeout = loaded(given), timeout
        self._wanted = parts_wanted_by(self._factory)
        self._live: set[Environment] = set()
        self._patches = Patches()

    async def __aenter__(self) -> "Environments":
        share_connections(self._patches)
        return self

    async def __aexit__(self, *ending: object) -> None:
        try:
            await asyncio.gather(*(each.abandon() for each in list(self._live)))
        finally:
            self._patches.undo()

    async def open(self, example: Example) -> "Environment":
        own = deepcopy(example) if self._wanted else example
        parts = {"example": own, "inputs": own.inputs, "metadata": own.metadata}
        factory = partial(self._factory, **{name: parts[name] for name in self._wanted})
        self._live.add(made := Environment(factory, self._timeout))
        made.task.add_done_callback(lambda _: self._live.discard(made))
        await made.opened()
        for other in self._live:
            if other is not made and other.is_open and other.value is made.value:
                other.is_shared = made.is_shared = True
        return made


class Environment:
    """One environment. One task enters and leaves it, and one thread runs all its sync code.

    So a context manager ends where it began, and cancelling a trial never cancels a teardown.
    """

    value: Any = None
    is_open = False
    is_shared = False
    """Whether the factory gave the same object to another trial at the same time."""

    def __init__(self, factory: Callable[[], Any], timeout: float) -> None:
        self._timeout = timeout
        self._ready, self._ending = asyncio.Event(), asyncio.Event()
        self._error: BaseException | None = None
        self._is_awaiting_set_up = False
        self._variables: dict[contextvars.ContextVar[Any], Any] = {current_environment: self}
        self._context = contextvars.copy_context()
        self._context.run(position.set, None)  # its own calls are not the target's
        self._context.run(current_environment.set, self)
        self._thread = _Thread(self._context.copy())
        self.task = asyncio.create_task(self._live(factory), context=self._context.copy())

    async def opened(self) -> None:
        try:
            await asyncio.wait_for(self._ready.wait(), self._timeout)
        except TimeoutError:
            raise EnvironmentFailed(f"The environment's set-up {_late(self._timeout)}") from None
        finally:
            if not self.is_open:
                self._end()
        self._raise_error("set-up")

    async def close(self) -> None:
        self._end()
        seconds = max(self._timeout, TEARDOWN_SECONDS)
        if (await asyncio.wait([self.task], timeout=seconds))[1]:
            raise EnvironmentFailed(f"The environment's teardown {_late(seconds)}")
        self._raise_error("teardown")

    async def abandon(self) -> None:
        """Close it at the end of a run, without waiting long."""
        self._end()
        await asyncio.wait([self.task], timeout=_LATE_SET_UP_SECONDS)
        if self._ready.is_set():
            await asyncio.wait([self.task], timeout=TEARDOWN_SECONDS - _LATE_SET_UP_SECONDS)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Make it `gw.environment()`, with the context variables that its set-up has set."""
        with ExitStack() as stack:
            for variable, value in self._variables.items():
                stack.callback(variable.reset, variable.set(value))
            yield

    async def call(self, function: Callable[[], Any], what: str) -> Any:
        """Call the environment's own code, sync or async."""

        async def work() -> Any:
            try:
                with self.current():
                    result = await self._thread.call(function)
                    return await result if inspect.isawaitable(result) else result
            except UnreadableState:
                raise
            except (Exception, SystemExit) as error:
                raise EnvironmentFailed(f"{what} failed. {describe(error)}") from error

        task = asyncio.create_task(work(), context=self._context.copy())
        try:
            return await asyncio.wait_for(task, self._timeout)
        except TimeoutError:
            raise EnvironmentFailed(f"{what} {_late(self._timeout)}") from None

    async def state(self) -> Any:
        """A plain copy of what its `state()` returns, or else of itself."""

        async def once_ready(state: Awaitable[Any]) -> Any:
            return await self._thread.call(partial(snapshot, await state, is_chosen=True))

        def read() -> Any:
            if not callable(method := getattr(self.value, "state", None)):
                return snapshot(self.value, is_chosen=False)
            state = method()
            is_async = inspect.isawaitable(state)
            return once_ready(state) if is_async else snapshot(state, is_chosen=True)

        return await self.call(read, "Reading the environment's state")

    def _end(self) -> None:
        # A thread can't be cancelled. If its set-up ever ends, the teardown follows at once.
        if self._is_awaiting_set_up and not self._ending.is_set():
            self.task.cancel()
        self._ending.set()

    def _raise_error(self, step: str) -> None:
        if (error := self._error) is not None:
            message = f"The environment's {step} failed. {describe(error)}"
            raise EnvironmentFailed(message) from error

    async def _live(self, factory: Callable[[], Any]) -> None:
        try:
            async with AsyncExitStack() as stack:
                self.value = await self._set_up(factory, stack)
                for context in (self._thread.context, contextvars.copy_context()):
                    for variable, value in context.items():
                        if self._context.get(variable) is not value:
                            self._variables[variable] = value
                self.is_open = True
                self._ready.set()
                await self._ending.wait()
        except BaseException as error:
            self._error = error
        self.is_open = False
        self._ready.set()
        self._thread.close()

    async def _set_up(self, factory: Callable[[], Any], stack: AsyncExitStack) -> Any:
        made = await self._thread.call(factory)
        if inspect.isawaitable(made):
            made = await self._cancellable(made)
        manager = made
        if inspect.isgenerator(made):
            manager = contextmanager(lambda: made)()
        elif inspect.isasyncgen(made):
            manager = asynccontextmanager(lambda: made)()
        # The trial's error is not passed in, so the code after a `yield` needs no `finally`.
        if isinstance(manager, AbstractAsyncContextManager):
            entered = await self._cancellable(manager.__aenter__())
            stack.push_async_callback(manager.__aexit__, None, None, None)
        elif isinstance(manager, AbstractContextManager):
            entered = await self._thread.call(manager.__enter__)
            leave = partial(manager.__exit__, None, None, None)
            stack.push_async_callback(self._thread.call, leave)
        else:
            return made
        return made if entered is None else entered

    async def _cancellable(self, set_up: Any) -> Any:
        self._is_awaiting_set_up = True
        try:
            return await set_up
        finally:
            self._is_awaiting_set_up = False


class _Thread:
    """One thread with one context. Unlike a pool's, it does not block the process's exit."""

    def __init__(self, context: contextvars.Context) -> None:
        self.context = context
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
        self._jobs = queue.SimpleQueue()
        thread = threading.Thread(target=self._work, name="gradewell-environment", daemon=True)
        contextvars.Context().run(thread.start)

    async def call(self, function: Callable[[], Any]) -> Any:
        future: Future[tuple[Any, BaseException | None]] = Future()
        future.set_running_or_notify_cancel()
        self._jobs.put((function, future))
        result, error = await asyncio.wrap_future(future)
        if error is not None:
            raise error
        return result

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                outcome = self.context.run(job[0]), None
            except BaseException as error:  # as a result, since a future can't hold every error
                job[1].set_result((None, error))
            else:
                job[1].set_result(outcome)


def _late(seconds: float) -> str:
    return f"did not end within {seconds:g} s."
