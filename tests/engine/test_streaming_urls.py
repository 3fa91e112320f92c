"""URL targets that stream, or speak Chat Completions."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.examples import only_trial, run
from support.provider_server import Fail, Say

import gradewell as gw
from gradewell.evaluators import exact_match
from gradewell.records.trial import Status
from gradewell.reports.wording import gist

CAPITAL = [{"inputs": {"question": "Capital?"}, "outputs": {"answer": "Canberra"}}]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", self.server.kind)
        self.send_header("Transfer-Encoding", "chunked")
        if self.server.kind == "vercel":
            self.send_header("X-Vercel-AI-Data-Stream", "v1")
        self.end_headers()
        self.close_connection = True
        for piece in self.server.streams[asked["question"]]:
            if piece is None:  # the connection is lost
                return
            if isinstance(piece, float):
                threading.Event().wait(piece)
                continue
            piece = piece if isinstance(piece, bytes) else piece.encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def streams():
    """Gives a trial for each named list of pieces that a URL sends. A number is a pause."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def trials_of(named, kind="text/event-stream"):
            server.streams, server.kind = named, kind
            data = [CAPITAL[0] | {"inputs": {"question": name}} for name in named]
            return run(f"http://127.0.0.1:{server.server_port}", data, [exact_match]).trials()

        yield trials_of
        server.shutdown()


@pytest.fixture
def stream(streams):
    return lambda pieces, *kind: streams({"Capital?": pieces}, *kind)[0]


def sent(data, name=None):
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    return f"event: {name}\ndata: {text}\n\n" if name else f"data: {text}\n\n"


def tokens(shape, name=None):
    return [sent(shape(token), name) for token in ("Can", "ber", "ra")]


def chat_chunk(token):
    return {"choices": [{"index": 0, "delta": {"content": token}}]}


def state(*said):
    return {"messages": [{"type": kind, "content": text} for kind, text in said]}


STREAMS = {
    "chat": [*tokens(chat_chunk), sent("[DONE]")],
    "text": [": ping\n\n", sent("Searching", "status"), *tokens(str), sent("ok", "done")],
    "quoted text": [
        sent({"run_id": "1"}, "metadata"),
        *tokens(json.dumps, "data"),
        "event: end\n\n",
    ],
    "tokens": [*tokens(lambda t: {"token": t, "id": "1"}), sent({"done": True})],
    "typed": [
        sent({"type": "thinking", "content": "Not Sydney."}),
        *tokens(lambda t: {"type": "token", "content": t}),
        sent({"type": "done", "message": "Stream finished"}),
    ],
    "draft, then final": [sent({"delta": "Sydney"}), sent({"answer": "Canberra"}, "final")],
    "tokens, then all": [*tokens(lambda t: {"token": t}), sent({"answer": "Canberra"})],
    "growing": [sent({"text": "Canberra"[:size]}) for size in (3, 6, 8)],
    "answers": [
        *tokens(lambda t: {"event": "message", "answer": t}),
        sent({"event": "message_end"}),
    ],
    "parts": [
        sent({"content": {"role": "model", "parts": [{"text": text}]}})
        for text in ("Can", "ber", "ra", "Canberra")
    ],
    "nested": tokens(lambda t: {"type": "chunk", "data": {"content": t}}),
    "structure": [sent({"answer": "Canberra", "confidence": 0.9}, "result")],
    "graph states": [
        sent({"run_id": "1"}, "metadata"),
        sent(state(("human", "Capital?")), "values"),
        sent(state(("human", "Capital?"), ("ai", "Canberra")), "values"),
    ],
    "graph updates": [sent({"agent": state(("ai", "Canberra"))}, "updates")],
    "graph tokens": tokens(lambda t: [{"type": "AIMessageChunk", "content": t}, {}], "messages"),
}


def test_a_stream_is_graded_on_its_answer(streams):
    passed = {
        each.inputs["question"]: each.scores["exact_match"].value for each in streams(STREAMS)
    }
    assert passed == dict.fromkeys(STREAMS, True)


@pytest.mark.parametrize("kind", ["application/x-ndjson", "application/json"])
def test_json_lines_are_a_stream_too(stream, kind):
    lines = [json.dumps({"response": token, "done": False}) + "\n" for token in ("Can", "berra")]
    assert stream(lines, kind).outputs == {"output": "Canberra"}


def test_numbered_lines_are_a_stream_too(stream):
    lines = ['g:"Hm."\n', '0:"Can"\n', '0:"berra"\n', 'd:{"finishReason":"stop"}\n']
    assert stream(lines, "vercel").outputs == {"output": "Canberra"}
    assert "down" in stream([*lines, '3:"down"\n'], "vercel").error


def test_tokens_that_look_like_values_stay_text(stream):
    pieces = [sent(token) for token in ("1", "1", ".10", " true", "[1]", "{}")]
    assert stream(pieces, "text/plain").outputs == {"output": "11.10 true[1]{}"}


