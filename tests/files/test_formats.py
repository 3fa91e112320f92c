"""Other tools' formats. Every file here is model-written, in the structure of real ones."""

import csv
import json
from pathlib import Path

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from support.files import examples_of, fields_of, rows_of, saved

from gradewell.evaluators import tool_calls
from gradewell.files.examples import read_examples, read_upload
from gradewell.records.errors import BadInput


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def lines(*records, name="a.jsonl"):
    return saved(name, "".join(json.dumps(record) + "\n" for record in records))


def document(value):
    return saved("a.json", json.dumps(value, indent=1))


def table(*records):
    with Path("a.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        for record in records:
            writer.writerow({k: v if type(v) is str else json.dumps(v) for k, v in record.items()})
    return "a.csv"


def parts(text):
    return {"role": "user", "parts": [{"text": text}]}


SYSTEM = {"role": "system", "content": "Be brief."}
TOOL = {"name": "weather", "description": "", "parameters": {"properties": {"query": {}}}}
CALL = {"name": "weather", "args": {"city": "GOLD"}}
WIRE_CALL = {"name": "weather", "arguments": '{"city": "GOLD"}'}
CALLING = assistant(None) | {"tool_calls": [{"type": "function", "function": WIRE_CALL}]}
ASKED = {"messages": [user("Q")]}
ANSWER, CALLS = {"answer": "GOLD"}, {"expected_tool_calls": [CALL]}
CHOICES = {"question": "Q\nA. x\nB. y\nC. z", "choices": {"A": "x", "B": "y", "C": "z"}}
PASSAGE = {"question": "Q", "context": "P"}
SPANS = [{"text": "GOLD", "answer_start": 0}] * 2
INVOCATION = {
    "user_content": parts("Q"),
    "final_response": parts("GOLD"),
    "intermediate_data": {"tool_uses": [CALL]},
}
OLD_STEP = {
    "query": "Q",
    "expected_tool_use": [{"tool_name": "weather", "tool_input": {"city": "GOLD"}}],
    "reference": "GOLD",
}

# The format's name in its note, a record, its inputs and its references.
RECORDS = [
    (
        "chats",
        {"messages": [SYSTEM, user("Hi"), assistant("Yes?"), user("Q"), assistant("GOLD")]},
        {"messages": [SYSTEM, user("Hi"), assistant("Yes?"), user("Q")]},
        ANSWER,
    ),
    ("chats", {"prompt": "Q", "messages": [user("Q"), assistant("GOLD")]}, ASKED, ANSWER),
    ("chats", {"input": [user("Q")], "ideal": "GOLD"}, ASKED, {"ideal": "GOLD"}),
    (
        "chats",
        {"messages": [user("Q"), assistant("GOLD!")], "gold": "GOLD"},
        ASKED,
        {"gold": "GOLD"},
    ),
    (
        "chats",
        {"messages": [user("Q"), CALLING, {"role": "tool", "content": "GOLD"}, assistant("GOLD")]},
        ASKED,
        ANSWER | CALLS,
    ),
    (
        "chats",
        {
            "system": "Be brief.",
            "conversations": [{"from": "human", "value": "Q"}, {"from": "gpt", "value": "GOLD"}],
        },
        {"messages": [SYSTEM, user("Q")]},
        ANSWER,
    ),
    (
        "Alpaca",
        {"instruction": "Q", "input": "", "output": "GOLD", "text": "Q GOLD"},
        {"instruction": "Q", "input": ""},
        {"output": "GOLD"},
    ),
    (
        "MT-Bench",
        {"question_id": 81, "turns": ["Q", "R"], "reference": ["GOLD", "GOLD 2"]},
        {"turns": ["Q", "R"]},
        {"turns": ["GOLD", "GOLD 2"]},
    ),
    (
        "MT-Bench",
        {"turns": [{"question": "Q", "answer": "GOLD", "why": "GOLD"}, {"question": "R"}]},
        {"turns": [{"question": "Q"}, {"question": "R"}]},
        {"turns": [ANSWER, {}]},
    ),
    (
        "MT-Bench",
        {"turns": [SYSTEM, user("Q"), assistant("GOLD"), user("R")]},
        {"turns": ["Q", "R"], "messages": [SYSTEM]},
        {"turns": [ANSWER, {}]},
    ),
    (
        "MT-Bench",
        {"history": [{"user": "Q", "bot": "GOLD"}]},
        {"turns": [{"question": "Q"}]},
        {"turns": [ANSWER]},
    ),
    ("SQuAD", PASSAGE | {"answers": {"text": ["GOLD", "G"]}}, PASSAGE, {"answers": ["GOLD", "G"]}),
    (
        "SQuAD",
        {"context_text": "P", "qas": [{"query_text": "Q", "query_id": "1", "answers": ["G", 7]}]},
        PASSAGE,
        {"answers": ["G", "7"]},
    ),
    (
        "multiple-choice",
        {"question": "Q", "A": "x", "B": "y", "C": "z", "D": "", "correct": "B", "why": "GOLD"},
        CHOICES,
        {"correct": "B"},
    ),
    (
        "multiple-choice",
        {"question": "Q", "choices": [*"xyz"], "answer": 0},
        CHOICES,
        {"answer": "A"},
    ),
    (
        "multiple-choice",
        {"question": "Q", "options": ["(A) x", "(B) y", "(C) z"], "answer": "z"},
        CHOICES,
        {"answer": "C"},
    ),
    (
        "multiple-choice",
        {"question": "Q", "choices": {"text": [*"xyz"], "label": [*"ABC"]}, "answerKey": "B"},
        CHOICES,
        {"answerKey": "B"},
    ),
    (
        "function calls",
        {"messages": [user("Q"), CALLING], "tools": [TOOL]},
        ASKED | {"tools": [TOOL]},
        CALLS,
    ),
    (
        "function calls",
        {"query": "Q", "tools": json.dumps([TOOL]), "answers": json.dumps([WIRE_CALL])},
        {"query": "Q", "tools": [TOOL]},
        CALLS,
    ),
    (
        "function calls",
        {"input_messages": [user("Q")], "input_tools": [TOOL], "ground_truth": assistant("GOLD")},
        ASKED | {"tools": [TOOL]},
        ANSWER | {"expected_tool_calls": []},
    ),
    (
        "function calls",
        {"tools": [TOOL], "turns": [{"query": [user("Q")], "ground_truth": CALLING}]},
        ASKED | {"tools": [TOOL]},
        CALLS,
    ),
    (
        "function calls",
        {
            "query": [{"serial_num": 1, "content": "Q"}],
            "ground_truth": [{"serial_num": 1, "content": json.dumps(WIRE_CALL)}],
            "tools": [{"type": "exact", "content": [TOOL]}],
        },
        {"query": "Q", "tools": [TOOL]},
        CALLS,
    ),
    ("ADK", {"eval_id": "e", "conversation": [INVOCATION]}, {"question": "Q"}, ANSWER | CALLS),
    (
        "ADK",
        {"name": "e", "data": [OLD_STEP] * 2},
        {"turns": ["Q"] * 2},
        {"turns": [ANSWER | CALLS] * 2},
    ),
    (
        "Langfuse",
        {"input": {"text": "Q"}, "expectedOutput": {"text": "GOLD"}, "sourceTraceId": "t"},
        {"text": "Q"},
        {"text": "GOLD"},
    ),
    (
        "Braintrust",
        {"_xact_id": "1", "input": "Q", "expected": {"x": 1, "y": "GOLD"}, "output": "GOLD"},
        {"input": "Q"},
        {"expected": {"x": 1, "y": "GOLD"}},
    ),
    (
        "Phoenix",
        {"input": ASKED, "output": {"answer": "GOLD"}, "metadata": {"span": "GOLD"}},
        ASKED,
        ANSWER,
    ),
    (
        "DeepEval",
        {
            "input": "Q",
            "actualOutput": "GOLD",
            "expectedOutput": "GOLD",
            "retrievalContext": ["GOLD"],
        },
        {"input": "Q"},
        {"expectedOutput": "GOLD"},
    ),
    (
        "DeepEval",
        {"scenario": "S", "expected_outcome": "GOLD", "turns": [user("Q"), assistant("GOLD")]},
        {"turns": ["Q"]},
        {"turns": [ANSWER], "response_criteria": "GOLD"},
    ),
    ("Inspect", {"input": [user("Q")], "target": ["GOLD", "G"]}, ASKED, {"target": ["GOLD", "G"]}),
    (
        "Inspect",
        {"input": "Q", "choices": [*"xyz"], "target": "B"},
        {"input": CHOICES["question"], "choices": CHOICES["choices"]},
        {"target": "B"},
    ),
    (
        "Inspect",
        {"input": "Q", "choices": "x,y,z", "target": "B"},
        {"input": CHOICES["question"], "choices": CHOICES["choices"]},
        {"target": "B"},
    ),
    ("MT-Bench", {"turns": "User: Q\nAssistant: GOLD"}, {"turns": ["Q"]}, {"turns": [ANSWER]}),
    (
        "multiple-choice",
        {"question": "Q", "options": "A. x B. y C. z", "answer": "B"},
        CHOICES,
        {"answer": "B"},
    ),
    (
        "multiple-choice",
        {"문제": "Q", "보기": "① x ② y", "정답": "②"},
        {"문제": "Q\n1. x\n2. y", "choices": {"1": "x", "2": "y"}},
        {"정답": "2"},
    ),
    (
        "function calls",
        {
            "messages": [user("Q"), assistant(f"<tool_call>\n{json.dumps(WIRE_CALL)}</tool_call>")],
            "tools": [TOOL],
        },
        ASKED | {"tools": [TOOL]},
        CALLS,
    ),
    ("promptfoo", {"vars": {"topic": "Q", "answer": "GOLD"}}, {"topic": "Q"}, ANSWER),
]


@pytest.mark.parametrize("save", [lines, lambda record: document([record]), table])
@pytest.mark.parametrize(
    ("name", "record", "inputs", "references"), RECORDS, ids=range(len(RECORDS))
)
def test_a_format_is_known_by_its_structure(name, record, inputs, references, save):
    reading = read_examples(save(record))
    [row] = reading.rows
    assert (row.example.inputs, row.example.outputs) == (inputs, references)
    assert any(note.startswith("Read as") and name in note for note in reading.notes)


@pytest.mark.parametrize("record", [record for _, record, *_ in RECORDS], ids=range(len(RECORDS)))
def test_naming_any_field_as_the_reference_never_leaks_the_answer(record):
    for name in record:
        try:
            examples = examples_of(lines(record), reference=name)
        except BadInput:
            continue
        assert "GOLD" not in json.dumps([example.inputs for example in examples])


def test_a_closing_reply_is_the_output_in_a_file_of_results():
    [row] = rows_of(lines({"messages": [user("Q"), assistant("mine")], "ideal": "GOLD"}), True)
    assert (row.example.outputs, row.outputs) == ({"ideal": "GOLD"}, {"actual_output": "mine"})


def test_a_history_before_a_question_is_an_input():
    record = {"question": "Q", "chat_history": [user("Q"), assistant("Pardon?")]}
    assert fields_of(lines(record | ANSWER)) == [(record, ANSWER, {})]


def test_a_closing_reply_late_in_a_file_is_found():
    examples = examples_of(lines(*[ASKED] * 300, {"messages": [user("Q"), assistant("GOLD")]}))
    assert (examples[-1].inputs, examples[-1].outputs) == (ASKED, ANSWER)


def test_a_chat_with_nothing_to_answer_is_left_out_and_said():
    reading = read_examples(lines(ASKED, {"messages": []}, {"messages": [assistant("GOLD")]}))
    assert [row.example.inputs for row in reading.rows] == [ASKED]
    assert "left out" in reading.notes[-1]


def test_a_text_in_an_exported_table_may_be_json():
    path = table({"input": '"Q"', "expectedOutput": '"A"', "sourceTraceId": ""})
    assert fields_of(path) == [({"input": "Q"}, {"expectedOutput": "A"}, {})]


def test_a_path_names_a_field_of_the_file_and_not_of_the_example():
    path = lines({"messages": [user("Q"), assistant("GOLD")]})
    [example] = examples_of(path, reference="messages.-1.content")
    assert (example.inputs, example.outputs) == (ASKED, {"content": "GOLD"})


def test_squad():
    questions = [
        {"id": "1", "question": "Q", "answers": SPANS},
        {"id": "2", "question": "R", "answers": [], "is_impossible": True},
    ]
    paragraphs = [{"context": "P", "qas": questions}]
    path = document({"version": "2", "data": [{"title": "T", "paragraphs": paragraphs}]})
    first, second = examples_of(path)
    assert (first.id, first.inputs, first.outputs) == ("1", PASSAGE, {"answers": ["GOLD"]})
    assert (second.outputs, first.metadata) == ({"answers": ""}, {"title": "T"})
    first, _ = examples_of(path, input="question")
    assert (first.inputs, first.metadata["context"]) == ({"question": "Q"}, "P")


def test_a_choices_number_is_counted_as_the_file_shows_or_asked_about():
    def answers(*numbers):
        rows = [{"question": "Q", "answer": n, "A": "x", "B": "y", "C": "z"} for n in numbers]
        return [example.outputs["answer"] for example in examples_of(table(*rows))]

    assert (answers("0", "1"), answers("3", "1")) == (["A", "B"], ["C", "A"])
    with pytest.raises(BadInput, match="counted from 0 or from 1"):
        answers("1", "2")
    [(inputs, references, _), _] = fields_of("a.csv", input="question,A,B,C")
    assert (list(inputs), references) == (["question", "A", "B", "C"], {"answer": "1"})


def test_mmlu_has_no_header():
    examples = examples_of(saved("a.csv", "One and one?,1,2,3,3,B\nTwo and two?,4,5,6,7,A\n"))
    assert [example.outputs["answer"] for example in examples] == ["B", "A"]
    assert examples[0].inputs["question"] == "One and one?\nA. 1\nB. 2\nC. 3\nD. 3"


def grades(example, *arguments):
    calls = ({"tool_calls": [{"name": "weather", "args": each}]} for each in arguments)
    return [tool_calls()(outputs=each, reference_outputs=example.outputs).value for each in calls]


def test_bfcl_has_its_answers_in_another_file():
    question = {"id": "simple_0", "question": [[user("Q")]], "function": [TOOL]}
    allowed = {"city": ["Seoul", "서울"], "unit": ["C", ""], "days": [{"from": [1, 2]}, ""]}
    lines(question, question | {"id": "irrelevance_0"}, name="a.json")
    assert "possible_answer/a.json, which is not beside it" in " ".join(
        read_examples("a.json").notes
    )
    Path("possible_answer").mkdir()
    answer = {"id": "simple_0", "ground_truth": [{"weather": allowed}]}
    lines(answer, answer | {"id": "other"}, name="possible_answer/a.json")
    simple, irrelevant = examples_of("a.json")
    assert simple.inputs == ASKED | {"tools": [TOOL]}
    right = [{"city": "서울"}, {"city": "Seoul", "unit": "C", "days": {"from": 2}}]
    wrong = [{}, {"city": "Busan"}, {"city": "Seoul", "unit": "F"}, {"city": "Seoul", "x": 1}]
    assert grades(simple, *right, *wrong) == [True] * 2 + [False] * 4
    assert grades(irrelevant, {}) == [False]


def test_the_only_tool_on_offer_is_no_leak():
    assert len(examples_of(lines(*[{"messages": [user("Q"), CALLING], "tools": [TOOL]}] * 3))) == 3


def test_functionchats_other_acceptable_arguments():
    record = {"input_messages": [user("Q")], "input_tools": [TOOL], "ground_truth": WIRE_CALL}
    path = lines(record | {"acceptable_arguments": '{"city": ["Gold City"]}'})
    [example] = examples_of(path, reference="ground_truth")
    assert grades(example, *({"city": c} for c in ("GOLD", "Gold City", "x"))) == [
        True,
        True,
        False,
    ]


def test_an_eval_set_in_camel_case_with_events_and_a_scenario():
    event = {"author": "a", "content": {"parts": [{"functionCall": CALL}]}}
    step = {"userContent": parts("Q"), "intermediateData": {"invocationEvents": [event]}}
    rubric = {"rubricId": "r", "rubricContent": {"textProperty": "Is polite"}}
    cases = [
        {"evalId": "a", "conversation": [step], "sessionInput": {"state": {"tier": 1}}},
        {
            "evalId": "b",
            "conversationScenario": {"startingPrompt": "Q", "conversationPlan": "P"},
            "rubrics": [rubric],
        },
    ]
    first, second = examples_of(document({"evalSetId": "s", "evalCases": cases}))
    assert (first.id, first.inputs) == ("a", {"question": "Q", "state": {"tier": 1}})
    assert first.outputs == CALLS
    assert (second.inputs, second.metadata) == ({"turns": ["Q"]}, {"scenario": "P"})
    assert second.outputs == {"response_criteria": ["Is polite"]}


def test_an_old_adk_test_file_is_one_conversation():
    [example] = examples_of(document([OLD_STEP, OLD_STEP | {"expected_tool_use": []}]))
    assert example.outputs == {"turns": [ANSWER | CALLS, ANSWER | {"expected_tool_calls": []}]}


def test_an_inspect_log_is_examples_or_results():
    sample = {
        "id": 1,
        "input": "attachment://h",
        "target": "GOLD",
        "messages": [user("Q"), assistant("mine")],
        "output": {"choices": [{"message": assistant("mine")}]},
        "attachments": {"h": "Q"},
    }
    path = document({"eval": {"task": "t"}, "samples": [sample | {"epoch": n} for n in (1, 2)]})
    assert fields_of(path) == [({"input": "Q"}, {"target": "GOLD"}, {})]
    results = [(row.repetition, row.outputs) for row in rows_of(path, True)]
    assert results == [(0, {"actual_output": "mine"}), (1, {"actual_output": "mine"})]


def test_rows_that_the_other_tool_would_not_run_are_left_out():
    item = {"input": "Q", "expected_output": "A", "dataset_name": "d", "status": "ACTIVE"}
    assert len(examples_of(lines(item, item | {"status": "ARCHIVED"}))) == 1
    row = {"root_span_id": "r", "input": "Q", "expected": "A"}
    scorer = row | {"span_parents": ["r"], "input": {"expected": "A"}}
    assert fields_of(lines(row, scorer)) == [({"input": "Q"}, {"expected": "A"}, {})]


CONFIG = """
prompts: [file://prompt.txt]
providers: [echo]
defaultTest:
  vars: {language: [Korean, French]}
  assert: [{$ref: "#/templates/short"}]
templates:
  short: {type: latency, threshold: 500}
tests:
  - vars: {body: file://body.md, word: GOLD}
    assert: [{type: icontains, value: "{{ word }}!"}]
  - file://more/*.csv
"""


def test_a_promptfoo_configuration():
    Path("more").mkdir()
    saved(
        "more/t.csv",
        'body,__expected,__expected2,__metadata:topic\nBye,adieu,"not-contains-any:a, b",x\n',
    )
    saved("prompt.txt", "Say {{body}} in {{ language | lower }}")
    saved("body.md", "Hello\n")
    examples = examples_of(saved("promptfooconfig.yaml", CONFIG))
    assert [tuple(example.inputs.values()) for example in examples] == [
        (language, body) for body in ("Hello", "Bye") for language in ("Korean", "French")
    ]
    short = {"type": "latency", "threshold": 500}
    assert examples[0].metadata["assert"] == [short, {"type": "icontains", "value": "GOLD!"}]
    assert examples[2].metadata == {
        "assert": [
            short,
            {"type": "equals", "value": "adieu"},
            {"type": "not-contains-any", "value": "a, b"},
        ],
        "topic": "x",
    }


def test_without_its_prompts_a_variable_that_an_assertion_reads_is_kept_from_the_target():
    check = {"type": "contains", "value": "{{capital}}"}
    [example] = examples_of(
        document([{"vars": {"land": "Peru", "capital": "Lima"}, "assert": [check]}])
    )
    assert example.inputs == {"land": "Peru"}


def test_an_upload_reads_no_other_file():
    secret = Path(saved("secret.txt", "hidden")).resolve()
    tests = json.dumps([{"vars": {"question": f"file://{secret}"}}]).encode()
    with pytest.raises(BadInput, match="it needs the file"), read_upload("a.json", tests):
        pass


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"prompts": ["p"], "tests": "file://make.py:tests"}, "is code or an address"),
        ({"eval_case_results": [{}]}, "results of `adk eval`"),
        ({"eval_cases": [{"conversation": [{"user_content": {}}]}]}, "looks like Google ADK"),
        ([{"question_id": 1, "choices": [{"turns": ["A"]}]}], "a model's answers to MT-Bench"),
        ([{"messages": [user("Q"), {"role": "narrator", "content": "A"}]}], "one of the roles"),
        ([{"question": "Q", "A": "x", "B": "y"}], "may be choices, or two answers"),
        ([{"turns": [{"city": "Seoul", "size": 9}]}], "which of a turn's `city`, `size`"),
    ],
)
def test_what_a_reader_cannot_read_is_refused_with_the_cause(value, message):
    with pytest.raises(BadInput, match=message):
        examples_of(document(value))


