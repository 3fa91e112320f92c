"""Finds a target's traced tools. If it has some, a trial with no tool span called no tool."""

import inspect
from types import FunctionType
from typing import Any

from gradewell.integrations.agents.base import is_a
from gradewell.records.identity import reached
from gradewell.records.values import Fields
from gradewell.tracing.decorator import TracedFunction
from gradewell.wire.framework_tools import ANSWER_TOOLS
from gradewell.wire.shapes import as_dict
from gradewell.wire.trace import TRACED, UNTRACED


def traced_by(target: object) -> Fields | None:
    """Metadata for a target's root spans: its traced tools, and its functions that are not."""
    held = reached(target)
    traced: dict[str, str] = {}
    for each in held:
        bases = {base.__name__ for base in type(each).__mro__}
        if type(each) is TracedFunction and each.kind in ("tool", "retriever"):
            traced[each.name] = each.kind
        elif type(each) is FunctionType and hasattr(each, "__langsmith_traceable__"):
            traced |= _traceable(each)
        elif "ToolNode" in bases:
            traced |= dict.fromkeys(each.tools_by_name, "tool")
        elif "BaseTool" in bases and hasattr(each, "invoke"):
            traced[each.name] = "tool"
        elif "BaseRetriever" in bases and hasattr(each, "invoke"):
            traced[type(each).__name__] = "retriever"
    names = {each.__name__ for each in held if type(each) is FunctionType and each is not target}
    plain = sorted(name for name in names - traced.keys() if name[0].isalpha())
    answers = sorted({name for each in held for name in _answer_tools(each)})
    about = {TRACED: traced, UNTRACED: plain, ANSWER_TOOLS: answers}
    return {name: found for name, found in about.items() if found} or None


def _answer_tools(agent: Any) -> list[str]:
    """The tools through which a framework gets an agent's structured output from its model."""
    if is_a(agent, "pydantic_ai", "Agent"):
        return list(getattr(getattr(agent, "_output_toolset", None), "processors", ()))
    if is_a(agent, "strands", "Agent"):
        kind = getattr(agent, "_default_structured_output_model", None)
        return [kind.__name__] if kind else []
    return []


def _traceable(function: FunctionType) -> dict[str, str]:
    """LangSmith keeps the decorator's options only in its wrapper's closure."""
    options = as_dict(inspect.getclosurevars(function).nonlocals.get("container_input"))
    name, kind = options.get("name") or function.__name__, options.get("run_type")
    return {name: kind} if kind in ("tool", "retriever") else {}
