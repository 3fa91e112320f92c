"""The `Agent` objects of four frameworks, against a loopback provider."""

import json
import sys
import threading
from dataclasses import dataclass

import pytest
from pydantic import BaseModel
from support.agents import (
    AGENT_OBJECTS,
    ANSWER,
    INSTRUCTIONS,
    QUESTION,
    SETUPS,
    adk_agent,
    get_weather,
    openai_agent,
    pydantic_agent,
    strands_agent,
    weather_script,
)
from support.examples import only_trial, run
from support.provider_server import ToolUse

import gradewell as gw
from gradewell.records.identity import identity
from gradewell.records.media import Media
from gradewell.records.trial import Status
from gradewell.wire.media import as_block, media_in

ASKED = {"question": QUESTION}
each_framework = pytest.mark.parametrize("framework", AGENT_OBJECTS)


@pytest.fixture(autouse=True)
def scripted(provider):
    provider.script = weather_script


def agent_of(framework, **options):
    return AGENT_OBJECTS[framework].make(**options)


def transcripts_of(target, inputs=ASKED, **options):
    """Each trial, with its transcript."""
    kept = []

    def keep(transcript):
        kept.append(transcript)
        return True

    trials = run(target, [{"inputs": inputs}], [keep], **options).trials()
    assert [trial.error for trial in trials] == [None] * len(trials)
    return list(zip(trials, kept, strict=True))


def calls_in(transcript):
    return [(call.name, call.ran, call.error) for call in transcript.tool_calls]


LOOKED_UP = ("get_weather", True, None)


def said_by_user(request):
    return [text for role, text in request.messages if role == "user"]


@each_framework
def test_turns_share_a_history_and_concurrent_trials_do_not(framework, provider):
    together = threading.Barrier(3, timeout=60)
    provider.script = lambda request: (together.wait(), weather_script(request))[1]
    data = [{"inputs": {"turns": [f"In A{n}?", f"In B{n}?"]}} for n in range(3)]
    for n, trial in enumerate(run(agent_of(framework), data).trials()):
        answers = [{"output": f"It is sunny in {city}{n}."} for city in "AB"]
        assert trial.outputs["turns"] == answers
    histories = {tuple(said_by_user(request)) for request in provider.requests}
    assert histories == {(f"In A{n}?", f"In B{n}?")[:size] for n in range(3) for size in (1, 2)}
    assert all(request.system.count(INSTRUCTIONS) == 1 for request in provider.requests)
    assert max(len(request.called) for request in provider.requests) == 2


@each_framework
def test_an_examples_messages_are_its_history(framework, provider):
    messages = [["user", "I am Min."], ["assistant", "Hello, Min."], ["user", QUESTION]]
    assert only_trial(agent_of(framework), {"messages": messages}).outputs == {"output": ANSWER}
    assert [list(each) for each in provider.requests[0].messages[1:]] == messages


@pytest.mark.parametrize("name", [*AGENT_OBJECTS, "langchain"])
def test_images_and_pdfs_reach_the_model(name, provider):
    files = [Media.of("image/png", b"\x89PNG\r\n\x1a\n" + bytes([n]) * 60) for n in range(2)]
    files.append(Media.of("application/pdf", b"%PDF-1.4" + b"0" * 60))
    earlier = [{"role": "user", "content": [as_block(files[0])]}, ["assistant", "A map."]]
    inputs = {"messages": earlier, **ASKED, "photo": files[1].url, "report": files[2].url}
    assert only_trial(SETUPS[name].make(), inputs).error is None
    assert media_in(provider.requests[0].body) == files
    assert provider.requests[0].user == QUESTION


def test_pydantic_ais_system_prompt_is_kept_before_a_history(provider):
    agent = pydantic_agent(instructions=None, system_prompt="Be brief.")
    only_trial(agent, {"messages": [["user", "Hi."], ["assistant", "Hello."]], **ASKED})
    assert provider.requests[0].system == "Be brief."


