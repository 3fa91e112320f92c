"""Scores, labels and feedback in one table: as they arrive, and as format 0001 left them."""

import gzip
import json
import random
from urllib.parse import quote
from uuid import UUID

import pytest
from support.annotated import (
    API,
    KIM,
    LATE,
    MODEL,
    SHOP,
    TRACES,
    TRIALS,
    label,
    post,
    read_all,
    run,
    send_all,
)
from support.released import RELEASED, restore
from support.server import http_client, serving

import gradewell as gw
from gradewell.records.annotation import Source
from gradewell.store.annotations.listing import AnnotationFilter, read_annotations
from gradewell.store.database import open_store

NAME = "0001-annotations"
AS_RELEASED = json.loads(gzip.decompress((RELEASED / f"{NAME}.json.gz").read_bytes()))

pytestmark = pytest.mark.usefixtures("any_store")


@pytest.fixture(params=["new", "migrated"])
def http(request, any_store):
    if request.param == "migrated":
        restore(NAME)
    with serving(open_store()) as served, http_client(served.url) as client:
        if request.param == "new":
            send_all(client)
        yield client


def stored(**wanted):
    with open_store().read() as connection:
        return list(read_annotations(connection, AnnotationFilter(**wanted)))


def mean(key="correct"):
    return gw.Experiment.load("sdk").summary().scores[key].mean


def test_every_kind_reads_back_and_counts_as_in_the_first_release(http):
    assert read_all(http) == AS_RELEASED
    sources = [each.source for each in stored()]
    assert len(sources) == len(AS_RELEASED["sent"]) + len(AS_RELEASED["own"])
    assert [sources.count(each) for each in Source] == [17, 8, 7]
    pages = [http.get(f"{API}/feedback", params={"offset": n, "limit": 20}) for n in (0, 20)]
    assert len({each["id"] for page in pages for each in page.json()}) == len(sources)

    failed = gw.Experiment.load("sdk").trials()[0].scores["brittle"]
    assert (failed.error, failed.comment) == ("KeyError", None)

    # An older score counts again when the newer one is deleted.
    _, newer = stored(span_ids=[UUID(TRIALS[0]).hex], keys=["correct"], senders=["evaluator"])
    http.delete(f"{API}/feedback/{newer.id}").raise_for_status()
    assert mean() == pytest.approx(1 / 3)

    # A person never changes a mean, even through a client that calls itself an evaluator.
    by_kim = {"run_id": TRIALS[2], "key": "correct", "score": 1, "feedback_source": KIM | MODEL}
    post(http, "/feedback", by_kim)
    http.cookies.set("gradewell_name", quote("李"))  # as the first release left it
    label(http, TRIALS[0], "fail", "李")
    assert mean() == pytest.approx(1 / 3)
    [own] = [x for _, x in gw.Experiment.load("sdk").results().labels if x.author == "李"]
    assert own.value == 0 and own.created_at < own.modified_at
    assert http.delete(f"{API}/feedback/{own.id}").status_code == 404

    post(http, "/runs", run(LATE, SHOP))
    assert gw.Project.load("shop").report().feedback["thumb"].mean == 0.5
    http.delete(f"{API}/sessions/{SHOP}").raise_for_status()
    assert stored(span_ids=[UUID(each).hex for each in (*TRACES, LATE)]) == []


def test_the_migration_keeps_what_only_a_copy_held_and_every_code():
    restore(
        NAME,
        """
        UPDATE labels SET value = 0, drawn = 'seen', created_at = 2e9
            WHERE labeller = '김' AND key = 'correct';
        UPDATE labels SET value = 0, drawn = 'was_pass' WHERE labeller = '李' AND value = 1;
        DELETE FROM feedback WHERE key = 'brittle';
        UPDATE scores SET form = form + 8 WHERE number = 0.25;
        """,
    )
    experiment = gw.Experiment.load("sdk")
    labels = [each for _, each in experiment.results().labels if each.author != "api"]
    assert {x.author: (x.value, x.first_value, x.drawn) for x in labels} == {
        "김": (0, 0, "seen"),
        "李": (0, 1, "was_pass"),
    }
    assert len(labels) == 2 and all(each.id.startswith("1abe") for each in labels)
    guess = experiment.trials()[1].scores["brittle"]
    assert (guess.value, guess.sure) == (0.25, False)


def test_any_verdict_reads_back_as_sent_and_as_patched(any_store):
    draw = random.Random(0)
    choices = {
        "score": [None, True, False, 0, 1, -2.5],
        "value": [None, "", "pass", "7.5", "4/5", "좋음", 3, True, {"a": [1]}, [], "a\0b"],
        "comment": [None, "", "理由"],
        "correction": [None, {"answer": "5일"}],
    }

    def verdict(names):
        return {name: draw.choice(choices[name]) for name in names}

    with serving(open_store()) as served, http_client(served.url) as http:
        send_all(http)
        for number in range(40):
            sent, patch = verdict(choices), verdict(draw.sample(list(choices), 2))
            head = {"id": str(UUID(int=5000 + number)), "key": "any", "error": number % 5 == 0}
            head["run_id"] = draw.choice([TRIALS[0], TRACES[0], LATE])
            post(http, "/feedback", head | sent | {"feedback_source": draw.choice([MODEL, KIM])})
            address = f"{API}/feedback/{head['id']}"
            first, second = http.get(address).json(), http.patch(address, json=patch).json()
            for read, expected in ((first, sent), (second, sent | patch)):
                assert repr({name: read[name] for name in choices}) == repr(expected)
