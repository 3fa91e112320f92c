import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.examples import echo, run

import gradewell as gw
from gradewell.records.ids import new_id

rows = st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("xy")), min_size=1, max_size=6)


def as_examples(pairs):
    return [{"inputs": {"question": q}, "outputs": {"answer": a}} for q, a in pairs]


def as_pairs(dataset):
    return [(example.inputs["question"], example.outputs["answer"]) for example in dataset]


@given(st.lists(rows, min_size=1, max_size=4))
def test_every_version_reads_back_and_a_repeat_changes_nothing(any_store, versions):
    name = new_id()
    saved = [gw.Dataset.save(as_examples(pairs), name=name) for pairs in versions]
    assert [as_pairs(dataset) for dataset in saved] == versions
    assert as_pairs(gw.Dataset.load(name)) == versions[-1]
    assert len({example.id for example in saved[-1]}) == len(versions[-1])
    assert gw.Dataset.save(as_examples(versions[-1]), name=name).version == saved[-1].version


def test_a_fault_halfway_stores_nothing(any_store):
    examples = [{"id": str(n % 2000), "inputs": {"n": n}} for n in range(2001)]
    with pytest.raises(gw.BadInput, match="Two examples have the id `0`"):
        gw.Dataset.save(examples, name="twice")
    with pytest.raises(gw.BadInput):
        gw.Dataset.load("twice")


def test_a_new_store_ignores_itself_and_is_found_from_below(tmp_path, monkeypatch):
    (tmp_path / "fresh" / "below").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "fresh")
    name = run(echo).name
    assert (tmp_path / "fresh" / ".gradewell" / ".gitignore").read_text() == "*\n"
    monkeypatch.chdir("below")
    assert gw.Experiment.load("latest").name == name


def test_a_store_from_a_newer_release_is_refused_untouched(project):
    run(echo).store.engine.dispose()
    path = project / ".gradewell" / "store.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE gradewell_format SET version = '9999'")
    before = path.read_bytes()
    with pytest.raises(gw.GradewellError, match="Upgrade gradewell"):
        run(echo)
    assert path.read_bytes() == before


def test_a_file_that_is_no_store_is_a_clear_error(project):
    (project / ".gradewell" / "store.db").write_text("not a database, " * 20)
    with pytest.raises(gw.GradewellError, match="can't be used: DatabaseError: file is not"):
        run(echo)


def test_eight_processes_write_one_new_store_at_once(any_store):
    script = (
        "import gradewell as gw\n"
        "data = [{'inputs': {'n': n}} for n in range(300)]\n"
        "gw.evaluate(lambda inputs: 1, data, [lambda: True], progress=False)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(8)]
    assert [writer.wait(timeout=240) for writer in writers] == [0] * 8
    graded = [each.summary().scores["<lambda>"].graded for each in gw.Experiment.all()]
    assert graded == [300] * 8


def test_importing_gradewell_loads_nothing_heavy():
    script = "import sys, gradewell.evaluators; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sqlalchemy", "numpy", "httpx2", "onnxruntime", "rich", "starlette"} & set(loaded)
