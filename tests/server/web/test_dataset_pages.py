"""Datasets on the pages: nothing that a person typed or decided is lost without a word."""

import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import httpx
import pytest
from support.pages import Reader, dataset_path, words_of

import gradewell as gw
from gradewell.store.keys import create_key

SCRIPT = {"x-gradewell-script": "1"}


def drafts(size=3):
    rows = [
        {
            "inputs": {"q": f"q{n}"},
            "outputs": {"a": f"a{n}"},
            "metadata": {"status": "model-written"},
        }
        for n in range(size)
    ]
    return gw.Dataset.save(rows, name="golden")


def held(name="golden"):
    return {x.inputs["q"]: x for x in gw.Dataset.load(name)}


def hidden_fields(html):
    found = re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', html)
    return {name: unescape(value) for name, value in found}


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("decide", {"remove": 1}),
        ("decide", {"accept": 1}),
        ("decide?version=1", {"accept": "all"}),
        ("decide", {"action": "reject", "ticked": [1, 2]}),
        ("decide", {"action": "add_splits", "splits": "dev", "scope": "all", "version": 1}),
        ("examples/1", {"splits": "dev"}),
        ("examples/1", {"outputs.0": "mine"}),
        ("examples/1", {"accept": 1}),
        ("delete", {"newest": 1}),
        ("restore", {"version": 1, "newest": 1}),
    ],
)
def test_a_stale_change_is_refused_until_the_person_has_seen_the_newer_one(
    reader, monkeypatch, path, form
):
    dataset, address = drafts(), f"{dataset_path()}/{path}"
    monkeypatch.setenv("GRADEWELL_AUTHOR", "민지")
    dataset.edit("q0", outputs={"a": "theirs"}, splits="test")

    refused = reader.post(address, data=form, headers=SCRIPT)
    assert refused.status_code == 409 and "by 민지" in words_of(refused.text)
    assert "<del>a0</del><ins>theirs</ins>" in refused.text
    assert gw.Dataset.load("golden").version == 2

    dataset.edit("q0", outputs={"a": "later"})
    assert reader.post(address, data=form | {"seen": 2}).status_code == 409
    reader.post(address, data=form | {"seen": 3}).raise_for_status()
    assert [each.version for each in gw.Dataset.all()] == ([] if path == "delete" else [4])


def test_of_simultaneous_edits_of_one_field_exactly_one_is_stored(any_store, server):
    drafts()
    path = f"{dataset_path()}/examples/1"

    def edit(text):
        with Reader(server.url, **SCRIPT) as client:
            return client.post(path, data={"outputs.0": text}).status_code

    with ThreadPoolExecutor(4) as pool:
        statuses = dict(zip("wxyz", pool.map(edit, "wxyz"), strict=True))
    assert sorted(statuses.values()) == [200, 409, 409, 409]
    assert statuses[held()["q0"].outputs["a"]] == 200


def test_an_edit_is_stored_with_its_acceptance_and_can_bring_back_a_removed_example(reader):
    dataset, own = drafts(), dataset_path()
    reader.post(f"{own}/examples/1", data={"outputs.0": "better", "accept": 1})
    assert (held()["q0"].outputs, held()["q0"].metadata) == (
        {"a": "better"},
        {"status": "accepted"},
    )

    dataset.remove("q1").edit("q2", inputs={"q": "another question"})
    for revision in (2, 3):
        refused = reader.post(f"{own}/examples/{revision}", data={"outputs.0": "my text"})
        assert refused.status_code == 409 and "my text</textarea>" in refused.text
    reader.post(f"{own}/examples/2", data={"outputs.0": "my text", "seen": dataset.version})
    assert held()["q1"].outputs == {"a": "my text"}
    assert reader.post(f"{own}/examples/new", data={"inputs.0": "q1"}).status_code == 409


def test_bulk_actions_take_the_ticks_or_all_that_match(any_store, reader):
    drafts(60)
    own = dataset_path()

    def act(action, **form):
        return words_of(reader.post(f"{own}/decide", data={"action": action, **form}).text)

    assert "Select at least one" in act("remove")
    assert "60 examples changed" in act("add_splits", splits="dev, 평가", scope="all")
    assert "11 examples changed" in act("drop_splits", splits="dev", scope="all", q="q1")
    act("accept", scope="all", split="dev")
    assert "11 examples removed" in act("reject", scope="all")
    assert {x.splits for x in held().values()} == {("dev", "평가")}
    assert "Delete the dataset instead" in act("remove", scope="all")

    ticked = [held()[name].revision for name in ("q0", "q59")]
    gw.Dataset.save([{"inputs": {"q": "q0"}, "outputs": {"a": "kept"}}], name="hard")
    assert "1 question was there already" in act("copy", ticked=ticked, copy_to="hard")
    assert [x.outputs["a"] for x in held("hard").values()] == ["kept", "a59"]
    assert "no such example" in act("remove", ticked=held("hard")["q0"].revision)
    asked = {"scope": "ticked", "ticked": ticked, "format": "jsonl"}
    lines = reader.get(f"{own}/download", params=asked).text.splitlines()
    assert len(lines) == 2 and "q59" in lines[1]


