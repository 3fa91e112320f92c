"""An `Agent` of the OpenAI Agents SDK as a target, and the switch for that SDK's trace upload."""

import os
from copy import copy
from functools import cache
from types import FunctionType
from typing import Any, get_args, get_origin, get_type_hints

from gradewell.integrations.agents.base import USE_A_FACTORY, AgentTarget, approves, is_a
from gradewell.integrations.agents.tool_spans import end_tool, start_tool
from gradewell.integrations.inputs import Prompt
from gradewell.integrations.target import Conversation, Target
from gradewell.records.errors import BadInput
from gradewell.records.identity import reached
from gradewell.records.span import Span
from gradewell.records.transcript import Message
from gradewell.records.values import Fields
from gradewell.tracing.patching import Hook, Patches
from gradewell.wire.media import as_block


def adapt(given: object) -> Target | None:
    return OpenAIAgentTarget(given) if is_a(given, "agents", "Agent") else None


class OpenAIAgentTarget(AgentTarget):
    def __init__(self, agent: Any) -> None:
        super().__init__(agent)
        self._team = _team(agent)
        self._model: object = None
        self._context_type = _context_type(agent)
        self.place_of_fields = "context" if self._context_type else None

    def use_model(self, name: str) -> None:
        """For every agent that it hands off to or uses as a tool, with the same client."""
        models = [agent.model for agent in self._team]
        self.require_one_model(getattr(model, "model", model) for model in models)
        if len({(type(model), id(getattr(model, "_client", None))) for model in models}) > 1:
            raise BadInput(f"The agents of `{self.name}` use different clients. {USE_A_FACTORY}")
        self._model, own = name, self.agent.model
        if not isinstance(own, str | None):
            if not isinstance(getattr(own, "model", None), str):
                raise self.unknown_model(own)
            self._model = changed = copy(own)
            changed.model = name

    async def connect(self) -> None:
        for server in (server for agent in self._team for server in agent.mcp_servers):
            if getattr(server, "session", True) is None:  # else the user has connected it
                await self.connections.enter_async_context(server)

    async def ask(self, prompt: Prompt, conversation: Conversation) -> object:
        from agents import RunConfig, Runner

        # As in the SDK's own chat loop, the agent that answered last gets the next turn.
        if (last := conversation.memory) is not None:
            agent, items, context = (
                last.last_agent,
                last.to_input_list(),
                last.context_wrapper.context,
            )
        else:
            agent, items = self.agent, list(map(_item, prompt.earlier))
            context = self._context_type and self.built_from(self._context_type, prompt.fields)
        options = {"run_config": RunConfig(model=self._model), "hooks": _tool_recorder()()}
        if conversation.max_steps:
            options["max_turns"] = conversation.max_steps
        items = [*items, _item(prompt.message)]
        result = await Runner.run(agent, items, context=context, **options)
        while result.interruptions:
            state = result.to_state()
            for call in result.interruptions:
                is_allowed = approves(conversation, call.name, call.arguments)
                (state.approve if is_allowed else state.reject)(call)
            result = await Runner.run(agent, state, **options)
        conversation.memory = result
        return result.final_output


def _item(message: Message) -> Fields:
    parts = [{"type": "input_text", "text": message.text}] * bool(message.text)
    for file in message.media:
        if file.is_image:
            parts.append({"type": "input_image", "image_url": file.url, "detail": "auto"})
        elif file.is_inline:
            parts.append({"type": "input_file", **as_block(file)["file"]})
        else:
            parts.append({"type": "input_file", "file_url": file.url})
    return {"role": message.role, "content": parts if message.media else message.text}


def _team(first: Any) -> list[Any]:
    """An agent, and all that it hands off to or uses as tools."""
    team = [first]
    for agent in team:
        others = [getattr(tool, "_agent_instance", None) for tool in agent.tools]
        for handoff in agent.handoffs:
            reference = getattr(handoff, "_agent_ref", None)
            others.append(reference() if reference else handoff)
        for other in others:
            if is_a(other, "agents", "Agent") and all(other is not known for known in team):
                team.append(other)
    return team


def _context_type(agent: Any) -> Any:
    """The `T` of `Agent[T]`, or of a `RunContextWrapper[T]` that a tool or callback takes."""
    declared = [getattr(agent, "__orig_class__", None)]
    for part in reached(agent):
        if type(part) is FunctionType and not str(part.__module__).startswith("agents."):
            declared += _hints(part)
    for hint in declared:
        if str(getattr(get_origin(hint), "__module__", "")).startswith("agents."):
            kind = get_args(hint)[0]
            if isinstance(get_origin(kind) or kind, type) and kind not in (Any, object, type(None)):
                return kind
    return None


def _hints(function: FunctionType) -> list[Any]:
    try:
        return list(get_type_hints(function).values())
    except Exception:  # a name that only a type checker can see
        return []


@cache
def _tool_recorder() -> type:
    from agents import RunHooks

    class ToolRecorder(RunHooks):  # type: ignore[misc]
        def __init__(self) -> None:
            self._open: dict[str, Span | None] = {}

        async def on_tool_start(self, context: Any, agent: Any, tool: Any) -> None:
            if call_id := getattr(context, "tool_call_id", None):
                self._open[call_id] = start_tool(tool.name, call_id, context.tool_arguments)

        async def on_tool_end(self, context: Any, agent: Any, tool: Any, result: object) -> None:
            end_tool(self._open.pop(getattr(context, "tool_call_id", ""), None), result)

    return ToolRecorder


def _block_upload(processors: Any, patches: Patches) -> None:
    """By default the SDK sends every trace to OpenAI. The user's own processors are left alone."""

    def block(name: str) -> None:
        queue = getattr(processors.BatchTraceProcessor, name)

        def queue_if_asked(processor: Any, *arguments: Any, **keywords: Any) -> None:
            asked = os.environ.get("GRADEWELL_OPENAI_UPLOAD", "").lower() in ("1", "true")
            if asked or not patches.is_applied or processor is not processors.default_processor():
                queue(processor, *arguments, **keywords)

        patches.replace(processors.BatchTraceProcessor, name, queue_if_asked)

    block("on_trace_start")
    block("on_span_end")


HOOKS = {
    "agents.tracing.processors": Hook(_block_upload, "it uploads the trials' traces to OpenAI")
}
