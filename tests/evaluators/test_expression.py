import pkgutil

import pytest

from gradewell import evaluators
from gradewell.evaluators import BUILT_IN
from gradewell.evaluators.expression import built_in_from
from gradewell.records.errors import BadInput


def test_options_are_read_as_literals():
    made = built_in_from(' tool_calls(["a", {"name": "b"}], mode="ordered", requested=true) ')
    assert made.key == "tool_calls"
    assert (made.options["mode"], made.options["requested"]) == ("ordered", True)
    assert built_in_from("exact_match").key == "exact_match"
    assert built_in_from("contains('a.py:b', key='연차')").key == "연차"
    assert built_in_from(r'matches("\d+")')(outputs="15").value is True


@pytest.mark.parametrize(
    "text", ["checks.py:polite", "my.checks:Tone.check", r"C:\a (1)\검사.py:확인"]
)
def test_a_users_own_function_is_left_to_the_caller(text):
    assert built_in_from(text) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tool_call", "Did you mean `tool_calls`"),
        ("checks.py", "file.py:name"),
        ("", "No built-in"),
        ("tool_calls(mdoe='exact')", "Did you mean `mode`"),
        ("tool_calls(mode='strict')", "`contains`, `ordered`, `exact`, `only`"),
        ("tool_calls(mode=ordered)", "text needs quotes"),
        ("tool_calls(mode='exact'", "can't be read"),
        ("tool_calls(mode='exact', mode='only')", "can't be read"),
        ("exact_match()()", "can't be read"),
        ("exact_match(), contains()", "can't be read"),
        ("contains(**{'text': 'a'})", "can't be read"),
        ("contains(" + "[" * 5000 + "]" * 5000 + ")", "can't be read"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_text_is_refused(text, message):
    with pytest.raises(BadInput, match=message):
        built_in_from(text)


def test_nothing_is_run(project):
    with pytest.raises(BadInput, match="not a plain value"):
        built_in_from("contains(open('made', 'w').name)")
    assert not (project / "made").exists()


def test_all_are_exported_and_no_module_hides_one():
    assert set(evaluators.__all__) == {*BUILT_IN, "BUILT_IN", "Evaluator", "evaluator"}
    assert not {module.name for module in pkgutil.iter_modules(evaluators.__path__)} & {*BUILT_IN}
    assert all(getattr(evaluators, name).__name__ == name for name in [*BUILT_IN, "evaluator"])
