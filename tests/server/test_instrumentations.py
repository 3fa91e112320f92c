"""A trace that a real instrumentation sends reads as the same run does in process."""

import os
import shutil
import subprocess
import sys

import pytest
from support import agents as weather
from support.instrumented import CITIES, PASSAGE, SETUPS, question_about
from support.provider_server import Say, ToolUse, approve
from support.sdk import sdk_environment
from support.server import serving
from support.services import npm_project

import gradewell as gw
from gradewell.evaluators import correctness, groundedness
from gradewell.evaluators.fields import find_answer, find_question
from gradewell.records.filter import SpanFilter
from gradewell.store.database import open_store
from gradewell.store.traces.search import find_spans
from gradewell.wire.model_span import read_model_span
from gradewell.wire.transcript import transcript_of
from gradewell.workspace.views.traces import find_span

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the set-ups run in forks")

VERCEL = """
import { openai } from "@ai-sdk/openai";
import { LegacyOpenTelemetry, OpenTelemetry } from "@ai-sdk/otel";
import { trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import * as ai from "ai";

let project;
const processor = new BatchSpanProcessor(new OTLPTraceExporter());
processor.onStart = (span) => span.setAttribute("langsmith.trace.session_name", project);
const provider = new NodeTracerProvider({ spanProcessors: [processor] });
provider.register();
const inputSchema = ai.jsonSchema({ type: "object", properties: { city: { type: "string" } } });
const tools = { get_weather: { inputSchema, execute: async ({ city }) => `sunny in ${city}` } };

async function ask(call, Spans, messages) {
  const telemetry = { integrations: [new Spans()] };
  const options = { tools, telemetry, system: "Be brief.", stopWhen: ai.stepCountIs(3) };
  const result = await ai[call]({ model: openai.chat("gpt-4o-mini"), messages, ...options });
  messages.push(...(await result.responseMessages));
}

for (const [name, Spans] of [["genai", OpenTelemetry], ["legacy", LegacyOpenTelemetry]])
  for (const [call, suffix] of [["generateText", ""], ["streamText", " http"]]) {
    project = `vercel ${name}${suffix}`;
    const messages = [];
    for (const content of process.argv.slice(2)) {
      messages.push({ role: "user", content });
      const turn = (span) => ask(call, Spans, messages).then(() => span?.end());
      await (suffix ? trace.getTracer("web").startActiveSpan("POST /chat", turn) : turn());
    }
  }
await provider.shutdown();
"""
PACKAGES = (
    *("ai@7", "@ai-sdk/otel@1", "@ai-sdk/openai@4", "@opentelemetry/sdk-trace-node@2"),
    "@opentelemetry/exporter-trace-otlp-http",
)
# The parameters of each tool, for the set-ups that send no tools, or only their names.
FEWER_TOOLS = {"strands": [], "official logs": [], "official details": []}
FEWER_TOOLS |= {"adk logs": [[]], "adk details": [[]]}
QUESTION, ANSWER = question_about(CITIES[-1]), f"It is sunny in {CITIES[-1]}."


def script(request):
    if request.schema:
        return approve(request)
    if not request.tools:
        return Say(ANSWER)
    if handoffs := [name for name in request.tools if name.startswith("transfer_to")]:
        return ToolUse(handoffs[0])
    if "assistant" in request.messages[-1][1]:  # the handoff's result
        request.messages.pop()
    return weather.weather_script(request)


