"""Graphs that are sync only or need a store, and functions that build a target."""

import sqlite3
from contextlib import asynccontextmanager, closing

import pytest
from langchain.agents.middleware import AgentMiddleware, wrap_model_call, wrap_tool_call
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import MessagesState, StateGraph
from support.agents import ANSWER, QUESTION, langchain_agent, weather_script
from support.commands import gradewell, write
from support.examples import only_trial, run

import gradewell as gw


def graph_of(node, **options):
    return (
        StateGraph(MessagesState)
        .add_node("agent", node)
        .set_entry_point("agent")
        .compile(**options)
    )


def saying(text):
    return graph_of(lambda state: {"messages": [("ai", text)]})


def answer_of(trial):
    assert trial.error is None
    return trial.outputs["messages"][-1]["content"]


class PassesOn(AgentMiddleware):
    def wrap_model_call(self, request, handler):
        return handler(request)


def passes_on(request, handler):
    return handler(request)


async def awaits(request, handler):
    return await handler(request)


@pytest.mark.parametrize(
    "middleware", [PassesOn(), wrap_tool_call(passes_on), wrap_model_call(awaits)]
)
@pytest.mark.parametrize("is_nested", [False, True])
def test_middleware_may_be_sync_or_async(provider, middleware, is_nested):
    provider.script = weather_script
    agent = langchain_agent(middleware=[middleware])
    trial = only_trial(graph_of(agent) if is_nested else agent, {"question": QUESTION})
    assert (answer_of(trial), trial.measures.tool_calls) == (ANSWER, 1)


def test_any_checkpointer_that_is_sync_only_keeps_the_turns():
    class Audited(SqliteSaver):
        pass

    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        graph = graph_of(
            lambda state: {"messages": [("ai", str(len(state["messages"])))]},
            checkpointer=Audited(connection),
        )
        trials = run(graph, [{"inputs": {"turns": ["a", "b"]}}], num_repetitions=3).trials()
    assert list(map(answer_of, trials)) == ["3"] * 3


def remembers(state, *, store):
    store.put(("notes",), state["messages"][-1].content, {})
    return {"messages": [("ai", " ".join(item.key for item in store.search(("notes",))))]}


def test_each_trial_gets_an_empty_store_for_all_its_turns():
    data = [{"inputs": {"turns": turns}} for turns in (["a", "b"], ["c"])]
    assert list(map(answer_of, run(graph_of(remembers), data).trials())) == ["a b", "c"]
    assert only_trial(graph_of(remembers), node="agent").outputs == {"messages": [["ai", "q0"]]}


def with_a_default(greeting="hi", checkpointer=None):
    builder = StateGraph(MessagesState).add_node(
        "agent", lambda _: {"messages": [("ai", greeting)]}
    )
    return builder.set_entry_point("agent").compile(checkpointer)


def with_a_config(config: RunnableConfig):
    return saying(config["configurable"].get("greeting", "hi"))


async def awaited():
    return saying("hi")


@pytest.mark.parametrize("factory", [lambda: saying("hi"), with_a_default, with_a_config, awaited])
def test_a_function_may_build_the_graph(factory):
    assert answer_of(only_trial(factory)) == "hi"
    assert only_trial(factory, node="agent").outputs == {"messages": [["ai", "hi"]]}


@pytest.mark.parametrize(
    "factory", [with_a_default, with_a_config, lambda greeting: saying(greeting)]
)
def test_parameters_reach_a_factory(factory):
    assert answer_of(only_trial(factory, parameters={"greeting": "hello"})) == "hello"
    with pytest.raises(gw.BadInput, match="`greting`"):
        only_trial(factory, parameters={"greting": "hello"})


def test_a_factory_runs_once_and_is_closed_after_the_run():
    events = []

    @asynccontextmanager
    async def connected():
        events.append("open")
        yield graph_of(lambda state: events.append("trial"))
        events.append("close")

    run(connected, 2)
    assert events == ["open", "trial", "trial", "close"]


def test_a_function_that_takes_the_inputs_is_no_factory():
    def with_defaults(city="Seoul"):
        return city

    def calls_a_graph(topic="none"):
        return StateGraph and saying(topic).invoke({"messages": []})["messages"][-1].content

    assert only_trial(with_defaults, {"city": "Busan"}).outputs == {"output": "Busan"}
    assert only_trial(calls_a_graph, {"topic": "tax"}).outputs == {"output": "tax"}
    assert only_trial(lambda config: config, {"config": "a=1"}).outputs == {"output": "a=1"}


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (lambda: "Hello", "takes no argument, and returns a str"),
        (lambda: 1 / 0, "could not build the target. ZeroDivisionError"),
        (lambda name: saying(name), "returned a graph or an agent"),
    ],
)
def test_a_factory_that_gives_no_target_stops_the_run(factory, message):
    with pytest.raises(gw.BadInput, match=message):
        run(factory)
    assert not gw.Experiment.all()


def test_each_worker_calls_the_factory(project):
    write("golden.csv", "question,answer\na,a!\nb,b!\n")
    write("bot.py", "async def build(mark):\n    return lambda question: question + mark\n")
    options = ["-e", "exact_match", "--set", "mark=!", "--workers", 1]
    assert gradewell("run", "golden.csv", "bot.py:build", *options).code == 0
    assert gw.Experiment.load("latest").summary().scores["exact_match"].mean == 1
