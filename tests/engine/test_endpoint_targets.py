import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.commands import gradewell, write
from support.examples import only_trial, run, same

import gradewell as gw


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers, body))
        status, reply = self.server.script(body)
        encoded = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    def log_message(self, *arguments):
        pass


class HangsUpLate(Handler):
    """Offers to keep the connection, and closes it as the next request comes."""

    protocol_version = "HTTP/1.1"

    def handle(self):
        self.handle_one_request()
        self.rfile.peek()


@pytest.fixture
def agent():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.script = lambda body: (200, {"answer": body["question"]})
        server.url = f"http://127.0.0.1:{server.server_port}/ask"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_inputs_go_in_as_json_with_the_headers(agent, monkeypatch):
    monkeypatch.setenv("TEAM", "hr")
    trial = only_trial(gw.Endpoint(agent.url, {"X-Team": "${TEAM}"}), {"question": "연차?"})
    assert trial.outputs == {"answer": "연차?"}
    assert agent.requests[0][0]["X-Team"] == "hr"


def test_plain_text_is_an_output_and_a_server_error_fails_the_trial(agent):
    agent.script = lambda body: (500, "broke") if body["question"] == "q1" else (200, "fine")
    first, second = run(agent.url, 2).trials()
    assert first.outputs == {"output": "fine"}
    assert "500" in second.error
    assert len(agent.requests) == 2


def test_a_server_that_closes_a_connection_after_its_reply_fails_no_trial(agent):
    agent.RequestHandlerClass = HangsUpLate
    trials = run(agent.url, 4, max_concurrency=1).trials()
    assert [trial.error for trial in trials] == [None] * 4
    assert len(agent.requests) == 4


@pytest.mark.parametrize("text", ["3.10", "true", "007", '"quoted"', "null"])
def test_a_reply_that_is_not_declared_json_stays_text(agent, text):
    agent.script = lambda body: (200, text)
    assert only_trial(agent.url).outputs == {"output": text}


@pytest.mark.parametrize(
    ("reply", "fails"),
    [
        ({"error": "the index is down"}, True),
        ({"error": {"code": 7}, "answer": None, "request_id": "r1"}, True),
        ({"errors": [{"message": "no"}], "data": None}, True),
        ({"status": "error", "message": "no"}, True),
        ({"error": None, "label": "spam"}, False),
        ({"error": "one source was down", "answer": "15 days"}, False),
    ],
)
def test_an_error_with_status_200_fails_the_trial(agent, reply, fails):
    agent.script = lambda body: (200, reply)
    assert only_trial(agent.url).outputs == (None if fails else reply)


def test_a_429_is_tried_again(agent):
    answer = agent.script
    agent.script = lambda body: (429, "wait") if len(agent.requests) <= 2 else answer(body)
    summary = run(agent.url, 5, [same]).summary()
    assert (summary.scores["same"].mean, summary.stability.retries) == (1, 2)


@pytest.mark.parametrize(
    ("reply", "fix"),
    [
        ((401, "no"), "Check the key"),
        ((404, "no"), "Check the URL"),
        ((422, {"detail": [{"type": "missing", "loc": ["body", "query"]}]}), "input fields"),
    ],
)
def test_a_fault_that_no_request_can_pass_stops_the_run(agent, reply, fix):
    agent.script = lambda body: reply
    with pytest.raises(gw.BadInput, match=fix):
        run(agent.url, 200)
    assert len(agent.requests) <= 4


def test_an_endpoint_that_is_not_running_stops_the_run():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(gw.BadInput, match="Is it running"):
            run(f"http://127.0.0.1:{unused.getsockname()[1]}", 200)


def test_resume_reads_secrets_from_the_environment_again(agent, project, monkeypatch):
    write("golden.csv", "question,answer\nq0,a0\nq1,a1\n")
    answer = agent.script
    agent.script = lambda body: (401, "expired") if body["question"] == "q1" else answer(body)
    monkeypatch.setenv("AGENT_TOKEN", "first-secret-0123")
    headers = ["-H", "Authorization: Bearer first-secret-0123", "-H", "X-Api-Key: typed-secret"]
    assert gradewell("run", "golden.csv", agent.url, *headers, "--max-concurrency", 1).code == 3
    kept = b"".join(path.read_bytes() for path in project.rglob("*") if path.is_file())
    assert b"first-secret" not in kept
    assert b"typed-secret" not in kept

    agent.script = answer
    monkeypatch.setenv("AGENT_TOKEN", "second-secret-0123")
    assert gradewell("resume", "latest").refused("X-Api-Key", "--header")
    assert gradewell("resume", "latest", "-H", "X-Api-Key: typed-secret").code == 0
    assert agent.requests[-1][0]["Authorization"] == "Bearer second-secret-0123"
