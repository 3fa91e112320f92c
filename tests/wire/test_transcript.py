import gzip
import json
from itertools import pairwise

import pytest
from support.traced import root, span

from gradewell.analysis.measures import measure
from gradewell.wire.transcript import transcript_of

QUESTION = {"question": "Leave?"}
USER = {"role": "user", "content": "Leave?"}
ANSWER = {"role": "assistant", "content": "Fifteen days."}
PASSAGE = "Everyone has fifteen days of leave. Unused days lapse at the end of March."


def asks(*names, **arguments):
    calls = [{"id": name, "name": name, "args": arguments} for name in names]
    return {"role": "assistant", "content": "", "tool_calls": calls}


def gives(name, text="ok", **more):
    return {"role": "tool", "tool_call_id": name, "content": text, **more}


def model(number, prompt, reply):
    sides = {"inputs": {"messages": prompt}, "outputs": {"messages": [reply]}}
    return span(f"model#{number}", "llm", number, number + 0.5, **sides)


def calls(outputs, *spans, inputs=QUESTION):
    seen = transcript_of(inputs, outputs, [root(), *spans] if spans else [])
    return [(call.name, call.step, call.ran) for call in seen.tool_calls]


def test_a_call_told_three_ways_is_one_call():
    messages = [USER, asks("a", "b"), gives("a"), gives("b"), asks("done")]
    spans = [
        model(1, messages[:1], messages[1]),
        span("a", "tool", 2, 2.1),
        span("b", "tool", 2.2, 2.3, call_id="b"),
        model(3, messages[:4], messages[4]),
    ]
    expected = [("a", 0, True), ("b", 0, True), ("done", 1, False)]

    assert calls({"history": messages}) == expected
    assert calls({"answer": "x"}, *spans) == expected
    assert calls({"messages": messages, "tool_calls": ["a", "b", "done"]}, *spans) == expected


@pytest.mark.parametrize(
    "outputs",
    [
        {"tool_calls": ["a", "b"]},
        {"Tools Called": "a, b"},
        {"工具调用": '[{"name": "a"}, {"name": "b"}]'},
        {"extracted_tool_calls": ["a", "b"], "missing_tool_calls": ["c"]},
        {"intermediate_steps": [[{"tool": "a", "tool_input": "x"}, "ok"], [{"tool": "b"}, "ok"]]},
    ],
)
def test_listed_calls_count_as_run(outputs):
    assert calls(outputs) == [("a", 0, True), ("b", 1, True)]
    assert measure([root(outputs=outputs)]).tool_calls == 2


def test_a_models_message_and_tool_definitions_are_not_runs():
    assert calls(asks("a")) == [("a", 0, False)]
    assert calls({"tools": [{"name": "a", "parameters": {}}]}) == []


def test_an_untraced_tool_ran_if_its_result_reached_the_model():
    spans = model(1, [USER], asks("a", "b")), model(2, [USER, asks("a", "b"), gives("a")], ANSWER)

    assert calls({"answer": "x"}, *spans) == [("a", 0, True), ("b", 0, False)]


@pytest.mark.parametrize("kept", [0, 1])
def test_calls_in_a_given_history_are_not_the_targets(kept):
    history = [USER, asks("old"), gives("old", "from before"), ANSWER, USER]
    outputs = {"messages": [*history[kept:], asks("new"), gives("new"), ANSWER]}

    assert calls(outputs, inputs={"messages": history}) == [("new", 0, True)]
    assert transcript_of({"messages": history}, outputs, []).context == ["from before", "ok"]


def test_calls_that_only_spans_saw_are_shown_before_the_answer():
    run = span("audit", "tool", 1, 2, inputs={"n": 1}, outputs={"output": "logged"})

    seen = transcript_of(QUESTION, {"messages": [USER, ANSWER]}, [root(), run])

    assert [message.text for message in seen.messages] == ["Leave?", "", "logged", "Fifteen days."]
    assert seen.messages[1].tool_calls == seen.tool_calls


