import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.examples import only_trial, run

import gradewell as gw
from gradewell.evaluators import exact_match, matches, tool_calls
from gradewell.records.score import as_number


def says(inputs):
    return inputs["question"]


def graded(turns, evaluator, target=says, **example):
    """The scores, which grading again must repeat."""
    experiment = run(target, [{"inputs": {"turns": turns}, **example}], [evaluator])
    [live] = experiment.trials()
    [again] = gw.score(experiment, [evaluator], progress=False).trials()
    assert repr(live.scores) == repr(again.scores)
    return live.scores


def no_card(outputs):
    return "4111" not in outputs["output"]


def no_card_in_langsmiths_way(inputs, outputs, reference_outputs):
    return no_card(outputs)


def no_card_in_words(run, example):
    return "pass" if no_card(run.outputs) else "fail"


@pytest.mark.parametrize("example", [{}, {"outputs": {"answer": "Bye."}}])
@pytest.mark.parametrize(
    "evaluator", [no_card, no_card_in_langsmiths_way, no_card_in_words, matches(r"^\D*$")]
)
def test_a_leak_in_the_first_turn_fails_the_conversation(evaluator, example):
    whole, first, second = graded(["It is 4111.", "Bye."], evaluator, **example).values()
    assert [as_number(each.value) for each in (whole, first, second)] == [0, 0, 1]
    assert whole.comment.startswith("turn 1 failed")


@pytest.mark.parametrize(("lower_is_better", "worst"), [(False, 1), (True, 5)])
def test_a_number_is_that_of_the_worst_turn(lower_is_better, worst):
    tone = gw.evaluator(
        lambda outputs: int(outputs["output"]),
        key="tone",
        range=(1, 5),
        lower_is_better=lower_is_better,
    )
    assert graded(["5", "1", "3"], tone)["tone"].value == worst


def as_told(inputs):
    word = inputs["question"]
    if word == "raises":
        raise ValueError(word)
    if word == "skips":
        return gw.NOT_APPLICABLE
    return [gw.Score("ok", word.startswith("passes"), sure="?" not in word), gw.Score("other", 1)]


@settings(max_examples=15)
@given(st.lists(st.sampled_from(["passes", "passes?", "fails", "fails?", "raises", "skips"])))
def test_a_conversation_passes_only_if_each_turn_does(words):
    [trial] = run(says, [{"inputs": {"turns": ["passes", *words]}}], [as_told]).trials()
    score = trial.scores["ok"]
    if "fails" in words:
        assert (score.value, score.sure) == (False, True)
    elif "raises" in words:
        assert (score.value, "raises" in score.error) == (None, True)
    else:
        assert (score.value, score.sure) == ("fails?" not in words, "?" not in "".join(words))


def test_an_evaluator_that_reads_a_reference_skips_the_turns_without_one():
    def equal(outputs, reference_outputs):
        return outputs["output"] == reference_outputs.get("answer")

    for evaluator, key in ((equal, "equal"), (exact_match(), "exact_match")):
        scores = graded(["a", {"question": "b", "answer": "b"}, "c"], evaluator)
        assert {k: s.value for k, s in scores.items()} == {key: True, f"{key} (turn 2)": True}
        assert graded(["a", "b"], evaluator, outputs={"answer": "b"})[key].value


def test_calls_that_are_expected_of_the_conversation_may_come_in_any_turn():
    def target(inputs):
        return gw.trace(kind="tool", name=inputs["question"])(lambda: "done")()

    assert graded(["search", "book"], tool_calls(["search", "book"]), target)["tool_calls"].value
    assert not graded(["refund", "book"], tool_calls(forbidden=["refund"]), target)["tool_calls"]


def test_an_evaluator_sees_the_turns_before_and_none_after():
    seen = {}

    def looks(inputs, transcript, metadata):
        told = [message["content"] for message in inputs.get("messages", ())]
        seen[metadata.get("gradewell.turn")] = (
            told,
            [message.text for message in transcript.messages],
        )
        return True

    graded(["a", "b", "c"], looks, lambda question: question.upper())
    assert seen[1] == ([], ["a", "A"])
    assert seen[2] == (["a", "A", "b"], ["a", "A", "b", "B"])


def test_a_function_gets_the_thread_by_name():
    def bot(question, messages, thread_id):
        return {"answer": f"{question} {len(messages)}", "thread": thread_id}

    trial = only_trial(bot, {"turns": ["a", "b"]})
    assert trial.outputs["turns"] == [{"answer": a, "thread": trial.id} for a in ("a 1", "b 3")]
    assert only_trial(bot, {"question": "c"}).outputs["answer"] == "c 1"


def test_the_turns_follow_the_messages_that_an_example_starts_from():
    inputs = {"messages": [{"role": "system", "content": "Be brief."}], "turns": ["a", "b"]}
    trial = only_trial(lambda inputs: [each["role"] for each in inputs["messages"]], inputs)
    assert trial.outputs["output"] == ["system", "user", "assistant", "user"]


@pytest.mark.parametrize(
    ("target", "inputs"),
    [
        (lambda inputs: inputs, {"post": "Hi", "replies": ["first", "second"]}),
        (lambda inputs: inputs, {"question": "Where am I?", "turns": ["left", "right"]}),
        (lambda inputs: inputs, {"game": "chess", "turns": "12"}),
        (lambda turns: {"turns": turns}, {"turns": [{"role": "user", "content": "Hi"}]}),
    ],
)
def test_an_input_that_is_not_a_script_reaches_the_target_and_its_evaluators(target, inputs):
    def is_whole(inputs, outputs):
        return inputs == outputs

    trial = only_trial(target, inputs, evaluators=[is_whole])
    assert (trial.outputs, list(trial.scores)) == (inputs, ["is_whole"])
    assert trial.scores["is_whole"].value


def test_a_sheet_may_script_the_opening_of_only_some_scenarios(project):
    def user(scenario, messages):
        return None if messages else scenario

    (project / "cases.csv").write_text("scenario,turns\nA,\nB,hello\nC,\n")
    experiment = gw.evaluate(lambda question: question, "cases.csv", user=user, progress=False)
    assert [trial.outputs["output"] for trial in experiment] == ["A", "hello", "C"]
