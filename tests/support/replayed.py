"""A small agent for the tests of replay, and a model that never says the same thing twice."""

import json
import os
import urllib.request
import uuid

from support.provider_shapes import ToolUse

import gradewell as gw

MODEL = "gpt-4o-mini"
TOOLS = [{"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}]


def post(body, path="/chat/completions", headers=None):
    key = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    url, data = os.environ["OPENAI_BASE_URL"] + path, json.dumps(body).encode()
    return urllib.request.urlopen(urllib.request.Request(url, data, key | (headers or {})))


def chat(messages, headers=None, **settings):
    messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    with post({"model": MODEL, "messages": messages, **settings}, headers=headers) as response:
        return json.load(response)["choices"][0]["message"]


def agent(question, system="Be brief.", broken=""):
    """Two calls. Its tool gives another result if the question is `broken`."""
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    while calls := (reply := chat(messages, tools=TOOLS)).get("tool_calls"):
        result = f"{question} is {'closed' if question == broken else 'open'}"
        messages += [reply, {"role": "tool", "tool_call_id": calls[0]["id"], "content": result}]
    return reply["content"]


def script(request):
    if request.tools and request.messages[-1][0] != "tool":
        return ToolUse("look_up")
    return f"{request.messages[-1][1]} ({uuid.uuid4().hex[:6]})"


def examples(size=3):
    return [{"inputs": {"question": f"door {n}"}} for n in range(size)]


def is_open(outputs) -> bool:
    return "open" in str(outputs["output"])


async def judged(outputs, judge) -> bool:
    schema = {"type": "object", "properties": {"fine": {"type": "boolean"}}}
    return (await judge.ask("Is it fine?", {"answer": outputs}, schema))["fine"]


def run(target=agent, data=None, evaluators=(is_open,), **options):
    return gw.evaluate(target, data or examples(), evaluators, progress=False, **options)


def counts(experiment):
    """Its replayed calls, live calls and changed trials."""
    return tuple(experiment.summary().as_dict()["replay"].values())


def answers(experiment):
    return [trial.outputs for trial in experiment]


def printed(drawn):
    from rich.console import Console

    console = Console(width=400)
    with console.capture() as captured:
        console.print(drawn)
    return " ".join(captured.get().split())
