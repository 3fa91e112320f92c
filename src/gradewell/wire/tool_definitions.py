"""Reads the tools that a request offers to a model, in each provider's format."""

from gradewell.records.values import Fields
from gradewell.wire.shapes import as_dict, as_list, first_of, text_of


def tool_definitions_in(request: Fields) -> dict[str, Fields]:
    """By name. Each has the provider's own fields, such as `description` and `parameters`."""
    tools = first_of(request, "tools", "functions")
    found = {}
    for tool in map(as_dict, as_list(tools or as_dict(request.get("toolConfig")).get("tools"))):
        several = as_list(first_of(tool, "functionDeclarations", "function_declarations"))
        for each in map(as_dict, several or [first_of(tool, "function", "toolSpec") or tool]):
            found[text_of(each, "name", "type") or next(iter(each), "")] = each
    return found
