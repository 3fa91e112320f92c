"""Datasets, examples, versions and splits through the SDK."""

from datetime import UTC, datetime
from uuid import uuid4

import pytest
from langsmith import AsyncClient, Client
from langsmith.schemas import AttachmentsOperations
from langsmith.utils import LangSmithConflictError, LangSmithError, LangSmithNotFoundError
from support.sdk import QUESTIONS

import gradewell as gw

PICTURE = b"\x89PNG\r\n--\r\n\xff\x00"


def questions(client, dataset, **options):
    return [e.inputs["question"] for e in client.list_examples(dataset_id=dataset.id, **options)]


@pytest.mark.parametrize("base", ["", "/api", "/api/v1"])
def test_every_base_path(server, client, base):
    own = Client(api_url=server.url + base, auto_batch_tracing=False)
    assert not own.has_dataset(dataset_name="a")
    dataset = own.create_dataset("ab", metadata={"team": {"name": "qa", "size": 3}})
    assert not own.has_dataset(dataset_name="a")
    example = own.create_example(
        {"q": 1}, dataset_id=dataset.id, attachments={"p": ("image/png", PICTURE)}
    )
    assert (example.outputs, example.metadata) == (None, {"dataset_split": ["base"]})
    assert own.read_example(example.id).attachments["p"]["reader"].read() == PICTURE
    assert [d.example_count for d in own.list_datasets(metadata={"team": {"size": 3}})] == [1]
    assert list(own.list_datasets(metadata={"team": {"size": 4}})) == []
    with pytest.raises(LangSmithConflictError):
        own.create_dataset("ab")


def test_many_examples_come_back_once_and_in_order(client):
    dataset, asked = client.create_dataset("many"), [f"q{n}" for n in range(450)]
    examples = [{"inputs": {"question": q}, "outputs": {"a": q}} for q in asked]
    assert client.create_examples(dataset_id=dataset.id, examples=examples)["count"] == 450
    assert questions(client, dataset) == asked
    assert [each.inputs["question"] for each in gw.Dataset.load("many")] == asked


def test_versions(client, golden):
    first, second, third = client.list_examples(dataset_id=golden.id)
    client.update_dataset_tag(dataset_id=golden.id, as_of=first.modified_at, tag="git:branch:a/b")
    client.update_example(first.id, inputs={"question": "Changed"})
    client.delete_example(second.id)
    long_ago = datetime(2001, 1, 1, tzinfo=UTC)
    added = client.create_example({"question": "New"}, dataset_id=golden.id, created_at=long_ago)
    assert (added.created_at, added.modified_at > first.modified_at) == (long_ago, True)

    times = [each.as_of for each in client.list_dataset_versions(dataset_id=golden.id)]
    assert len(set(times)) == 4
    assert times == sorted(times, reverse=True)
    assert questions(client, golden) == ["Changed", third.inputs["question"], "New"]
    assert questions(client, golden, as_of=first.modified_at) == list(QUESTIONS)
    assert questions(client, golden, as_of="git:branch:a/b") == list(QUESTIONS)
    assert questions(client, golden, as_of=long_ago) == []
    assert client.read_example(second.id, as_of=first.modified_at).inputs == second.inputs
    changed = client.read_example(first.id)
    assert (changed.outputs, changed.created_at) == (first.outputs, first.created_at)
    assert client.read_dataset_version(dataset_id=golden.id, as_of=times[1]).as_of == times[1]
    diff = client.diff_dataset_versions(golden.id, from_version=times[-1], to_version="latest")
    assert diff.examples_added == [added.id]
    assert (diff.examples_modified, diff.examples_removed) == ([first.id], [second.id])
    for missing in (
        lambda: client.read_example(second.id),
        lambda: questions(client, golden, as_of="x"),
    ):
        with pytest.raises(LangSmithNotFoundError):
            missing()

    client.delete_examples([second.id, third.id], hard_delete=True)
    assert questions(client, golden, as_of=first.modified_at) == [first.inputs["question"]]
    stored = gw.Dataset.load(golden.name)
    assert [each.size for each in stored.versions()] == [1, 1, 1, 2, 2]


