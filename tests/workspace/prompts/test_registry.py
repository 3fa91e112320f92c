"""Saving, loading and filling in prompts."""

import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradewell as gw
from gradewell.records.errors import Conflict, NotFound
from gradewell.records.template import Template, Variable, text_of_pieces
from gradewell.store.database import open_store
from gradewell.store.prompts.catalog import delete_prompt, find_prompt
from gradewell.store.prompts.labels import label_history, remove_label
from gradewell.store.prompts.versions import add_version


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADEWELL_PROMPT_CACHE", str(tmp_path / "cache"))


def test_versions_stay_and_labels_move(any_store):
    first = gw.Prompt.save("support", "One {q}", labels="production", author="min")
    assert gw.Prompt.save("support", "One {q}").version == 1
    second = gw.Prompt.save("support", "Two {q}")
    held = gw.Prompt.load("support@production")
    second.label("production", author="li")

    assert held.format(q="?") == "One ?"
    assert gw.Prompt.load("support@production").format(q="?") == "Two ?"
    named = ["support", "support@latest", "support@1", f"support@{first.record.hash[:8]}"]
    assert [gw.Prompt.load(each).version for each in named] == [2, 2, 1, 1]
    assert gw.Prompt.save("support", "One {q}").version == 3

    store = open_store()
    remove_label(store, "support", "production", "kim")
    prompt = find_prompt(store, "support")
    moves = [(each.number, each.author) for each in label_history(store, prompt)]
    assert (prompt.labels, moves) == ({}, [(None, "kim"), (2, "li"), (1, "min")])
    with pytest.raises(Conflict, match="newer version, 3"):
        add_version(store, "support", Template.of("Four"), author="", parent="2")
    delete_prompt(store, "support")
    assert gw.Prompt.save("support", "Again").version == 1
    with pytest.raises(NotFound, match="not in this store"):
        first.label("production")


def test_saves_at_once_each_get_a_number(any_store):
    store = open_store()
    with ThreadPoolExecutor(4) as pool:
        saved = pool.map(lambda n: gw.Prompt.save("p", f"Text {n}", store=store), range(8))
    assert sorted(each.version for each in saved) == list(range(1, 9))


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ('Reply as {"a": {"b": 1}} to {q}', 'Reply as {"a": {"b": 1}} to V'),
        ('{"a": {q}} {} { q } {0} {q.x} {a-b} }{', '{"a": V} {} { q } {0} {q.x} {a-b} }{'),
        ("{{q}} {{{q}}}", "{q} {V}"),
        ("\ufeffOne\r\n{q}\r\n", "One\nV\n"),
        ("{질문}와 {问题}。", "한와 中。"),
        (unicodedata.normalize("NFD", "{질문}"), "한"),
        ("{self} {name}", "S N"),
    ],
)
def test_only_a_name_in_braces_is_a_variable(text, filled):
    gw.Prompt.save("고객 지원", text, labels=["生产"])
    prompt = gw.Prompt.load(unicodedata.normalize("NFD", "고객 지원@生产"))
    assert prompt.format(q="V", 질문="한", 问题="中", self="S", name="N") == filled


_TEXT = st.text("{}ab 질\\\n", max_size=6)


@given(st.lists(_TEXT | st.sampled_from([Variable("a"), Variable("질")]), max_size=6), _TEXT)
def test_any_text_can_be_written_and_values_stay_text(pieces, value):
    expected = "".join(each if isinstance(each, str) else value for each in pieces)
    assert Template(text_of_pieces(pieces)).fill({"a": value, "질": value}, "p") == expected


def test_a_chat_prompt_gives_messages():
    messages = [("system", "Be {tone}."), ("placeholder", "{history}"), ("human", "{q}")]
    prompt, earlier = gw.Prompt.save("chat", messages), {"role": "assistant", "content": "{q}"}
    assert prompt.variables == ("tone", "history", "q")
    assert prompt.format(tone="kind", history=[earlier], q=3) == [
        {"role": "system", "content": "Be kind."},
        earlier,
        {"role": "user", "content": "3"},
    ]
    with pytest.raises(ValueError, match=r"`chat@1` needs a value for `history`, `q`"):
        prompt.format(tone="kind")
    with pytest.raises(ValueError, match="list of messages"):
        prompt.format(tone="kind", history="text", q="")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"name": "a@b"}, "can't be a prompt's name"),
        ({"name": ".."}, "can't be a prompt's name"),
        ({"content": " \n"}, "empty"),
        ({"content": "x" * 1_000_001}, "at most"),
        ({"content": [("robot", "x")]}, "role `robot`"),
        ({"content": [{"role": "user", "content": "x", "name": "n"}]}, "Message 1"),
        ({"labels": ["12"]}, "reads as a version"),
    ],
)
def test_bad_input_saves_nothing(arguments, words):
    with pytest.raises(gw.BadInput, match=words):
        gw.Prompt.save(**{"name": "p", "content": "Text"} | arguments)
    with pytest.raises(NotFound, match="no prompt `p`"):
        gw.Prompt.load("p")