def damaged(value, data):
    """The value, with one part of it replaced or removed."""
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 3)):
        copy = value.copy()
        key = data.draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
        copy[key] = damaged(copy[key], data)
        if copy[key] is ...:
            del copy[key]
        return copy
    return data.draw(st.sampled_from([..., None, "", "x", 1, [], {}, [None], [[]], {"x": 1}]))


@given(st.sampled_from([record for _, record, *_ in RECORDS]), st.data(), st.booleans())
def test_a_damaged_record_is_read_without_a_leak_or_refused(record, data, with_outputs):
    broken = damaged(record, data)
    try:
        rows = rows_of(lines(record, None if broken is ... else broken), with_outputs)
    except BadInput as error:
        assert "a.jsonl" in str(error)
    else:
        assert "GOLD" not in json.dumps([row.example.inputs for row in rows])


def said(speaker, text):
    return {"speaker": speaker, "utterance": text}


PLAYED = ({"turns": ["Q"]}, {"turns": [ANSWER]})


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"messages": [user("Q"), assistant("GOLD"), SYSTEM]}, (ASKED, ANSWER)),
        ({"turns": [said("USER", "Q"), said("SYSTEM", "GOLD")]}, PLAYED),
        ({"turns": [said("고객", "Q"), said("상담원", "GOLD")]}, PLAYED),
        ({"turns": ["User: Q", "Assistant: GOLD"]}, PLAYED),
        ({"questions": ["Q"], "references": ["GOLD"]}, ({"turns": ["Q"]}, {"turns": ["GOLD"]})),
        (
            {"system": "Be brief.", "conversation": [{"human": "Q", "assistant": "GOLD"}]},
            ({"turns": [{"question": "Q"}], "messages": [SYSTEM]}, {"turns": [ANSWER]}),
        ),
        (
            {"input": [user("Q")], "expected": [{"message": assistant("GOLD")}], "_xact_id": "1"},
            (ASKED, {"expected": [assistant("GOLD")]}),
        ),
        (
            {
                "vars": {"question": "Q", "city": "GOLD"},
                "assert": [{"type": "contains", "value": "GOLD"}],
            },
            ({"question": "Q"}, {}),
        ),
    ],
)
def test_only_what_the_user_says_reaches_the_target(record, expected):
    [example] = examples_of(lines(record))
    assert (example.inputs, example.outputs) == expected


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"input": {"question": "Q", "answer": "GOLD"}}, "`answer` may be the right answer"),
        (
            {"input": {"kwargs": {"chat": [user("Q"), assistant("GOLD")]}}, "_xact_id": "1"},
            "`kwargs` may hold the right answer",
        ),
        ({"turns": [said("Amy", "Q"), said("Bo", "GOLD")]}, "who the user is"),
        (
            {"story": "P", "questions": [{"input_text": "Q"}], "answers": [{"input_text": "GOLD"}]},
            "`answers` in another",
        ),
    ],
)
def test_an_answer_that_may_be_among_the_inputs_is_asked_about(record, message):
    with pytest.raises(BadInput, match=message):
        examples_of(lines(record))