def test_a_question_and_answer_beside_a_history_are_messages():
    inputs = {"chat_history": [["human", "Hi"], ["ai", "Hello"]], **QUESTION}

    seen = transcript_of(inputs, {**inputs, "answer": "Fifteen."}, [])

    assert [message.text for message in seen.messages] == ["Hi", "Hello", "Leave?", "Fifteen."]


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        (gives("a", "no seats", status="error"), True),
        (gives("a", "Error: no seats"), True),
        (
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "a", "is_error": True}],
            },
            True,
        ),
        (gives("a", "Error rates fell."), False),
    ],
)
def test_tool_errors(result, failed):
    (call,) = transcript_of({}, {"messages": [asks("a"), result]}, []).tool_calls

    assert (call.ran, call.error is not None) == (True, failed)


@pytest.mark.parametrize(
    ("outputs", "texts"),
    [
        ({"documents": [{"page_content": PASSAGE, "metadata": {"source": "a.md"}}]}, [PASSAGE]),
        ({"contexts": [PASSAGE], "sources": ["a.md"]}, [PASSAGE]),
        ({"sources": [{"file": "a.md", "text": PASSAGE}]}, [PASSAGE]),
        ({"context": PASSAGE, "source": "a.md"}, [PASSAGE]),
        ({"sources": ["a.md"]}, []),
    ],
)
def test_documents_in_the_outputs(outputs, texts):
    seen = transcript_of(QUESTION, {"answer": "x", **outputs}, [])

    assert [[document.source for document in found] for found in seen.retrievals] == [["a.md"]]
    assert seen.context == texts


@pytest.mark.parametrize(
    ("passage", "prompt", "context"),
    [
        (PASSAGE, f"Use:\n{PASSAGE.replace('. ', '.  ')}", [PASSAGE]),
        ("연차는\n15일입니다.", json.dumps(["연차는\n15일입니다."]), ["연차는\n15일입니다."]),
        (PASSAGE, f"Use: {PASSAGE[:53]}", [PASSAGE[:53]]),
        (
            PASSAGE,
            "Unused days lapse at the end of March.",
            ["Unused days lapse at the end of March."],
        ),
        (PASSAGE, "Everyone has questions.", []),
        (PASSAGE, None, [PASSAGE]),
    ],
)
def test_context_is_what_reached_the_model(passage, prompt, context):
    search = span("search", "retriever", 0, 1, outputs={"documents": [passage]})
    asked = span("model", "llm", 2, 3, inputs=prompt and {"prompt": prompt})

    assert transcript_of(QUESTION, {}, [root(), search, asked]).context == context


def test_a_retriever_inside_another_is_one_search():
    outer = span("rerank", "retriever", 0, 3, outputs={"documents": ["b"]})
    inner = span("index", "retriever", 1, 2, "rerank", outputs={"documents": ["a", "b"]})

    (found,) = transcript_of(QUESTION, {}, [root(), outer, inner]).retrievals

    assert [document.text for document in found] == ["b"]


def test_recorded_runs_with_repeated_call_ids(shared):
    runs = json.loads(
        gzip.decompress((shared / "trajectories/gpt-4o-airline.json.gz").read_bytes())
    )
    assert len(runs) == 200
    for messages in (run["traj"] for run in runs):
        expected = [
            (call["function"]["name"], json.loads(call["function"]["arguments"]), after["content"])
            for message, after in pairwise(messages)
            for call in message.get("tool_calls") or ()
        ]
        replies = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
        spans = [root(), *(model(n, messages[:n], messages[n]) for n in replies)]

        for traced in ([], spans):
            seen = transcript_of({}, {"traj": messages}, traced)

            assert [(c.name, c.arguments, c.result) for c in seen.tool_calls] == expected
            assert all(c.ran and c.step == n for n, c in enumerate(seen.tool_calls))
            assert all(bool(c.error) == c.result.startswith("Error") for c in seen.tool_calls)
            assert len(seen.messages) == len(messages)


def test_changing_a_transcript_changes_no_output():
    outputs = {"messages": [asks("a", to=["kim"])], "documents": [{"text": "x", "metadata": {}}]}
    before = json.dumps(outputs)

    seen = transcript_of(QUESTION, outputs, [])
    seen.tool_calls[0].arguments["to"].clear()
    seen.retrievals[0][0].metadata["read"] = True

    assert json.dumps(outputs) == before
