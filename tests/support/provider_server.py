"""A scriptable loopback server that speaks the chat API of every provider."""

import json
import math
import os
import socket
import struct
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.provider_shapes import SHAPES, Say, error_body, parse_request
from support.provider_shapes import ToolUse as ToolUse
from support.provider_streams import STREAMS

_KEYED = ("openai", "anthropic", "google")
_TOKEN = b'{"access_token": "scripted-google-token", "expires_in": 3600}'


@dataclass
class Fail:
    """An HTTP error in the provider's own shape."""

    status: int
    message: str = "Scripted failure."
    headers: dict = field(default_factory=dict)
    code: str | None = None


@dataclass
class Raw:
    """A body that is sent as it is."""

    body: bytes
    status: int = 200


class Reset:
    """Drops the connection without an answer."""


def fill(schema, verdict=True, **named):
    """A value that fits a schema. Booleans are `verdict`; `named` sets fields at any depth."""
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {
            name: named[name] if name in named else fill(part, verdict, **named)
            for name, part in schema["properties"].items()
        }
    if schema["type"] == "array":
        return [fill(schema["items"], verdict, **named)]
    return {"boolean": verdict, "string": "Scripted."}.get(schema["type"], 1)


def approve(request):
    return fill(request.schema) if request.schema else "Scripted."


def in_turn(*replies, then=approve):
    """A script that gives these replies in order, and afterwards follows `then`."""
    waiting = deque(replies)

    def script(request):
        try:
            return waiting.popleft()
        except IndexError:
            return then(request)

    return script


class TokenBucket:
    """A limit is called on each arrival. It returns None, or the seconds until there is room."""

    def __init__(self, rate, burst=None):
        self.rate, self.burst = rate, burst or rate
        self.tokens, self.checked = self.burst, 0.0

    def __call__(self, now, in_flight):
        self.tokens = min(self.burst, self.tokens + (now - self.checked) * self.rate)
        self.checked = now
        if self.tokens < 1:
            return (1 - self.tokens) / self.rate
        self.tokens -= 1
        return None


class FixedWindow:
    def __init__(self, calls, seconds=1.0):
        self.calls, self.seconds = calls, seconds
        self.start, self.window, self.used = None, 0, 0

    def __call__(self, now, in_flight):
        self.start = now if self.start is None else self.start
        window, into = divmod(now - self.start, self.seconds)
        if window != self.window:
            self.window, self.used = window, 0
        if self.used >= self.calls:
            return self.seconds - into
        self.used += 1
        return None


class SlidingWindow:
    def __init__(self, calls, seconds):
        self.seconds, self.served = seconds, deque(maxlen=calls)

    def __call__(self, now, in_flight):
        if len(self.served) == self.served.maxlen and now < self.served[0] + self.seconds:
            return self.served[0] + self.seconds - now
        self.served.append(now)
        return None


def at_once(calls):
    return lambda now, in_flight: 0.1 if in_flight >= calls else None


class ProviderServer:
    """Use it as a context manager. `script(request)` returns what to answer:

    text, a dict (JSON, or the arguments of a forced tool), `Say`, `ToolUse`, `Fail`, `Raw` or
    `Reset()`. `limit` refuses calls with 429, and with Retry-After unless that is switched off.
    """

    def __init__(self, script=approve, *, limit=None, retry_after=True, latency=0.0):
        self.script, self.limit = script, limit
        self.retry_after, self.latency = retry_after, latency
        self.requests = []
        self.most_at_once = 0
        self._in_flight = 0
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def environment(self):
        """Settings that point the three SDKs, LangChain and gradewell at this server."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_BASE_URL": self.url,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            **{f"{name.upper()}_API_KEY": f"sk-scripted-{name}-key" for name in _KEYED},
        }

    @property
    def cloud_environment(self):
        """The same for the clouds and Ollama. No SDK may look for credentials anywhere else."""
        return {
            "AZURE_OPENAI_ENDPOINT": self.url,
            "AZURE_OPENAI_API_KEY": "sk-scripted-azure-key",
            "AZURE_TOKEN_CREDENTIALS": "AzureCliCredential",
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "scripted-id",
            "AWS_SECRET_ACCESS_KEY": "sk-scripted-bedrock-key",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "GOOGLE_VERTEX_BASE_URL": self.url,
            "GOOGLE_APPLICATION_CREDENTIALS": "absent.json",
            "NO_GCE_CHECK": "true",
            "OLLAMA_HOST": self.url.removeprefix("http://"),
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request):
        with self._lock:
            request.time = time.monotonic()
            self.requests.append(request)
            if self.limit and (wait := self.limit(request.time, self._in_flight)) is not None:
                headers = {"Retry-After": math.ceil(wait)} if self.retry_after else {}
                return Fail(429, "Rate limit reached.", headers)
            self._in_flight += 1
            self.most_at_once = max(self.most_at_once, self._in_flight)
        try:
            time.sleep(self.latency)
            return self.script(request)
        finally:
            with self._lock:
                self._in_flight -= 1


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        if self.path == "/token":
            self._send(200, _TOKEN)
            return
        if (request := parse_request(self.path, headers, raw)) is None:
            self._send(404, b"Not Found")
            return
        request.path = self.path
        reply = self.server.answer(request)
        request.status = getattr(reply, "status", 200)
        if isinstance(reply, Reset):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
        elif isinstance(reply, Raw):
            self._send(reply.status, reply.body)
        elif isinstance(reply, Fail):
            body = error_body(request.provider, reply.status, reply.message, reply.code)
            self._send(reply.status, json.dumps(body).encode(), reply.headers)
        else:
            body = SHAPES[request.api](request, Say.of(reply, request))
            if request.streams and request.api in STREAMS:
                events = "".join(STREAMS[request.api](request, body))
                self._send(200, events.encode(), kind="text/event-stream")
            else:
                self._send(200, json.dumps(body).encode())

    def _send(self, status, body, headers=None, kind="application/json"):
        self.send_response(status)
        standard = {"Content-Type": kind, "Content-Length": len(body)}
        for name, value in (standard | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # the client was cancelled

    def log_message(self, *parts):
        """Keeps test output quiet."""