def test_a_flag_settles_an_answer_within_an_input():
    path = lines({"input": {"question": "Q"} | ANSWER})
    assert fields_of(path, reference="answer") == [({"question": "Q"}, ANSWER, {})]
    assert fields_of(path, input="question,answer") == [({"question": "Q"} | ANSWER, {}, {})]


def test_a_closing_reply_stands_in_for_a_reference_that_other_rows_have():
    path = lines({"messages": [user("Q"), assistant("GOLD")]}, ASKED | {"ideal": "B"})
    assert [example.outputs for example in examples_of(path)] == [{"ideal": "GOLD"}, {"ideal": "B"}]


def test_arrays_as_pandas_writes_them():
    [example] = examples_of(table({"question": "Q", "choices": "['x' 'y'\n 'z']", "answer": "0"}))
    assert (example.inputs, example.outputs) == (CHOICES, {"answer": "A"})
    spans = "{'text': array(['array(a)', \"b' 'c\"], dtype=object), 'start': array([1, 2])}"
    [example] = examples_of(table(PASSAGE | {"answers": spans}))
    assert example.outputs == {"answers": ["array(a)", "b' 'c"]}


@pytest.mark.parametrize(("names", "label"), [("A选项,B选项,C选项", "B"), ("①,②,③", "2")])
def test_other_names_of_the_choices_columns(names, label):
    [example] = examples_of(saved("a.csv", f"question,{names},answer\nQ,x,y,z,{label}\n"))
    assert (example.inputs["choices"][label], example.outputs) == ("y", {"answer": label})


def test_an_exported_row_that_looks_like_a_header_is_an_example():
    path = saved("a.csv", "inputs.question,outputs.answer\n질문,정답\nQ,A\n")
    assert [example.inputs["question"] for example in examples_of(path)] == ["질문", "Q"]


def test_an_encoding_that_cannot_decode_the_file_is_no_rival():
    [example] = examples_of(saved("a.csv", "question,answer\nCafé open?,Yes\n", "cp1252"))
    assert example.inputs == {"question": "Café open?"}


def test_a_hidden_column_is_said():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["question", "answer"])
        sheet.write_row(1, 0, ["Q", "old"])
        sheet.set_column(1, 1, options={"hidden": True})
    assert "Hidden columns were read too. The first is B." in read_examples("a.xlsx").notes


def test_bfcls_older_form_with_one_question():
    Path("possible_answer").mkdir()
    answer = {"id": "simple_0", "ground_truth": [{"weather": {"city": ["GOLD"]}}]}
    lines(answer, name="possible_answer/a.json")
    question = {"id": "simple_0", "question": [user("Q")], "function": [TOOL]}
    [example] = examples_of(lines(question, name="a.json"))
    assert (example.inputs, example.outputs) == (ASKED | {"tools": [TOOL]}, CALLS)