@each_framework
def test_the_model_can_be_set_and_the_agent_stays_as_it_was(framework, provider):
    agent, own = agent_of(framework), AGENT_OBJECTS[framework].model
    before = identity(agent)
    only_trial(agent, ASKED, parameters={"model": f"{own}-next"})
    only_trial(agent, ASKED)
    assert [request.model for request in provider.requests] == [f"{own}-next"] * 2 + [own] * 2
    assert identity(agent) == before
    with pytest.raises(gw.BadInput, match=r"not `temperature`.*def build"):
        only_trial(agent, ASKED, parameters={"temperature": 0})


def test_a_model_that_is_set_keeps_the_agents_own_client(provider):
    import agents
    import openai
    from google.adk.models import Gemini
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = openai.AsyncOpenAI(default_headers={"x-mine": "1"})
    mine = {"http_options": {"headers": {"x-mine": "1"}}}
    for agent in (
        openai_agent(model=agents.OpenAIChatCompletionsModel("old", client)),
        pydantic_agent(model=OpenAIChatModel("old", provider=OpenAIProvider(openai_client=client))),
        adk_agent(model=Gemini(model="old", client_kwargs=mine)),
    ):
        assert only_trial(agent, ASKED, parameters={"model": "llama3:8b"}).error is None
    assert {(each.model, each.headers.get("x-mine")) for each in provider.requests} == {
        ("llama3:8b", "1")
    }


def team(framework, **helpers_options):
    """An agent that passes the question to another, and the call with which it does."""
    lead = {"name": "lead", "instructions": "Delegate.", "tools": []}
    kind = framework.split()[0]
    helper = agent_of(kind, name="helper", **helpers_options)
    if framework == "openai-agents handoff":
        from agents import handoff

        return openai_agent(**lead, handoffs=[handoff(helper)]), ToolUse("transfer_to_helper")
    if framework == "google-adk handoff":
        call = ToolUse("transfer_to_agent", {"agent_name": "helper"})
        return adk_agent(**lead, sub_agents=[helper]), call
    if kind == "google-adk":
        from google.adk.tools import AgentTool

        tool, call = AgentTool(helper), ToolUse("helper", {"request": QUESTION})
    else:
        tool = helper.as_tool("helper", "Helps.") if kind == "openai-agents" else helper.as_tool()
        call = ToolUse("helper", {"input": QUESTION})
    return agent_of(kind, **lead | {"tools": [tool]}), call


def delegating(call):
    def script(request):
        if "get_weather" in request.tools:
            has_looked = "get_weather" in request.called
            return ANSWER if has_looked else ToolUse("get_weather", {"city": "Seoul"})
        return ANSWER if request.called else call

    return script


TEAMS = [
    *("openai-agents handoff", "google-adk handoff"),
    *("openai-agents tool", "google-adk tool", "strands tool"),
]


@pytest.mark.parametrize("framework", TEAMS)
def test_a_model_is_set_for_a_whole_team_unless_its_models_differ(framework, provider):
    agent, call = team(framework)
    provider.script = delegating(call)
    trials = run(agent, [{"inputs": ASKED}], num_repetitions=3, parameters={"model": "gemini-x"})
    assert [trial.outputs for trial in trials.trials()] == [{"output": ANSWER}] * 3
    assert {request.model for request in provider.requests} == {"gemini-x"}
    assert sum("get_weather" in request.called for request in provider.requests) == 3
    with pytest.raises(gw.BadInput, match="different models"):
        run(team(framework, model="gemini-y")[0], parameters={"model": "gemini-x"})


@pytest.mark.parametrize("framework", TEAMS)
def test_a_handoff_or_a_call_of_another_agent_counts_once(framework, provider):
    agent, call = team(framework)
    provider.script = delegating(call)
    [(trial, transcript)] = transcripts_of(agent)
    assert calls_in(transcript) == [(call.name, True, None), LOOKED_UP]
    assert (trial.measures.tool_calls, trial.measures.model_calls) == (2, len(provider.requests))
    assert trial.measures.input_tokens == 100 * len(provider.requests)


