"""A LangGraph graph as a target, with scripted replies to its interrupts."""

from functools import cached_property, partial
from typing import Any

from gradewell.integrations.inputs import fit
from gradewell.integrations.langchain.configuration import require_read
from gradewell.integrations.langchain.runnable import config_for
from gradewell.integrations.target import Conversation, Paused, Target
from gradewell.records.errors import BadInput, did_you_mean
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
        """Adds a checkpointer if the graph has none, and needs one to resume or for more turns."""
        remembers = conversation.replies or conversation.history or self._has_breakpoints
        if conversation.memory is None and remembers and self._graph.checkpointer in (None, False):
            from langgraph.checkpoint.memory import InMemorySaver

            conversation.memory = self._graph.copy({"checkpointer": InMemorySaver()})
        return conversation.memory or self._graph

    @staticmethod
    async def _invoke(
        conversation: Conversation, graph: Any, method: str, *arguments: Any, **options: Any
    ) -> Any:
        if type(graph.checkpointer).__name__ in ("SqliteSaver", "PostgresSaver"):  # sync only
            call = partial(getattr(graph, method), *arguments, **options)
            return await conversation.in_thread(call)
        return await getattr(graph, f"a{method}")(*arguments, **options)
