"""A function as a target: sync or async, returning or streaming."""

from collections.abc import Callable
from functools import partial
from typing import Any

from gradewell.engine.targets.signature import Signature
from gradewell.evaluators.source import name_of
from gradewell.integrations.target import Conversation, Target, is_async
from gradewell.records.values import Fields


class FunctionTarget(Target):
    def __init__(self, function: Callable[..., Any], name: str | None, parameters: Fields) -> None:
        self.name = name or name_of(function)
        self._signature = Signature(function, self.name, parameters)
        self.unused = self._signature.unused
        self.fields = self._signature.names
        self._function = partial(function, **parameters) if parameters else function
        self._blocks = not is_async(function)

    def with_parameters(self, parameters: Fields) -> Target:
        return FunctionTarget(self._function, self.name, parameters)

    def check(self, inputs: Fields) -> str | None:
        return self._signature.explain(inputs)

    async def call(self, inputs: Fields, conversation: Conversation) -> object:
        start = self._signature.bind(self._function, inputs, conversation)
        return await conversation.run(start, blocks=self._blocks)