@pytest.mark.parametrize("framework", ["openai-agents", "pydantic-ai", "strands"])
def test_a_tools_failure_that_the_model_is_told_of_is_an_error(framework):
    def get_weather(city: str) -> str:
        """The weather in a city."""
        from pydantic_ai import ModelRetry

        raise ModelRetry("The station is down.")

    [(trial, _)] = transcripts_of(agent_of(framework, tools=[get_weather]))
    assert (trial.measures.tool_calls, trial.measures.tool_errors) == (1, 1)


def test_a_tool_that_ends_the_run_has_run():
    [(trial, transcript)] = transcripts_of(openai_agent(tool_use_behavior="stop_on_first_tool"))
    assert (trial.outputs, calls_in(transcript)) == ({"output": "sunny in Seoul"}, [LOOKED_UP])


def test_tools_are_seen_even_if_the_model_is_not_on_http():
    [(_, transcript)] = transcripts_of(pydantic_agent(model="test"))
    assert calls_in(transcript) == [LOOKED_UP]


def test_the_agents_sdk_uploads_traces_only_if_asked(monkeypatch):
    import agents
    from agents.tracing import default_exporter, get_trace_provider

    agent, uploaded = openai_agent(), []
    monkeypatch.setattr(default_exporter(), "export", uploaded.extend)

    async def wrapper(question):
        return (await agents.Runner.run(agent, question)).final_output

    for target in (agent, wrapper):
        assert only_trial(target, ASKED).outputs == {"output": ANSWER}
    get_trace_provider().force_flush()
    assert not uploaded
    monkeypatch.setenv("GRADEWELL_OPENAI_UPLOAD", "1")
    only_trial(agent, ASKED)
    get_trace_provider().force_flush()
    assert uploaded


@each_framework
def test_max_steps_stops_a_loop_and_lifts_the_frameworks_own_limit(framework, provider):
    provider.script = lambda request: ToolUse("get_weather", {"city": "Seoul"})
    steps = 24 if framework == "openai-agents" else 6  # its own limit is 10 model calls
    trial = only_trial(agent_of(framework), ASKED, max_steps=steps)
    assert (trial.status, trial.error_kind) == (Status.FAILED, "too many steps")
    assert len(provider.requests) == steps // 2


class Forecast(BaseModel):
    city: str
    sky: str


STRUCTURED = {
    "openai-agents": "output_type",
    "pydantic-ai": "output_type",
    "google-adk": "output_schema",
    "strands": "structured_output_model",
}


def forecast_script(request):
    if not request.called:
        return weather_script(request)
    forecast, others = {"city": "Seoul", "sky": "sunny"}, request.tools.keys() - {"get_weather"}
    return ToolUse(others.pop(), forecast) if others else forecast


@each_framework
def test_a_structured_output_is_the_answer_and_no_tool_call(framework, provider):
    provider.script = forecast_script
    [(trial, transcript)] = transcripts_of(agent_of(framework, **{STRUCTURED[framework]: Forecast}))
    assert (calls_in(transcript), trial.measures.tool_calls) == ([LOOKED_UP], 1)
    assert json.loads(transcript.messages[-1].text) == trial.outputs["output"]
    assert trial.outputs == {"output": {"city": "Seoul", "sky": "sunny"}}


@dataclass
class Customer:
    language: str


def greeter(framework):
    """An agent whose instructions come from the run's own data."""
    if framework == "google-adk":
        return adk_agent(instructions="Speak {language}.")
    if framework == "openai-agents":
        from agents import RunContextWrapper

        def instructions(run: RunContextWrapper[Customer], agent):
            return f"Speak {run.context.language}."

        return openai_agent(instructions=instructions)
    return pydantic_agent(
        instructions=lambda run: f"Speak {run.deps.language}.", deps_type=Customer
    )


