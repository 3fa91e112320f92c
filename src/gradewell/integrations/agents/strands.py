"""An `Agent` of Strands as a target. It holds its conversation, so each trial gets a copy."""

import threading
import weakref
from collections import deque
from contextlib import suppress
from copy import copy
from enum import Enum
from types import CellType, FunctionType, MethodType
from typing import Any

from gradewell.integrations.agents.base import AgentTarget, is_a, next_reply
from gradewell.integrations.inputs import Prompt
from gradewell.integrations.target import Conversation, Target
from gradewell.records.errors import BadInput, GradewellError
from gradewell.records.identity import is_own_file, reached
from gradewell.records.transcript import Message
from gradewell.tracing.recording import TooManySteps
from gradewell.wire.media import as_bedrock_block

MOST_TURNS = 100
"""Strands has no limit of its own: it loops until Python's stack is full."""

_SHARED = {"Model", "ToolProvider", "Tracer", "MetricsClient", "Sandbox", "ToolWatcher"}
"""The classes of Strands that hold a connection, and no conversation."""
_LOCKS = {type(make()): make for make in (threading.Lock, threading.RLock, threading.Event)}


def adapt(given: object) -> Target | None:
    if is_a(given, "strands", "MultiAgentBase"):
        return StrandsTeamTarget(given)
    return StrandsTarget(given) if is_a(given, "strands", "Agent") else None


class StrandsTarget(AgentTarget):
    takes_links = False

    def __init__(self, agent: Any) -> None:
        super().__init__(agent)
        self._models: dict[int, object] = {}
        """The replacement of each model, by its id."""
        copier = _Copier({})
        copier.copy(agent)
        self._agents = [each for each in copier.originals if is_a(each, "strands", "Agent")]
        if any(is_a(each, "strands", "SessionManager") for each in copier.originals):
            raise BadInput(
                f"`{self.name}` has a session manager, so all trials would share one stored "
                "conversation. Name an agent that has none: each trial keeps its own history."
            )
        functions = [f for f in reached(agent) if type(f) is FunctionType]
        held = reached(*(f for f in functions if is_own_file(f.__code__.co_filename)))
        if others := [
            each.name for each in held if each is not agent and is_a(each, "strands", "Agent")
        ]:
            raise BadInput(
                f"A function of `{self.name}` uses the global agent `{others[0]}`, whose history "
                "all trials would share. Put that agent in `tools`, or make it in the function."
            )

    def use_model(self, name: str) -> None:
        """For every agent that it uses as a tool, with the same client."""
        for agent in self._agents:
            config = getattr(agent.model, "config", None)
            if agent._model_router or not isinstance(config, dict) or "model_id" not in config:
                raise self.unknown_model(agent._model_router or agent.model)
        self.require_one_model(agent.model.config["model_id"] for agent in self._agents)
        self._models = {}
        for agent in self._agents:
            model = self._models[id(agent.model)] = copy(agent.model)
            model.config = dict(model.config)
            model.update_config(model_id=name)

    async def ask(self, prompt: Prompt, conversation: Conversation) -> object:
        if (agent := conversation.memory) is None:
            agent = conversation.memory = _Copier(self._models).copy(self.agent)
            for name, value in prompt.fields.items():
                agent.state.set(name, value)
            for message in prompt.earlier:
                role = "assistant" if message.role == "assistant" else "user"
                agent.messages.append({"role": role, "content": _blocks(message)})
        return _answer(await self._finish(agent, prompt, conversation))

    async def _finish(self, agent: Any, prompt: Prompt, conversation: Conversation) -> Any:
        limits = {"turns": conversation.max_steps or MOST_TURNS}
        result = await agent.invoke_async(_blocks(prompt.message), limits=limits)
        while result.interrupts:
            blocks = [_response_to(interrupt, conversation) for interrupt in result.interrupts]
            result = await agent.invoke_async(blocks, limits=limits)
        return result


class StrandsTeamTarget(StrandsTarget):
    """A `Swarm` or a `Graph`. Its answer is that of the agent that ran last."""

    place_of_fields = None

    async def ask(self, prompt: Prompt, conversation: Conversation) -> object:
        if prompt.earlier or len(conversation.history or ()) > 1:
            raise BadInput("A swarm or graph of Strands takes one task, and keeps no conversation.")
        team = _Copier(self._models).copy(self.agent)
        return _answer(await self._finish(team, prompt, conversation))


