"""The server's metrics, and its retention of traces."""

# ruff: noqa: F811

import os
import signal
import time
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.commands import gradewell
from support.otlp import export, export_request, log_request, span
from support.released import raw_connection
from support.server import http_client, server, serving_command  # noqa: F401

import gradewell as gw
from gradewell.records.annotation import Annotation
from gradewell.records.errors import BadInput
from gradewell.records.ids import new_id
from gradewell.records.period import DAY
from gradewell.records.queue import Queue
from gradewell.records.span_update import Attachment, SpanUpdate
from gradewell.store.annotations.queues import create_queue
from gradewell.store.annotations.writing import write_labels
from gradewell.store.database import open_store
from gradewell.workspace.projects.ingest import ingest
from gradewell.workspace.projects.retention import Retention

SHARED = "Every trace has this long prompt. " * 50


def scrape(url, **headers):
    with http_client(url, **headers) as http:
        families = text_string_to_metric_families(http.get("/metrics").raise_for_status().text)
    samples = (sample for family in families for sample in family.samples)
    return {
        (
            each.name.removeprefix("gradewell_"),
            *dict(sorted(each.labels.items())).values(),
        ): each.value
        for each in samples
    }


def eventually(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_metrics_count_the_load_with_bounded_labels_behind_the_keys(server):
    export(server.url, export_request([span(1), span(2, 1), span(0)]))
    export(server.url, log_request([{}]))
    with http_client(server.url) as http:
        http.post("/api/v1/runs", json={"name": "a", "run_type": "chain"})
        http.post("/runs/query", json={})
        for number in range(3):
            http.request("PROPFIND" if number else "PUT", f"/no/such/{number}")
        key = gradewell("keys", "create", "prometheus", "--read-only", "--json").json["key"]
        assert http.get("/metrics").status_code == 401
    found = scrape(server.url, authorization=f"Bearer {key}")
    expected = {
        ("requests_total", "ingest", "200"): 3,
        ("requests_total", "read", "200"): 1,
        ("requests_total", "probe", "401"): 1,
        ("request_duration_seconds_count", "write"): 3,
        ("ingested_total", "otlp_span", "accepted"): 2,
        ("ingested_total", "otlp_span", "refused"): 1,
        ("ingested_total", "otlp_log", "dropped"): 1,
        ("ingested_total", "sdk_item", "accepted"): 1,
        ("requests_in_progress",): 1,
        ("requests_waiting",): 0,
        ("held_body_bytes",): 0,
    }
    assert {name: found[name] for name in expected} == expected
    assert found["cpu_seconds_total",] > 0
    assert not any(word in str(found) for word in ("such", "PROPFIND", "shop"))


def add_trace(age, project="shop", *, parent=None):
    start, identity = time.time() - age, new_id()
    common = {"project_name": project, "start": start, "end": start + 1, "trace_id": parent}
    inputs = {"prompt": SHARED, "own": identity * 50}
    files = (Attachment("scan", "image/png", identity.encode()),)
    update = SpanUpdate(identity, parent_id=parent, inputs=inputs, attachments=files, **common)
    ingest(open_store(), [update])
    return identity


@pytest.mark.skipif(not Path("/proc").exists(), reason="it finds the workers in /proc")
def test_several_workers_report_one_total_and_retention_is_announced(project):
    add_trace(31 * DAY)
    with serving_command("--workers", "2", "--retention", "30d") as (url, process):
        assert next(x for x in process.stderr if "Retention" in x).count("older than 30d")
        assert next(x for x in process.stderr if "minute" in x).endswith("1 trace of `shop`.\n")
        eventually(lambda: scrape(url)["workers",] == 2)
        for number in range(1, 9):
            export(url, export_request([span(1, trace=number)]))
        assert {scrape(url)["ingested_total", "otlp_span", "accepted"] for _ in range(4)} == {8}

        def workers():
            pids = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            return {x for x in pids if "spawn_main" in Path(f"/proc/{x}/cmdline").read_text()}

        killed, _ = before = workers()
        os.kill(int(killed), signal.SIGKILL)
        eventually(lambda: workers() - before)
        [new] = workers() - before
        eventually(lambda: "gauge_livesum" in Path(f"/proc/{new}/maps").read_text())
        eventually(lambda: scrape(url)["workers",] == 2)
        assert scrape(url)["ingested_total", "otlp_span", "accepted"] == 8


def test_retention_deletes_only_old_production_traces_even_from_two_servers(any_store):
    experiment = gw.evaluate(dict, [{"inputs": {"prompt": SHARED}}], progress=False)
    [trial] = experiment.trials()
    for number in range(60):
        add_trace(31 * DAY, "shop" if number else "상점")
    shop = gw.Project.load("shop")
    shop.add_to_dataset("kept", curated := add_trace(31 * DAY))
    with open_store().write(exclusive=True) as connection:
        write_labels(connection, shop.record.pk, [Annotation(curated, True, author="Kim")])
    create_queue(open_store(), Queue(0, new_id(), "review", 0, 0), [add_trace(31 * DAY), curated])
    add_trace(31 * DAY, parent=new_id())  # its root never came
    add_trace(31 * DAY, parent=trial.id)  # a service that the trial called sent it
    kept = add_trace(29 * DAY)
    with raw_connection() as store:
        store.execute(f"UPDATE spans SET started_at = 1 WHERE id = '{trial.id}'")

    def count(table):
        with raw_connection() as store:
            return store.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    first, second = (Retention(open_store(), "30d") for _ in range(2))
    assert "Labelled or in a queue: 2." in "".join(first.plan())
    with first.in_background(0), second.in_background(0):
        newest = add_trace(0)
        eventually(lambda: count("spans") == 4)
    assert [each.inputs["own"] for each in gw.Dataset.load("kept")] == [curated * 50]
    assert [each.id for each in shop.traces(since="90d")] == [newest, kept]
    assert (shop.trace(kept).inputs["prompt"], shop.report(since="90d").total.requests) == (
        SHARED,
        2,
    )
    assert [each.outputs for each in experiment.trials()] == [trial.outputs]
    assert count("attachments") == 4 and count("bundles") < 14  # the example has one


@pytest.mark.parametrize("age", ["0", "30", "3m", "2030-01-31", "10min"])
def test_a_doubtful_retention_is_refused(project, age):
    with pytest.raises(BadInput, match=r"at least 1h|not a length of time"):
        Retention(open_store(), age)