@pytest.mark.parametrize("framework", ["openai-agents", "pydantic-ai", "google-adk"])
def test_other_inputs_become_the_runs_own_data(framework, provider):
    only_trial(greeter(framework), ASKED | {"language": "Korean"})
    assert "Speak Korean." in provider.requests[0].system


@pytest.mark.parametrize("framework", ["openai-agents", "pydantic-ai"])
def test_an_environment_of_the_right_type_is_the_runs_own_data(framework, provider):
    only_trial(greeter(framework), ASKED, environment=lambda: Customer("Chinese"))
    assert "Speak Chinese." in provider.requests[0].system


@pytest.mark.parametrize("framework", ["openai-agents", "pydantic-ai"])
def test_inputs_that_an_agent_lacks_or_would_not_see_are_refused(framework, provider):
    with pytest.raises(gw.BadInput, match=r"(?s)needs a `Customer`.*language"):
        only_trial(greeter(framework), ASKED)
    with pytest.raises(gw.BadInput, match="would not see `context`"):
        only_trial(agent_of(framework), ASKED | {"context": "It rains."})
    assert not provider.requests


def asks_first(framework, calls):
    def get_weather(city: str) -> str:
        """The weather in a city."""
        calls.append(city)
        return "sunny"

    if framework == "openai-agents":
        from agents import function_tool

        return openai_agent([function_tool(get_weather, needs_approval=True)])
    if framework == "pydantic-ai":
        from pydantic_ai import DeferredToolRequests, Tool

        tool = Tool(get_weather, requires_approval=True)
        return pydantic_agent([tool], output_type=[str, DeferredToolRequests])
    if framework == "google-adk":
        from google.adk.tools import FunctionTool

        return adk_agent([FunctionTool(get_weather, require_confirmation=True)])
    from strands.hooks import BeforeToolCallEvent

    def confirm(event: BeforeToolCallEvent):
        event.cancel_tool = event.interrupt("confirm", "Call get_weather?") != "yes"

    return strands_agent([get_weather], hooks=[confirm])


@each_framework
def test_an_approval_takes_the_examples_reply_or_pauses(framework):
    calls = []
    data = [
        {"inputs": {"question": f"In {city}?"}, "metadata": {"replies": replies}}
        for city, replies in (("Seoul", ["yes"]), ("Busan", ["no"]), ("Jeju", []))
    ]
    trials = run(asks_first(framework, calls), data).trials()
    assert [trial.status for trial in trials] == [Status.DONE, Status.DONE, Status.PAUSED]
    assert "get_weather" in trials[2].error
    assert [trial.measures.tool_calls for trial in trials] == [1, 0, 0]
    assert calls == ["Seoul"]


@each_framework
def test_a_changed_prompt_model_tool_or_output_changes_the_identity(framework):
    def rainy(city: str) -> str:
        """The weather in a city."""
        return f"rain in {city}"

    rainy.__name__ = get_weather.__name__
    changes = [{}, {"instructions": "Be brief."}, {"tools": [rainy]}, {"model": "openai:other"}]
    changes.append({STRUCTURED[framework]: Forecast})
    hashes = [identity(agent_of(framework, **change)) for change in changes]
    assert len(set(hashes)) == len(changes)
    assert identity(agent_of(framework)) == hashes[0]


def test_strands_agents_that_would_share_a_history_are_refused(project):
    from strands.session import FileSessionManager

    with pytest.raises(gw.BadInput, match="session manager"):
        run(strands_agent(session_manager=FileSessionManager("one", str(project))))
    helper = strands_agent(name="helper")

    def ask_helper(question: str) -> str:
        """Asks the helper."""
        return str(helper(question))

    with pytest.raises(gw.BadInput, match="global agent `helper`"):
        run(strands_agent([ask_helper]))