def test_a_corrected_file_changes_its_examples_and_stores_only_what_was_previewed(reader):
    rows = [{"question": "연차는?", "answer": "15일"}, {"question": "Pay?", "answer": "25th"}]
    dataset = gw.Dataset.save(rows, name="golden").edit("연차는?", splits="test")
    corrected = "질문,정답\n연차는?,16일\n年假？,五天\n"

    def send(text=corrected, **form):
        form = {"dataset_name": "golden", **form}
        return reader.post(
            "/datasets/new", data=form, files={"file": ("a.csv", text)}, headers=SCRIPT
        )

    preview = send().text
    assert "1 added 1 changed 0 removed" in words_of(preview)
    assert "1 added 1 changed 1 removed" in words_of(preview)
    assert 'value="replace" checked' in send(mode="replace").text
    save = hidden_fields(preview) | {"action": "save"}
    assert send(corrected + "More?,Yes\n", **save).status_code == 409
    assert send(**save | {"dataset_name": "another"}).status_code == 409

    dataset.edit("Pay?", outputs={"answer": "26th"})
    moved_on = send(**save)
    assert moved_on.status_code == 409 and "<ins>26th</ins>" in moved_on.text
    assert [each.version for each in gw.Dataset.all()] == [3]
    send(**hidden_fields(moved_on.text), action="save").raise_for_status()
    assert [(x.outputs, x.splits) for x in gw.Dataset.load("golden")] == [
        ({"answer": "16일"}, ("test",)),
        ({"answer": "26th"}, ()),
        ({"answer": "五天"}, ()),
    ]


def test_any_two_versions_differ_word_by_word_on_as_many_pages_as_it_takes(any_store, reader):
    def save(days, size):
        answers = [f"연차는 {days}일 입니다. 年假是{'五六'[days % 2]}天" for _ in range(size)]
        rows = [{"question": f"q{n}", "answer": text} for n, text in enumerate(answers)]
        return gw.Dataset.save(rows, name="golden")

    for days, size in ((14, 60), (20, 61), (15, 62)):
        dataset = save(days, size)
    history = f"{dataset_path()}/history"
    pages = [reader.get(history, params={"against": 1, "page": n}).text for n in (1, 2)]
    for change in (
        "연차는 <del>14일</del><ins>15일</ins> 입니다",
        "是<del>五</del><ins>六</ins>天",
    ):
        assert [page.count(change) for page in pages] == [50, 10]
    assert "Added 2 Changed 60" in words_of(pages[0])
    assert "Changed 60 Removed 2" in reader.text(history, against=3, version=1)

    reader.post(f"{dataset_path()}/restore", data={"version": 1, "newest": dataset.version})
    assert "restored from version 1" in reader.text(history)
    assert "There is no difference" in reader.text(history, against=1)


def test_a_rename_keeps_a_colleagues_description_and_open_objects_follow_it(reader):
    dataset, own = drafts(), dataset_path()
    form = hidden_fields(reader.get(own).text) | {"dataset_name": "golden", "description": ""}
    dataset.describe("Theirs")
    assert reader.post(f"{own}/rename", data=form | {"description": "Mine"}).status_code == 409
    assert reader.post(f"{own}/rename", data=form | {"dataset_name": "a.csv"}).status_code == 400
    reader.post(f"{own}/rename", data=form | {"dataset_name": "인사"}).raise_for_status()
    dataset.remove("q0")
    assert [(x.name, x.description, x.size) for x in gw.Dataset.all()] == [("인사", "Theirs", 2)]


def test_a_version_names_its_author_from_a_command_the_sdk_a_key_and_the_pages(server, monkeypatch):
    monkeypatch.setenv("GRADEWELL_AUTHOR", "ci")
    dataset, own = drafts(), dataset_path()

    def add(question, **headers):
        body = {"dataset_id": own.rpartition("/")[2], "inputs": {"q": question}}
        httpx.post(f"{server.url}/examples", json=body, headers=headers, trust_env=False)

    add("no key")
    key = {"x-api-key": create_key(server.store, "team", can_write=True)}
    add("key", **key)
    with Reader(server.url, **key, cookie="gradewell_name=Kim") as client:
        client.post(f"{own}/decide", data={"accept": 1})
    assert [each.author for each in dataset.versions()] == ["ci", "SDK", "team", "Kim (team)"]
