"""Every store that a release wrote opens whole."""

import gzip
import json
import re
from operator import itemgetter

import pytest
from langsmith import Client
from support.commands import gradewell
from support.released import RELEASED, STORE, raw_connection, restore
from support.sdk import QUESTIONS, listed, runs_in
from support.server import http_client, serving

import gradewell as gw
from gradewell.store.database import open_store
from gradewell.store.keys import list_keys

NAMES = sorted(path.name.removesuffix(".db.gz") for path in RELEASED.glob("????.db.gz"))
SQLITE_SCHEMA = "SELECT type, name, tbl_name, sql FROM sqlite_master"
POSTGRESQL_SCHEMA = """
    SELECT table_name, concat_ws(' ', ordinal_position, column_name, data_type, is_nullable,
        column_default) FROM information_schema.columns WHERE table_schema = current_schema
    UNION SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = current_schema
    UNION SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint
        WHERE connamespace = current_schema::regnamespace
    UNION SELECT relname, relkind::text FROM pg_class
        WHERE relnamespace = current_schema::regnamespace
"""


@pytest.fixture(params=NAMES)
def released(request, any_store):
    restore(request.param)


def test_it_gets_the_schema_of_a_new_store(released, any_store):
    """A store of today's format is not migrated. Once one is here, the schema is fixed."""

    def schema():
        open_store().engine.dispose()
        with raw_connection() as database:
            query = SQLITE_SCHEMA if any_store == "sqlite" else POSTGRESQL_SCHEMA
            return set(database.execute(query))

    migrated = schema()
    if any_store == "sqlite":
        STORE.unlink()
    else:
        with raw_connection() as database:
            [name] = database.execute("SELECT current_schema").fetchone()
            database.execute(f"DROP SCHEMA {name} CASCADE; CREATE SCHEMA {name}")
    assert migrated == schema()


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
        [run] = runs_in(client, "shop")
        assert (run.inputs, run.outputs) == ({"question": "환불?"}, {"answer": "5일"})
        with http_client(served.url) as http:
            assert http.get(run.attachments["receipt"]).content == b"paid"
        assert [each.comment for each in client.list_feedback(run_ids=[run.id])] == ["좋아요"]
        [queue] = client.list_annotation_queues()
        items = client.annotation_queues.items.list(str(queue.id), status="needs_my_review")
        assert [each.run_id for each in listed(items)] == [run.id]


def assert_kept(now, before, place=()):
    """A later release may add fields, and order by another rule what has an id."""
    if isinstance(before, dict) and isinstance(now, dict):
        for name, value in before.items():
            assert_kept(now[name], value, (*place, name))
    elif isinstance(before, list) and isinstance(now, list):
        if all(isinstance(each, dict) and "id" in each for each in before + now):
            before, now = (sorted(each, key=itemgetter("id")) for each in (before, now))
        assert len(now) == len(before), place
        for number, pair in enumerate(zip(now, before, strict=True)):
            assert_kept(*pair, (*place, number))
    else:
        assert now == before, place


def test_a_full_store_gives_what_the_first_release_gave(any_store):
    """Commit f4e1ea9 wrote the store by its commands, pytest plugin, pages, OTLP and the SDK.

    The JSON file has what that commit's library and server then read from it.
    """
    restore("0001-full")
    before = json.loads(gzip.decompress((RELEASED / "0001-full.json.gz").read_bytes()))

    def described(trial):
        done = str(trial.status) == "done"
        scores = {key: [x.value, x.comment, x.error] for key, x in trial.scores.items() if done}
        kept = {name: getattr(trial, name) for name in ("inputs", "outputs", "error", "printed")}
        more = {"example": trial.example_id, "status": str(trial.status), "spans": len(trial.spans)}
        return kept | more | {"scores": scores}

    trials = {each.name: list(map(described, each.trials())) for each in gw.Experiment.all()}
    # The first release showed this credential.
    hidden = re.sub(r"sk-abc\w+", "[hidden]", json.dumps(before["trials"]))
    assert_kept(trials, json.loads(hidden))
    with serving(open_store()) as served, http_client(served.url) as client:
        for path, body, answer in before["api"]:
            reply = client.request("POST" if body else "GET", path, json=body)
            assert_kept(json.loads(reply.text.replace(served.url, "")), answer, (path,))


def test_its_traces_are_found_by_search(released):
    [trace] = gw.Project.load("shop").traces(search="환불은 좋아요", user="(none)")
    assert trace.outputs == {"answer": "5일"}