def send(command, provider, folder=None):
    provider.script = script
    with serving(open_store()) as server:
        settings = sdk_environment(server.url) | {
            "LANGSMITH_TRACING": "false",
            "OTEL_EXPORTER_OTLP_ENDPOINT": server.url,
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        options = {"env": os.environ | settings, "cwd": folder, "timeout": 300}
        ran = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert ran.returncode == 0, ran.stderr[-3000:]


def turns_in(name):
    """The project's traces in which something was asked, in order."""
    project = gw.Project.load(name)
    with project.store.read() as connection:
        wanted = SpanFilter([project.record.pk], roots=True, descending=False)
        roots, _ = find_spans(connection, wanted, 100)
    return [trial for root in roots if (trial := project.trace(root.span.id)).inputs]


def last_turn(trial):
    """What evaluators see of it. Google ADK puts a tool's result in an object."""
    seen = transcript_of(trial.inputs, trial.outputs, trial.spans)
    asked = max(place for place, message in enumerate(seen.messages) if message.role == "user")
    result, measures = weather.get_weather(CITIES[-1]), trial.measures
    return {
        "question": find_question(trial.inputs, None),
        "answer": find_answer(trial.outputs, None).strip(),
        "roles": [message.role for message in seen.messages[asked:]],
        "calls": [(c.name, c.arguments, c.ran, result in c.result) for c in seen.tool_calls],
        "context": result in seen.context[-1],
        "steps": (measures.model_calls, measures.tool_calls),
        "tokens": (measures.input_tokens, measures.cached_tokens, measures.output_tokens),
    }


@pytest.fixture
def in_process(provider):
    provider.script = script
    examples = [{"inputs": {"question": QUESTION}}]
    [trial] = gw.evaluate(weather.chat_completions(), examples, progress=False).trials()
    assert (last_turn(trial)["answer"], last_turn(trial)["steps"]) == (ANSWER, (2, 1))
    return last_turn(trial)


def check_two_turns(name, expected):
    first, second = turns_in(name)
    assert last_turn(second) == expected, name
    assert second.measures.cost == first.measures.cost, name
    assert (second.measures.first_token or 0) <= second.measures.latency, name
    total = gw.Project.load(name).report().total
    assert (total.tool_calls, total.input_tokens) == (2, 2 * expected["tokens"][0]), name


def check_model_span(name, tools):
    """What the trace page shows of the last model call."""
    last = [span for span in turns_in(name)[-1].spans if span.kind == "llm"][-1]
    call = read_model_span(find_span(open_store(), last.id)[0])
    roles = [message.role for message in (call.prompt[0], call.prompt[-1], *call.reply)]
    assert roles == ["system", "tool", "assistant"], name
    assert [list(x.parameters.get("properties", ())) for x in call.tools] == tools, name


def judged(provider, grade, *arguments):
    """What the judge was asked about the last turn."""
    provider.requests.clear()
    grade(*arguments, judge=f"openai:{weather.GPT}", cache=False, progress=False)
    [asked] = [each.user for each in provider.requests if f"\n{QUESTION}\n</question" in each.user]
    return asked


def test_python(provider, in_process):
    send([sys.executable, "-m", "support.instrumented"], provider)

    for setup, (_, agents) in SETUPS.items():
        for agent in agents.keys() - {"search", "handoff", "approval"}:
            sent = in_process | {"tokens": (250, 0, 30)} if "official" in setup else in_process
            check_two_turns(f"{setup} {agent} http", sent)  # openai-v2 sends no cached tokens
            check_model_span(f"{setup} {agent} http", FEWER_TOOLS.get(setup, [["city"]]))
            # With no span around them, an SDK's model calls are separate traces.
            if setup not in ("openinference", "openllmetry") and "official" not in setup:
                check_two_turns(f"{setup} {agent}", in_process)

    for name in ("openinference agents handoff", "openinference agents handoff http"):
        seen = last_turn(turns_in(name)[1])
        assert [call[0] for call in seen["calls"]] == ["transfer_to_weather", "get_weather"]
        assert (seen["question"], seen["answer"], seen["steps"]) == (QUESTION, ANSWER, (3, 2))

    total = gw.Project.load("langsmith approval").report().total
    assert (total.requests, total.model_calls, total.tool_calls) == (4, 4, 2)
    resumed = turns_in("langsmith approval")[-1]
    assert last_turn(resumed) == in_process | {"steps": (1, 1), "tokens": (150, 40, 10)}

    threads = {turn.spans[0].thread_id for turn in turns_in("openllmetry langchain graph http")}
    assert len(threads) == 1 and None not in threads

    passages = {
        "openinference langchain search http": PASSAGE,
        "openllmetry langchain search http": PASSAGE,
        "official logs chat http": weather.get_weather(CITIES[-1]),
        "pydantic agent http": weather.get_weather(CITIES[-1]),
    }
    for name, passage in passages.items():
        project = gw.Project.load(name)
        asked = judged(provider, project.score, [groundedness()])
        assert f"\n{passage}\n</passage" in asked and f"\n{ANSWER}\n</answer" in asked, name

    def agent(question):
        return f"Sunny, to answer `{question}`"

    examples = project.add_to_dataset("seen", turns_in(name)[1].id)
    asked = judged(provider, gw.evaluate, agent, examples, [correctness()])
    assert f"\n{ANSWER}\n</reference" in asked and f"answer `{QUESTION}`\n</answer" in asked


def test_vercel(request, provider, in_process):
    folder = npm_project(request, "vercel", PACKAGES)
    (folder / "agent.mjs").write_text(VERCEL, encoding="utf-8")

    send([shutil.which("node"), "agent.mjs", *map(question_about, CITIES)], provider, folder)

    for name in ("vercel genai", "vercel genai http", "vercel legacy", "vercel legacy http"):
        check_two_turns(name, in_process)
