"""Values are stored once and read back whole, and their blobs go when nothing needs them."""

import base64
import json
import random
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

import gradewell as gw
from gradewell.records.filter import AllOf, Compare, Mentions, Not, Related, SpanFilter
from gradewell.records.ids import new_id
from gradewell.records.search import term_of
from gradewell.records.span_update import Attachment, SpanUpdate
from gradewell.records.values import dumps
from gradewell.store.attachments import links_of_spans, read_attachment
from gradewell.store.blobs.bundles import blobs_in
from gradewell.store.blobs.garbage import reclaim_space
from gradewell.store.blobs.reading import BlobReader
from gradewell.store.blobs.references import MARKER
from gradewell.store.blobs.search import CellSearch
from gradewell.store.blobs.writing import BlobWriter, OwnerKind
from gradewell.store.database import open_store, store_in_memory
from gradewell.store.datasets.history import erase_examples
from gradewell.store.experiments.search import find_word
from gradewell.store.schema import blobs, bundles, examples
from gradewell.store.traces.search import find_spans
from gradewell.store.traces.spans import read_spans
from gradewell.workspace.projects.ingest import ingest

OWNER = OwnerKind.TRACE, "trace"
LOOKS_LIKE_A_REFERENCE = f"{MARKER}j{'a' * 24}"


def prose(seed, size):
    letters = 'abcdefghijklmnopqrstuvwxyz    ,\n"환불退款'
    return "".join(random.Random(seed).choices(letters, k=size))


def image(seed, size=30_000):
    data = base64.b64encode(random.Random(seed).randbytes(size)).decode()
    return f"data:image/png;base64,{data}"


def stored_bytes(store):
    with store.read() as connection:
        return connection.scalar(select(func.sum(func.length(bundles.c.content)))) or 0


def written(store, values):
    writer = BlobWriter()
    cells = [writer.pack(OWNER, value) for value in values]
    with store.write(exclusive=True) as connection:
        writer.write(connection)
    return cells


def read(store, cells):
    with store.read() as connection:
        return list(map(BlobReader(connection).unpack, cells))


def send(store, start=1.0, project_name="shop", **fields):
    fields.setdefault("id", new_id())
    ingest(store, [SpanUpdate(project_name=project_name, start=start, end=start + 1, **fields)])
    return fields["id"]


TEXTS = st.one_of(
    st.text(),
    st.sampled_from([MARKER, LOOKS_LIKE_A_REFERENCE, dumps([LOOKS_LIKE_A_REFERENCE])]),
    st.builds(prose, st.integers(0, 3), st.sampled_from([200, 1023, 1024, 20_000])),
    st.builds("{}{}{}".format, st.text(), st.builds(image, st.integers(0, 1)), st.text()),
)
NUMBERS = st.integers(-(2**63), 2**64 - 1) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.text() | st.just(LOOKS_LIKE_A_REFERENCE), inner, max_size=4)
        | st.builds(lambda item: [item, *range(300), item], inner)
    ),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def memory():
    return store_in_memory()


@given(st.lists(VALUES, min_size=1, max_size=3))
def test_what_is_read_equals_what_was_written(memory, values):
    values = [*values, values]
    # As JSON, so that the order of keys counts, and 1 is not 1.0 or true.
    assert dumps(read(memory, written(memory, values))) == dumps(values)


@given(st.dictionaries(st.text(), VALUES, max_size=3))
def test_metadata_reads_back_too(memory, fields):
    writer = BlobWriter()
    cell = writer.pack_metadata(OWNER, fields)
    with memory.write() as connection:
        writer.write(connection)
    assert json.loads(cell).keys() == fields.keys()
    assert read(memory, [cell]) == [fields]


@given(VALUES, st.integers(0, 40_000), st.sampled_from(["Needle_1", "바늘", 'a"b\\needle']))
def test_search_finds_a_word_wherever_it_is(memory, other, place, word):
    text = prose(place, 40_000)
    cells = written(memory, [[other, text[:place] + word + text[place:]], [text]])
    with memory.read() as connection:
        assert CellSearch(connection, term_of(word.upper())).among(cells) == {cells[0]}


def test_very_deep_and_very_long_values(memory):
    deep = prose(0, 2000)
    for _ in range(240):
        deep = {"next": deep, "padding": "x" * 300}
    rows = [{"id": n, "text": f"row {n}"} for n in range(60_000)]
    values = [deep, rows, prose(1, 1_500_000)]
    assert read(memory, written(memory, values)) == values


