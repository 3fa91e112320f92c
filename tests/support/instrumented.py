"""A program that runs the weather agent under real instrumentations, and exports its traces.

The environment names the server and the provider. Each set-up answers two questions in one
conversation, once alone (project `NAME`) and once in a web server's span (project `NAME http`).
"""

import asyncio
import os
import sys
import traceback
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from uuid import uuid4

from support import agents as weather

CITIES = ("Seoul", "부산")
PASSAGE = "The forecast says that the sky stays clear all week."

# Each set-up runs in a fork, since an instrumentation can't be undone. These are loaded only once.
_SLOW_IMPORTS = ("openai.resources.chat", "langchain_openai", "langgraph.prebuilt")


def question_about(city):
    return f"What is the weather in {city}?"


def _instrument(module, name):
    getattr(import_module(module), name)().instrument()


def _openinference(library, name):
    return partial(_instrument, f"openinference.instrumentation.{library}", f"{name}Instrumentor")


def _openllmetry(library, name):
    return partial(_instrument, f"opentelemetry.instrumentation.{library}", f"{name}Instrumentor")


def _langsmith(mode):
    return partial(os.environ.update, LANGSMITH_TRACING="true", LANGSMITH_TRACING_MODE=mode)


def _pydantic_ai():
    import_module("pydantic_ai").Agent.instrument_all()


def _capturing(mode, *, is_latest=False):
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = mode
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental" * is_latest


def _official(mode, **options):
    _capturing(mode, **options)
    _instrument("opentelemetry.instrumentation.openai_v2", "OpenAIInstrumentor")


def responses():
    return _blocking(weather.responses())


def _blocking(agent):
    loop = asyncio.new_event_loop()
    return lambda question: loop.run_until_complete(agent(question))


def graph(needs_approval=False):
    from langgraph.checkpoint.memory import InMemorySaver

    stops = ["tools"] if needs_approval else None
    compiled = weather.langgraph_graph(checkpointer=InMemorySaver(), interrupt_before=stops)
    thread = {"configurable": {"thread_id": uuid4().hex}}

    def ask(question):
        compiled.invoke({"messages": [("user", question)]}, thread)
        if needs_approval:
            compiled.invoke(None, thread)

    return ask


def search_then_ask():
    """Plain code around a retriever and a model, so no span has both question and answer."""
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from langchain_openai import ChatOpenAI

    class Forecasts(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            return [Document(PASSAGE, metadata={"source": "forecast.md"})]

    def ask(question):
        [found] = Forecasts().invoke(question)
        ChatOpenAI(model=weather.GPT).invoke(f"Passage: {found.page_content}\nQuestion: {question}")

    return ask


def handoff():
    import agents

    triage = weather.openai_agent((), name="triage", handoffs=[weather.openai_agent()])
    session = agents.SQLiteSession("one")
    return lambda question: agents.Runner.run_sync(triage, question, session=session)


def pydantic_ai():
    agent, history = weather.pydantic_agent(), []

    def ask(question):
        history.extend(agent.run_sync(question, message_history=history).new_messages())

    return ask


def adk():
    from google.adk.runners import InMemoryRunner

    return _blocking(partial(InMemoryRunner(weather.adk_agent()).run_debug, quiet=True))


# By name: what switches the instrumentation on, and the agents that then run.
SETUPS = {
    "openinference": (
        _openinference("openai", "OpenAI"),
        {"chat": weather.chat_completions, "responses": responses},
    ),
    "openinference langchain": (
        _openinference("langchain", "LangChain"),
        {"graph": graph, "search": search_then_ask},
    ),
    "openinference agents": (_openinference("openai_agents", "OpenAIAgents"), {"handoff": handoff}),
    "openllmetry": (
        _openllmetry("openai", "OpenAI"),
        {"chat": partial(weather.chat_completions, stream=True), "responses": responses},
    ),
    "openllmetry langchain": (
        _openllmetry("langchain", "Langchain"),
        {"graph": graph, "search": search_then_ask},
    ),
    "langsmith": (
        _langsmith("langsmith"),
        {"graph": graph, "approval": partial(graph, True), "chat": weather.langsmith_traceable},
    ),
    "langsmith otel": (_langsmith("otel"), {"graph": graph, "chat": weather.langsmith_traceable}),
    "pydantic": (_pydantic_ai, {"agent": pydantic_ai}),
    "strands": (lambda: None, {"agent": partial(weather.strands_agent, callback_handler=None)}),
    "adk": (partial(_capturing, "SPAN_ONLY"), {"agent": adk}),
    # These send their messages only as log records.
    "adk logs": (partial(_capturing, "true"), {"agent": adk}),
    "adk details": (partial(_capturing, "EVENT_ONLY", is_latest=True), {"agent": adk}),
    "official logs": (
        partial(_official, "true"),
        {
            "chat": weather.chat_completions,
            "stream": partial(weather.chat_completions, stream=True),
        },
    ),
    "official details": (
        partial(_official, "EVENT_ONLY", is_latest=True),
        {"chat": weather.chat_completions},
    ),
}


def _export(name):
    import langsmith
    from opentelemetry import _logs, trace
    from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
    from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    class NamesTheProject(SpanProcessor):
        def on_start(self, span, parent_context=None):
            if span.name != "POST /chat":  # a web server's span knows nothing of the agent
                span.set_attribute("langsmith.trace.session_name", project)

    provider = TracerProvider()
    provider.add_span_processor(NamesTheProject())
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    logs = LoggerProvider()
    logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
    _logs.set_logger_provider(logs)
    request = partial(provider.get_tracer("web").start_as_current_span, "POST /chat")
    switch_on, makers = SETUPS[name]
    switch_on()
    langsmith.utils.get_env_var.cache_clear()
    for agent, make in makers.items():
        for suffix, around in (("", nullcontext), (" http", request)):
            project, ask = f"{name} {agent}{suffix}", make()
            for city in CITIES:
                with langsmith.tracing_context(project_name=project), around():
                    ask(question_about(city))
    if name.startswith("langsmith"):
        langsmith.run_trees.get_cached_client().flush()
    for each in (logs, provider) if name.startswith("adk") else (provider, logs):  # either is first
        each.shutdown()


if __name__ == "__main__":
    for module in _SLOW_IMPORTS:
        import_module(module)
    for name in sys.argv[1:] or SETUPS:
        if child := os.fork():
            if os.waitpid(child, 0)[1]:
                sys.exit(f"The set-up `{name}` failed.")
            continue
        try:
            _export(name)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
