"""A function that builds a graph or an agent, as a target. It is called once in a run."""

import asyncio
import inspect
import re
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from gradewell.engine.targets.signature import is_for_inputs, unused_among
from gradewell.integrations.agents.base import is_a
from gradewell.integrations.langchain.configuration import require_read
from gradewell.integrations.target import Conversation, Target, is_async
from gradewell.records.errors import BadInput, describe
from gradewell.records.values import Fields

_CONFIG = "config"
"""LangGraph's server gives a factory its `RunnableConfig`."""
_BUILT_TYPE = re.compile(r"(Graph|Pregel|Agent|Runnable|RunnableConfig)\b")
_BUILDS = re.compile(r"\w*(StateGraph|Agent)|create_\w*agent|compile|configurable")
_RUNS = re.compile(r"a?(invoke|stream)\w*|run(_\w+)?|re")


def is_factory(function: Any, parameters: Fields) -> bool:
    """Whether it has no parameter for the inputs, or says that it returns a graph or an agent."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # a built-in
        return False
    free = [each for each in signature.parameters.values() if each.name not in parameters]
    if not free:
        return True
    needed = [p.name for p in free if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    if needed not in ([], [_CONFIG]) or is_for_inputs(free[0].name):
        return False
    # It could take the inputs or not, so only its types and its code can tell.
    code = getattr(inspect.unwrap(function), "__code__", None)
    words = (
        [word for word in (*code.co_names, *code.co_consts) if type(word) is str] if code else []
    )
    builds = any(map(_BUILDS.fullmatch, words)) and not any(map(_RUNS.fullmatch, words))
    types = f"{signature.return_annotation} {free[0].annotation}"
    return builds or _BUILT_TYPE.search(types) is not None


class FactoryTarget(Target):
    can_pause = True
    built: object = None

    def __init__(
        self, factory: Any, name: str, adapt: Callable[[object], Target], parameters: Fields
    ) -> None:
        """`parameters` are its arguments if it names them, and else are set on what it builds."""
        self.name, self._factory, self._adapt = name, factory, adapt
        takes = inspect.signature(factory).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in takes.values())
        self._arguments = {n: v for n, v in parameters.items() if n in takes or takes_any}
        self.unused = unused_among(self._arguments, factory)
        self._others = {n: v for n, v in parameters.items() if n not in self._arguments}
        if _CONFIG in takes and takes[_CONFIG].default in (None, inspect.Parameter.empty):
            self._arguments.setdefault(_CONFIG, {"configurable": dict(parameters)})
        self._opened = AsyncExitStack()

    async def aopen(self) -> None:
        self.built = await self._build()
        target = self._adapt(self.built)
        try:
            target = target.with_parameters(self._others) if self._others else target
        except BadInput:
            if _CONFIG not in self._arguments:
                raise
            require_read(self._factory, self.name, self._others)
        self._target, self.can_pause = target, target.can_pause
        self.fields, self.state_fields = target.fields, target.state_fields
        self.reads_files, self.is_remote = target.reads_files, target.is_remote
        self._opened.push_async_callback(target.aclose)
        await target.aopen()

    async def call(self, inputs: Fields, conversation: Conversation) -> object:
        start = partial(self._target.call, inputs, conversation)
        return await conversation.run(start, blocks=not is_async(self._target.call))

    async def aclose(self) -> None:
        await self._opened.aclose()

    async def _build(self) -> object:
        try:
            # On a thread, since a sync function may start an event loop of its own.
            built = await asyncio.to_thread(self._factory, **self._arguments)
            if inspect.isawaitable(built):
                built = await built
            if is_a(built, "contextlib", "_AsyncGeneratorContextManager"):
                return await self._opened.enter_async_context(built)
            if is_a(built, "contextlib", "_GeneratorContextManager"):
                return self._opened.enter_context(built)
        except Exception as error:
            raise BadInput(
                f"`{self.name}` could not build the target. {describe(error)}"
            ) from error
        return built
