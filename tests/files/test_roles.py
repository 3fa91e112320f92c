import json

import pytest
from support.files import examples_of, fields_of, rows_of, saved

from gradewell.evaluators import exact_match
from gradewell.files.cells import parse_label
from gradewell.files.examples import read_examples
from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput


def with_header(header):
    return saved("a.csv", f"{header}\n" + ",".join("1" for _ in header.split(",")) + "\n")


def roles(header, with_outputs=False, **columns):
    """Inputs | references | outputs | metadata."""
    (row,) = rows_of(with_header(header), with_outputs, **columns)
    parts = row.example.inputs, row.example.outputs, row.outputs or {}, row.example.metadata
    return "|".join(",".join(part) for part in parts)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("question,answer,source", "question|answer||source"),
        ("QUESTION,Reference Answer(s),Source", "QUESTION|Reference Answer(s)||Source"),
        ("번호,질문,정답,출처", "질문|정답||번호,출처"),
        ("问题,标准答案,来源", "问题|标准答案||来源"),
        ("질문(Question),정답(예시)", "질문(Question)|정답(예시)||"),
        ("question,answer,ground_truth", "question|ground_truth||answer"),
        ("question,answer,context,hint", "question|answer||context,hint"),
        ("question,answer,answer_type,must pass", "question|answer||answer_type,must pass"),
        ("question,answer,expected_sql", "question|answer,expected_sql||"),
        ("text,label", "text|label||"),
        ("Q,A", "Q|A||"),
        ("question,A,gold", "question|gold||A"),
        ("scenario,expected_actions,language", "scenario|expected_actions||language"),
        ("Unnamed: 0,text,label", "text|label||Unnamed: 0"),
        ("instruction,input,output", "instruction,input|output||"),
        (
            "email_input,expected_tool_calls,triage_output,response_criteria",
            "email_input|expected_tool_calls,triage_output,response_criteria||",
        ),
    ],
)
def test_columns_of_a_dataset(header, expected):
    assert roles(header) == expected


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("question,answer,ground_truth", "question|ground_truth|answer|"),
        ("question,answer,prediction", "question|answer|prediction|"),
        ("질문,답변,정답", "질문|정답|답변|"),
        ("question,answer", "question||answer|"),
        ("question,answer,contexts,reference", "question|reference|answer,contexts|"),
        ("text,label,prediction", "text|label|prediction|"),
        ("question,references,answer,label", "question|references|answer|label"),
    ],
)
def test_columns_of_results(header, expected):
    assert roles(header, with_outputs=True) == expected


@pytest.mark.parametrize(
    ("header", "with_outputs", "message"),
    [
        ("question,answer,response", False, "`answer`, `response`.*reference="),
        ("question,gold,expected", False, "`gold`, `expected`.*reference="),
        ("question,answer,answer_gold", False, "`answer`, `answer_gold`.*reference="),
        ("question,answer_ko", False, "`answer_ko` might be the right answer"),
        ("city,year,expected", False, "`city`, `year`, `expected`.*input="),
        ("expected,city", False, ".*input="),
        ("answer_draft,expected", False, ".*input="),
        ("city", False, ".*input="),
        ("question,query", False, "the input could be any of `question`, `query`"),
        ("question,A", False, "`A` might be the right answer"),
        ("answer,source,amount", False, ".*input="),
        ("question,gold,answer,prediction", True, "`answer`, `prediction`.*output="),
        ("question,gold", True, ".*output="),
    ],
)
def test_ambiguity_names_the_columns_and_the_flag(header, with_outputs, message):
    with pytest.raises(BadInput, match=message):
        roles(header, with_outputs)


def test_flags_settle_it():
    assert roles("question,answer,response", reference="Response") == "question|response||answer"
    assert roles("question,answer,hint", input="question,hint") == "question,hint|answer||"
    assert roles("question,answer_ko", metadata="answer_ko") == "question|||answer_ko"
    assert roles("question,answer,v2", True, output="v2") == "question|answer|v2|"


def test_the_one_column_before_the_reference_is_the_input():
    assert roles("city,expected") == "city|expected||"
    assert roles("도시,정답") == "도시|정답||"


def test_naming_the_reference_makes_no_column_an_input():
    with pytest.raises(BadInput, match=r"Can't tell which column .* is for the target"):
        roles("city,year,size,gold_size", reference="size")
    assert roles("city,size,hint", input="city", reference="size") == "city|size||hint"


