"""Rewrites the tools that a provider defines or runs as ordinary calls and results."""

from gradewell.records.values import Fields
from gradewell.wire.shapes import as_dict, as_list, first_of, text_of

_ORDINARY = (
    "function_call",
    "custom_tool_call",
    "tool_call",
    "server_tool_call",
    "invalid_tool_call",
)
_ARGUMENTS = ("queries", "code", "revised_prompt", "actions")
_RESULTS = ("output", "outputs", "results")


def hosted_blocks(block: Fields) -> list[Fields] | None:
    """For an item of OpenAI's Responses, or a part of Google's. None for any other block."""
    kind = text_of(block, "type") or ""
    if kind.endswith("_call") and kind not in _ORDINARY:
        return _openai(block, kind.removesuffix("_call"))
    if code := first_of(block, "executableCode", "executable_code"):
        return [_call("code_execution", {"code": as_dict(code).get("code")})]
    if ran := as_dict(first_of(block, "codeExecutionResult", "code_execution_result")):
        failed = ran.get("outcome") not in (None, "OUTCOME_OK")
        return [_result("code_execution", ran.get("output"), failed=failed)]
    return None


def google_searches(candidate: Fields) -> tuple[object, object]:
    """The queries of a reply's searches, and what they found."""
    grounding = as_dict(first_of(candidate, "groundingMetadata", "grounding_metadata"))
    queries = first_of(grounding, "webSearchQueries", "web_search_queries")
    return queries, first_of(grounding, "groundingChunks", "grounding_chunks")


def grounding_blocks(candidate: Fields) -> list[Fields]:
    """Google reports its searches and the pages that it read beside the reply."""
    blocks = []
    queries, found = google_searches(candidate)
    if queries:
        blocks += [_call("google_search", {"queries": queries}), _result("google_search", found)]
    context = as_dict(first_of(candidate, "urlContextMetadata", "url_context_metadata"))
    if pages := as_list(first_of(context, "urlMetadata", "url_metadata")):
        urls = [first_of(as_dict(page), "retrievedUrl", "retrieved_url") for page in pages]
        blocks += [_call("url_context", {"urls": urls}), _result("url_context", pages)]
    return blocks


def _openai(item: Fields, kind: str) -> list[Fields]:
    name, call_id = text_of(item, "name") or kind, text_of(item, "call_id", "id")
    named = {field: item[field] for field in _ARGUMENTS if item.get(field)}
    action = dict(as_dict(first_of(item, "action", "operation")))
    sources = action.pop("sources", None)
    call = _call(name, first_of(item, "arguments") or action or named, call_id)
    if item.get("call_id"):  # the agent runs it, or another item holds its result
        return [call]
    failed = bool(item.get("error")) or item.get("status") == "failed"
    result = item.get("error") or first_of(item, *_RESULTS) or sources
    return [call, _result(name, result, call_id, failed=failed)]


def _call(name: str, arguments: object, call_id: str | None = None) -> Fields:
    return {"type": "server_tool_call", "name": name, "args": arguments, "id": call_id}


def _result(
    name: str, content: object, call_id: str | None = None, *, failed: bool = False
) -> Fields:
    block = {"type": "server_tool_result", "name": name, "content": content}
    return block | {"tool_call_id": call_id, "is_error": failed}
