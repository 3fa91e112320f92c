"""A LangGraph graph as a target, with scripted replies to its interrupts."""

from functools import cached_property, partial
from typing import Any

from gradewell.integrations.inputs import fit
from gradewell.integrations.langchain.configuration import require_read
from gradewell.integrations.langchain.runnable import config_for
from gradewell.integrations.target import Conversation, Paused, Target
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.identity import reached
from gradewell.records.ids import new_id
from gradewell.records.values import Fields, as_text

DEFAULT_GRAPH_STEPS = 200
_HIGH_LIMIT = 1000
"""LangGraph's own defaults are at least this. A lower limit is the user's, so it is kept."""


def adapt(given: Any) -> Target | None:
    if hasattr(given, "compile") and hasattr(given, "add_node") and not isinstance(given, type):
        given = given.compile()
    return GraphTarget(given, {}) if is_graph(given) else None


def is_graph(given: object) -> bool:
    return all(hasattr(given, name) for name in ("ainvoke", "nodes", "checkpointer"))


def node_of(graph: Any, name: str) -> object:
    if not is_graph(graph):
        raise BadInput(f"--node needs a compiled LangGraph graph, not a {type(graph).__name__}.")
    nodes = [known for known in graph.nodes if not known.startswith("__")]
    if name not in nodes:
        raise BadInput(f"The graph has no node `{name}`. {did_you_mean(name, nodes)}")
    return graph.nodes[name]


class GraphTarget(Target):
    can_pause = True
    _is_sync_only = False

    def __init__(self, graph: Any, parameters: Fields) -> None:
        self.name = graph.name
        self._graph = graph
        self._parameters = parameters
        builder = getattr(graph, "builder", None)
        self._takes = list(builder.schemas[builder.input_schema]) if builder else []
        self.state_fields = self.fields = self._takes
        self._has_breakpoints = bool(graph.interrupt_before_nodes or graph.interrupt_after_nodes)

    def with_parameters(self, parameters: Fields) -> Target:
        """They are the graph's `configurable` and its context."""
        require_read(self._graph, self.name, parameters)
        return GraphTarget(self._graph, parameters)

    def check(self, inputs: Fields) -> str | None:
        return fit(inputs, self._takes, "graph")[1]

    async def aopen(self) -> None:
        """`ainvoke` is preferred, since a timeout can stop it."""
        has_sync_middleware = any(map(_is_sync_middleware, reached(self._graph)))
        self._is_sync_only = has_sync_middleware or await _is_sync_saver(self._graph.checkpointer)

    async def call(self, inputs: Fields, conversation: Conversation) -> object:
        from langgraph.types import Command

        graph = self._with_memory(conversation)
        config = config_for(conversation, self._parameters)
        own_limit = (graph.config or {}).get("recursion_limit", _HIGH_LIMIT)
        default = own_limit if own_limit < _HIGH_LIMIT else DEFAULT_GRAPH_STEPS
        config["recursion_limit"] = conversation.max_steps or default
        if len(conversation.history or ()) > 1 and "question" in inputs:
            inputs.pop("messages", None)  # the checkpointer has them from the first turn
        given: object = fit(inputs, self._takes, "graph")[0]
        while True:
            state = await self._invoke(
                conversation, graph, "invoke", given, config, **self._context
            )
            asked = state.get("__interrupt__") if isinstance(state, dict) else None
            if asked:
                if len(conversation.replies) < len(asked):
                    raise Paused(as_text(asked[0].value), state)
                given = Command(resume={each.id: conversation.replies.pop(0) for each in asked})
            elif self._has_breakpoints and (
                waiting := (await self._invoke(conversation, graph, "get_state", config)).next
            ):
                if not conversation.replies:
                    raise Paused(f"it is at a breakpoint before `{waiting[0]}`.", state)
                reply = conversation.replies.pop(0)
                given = Command(update=reply) if isinstance(reply, dict) and reply else None
            else:
                return state

    @cached_property
    def _context(self) -> Fields:
        has_context = self._parameters and getattr(self._graph, "context_schema", None)
        return {"context": self._parameters} if has_context else {}

    def _with_memory(self, conversation: Conversation) -> Any:
        """Adds what LangGraph's server would, if the graph has none: an empty store, and a
        checkpointer if it needs one to resume or for more turns."""
        if conversation.memory is None:
            from langgraph.checkpoint.memory import InMemorySaver
            from langgraph.store.memory import InMemoryStore

            graph, added = self._graph, dict[str, object]()
            remembers = conversation.replies or conversation.history or self._has_breakpoints
            if graph.checkpointer is True or (remembers and graph.checkpointer in (None, False)):
                added["checkpointer"] = InMemorySaver()
            if getattr(graph, "store", True) is None:
                added["store"] = InMemoryStore()
            conversation.memory = graph.copy(added) if added else graph
        return conversation.memory

    async def _invoke(
        self, conversation: Conversation, graph: Any, method: str, *arguments: Any, **options: Any
    ) -> Any:
        if self._is_sync_only:
            call = partial(getattr(graph, method), *arguments, **options)
            return await conversation.in_thread(call)
        return await getattr(graph, f"a{method}")(*arguments, **options)


def _is_sync_middleware(part: object) -> bool:
    """Whether it wraps a model's or tool's call, and has no async twin of that method."""
    kinds = type(part).__mro__
    if (base := next((k for k in kinds if k.__name__ == "AgentMiddleware"), None)) is None:
        return False

    def overrides(method: str) -> bool:
        return getattr(kinds[0], method) is not getattr(base, method)

    return any(
        overrides(m) and not overrides(f"a{m}") for m in ("wrap_model_call", "wrap_tool_call")
    )


async def _is_sync_saver(checkpointer: Any) -> bool:
    if checkpointer is not None and not isinstance(checkpointer, bool):
        try:
            await checkpointer.aget_tuple({"configurable": {"thread_id": new_id()}})
        except Exception as error:  # any other fault will show in the trials
            return isinstance(error, NotImplementedError)
    return False
