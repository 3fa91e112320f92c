"""Agents' traces, as the requests that OpenTelemetry and LangSmith's SDK send.

The short traces are a retrieval agent's, and the full-size ones are those of agent_loop.py.
Each request is a path, headers and a body.
"""

import asyncio
import json
import os
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from gradewell.server.langsmith.tracing import INFO

SPANS_EACH, AGENT_SPANS = 5, 54
MODEL, TOKENS_IN, TOKENS_OUT = "gpt-4o", 900, 60
PASSAGE = "Employees accrue paid leave for each month of work. 연차는 매월 쌓입니다. " * 4


def steps_of(number):
    """The question, the answer, and between them each step's name, kind, inputs and outputs."""
    question, answer = f"How much leave has employee {number} left?", f"{number % 25} days."
    passages = [f"{PASSAGE}({number}.{rank})" for rank in range(3)]
    asked = [{"role": "system", "content": PASSAGE}, {"role": "user", "content": question}]
    function = {"name": "balance", "arguments": json.dumps({"employee": number})}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    plan = {"role": "assistant", "content": "", "tool_calls": [call]}
    told = [*asked, plan, {"role": "tool", "content": answer, "tool_call_id": call["id"]}]
    steps = [
        ("search", "retriever", question, passages),
        ("plan", "llm", asked, plan),
        ("balance", "tool", {"employee": number}, answer),
        ("reply", "llm", told, {"role": "assistant", "content": answer}),
    ]
    return question, answer, steps


def otlp_requests(traces, per_request):
    provider, finished, requests = TracerProvider(), InMemorySpanExporter(), []
    provider.add_span_processor(SimpleSpanProcessor(finished))
    start = provider.get_tracer("agent").start_as_current_span
    for number in range(traces):
        question, answer, steps = steps_of(number)
        with start("agent", attributes=_attributes("agent", question, answer)):
            for name, *described in steps:
                with start(name, attributes=_attributes(*described)):
                    pass
        if (number + 1) % per_request == 0 or number + 1 == traces:
            requests.append(_exported(finished))
    return requests


def agent_otlp_requests(traces, per_request):
    """What OpenInference's instrumentation sends of the agent."""
    from agent_loop import examples, graph
    from openinference.instrumentation.langchain import LangChainInstrumentor

    provider, finished, requests = TracerProvider(), InMemorySpanExporter(), []
    provider.add_span_processor(SimpleSpanProcessor(finished))
    LangChainInstrumentor().instrument(tracer_provider=provider)
    for number, case in enumerate(examples(traces), 1):
        asyncio.run(graph.ainvoke(case["inputs"]))
        if number % per_request == 0 or number == traces:
            requests.append(_exported(finished))
    LangChainInstrumentor().uninstrument()
    return requests


def agent_sdk_requests(traces, per_request):
    """What LangChain's tracer sends of the agent."""
    from agent_loop import examples, graph
    from langchain_core.tracers import LangChainTracer

    with _recorded_client() as (client, requests):
        for number, case in enumerate(examples(traces), 1):
            traced = {"callbacks": [LangChainTracer(client=client)]}
            asyncio.run(graph.ainvoke(case["inputs"], traced))
            if number % per_request == 0 or number == traces:
                client.flush()
    return requests


def _exported(finished):
    body = encode_spans(finished.get_finished_spans()).SerializeToString()
    finished.clear()
    return "/v1/traces", {"content-type": "application/x-protobuf"}, body


def sdk_requests(traces, per_request):
    """What the real SDK sends: each run's start, and then its end."""
    from langsmith import RunTree

    with _recorded_client() as (client, requests):
        for number in range(traces):
            question, answer, steps = steps_of(number)
            root = RunTree(name="agent", inputs={"question": question}, client=client)
            root.post()
            for step in steps:
                _run(root, *step)
            root.end(outputs={"answer": answer})
            root.patch()
            if (number + 1) % per_request == 0 or number + 1 == traces:
                client.flush()
    return requests


@contextmanager
def _recorded_client():
    """The SDK's client, and the list of the requests that it has sent."""
    from langsmith import Client

    requests = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(INFO).encode())

        def do_POST(self):
            kept = {k: v for k in ("content-type", "content-encoding") if (v := self.headers[k])}
            requests.append((self.path, kept, self.rfile.read(int(self.headers["content-length"]))))
            self.do_GET()

        def log_message(self, *_):
            pass

    os.environ["NO_PROXY"] = "127.0.0.1"
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as recorder:
        threading.Thread(target=recorder.serve_forever, daemon=True).start()
        client = Client(f"http://127.0.0.1:{recorder.server_port}", api_key="unused")
        time.sleep(0.5)  # until it has read /info, it does not compress
        yield client, requests
        client.cleanup()
        recorder.shutdown()


def _run(root, name, kind, given, got):
    if kind == "llm":
        usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT}
        given = {"messages": given, "model": MODEL}
        got = {"model": MODEL, "choices": [{"message": got}], "usage": usage}
    elif kind == "retriever":
        given, got = {"query": given}, {"documents": [{"page_content": each} for each in got]}
    else:
        got = {"output": got}
    run = root.create_child(name, kind, inputs=given)
    run.post()
    run.end(outputs=got)
    run.patch()


def _attributes(kind, given, got):
    """In the OpenInference convention, which is Phoenix's own."""
    found = {"openinference.span.kind": kind.upper()}
    if kind == "llm":
        found |= {"llm.model_name": MODEL, "llm.provider": "openai"}
        found |= {"llm.token_count.prompt": TOKENS_IN, "llm.token_count.completion": TOKENS_OUT}
        for side, messages in (("input", given), ("output", [got])):
            for place, message in enumerate(messages):
                found |= _message(f"llm.{side}_messages.{place}.message", message)
        return found
    found["input.value"] = given if isinstance(given, str) else json.dumps(given)
    if kind == "retriever":
        return found | {f"retrieval.documents.{n}.document.content": t for n, t in enumerate(got)}
    return found | {"output.value": got}


def _message(prefix, message):
    found = {f"{prefix}.{name}": text for name, text in message.items() if name != "tool_calls"}
    for place, call in enumerate(message.get("tool_calls", ())):
        at = f"{prefix}.tool_calls.{place}.tool_call"
        found[f"{at}.id"] = call["id"]
        found |= {f"{at}.function.{name}": text for name, text in call["function"].items()}
    return found