def test_an_update_with_the_same_values_counts_as_a_change(client, golden):
    first, *_ = client.list_examples(dataset_id=golden.id)
    client.update_example(first.id, inputs=first.inputs)
    diff = client.diff_dataset_versions(
        golden.id, from_version=first.modified_at, to_version="latest"
    )
    assert (diff.examples_added, diff.examples_modified) == ([], [first.id])


def test_a_test_run_makes_one_version(client, golden):
    def start(name):
        runner = {"__ls_runner": "pytest"}
        return client.create_project(name, reference_dataset_id=golden.id, metadata=runner)

    def add(question):
        return client.create_example({"question": question}, dataset_id=golden.id)

    def sizes():
        return [each.size for each in gw.Dataset.load(golden.name).versions()]

    before, run = list(QUESTIONS), start("first")
    a = add("a")
    assert questions(client, golden) == [*before, "a"]
    client.update_example(a.id, inputs={"question": "A"})
    assert questions(client, golden) == [*before, "A"]
    add("b")
    assert sizes() == [3, 5]
    assert questions(client, golden, as_of=a.modified_at) == [*before, "A", "b"]

    # A version that is tagged, or that someone else made, is left as it is.
    gw.Dataset.load(golden.name).tag("reviewed")
    add("c")
    gw.Dataset.load(golden.name).add([{"question": "by hand"}])
    add("d")
    assert sizes() == [3, 5, 6, 7, 8]

    client.update_project(run.id, metadata={"__ls_runner": "pytest"})
    add("after the run")
    start("second")
    client.update_example(a.id, inputs={"question": "A"})
    assert sizes() == [3, 5, 6, 7, 8, 9]


def test_an_example_keeps_its_uuid_and_files_through_the_library(client, golden):
    files = {"p": ("image/png", PICTURE)}
    made = client.create_example({"question": "Scan?"}, dataset_id=golden.id, attachments=files)
    ours = gw.Dataset.load(golden.name).add([{"question": "Ours?"}])
    ids = [each.id for each in client.list_examples(dataset_id=golden.id)]
    ours.edit("Scan?", outputs={"answer": "A receipt"}).export("all.jsonl")
    ours.remove("Scan?", "Ours?")
    gw.Dataset.save("all.jsonl", name=golden.name)
    assert [each.id for each in client.list_examples(dataset_id=golden.id)] == ids
    now = client.read_example(made.id)
    assert (now.outputs, now.attachments["p"]["reader"].read()) == (
        {"answer": "A receipt"},
        PICTURE,
    )

    gw.Dataset.save("all.jsonl", name="copy")
    assert not {each.id for each in client.list_examples(dataset_name="copy")} & set(ids)


def test_a_new_order_shows_at_once(client, golden):
    assert questions(client, golden) == list(QUESTIONS)
    reordered = list(gw.Dataset.load(golden.name))[::-1]
    assert gw.Dataset.save(reordered, name=golden.name).version == 1
    assert questions(client, golden) == list(QUESTIONS)[::-1]


def test_versions_differ_while_the_clock_stands(client, golden, monkeypatch):
    monkeypatch.setattr("gradewell.store.datasets.versions.time.time_ns", lambda: 10**18)
    made = [client.create_example({"question": n}, dataset_id=golden.id) for n in range(3)]
    assert [len(questions(client, golden, as_of=each.modified_at)) for each in made] == [4, 5, 6]


