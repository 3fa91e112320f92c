"""What is too large or too much is refused, and none of it is stored."""

import gzip
import json
import socket
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from uuid import uuid4

import pytest
from support.server import http_client, serving

import gradewell as gw
from gradewell.records.errors import StoreError
from gradewell.server.body_limits import RequestLimits, zstd
from gradewell.server.langsmith import tracing
from gradewell.store.database import open_store


def run(size=0):
    body = {"id": str(uuid4()), "name": "agent", "inputs": {"text": "x" * size}}
    return json.dumps(body).encode()


def stored():
    return gw.Project.load("default").size()[0]


@contextmanager
def limited(**limits):
    store = open_store()
    with serving(store, limits=RequestLimits(**limits)) as served, http_client(served.url) as http:
        yield http


def test_sizes():
    packers = {"gzip": gzip.compress, "zstd": zstd.compress}
    with limited(body=2_000, unpacked=10_000) as http:

        def send(body, encoding="identity"):
            return http.post("/runs", content=body, headers={"content-encoding": encoding})

        assert send(run(3_000)).status_code == 413
        assert send(iter([run(3_000)])).status_code == 413  # with no length stated
        assert send(run(), "br").status_code == 415
        assert send(zlib.compress(run(3_000)), "deflate").is_success
        assert send(zlib.compress(run(30_000)), "deflate").status_code == 413
        assert send(zlib.compress(run())[:-5], "deflate").status_code == 400
        for encoding, pack in packers.items():
            assert "Unpacked" in send(pack(run(20_000)), encoding).json()["detail"]
            assert send(pack(run(9_000))[:-9], encoding).status_code == 400
            body = run(9_000)
            assert send(pack(body[:99]) + pack(body[99:]), encoding).status_code == 200
    assert stored() == 3


@pytest.mark.parametrize("length, status", [(10**12, b"413"), (100, b"408")])
def test_a_body_that_does_not_come_is_not_waited_for(length, status):
    with limited(read_timeout=0.05) as http:
        with socket.create_connection(("127.0.0.1", http.base_url.port), timeout=60) as raw:
            raw.sendall(b"POST /runs HTTP/1.1\r\nhost: localhost\r\n")
            raw.sendall(b"content-length: %d\r\n\r\n{" % length)
            assert raw.recv(100).split()[1] == status
        assert http.post("/runs", content=run()).status_code == 200


@pytest.mark.parametrize("limits", [{"waiting": 0}, {"queue_timeout": 0.05}, {"held": 25_000}])
def test_overload_gets_429_and_what_was_taken_is_kept(limits, monkeypatch):
    ingest, go_on, inside = tracing.ingest, threading.Event(), threading.Semaphore(0)

    def slowly(*arguments):
        inside.release()
        assert go_on.wait(60)
        ingest(*arguments)

    monkeypatch.setattr(tracing, "ingest", slowly)
    with limited(**limits) as http, ThreadPoolExecutor(2) as pool:
        taken = [pool.submit(http.post, "/runs", content=run(10_000)) for _ in range(2)]
        assert all(inside.acquire(timeout=60) for _ in taken)

        refused = http.post("/runs", content=(late := run(10_000)))

        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert http.get("/health").status_code == http.get("/datasets").status_code == 200
        assert not any(each.done() for each in taken)  # no reply before the commit
        go_on.set()
        assert [each.result().status_code for each in as_completed(taken)] == [200, 200]
        assert stored() == 2
        assert http.post("/runs", content=late).status_code == 200
    assert stored() == 3


def test_a_store_that_fails_gets_a_503_that_tells_nothing_of_it(monkeypatch):
    def fail(*_):
        raise StoreError("The store at /secret/place is full.")

    monkeypatch.setattr(tracing, "ingest", fail)
    with limited() as http:
        reply = http.post("/runs", content=run())
    assert (reply.status_code, "retry-after" in reply.headers) == (503, True)
    assert "secret" not in reply.text
