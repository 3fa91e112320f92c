"""The CPU time that the hook adds to a model call: python benchmarks/model_calls.py

The client's transport answers from memory, so the difference is the hook's alone: reading the
request, the rate limiter, listening to the reply, and making the span.
"""

import contextvars
import json
import time

import httpx2

from gradewell.engine.rate_limit_hook import Pacer
from gradewell.engine.trial_scope import TrialScope
from gradewell.integrations.instrument import instrumented

URL = "http://model.invalid/v1/chat/completions"
USAGE = {"prompt_tokens": 900, "completion_tokens": 100}
ABOUT = {"id": "chatcmpl-1", "model": "gpt-4o", "created": 1}
SCHEMA = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
TOOLS = [
    {"type": "function", "function": {"name": f"tool_{n}", "parameters": SCHEMA}} for n in range(5)
]


def whole_reply():
    choice = {"message": {"role": "assistant", "content": "word " * 100}, "finish_reason": "stop"}
    return [json.dumps(ABOUT | {"choices": [choice], "usage": USAGE}).encode()]


def streamed_reply(tokens):
    choices = [[{"index": 0, "delta": {"content": "word "}}]] * tokens
    chunks = [{"choices": each} for each in (*choices, [{"delta": {}, "finish_reason": "stop"}])]
    events = [json.dumps(ABOUT | chunk) for chunk in (*chunks, {"choices": [], "usage": USAGE})]
    return [f"data: {event}\n\n".encode() for event in (*events, "[DONE]")]


def requests_of(calls, size):
    """A trial's requests. Each adds two messages of this size to the history."""
    turn = [{"role": role, "content": "x" * size} for role in ("assistant", "user")]
    asked = ({"model": "gpt-4o", "messages": turn * (n + 1), "tools": TOOLS} for n in range(calls))
    return [json.dumps(each).encode() for each in asked]


def milliseconds_added(requests, pieces, pacer):
    """For each call. Traced and untraced trials take turns, and the quickest of each counts."""
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, content=iter(pieces)))
    client = httpx2.Client(transport=transport)

    def trial(is_traced):
        scope = TrialScope("agent", None)
        scope.recording.pacer = pacer
        if is_traced:
            scope.recording.activate()
        start = time.process_time()
        for body in requests:
            with client.stream("POST", URL, content=body) as reply:
                for _ in reply.iter_bytes():
                    pass
        seconds = time.process_time() - start
        assert sum(span.usage is not None for span in scope.recording.spans) == is_traced * len(
            requests
        )
        return seconds

    rounds = [[contextvars.Context().run(trial, each) for each in (0, 1)] for _ in range(40)]
    plain, traced = map(min, zip(*rounds, strict=True))
    return (traced - plain) / len(requests) * 1000


CASES = {
    "one call, 2 KB": (requests_of(1, 500), whole_reply()),
    "10 calls, up to 20 KB": (requests_of(10, 1000), whole_reply()),
    "50 calls, up to 200 KB": (requests_of(50, 2000), whole_reply()),
    "a stream of 20 chunks": (requests_of(5, 500), streamed_reply(20)),
    "a stream of 100 chunks": (requests_of(5, 500), streamed_reply(100)),
    "a stream of 1,000 chunks": (requests_of(2, 500), streamed_reply(1000)),
}

if __name__ == "__main__":
    with instrumented(printing=False), Pacer() as pacer:
        for name, case in CASES.items():
            print(f"{name:26} {milliseconds_added(*case, pacer):6.2f} ms a call")