SHAPES = {
    "objects": lambda messages: {"messages": messages},
    "a JSON string": lambda messages: {"input": json.dumps(messages, ensure_ascii=False)},
    "a repr": lambda messages: {"input": repr(messages)},
    "one prompt": lambda messages: {"prompt": "\n".join(each["content"] for each in messages)},
    "flat attributes": lambda messages: {
        f"messages.{n}.{name}": item
        for n, each in enumerate(messages)
        for name, item in each.items()
    },
    "a sliding window": lambda messages: {"input": repr(messages[-6:])},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_growing_history_takes_less_than_its_distinct_content(shape):
    store = store_in_memory()
    texts = [image(0, 100_000), *(prose(n, 20_000) for n in range(12))]
    history = [{"role": "user", "content": text} for text in texts]
    values = [SHAPES[shape](history[: n + 1]) for n in range(len(history))]
    cells = [cell for value in values for cell in written(store, [value])]
    assert read(store, cells) == values
    assert stored_bytes(store) < len("".join(texts).encode())


def test_a_long_chat_of_short_messages_grows_in_proportion():
    def stored(turns):
        store = store_in_memory()
        chat = [{"role": "user", "content": prose(n, 100)} for n in range(turns)]
        written(store, [chat[:n] for n in range(0, turns, 2)])
        return stored_bytes(store)

    assert stored(800) < 5 * stored(200)


@gw.trace
def echo(messages):
    return messages


def agent(inputs):
    messages = [{"role": "user", "content": inputs["picture"]}]
    for step in range(3):
        messages = echo([*messages, {"role": "tool", "content": prose(step, 3000) + " Parcel"}])
    return {"messages": messages}


def test_an_image_is_stored_once_until_its_last_user_is_deleted(any_store):
    store, picture = open_store(), image(0, 300_000)

    def on_disk():
        return sum(file.stat().st_size for file in store.folder.glob("store.db*"))

    store.give_back_space()
    when_empty = on_disk()
    dataset = gw.Dataset.save([{"inputs": {"picture": picture}}], name="pictures")
    first, second = (gw.evaluate(agent, dataset, [], num_repetitions=2) for _ in range(2))
    assert 300_000 < stored_bytes(store) < 320_000
    hits = find_word(store, second.record, "parcel")
    assert hits.repetitions.tolist() == [0, 1]

    first.delete()
    one, other = second.stream(with_spans=True)
    assert one.inputs == {"picture": picture}
    assert one.outputs == other.outputs == agent(one.inputs)
    assert [len(span.inputs["messages"]) for span in one.spans[1:]] == [2, 3, 4]
    assert one.outputs["messages"] is not other.outputs["messages"]

    second.delete()
    assert 300_000 < stored_bytes(store) < 303_000
    dataset.delete()
    assert stored_bytes(store) == 0
    if store.is_sqlite:
        assert on_disk() < when_empty + 100_000


def test_an_erased_example_leaves_no_blob():
    store = open_store()
    gw.Dataset.save([{"inputs": {"letter": prose(0, 5000)}}], name="letters")
    with store.write(exclusive=True) as connection:
        erase_examples(connection, connection.scalars(select(examples.c.uuid)).all())
    assert stored_bytes(store) == 0


def test_pruning_keeps_what_newer_traces_share(any_store):
    store, shared, now = open_store(), prose(0, 5000), time.time()
    file = Attachment("scan", "image/png", random.Random(0).randbytes(20_000))
    send(store, now - 9e6, inputs={"a": shared, "b": prose(1, 5000)}, attachments=(file,))
    before = stored_bytes(store)
    new = send(store, now, inputs={"a": shared}, attachments=(file,))
    assert stored_bytes(store) == before

    gw.Project.load("shop").prune("30d")
    assert stored_bytes(store) < before - 2000
    with store.read() as connection:
        assert read_spans(connection, [new])[new].span.inputs == {"a": shared}
        link, _ = links_of_spans(connection, [new])[new]["scan"]
    assert read_attachment(store, link) == file
    gw.Project.load("shop").delete()
    assert stored_bytes(store) == 0


def test_a_shared_blob_outlives_its_first_owner_and_the_rest_of_its_bundle_does_not():
    store, shared = open_store(), prose(0, 5000)
    send(store, project_name="first", inputs={"a": shared, "b": f"{prose(1, 5000)} private"})
    ids = [send(store, project_name=name, inputs={"a": shared}) for name in ("second", "third")]
    for name in ("first", "third"):
        gw.Project.load(name).delete()
        with store.read() as connection:
            assert read_spans(connection, ids)[ids[0]].span.inputs == {"a": shared}
            [bundle] = connection.scalars(select(bundles.c.content))
        assert list(blobs_in(bundle)) == [shared.encode()]


def test_a_span_that_came_before_its_root_keeps_its_blobs():
    store, alias, root, text = open_store(), new_id(), new_id(), prose(0, 5000)
    child = send(store, trace_id=alias, parent_id=root, inputs={"text": text})
    send(store, id=root, trace_id=alias)
    reclaim_space(store)
    with store.read() as connection:
        span = read_spans(connection, [child])[child].span
    assert (span.trace_id, span.inputs) == (root, {"text": text})


def test_deleting_beside_a_writer_of_the_same_content_loses_nothing(any_store):
    store, kept = open_store(), {}

    def write():
        for n in range(12):
            barrier.wait()
            kept[send(store, inputs={"text": prose(n, 3000)})] = prose(n, 3000)

    barrier, writer = threading.Barrier(2, timeout=60), threading.Thread(target=write)
    writer.start()
    for n in range(12):
        send(store, project_name="scratch", inputs={"text": prose(n, 3000)})
        scratch = gw.Project.load("scratch")
        barrier.wait()
        scratch.delete()
    writer.join()
    with store.read() as connection:
        found = read_spans(connection, kept)
    assert len(kept) == 12
    assert {key: each.span.inputs["text"] for key, each in found.items()} == kept


def test_filters_see_into_blobs(any_store, monkeypatch):
    monkeypatch.setattr("gradewell.store.traces.search._FIRST_SEARCHED", 0)
    store, prompt, picture = open_store(), prose(9, 2000), image(0)
    ids = [
        send(store, n, inputs={"text": prose(n, 2000) + " Refund" * (n % 3 == 0), "a": picture})
        for n in range(1, 8)
    ]
    bare = send(store, 0.5, metadata={"prompt": prompt})
    child = send(store, 0.6, trace_id=bare, parent_id=bare, outputs={"a": prompt + " refund"})
    pk = gw.Project.load("shop").record.pk

    def spans(condition, limit=10):
        wanted = SpanFilter(project_pks=(pk,), where=(condition,))
        return [each.span.id for each in find_spans(connection, wanted, limit)[0]]

    refund = Mentions("REFUND")
    with store.read() as connection:
        assert spans(refund) == [ids[5], ids[2], child]
        assert spans(refund, limit=1) == [ids[5]]
        assert len(spans(Not(refund))) == 6
        assert spans(Related("root", refund)) == [ids[5], ids[2]]
        assert spans(Related("trace", refund)) == [ids[5], ids[2], child, bare]
        # Neither an image's letters nor a hash's are text.
        assert spans(Mentions(picture[100:110])) == []
        assert spans(Mentions(connection.scalar(select(blobs.c.hash).limit(1)))) == []
        is_prompt = AllOf((Compare("key", "eq", "prompt"), Compare("value", "eq", prompt)))
        assert spans(Related("metadata", is_prompt)) == [bare]


def test_credentials_are_hidden_inside_blobs_and_images_stay_whole():
    key = "sk-proj-4fT9xQ2mB7vL1cZ8nR5wK3yH"
    picture = image(0)[:5000] + "/AIza4fT9xQ2mB7vL1cZ8nR5wK3yH4fT9xQ2mB7v/" + image(1)[22:]

    def leaky(inputs):
        message = {"role": "tool", "content": f"{prose(0, 20_000)} {key} {prose(1, 20_000)}"}
        return {"messages": echo(echo([message])), "picture": picture}

    experiment = gw.evaluate(leaky, [{"inputs": {"question": "?"}}], [])
    [trial] = experiment.stream(with_spans=True)
    assert trial.outputs["picture"] == picture
    assert dumps([[span.inputs, span.outputs] for span in trial.spans]).count("[hidden]") == 5
    with open_store().read() as connection:
        cells = [dumps(f"{MARKER}s{each}") for each in connection.scalars(select(blobs.c.hash))]
        assert CellSearch(connection, term_of("[hidden]")).among(cells)
        assert not CellSearch(connection, term_of(key[:14])).among(cells)
