"""A function as a target: sync or async, returning or streaming."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from gradewell.engine.targets.signature import Signature
from gradewell.evaluators.source import name_of
from gradewell.integrations.adapters import ADAPTERS
from gradewell.integrations.target import Conversation, Target, is_async
from gradewell.records.errors import BadInput
from gradewell.records.values import Fields
from gradewell.tracing.environment import current_environment, environment


class FunctionTarget(Target):
    def __init__(self, function: Callable[..., Any], name: str | None, parameters: Fields) -> None:
        self.name = name or name_of(function)
        self._signature = Signature(function, self.name, parameters)
        self.unused = self._signature.unused
        self.fields = self._signature.names
        self._function = partial(function, **parameters) if parameters else function
        self._blocks = not is_async(function)
        self._in_environment: tuple[Signature, Callable[..., Any]] | None = None
        if "environment" in self.fields:
            given = _given_environment(function)
            self._in_environment = (
                Signature(given, self.name, parameters),
                partial(given, **parameters),
            )

    def with_parameters(self, parameters: Fields) -> Target:
        return FunctionTarget(self._function, self.name, parameters)

    def check(self, inputs: Fields) -> str | None:
        if self._in_environment and "environment" not in inputs:
            return self._in_environment[0].explain(inputs)
        return self._signature.explain(inputs)

    async def call(self, inputs: Fields, conversation: Conversation) -> object:
        signature, function = self._signature, self._function
        # In a run with no environment, that name is an input or an option like any other.
        if self._in_environment and current_environment.get() is not None:
            signature, function = self._in_environment
        start = signature.bind(function, inputs, conversation)
        result = await conversation.run(start, blocks=self._blocks)
        if type(result) not in (dict, str) and any(adapt(result) for adapt in ADAPTERS):
            raise BadInput(
                f"`{self.name}` got an example's inputs, and returned a graph or an agent. If it "
                "only builds one, give its parameters with --set."
            )
        return result


def _given_environment(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function without its `environment` parameter, which gets the trial's."""
    whole = inspect.signature(function)
    others = [each for each in whole.parameters.values() if each.name != "environment"]
    ignored = [inspect.Parameter("inputs", inspect.Parameter.POSITIONAL_ONLY)]
    rest = whole.replace(parameters=others or ignored)

    @wraps(function)
    def call(*values: Any, **named: Any) -> Any:
        bound = whole.bind_partial()
        bound.arguments.update(rest.bind(*values, **named).arguments, environment=environment())
        return function(*bound.args, **bound.kwargs)

    call.__signature__ = rest  # type: ignore[attr-defined]
    return call
