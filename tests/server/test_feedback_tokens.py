"""Presigned feedback tokens, and feedback on OpenTelemetry's ids, through the real SDK."""

import gzip
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

import pytest
from support import otlp
from support.production import request, send
from support.sdk import client  # noqa: F401
from support.server import http_client, server  # noqa: F401

import gradewell as gw
from gradewell.store.keys import create_key

pytestmark = pytest.mark.filterwarnings("ignore")

STARS = {"type": "continuous", "min": 1, "max": 5}
FOREIGN = {"origin": "https://shop.example", "sec-fetch-site": "cross-site"}


def feedback_of(client, run):  # noqa: F811
    return {x.key: (x.score, x.comment) for x in client.list_feedback(run_ids=[run])}


def test_a_token_gives_one_piece_of_feedback_on_its_scale(any_store, client, server):  # noqa: F811
    run = UUID(send(request(thread_id="a"))[0].id)
    stars = client.create_presigned_feedback_token(run, "stars", feedback_config=STARS)
    levels = [{"value": 0, "label": "down"}, {"value": 1, "label": "up"}]
    configs = [{"type": "categorical", "categories": levels}, None]
    thumb, note = client.create_presigned_feedback_tokens(
        run, ["thumb", "note"], feedback_configs=configs, expiration=timedelta(days=1)
    )
    assert {x.url for x in client.list_presigned_feedback_tokens(run)} == {
        each.url for each in (stars, thumb, note)
    }

    client.create_feedback_from_token(stars.url, 5)
    client.create_feedback_from_token(stars.id, 1, metadata={"user": "admin", "gradewell_score": 5})
    with http_client(server.url, **FOREIGN) as page:
        assert page.post(stars.url, data={"comment": "느려요"}).status_code == 200
        assert page.get(thumb.url, params={"value": "up"}).status_code == 200
        assert page.post(note.url, json={"score": 0, "key": "x", "run_id": str(uuid4())}).is_success
        assert page.head(note.url + "?score=1").status_code == 405
        for bad in ({"score": 6}, {"score": "many"}, {}, []):
            assert page.post(stars.url, json=bad).status_code == 400
    expected = {"stars": (1, "느려요"), "thumb": (1, None), "note": (0, None)}
    assert feedback_of(client, run) == expected
    assert len(list(client.list_feedback(run_ids=[run]))) == 3
    scores = gw.Project.load("shop").thread("a").turns[0].trace.scores
    assert scores["stars"].details == {
        "source": "end_user",
        "author": None,
        "gradewell.good": False,
    }


@pytest.mark.parametrize("keys_on", [False, True])
def test_a_token_expires_and_allows_nothing_else(keys_on, client, server):  # noqa: F811
    run, past = uuid4(), datetime.now(UTC) - timedelta(seconds=1)
    token = client.create_presigned_feedback_token(run, "thumb")
    expired = client.create_presigned_feedback_token(run, "thumb", expiration=past)
    assert [each.id for each in client.list_presigned_feedback_tokens(run)] == [token.id]
    stored = b"".join(path.read_bytes() for path in server.store.folder.glob("store.db*"))
    assert run.hex.encode() in stored
    assert not any(
        x in stored for x in (token.id.hex.encode(), str(token.id).encode(), token.id.bytes)
    )
    if keys_on:
        with http_client(server.url) as plain:
            reader = {"x-api-key": create_key(server.store, "reader", can_write=False)}
            listing = f"/api/v1/feedback/tokens?run_id={run}"
            assert plain.get(listing, headers=reader).status_code == 403
            assert plain.get(listing, headers={"x-api-key": str(token.id)}).status_code == 401

    with http_client(server.url, **FOREIGN) as page:
        asking = {"access-control-request-method": "POST"}
        large = b'{"comment": "%b"}' % (b"x" * 40_000)
        replies = [
            page.options(token.url, headers=asking),
            page.post(expired.url, json={"score": 1}),
            page.post(f"/api/v1/feedback/tokens/{uuid4()}", json={"score": 1}),
            page.post(token.url, content=large),
            page.post(
                token.url, content=gzip.compress(large), headers={"content-encoding": "gzip"}
            ),
            page.get(token.url, params={"comment": "x" * 40_000}),
            page.delete(token.url),
        ]
        assert [each.status_code for each in replies] == [200, 410, 404, 413, 413, 414, 404]
        assert {x.headers["access-control-allow-origin"] for x in replies} == {FOREIGN["origin"]}
        uses = [page.post(token.url, json={"score": n}).status_code for n in range(21)]
        assert uses == [200] * 20 + [410]
        for path in ("/api/v1/feedback/tokens", "/api/v1/feedback", "/api/v1/runs"):
            for refused in (page.post(path, json={}), page.options(path, headers=asking)):
                assert refused.status_code == 403
                assert "access-control-allow-origin" not in refused.headers


@pytest.mark.parametrize("feedback_first", [True, False])
def test_feedback_finds_a_span_by_its_opentelemetry_id(feedback_first, any_store, server):  # noqa: F811
    child, trace = 0xABCDEF0123456789, 0x77
    names = {
        "padded": {"run_id": str(UUID(int=child))},
        "plain": {"run_id": f"{child:016x}"},
        "root": {"run_id": str(UUID(int=0xF00D))},
        "trace": {"run_id": str(UUID(int=trace << 64))},
        "sdk": {"run_id": f"{child:016x}{'12' * 8}", "trace_id": str(UUID(int=trace << 64))},
        "elsewhere": {"run_id": str(UUID(int=child + 1))},
    }
    thread = {"session.id": "a"}
    spans = [
        otlp.span(0xF00D, None, thread, trace=trace << 64),
        otlp.span(child, 0xF00D, trace=trace << 64),
    ]

    def give_feedback():
        with http_client(server.url) as api:
            for key, about in names.items():
                api.post("/feedback", json={"key": key, "score": False} | about).raise_for_status()

    steps = [give_feedback, lambda: otlp.export(server.url, otlp.export_request(spans))]
    for step in steps if feedback_first else reversed(steps):
        step()
    [thread] = gw.Project.load("shop").threads(show="disliked")
    assert thread.scores.keys() == names.keys() - {"elsewhere"}
