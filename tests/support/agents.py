"""One two-step agent, written in each common way, and the provider's script for it.

`SETUPS[name].make()` gives a target. Call it after the `provider` fixture, with
`provider.script = weather_script`. Each imports its framework only then.
"""

import json
import os
from collections.abc import Callable
from functools import partial
from inspect import isfunction
from typing import NamedTuple

from support.provider_shapes import Say, ToolUse

GPT, CLAUDE, GEMINI = "gpt-4o-mini", "claude-haiku-4-5", "gemini-2.5-flash"
INSTRUCTIONS = "Answer questions about the weather."
QUESTION = "What is the weather in Seoul?"
ANSWER = "It is sunny in Seoul."

_SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
_DECLARED = {"name": "get_weather", "description": "The weather in a city."}


def get_weather(city: str) -> str:
    """The weather in a city."""
    return f"sunny in {city}"


def weather_script(request):
    """Looks up the question's last word, then answers: 250 tokens in, 40 of them cached, 30 out."""
    city = request.user.rstrip("?").split()[-1]
    if request.messages[-1][0] != "tool":
        return Say(tool_calls=[ToolUse("get_weather", {"city": city})])
    return Say(f"It is sunny in {city}.", input_tokens=150, cached_tokens=40, output_tokens=10)


def chat_completions(stream=False, wrap=None, tool=get_weather):
    import openai

    client = wrap(openai.OpenAI()) if wrap else openai.OpenAI()
    tools = [{"type": "function", "function": _DECLARED | {"parameters": _SCHEMA}}]

    def ask(messages):
        request = {"model": GPT, "messages": messages, "tools": tools}
        if not stream:
            return client.chat.completions.create(**request)
        with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as s:
            return s.get_final_completion()

    def agent(question):
        messages = [{"role": "system", "content": INSTRUCTIONS}]
        messages.append({"role": "user", "content": question})
        while (reply := ask(messages).choices[0].message).tool_calls:
            messages.append(reply.model_dump(exclude_none=True))
            for call in reply.tool_calls:
                result = tool(**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return reply.content

    return agent


def responses(stream=False):
    import openai

    client = openai.AsyncOpenAI()
    tools = [{"type": "function", **_DECLARED, "parameters": _SCHEMA}]

    async def ask(items):
        request = {"model": GPT, "instructions": INSTRUCTIONS, "input": items, "tools": tools}
        if not stream:
            return await client.responses.create(**request)
        async with client.responses.stream(**request) as events:
            return await events.get_final_response()

    async def agent(question):
        items = [{"role": "user", "content": question}]
        while True:
            reply = await ask(items)
            if not (calls := [item for item in reply.output if item.type == "function_call"]):
                return reply.output_text
            for call in calls:
                result = get_weather(**json.loads(call.arguments))
                items.append(call.model_dump(include={"type", "call_id", "name", "arguments"}))
                items.append(
                    {"type": "function_call_output", "call_id": call.call_id, "output": result}
                )

    return agent


def anthropic_sdk(stream=False):
    import anthropic

    client = anthropic.Anthropic()
    request = {"model": CLAUDE, "max_tokens": 200, "system": INSTRUCTIONS}
    request["tools"] = [_DECLARED | {"input_schema": _SCHEMA}]

    def ask(messages):
        if not stream:
            return client.messages.create(**request, messages=messages)
        with client.messages.stream(**request, messages=messages) as events:
            return events.get_final_message()

    def agent(question):
        messages = [{"role": "user", "content": question}]
        while (reply := ask(messages)).stop_reason == "tool_use":
            results = [
                {"type": "tool_result", "tool_use_id": b.id, "content": get_weather(**b.input)}
                for b in reply.content
                if b.type == "tool_use"
            ]
            messages.append({"role": "assistant", "content": reply.content})
            messages.append({"role": "user", "content": results})
        return reply.content[0].text

    return agent


def google_sdk(stream=False):
    """The SDK runs the tool itself."""
    from google import genai

    client = genai.Client()
    config = {"system_instruction": INSTRUCTIONS, "tools": [get_weather]}

    def agent(question):
        return client.chats.create(model=GEMINI, config=config).send_message(question).text

    async def streaming_agent(question):
        chat = client.aio.chats.create(model=GEMINI, config=config)
        chunks = [chunk async for chunk in await chat.send_message_stream(question)]
        return "".join(part.text or "" for chunk in chunks for part in chunk.parts or ())

    return streaming_agent if stream else agent


def langsmith_traceable():
    from langsmith import traceable
    from langsmith.wrappers import wrap_openai

    tool = traceable(run_type="tool")(get_weather)
    return traceable(chat_completions(wrap=wrap_openai, tool=tool))


def langchain_agent(**options):
    from langchain.agents import create_agent

    model = f"anthropic:{CLAUDE}"
    return create_agent(model, [get_weather], system_prompt=INSTRUCTIONS, **options)


def langgraph_graph(**options):
    from langchain_openai import ChatOpenAI
    from langgraph.graph import MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    model = ChatOpenAI(model=GPT).bind_tools([get_weather])

    def ask(state):
        return {"messages": [model.invoke([("system", INSTRUCTIONS), *state["messages"]])]}

    graph = StateGraph(MessagesState).add_node(ask).add_node(ToolNode([get_weather]))
    graph.set_entry_point("ask").add_conditional_edges("ask", tools_condition)
    return graph.add_edge("tools", "ask").compile(**options)


def openai_agent(tools=(get_weather,), **options):
    import agents
    from agents.tracing import default_exporter

    # If the SDK ever uploads its traces, they must go to the loopback server.
    default_exporter().endpoint = f"{os.environ['OPENAI_BASE_URL']}/traces/ingest"
    options = {"name": "weather", "model": GPT, "instructions": INSTRUCTIONS} | options
    tools = [agents.function_tool(tool) if isfunction(tool) else tool for tool in tools]
    return agents.Agent(tools=tools, **options)


def pydantic_agent(tools=(get_weather,), **options):
    from pydantic_ai import Agent

    options = {"model": f"openai-chat:{GPT}", "instructions": INSTRUCTIONS} | options
    return Agent(tools=tools, **options)


def adk_agent(tools=(get_weather,), instructions=INSTRUCTIONS, **options):
    from google.adk.agents import Agent

    options = {"name": "weather", "model": GEMINI} | options
    return Agent(instruction=instructions, tools=list(tools), **options)


def strands_agent(tools=(get_weather,), instructions=INSTRUCTIONS, model=GPT, **options):
    import strands
    from strands.models.openai import OpenAIModel

    tools = [strands.tool(tool) if isfunction(tool) else tool for tool in tools]
    model = OpenAIModel(model_id=model)
    return strands.Agent(model, tools=tools, system_prompt=instructions, **options)


class Setup(NamedTuple):
    make: Callable[..., object]
    model: str
    streams: bool = False


AGENT_OBJECTS = {
    "openai-agents": Setup(openai_agent, GPT),
    "pydantic-ai": Setup(pydantic_agent, GPT),
    "google-adk": Setup(adk_agent, GEMINI),
    "strands": Setup(strands_agent, GPT, streams=True),
}
SETUPS = {
    "chat-completions": Setup(chat_completions, GPT),
    "chat-completions-stream": Setup(partial(chat_completions, stream=True), GPT, streams=True),
    "responses": Setup(responses, GPT),
    "responses-stream": Setup(partial(responses, stream=True), GPT, streams=True),
    "anthropic": Setup(anthropic_sdk, CLAUDE),
    "anthropic-stream": Setup(partial(anthropic_sdk, stream=True), CLAUDE, streams=True),
    "google": Setup(google_sdk, GEMINI),
    "google-stream": Setup(partial(google_sdk, stream=True), GEMINI, streams=True),
    "traceable": Setup(langsmith_traceable, GPT),
    "langchain": Setup(langchain_agent, CLAUDE),
    "langgraph": Setup(langgraph_graph, GPT),
    **AGENT_OBJECTS,
}
