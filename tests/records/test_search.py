"""Search reads what a person can read, in memory and in the store alike."""

import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradewell as gw
from gradewell.records.dataset import ExampleFilter
from gradewell.records.example import Example
from gradewell.records.pasted_ids import ids_in
from gradewell.records.search import Query, search_words
from gradewell.store import kept_texts
from gradewell.store.database import open_store
from gradewell.store.datasets.search import example_page
from gradewell.store.experiments.search import find_word, prepare_search

CALL = {
    "id": "call_1",
    "type": "function",
    "function": {"name": "f", "arguments": '{"city":"서울"}'},
}
CHAT = {"messages": [{"role": "assistant", "content": "Done", "tool_calls": [CALL]}]}
CASES = [
    ("question", {"question": "Where is it?"}, False),
    ("where", {"question": "Where is it?"}, True),
    ("assistant", CHAT, False),
    ("function", CHAT, False),
    ("city", CHAT, False),
    ("서울 done", CHAT, True),
    ("refund", {"type": "refund", "id": "A-17"}, True),
    ("a-17", {"type": "user", "id": "A-17"}, True),
    ("1042", {"order": 1042}, True),
    ("null", {"order": None}, False),
    ("nsecond", "first\nsecond", False),
    ("고양이", "고양시에 삽니다", False),
    ("고양이", "우리 고양이가 아파요", True),
    ("고양이를", "고양이 사료", True),
    ("책이", "이 책을 읽었다", True),
    ("책이", "좋은 책입니다", True),
    ("책이", "정책을 책상에서 읽었다", False),
    ("나이", "나는 간다", False),
    ("회의", "3회 반복", False),
    ("휴가를?", "휴가는 며칠인가요", True),
    ("회사에서는 API를 15일은", "회사 API 15일", True),
    ("연차", unicodedata.normalize("NFD", "연차는 며칠"), True),
    (unicodedata.normalize("NFD", "연차는"), "연차가 남았다", True),
    ("하", unicodedata.normalize("NFD", "한국"), False),
    ("연차", json.dumps({"q": "연차"}), True),
    ("연차 😀", "cut off: " + json.dumps({"q": "연차 😀"})[:-1], True),
    ("école", "ÉCOLE normale", True),
    ("ecole", unicodedata.normalize("NFD", "École"), True),
    ("strasse", "Straße", True),
    ("привет", "ПРИВЕТ", True),
    ("istanbul", "İstanbul", True),
    ("api 15", "ＡＰＩ１５", True),
    ("ＡＰＩ？", "the api", True),
    ("ガイド", "ｶﾞｲﾄﾞ", True),
    ("カイ", "ガイド", False),
    ("人民", "⼈⺠ ⼈民", True),
    ("年假，幾天？", "請問年假有幾天", True),
    ("年假,几天", "请问年假有几天", True),
    ("「年假幾天」", "年假有幾天", False),
    ("「年假，幾天」", "年假、幾天。", True),
    ("don't", "Don’t", True),
    ('"paid leave"', "Paid\n  **leave** accrues", True),
    ("“paid leave”", "leave is paid", False),
    ('"paid leave', "leave is paid", True),
    ('"paid leave"', ["paid", "leave"], False),
    ("C:\\temp", "in c:\\temp\\a", True),
    ("100%", "1000", False),
    ("a_b", "a-b", False),
    ("?", "Why?", True),
    ("?", "Because", False),
    ("iVBOR", "see data:image/png;base64,iVBORw0KGgoAAAANSUhEUg==", False),
]


@pytest.mark.parametrize(("search", "value", "is_found"), CASES)
def test_a_search_finds_what_a_person_reads(search, value, is_found):
    assert Query.parse(search).matches(value) is is_found


@pytest.mark.parametrize("padding", ["", "x " * 600], ids=["in the row", "in blobs"])
def test_the_store_finds_the_same(any_store, padding):
    inputs = [{"given": value, "more": padding + "~" * n} for n, (_, value, _) in enumerate(CASES)]
    dataset = gw.Dataset.changed(
        open_store(), "all", lambda x: x.put([Example(each) for each in inputs])
    )
    revisions = [each.revision for each in dataset]
    for search, _, _ in CASES:
        wanted = ExampleFilter(tuple(search_words(search)))
        found, _ = example_page(dataset.store, dataset.record, wanted, 0, len(CASES))
        matches = map(Query.parse(search).matches, inputs)
        assert list(found) == [r for r, match in zip(revisions, matches, strict=True) if match]


@pytest.mark.parametrize("most_bytes", [10**9, 1000], ids=["kept", "too long to keep"])
def test_an_experiments_texts_in_memory_give_the_same(any_store, monkeypatch, most_bytes):
    monkeypatch.setattr(kept_texts, "MOST_BYTES", most_bytes)
    values = [{"given": value, "more": x} for _, value, _ in CASES for x in ("", "x " * 600)]
    cases = [{"inputs": {"n": "~" * n}} for n in range(len(values))]
    ran = gw.evaluate(lambda inputs: values[len(inputs["n"])], cases, [], progress=False)
    prepare_search(ran.store, ran.record)
    plan = ran.results().plan[0]
    for word in {word for search, _, _ in CASES for word in search_words(search)}:
        expected = {r for r, x in zip(plan, values, strict=True) if Query((word,)).matches(x)}
        assert set(find_word(ran.store, ran.record, word).revisions.tolist()) == expected, word


@pytest.mark.parametrize(
    ("search", "text", "marked"),
    [
        ("ecole", unicodedata.normalize("NFD", "l’École!"), ["École"]),
        ("책이", unicodedata.normalize("NFD", "정책을 책을 책이"), ["책", "책이"]),
        ("ss api", "ﬁ ß ＡＰＩ", ["ß", "ＡＰＩ"]),
        ("연", '"\\uc5f0\\ucc28"', ["\\uc5f0"]),
        ("abc bcd", "abcd", ["abcd"]),
    ],
)
def test_places_are_in_the_text_as_it_is_written(search, text, marked):
    found = [text[start:end] for start, end in Query.parse(search).places(text)]
    assert [unicodedata.normalize("NFC", each) for each in found] == marked


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(max_size=12), st.text('aÉé책이을휴가年ｶﾞß?“”" ', min_size=1, max_size=12))
def test_a_text_is_found_by_itself_and_any_search_is_safe(anything, text):
    assert Query.parse(text).matches(unicodedata.normalize("NFD", text))
    assert all(0 <= a < b <= len(anything) for a, b in Query.parse(anything).places(anything))


def test_ids_are_read_from_what_is_pasted():
    digits, span = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
    dashed = "4BF92F35-77B3-4DA6-A3CE-929D0E0E4736"
    forms = dashed, f"0x{digits}", f"00-{digits}-{span}-01", "S/kvNXezTaajzpKdDg5HNg=="
    for form in (*forms, f"http://localhost/r/{dashed}?a=1", f"/?q=%22{digits}%22"):
        assert ids_in(form) == [digits]
    assert ids_in(span) == [span]
    assert ids_in("decade") == []