@settings(max_examples=6)
@given(st.lists(st.text("a가 \n\u2028:", min_size=1), min_size=1), st.sets(st.integers(1, 200)))
def test_where_the_bytes_are_split_changes_nothing(stream, words, cuts):
    body = "".join(sent({"delta": word}) for word in words).replace("\n", "\r\n").encode()
    edges = sorted({0, len(body), *(cut for cut in cuts if cut < len(body))})
    assert stream([body[a:b] for a, b in pairwise(edges)]).outputs == {"output": "".join(words)}


def test_tool_calls_and_sources_in_a_stream_are_kept(stream):
    call = {"toolCallId": "1"}
    vercel = [
        {"type": "tool-input-available", **call, "toolName": "search", "input": {"q": "x"}},
        {"type": "tool-output-error", **call, "errorText": "down"},
        {"type": "reasoning-delta", "delta": "Hm."},
        {"type": "text-delta", "delta": "Canberra"},
    ]
    ag_ui = [
        {"type": "TOOL_CALL_START", **call, "toolCallName": "search"},
        *({"type": "TOOL_CALL_ARGS", **call, "delta": piece} for piece in ('{"q"', ': "x"}')),
        {"type": "TOOL_CALL_RESULT", **call, "content": "Error: down"},
        {"type": "TEXT_MESSAGE_CONTENT", "delta": "Canberra"},
    ]
    for events in (vercel, ag_ui):
        trial = stream([*map(sent, events), sent(["atlas.pdf"], "sources")])
        assert (trial.outputs["output"], trial.outputs["sources"]) == ("Canberra", ["atlas.pdf"])
        assert [(c["name"], c["args"]) for c in trial.outputs["tool_calls"]] == [
            ("search", {"q": "x"})
        ]
        assert (trial.measures.tool_calls, trial.measures.tool_errors) == (1, 1)


@pytest.mark.parametrize("shape", [chat_chunk, str])
def test_an_error_after_a_right_answer_fails_the_trial(streams, shape):
    endings = [
        sent("The index is down", "error"),
        sent({"error": {"message": "The index is down"}}),
        sent({"type": "error", "errorText": "The index is down"}).rstrip(),
        sent({"type": "RUN_ERROR", "message": "The index is down"}),
        sent({"type": "response.failed", "response": {"error": "The index is down"}}),
        sent({"choices": [{"delta": {}, "finish_reason": "error"}]}),
        None,
    ]
    trials = streams({repr(ending): [*tokens(shape), ending] for ending in endings})
    for ending, trial in zip(endings, trials, strict=True):
        assert (trial.status, trial.outputs) == (Status.FAILED, None), ending
        assert ("index is down" in trial.error) == ("index is down" in (ending or ""))


def test_a_models_stream_that_just_stops_fails_and_an_overload_is_missing(stream):
    assert "before the reply was complete" in stream(tokens(chat_chunk)).error
    overload = sent({"type": "error", "error": {"type": "overloaded_error"}})
    assert stream([overload]).status is Status.MISSING


def test_the_first_token_is_that_of_the_answer(stream):
    measures = stream([sent("Searching", "status"), 0.05, *tokens(str)]).measures
    assert 0.05 <= measures.first_token <= measures.latency
    assert stream(['{"answer": "Canberra"}'], "application/json").measures.first_token is None


@pytest.mark.parametrize("streams", [False, True])
def test_a_chat_completions_url_gets_messages_and_gives_its_usage(provider, streams):
    provider.script = lambda request: Say("Canberra")
    parameters = {"model": "gpt-4o-mini"} | ({"stream": True} if streams else {})
    url = f"{provider.url}/v1/chat/completions"
    [trial] = run(url, CAPITAL, [exact_match], parameters=parameters).trials()
    assert trial.scores["exact_match"].value is True
    assert gist(trial.outputs) == "Canberra"
    assert (trial.measures.input_tokens, trial.measures.model_calls) == (100, 1)
    assert (trial.measures.first_token is not None) == streams

    only_trial(
        url,
        {"messages": [{"role": "system", "content": "Be brief."}], "turns": ["A?", "B?"]},
        parameters=parameters,
    )
    last = provider.requests[-1]
    assert [text for _, text in last.messages] == ["Be brief.", "A?", "Canberra", "B?"]
    assert last.body.keys() - {"stream", "stream_options"} == {"model", "messages"}


def test_a_chat_completions_url_gets_an_image_in_the_users_message(provider):
    inputs = {"question": "What is it?", "photo": "data:image/png;base64,iVBORw0KGgo="}
    only_trial(f"{provider.url}/v1/chat/completions", inputs, parameters={"model": "m"})
    [message] = provider.requests[0].body["messages"]
    assert [block["type"] for block in message["content"]] == ["text", "image_url"]


def test_a_chat_completions_url_says_what_it_lacks(provider):
    url = f"{provider.url}/v1/chat/completions"
    with pytest.raises(gw.BadInput, match="one text input"):
        only_trial(url, {"question": "A?", "context": "B."})
    provider.script = lambda request: Fail(400, "you must provide a model parameter")
    with pytest.raises(gw.BadInput, match="Name its model"):
        only_trial(url, parameters={"model": ""})
