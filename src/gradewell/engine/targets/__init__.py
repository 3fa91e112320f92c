"""Loads whatever the user gave as the target."""

import inspect
from dataclasses import dataclass
from functools import cached_property, partial
from types import FunctionType, ModuleType
from typing import Any

from gradewell.engine.file_reads import FilesRead, listen
from gradewell.engine.targets.endpoint import Endpoint, EndpointTarget, is_url
from gradewell.engine.targets.factory import FactoryTarget, is_factory
from gradewell.engine.targets.function import FunctionTarget
from gradewell.evaluators.source import name_of
from gradewell.files.modules import load_module, load_object, split_reference
from gradewell.integrations.adapters import ADAPTERS
from gradewell.integrations.langchain.graph import node_of
from gradewell.integrations.target import Conversation, Target, is_async
from gradewell.records.errors import BadInput, describe
from gradewell.records.identity import identity, reached
from gradewell.records.values import Fields

__all__ = ["Endpoint", "LoadedTarget", "as_target"]

_KINDS = (
    "a function, a LangGraph graph, a LangChain runnable, an `Agent` of the OpenAI Agents SDK, "
    "Pydantic AI, Google ADK or Strands, a URL or a `gw.Target`"
)


@dataclass
class LoadedTarget:
    """A target, with where it came from."""

    adapter: Target
    name: str
    origin: tuple[object, str | None, Fields]
    """The arguments of `as_target`, so that another process can load it too."""
    loaded: object
    """The user's function, graph or other object. None for a URL."""

    def __post_init__(self) -> None:
        self.check = self.adapter.check
        self.aopen, self.aclose = self.adapter.aopen, self.adapter.aclose
        self._blocks = not is_async(self.adapter.call)
        # A function's adapter has awaited and joined its result already.
        self.call = self.adapter.call if type(self.adapter) is FunctionTarget else self._call

    def _call(self, inputs: Fields, conversation: Conversation) -> Any:
        """A coroutine that gives the outputs of one turn."""
        start = partial(self.adapter.call, inputs, conversation)
        return conversation.run(start, blocks=self._blocks)

    @property
    def called(self) -> object:
        """The object that answers. What a factory builds is known only after `aopen`."""
        return self.adapter.built if isinstance(self.adapter, FactoryTarget) else self.loaded

    @cached_property
    def code(self) -> str:
        """A hash of its code and of the values that it holds. Empty for a URL."""
        return "" if self.loaded is None else identity(self.loaded)

    @cached_property
    def files(self) -> FilesRead:
        parts = reached(self.loaded)
        if self.loaded is not None and isinstance(reference := self.origin[0], str):
            parts.append(load_module(split_reference(reference)[0]))
        modules = [part.__name__ for part in parts if isinstance(part, ModuleType)]
        modules += [str(part.__module__) for part in parts if isinstance(part, FunctionType | type)]
        return FilesRead(modules)


def as_target(
    given: object, *, node: str | None = None, parameters: Fields | None = None
) -> LoadedTarget:
    """`given` is the object itself, `file.py:name`, `module:name` or a URL."""
    listen()
    origin = given, node, parameters or {}
    name, loaded = None, given
    if isinstance(given, str):
        name, loaded = (None, Endpoint(given)) if is_url(given) else (given, load_object(given))
    adapter = _target_for(loaded, name, node, parameters or {})
    if isinstance(loaded, Endpoint):
        return LoadedTarget(adapter, adapter.name, origin, None)
    if node is not None:
        name = f"{name or 'graph'}, node {node}"
        loaded = loaded if isinstance(adapter, FactoryTarget) else node_of(loaded, node)
    return LoadedTarget(adapter, name or adapter.name or type(adapter).__name__, origin, loaded)


def _target_for(given: Any, name: str | None, node: str | None, parameters: Fields) -> Target:
    what = f"`{name}`" if name else "The target"
    try:
        adapter = _adapter_for(given, name)
        if adapter is None and callable(given) and is_factory(given, parameters):
            adapt = partial(_built_by, name or name_of(given), node)
            return FactoryTarget(given, name or name_of(given), adapt, parameters)
        if node is not None:
            adapter = _adapter_for(node_of(given, node), f"{name or 'graph'}, node {node}")
        if adapter is None and not callable(given):
            raise BadInput(f"{what} is a {type(given).__name__}. A target is {_KINDS}.")
        adapter = adapter or FunctionTarget(given, name, {})
        adapter = adapter.with_parameters(parameters) if parameters else adapter
    except TypeError as error:  # a user's class that takes other arguments
        raise BadInput(f"Can't make the target. {describe(error)}") from error
    if not isinstance(adapter, Target):
        raise BadInput("`with_parameters` must return a new target, with those parameters.")
    return adapter


def _built_by(factory: str, node: str | None, built: object) -> Target:
    if not callable(built) and _adapter_for(built, factory) is None:
        raise BadInput(
            f"`{factory}` takes no argument, and returns a {type(built).__name__}. Give it a "
            "parameter, `inputs`, or have it return a graph or an agent."
        )
    return _target_for(built, factory, node, {})


def _adapter_for(given: object, name: str | None) -> Target | None:
    """None for a function, and for an object that is not a target."""
    if isinstance(given, Target):
        return given
    if inspect.isclass(given) and issubclass(given, Target):
        return given()
    if isinstance(given, Endpoint):
        return EndpointTarget(given)
    for adapt in ADAPTERS:
        if (adapter := adapt(given)) is not None:
            adapter.name = name or adapter.name
            return adapter
    return None