def _answer(result: Any) -> object:
    if is_a(result, "strands", "MultiAgentResult"):
        nodes = getattr(result, "node_history", None) or getattr(result, "execution_order", [])
        if result.status.value != "completed" or not nodes:
            errors = [n.result for n in result.results.values() if isinstance(n.result, Exception)]
            raise errors[-1] if errors else GradewellError(f"It ended as {result.status.value}.")
        return _answer(result.results[nodes[-1].node_id].result)
    if result.stop_reason == "limit_turns":
        raise TooManySteps("Stopped at its limit of model calls, which --max-steps sets.")
    if result.structured_output is not None:
        return result.structured_output
    return str(result).removesuffix("\n")


def _response_to(interrupt: Any, conversation: Conversation) -> object:
    reply = next_reply(conversation, interrupt.reason or interrupt.name)
    return {"interruptResponse": {"interruptId": interrupt.id, "response": reply}}


def _blocks(message: Message) -> list[object]:
    blocks: list[object] = [{"text": message.text}] if message.text or not message.media else []
    for number, file in enumerate(message.media, 1):
        blocks.append(as_bedrock_block(file, f"file {number}"))
    return blocks


class _Copier:
    """Copies the objects of Strands, and shares all others, such as clients and the user's data.

    Strands has no way to copy an agent, and `deepcopy` fails on its locks and clients.
    """

    def __init__(self, replacements: dict[int, object]) -> None:
        self._copies = dict(replacements)
        self.originals: list[Any] = []

    def copy(self, value: Any) -> Any:
        kind = type(value)
        if id(value) in self._copies:
            return self._copies[id(value)]
        if kind in _LOCKS:
            return self._note(value, _LOCKS[kind]())
        if kind is MethodType:
            return MethodType(value.__func__, self.copy(value.__self__))
        if kind is weakref.ref and (referent := value()) is not None:
            return weakref.ref(self.copy(referent))
        if kind is tuple:
            return tuple(map(self.copy, value))
        if kind in (list, deque, set):
            made = self._note(value, copy(value))
            made.clear()
            (made.update if kind is set else made.extend)(map(self.copy, value))
            return made
        if kind in (dict, weakref.WeakKeyDictionary):
            made = self._note(value, kind())
            made.update({self.copy(key): self.copy(item) for key, item in value.items()})
            return made
        if kind is FunctionType and value.__closure__ and _is_from_strands(value.__globals__):
            return self._closure(value)
        return self._object(value) if _holds_state(value) else value

    def _object(self, value: Any) -> Any:
        made = self._note(value, object.__new__(type(value)))
        vars(made).update({name: self.copy(item) for name, item in vars(value).items()})
        if is_a(value, "strands", "ToolRegistry"):
            made._tool_providers = []  # or the end of one trial would stop their MCP servers
        return made

    def _closure(self, function: Any) -> Any:
        """A plugin's callback may refer to its agent."""
        cells = tuple(CellType() for _ in function.__closure__)
        made = FunctionType(
            function.__code__, function.__globals__, None, function.__defaults__, cells
        )
        made.__kwdefaults__ = function.__kwdefaults__
        vars(self._note(function, made)).update(vars(function))
        for cell, own in zip(cells, function.__closure__, strict=True):
            with suppress(ValueError):  # not assigned yet
                cell.cell_contents = self.copy(own.cell_contents)
        return made

    def _note(self, value: object, made: Any) -> Any:
        self.originals.append(value)  # held, so that its id is not used again
        self._copies[id(value)] = made
        return made


def _is_from_strands(module: dict[str, Any]) -> bool:
    return str(module.get("__name__")).startswith("strands.")


def _holds_state(value: object) -> bool:
    bases = {
        base.__name__ for base in type(value).__mro__ if base.__module__.startswith("strands.")
    }
    is_object = hasattr(value, "__dict__") and not isinstance(value, type | Enum | BaseException)
    return bool(bases) and is_object and bases.isdisjoint(_SHARED)
