"""An `Agent` of Pydantic AI as a target."""

from typing import Any

from gradewell.integrations.agents.base import AgentTarget, approves, is_a, next_reply
from gradewell.integrations.agents.tool_spans import end_tool, start_tool
from gradewell.integrations.inputs import Prompt
from gradewell.integrations.target import Conversation, Target
from gradewell.records.errors import BadInput
from gradewell.records.transcript import Message


def adapt(given: object) -> Target | None:
    return PydanticAgentTarget(given) if is_a(given, "pydantic_ai", "AbstractAgent") else None


class PydanticAgentTarget(AgentTarget):
    def __init__(self, agent: Any) -> None:
        super().__init__(agent)
        self._model: object = None
        self.place_of_fields = None if agent.deps_type in (object, type(None), None) else "deps"

    def use_model(self, name: str) -> None:
        """A name keeps the agent's provider and client, unless it starts with another provider."""
        own = self.agent.model
        provider, bare = _split(name)
        if own is None or isinstance(own, str):
            provider = provider or _split(own or "")[0]
            self._model = f"{provider}:{bare}" if provider else name
        elif provider and provider != own.system:
            self._model = name
        elif own.provider is None or is_a(own, "pydantic_ai", "WrapperModel"):
            raise self.unknown_model(own)
        else:
            settings = {"provider": own.provider, "settings": own.settings, "profile": own._profile}
            self._model = type(own)(bare, **settings)

    async def connect(self) -> None:
        from pydantic_ai.models import infer_model

        if self._model is not None:
            infer_model(self._model)  # a wrong name stops the run, and does not fail each trial
        elif self.agent.model is None and self.agent.root_capability.get_model() is None:
            raise BadInput("It has no model. Give it one with --set model=PROVIDER:NAME.")
        for toolset in self.agent.toolsets:
            await self.connections.enter_async_context(toolset)

    async def ask(self, prompt: Prompt, conversation: Conversation) -> object:
        from pydantic_ai import DeferredToolRequests, DeferredToolResults, UsageLimits
        from pydantic_ai.capabilities import Hooks

        if conversation.memory is None:
            deps = self.place_of_fields and self.built_from(self.agent.deps_type, prompt.fields)
            conversation.memory = await self._history(prompt, deps), deps
        history, deps = conversation.memory
        options = {"deps": deps, "model": self._model, "infer_name": False}
        options["capabilities"] = [Hooks(tool_execute=_traced_tool)]
        if conversation.max_steps:
            options["usage_limits"] = UsageLimits(request_limit=conversation.max_steps)
        result = await self.agent.run(_content(prompt.message), message_history=history, **options)
        while isinstance(asked := result.output, DeferredToolRequests):
            given = DeferredToolResults()
            for call in asked.approvals:
                given.approvals[call.tool_call_id] = approves(
                    conversation, call.tool_name, call.args
                )
            for call in asked.calls:
                given.calls[call.tool_call_id] = next_reply(
                    conversation, f"the result of `{call.tool_name}`"
                )
            result = await self.agent.run(
                message_history=result.all_messages(), deferred_tool_results=given, **options
            )
        conversation.memory = result.all_messages(), deps
        return result.output

    async def _history(self, prompt: Prompt, deps: object) -> list[object]:
        from pydantic_ai import messages as kinds

        if not prompt.earlier:
            return []
        # With a history, Pydantic AI expects the system prompt to be a part of it.
        opening = await self.agent.system_prompt_parts(deps=deps, model=self._model)
        history = [kinds.ModelRequest(opening)] if opening else []
        for message in prompt.earlier:
            role, text = message.role, _content(message)
            if role == "assistant":
                history.append(kinds.ModelResponse([kinds.TextPart(text)]))
            else:
                part = kinds.SystemPromptPart if role == "system" else kinds.UserPromptPart
                history.append(kinds.ModelRequest([part(text)]))
        return history


async def _traced_tool(context: Any, *, call: Any, args: Any, handler: Any, **_: Any) -> object:
    span = start_tool(call.tool_name, call.tool_call_id, call.args)
    try:
        result = await handler(args)
    except BaseException as error:
        end_tool(span, None, error)
        raise
    end_tool(span, result)
    return result


def _content(message: Message) -> object:
    from pydantic_ai import BinaryContent, DocumentUrl, ImageUrl

    parts: list[object] = [message.text] if message.text else []
    for file in message.media:
        if file.is_inline:
            parts.append(BinaryContent(file.content, media_type=file.mime_type))
        else:
            parts.append((ImageUrl if file.is_image else DocumentUrl)(file.url))
    return parts if message.media else message.text


def _split(name: str) -> tuple[str | None, str]:
    """The provider, if any, and the model. `llama3:8b` and `ft:gpt-4o:...` name no provider."""
    from pydantic_ai.providers import infer_provider_class

    provider, colon, model = name.partition(":")
    try:
        infer_provider_class(provider)
    except ImportError:  # a provider whose SDK is not installed
        pass
    except ValueError:
        return None, name
    return (provider, model) if colon else (None, name)
