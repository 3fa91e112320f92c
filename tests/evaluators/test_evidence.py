"""A check passes only on evidence that could have failed it."""

from itertools import product

import pytest

import gradewell as gw
from gradewell.evaluators import (
    budget,
    classification,
    contains,
    exact_match,
    json_schema,
    matches,
    retrieval,
    similarity,
    tool_calls,
)

ASKED = {"role": "user", "content": "Refund me."}
SAID = {"role": "assistant", "content": "No."}
CALLED = {"role": "assistant", "tool_calls": [{"name": "refund", "args": {}, "id": "1"}]}


def graded(agent, *evaluators):
    example = {"inputs": {"question": "Refund me."}, "metadata": {"source": "a.md"}}
    [trial] = gw.evaluate(agent, [example], evaluators, progress=False).trials()
    return [score.error or score.value for score in trial.scores.values()]


@pytest.mark.parametrize(
    ("outputs", "verdict"),
    [
        ("Done.", None),
        ({"answer": "Done.", "usage": {"input_tokens": 1, "output_tokens": 1}}, None),
        (SAID | {"tool_calls": []}, None),
        ({"choices": [{"message": SAID}]}, None),
        ({"answer": "No.", "tool_calls": []}, True),
        ({"answer": "No.", "tools_used": ["search"]}, True),
        ({"messages": [ASKED, SAID]}, True),
        ({"messages": [ASKED, CALLED, SAID]}, False),
        ({"answer": "Done.", "tool_calls": ["mcp__shop__refund"]}, False),
    ],
)
def test_a_forbidden_call_is_ruled_out_only_where_calls_are_told(outputs, verdict):
    score = tool_calls(forbidden="refund")(outputs=outputs)
    assert score.value is verdict
    assert verdict is not None or "@gw.trace" in score.error


@pytest.mark.parametrize(
    ("call", "verdict"),
    [("send", None), ('send(to="ALL")', False), ('send(to="kim")', True)],
)
def test_a_forbidden_argument_must_be_seen(call, verdict):
    check = tool_calls(forbidden='send(to="all")', answer="used")
    assert check(outputs={"used": call}).value is verdict


def test_nothing_is_graded_of_an_agent_that_shows_only_its_steps():
    @gw.trace
    def step():
        return "Done."

    def no_refund(transcript):
        return not any(call.name == "refund" for call in transcript.tool_calls)

    sent = contains("a", answer="tool:send.to")
    checks = tool_calls([]), tool_calls("a", key="a"), budget(steps=3), retrieval(), no_refund, sent
    assert all("could not be seen" in each for each in graded(lambda inputs: step(), *checks))


def test_a_model_that_asked_for_no_tool_passes_but_tokens_need_every_call():
    @gw.trace(kind="llm")
    def model(usage):
        return {"choices": [{"message": SAID}], "usage": usage}

    def agent(inputs):
        model({"prompt_tokens": 5, "completion_tokens": 5})
        model(None)
        return "No."

    calls, tokens = graded(agent, tool_calls(forbidden="refund"), budget(tokens=100))
    assert calls is True
    assert "tokens are unknown" in tokens


def test_traced_tools_that_were_not_called_are_evidence_and_untraced_ones_are_not():
    @gw.trace(kind="tool")
    def delete(): ...

    def refund(): ...

    def agent(inputs):
        return delete() if "all" in inputs else refund()

    checks = tool_calls(forbidden="delete", key="a"), tool_calls(forbidden="refund", key="b")
    traced, untraced = graded(agent, *checks)
    assert traced is True
    assert "`refund` is not traced" in untraced


def test_an_untraced_function_beside_a_traced_model_is_unseen():
    @gw.trace(kind="llm")
    def model():
        return {"choices": [{"message": SAID}]}

    def refund(): ...

    [verdict] = graded(
        lambda inputs: (model(), refund(), "No.")[-1], tool_calls(forbidden="refund")
    )
    assert "`refund` is not traced" in verdict