@pytest.mark.parametrize("kind", ["swarm", "graph"])
def test_a_team_of_strands_gives_its_last_answer(kind, provider):
    from strands.multiagent import GraphBuilder, Swarm

    lead, helper = strands_agent([], name="lead"), strands_agent(name="helper")
    handoff = ToolUse("handoff_to_agent", {"agent_name": "helper", "message": "Yours."})
    script = delegating(handoff if kind == "swarm" else "Yours.")
    provider.script = lambda r: "Done." if "handoff_to_agent" in r.called else script(r)
    if kind == "swarm":
        whole = Swarm([lead, helper])
    else:
        builder = GraphBuilder()
        builder.add_edge(builder.add_node(lead, "lead"), builder.add_node(helper, "helper"))
        whole = builder.build()
    for trial, transcript in transcripts_of(whole, num_repetitions=3):
        assert trial.outputs == {"output": ANSWER}
        assert calls_in(transcript) == [(handoff.name, True, None)] * (kind == "swarm") + [
            LOOKED_UP
        ]
    assert lead.messages == helper.messages == []


def test_an_agent_that_cannot_start_stops_the_run():
    from agents.mcp import MCPServerStdio

    with pytest.raises(gw.BadInput, match=r"can't be started.*absent-server"):
        run(openai_agent(mcp_servers=[MCPServerStdio({"command": "./absent-server"})]))
    with pytest.raises(gw.BadInput, match="has no model"):
        run(pydantic_agent(model=None))


SERVER = '''
import os, pathlib
from mcp.server.mcpserver import MCPServer

server = MCPServer("weather")
pathlib.Path(f"started-{os.getpid()}").touch()

@server.tool()
def get_weather(city: str) -> str:
    """The weather in a city."""
    return f"sunny in {city}"

server.run()
'''


def with_mcp_server(framework):
    from mcp import StdioServerParameters, stdio_client

    command = {"command": sys.executable, "args": ["-c", SERVER]}
    if framework == "openai-agents":
        from agents.mcp import MCPServerStdio

        server = MCPServerStdio(command, client_session_timeout_seconds=120)
        return openai_agent([], mcp_servers=[server])
    if framework == "pydantic-ai":
        from fastmcp.client.transports import StdioTransport
        from pydantic_ai.mcp import MCPToolset

        transport = StdioTransport(**command, keep_alive=False)
        return pydantic_agent([], toolsets=[MCPToolset(transport, init_timeout=120)])
    parameters = StdioServerParameters(**command)
    if framework == "google-adk":
        from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams

        connection = StdioConnectionParams(server_params=parameters, timeout=120)
        return adk_agent([McpToolset(connection_params=connection)])
    from strands.tools.mcp import MCPClient

    return strands_agent([MCPClient(lambda: stdio_client(parameters), startup_timeout=120)])


@each_framework
def test_an_mcp_server_starts_once_and_its_tool_counts_once(framework, project, provider):
    done = transcripts_of(with_mcp_server(framework), num_repetitions=3, max_concurrency=2)
    for trial, transcript in done:
        assert (trial.outputs, calls_in(transcript)) == ({"output": ANSWER}, [LOOKED_UP])
        assert transcript.tool_calls[0].result == "sunny in Seoul"
        assert (trial.measures.tool_calls, trial.measures.model_calls) == (1, 2)
    assert len(list(project.glob("started-*"))) == 1


def test_a_question_in_parts_or_in_messages_reaches_any_target(provider):
    parts = {"instruction": "Name the weather.", "input": QUESTION}
    only_trial(pydantic_agent(), parts)
    assert provider.requests[0].user == f"Name the weather.\n\n{QUESTION}"
    assert (
        only_trial(lambda question: question, parts).outputs["output"] == provider.requests[0].user
    )
    chat = {"messages": [["user", "Hi."], ["assistant", "Hello."], ["user", QUESTION]], "tools": []}
    assert only_trial(lambda question: question, chat).outputs == {"output": QUESTION}
