import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradewell.evaluators import contains, exact_match, matches, similarity
from gradewell.evaluators.deterministic import text
from gradewell.records.errors import BadInput, NoVerdict

WORDS = st.text("ab Z19.,연차휴가年假天é", min_size=1).filter(str.strip)


def nfd(text):
    return unicodedata.normalize("NFD", text)


def value(evaluator, answer, reference=None):
    return evaluator(outputs={"answer": answer}, reference_outputs={"answer": reference}).value


@pytest.mark.parametrize(
    ("answer", "reference", "passes"),
    [
        (" Paris\n", "Paris", True),
        ("paris", "Paris", False),
        ("Paris, France", "Paris", False),
        ("Lutetia", ["Paris", "Lutetia"], True),
        (nfd("연차 15일"), "연차 15일", True),
        ("年假１５天，带薪。", "年假 15 天, 带薪.", True),
        ("\ufeffParis\u200b", "Paris", True),
        ("10²", "102", False),
        ("a b", "ab", False),
        (35, "35", True),
        (35.0, "35", True),
        ("35", 35, True),
        (7, "007", False),
        ("1.1", "1.10", False),
        (0, "0", True),
        (False, "FALSE", True),
        (True, 1, False),
        ({"b": 2, "c": [1]}, '{"c": [1], "b": 2}', True),
        ({"b": 2, "c": 1}, {"b": 2}, False),
        (["a", "b"], ["a", "b"], True),
        (["b", "a"], ["a", "b"], False),
        ([], [], True),
        ("a", [], False),
        ("a", "", None),
        ("", None, None),
    ],
)
def test_exact_match(answer, reference, passes):
    assert value(exact_match(), answer, reference) is passes


def test_exact_match_may_ignore_case():
    assert value(exact_match(ignore_case=True), "STRASSE", "Straße") is True


@pytest.mark.parametrize(
    ("answer", "reference", "passes"),
    [
        ("It is PARIS.", "Paris", True),
        ("By comparison", "Paris", False),
        ("I don't know", "no", False),
        ("You get 15 days", "5 days", False),
        ("15 days, or 5 days", "5 days", True),
        ("About 2.5 days", "5 days", False),
        ("It costs 1,500", "1", False),
        ("It is 15.", "15", True),
        ("It weighs 15kg", "15", True),
        (nfd("연차는 15 일입니다"), "15일", True),
        ("연차는 115일입니다", "15일", False),
        ("HR팀에 문의하세요", "hr", True),
        ("年假是１５天。", "15天", True),
        ("年假是十五天", "五天", False),
        ("Lutetia it was", ["Paris", "Lutetia"], True),
        ("anything", "\u200b", False),
        ("anything", None, None),
    ],
)
def test_contains_a_reference(answer, reference, passes):
    assert value(contains(), answer, reference) is passes


def test_contains_needs_all_of_a_fixed_list():
    score = contains(["refund", "30 days"])(outputs="Refunds take a week")
    assert (score.value, score.comment) == (False, 'The answer does not contain "30 days".')
    assert value(contains(["refund", "30 days"], mode="any"), "Refunds take a week") is True
    assert value(contains(mode="all"), "a b", ["a", "c"]) is False
    assert value(contains("refund", ignore_case=False), "Refund") is False


@pytest.mark.parametrize(
    ("evaluator", "answer", "passes"),
    [
        (matches(r"\d+ days"), "You get 15 days.", True),
        (matches(r"\d+ days", whole=True), "You get 15 days.", False),
        (matches(r"\d+ days", whole=True), "15 days\n", True),
        (matches("DAYS"), "days", False),
        (matches("DAYS", ignore_case=True), "days", True),
        (matches(re.compile("^b.c", re.I | re.M | re.S)), "a\nB\nC", True),
        (matches("^[가-힣 ]+$"), nfd("연차 휴가"), True),
        (matches("[0-9]+天"), "１５天", True),
        (matches("（带薪）"), "年假（带薪）", True),
        (matches("^[^，]*$"), "是，的", False),
        (matches("^(?!.*sorry)"), "", False),
    ],
)
def test_matches(evaluator, answer, passes):
    assert value(evaluator, answer) is passes


def test_matches_takes_its_pattern_from_the_reference():
    assert value(matches(), "15 days", [r"\d weeks", r"\d days"]) is True
    assert value(matches(), "15 days", "") is None


def test_a_pattern_that_backtracks_without_end_gives_no_verdict(monkeypatch):
    monkeypatch.setattr(text, "PATTERN_SECONDS", 0.02)
    with pytest.raises(NoVerdict, match="repetition"):
        value(matches("^(a|aa)+$"), "a" * 200 + "!")


@pytest.mark.parametrize(
    ("reference", "close", "far"),
    [
        ("Staff get 15 days of leave.", "staff get 15 days of paid leave", "Ask your manager"),
        ("연차는 15일입니다", "연차는 총 15 일 입니다.", "회의실을 예약하세요"),
        ("员工每年有十五天年假", "员工每年享有十五天的年假。", "请联系财务部门报销"),
    ],
)
def test_similarity_tells_close_from_far(reference, close, far):
    assert value(similarity(), close, reference) > 0.7
    assert value(similarity(), far, reference) < 0.1


def test_similarity_is_the_f1_of_words_and_pairs():
    # They share 4 of 5 units and 2 of 4 pairs.
    assert value(similarity(), "年假是15天", ["无关", "年假为15天"]) == pytest.approx(6 / 9)
    assert value(similarity(), "dog bites man", "man bites dog") == pytest.approx(3 / 5)
    assert value(similarity(), "-5", "5") == 0
    assert value(similarity(), "", "a") == 0
    assert value(similarity(threshold=0.6), "年假是15天", "年假为15天") is True
    assert value(similarity(threshold=0.7), "年假是15天", "年假为15天") is False


@given(WORDS, WORDS)
def test_similarity_is_symmetric(one, other):
    assert value(similarity(), one, other) == value(similarity(), other, one)


@given(WORDS)
def test_text_passes_against_itself_in_any_unicode_form_and_width(written):
    wide = "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in written)
    for evaluator in (exact_match(), contains(), similarity()):
        assert value(evaluator, nfd(wide), written) == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: exact_match(ignorecase=True), "Did you mean `ignore_case`"),
        (lambda: exact_match("Paris"), "by name"),
        (lambda: exact_match(ignore_case="no"), "True or False"),
        (lambda: exact_match(key=""), "not blank"),
        (lambda: contains(""), "not blank"),
        (lambda: contains([]), "empty list"),
        (lambda: contains(["a", 1]), "can't take text="),
        (lambda: contains("a", reference="b"), "not both"),
        (lambda: contains("a", mode="every"), "`any`, `all`"),
        (lambda: matches("("), "not a regular expression"),
        (lambda: matches("\bword\b"), "word boundary"),
        (lambda: similarity(threshold=80), "at most 1"),
        (lambda: similarity(threshold=True), "a number"),
    ],
)
def test_a_bad_option_is_refused_at_once(make, message):
    with pytest.raises(BadInput, match=message):
        make()