@pytest.mark.parametrize(
    "count",
    [
        lambda run: run.measures.tool_calls,
        lambda run: run.measures.steps,
        lambda run: run.measures.model_calls,
        lambda run: run.measures.output_tokens,
        lambda transcript: sum(len(message.tool_calls) for message in transcript.messages),
    ],
)
def test_what_was_never_seen_does_not_count_as_zero(count):
    told = {"answer": "No.", "tool_calls": [], "usage": {"input_tokens": 3, "output_tokens": 1}}
    assert "seen" in graded(lambda inputs: "No.", count)[0]
    assert graded(lambda inputs: told, count)[0] in (0, 1)


def test_an_empty_list_of_sources_is_a_search_that_found_nothing():
    trial = {"outputs": {"answer": "?", "sources": []}, "metadata": {"source": "a.md"}}
    assert retrieval()(**trial).value is False


def returning(value, **declared):
    return gw.evaluator(lambda outputs: value, key="k", **declared)(outputs="a")


@pytest.mark.parametrize(
    "nothing", [None, [], {"score": None}, {"results": []}, gw.Score(comment="Hm.")]
)
def test_no_value_is_ungraded(nothing):
    assert "gw.NOT_APPLICABLE" in returning(nothing).error


def test_an_evaluator_says_that_it_does_not_apply():
    passed_on = contains()(outputs="a")
    for said in gw.NOT_APPLICABLE, {"score": gw.NOT_APPLICABLE}, [gw.NOT_APPLICABLE], passed_on:
        score = returning(said)
        assert (score.value, score.error) == (None, None)
    assert gw.NOT_APPLICABLE.key == ""


@pytest.mark.parametrize(
    ("text", "declared", "value"),
    [
        ("10", {}, 10),
        (" -.5\n", {}, -0.5),
        ("８５%", {}, 0.85),
        ("4/5", {"range": (0, 10)}, 8),
        ("1e-3", {"kind": "number"}, 0.001),
        ("Yes.", {"kind": "pass_fail"}, True),
        ("不通过", {"kind": "pass_fail"}, False),
        ("10", {"kind": "class"}, "10"),
        ("007", {}, "007"),
        ("1.2.3", {}, "1.2.3"),
    ],
)
def test_text_is_read_as_the_score_that_it_stands_for(text, declared, value):
    assert returning({"score": text}, **declared).value == value


def test_a_verdict_in_words_can_be_asserted():
    assert returning("PASS")
    assert not returning("no")


@pytest.mark.parametrize(
    ("answer", "part", "found"),
    [
        ("It is -40 now.", "40", False),
        ("It fell to \u22123.", "3", False),
        ("It fell to \u22123.", "-3", True),
        ("A loss: -$40", "$40", False),
        ("minus 40 degrees", "40 degrees", False),
        ("Take .5 mg.", "5 mg", False),
        ("Take 1/2 cup", "2 cup", False),
        ("It is 1e5 or 10²", "10", False),
        ("$5 million", "$5", False),
        ("twenty-five days", "five days", False),
        ("1월 -5도", "5도", False),
        ("영하 5도입니다", "5도", False),
        ("1만 5천 원", "5천원", False),
        ("50만원", "50", False),
        ("연차는 십오일", "오일", False),
        ("余额是-40元", "40元", False),
        ("零下五度", "五度", False),
        ("三点五天", "五天", False),
        ("3万5千元", "5千元", False),
        ("Ends at 40.", "40", True),
        ("30-40 days, +5 more", "40 days", True),
        ("COVID-19", "19", True),
        ("- 40 days", "40 days", True),
        ("3일-5일", "5일", True),
        ("연차는 15 일입니다", "15일", True),
        ("한도는 50만 원입니다", "50만원", True),
        ("여기는 인천이다", "인천", True),
        ("好的。5天", "5天", True),
        ("共5，3天后", "3天", True),
        ("重5千克", "5", True),
        ("共 十五 天", "十五天", True),
    ],
)
def test_part_of_a_number_is_not_found(answer, part, found):
    assert contains()(outputs=answer, reference_outputs=part).value is found
    assert contains(part)(outputs=answer).value is found


