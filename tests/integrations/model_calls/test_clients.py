"""The hook on each HTTP client, over a real socket."""

import asyncio
import json
import threading
import time
from contextlib import contextmanager
from dataclasses import astuple
from urllib.request import Request, urlopen

import aiohttp
import httpx
import httpx2
import lm15.transports
import pytest
import requests
from support.piecewise_server import BREAK, PiecewiseServer, events
from support.provider_server import Fail, in_turn
from support.traced import trial_of

from gradewell.integrations.instrument import instrumented
from gradewell.tracing.interceptors import CallRefused, Interceptor, Reply
from gradewell.tracing.recording import Recording, position
from gradewell.wire.messages import messages_in
from gradewell.wire.trace import SERVER, may_be_billed

ASKED = {"model": "gpt-4o", "messages": [{"role": "user", "content": "날씨는?"}]}
BODY = json.dumps(ASKED, indent=1).encode()
USAGE = {"prompt_tokens": 7, "completion_tokens": 2}
WHOLE = {"choices": [{"message": {"role": "assistant", "content": "맑아요"}}], "usage": USAGE}


def chunk(**delta):
    return {"id": "r", "choices": [{"index": 0, "delta": delta}]}


STREAM = events(
    chunk(role="assistant"),
    chunk(content="맑"),
    chunk(content="아요"),
    {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
    {"choices": [], "usage": USAGE},
    "[DONE]",
)


def with_httpx(module):
    def post(url, take, body=BODY):
        with module.Client(verify=False) as client, client.stream("POST", url, content=body) as got:
            all(map(take, got.iter_bytes()))

    return post


def with_async_httpx(module):
    async def post(url, take, body):
        client = module.AsyncClient(verify=False)
        async with client, client.stream("POST", url, content=body) as got:
            async for piece in got.aiter_bytes():
                if not take(piece):
                    break

    return lambda url, take, body=BODY: asyncio.run(post(url, take, body))


def with_aiohttp(url, take, body=BODY):
    async def post():
        async with aiohttp.ClientSession() as session, session.post(url, data=body) as got:
            async for line in got.content:
                if not take(line):
                    break

    asyncio.run(post())


def with_requests(url, take, body=BODY):
    with requests.post(url, body, stream=True) as got:
        all(map(take, got.iter_content(None)))


def with_urllib(url, take, body=BODY):
    with urlopen(Request(url, body)) as got:
        all(map(take, iter(got.read1, b"")))


def with_lm15(url, take, body=BODY):
    request = lm15.transports.TransportRequest("POST", url, body=body)
    with lm15.transports.StdlibTransport() as client, client.stream(request) as got:
        all(map(take, got))


def with_async_lm15(url, take, body=BODY):
    async def post():
        request = lm15.transports.TransportRequest("POST", url, body=body)
        async with lm15.transports.StdlibAsyncTransport() as client, client.stream(request) as got:
            async for piece in got:
                if not take(piece):
                    break

    asyncio.run(post())


CLIENTS = {
    "lm15": with_lm15,
    "async lm15": with_async_lm15,
    "httpx": with_httpx(httpx),
    "httpx2": with_httpx(httpx2),
    "async httpx": with_async_httpx(httpx),
    "async httpx2": with_async_httpx(httpx2),
    "aiohttp": with_aiohttp,
    "requests": with_requests,
    "urllib": with_urllib,
}


@pytest.fixture(params=CLIENTS)
def post(request):
    return CLIENTS[request.param]


@pytest.fixture
def server():
    with PiecewiseServer() as server:
        server.chat = f"{server.url}/v1/chat/completions"
        yield server


class Keeper(Interceptor):
    def __init__(self):
        self.ends = []

    def after(self, call, reply):
        self.ends.append((call.failed, reply and reply.body))


@contextmanager
def recorded(*interceptors):
    recording, outside = Recording("root", "root"), position.set(None)
    recording.interceptors += interceptors
    with instrumented(printing=False):
        recording.activate()
        try:
            yield recording
        finally:
            position.reset(outside)
            recording.close(time.time())


def read(post, url, **options):
    got = []
    post(url, lambda piece: got.append(piece) or True, **options)
    return b"".join(got)


def text_of(span):
    return messages_in(span.outputs)[0].text


@pytest.mark.parametrize("gzip", [False, True])
@pytest.mark.parametrize("streams", [False, True])
def test_a_call_is_recorded_and_nothing_changes(server, post, streams, gzip):
    server.pieces, server.gzip = STREAM, gzip and post is not with_urllib
    if not streams:
        server.answer(WHOLE)
    with recorded(keeper := Keeper()) as recording:
        got = read(post, server.chat)

    (span,) = recording.spans
    assert (server.bodies, got) == ([BODY], b"".join(server.pieces))
    assert (span.kind, span.inputs, text_of(span), span.error) == ("llm", ASKED, "맑아요", None)
    assert (span.usage.input_tokens, span.usage.output_tokens) == (7, 2)
    assert (span.first_token is not None) == streams
    assert keeper.ends == [(False, got)]


@pytest.mark.parametrize("gzip", [False, True])
def test_a_stream_passes_through_as_it_comes(server, post, gzip):
    """The server goes on only when the agent has each piece."""
    opened, begun, moments = threading.Event(), threading.Event(), {}
    server.pieces = [STREAM[0], opened, STREAM[1], begun, *STREAM[2:]]
    server.gzip = gzip and post is not with_urllib

    def take(piece):
        for word, event in (b"role", opened), (b"content", begun):
            if word in piece and not event.is_set():
                moments[word] = time.time()
                event.set()
        return True

    with recorded() as recording:
        post(server.chat, take)

    (span,) = recording.spans
    assert moments[b"role"] < span.first_token <= moments[b"content"] < span.end


def test_a_stream_that_the_agent_closes_has_unknown_tokens(server, post):
    server.pieces = [*STREAM[:2], rest := threading.Event(), *STREAM[2:]]
    with recorded(keeper := Keeper()) as recording:
        post(server.chat, lambda piece: b"content" not in piece)
        assert keeper.ends == [(False, None)]
    rest.set()

    (span,) = recording.spans
    assert (text_of(span), span.usage, span.error) == ("맑", None, None)


@pytest.mark.parametrize("ending", [[BREAK], events({"error": {"message": "Overloaded"}}), []])
def test_a_stream_that_fails_midway_may_still_be_billed(server, post, ending):
    server.pieces = STREAM[:2] + ending

    def outcome():
        try:
            return read(post, server.chat)
        except Exception as error:
            return type(error)

    expected = outcome()
    with recorded(keeper := Keeper()) as recording:
        assert outcome() == expected

    (span,) = recording.spans
    assert span.error and span.usage is None and may_be_billed(span)
    assert keeper.ends == [(True, None)]


def test_a_stream_that_is_never_closed_ends_with_the_trial(server):
    server.pieces = STREAM
    with httpx2.Client(verify=False) as client, recorded() as recording:
        reply = client.send(client.build_request("POST", server.chat, json=ASKED), stream=True)
        lines = reply.iter_lines()
        assert any("[DONE]" in line for line in lines)

    (span,) = recording.spans
    assert (text_of(span), span.usage.output_tokens, span.error) == ("맑아요", 2, None)


@pytest.mark.parametrize("body", [b"".join(STREAM), json.dumps(WHOLE).encode()], ids=len)
def test_an_interceptor_answers_without_the_network(server, post, body):
    class Answers(Interceptor):
        def before(self, call):
            return Reply(body, "text/event-stream")

    later = Keeper()
    later.order = 1
    with recorded(later, Answers()) as recording:
        assert read(post, server.chat) == body

    assert (server.bodies, later.ends, text_of(recording.spans[0])) == ([], [], "맑아요")


def test_an_answer_has_all_that_callers_use(server):
    class Answers(Interceptor):
        def before(self, call):
            return Reply(json.dumps(WHOLE).encode(), "application/json")

    async def with_json():
        session = aiohttp.ClientSession(server.url)
        async with session, session.post("/chat/completions", json=ASKED) as got:
            got.raise_for_status()
            assert (got.ok, got.url.path, "200" in repr(got)) == (True, "/chat/completions", True)
            return await got.json()

    with recorded(Answers()), httpx2.Client(verify=False) as client:
        replies = [client.post(server.chat, json=ASKED), requests.post(server.chat, json=ASKED)]
        assert [asyncio.run(with_json()), *(each.json() for each in replies)] == [WHOLE] * 3
        assert all(each.elapsed.seconds == 0 and each.request.url for each in replies)
    assert server.bodies == []


def test_an_interceptor_changes_what_the_model_is_sent(server, post):
    class Rewrites(Interceptor):
        def before(self, call):
            call.request = call.request | {"user": "someone with a long name" * 9}

    server.answer(WHOLE)
    with recorded(Rewrites()) as recording:
        read(post, server.chat)
    assert "user" in recording.spans[0].inputs
    assert json.loads(server.bodies[0]) == recording.spans[0].inputs


def test_a_refused_call_is_not_sent_and_is_no_model_call(server, post):
    class Refuses(Interceptor):
        def before(self, call):
            raise CallRefused("No money.", "budget")

    with recorded(Refuses()) as recording, pytest.raises(CallRefused):
        read(post, server.chat)
    assert (server.bodies, recording.refused.kind) == ([], "budget")
    assert [span.kind for span in recording.spans] == ["chain"]


def test_a_fault_in_the_hook_leaves_the_call_unknown(server, post, monkeypatch):
    class Broken(Interceptor):
        def before(self, call):
            raise KeyError

        after = before

    server.pieces = STREAM
    monkeypatch.setattr("gradewell.integrations.model_calls.recorder.joined_stream", None)
    with recorded(Broken()) as recording:
        assert read(post, server.chat) == b"".join(STREAM)
    (span,) = recording.spans
    assert (span.kind, span.outputs, span.usage, span.error) == ("llm", None, None, None)


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/cars/search", {"model": "Civic", "query": "brakes"}),
        ("/surveys/7/responses", {"input": "Good"}),
        ("/v2/bot/messages", {"messages": [{"type": "text"}]}),
        ("/models/civic/orders", {"model": "Civic", "messages": []}),
    ],
)
def test_other_requests_are_left_alone(server, path, fields):
    server.answer({"ok": True})
    with recorded(keeper := Keeper()) as recording:
        assert requests.post(server.url + path, json=fields).json() == {"ok": True}
    assert recording.spans == keeper.ends == []


