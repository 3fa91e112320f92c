import gc
import json
import operator
import os
import subprocess
import sys
import threading
import weakref
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.chat_models import init_chat_model
from langchain_core.documents import Document
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from support.provider_server import Fail, Say, ToolUse, in_turn
from support.traced import all_text, named, path_to, transcript, trial_of, trials_of

import gradewell as gw
from gradewell.tracing.recording import active

LEAVE = Document(
    "연차는 15일입니다.\nLeave is fifteen days a year.", metadata={"source": "leave.md"}
)
PAY = Document("Salaries are paid on the twenty-fifth.", metadata={"source": "pay.md"})


class Handbook(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [LEAVE, PAY]


@tool
def search(topic: str) -> str:
    """Searches the handbook."""
    return Handbook().invoke(topic)[0].page_content


@tool
@gw.trace(kind="tool")
def send(to: str) -> str:
    """Sends an e-mail."""
    return f"sent to {to}"


def researcher(request):
    if not request.called:
        return [ToolUse("search", {"topic": request.user}), ToolUse("send", {"to": "kim"})]
    return Say("Fifteen days.", input_tokens=300, cached_tokens=200)


def as_target(agent, way):
    def ask(inputs):
        return {"messages": [("user", inputs["question"])]}

    async def answer_async(inputs):
        return (await agent.ainvoke(ask(inputs)))["messages"][-1].text

    def answer(inputs):
        return agent.invoke(ask(inputs))["messages"][-1].text

    def updates(inputs):
        yield from agent.stream(ask(inputs), stream_mode="updates")

    return {"graph": agent, "sync": answer, "async": answer_async, "updates": updates}[way]


@pytest.mark.parametrize("way", ["graph", "sync", "async", "updates"])
@pytest.mark.parametrize("model", ["openai:gpt-4o", "anthropic:claude-opus-4-6"])
def test_an_agent_is_traced_however_it_is_called(provider, model, way):
    provider.script = researcher
    agent = create_agent(model, [search, send])

    trials = trials_of(as_target(agent, way), *({"question": f"topic {n}"} for n in range(3)))

    assert len(trials) == 3
    for trial in trials:
        seen, measures = transcript(trial), trial.measures
        assert [(c.name, c.arguments, c.ran, c.step) for c in seen.tool_calls] == [
            ("search", {"topic": trial.inputs["question"]}, True, 0),
            ("send", {"to": "kim"}, True, 0),
        ]
        assert [m.role for m in seen.messages] == ["user", "assistant", "tool", "tool", "assistant"]
        assert seen.messages[-1].text == "Fifteen days."
        assert [document.source for document in seen.retrievals[0]] == ["leave.md", "pay.md"]
        assert seen.context == [LEAVE.page_content, "sent to kim"]
        assert (measures.model_calls, measures.tool_calls, measures.unpriced_calls) == (2, 2, 0)
        assert (measures.input_tokens, measures.cached_tokens) == (400, 200)
        assert path_to(trial, "Handbook") == ["LangGraph", "tools", "search", "Handbook"]
        assert "sk-scripted" not in all_text(trial)


@pytest.mark.parametrize("is_async", [False, True])
def test_runs_nest_under_and_over_traced_functions(is_async):
    innermost = gw.trace(name="innermost")(lambda x: x)
    inner_run = RunnableLambda(lambda x: innermost(x), name="inner run")
    middle = gw.trace(name="middle")(lambda x: inner_run.invoke(x))
    outer_run = RunnableLambda(lambda x: middle(x), name="outer run")

    @gw.trace(name="outer")
    async def outer_async(inputs):
        return await outer_run.ainvoke(1)

    outer = gw.trace(name="outer")(lambda inputs: outer_run.invoke(1))

    trial = trial_of(outer_async if is_async else outer)

    assert path_to(trial, "innermost") == ["outer", "outer run", "middle", "inner run", "innermost"]


@pytest.mark.parametrize("mode", ["chain", "messages"])
def test_a_streamed_reply_has_a_time_to_first_token(provider, mode):
    provider.script, provider.latency = lambda request: "Fifteen days a year.", 0.05
    model = init_chat_model("openai:gpt-4o", stream_usage=True)

    def target(inputs):
        if mode == "chain":
            return "".join((model | StrOutputParser()).stream(inputs["question"]))
        return create_agent(model).stream({"messages": ["Leave?"]}, stream_mode="messages")

    trial = trial_of(target)

    assert transcript(trial).messages[-1].text == "Fifteen days a year."
    assert 0.05 <= trial.measures.first_token <= trial.measures.latency
    assert (trial.measures.tokens, trial.measures.model_calls) == (120, 1)


def test_only_the_passages_in_the_prompt_are_context(provider):
    prompt = ChatPromptTemplate.from_template("Use {passages}")
    best = RunnableLambda(lambda found: {"passages": [found[0].page_content]})
    chain = Handbook() | best | prompt | init_chat_model("openai:gpt-4o") | StrOutputParser()

    trial = trial_of(lambda inputs: chain.invoke(inputs["question"]))

    assert transcript(trial).context == [LEAVE.page_content]
    kinds = [span.kind for span in trial.spans[2:]]
    assert kinds == ["retriever", "chain", "prompt", "llm", "parser"]


@pytest.mark.parametrize(
    ("decisions", "ran", "to"),
    [
        (None, False, "kim"),
        ({"type": "reject"}, False, "kim"),
        ({"type": "approve"}, True, "kim"),
        ({"type": "edit", "edited_action": {"name": "send", "args": {"to": "lee"}}}, True, "lee"),
    ],
)
def test_a_call_that_waits_for_a_person_ran_only_if_allowed(provider, decisions, ran, to):
    provider.script = in_turn(ToolUse("send", {"to": "kim"}))
    asks = HumanInTheLoopMiddleware({"send": True})
    replies = {"replies": [{"decisions": [decisions]}]} if decisions else {}

    trial = trial_of(
        create_agent("openai:gpt-4o", [send], middleware=[asks]), {"q": "Hi", **replies}
    )

    assert [(call.ran, call.arguments) for call in transcript(trial).tool_calls] == [
        (ran, {"to": to})
    ]
    assert [span.error for span in trial.spans[1:] if span.error] == []
    assert (trial.measures.tool_calls, trial.measures.tool_errors) == (ran, 0)


@pytest.mark.parametrize("replies", [[], ["yes"]])
def test_a_tool_that_interrupts_itself_is_one_call(provider, replies):
    @tool
    def pay() -> str:
        """Pays, once a person agrees."""
        return interrupt("Pay?")

    provider.script = in_turn(ToolUse("pay", {}))

    trial = trial_of(create_agent("openai:gpt-4o", [pay]), {"q": "Hi", "replies": replies})

    assert [call.ran for call in transcript(trial).tool_calls] == [bool(replies)]
    assert [span.error for span in trial.spans[1:] if span.error] == []


def test_a_command_to_the_parent_graph_is_no_error():
    inner = StateGraph(MessagesState)
    inner.add_node("hand_off", lambda state: Command(graph=Command.PARENT, goto="finish"))
    outer = StateGraph(MessagesState).add_node("inner", inner.add_edge(START, "hand_off").compile())
    outer.add_node("finish", lambda state: {"messages": [("ai", "Done.")]}).add_edge(START, "inner")

    trial = trial_of(outer.compile())

    assert named(trial, "finish").outputs
    assert [span.error for span in trial.spans if span.error] == []


def test_tools_in_parallel_branches_share_a_step():
    class State(TypedDict):
        notes: Annotated[list, operator.add]

    graph = StateGraph(State)
    for name in ("a", "b", "c"):
        graph.add_node(name, lambda state, to=name: {"notes": [send.invoke({"to": to})]})
    graph.add_edge(START, "a").add_edge(START, "b").add_edge(["a", "b"], "c")

    trial = trial_of(lambda inputs: graph.compile().invoke({"notes": []}, {"max_concurrency": 1}))

    assert [call.step for call in transcript(trial).tool_calls] == [0, 0, 1]


def test_a_failed_model_call_keeps_its_error_without_the_key(provider):
    provider.script = lambda request: Fail(400, f"Bad {request.headers['authorization']}")

    trial = trial_of(lambda inputs: init_chat_model("openai:gpt-4o").invoke("Hi"))

    assert "Bad Bearer [hidden]" in named(trial, "ChatOpenAI").error
    assert (trial.measures.model_calls, trial.measures.unpriced_calls) == (1, 0)


def test_each_step_shows_the_whole_history_as_it_was_then():
    def say(state):
        state["messages"][0].additional_kwargs.setdefault("seen", []).append(1)
        return {"messages": [AIMessage(f"{len(state['messages'])} " * 600)]}

    graph = StateGraph(MessagesState).add_node(say).add_edge(START, "say")
    graph.add_conditional_edges("say", lambda s: END if len(s["messages"]) > 30 else "say")

    trial = trial_of(graph.compile())

    shown = [span.inputs["messages"] for span in trial.spans if span.name == "say"]
    assert [len(each[0]["additional_kwargs"].get("seen", ())) for each in shown] == [*range(30)]
    assert [each[1:] for each in shown] == [trial.outputs["messages"][1:n] for n in range(1, 31)]


def test_a_finished_trial_is_freed_without_the_garbage_collector():
    recordings = []

    def say(state):
        recordings.append(weakref.ref(active()))
        return {"messages": [AIMessage("Hi")]}

    graph = StateGraph(MessagesState).add_node(say).add_edge(START, "say").compile()
    gc.disable()
    try:
        trials_of(graph, *({"question": str(n)} for n in range(8)), max_concurrency=1)
        assert [each() for each in recordings[:6]] == [None] * 6
    finally:
        gc.enable()


def test_a_conversation_is_one_transcript(provider):
    provider.script = in_turn(ToolUse("search", {"topic": "a"}), "Fifteen.", "Yes.")

    trial = trial_of(create_agent("openai:gpt-4o", [search]), {"turns": ["Leave?", "Sure?"]})

    seen = transcript(trial)
    assert [m.text for m in seen.messages] == [
        "Leave?",
        "",
        LEAVE.page_content,
        "Fifteen.",
        "Sure?",
        "Yes.",
    ]
    assert seen.context == [LEAVE.page_content]
    assert (trial.measures.model_calls, trial.measures.tool_calls) == (3, 1)


LAZY_TARGET = """
import json, os, sys
import gradewell as gw

def target(inputs):
    from langchain_core.runnables import RunnableLambda
    from langsmith import traceable
    return RunnableLambda(traceable(lambda text: text), name="step").invoke(inputs["text"])

def judged(inputs):
    return bool(target(inputs))

def run(text):
    (trial,) = gw.evaluate(target, [{"inputs": {"text": text}}], [judged], summary=False).trials()
    return [span.name for span in trial.spans[1:]]

gw.evaluate(lambda inputs: 1, [{"inputs": {"n": 1}}], summary=False)
unused = [name for name in ("langchain_core", "langsmith", "opentelemetry") if name in sys.modules]
spans = run("text-of-a-trial")
target({"text": "text-outside-trials"})
os.environ["GRADEWELL_LANGSMITH_UPLOAD"] = "1"
run("text-asked-for")
from langchain_core.tracers.langchain import wait_for_all_tracers
wait_for_all_tracers()
print(json.dumps([unused, spans]))
"""


@pytest.mark.parametrize("switch", ["LANGSMITH_TRACING", "LANGCHAIN_TRACING"])
def test_nothing_is_uploaded_to_langsmith_unless_asked_for(switch):
    received = []

    class LangSmith(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(self.rfile.read(int(self.headers.get("content-length", 0))))
            self.send_response(200), self.end_headers(), self.wfile.write(b"{}")

        do_POST = do_PATCH = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), LangSmith) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        settings = {
            switch: "true",
            "LANGSMITH_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "LANGSMITH_API_KEY": "scripted",
            "LANGSMITH_DISABLE_RUN_COMPRESSION": "true",
        }
        command = [sys.executable, "-c", LAZY_TARGET]
        ran = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
        server.shutdown()

    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout) == [[], ["step", "<lambda>"]]
    uploaded = b"".join(received)
    assert b"text-of-a-trial" not in uploaded
    assert b"text-outside-trials" in uploaded and b"text-asked-for" in uploaded