def test_splits_and_filters(client, golden):
    first, second, _ = client.list_examples(dataset_id=golden.id)
    client.update_example(first.id, split="test")
    client.update_example(first.id, metadata={"hard": True})
    client.update_dataset_splits(dataset_id=golden.id, split_name="test", example_ids=[second.id])
    assert client.list_dataset_splits(dataset_id=golden.id) == ["base", "test"]
    asked = list(QUESTIONS)
    assert questions(client, golden, splits=["test"]) == asked[:2]
    assert questions(client, golden, splits=["base"]) == asked[1:]
    assert questions(client, golden, metadata={"source": "doc 2"}) == asked[2:]
    either = 'or(exists(metadata, "hard"), not(has("metadata", \'{"dataset_split": ["test"]}\')))'
    assert questions(client, golden, filter=either) == [asked[0], asked[2]]
    assert next(iter(gw.Dataset.load("golden"))).splits == ("test",)
    [bare] = client.list_examples(
        example_ids=[first.id], select=["metadata"], exclude_default_fields=True
    )
    assert (bare.inputs, bare.metadata["hard"]) == (None, True)
    [whole] = client.list_examples(example_ids=[first.id], exclude_default_fields=True)
    assert whole.inputs == first.inputs
    assert list(client.list_examples(example_ids=[first.id], splits=["base"])) == []
    with pytest.raises(LangSmithError, match="does not support"):
        questions(client, golden, filter='eq(name, "x")')


def test_attachments_are_kept_renamed_or_dropped(client, golden):
    files = {name: ("text/plain", name.encode()) for name in ("a", "b.txt", "c")}
    made = client.create_example({"q": 1}, dataset_id=golden.id, attachments=files)
    operations = AttachmentsOperations(retain=["a"], rename={"b.txt": "사진"})
    client.update_example(made.id, attachments_operations=operations, attachments={"d": files["c"]})
    client.update_example(made.id, outputs={"a": 2})
    [now] = client.list_examples(example_ids=[made.id], include_attachments=True)
    held = {name: each["reader"].read() for name, each in now.attachments.items()}
    assert held == {"a": b"a", "사진": b"b.txt", "d": b"c"}
    assert set(client.read_example(made.id, as_of=made.modified_at).attachments) == set(files)


def test_a_bad_request_stores_nothing(client, golden):
    schema = {"type": "object", "required": ["question"]}
    strict = client.create_dataset("strict", inputs_schema=schema)
    [taken, *_] = client.list_examples(dataset_id=golden.id)
    good = {"inputs": {"question": "?"}}
    with pytest.raises(LangSmithError, match=r"schema.*question"):
        client.create_examples(dataset_id=strict.id, examples=[good, {"inputs": {"q": "?"}}])
    with pytest.raises(LangSmithConflictError):
        client.create_examples(dataset_id=strict.id, examples=[good, good | {"id": taken.id}])
    with pytest.raises(LangSmithConflictError):
        client.update_example(taken.id, inputs=good["inputs"], dataset_id=strict.id)
    with pytest.raises(LangSmithNotFoundError):
        client.create_examples(dataset_id=uuid4(), examples=[good])
    assert questions(client, strict) == []
    with pytest.raises(gw.BadInput, match="no examples"):
        gw.evaluate(lambda inputs: inputs, data="strict", progress=False)


def test_a_run_becomes_an_example(client, golden):
    run_id = uuid4()
    client.create_run("agent", {"question": "Hi"}, "chain", id=run_id, outputs={"answer": "Hello"})
    made = client.create_example(dataset_id=golden.id, source_run_id=run_id, use_source_run_io=True)
    assert (made.inputs, made.outputs) == ({"question": "Hi"}, {"answer": "Hello"})
    assert made.source_run_id == run_id


async def test_the_json_routes(server, client, golden):
    made = await AsyncClient().create_example({"question": "Async"}, dataset_id=golden.id)
    older = Client(info={"version": "0.1"}, auto_batch_tracing=False)
    older.create_examples(dataset_id=golden.id, examples=[{"inputs": {"question": "Bulk"}}])
    older.update_example(made.id, inputs={"question": "One"})
    older.update_examples(dataset_id=golden.id, updates=[{"id": made.id, "split": ["x"]}])
    assert questions(client, golden)[3:] == ["One", "Bulk"]
    assert questions(client, golden, splits=["x"]) == ["One"]
