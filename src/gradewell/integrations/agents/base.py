"""What the targets for `Agent` objects share: their inputs, `--set model` and approvals."""

from abc import abstractmethod
from collections.abc import Iterable
from contextlib import AsyncExitStack
from copy import copy
from typing import Any

from gradewell.integrations.inputs import Prompt, prompt_in
from gradewell.integrations.target import Conversation, Paused, Target
from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput, describe, listed
from gradewell.records.values import Fields, as_text
from gradewell.tracing.environment import environment

USE_A_FACTORY = (
    "Name a function that builds the agent, such as `def build(model)`: --set gives it its "
    "arguments."
)

_YES = ("true", "yes", "y", "ok", "approve", "approved", "accept", "네", "예", "승인", "是", "同意")
_NO = ("false", "no", "n", "deny", "reject", "rejected", "아니요", "아니오", "거부", "否", "拒绝")


class AgentTarget(Target):
    """A subclass runs one turn, and keeps the framework's history in `conversation.memory`."""

    can_pause = True
    takes_links = True
    """Whether a message may hold a file's web address in place of its bytes."""
    place_of_fields: str | None = "state"
    """What the framework calls a run's own data. Inputs other than the question go there."""

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        self.name = getattr(agent, "name", None) or "agent"
        self.connections = AsyncExitStack()

    @abstractmethod
    async def ask(self, prompt: Prompt, conversation: Conversation) -> object:
        """The agent's answer: a text, or its structured output."""

    @abstractmethod
    def use_model(self, name: str) -> None:
        """Make this target use another model. The user's objects must not change."""

    async def connect(self) -> None:
        """Start its MCP servers, once for all trials and outside their time."""

    def check(self, inputs: Fields) -> str | None:
        prompt = self._prompt(inputs)
        others = f", and {listed(prompt.fields)} in its {self.place_of_fields}"
        return f"The agent gets {prompt.source}{others if prompt.fields else ''}."

    def with_parameters(self, parameters: Fields) -> Target:
        if others := [name for name in parameters if name != "model"]:
            raise BadInput(
                f"Only `model` can be set on an agent, and not {listed(others)}. {USE_A_FACTORY}"
            )
        if not isinstance(name := parameters["model"], str) or not name.strip():
            raise BadInput(f"`model` must be the name of a model, not {name!r:.80}.")
        target = copy(self)
        target.use_model(name)
        return target

    async def call(self, inputs: Fields, conversation: Conversation) -> object:
        return {"output": await self.ask(self._prompt(inputs), conversation)}

    async def aopen(self) -> None:
        try:
            await self.connect()
        except Exception as error:
            raise BadInput(f"`{self.name}` can't be started. {describe(error)}") from error

    async def aclose(self) -> None:
        await self.connections.aclose()

    def _prompt(self, inputs: Fields) -> Prompt:
        prompt = prompt_in(inputs, "agent")
        for file in (file for each in (*prompt.earlier, prompt.message) for file in each.media):
            if not (file.is_inline or (file.is_remote and self.takes_links)):
                raise BadInput(
                    f"The agent can't be given the file {file.url[:200]}. Attach the file itself."
                )
        if prompt.fields and self.place_of_fields is None:
            raise BadInput(
                f"The agent takes a message, and would not see {listed(prompt.fields)}. Choose "
                "the one text input with --input, or call the agent from a function."
            )
        return prompt

    def require_one_model(self, models: Iterable[object]) -> None:
        if len(names := {str(model or "the default") for model in models}) > 1:
            raise BadInput(
                f"The agents of `{self.name}` use different models, {listed(sorted(names))}, so "
                f"it is unclear which one `model` should replace. {USE_A_FACTORY}"
            )

    def unknown_model(self, model: object) -> BadInput:
        return BadInput(
            f"The model of `{self.name}` is a {type(model).__name__}, whose name can't be "
            f"changed. {USE_A_FACTORY}"
        )

    def built_from(self, kind: Any, fields: Fields) -> object:
        """The typed object that the agent's tools expect: the trial's environment if that is one,
        and else made of the example's other inputs."""
        from pydantic import TypeAdapter

        if not fields and kind in type(given := environment(None)).__mro__:
            return given
        try:
            is_plain = kind in (str, int, float, bool) and len(fields) == 1
            return TypeAdapter(kind).validate_python(*fields.values() if is_plain else [fields])
        except Exception as error:
            raise BadInput(
                f"The agent needs a `{getattr(kind, '__name__', kind)}` as its "
                f"{self.place_of_fields}, and the examples' inputs do not make one. Add its fields "
                f"to them, or call the agent from a function. ({describe(error)[:300]})"
            ) from None


def is_a(given: object, package: str, name: str) -> bool:
    """Like `isinstance`, with no need to import the package."""
    return any(
        base.__name__ == name and f"{base.__module__}.".startswith(f"{package}.")
        for base in type(given).__mro__
    )


def next_reply(conversation: Conversation, question: object) -> Any:
    if not conversation.replies:
        raise Paused(as_text(question))
    return conversation.replies.pop(0)


def approves(conversation: Conversation, tool: str, arguments: object) -> bool:
    """Whether the example's next reply allows a call."""
    reply = next_reply(conversation, f"may it call `{tool}` with {as_text(arguments)}?")
    if (word := normalise(str(reply))) not in _YES + _NO:
        raise BadInput(
            f"The agent asks if it may call `{tool}`. Reply yes or no, not {reply!r:.80}."
        )
    return word in _YES
