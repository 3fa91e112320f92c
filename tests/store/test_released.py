"""Every store that a release wrote opens whole."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langsmith import Client
from support.commands import gradewell
from support.sdk import QUESTIONS
from support.server import serving

import gradewell as gw
from gradewell.store.database import open_store
from gradewell.store.keys import list_keys

RELEASED = Path(__file__).with_name("released")


def unpack(packed, path):
    Path(path).write_bytes(gzip.decompress(packed.read_bytes()))


def schema_of(path):
    with closing(sqlite3.connect(path)) as database:
        columns = "SELECT t.name, c.* FROM sqlite_master t, pragma_table_info(t.name) c"
        indexed = "SELECT i.name, c.name FROM sqlite_master i, pragma_index_info(i.name) c"
        return set(database.execute(columns)), set(database.execute(indexed))


@pytest.mark.parametrize("packed", sorted(RELEASED.glob("*.db.gz")), ids=lambda path: path.name)
def test_it_gets_the_schema_of_a_new_store(packed):
    """A format that has a file here is not migrated, so this fails if its schema changes."""
    unpack(packed, "released.db")
    open_store("sqlite:///released.db")
    open_store()
    assert schema_of(".gradewell/store.db") == schema_of("released.db")


@pytest.fixture(params=sorted(RELEASED.glob("*.db.gz")), ids=lambda path: path.name)
def released(request):
    unpack(request.param, ".gradewell/store.db")


def test_its_datasets_and_experiments(released):
    assert len(gw.Dataset.load("golden@first")) == 2
    golden = gw.Dataset.load("golden")
    assert {each.inputs["question"]: each.outputs["answer"] for each in golden} == QUESTIONS

    experiment = gw.Experiment.load("baseline")
    score = experiment.summary().scores["correctness"]
    assert (score.passed, score.graded) == (4, 6)
    trials = experiment.trials()
    assert [trial.outputs["answer"] for trial in trials[::2]] == ["15일", "十五天", "Nobody"]
    assert all(trial.spans[-1].name == "look_up" for trial in trials)
    assert trials[0].scores["similarity"].value == 1

    measured = gradewell("calibrate", "labelled", "--json").json["scores"]["exact_match"]
    assert (measured["labelled"], measured["agreement"]) == (2, 1)


def test_it_takes_new_work_that_pairs_with_the_old(released):
    after = gw.evaluate(lambda inputs: QUESTIONS[inputs["question"]], "golden", ["similarity"])
    compared = gradewell("compare", "baseline", after.name, "--json").json
    assert compared["scores"]["similarity"]["difference"] > 0.2


def test_what_its_server_was_sent(released):
    assert [(key.name, key.can_write) for key in list_keys(open_store())] == [("ci", False)]
    assert gw.Project.load("shop").report().feedback["thumb"].mean == 1
    key = gradewell("keys", "create", "reader", "--json").json["key"]
    with serving(open_store()) as served:
        client = Client(api_url=served.url, api_key=key, auto_batch_tracing=False)
        [run] = client.list_runs(project_name="shop")
        assert (run.inputs, run.outputs) == ({"question": "환불?"}, {"answer": "5일"})
        assert client.read_run(run.id).attachments["receipt"]["reader"].read() == b"paid"
        assert [each.comment for each in client.list_feedback(run_ids=[run.id])] == ["좋아요"]
        [queue] = client.list_annotation_queues()
        assert client.get_run_from_annotation_queue(queue.id, index=0).id == run.id
