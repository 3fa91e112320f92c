"""What agent frameworks add to a model's tool calls: refusals, failures and tools for answers."""

from gradewell.records.span import Span
from gradewell.wire.messages import result_error
from gradewell.wire.shapes import as_list, decoded
from gradewell.wire.trace import SEEN_BY, Trace, metadata_text

ANSWER_TOOLS = "answer_tools"
"""A root's metadata field: the tools through which a model gives a structured answer."""

_ADK_ANSWER_TOOL = "set_model_response"
_REFUSALS = (
    "Tool execution was not approved.",  # OpenAI Agents SDK
    "The tool call was denied.",  # Pydantic AI
    '{"error":"This tool call is rejected."}',  # Google ADK
)
_FAILURE_START = "An error occurred while running the tool"  # OpenAI Agents SDK
_FAILURE_END = "Fix the errors and try again."  # Pydantic AI


def answer_tools_of(trace: Trace) -> set[str]:
    """A call of one of these is the model's answer, not an action."""
    about_root = (trace.spans[0].metadata if trace.spans else None) or {}
    return {_ADK_ANSWER_TOOL, *map(str, as_list(about_root.get(ANSWER_TOOLS)))}


def is_refusal(result: str) -> bool:
    """Whether a framework sent this in place of a result, since a person did not allow the call."""
    return result in _REFUSALS


def is_failure(result: str) -> bool:
    if result.startswith('{"error":'):  # an API with no flag for it gets the error as JSON
        return result_error(decoded(result)) is not None
    return result.startswith(_FAILURE_START) or result.endswith(_FAILURE_END)


def traces_each_tool(trace: Trace, model: Span) -> bool:
    """Whether a call that this model requested has a span if it ran, as under Strands."""
    caller = next((span for span in trace.ancestors(model) if span.kind != "llm"), None)
    if caller is None or caller.kind == "tool":
        return False
    return "strands" in (metadata_text(caller, SEEN_BY) or "")
