import json

import pytest
from support.files import examples_of, saved

import gradewell as gw
from gradewell.evaluators import assertions
from gradewell.files.formats.promptfoo_assertions import from_cell
from gradewell.records.errors import BadInput


def grade(answer, *checks, **options):
    checks = [from_cell(check) if isinstance(check, str) else check for check in checks]
    return assertions(**options)(outputs=answer, metadata={"assert": checks})


@pytest.mark.parametrize(
    ("cell", "passes", "fails"),
    [
        ("Paris", "Paris", "In Paris"),
        ("note: soon", "note: soon", "soon"),
        ("python", "python", "java"),
        ("contains:5", "15 days", "five"),
        ("contains: Hola", "Hola!", "hola"),
        ("icontains:hola", "¡HOLA!", "hello"),
        ("not-icontains:sorry", "Sure", "SORRY"),
        ('contains-all:a, "b, c"', "b, c and a", "a b c"),
        ("icontains-any:x,y", "Y", "z"),
        ("starts-with:Dear", "Dear Kim", "My Dear"),
        (r"regex:^\d{4}$", "2027", "in 2027"),
        ("levenshtein(1):kitten", "mitten", "sitting"),
        ("is-json", '{"a": 1}', "a: 1"),
        ('is-json:{"required": ["a"]}', '{"a": 1}', '{"b": 1}'),
        ("contains-json", 'Here [ it is: {"a": 1}.', "Here { it is"),
    ],
)
def test_an_assertion_in_a_cell(cell, passes, fails):
    assert (grade(passes, cell).value, grade(fails, cell).value) == (True, False)


def test_a_threshold_weighs_the_assertions():
    checks = [from_cell("contains:a") | {"weight": 3}, from_cell("contains:b")]
    group = {"type": "assert-set", "threshold": 0.75, "assert": checks}
    assert (grade("a", group).value, grade("b", group).value) == (True, False)
    assert grade("a", *checks).comment == 'Not met: contains "b".'


def test_a_cost_that_is_unknown_is_no_pass():
    assert grade("a", "cost(0.1)").value is None
    assert grade("a", "cost(0.1)", "contains:b").value is False


def run(tests, target=lambda question: "Hola, amigo", evaluators=None, **options):
    path = saved("tests.json", json.dumps([{"vars": {"question": "Greet"}} | tests]))
    return gw.evaluate(target, path, evaluators, progress=False, **options)


def test_assertions_are_graded_with_no_evaluator_named():
    checks = [{"type": "icontains", "value": "hola"}, {"type": "latency", "threshold": 60_000}]
    gate = gw.Gate(min={"assertions": 1})
    assert run({"assert": checks}, gate=gate).trials()[0].scores["assertions"].value == 1
    assert not run({"assert": checks}, lambda question: "Hi").trials()[0].scores["assertions"].value


def test_a_rubric_goes_to_the_judge():
    asked = []

    def judge(messages):
        asked.append(json.dumps(messages))
        ruling = {"about": "words", "reasoning": "r", "quotation": "", "rests_on_absence": True}
        return json.dumps({"criterion_1": ruling | {"met": False}})

    rubric = {"type": "llm-rubric", "value": "Speaks\nlike a pirate"}
    score = run({"assert": [rubric]}, judge=judge).trials()[0].scores["assertions"]
    assert score.value == 0
    assert "Speaks like a pirate" in asked[0]


@pytest.mark.parametrize(
    ("test", "name"),
    [
        ({"assert": [{"type": "javascript", "value": "true"}]}, "javascript"),
        ({"assert": [{"type": "not-similar", "value": "a"}]}, "similar"),
        ({"assert": [{"type": "equals", "value": "{{ a | upper }}"}]}, "equals with a template"),
        ({"assert": [{"type": "is-json"}], "options": {"transform": "output.x"}}, "transform"),
    ],
)
def test_what_cannot_be_graded_is_refused_by_name_before_the_run(test, name):
    with pytest.raises(BadInput, match=f"`{name}` can't be graded"):
        run(test, lambda question: pytest.fail("The target was called."))
    assert grade("a", "contains:a", *examples_of("tests.json")[0].metadata["assert"], skip=[name])


def test_an_assistants_message_among_the_turns_is_a_reference():
    chat = [{"role": role, "content": text} for role, text in (("user", "Q"), ("assistant", "A"))]
    asked = []
    experiment = gw.evaluate(
        lambda question: asked.append(question) or "A",
        [{"inputs": {"turns": chat}}],
        "exact_match",
        progress=False,
    )
    assert asked == ["Q"]
    assert experiment.trials()[0].scores["exact_match"].value == 1
