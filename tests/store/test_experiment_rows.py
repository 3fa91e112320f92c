"""An experiment's kind, origin and plan, and the rollups of a project."""

import os
import zlib
from array import array

from hypothesis import given
from hypothesis import strategies as st
from support.otlp import export, export_request, span
from support.released import raw_connection, restore
from support.server import http_client, serving

import gradewell as gw
from gradewell.store.database import open_store
from gradewell.store.experiments.catalog import read_plan
from gradewell.workspace.experiments.creating import new_experiment


def plan_of(experiment):
    with experiment.store.read() as connection:
        return list(read_plan(connection, experiment.record)[0])


@given(st.lists(st.integers(1, 12), unique=True))
def test_a_plan_keeps_its_order(any_store, plan):
    dataset = gw.Dataset.save([{"question": "a"}], name="one")
    made = new_experiment(dataset.store, dataset.record, plan, target="agent", git={})
    assert plan_of(made) == plan
    assert made.refresh().record.kind == "planned"


def test_an_old_experiment_gets_its_kind_origin_and_plan(any_store):
    shuffled = zlib.compress(array("q", [3, 1, 2]).tobytes()).hex()
    others = {
        "search": ("agent", '{"search": "x"}'),
        "suite": ("pytest", "{}"),
        "sdk": ("pytest", '{"client": "tests"}'),
    }
    inserts = (
        "INSERT INTO experiments (id, name, state, started_at, heartbeat, dataset_pk, "
        f"dataset_version, target, settings) VALUES ('{name}', '{name}', 'finished', 1, 1, 1, 1, "
        f"'{target}', '{settings}');"
        for name, (target, settings) in others.items()
    )
    restore(changes=f"UPDATE experiments SET plan = x'{shuffled}' WHERE pk = 1; {''.join(inserts)}")
    assert {each.name: (each.record.kind, each.record.origin) for each in gw.Experiment.all()} == {
        "run": ("planned", "run"),
        "labelled": ("unplanned", "file"),
        "search": ("unplanned", "improve"),
        "suite": ("unplanned", "pytest"),
        "sdk": ("unplanned", "sdk_tests"),
    }
    assert plan_of(gw.Experiment.load("run")) == [3, 1, 2]


def test_deleted_rollups_change_no_report_and_come_back(any_store):
    def send(numbers, **more):
        spans = [span(n, trace=n, **more) for n in numbers]
        assert export(served.url, export_request(spans)).status_code == 200

    def counts():
        total = gw.Project.load("shop").report().total
        return total.requests, total.errors

    with serving(open_store()) as served, raw_connection() as database:
        send(range(1, 301))
        database.execute("DELETE FROM rollups")
        assert counts() == (300, 0)
        send([7, 301], status={"code": 2, "message": "failed"})
        assert database.execute("SELECT count(*) FROM rollups").fetchone() == (2,)
        assert counts() == (301, 2)


def test_deleting_a_project_over_the_api_gives_the_disk_back():
    def size():
        return sum(path.stat().st_size for path in served.store.folder.glob("store.db*"))

    with serving(open_store()) as served:
        texts = ({"input.value": os.urandom(50_000).hex()} for _ in range(40))
        spans = [span(n, None, text, trace=n) for n, text in enumerate(texts, 1)]
        export(served.url, export_request(spans))
        assert size() > 2_000_000
        with http_client(served.url) as client:
            assert client.delete(f"/sessions/{gw.Project.load('shop').record.id}").is_success
        assert size() < 500_000