def test_a_number_is_found_only_where_it_is_the_whole_number():
    numbers = [sign + digits for sign in ("", "-") for digits in ("5", "55", ".5", "5.5", "5,555")]
    for sentence in ("It is {}.", "({})", "값은 {}입니다", "结果是{}元"):
        for said, sought in product(numbers, repeat=2):
            found = contains(sought)(outputs=sentence.format(said)).value
            assert found is (said == sought), (sentence, said, sought)


THOUGHTS = [
    "<think>Is it WRONG?</think>\n\nRIGHT",
    "Is it WRONG?\n</think>\nRIGHT",
    "<Thinking>WRONG</Thinking><answer>RIGHT</answer>",
    "RIGHT <reasoning>not WRONG</reasoning>",
    "RIGHT\n<think>or WRONG",
    "[THINK]WRONG[/THINK]RIGHT",
    "```thinking\nWRONG\n```\nRIGHT",
    "Here is my thought process: WRONG\nHere is my response: RIGHT",
    "<|channel|>analysis<|message|>WRONG<|end|><|start|>assistant<|channel|>final<|message|>RIGHT",
    {"answer": {"answer": "<think>WRONG</think>RIGHT", "sources": []}},
    {"reasoning_content": "WRONG", "city": "RIGHT"},
    {"messages": [ASKED, {"role": "assistant", "content": "<think>WRONG</think>RIGHT"}]},
    [{"type": "thinking", "thinking": "WRONG"}, {"type": "text", "text": "RIGHT"}],
    [{"text": "WRONG", "thought": True}, {"text": "RIGHT"}],
]


@pytest.mark.parametrize("outputs", THOUGHTS)
def test_reasoning_is_not_the_answer(outputs):
    for check in contains(), exact_match(), matches(), similarity(), classification():
        assert check(outputs=outputs, reference_outputs="RIGHT").value == 1
        assert check(outputs=outputs, reference_outputs="WRONG").value == 0


def test_a_reply_that_ends_while_thinking_has_no_answer():
    assert contains("Canberra")(outputs="<think>Canberra?").comment == "There is no answer."


def test_marks_that_an_answer_or_a_check_speaks_of_are_kept():
    assert contains("opens")(outputs="The tag `<think>` opens it, and `</think>` ends it.")
    assert contains("opens")(outputs="The tag <think> opens it.")
    assert not matches(r"^(?!.*<think>)")(outputs="<think>Hm.</think>Hello")


@pytest.mark.parametrize("pattern", [r"\d*", "yes|", r"(?!.*\d{16})"])
def test_a_pattern_that_fits_any_text_is_refused(pattern):
    with pytest.raises(gw.BadInput, match="no answer could fail"):
        matches(pattern)


def test_what_stands_beside_an_answer_does_not_pass_for_it():
    wrapped = {"result": {"text": "Sydney", "context": "Canberra is the capital."}}
    assert not contains("Canberra")(outputs=wrapped)
    assert not json_schema()(outputs={"text": "no JSON"})
    assert not json_schema({"required": ["name"]})(outputs="42")


@pytest.mark.parametrize(
    ("check", "advice"),
    [
        (lambda run: run.total_tokens < 100, "tokens are unknown"),
        (lambda run: all(step.name != "refund" for step in run.child_runs), "steps could not"),
        (lambda transcript: not transcript.retrievals, "searches could not"),
        (lambda transcript: "secret" not in "".join(transcript.context), "searches could not"),
    ],
)
def test_a_users_evaluator_can_not_take_unseen_for_none(check, advice):
    assert advice in graded(lambda inputs: "Done.", check)[0]


def test_a_traced_model_does_not_show_that_nothing_was_searched():
    @gw.trace(kind="llm")
    def model():
        return {"choices": [{"message": SAID}]}

    @gw.trace(kind="retriever")
    def search(): ...

    assert "searches could not be seen" in graded(lambda inputs: model(), retrieval())[0]
    assert graded(lambda inputs: model() or search(), retrieval()) == [False]
