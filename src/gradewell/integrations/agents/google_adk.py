"""An agent, workflow or `App` of Google's ADK as a target."""

from collections.abc import Iterator
from contextlib import aclosing, suppress
from copy import copy
from typing import Any

from gradewell.integrations.agents.base import AgentTarget, approves, is_a, next_reply
from gradewell.integrations.inputs import Prompt
from gradewell.integrations.target import Conversation, Target
from gradewell.records.errors import GradewellError
from gradewell.records.transcript import Message
from gradewell.records.values import loads
from gradewell.tracing.recording import active
from gradewell.wire.media import as_google_part
from gradewell.wire.trace import CALL_ID, INTERRUPTED

_ADK = "google.adk"
_CONFIRMATION = "adk_request_confirmation"


class AgentError(GradewellError):
    """The agent ended with an error event, such as a blocked reply."""


def adapt(given: Any) -> Target | None:
    if not any(is_a(given, _ADK, kind) for kind in ("App", "BaseAgent", "BaseNode")):
        return None
    from google.adk.apps import App

    return AdkTarget(given if isinstance(given, App) else App(name="gradewell", root_agent=given))


class AdkTarget(AgentTarget):
    def __init__(self, app: Any) -> None:
        super().__init__(app.root_agent)
        self._app = app

    def use_model(self, name: str) -> None:
        """For every agent under it. One with no model of its own inherits its parent's."""
        if not is_a(self.agent, _ADK, "BaseAgent"):
            raise self.unknown_model(self.agent)
        models = [each.model for each in _agents(self.agent) if getattr(each, "model", None)]
        self.require_one_model(getattr(model, "model", model) for model in models)
        self.agent = self._with_model(self.agent, name)
        self._app = self._app.model_copy(update={"root_agent": self.agent})

    def _with_model(self, agent: Any, name: str, inherits: bool = False) -> Any:
        changes: dict[str, object] = {}
        if is_a(agent, _ADK, "LlmAgent"):
            own, changes["tools"] = (
                agent.model,
                [copy(t) if _uses_agent(t) else t for t in agent.tools],
            )
            if not isinstance(own, str):
                if hasattr(own, "models"):  # it falls back from one to the next
                    raise self.unknown_model(own)
                changes["model"] = own.model_copy(update={"model": name})
            elif own or not inherits:
                changes["model"] = name
            inherits = True
        changes["sub_agents"] = [self._with_model(sub, name, inherits) for sub in agent.sub_agents]
        changed = agent.clone(changes)
        subs = {sub.name: sub for sub in changed.sub_agents}
        for tool in filter(_uses_agent, getattr(changed, "tools", ())):
            tool.agent = subs.get(tool.agent.name) or self._with_model(tool.agent, name)
        return changed

    async def connect(self) -> None:
        self.connections.push_async_callback(self._runner().close)
        for agent in _agents(self.agent):
            for tool in getattr(agent, "tools", ()):
                if is_a(tool, _ADK, "McpToolset"):
                    await tool.get_tools()

    def _runner(self) -> Any:
        from google.adk.runners import InMemoryRunner

        return InMemoryRunner(app=self._app)

    async def ask(self, prompt: Prompt, conversation: Conversation) -> object:
        from google.adk.agents import RunConfig
        from google.genai import types

        thread = {"user_id": conversation.thread_id, "session_id": conversation.thread_id}
        if conversation.memory is None:
            conversation.memory = await self._start(prompt, thread)
        config = RunConfig(max_llm_calls=conversation.max_steps) if conversation.max_steps else None
        parts, events = _parts(prompt.message), []
        while parts:
            message = types.Content.model_validate({"role": "user", "parts": parts})
            run = conversation.memory.run_async(**thread, new_message=message, run_config=config)
            async with aclosing(run):
                events = [event async for event in run]
            waiting = _waiting(events)
            _mark_as_not_run(waiting)
            parts = [_response_to(call, conversation) for call in waiting]
        return self._answer(events)

    async def _start(self, prompt: Prompt, thread: dict[str, str]) -> Any:
        """A runner for one trial, since the sessions of a runner share their `app:` state."""
        from google.adk.events import Event

        runner = self._runner()
        sessions, state = runner.session_service, prompt.fields
        if isinstance(state.get("state"), dict):  # as in ADK's own files of cases
            state |= state.pop("state")
        session = await sessions.create_session(app_name=runner.app_name, state=state, **thread)
        for message in prompt.earlier:
            is_reply = message.role == "assistant"
            content = {"role": "model" if is_reply else "user", "parts": _parts(message)}
            event = Event(author=self.agent.name if is_reply else "user", content=content)
            await sessions.append_event(session, event)
        return runner

    def _answer(self, events: list[Any]) -> object:
        for event in reversed(events):
            parts = (event.content and event.content.parts) or ()
            text = "".join(part.text for part in parts if part.text and not part.thought)
            if event.error_code and not text:
                raise AgentError(f"{event.error_code}: {event.error_message or 'no reply'}")
            if event.output is not None:
                return event.output
            if text and event.is_final_response():
                authors = (each for each in _agents(self.agent) if each.name == event.author)
                if any(getattr(author, "output_schema", None) for author in authors):
                    with suppress(ValueError):
                        return loads(text)
                return text
            results = [each for each in event.get_function_responses() if each.name != "exit_loop"]
            if results and event.actions.skip_summarization:  # a tool's result is the answer
                response = results[-1].response
                return response["result"] if response.keys() == {"result"} else response
        return ""


def _parts(message: Message) -> list[dict[str, Any]]:
    files = list(map(as_google_part, message.media))
    return [{"text": message.text}, *files] if message.text or not files else files


def _uses_agent(tool: object) -> bool:
    return is_a(tool, _ADK, "AgentTool")


def _agents(agent: Any) -> Iterator[Any]:
    yield agent
    as_tools = [tool.agent for tool in getattr(agent, "tools", ()) if _uses_agent(tool)]
    for each in (*getattr(agent, "sub_agents", ()), *as_tools):
        yield from _agents(each)


def _waiting(events: list[Any]) -> list[Any]:
    """The calls that only a person can answer."""
    answered = {result.id for event in events for result in event.get_function_responses()}
    return [
        call
        for event in events
        for call in event.get_function_calls()
        if call.id in (event.long_running_tool_ids or ()) and call.id not in answered
    ]


def _mark_as_not_run(waiting: list[Any]) -> None:
    """ADK makes a tool's span also when it only asks whether the tool may run."""
    ids = {c.args["originalFunctionCall"]["id"] for c in waiting if c.name == _CONFIRMATION}
    for span in recording.spans if ids and (recording := active()) else ():
        if span.metadata and span.metadata.get(CALL_ID) in ids:
            span.metadata = span.metadata | {INTERRUPTED: True}


def _response_to(call: Any, conversation: Conversation) -> dict[str, Any]:
    if call.name == _CONFIRMATION:
        asked = call.args["originalFunctionCall"]
        response = {"confirmed": approves(conversation, asked["name"], asked.get("args"))}
    else:
        reply = next_reply(conversation, call.args or call.name)
        response = reply if isinstance(reply, dict) else {"result": reply}
    return {"function_response": {"id": call.id, "name": call.name, "response": response}}
