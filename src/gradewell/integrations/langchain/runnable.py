"""A LangChain runnable, or one node of a graph, as a target."""

from typing import Any

from gradewell.integrations.inputs import fit, only_text
from gradewell.integrations.langchain.configuration import require_read
from gradewell.integrations.target import Conversation, Target, with_history
from gradewell.records.values import Fields


def adapt(given: object) -> Target | None:
    is_runnable = hasattr(given, "ainvoke") and not isinstance(given, type)
    return RunnableTarget(given, {}) if is_runnable else None


def config_for(conversation: Conversation, parameters: Fields) -> Fields:
    return {"configurable": {**parameters, "thread_id": conversation.thread_id}}


class RunnableTarget(Target):
    def __init__(self, runnable: Any, parameters: Fields) -> None:
        self._runnable = runnable
        self._parameters = parameters
        self._is_node = hasattr(runnable, "triggers") and hasattr(runnable, "bound")
        self._code = runnable.bound if self._is_node else runnable
        self.name = getattr(self._code, "name", None) or type(self._code).__name__
        self._takes = list(runnable.channels) if self._is_node else _fields_of(runnable)
        self.fields = self._takes or ()
        self.state_fields = self.fields if self._is_node else ()

    def with_parameters(self, parameters: Fields) -> Target:
        require_read(self._code, self.name, parameters)
        return RunnableTarget(self._runnable, parameters)

    def check(self, inputs: Fields) -> str | None:
        return self._fit(inputs)[1]

    async def call(self, inputs: Fields, conversation: Conversation) -> object:
        if conversation.history is not None and (self._takes is None or "messages" in self._takes):
            told = with_history(inputs, conversation)
            inputs = {name: told[name] for name in self._takes or ["messages"] if name in told}
        given: Any = self._fit(inputs)[0]
        config = config_for(conversation, self._parameters)
        if not self._is_node:
            return await self._runnable.ainvoke(given, config)
        return await self._call_node(given, config)

    async def _call_node(self, state: Fields, config: Fields) -> object:
        """Inside a graph the state's messages are objects, and a node may ask for the runtime."""
        from langchain_core.messages import convert_to_messages
        from langgraph.runtime import Runtime
        from langgraph.store.memory import InMemoryStore

        if isinstance(state.get("messages"), list):
            state = state | {"messages": convert_to_messages(state["messages"])}
        context: Any = self._parameters or None
        config["configurable"]["__pregel_runtime"] = Runtime(context=context, store=InMemoryStore())
        mapper = self._runnable.mapper
        return await self._runnable.bound.ainvoke(mapper(state) if mapper else state, config)

    def _fit(self, inputs: Fields) -> tuple[object, str]:
        what = "node" if self._is_node else "runnable"
        return only_text(inputs, what) if self._takes is None else fit(inputs, self._takes, what)


def _fields_of(runnable: Any) -> list[str] | None:
    """The fields that it takes. Empty if it takes any, and None if it takes a text."""
    first = runnable
    while inner := getattr(first, "first", None) or getattr(first, "bound", None):
        first = inner
    if hasattr(first, "generate_prompt") or hasattr(first, "_get_relevant_documents"):
        return None
    # In `{"context": retriever, "question": RunnablePassthrough()} | prompt` each gets the text.
    if any(_fields_of(branch) is None for branch in getattr(first, "steps__", {}).values()):
        return None
    if getattr(first, "InputType", None) is str:
        return None
    variables = getattr(first, "input_variables", None) or []
    return [*variables, *getattr(first, "optional_variables", ())]
