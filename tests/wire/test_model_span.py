"""A model's span reads the same in each provider's and each instrumentation's format."""

import json

import pytest

from gradewell.records.span import Span
from gradewell.wire.model_span import read_model_span

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOL = {"name": "weather", "description": "Today's.", "parameters": SCHEMA}
WRAPPED = {"type": "function", "function": TOOL}
ASKED = [{"role": "user", "content": "날씨?"}]
TOLD = [{"role": "system", "content": "Be brief."}, *ASKED]
HEAT = {"temperature": 0.5}


def said(content, **more):
    return {"role": "assistant", "content": content, **more}


THOUGHT = {"messages": [said([{"type": "thinking", "thinking": "Hmm."}, {"text": "맑음"}])]}
BEDROCK_TOOL = {"name": "weather", "description": "Today's.", "inputSchema": {"json": SCHEMA}}
FORMATS = {
    "chat": (
        {"messages": TOLD, "tools": [WRAPPED], **HEAT},
        {"choices": [{"message": said("맑음", reasoning_content="Hmm.")}]},
        None,
    ),
    "responses": (
        {"instructions": "Be brief.", "input": "날씨?", "tools": [TOOL], **HEAT},
        {
            "reasoning": {"effort": "low", "summary": "auto"},
            "output": [
                {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hmm."}]},
                said([{"type": "output_text", "text": "맑음"}], type="message"),
            ],
        },
        None,
    ),
    "anthropic": (
        {"system": [{"type": "text", "text": "Be brief."}], "messages": ASKED, **HEAT}
        | {"tools": [{"name": "weather", "description": "Today's.", "input_schema": SCHEMA}]},
        THOUGHT["messages"][0],
        None,
    ),
    "google": (
        {"systemInstruction": {"parts": [{"text": "Be brief."}]}, "generationConfig": HEAT}
        | {"contents": [{"parts": [{"text": "날씨?"}]}]}
        | {"tools": [{"functionDeclarations": [TOOL]}]},
        {"candidates": [{"content": {"parts": [{"text": "Hmm.", "thought": True}, "맑음"]}}]},
        None,
    ),
    "bedrock": (
        {"system": [{"text": "Be brief."}], "messages": ASKED, "inferenceConfig": HEAT}
        | {"toolConfig": {"tools": [{"toolSpec": BEDROCK_TOOL}]}},
        {
            "output": {
                "message": said([{"reasoningContent": {"reasoningText": {"text": "Hmm."}}}, "맑음"])
            }
        },
        None,
    ),
    "ollama": (
        {"messages": TOLD, "tools": [WRAPPED], "options": HEAT},
        {"message": said("맑음", thinking="Hmm.")},
        None,
    ),
    "langchain": (
        {"messages": [TOLD]},
        THOUGHT,
        {"invocation_params": {"tools": [WRAPPED], "stop": None, "_type": "chat", **HEAT}},
    ),
    "openinference": (
        {"messages": TOLD},
        THOUGHT,
        {"llm.tools.0.tool.json_schema": json.dumps(WRAPPED)}
        | {"llm.invocation_parameters": json.dumps(HEAT)},
    ),
    "genai": (
        {"messages": TOLD},
        {"messages": [said([{"type": "reasoning", "content": "Hmm."}, "맑음"])]},
        {"gen_ai.tool.definitions": json.dumps([TOOL]), "gen_ai.request.temperature": 0.5},
    ),
    "openllmetry": (
        {"messages": TOLD},
        THOUGHT,
        {f"llm.request.functions.0.{name}": value for name, value in TOOL.items()}
        | {"gen_ai.request.temperature": 0.5},
    ),
    "vercel": (
        {"messages": TOLD},
        {"messages": [said("맑음")]},
        {"ai.prompt.tools": [json.dumps(TOOL)], "ai.settings.temperature": 0.5}
        | {"ai.response.reasoning": "Hmm."},
    ),
}


def read(inputs, outputs, metadata=None):
    span = Span("1", "1", None, "chat", "llm", 0, 1, inputs, outputs, metadata=metadata)
    return read_model_span(span)


@pytest.mark.parametrize("name", FORMATS)
def test_every_part_of_a_call_is_read(name):
    call = read(*FORMATS[name])
    assert [(x.role, x.text) for x in call.prompt] == [("system", "Be brief."), ("user", "날씨?")]
    assert (call.tools, call.settings) == ([("weather", "Today's.", SCHEMA)], HEAT)
    assert (call.reasoning, [x.text for x in call.reply]) == (["Hmm."], ["맑음"])


def test_reasoning_in_the_text_is_set_apart_and_a_tools_argument_is_not_reasoning():
    calls = [{"name": "plan", "args": {"reasoning": "an argument"}}]
    call = read({"prompt": "Hi"}, said("<think>So.</think>Yes", tool_calls=calls))
    assert (call.reasoning, call.reply[0].text) == (["<think>So.</think>"], "Yes")


def test_unknown_inputs_are_not_taken_for_settings():
    call = read({"topic": "leave"}, {"output": "15 days"})
    assert (call.prompt, call.settings, call.reply[0].text) == ([], {}, "15 days")
