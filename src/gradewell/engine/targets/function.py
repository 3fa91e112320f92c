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
from gradewell.records.media import opened_attachments
from gradewell.records.values import Fields
from gradewell.tracing.environment import current_environment, environment

ENVIRONMENT, ATTACHMENTS = "environment", "attachments"


class FunctionTarget(Target):
    reads_files = True

    def __init__(self, function: Callable[..., Any], name: str | None, parameters: Fields) -> None:
        self.name = name or name_of(function)
        self._signature = Signature(function, self.name, parameters)
        self.unused = self._signature.unused
        self.fields = self._signature.names
        self._function = partial(function, **parameters) if parameters else function
        self._blocks = not is_async(function)
        self._original, self._parameters = function, parameters
        self._variants: dict[tuple[str, ...], tuple[Signature, Callable[..., Any]]] = {
            (): (self._signature, self._function)
        }
        self._takes_attachments = ATTACHMENTS in self.fields[1:]

    def with_parameters(self, parameters: Fields) -> Target:
        return FunctionTarget(self._function, self.name, parameters)

    def check(self, inputs: Fields) -> str | None:
        ours = self._supplied(inputs, has_environment=ENVIRONMENT not in inputs)
        return self._without(ours)[0].explain(inputs)

    def _supplied(self, inputs: Fields, *, has_environment: bool) -> tuple[str, ...]:
        """The parameters that we fill. Otherwise each is an input or an option like any other."""
        ours: tuple[str, ...] = ()
        if has_environment and ENVIRONMENT in self.fields:
            ours += (ENVIRONMENT,)
        if self._takes_attachments and ATTACHMENTS not in inputs:
            ours += (ATTACHMENTS,)
        return ours

    def _without(self, ours: tuple[str, ...]) -> tuple[Signature, Callable[..., Any]]:
        if ours not in self._variants:
            given, parameters = _given(self._original, ours), self._parameters
            self._variants[ours] = (
                Signature(given, self.name, parameters),
                partial(given, **parameters),
            )
        return self._variants[ours]

    async def call(self, inputs: Fields, conversation: Conversation) -> object:
        ours = self._supplied(inputs, has_environment=current_environment.get() is not None)
        signature, function = self._without(ours)
        if ATTACHMENTS in ours:
            function = partial(function, attachments=opened_attachments(conversation.attachments))
        start = signature.bind(function, inputs, conversation)
        result = await conversation.run(start, blocks=self._blocks)
        if type(result) not in (dict, str) and any(adapt(result) for adapt in ADAPTERS):
            raise BadInput(
                f"`{self.name}` got an example's inputs, and returned a graph or an agent. If it "
                "only builds one, give its parameters with --set."
            )
        return result


def _given(function: Callable[..., Any], ours: tuple[str, ...]) -> Callable[..., Any]:
    """The function without these parameters. `attachments` must still be passed to it by name."""
    whole = inspect.signature(function)
    others = [each for each in whole.parameters.values() if each.name not in ours]
    ignored = [inspect.Parameter("inputs", inspect.Parameter.POSITIONAL_ONLY)]
    rest = whole.replace(parameters=others or ignored)

    @wraps(function)
    def call(*values: Any, **named: Any) -> Any:
        bound = whole.bind_partial()
        for name in ours:
            bound.arguments[name] = environment() if name == ENVIRONMENT else named.pop(name)
        bound.arguments.update(rest.bind(*values, **named).arguments)
        return function(*bound.args, **bound.kwargs)

    call.__signature__ = rest  # type: ignore[attr-defined]
    return call