@pytest.mark.parametrize("status", [200, 401, None])
def test_no_credential_is_kept(server, status):
    server.answer(WHOLE if status == 200 else {"error": "Bad key: hush-1"}, status)
    if status is None:
        server.__exit__()
    host = server.url.removeprefix("http://")
    url = f"http://me:hush-2@{host}/v1beta/models/gemini:generateContent?key=hush-3&alt=sse"
    seen = []

    class Looks(Interceptor):
        def before(self, call):
            seen.append(call)

    with recorded(Looks()) as recording:
        try:
            requests.post(url, json={"contents": []}, headers={"X-Goog-Api-Key": "hush-1"})
        except requests.ConnectionError:
            assert status is None

    (span,) = recording.spans
    assert "hush" not in repr((astuple(span), seen))
    assert span.metadata[SERVER] == f"{server.url}/v1beta/models/gemini:generateContent"
    assert (span.model, span.error is None) == ("gemini", status == 200)


def test_a_login_that_the_provider_passes_on_is_not_kept(server):
    server.answer(WHOLE)
    own = {"name": "fetch", "input_schema": {"properties": {"headers": {}}}}
    fields = ASKED | {
        "tools": [own, {"type": "mcp", "authorization": "hush", "headers": {"X-Shop": "hush"}}],
        "mcp_servers": [{"authorization_token": "hush"}],
        "data_sources": [{"parameters": {"authentication": {"key": "hush"}}}],
    }
    with recorded() as recording:
        requests.post(server.chat, json=fields)
    (span,) = recording.spans
    assert "hush" not in repr(span) and span.inputs["tools"][0] == own
    assert json.loads(server.bodies[0]) == fields


