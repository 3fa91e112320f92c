"""Who may call the server."""

import re
import socket
from pathlib import Path
from uuid import uuid4

import pytest
from langsmith import Client
from langsmith.utils import LangSmithAuthError
from sqlalchemy import select
from support.commands import gradewell
from support.otlp import export_request, span
from support.server import http_client, server, serving  # noqa: F401

import gradewell as gw
from gradewell.server.app import create_app
from gradewell.server.sessions import COOKIE, local_path
from gradewell.store import keys, schema
from gradewell.store.database import open_store

# ruff: noqa: F811
pytestmark = pytest.mark.usefixtures("any_store")
once = pytest.mark.parametrize("any_store", ["sqlite"], indirect=True)

# The last two have a token in their address, in place of a key.
OPEN = re.compile(r"/health|/sign-(in|out)|/static.*|.*/info|.*/(attachments|feedback/tokens)/.+")


def every_route(store):
    """Each as a method and a path."""

    def leaves(routes):
        for route in routes:
            inner = getattr(route, "original_router", None)
            yield from leaves(inner.routes) if inner else [route]

    found = {
        (method, re.sub(r"\{.*?\}", str(uuid4()), route.path))
        for route in leaves(create_app(store).routes)
        for method in getattr(route, "methods", None) or ()
        if method != "HEAD"
    }
    assert {("POST", "/v1/traces"), ("POST", "/api/v1/runs/multipart"), ("GET", "/")} <= found
    return sorted(found)


def dump(store):
    with store.read() as connection:
        return [connection.execute(select(each)).all() for each in schema.schema.sorted_tables]


@once
def test_on_a_public_address_every_route_needs_a_key_though_none_exists():
    store = open_store()
    with serving(store, public=True) as served, http_client(served.url) as http:
        for method, path in every_route(store):
            if not OPEN.fullmatch(path):
                assert http.request(method, path).status_code == 401, (method, path)
        assert http.get("/health").json() == {"status": "ok"}
        assert "keys create" in http.get("/datasets").json()["detail"]
        page = http.get("/datasets?q=1", headers={"accept": "text/html"})
        assert page.headers["location"] == "/sign-in?next=/datasets%3Fq%3D1"


def test_a_key_counts_at_once_and_so_does_revoking_it(server):
    def sdk(key):
        return Client(server.url, api_key=key, auto_batch_tracing=False)

    sdk("anything").create_dataset("golden")
    key = keys.create_key(server.store, "김", can_write=True)
    with pytest.raises(LangSmithAuthError):
        sdk("anything").has_dataset(dataset_name="golden")
    assert sdk(key).has_dataset(dataset_name="golden")
    session = keys.open_session(server.store, key)
    ways = [{"authorization": f"Bearer {key}"}, {"cookie": f"{COOKIE}={session}"}]
    assert key not in repr(dump(server.store)) and session not in repr(dump(server.store))
    with http_client(server.url) as http:
        assert [http.get("/datasets", headers=each).status_code for each in ways] == [200, 200]
        keys.revoke_key(server.store, "김")
        assert [http.get("/datasets", headers=each).status_code for each in ways] == [401, 401]
        assert http.get("/datasets").status_code == 401  # revoking the last key opens nothing
        keys.forget_keys(server.store)
        assert http.get("/datasets").status_code == 200


@once
def test_a_read_only_key_changes_nothing(server):
    key = keys.create_key(server.store, "board", can_write=False)
    before, asked = dump(server.store), set()
    with http_client(server.url, **{"x-api-key": key}) as http:
        assert "read-only" in http.post("/v1/traces", json=export_request([span(1)])).text
        for method, path in every_route(server.store):
            if method != "GET" and not OPEN.fullmatch(path):
                reply = http.request(method, path, json={"name": "new"})
                asked |= set() if reply.status_code == 403 else {path.rpartition("/")[2]}
        assert http.post("/runs/query", json={}).status_code == 200
    assert asked == {"query", "stats", "runs", "experiment-runs"}
    assert dump(server.store) == before


@once
def test_without_keys_it_answers_only_this_machine_and_its_own_pages(server):
    refused = [
        {"host": "gradewell.example"},
        {"host": "localhost.example"},
        {"host": "localhost:1@gradewell.example"},
        {"origin": "https://other.example"},
        {"origin": "http://127.0.0.1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"x-forwarded-for": "192.0.2.1"},
    ]
    allowed = [{}, {"origin": server.url}, {"host": "localhost:8765"}, {"host": "[::1]:8765"}]
    with http_client(server.url) as http:
        for headers in (*refused, *allowed):
            reply = http.post("/datasets", json={"name": str(headers)}, headers=headers)
            assert reply.status_code == (403 if headers in refused else 200), headers
            assert "access-control-allow-origin" not in reply.headers
        assert len(gw.Dataset.all()) == len(allowed)
        assert http.get("/datasets", headers=refused[0]).status_code == 403

        key = keys.create_key(server.store, "proxy", can_write=True)
        assert http.get("/datasets", headers=refused[0] | {"x-api-key": key}).status_code == 200
        assert http.get("/datasets", headers=refused[3] | {"x-api-key": key}).status_code == 403


@once
def test_a_schema_makes_the_server_fetch_nothing(server):
    Path("schema.json").write_text('{"type": "object"}')
    with http_client(server.url) as http, socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"
        for address in (Path("schema.json").resolve().as_uri(), url):
            dataset = {"name": address, "inputs_schema_definition": {"$ref": address}}
            reply = http.post("/datasets", json=dataset)
            assert (reply.status_code, "schema.json" in reply.text) == (400, True)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@once
def test_signing_in_leads_to_no_other_site():
    for given in ("//other.example", "/\\other.example", "/\t/other.example", "https://x", None):
        assert local_path(given) == "/"
    assert local_path("/datasets?q=1") == "/datasets?q=1"


@once
def test_the_commands():
    made = gradewell("keys", "create", "ci", "--read-only")
    assert re.fullmatch(r"gw_[\w-]{43}\n", made.out)
    assert gradewell("keys", "create", "ci").refused("already named")
    assert gradewell("keys", "revoke", "ci").code == 0
    listed = gradewell("keys", "list", "--json")
    [key] = listed.json["keys"]
    assert (key["can_write"], bool(key["revoked_at"])) == (False, True)
    assert made.out.strip() not in listed.out
