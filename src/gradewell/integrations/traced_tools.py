"""Finds a target's traced tools. If it has some, a trial with no tool span called no tool."""

from types import FunctionType

from gradewell.records.identity import reached
from gradewell.records.values import Fields
from gradewell.tracing.decorator import TracedFunction
from gradewell.wire.trace import TRACED, UNTRACED


def traced_by(target: object) -> Fields | None:
    """Metadata for the root spans of a target whose code names a traced tool or retriever."""
    held = reached(target)
    traced: dict[str, str] = {}
    for each in held:
        bases = {base.__name__ for base in type(each).__mro__}
        if type(each) is TracedFunction and each.kind in ("tool", "retriever"):
            traced[each.name] = each.kind
        elif "ToolNode" in bases:
            traced |= dict.fromkeys(each.tools_by_name, "tool")
        elif "BaseTool" in bases and hasattr(each, "invoke"):
            traced[each.name] = "tool"
        elif "BaseRetriever" in bases and hasattr(each, "invoke"):
            traced[type(each).__name__] = "retriever"
    if not traced:
        return None
    names = {each.__name__ for each in held if type(each) is FunctionType}
    plain = (name for name in names - traced.keys() if name[0].isalpha())
    return {TRACED: traced, UNTRACED: sorted(plain)}