def test_a_nested_field_is_named_by_its_path():
    row = {"task": {"ask": "q", "key": {"text": "a"}}, "votes": [{"by": "Ann"}, {"by": "Bo"}]}
    path = saved("a.jsonl", json.dumps(row))
    assert fields_of(path, input="task.ask", reference="task.key.text", metadata="votes.by") == [
        ({"ask": "q"}, {"text": "a"}, {"task": {"key": {}}, "votes": [{}, {}], "by": ["Ann", "Bo"]})
    ]
    [(inputs, references, _)] = fields_of(path, input="task", reference="task.key")
    assert (inputs, references) == ({"task": {"ask": "q"}}, {"key": {"text": "a"}})


def test_flags_move_the_fields_of_a_nested_example():
    row = {"inputs": {"q": " x", "hint": "h"}, "outputs": {"a": "y"}, "metadata": {"gold": "z"}}
    assert fields_of(saved("a.jsonl", json.dumps(row)), input="inputs.q", reference="gold") == [
        ({"q": " x"}, {"gold": "z"}, {"hint": "h", "a": "y"})
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [{"question": f"Answer {n}", "answer": f"Answer  {min(n, 3)} "} for n in range(5)],
        [{"input": {"q": "?", "note": n}, "expected": n} for n in range(5)],
        [{"question": "?", "history": [{"role": "ai", "content": n}], "answer": n} for n in "ab"],
        [{"question": str(n), "answer": str(n * (n > 300))} for n in range(1000)],
        [{"text": f"### 질문: 몇 일?\n\n### 답변: {n}일", "answer": f"{n}일"} for n in range(5)],
        [{"prompt": f"问题：几天？答案：{n}天", "answer": f"{n}天"} for n in range(5)],
        [{"prompt": f"Q: When?\nA: Day: {n}", "answer": f"Day: {n}"} for n in range(5)],
        [{"input": f"User: When?\nAssistant: {n}", "expected_output": n} for n in "ab"],
        [{"query": "When?", "history": [["When?", n]], "response": n} for n in "ab"],
        [{"turns": ["When?", n], "answer": n} for n in "ab"],
    ],
)
def test_an_input_that_gives_the_reference_stops_the_reading(rows):
    with pytest.raises(BadInput, match="ends with the reference in most examples"):
        examples_of(rows)
    assert len(examples_of(rows, input=next(iter(rows[0])))) == len(rows)


def test_a_few_inputs_may_equal_their_reference():
    assert len(examples_of([{"question": str(n), "answer": str(n * n)} for n in range(4)])) == 4


@pytest.mark.parametrize(
    "inputs",
    [
        lambda n, answer: {"question": f"Which word is this? Word {n}: {answer}"},
        lambda n, answer: {"question": f"Is {n} even? Answer no or {answer}"},
        lambda n, answer: {"question": f"Is {n} even?", "history": [["Is 8 even?", "yes"]]},
        lambda n, answer: {"question": f"Q: Is 8 even?\nA: yes\nQ: Is {n} even?\nA:"},
    ],
)
def test_a_task_may_hold_its_answer_and_a_worked_example_may_share_it(inputs):
    rows = [inputs(n, answer) | {"answer": answer} for n, answer in enumerate(["yes", "no", "yes"])]
    assert len(examples_of(rows)) == 3


@pytest.mark.parametrize(
    "row",
    [
        {"messages": ["When is pay day?", "The 25th"]},
        {"conversation": [{"who": "guest", "says": "Hi"}, {"who": "clerk", "says": "Hello"}]},
        {"conversation": "User: Hi\nAssistant: Hello"},
        {"request": {"messages": [{"role": "assistant", "content": "Hello"}]}},
        {"problem": {"text": "1+1", "expected_value": 2}},
    ],
)
def test_an_unknown_structure_that_may_hold_the_answer_is_asked_about(row):
    with pytest.raises(BadInput, match="may hold the right answer"):
        examples_of([row])
    assert examples_of([row], input=next(iter(row)))[0].inputs == row


def test_a_misspelt_or_contradictory_flag():
    with pytest.raises(BadInput, match=r"input=.*: a.csv has no column `qestion`. Did you mean"):
        roles("question,answer", input="qestion")
    with pytest.raises(BadInput, match=r"`answer` is both .*input=.*reference="):
        roles("question,answer", input="answer", reference="answer")


