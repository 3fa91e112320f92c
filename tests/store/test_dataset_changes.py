"""The change set, against a plain dict that takes the same changes."""

from hypothesis import given, settings
from hypothesis import strategies as st

from gradewell.records.example import Example
from gradewell.store.database import store_in_memory
from gradewell.store.datasets.catalog import ensure_dataset
from gradewell.store.datasets.changes import ChangeSet
from gradewell.store.datasets.differences import diff_of
from gradewell.store.datasets.examples import revisions_of, stored_examples
from gradewell.store.datasets.history import diff_versions

CONTENT = st.dictionaries(st.sampled_from("abc가"), st.tuples(st.integers(0, 1), st.booleans()))
STEPS = st.lists(st.tuples(st.sampled_from(["put", "replace_all", "remove"]), CONTENT), max_size=6)


def example(name, answer, is_hard):
    return Example({"q": name}, {"a": answer}, {"hard": is_hard}, id=name)


def read(store, version):
    revisions = revisions_of(store, version)
    with store.read() as connection:
        return {each.example.id: each for each in stored_examples(connection, revisions)}


@given(STEPS)
@settings(max_examples=25, derandomize=True, deadline=None)
def test_every_version_stays_as_it_was_written(steps):
    store, expected, written = store_in_memory(), {}, {}
    held = {}
    for action, content in steps:
        before = dict(expected)
        with store.write(exclusive=True) as connection:
            changes = ChangeSet(connection, ensure_dataset(connection, "golden"))
            if action == "remove":
                changes.remove(held[name].example.revision for name in content if name in held)
                expected = {name: value for name, value in expected.items() if name not in content}
            else:
                getattr(changes, action)(example(name, *value) for name, value in content.items())
                expected = (expected if action == "put" else {}) | content
            version = changes.finish()
        assert (version.version > changes.dataset.version) == (expected != before)
        held = read(store, version)
        assert (list(held), version.size) == (list(expected), len(expected))
        written[version] = expected

    uuids = {}
    for version, content in written.items():
        for name, each in read(store, version).items():
            assert (each.example.outputs["a"], each.example.metadata["hard"]) == content[name]
            assert uuids.setdefault(name, each.uuid) == each.uuid
    assert len(set(uuids.values())) == len(uuids)

    for old, before in written.items():
        for new, after in written.items():
            counts, diff = diff_of(store, old, new).counts, diff_versions(store, new, old.version)
            assert counts["added"] == len(after.keys() - before.keys())
            assert counts["removed"] == len(before.keys() - after.keys())
            differing = {name for name in before | after if before.get(name) != after.get(name)}
            assert sum(counts.values()) == len(differing)
            assert {uuids[name] for name in differing} <= diff.keys()
