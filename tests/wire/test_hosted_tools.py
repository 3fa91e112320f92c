"""Tools that the provider runs, in each provider's shape."""

import pytest
from support.traced import root, span

from gradewell.wire.transcript import transcript_of

SEARCH = {"type": "web_search_call", "id": "ws", "action": {"type": "search", "query": "wiki"}}
DELETE = {"type": "mcp_call", "id": "m", "name": "delete", "arguments": '{"page": 1}'}
CODE = {"type": "code_interpreter_call", "id": "ci", "code": "1/0", "status": "failed"}
SAID = {"type": "message", "role": "assistant", "content": "Done"}
USE = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "wiki"}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"url": "a"}]}
TOO_MANY = {"type": "web_search_tool_result_error", "error_code": "max_uses_exceeded"}


def google(*parts, **candidate):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **candidate}]}


REPLIES = {
    "responses": (
        {"output": [{"type": "mcp_list_tools"}, SEARCH, DELETE | {"output": "gone"}, CODE, SAID]},
        [
            ("web_search", SEARCH["action"], True, False),
            ("delete", {"page": 1}, True, False),
            ("code_interpreter", {"code": "1/0"}, True, True),
        ],
    ),
    "an MCP error": (
        {"output": [DELETE | {"error": "Locked"}, SAID]},
        [("delete", {"page": 1}, True, True)],
    ),
    "for the agent to run": (
        {"output": [{"type": "computer_call", "call_id": "c", "action": {"type": "click"}}]},
        [("computer", {"type": "click"}, False, False)],
    ),
    "anthropic": (
        {"role": "assistant", "content": [USE, FOUND | {"content": TOO_MANY}]},
        [("web_search", {"query": "wiki"}, True, True)],
    ),
    "langchain, beside a tool of the agent": (
        {"type": "ai", "content": [USE, FOUND], "tool_calls": [{"name": "f", "id": "1"}]},
        [("web_search", {"query": "wiki"}, True, False), ("f", {}, False, False)],
    ),
    "google": (
        google(
            {"executableCode": {"code": "2+2"}},
            {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "4"}},
            {"text": "Done"},
            groundingMetadata={"webSearchQueries": ["wiki"]},
        ),
        [
            ("google_search", {"queries": ["wiki"]}, True, False),
            ("code_execution", {"code": "2+2"}, True, False),
        ],
    ),
}


@pytest.mark.parametrize("where", ["outputs", "span", "both"])
@pytest.mark.parametrize("name", REPLIES)
def test_each_counts_once(name, where):
    reply, expected = REPLIES[name]
    spans = [root(), span("model", "llm", 1, 2, outputs=reply)] if where != "outputs" else []

    whole = transcript_of({"question": "?"}, reply if where != "span" else {}, spans)

    assert [(c.name, c.arguments, c.ran, bool(c.error)) for c in whole.tool_calls] == expected


def test_one_that_the_next_request_repeats_is_not_called_again():
    first = span("model#1", "llm", 1, 2, outputs={"output": [SEARCH, DELETE]})
    second = span("model#2", "llm", 3, 4, inputs={"input": [SEARCH, DELETE]}, outputs=SAID)
    calls = transcript_of({}, {}, [root(), first, second]).tool_calls
    assert [(call.name, call.step) for call in calls] == [("web_search", 0), ("delete", 1)]
