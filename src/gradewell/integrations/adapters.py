"""The frameworks whose objects are targets as they are."""

from collections.abc import Callable

from gradewell.integrations.agents import google_adk, openai_agents, pydantic_ai, strands
from gradewell.integrations.langchain import graph, runnable
from gradewell.integrations.target import Target

ADAPTERS: tuple[Callable[[object], Target | None], ...] = (
    openai_agents.adapt,
    pydantic_ai.adapt,
    google_adk.adapt,
    strands.adapt,
    graph.adapt,
    runnable.adapt,
)
"""Each gives a target for an object of its kind, and None for any other. The first one wins.

An adapter's module must not import its framework at the top, since that may not be installed.
"""
