"""A file that is read again keeps the edits that its dataset has had since."""

import random
from pathlib import Path

import pytest

import gradewell as gw
from gradewell.records.errors import Conflict
from gradewell.store.database import open_store
from gradewell.store.schema import dataset_sources


def write(rows, header="question,answer,topic"):
    Path("golden.csv").write_text("\n".join([header, *rows]))


def read(**options):
    dataset = gw.Dataset.save("golden.csv", **options)
    return [(*x.inputs.values(), *x.outputs.values(), *x.metadata.values()) for x in dataset]


def stored():
    return gw.Dataset.load("golden.csv")


def test_edits_outlast_the_file_until_it_has_them_too(any_store):
    write(["a?,1,x", "b?,2,x", "c?,3,x"])
    read()
    stored().edit("a?", outputs={"answer": "one"}).remove("b?")
    stored().add([{"question": "d?", "answer": "4"}])
    edited = [("a?", "one", "x"), ("c?", "3", "x"), ("d?", "4")]
    version = stored().version
    assert read() == read() == edited
    assert stored().version == version
    assert "3 of its examples" in gw.Dataset.save("golden.csv").notes[-1]

    write(["a?,1,y", "b?,2,x", "c?,three,x"])  # other fields
    assert read() == [("a?", "one", "y"), ("c?", "three", "x"), ("d?", "4")]

    stored().export("golden.csv", force=True)
    assert not [note for note in gw.Dataset.save("golden.csv").notes if "edits" in note]
    write(["a?,uno,y"])
    assert read() == [("a?", "uno", "y")]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [("prefer-edits", ["one", "two"]), ("prefer-file", ["uno", "two"]), ("discard", ["uno", "2"])],
)
def test_a_field_that_both_changed_is_refused_until_a_person_chooses(edits, expected):
    write(["a?,1,x", "b?,2,x"])
    read()
    stored().edit("a?", outputs={"answer": "one"}).edit("b?", outputs={"answer": "two"})
    write(["a?,uno,x", "b?,2,x"])
    with pytest.raises(Conflict, match="`uno` in the file, but `one` here") as refusal:
        gw.evaluate(lambda inputs: "", data="golden.csv", progress=False)
    assert "gradewell dataset import golden.csv --edits prefer-file" in str(refusal.value)
    assert stored().version == 3
    assert [row[1] for row in read(edits=edits)] == [row[1] for row in read()] == expected


def test_rewording_a_corrected_question_in_the_file_is_a_conflict():
    write(["a?,1,x", "b?,2,x"])
    read()
    stored().edit("a?", outputs={"answer": "one"})
    write(["A?,1,x", "b?,2,x"])
    with pytest.raises(Conflict, match="removed from the file, but changed here"):
        read()


def test_a_correction_from_before_files_were_recorded_is_kept():
    write(["a?,1,x"])
    gw.evaluate(lambda inputs: "", data="golden.csv", progress=False)
    stored().edit("a?", outputs={"answer": "one"})
    with open_store().write() as connection:
        connection.execute(dataset_sources.delete())
    assert read() == [("a?", "one", "x")]


def test_a_file_of_results_is_graded_against_the_corrections():
    write(["a?,1,one,X", "b?,2,2,O", "c?,3,3,O"], "question,reference,output,verdict")
    options = {"columns": gw.Columns(label=("verdict",)), "progress": False}
    gw.score("golden.csv", ["exact_match"], **options)
    stored().edit("a?", outputs={"reference": "one"}).remove("b?")
    again = gw.score("golden.csv", ["exact_match"], **options)
    verdicts = [(x.inputs["question"], x.scores["exact_match"].value) for x in again]
    assert sorted(verdicts) == [("a?", True), ("c?", True)]
    assert [len(again.results().labels), len(again.results().outdated_labels)] == [1, 1]


def test_each_field_ends_with_the_value_that_was_last_given_to_it():
    rng, names = random.Random(0), ("answer", "topic")
    in_file = {(row, name): "first" for row in range(4) for name in names}
    expected, unsynced = dict(in_file), set()

    def save():
        # The rows have the same question, so only their order tells them apart.
        write([f"q?,{in_file[row, 'answer']},{in_file[row, 'topic']}" for row in range(4)])
        return read()

    save()
    ids = [each.id for each in stored()]
    for step in range(30):
        row, name = cell = rng.choice(list(in_file))
        if cell in unsynced:
            in_file[cell] = expected[cell]
            unsynced.remove(cell)
        elif rng.random() < 0.5:
            in_file[cell] = expected[cell] = f"file {step}"
        else:
            expected[cell] = f"page {step}"
            section = "outputs" if name == "answer" else "metadata"
            stored().edit(ids[row], **{section: {name: expected[cell]}})
            unsynced.add(cell)
        assert save() == [("q?", *(expected[row, name] for name in names)) for row in range(4)]
