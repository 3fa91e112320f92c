"""The additions that need no writer: what they say, and a search with nothing else."""

import json
import re
import string
import sys
from importlib.resources import files
from pathlib import Path
from tomllib import loads

import jinja2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import write

import gradewell as gw
from gradewell.analysis.diagnosis.patterns import Pattern, PatternKind
from gradewell.cli.app import run_command
from gradewell.evaluators.grading import as_evaluators
from gradewell.improve.additions.answer_form import describe_form
from gradewell.improve.additions.phrases import LANGUAGES, Phrases
from gradewell.improve.additions.references import References
from gradewell.improve.additions.rules import rule_for
from gradewell.improve.additions.template import escapes_for, inserted
from gradewell.improve.additions.worked_examples import showable, worked_examples
from gradewell.improve.parts import split
from gradewell.records.example import Example
from gradewell.records.scripts import main_cjk_language

ENGLISH = Phrases("English")


def read_by(evaluator):
    return References.graded_by(as_evaluators([evaluator]), [evaluator])


def examples(answers, field="answer"):
    return [
        Example({"question": f"Case {n} is in Oslo, Rome or New York."}, {field: each}, id=str(n))
        for n, each in enumerate(answers)
    ]


@pytest.mark.parametrize(
    ("answers", "said", "unsaid"),
    [
        (["Bug", "Idea"] * 3, "one of these labels: `Bug`, `Idea`.", "lower case"),
        (["환불", "배송"] * 3, "`배송`, `환불`", "lower case"),
        ([True, False] * 3, "`false`, `true`", "JSON"),
        (["a", "b"] * 4 + ["c", "d", "e"], "such as: `a`, `b`.", "one of these"),
        ([1, 2] * 3, "`1`, `2`", "digits"),
        (["4", "4", "7", "7", "9", "12"], "only the number", "12"),
        (["1,300.50", "2.25", "3.10"], "point: 2. Put a comma", "300"),
        (["2024-01-02", "2023-04-05", "2020-01-01"], "YYYY-MM-DD", "2024"),
        (["15일", "3일", "120일"], "<number>일", "15"),
        (["Oslo", "Rome", "New York"], "Copy it word for word", "Oslo"),
        (["北京", "上海", "广州"], "Reply in Chinese", "北京"),
        (
            [{"n": n, "tag": "xy"[n % 2], "who": [f"{'abcd'[n]}a"]} for n in range(4)],
            '{"n": <number>, "tag": "x" | "y", "who": ["<text>", ...]}',
            "aa",
        ),
        (['{"a":1,"b":null}', '{"a":2,"b":true}', '{"a":3}'], '{"a":<number>,"b":true', '"a".'),
        ([{"Ann": 1}, {"Bo": 2}, {"Cy": 3}], '{"<key>": <number>}', "Ann"),
        (["a; b", "b", "a; c; d", "c; d", "a; d"], "from: `a`, `b`, `c`, `d`. Put the", "label"),
        (["Lyon, France", "Bern, Switzerland", "Graz, Austria"], "as few words", "<item>"),
        ([f"It takes {w} days, as a rule." for w in ("two", "ten", "six")], "one short", "days"),
        ([f"{'so on ' * 20}\n#### {n}" for n in range(3)], "form: #### <number>", "so on"),
        ([f"- {'가나다 ' * n}\n- 라" for n in (9, 10, 11)], "50 characters. Write it as a", "가나"),
    ],
)
def test_the_form_is_said_and_no_answer_is(answers, said, unsaid):
    form = describe_form(examples(answers), read_by("exact_match"), ENGLISH)
    assert said in form and unsaid not in form


def test_only_the_references_that_are_graded_are_read():
    cases = examples([["send", "done"], ["look", "done"], ["send", "done"], []], "expected_tools")
    for case, kind in zip(cases, ["Reply", "Reply", "Reply", "Skip"], strict=True):
        case.outputs["triage_output"] = kind
    of_calls, of_classes = (
        describe_form(cases, read_by(name), ENGLISH)
        + worked_examples(cases, {}, read_by(name), ENGLISH)
        for name in ("tool_calls", "classification")
    )
    assert all(s in of_calls for s in ("end by calling `done`", "call: look → done", "call: none"))
    assert "`Reply`, `Skip`" in of_classes and "Reply: Skip" in of_classes
    assert "Skip" not in of_calls and "done" not in of_classes