def test_columns_kept_from_the_target_are_named():
    notes = read_examples(with_header("question,answer,locale")).notes
    assert notes[1] == "The target does not get `locale`. To pass more, list them in --input."


@pytest.mark.parametrize(
    ("cell", "calls"),
    [
        ('["search", "reply"]', ["search", "reply"]),
        ("['search', 'reply']", ["search", "reply"]),
        ("search, reply", ["search", "reply"]),
        ("[search，reply]", ["search", "reply"]),
        ("search\nreply", ["search", "reply"]),
        ("[{'name': 'a', 'args': {'x': None}}]", [{"name": "a", "args": {"x": None}}]),
        ('search(q="a", n=1), done', 'search(q="a", n=1), done'),
        ("[]", []),
        ("", ""),
    ],
)
def test_lists_of_tools(cell, calls):
    quoted = cell.replace('"', '""')
    (example,) = examples_of(saved("a.csv", f'question,expected_tool_calls\nq,"{quoted}"\n'))
    assert example.outputs == {"expected_tool_calls": calls}


def test_several_right_answers():
    text = "question,answers\nq,\"['Seoul', '서울']\"\n"
    assert examples_of(saved("a.csv", text))[0].outputs == {"answers": ["Seoul", "서울"]}
    assert examples_of(saved("a.csv", "question,answer\nq,a<OR>b"))[0].outputs == {
        "answer": ["a", "b"]
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "question,answer\nPrimes under 6?,\"['2', '3', '5']\""),
        ("a.jsonl", '{"question": "Primes under 6?", "answer": ["2", "3", "5"]}'),
    ],
)
def test_a_list_that_may_be_one_answer_is_asked_about(name, text):
    def passes(lists):
        [example] = examples_of(saved(name, text), lists=lists)
        answers = ("2", '["2", "3", "5"]')
        return [exact_match()(outputs=a, reference_outputs=example.outputs).value for a in answers]

    with pytest.raises(BadInput, match="or is the whole list the answer"):
        passes(None)
    assert passes("whole") == [False, True]
    assert passes("alternatives")[0] is True


def test_ids_and_splits():
    first, second = examples_of(saved("a.csv", 'id,question,split\n007,q,"test, smoke"\n,r,\n'))
    assert (first.id, first.splits, second.id, second.splits) == ("007", ("test", "smoke"), "", ())


def test_an_id_that_rows_share_is_only_metadata():
    examples = examples_of(saved("a.csv", "id,question\n1,q\n1,r\n"))
    assert [(e.id, e.metadata) for e in examples] == [("", {"id": "1"})] * 2


def test_labels():
    verdicts = ["O", "x", "정답", "오답", "对", "错", "1", "0", "TRUE", "false", "Ｏ", " "]
    text = "question,answer,gold,검수\n" + "".join(f"q,a,g,{verdict}\n" for verdict in verdicts)
    labels = [row.label for row in rows_of(saved("a.csv", text), True, label="검수")]
    assert labels == [1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, None]
    assert (parse_label(True, ""), parse_label(0.0, ""), parse_label(None, "")) == (1, 0, None)
    with pytest.raises(BadInput, match="line 14, `검수`: `maybe` is not a verdict"):
        rows_of(saved("a.csv", text + "q,a,g,maybe\n"), True, label="검수")


def test_a_late_field_that_would_change_a_role_is_refused():
    lines = ['{"question": "q", "answer": "a"}'] * 300
    late = '{"question": "q", "answer": "a", "%s": "b"}'
    examples = examples_of(saved("a.jsonl", "\n".join([*lines, late % "source"])))
    assert examples[-1].metadata == {"source": "b"}
    with pytest.raises(BadInput, match="line 301 brings `ground_truth`, which changes"):
        examples_of(saved("a.jsonl", "\n".join([*lines, late % "ground_truth"])))


def test_real_files_read_as_their_manifest_says(shared):
    folder = shared / "userfiles"
    for entry in json.loads((folder / "manifest.json").read_text(encoding="utf-8")):
        rows = rows_of(folder / entry["file"], with_outputs=entry["output"] is not None)
        assert len(rows) == entry["rows"]
        for row in rows:
            assert [name for name, value in row.example.inputs.items() if value] == [entry["input"]]
            references = [n for n in row.example.outputs if normalise(n) != "expectedtools"]
            assert references == ([entry["reference"]] if entry["reference"] else [])
            assert entry["output"] is None or entry["output"] in row.outputs