def test_an_unreadable_request_is_still_a_call(server):
    server.answer(WHOLE)
    with recorded() as recording:
        read(with_requests, server.chat, body=b"\x1f\x8b compressed")
    assert [(span.inputs, span.usage.input_tokens) for span in recording.spans] == [(None, 7)]


def test_an_embedding_keeps_its_tokens_and_not_its_vectors(server):
    server.answer({"data": [{"embedding": [0.25]}], "usage": {"prompt_tokens": 3}})
    with recorded() as recording:
        requests.post(f"{server.url}/v1/embeddings", json={"model": "e", "input": "a"})
    (span,) = recording.spans
    assert (span.kind, span.usage.input_tokens, "data" in span.outputs) == ("embedding", 3, False)


def test_an_app_in_the_process_is_the_agent_and_its_own_call_is_the_model(server):
    def app(environment, respond):
        respond("200 OK", [])
        return [read(with_requests, server.chat)]

    server.answer(WHOLE)
    with recorded() as recording, httpx2.Client(transport=httpx2.WSGITransport(app)) as client:
        client.post("http://agent/v1/chat/completions", json=ASKED)
    assert [span.metadata[SERVER] for span in recording.spans] == [server.chat]


def test_a_refused_call_is_sent_again_and_is_one_call(provider, post):
    provider.script = in_turn(Fail(429, "slow down"))
    trial = trial_of(lambda question: read(post, f"{provider.url}/v1/chat/completions"))
    assert (len(provider.requests), trial.measures.model_calls, trial.error) == (2, 1, None)

    provider.script = lambda request: Fail(429, "Come back next week", {"Retry-After": 9999})
    if post is not with_urllib:  # it raises
        trial = trial_of(lambda question: read(post, f"{provider.url}/v1/chat/completions"))
        assert "next week" in trial.outputs["output"] and "next week" in trial.spans[1].error