def test_an_example_with_a_twin_a_file_a_scenario_or_a_key_is_not_shown():
    inputs = [
        {"question": "WHERE is it"},
        {"question": "What is this?", "image": "data:image/png;base64,iVBORw0KGgo="},
        {"scenario": "You want a refund."},
        {"question": "Is sk-ant-api03-" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7" * 3 + " valid?"},
        {"question": "When is it?"},
    ]
    learn = [Example(each, {"answer": f"a{n}"}) for n, each in enumerate(inputs)]
    shown = showable(learn, [Example({"question": "Where is it?"})])
    text = worked_examples(shown, {}, read_by("exact_match"), ENGLISH)
    assert re.findall("Reply: (.*)", text) == ["a4"]


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_kind_of_finding_has_a_rule_in_each_language(language):
    for kind in PatternKind:
        rule = rule_for(Pattern(kind, "did `x` and `y`"), ["z"], Phrases(language))
        assert rule and (main_cjk_language(rule) or "English") == language


def test_each_phrase_takes_the_same_values_in_each_language():
    table = loads((files("gradewell.improve.additions") / "phrases.toml").read_text("utf-8"))
    for name, texts in table.items():
        assert len({frozenset(re.findall(r"{\w+}", texts[each])) for each in LANGUAGES}) == 1, name


@pytest.mark.parametrize(
    ("prompt", "fill"),
    [
        ("Be brief.\nQ: {q}\nA:", lambda text: text.format(q="?")),
        ('Say {{"a": 1}}.\nQ: {0}\nA:', lambda text: text.format("?")),
        ('Say {"a": 1}.\nQ: {q}\nA:', lambda text: text.replace("{q}", "?")),
        ("Be brief.\nQ: $q\nA:", lambda text: string.Template(text).substitute(q="?")),
        ("Be brief.\nQ: %(q)s\nA:", lambda text: text % {"q": "?"}),
        (
            "{% if q %}\nBe brief.\n{% endif %}\nQ: {{ q }}\nA:",
            lambda text: jinja2.Template(text).render(q="?"),
        ),
    ],
)
@given(st.text('{}$%#"a', min_size=1, max_size=10))
def test_a_template_stays_valid_and_its_input_stays_last(prompt, fill, text):
    filled = fill(inserted(prompt, escapes_for(prompt)[0](text)))
    assert filled.replace(" ", "").endswith(f"\n\n{text}\n\nQ:?\nA:")


@pytest.mark.parametrize(
    "marked",
    [
        "You help {name} today.|",
        "Sort it.|<text>\n{text}\n</text>\n\nLabel:",
        "<rules>\nBe kind.\n</rules>|<q>{q}</q>",
        "Rules:\n```\nBe kind.\n```|Q: {q}\nA: Let's think.",
        "<doc>\nSome prose.\n{more}\n</doc>|",
        "질문에 답하세요.|질문: {질문}\n답변:",
    ],
)
def test_where_an_addition_goes(marked):
    prompt, expected = (marked.replace("|", each).strip() for each in ("\n\n", "\n\nNew.\n\n"))
    assert inserted(prompt, "New.") == expected


def improve(agent, answers, evaluator="exact_match", **options):
    defaults = {"max_calls": 100, "progress": False, "parameter": "system"}
    return gw.improve_prompt(agent, examples(answers), [evaluator], **defaults | options)


def number_in(question):
    return int(question.split()[1])


@gw.trace(kind="llm")
def model(prompt, reply):
    return reply


def test_classes_in_the_prompts_language_need_no_writer_and_no_extra(monkeypatch):
    def agent(question, system="고객 문의를 분류하세요.\n"):
        is_told = "`배송`, `환불`" in system and "레이블만" in system
        return ["환불", "배송"][number_in(question) % 2] if is_told else "문의입니다."

    monkeypatch.setitem(sys.modules, "gepa", None)
    found = improve(agent, ["환불", "배송"] * 10)
    assert found.improved and found.best.additions == ["form"]
    assert (found.spending.trials, found.spending.requests) == (2 * (6 + 8), 0)
    assert not re.search("[A-Za-z]", found.prompt)


def test_worked_examples_come_only_from_the_learning_part_and_a_harmful_form_is_left_out():
    def agent(question, system="Name it."):
        n = number_in(question)
        knows = "Reply: " in system or n % 5 == 0
        return answers[n] if knows and "as few words" not in system else "Thing"

    answers = [letter * 4 for letter in string.ascii_lowercase[:20]]
    found = improve(agent, answers)
    learn = {each.outputs["answer"] for each in split(examples(answers), 0).learn}
    shown = {word for word in answers for each in found.candidates if word in each.prompt}
    assert found.improved and found.best.additions == ["examples"]
    assert len(shown) == 4 and shown <= learn
    assert improve(agent, answers).as_dict() == found.as_dict()  # it resumes, and pays no more
    private = improve(agent, answers, worked_examples=False)
    assert not any(word in each.prompt for word in answers for each in private.candidates)


def test_a_budget_for_one_draft_tries_all_the_additions_together():
    def agent(question, system="Add up."):
        is_helped = all(part in system for part in ("the number", "no answer", "Reply: "))
        return str(7 * number_in(question)) if is_helped else "I don't know."

    found = improve(agent, [7 * n for n in range(20)], max_calls=32)
    assert found.improved
    assert [each.additions for each in found.candidates] == [[], ["form", "rules", "examples"]]


def test_a_class_that_is_taken_for_another_gets_a_rule():
    def agent(question, system="Say `spam` or `ham`."):
        is_told = "between `ham` and `spam`, choose `spam`" in system
        return "spam" if is_told and number_in(question) % 4 else "ham"

    found = improve(agent, ["ham", "spam", "spam", "spam"] * 5, "classification")
    assert [(each.additions, each.score) for each in found.candidates[1:]] == [(["rules"], 1)]


def test_a_rule_that_overshoots_is_not_followed_by_its_opposite():
    def agent(question, system="Say `spam` or `ham`."):
        return "spam" if "choose `spam`" in system else "ham"

    found = improve(agent, ["ham", "spam", "spam"] * 14, "classification")
    drafts = [each.prompt for each in found.candidates]
    assert any("choose `spam`" in each for each in drafts)
    assert not any("choose `spam`" in each and "choose `ham`" in each for each in drafts)


def test_a_target_with_no_tools_is_not_told_to_call_one():
    cases = examples(["ham", "spam", "spam", "spam"] * 6, "label")
    for case in cases:
        case.outputs["expected_tool_calls"] = ["write_email"] * (case.outputs["label"] == "spam")

    def agent(question, system="Say `spam` or `ham`."):
        return model(system, "ham")

    options = {"max_calls": 100, "progress": False, "parameter": "system"}
    found = gw.improve_prompt(agent, cases, ["classification"], **options)
    drafts = "".join(each.prompt for each in found.candidates)
    assert "choose `spam`" in drafts and not re.search("write_email|your tools", drafts)


@pytest.mark.parametrize(
    ("prompt", "fill"),
    [("Read it.", str.format), ("Read {it}.", lambda text: text.replace("{it}", "it"))],
)
def test_one_trial_shows_how_braces_must_be_written(prompt, fill):
    def agent(question, system=prompt):
        is_told = 'form: {"n": <number>}' in (sent := fill(system))
        return model(sent, json.dumps({"n": number_in(question)}) if is_told else "Hm.")

    assert improve(agent, [{"n": n} for n in range(20)]).improved


def test_a_file_with_a_syntax_of_its_own_needs_a_writer():
    write("prompt.yaml", "system: Be brief.")
    with pytest.raises(gw.BadInput, match="without breaking its syntax"):
        improve(lambda question: "", range(20), prompt="prompt.yaml", parameter=None)


def test_a_stored_prompt_gets_its_next_version_and_no_label_moves(capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    chat = [("system", "Sort it for {shop}."), ("user", "{question}")]
    gw.Prompt.save("sorter", chat, labels="production")
    write("cases.csv", "question,answer\n" + "".join(f"n {n},{'ab'[n % 2]}\n" for n in range(20)))
    write(
        "stored_sorter.py",
        """
        import gradewell as gw

        SYSTEM = gw.Prompt.load("sorter@production").format(shop="us", question="")[0]["content"]

        def agent(question):
            return "ab"[int(question[2:]) % 2] if "`a`, `b`" in SYSTEM else "Hm."
        """,
    )
    command = "improve cases.csv stored_sorter.py:agent -e exact_match --max-calls 40 --apply"
    assert run_command([*command.split(), "--prompt", "sorter@production"]) == 0
    *report, next_command = capsys.readouterr().out.splitlines()
    assert sum("+Reply with exactly one" in line for line in report) == 1
    system, user = gw.Prompt.load("sorter@2").messages
    assert system["content"].startswith("Sort it for {shop}.\n\nReply with exactly one")
    assert (user["content"], gw.Prompt.load("sorter@production").version) == ("{question}", 1)
    assert run_command(next_command.split()[1:]) == 0
    assert gw.Prompt.load("sorter@production").version == 2


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("idle", "never used `idle@1`"),
        ("idle@7", "idle.*7"),
        ("mine@2.txt", "never opened mine@2.txt"),
        ("absent.txt", "Can't read the prompt file"),
    ],
)
def test_a_prompt_is_a_file_if_there_is_one_and_else_a_stored_one(name, words):
    gw.Prompt.save("idle", "Sort it.")
    Path("mine@2.txt").write_text("Sort it.")
    with pytest.raises(gw.BadInput, match=words):
        improve(lambda question: "", range(20), prompt=name, parameter=None)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9999) | st.text("a가字1.,;{[ \n", max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=1), inner),
    max_leaves=4,
)


@given(st.lists(VALUES, max_size=6), st.sampled_from(["exact_match", "classification"]))
def test_any_references_can_be_read_and_a_rare_answer_is_never_in_the_form(answers, evaluator):
    cases, references = examples([*answers, "At the old mill"]), read_by(evaluator)
    is_class = evaluator == "classification"
    assert is_class or "old mill" not in describe_form(cases, references, ENGLISH)
    assert "Reply: " in worked_examples(cases, {}, references, ENGLISH)


def test_a_list_may_be_one_answer_and_then_the_examples_show_it_whole():
    def agent(question, system="列出相关的词。"):
        is_helped = '["<文本>", ...]' in system and '回答：["' in system
        return answers[number_in(question)] if is_helped else []

    answers = [[letter * 2, letter * 3] for letter in string.ascii_lowercase[:20]]
    assert improve(agent, answers).improved
