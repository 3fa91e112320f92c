"""Makes a span of one model call, and passes the call through the recording's interceptors."""

import json
import re
import time
from itertools import accumulate, islice
from operator import attrgetter
from typing import Any
from urllib.parse import SplitResult

from gradewell.integrations.model_calls.clients import Request
from gradewell.integrations.model_calls.taps import Listener, Piece
from gradewell.records.errors import describe
from gradewell.records.ids import new_id
from gradewell.records.secrets import is_secret_name, redact
from gradewell.records.span import Span, SpanKind
from gradewell.records.values import Fields, as_text, fingerprint, loads, plain
from gradewell.tracing.interceptors import CallRefused, Interceptor, ModelCall, Reply
from gradewell.tracing.recording import Recording, guarded
from gradewell.tracing.snapshots import SHORT_TEXT, cut
from gradewell.wire.event_streams import events_in, placed_events
from gradewell.wire.messages import messages_in
from gradewell.wire.model_requests import (
    is_model_call,
    model_of,
    options_of,
    route_of,
    tools_offered_in,
    without_logins,
)
from gradewell.wire.provider_streams import joined_stream
from gradewell.wire.shapes import as_dict, as_list
from gradewell.wire.trace import CALL_ID, HOOK, OFFERED_TOOLS, OPTIONS, SEEN_BY, SERVER, UNFINISHED
from gradewell.wire.usage import response_info

_QUERY = re.compile(r"\?[^\s'\"]+")
_GAVE_UP = re.compile("^(?:Read|Socket)?Timeout")
_ECHOED = ("tools", "instructions")
"""The Responses API repeats these from the request."""
_VECTORS = ("data", "embedding", "embeddings", "predictions", "embeddingsByType")
_UNREAD = "unread_request"


def model_call_in(request: Request) -> ModelCall | None:
    """None if the request is not to a model."""
    path = request.url.path
    if request.method != "POST" or (route := route_of(path)) is None:
        return None
    fields = _parsed(request.body())
    if not isinstance(fields, dict):
        fields = {_UNREAD: new_id()}  # it is still a call, and equals no other
    if not is_model_call(route, path, fields):
        return None
    url, model = _without_credentials(request.url), model_of(path, fields)
    return ModelCall(url, route.api, fields, model, route.provider, request.headers)


def _without_credentials(url: SplitResult) -> str:
    kept = (part for part in url.query.split("&") if not is_secret_name(part.partition("=")[0]))
    host = url.netloc.rpartition("@")[2]
    return SplitResult(url.scheme, host, url.path, url.query and "&".join(kept), "").geturl()


def _parsed(body: object) -> Any:
    if not isinstance(body, str | bytes | bytearray):
        return None
    try:
        return loads(body)
    except ValueError:
        try:
            return plain(json.loads(body))  # it also takes NaN and half a surrogate pair
        except (ValueError, RecursionError):
            return None


class _TrialCalls:
    """What the hook remembers from call to call of one trial."""

    def __init__(self) -> None:
        self.failed: list[ModelCall] = []
        self.last: tuple[Fields, Fields] = ({}, {})
        """The last request, and its copy in a span."""

    def current_span(self) -> None:
        return None


class CallRecorder(Listener):
    """One call. Whatever it fails to read is left empty in the span, and so is unknown."""

    def __init__(self, recording: Recording, call: ModelCall) -> None:
        super().__init__()
        self.call, self._recording = call, recording
        calls = recording.tracers.setdefault(HOOK, _TrialCalls())
        self._calls = calls if isinstance(calls, _TrialCalls) else _TrialCalls()
        self._passed: list[Interceptor] = []
        self._status, self._content_type = 0, ""

    def begin(self) -> Reply | None:
        """Open the span, and ask each interceptor. Only `CallRefused` and `TooManySteps` escape."""
        call, recording, reply = self.call, self._recording, None
        recording.unfinished[self] = self.end
        self._open()
        asked = call.request
        for interceptor in sorted(recording.interceptors, key=attrgetter("order")):
            self._passed.append(interceptor)
            reply = guarded(interceptor.before)(call)
            if call.request is not asked and call.is_signed:
                call.request = asked
            if reply is not None:
                break
        if call.request is not asked:
            self._note_request()
        if reply is not None:
            self.note_head(200, reply.content_type)
            self.whole(reply.body)
        return reply

    def note_head(self, status: int, content_type: str) -> None:
        self._status, self._content_type = status, content_type

    @guarded
    def end(self, error: BaseException | None = None) -> None:
        if self._recording.unfinished.pop(self, None) is None:
            return
        call, reply = self.call, None
        # A recording that is full gives no span, but its interceptors still need the reply.
        span = call.span or Span("", "", None, "", "llm", 0.0)
        span.end = self.pieces[-1][0] if self.pieces else time.time()
        if isinstance(error, CallRefused):
            self._recording.refused = self._recording.refused or error
            span.kind, span.error = "chain", str(error)
        else:
            if isinstance(error, Exception):
                span.error = _QUERY.sub("", describe(error))  # it may quote the URL
            reply = self._read_reply(span)
            call.failed = span.error is not None
            if not self._status and not call.failed:
                span.error = "The call was cancelled, or the trial ended, before the model replied."
            if reply is None and self._may_be_billed(error):
                span.metadata = (span.metadata or {}) | {UNFINISHED: True}
            elif call.failed:
                self._calls.failed.append(call)
        self.pieces = []
        for interceptor in reversed(self._passed):
            guarded(interceptor.after)(call, reply)

    def _may_be_billed(self, error: BaseException | None) -> bool:
        """A call may be billed if the reply began, or if the client stopped waiting."""
        if self._status:
            return self._status == 200
        return not isinstance(error, Exception) or bool(_GAVE_UP.search(type(error).__name__))

    @guarded
    def _open(self) -> None:
        call, recording = self.call, self._recording
        if call.api == "free":
            return
        kind: SpanKind = "embedding" if call.api == "embedding" else "llm"
        name = call.model or call.api
        span = call.span = recording.open(name, kind, recording.innermost(), is_request=True)
        if span:
            span.model, span.provider = call.model, call.provider
            span.metadata = {SEEN_BY: HOOK, SERVER: call.url.partition("?")[0]}
            span.metadata[OFFERED_TOOLS] = plain(tools_offered_in(call.request))
            self._note_request()
        failed = self._calls.failed
        for earlier in failed[-8:]:
            if earlier.span and earlier.url == call.url and earlier.request == call.request:
                # The SDK is trying again, which is still one call.
                earlier.span.kind, earlier.span.name = "chain", f"{name} (failed, and sent again)"
                failed.remove(earlier)
                recording.requests -= kind == "llm"
                break

    @guarded
    def _note_request(self) -> None:
        """A request repeats the last one's history and tools, so it shares their copies."""
        request, span = without_logins(self.call.request), self.call.span
        if span is None or _UNREAD in request:
            return
        (last, last_copy), copy = self._calls.last, self._recording.snapshots.copy
        inputs: Fields = {}
        for name, value in request.items():
            old = last.get(name)
            if type(value) is list and type(old) is list and value[: len(old)] == old:
                inputs[name] = last_copy[name] + copy(value[len(old) :])
            else:
                inputs[name] = copy(value)
        span.inputs, self._calls.last = inputs, (request, inputs)
        if span.metadata:
            span.metadata[OPTIONS] = fingerprint(options_of(request))

    @guarded
    def _read_reply(self, span: Span) -> Reply | None:
        pieces = self.decompressed(self.pieces)
        body = b"".join([piece for _, piece in pieces])
        if self._status != 200:
            if self._status:
                # A server that refuses a key may quote it.
                said = "" if self._status in (401, 403) else body.decode(errors="replace")
                span.error = _shortened(f"HTTP {self._status} {said}".strip())
            return None
        parsed = _parsed(body) if body.lstrip()[:1] in (b"{", b"[") else None
        if isinstance(parsed, dict) and parsed.get("done") is not False:
            response, is_whole = parsed, True
        else:
            response, is_whole = self._read_stream(span, body, pieces, parsed)
        if response.get("status") in ("queued", "in_progress") and not response.get("output"):
            return None  # the agent fetches the reply later, or never read it
        if error := response.get("error"):
            span.error = _shortened(as_text(as_dict(error).get("message") or error))
        elif response and not is_whole and self.reached_end:
            span.error = "The stream ended before the reply did."
        elif is_whole:
            span.error = None  # a connection may break after the last event
        self._note_response(span, response, is_whole)
        is_other = self.call.api == "other" and self.reached_end and not response
        is_kept = span.error is None and (is_whole or is_other)
        return Reply(body, self._content_type) if is_kept else None

    def _read_stream(
        self, span: Span, body: bytes, pieces: list[Piece], array: object
    ) -> tuple[Fields, bool]:
        """The joined response, and whether it is whole. Google may stream one JSON array."""
        is_array = isinstance(array, list)
        joined = joined_stream(as_list(array) or events_in(body, self._content_type))
        if joined.first_content is not None:
            placed = islice(placed_events(body, self._content_type), joined.first_content, None)
            offset = 1 if is_array else next(placed)[0]
            ends = accumulate(len(piece) for _, piece in pieces)
            span.first_token = next(
                moment for (moment, _), end in zip(pieces, ends, strict=True) if end >= offset
            )
        if "choices" not in joined.response:
            return joined.response, joined.is_finished
        # The usage comes after the finish reason. Some servers leave out one or the other.
        signs = joined.is_finished + self.reached_end + bool(joined.response.get("usage"))
        return joined.response, signs > 1 or b"data: [DONE]" in body[-20:]

    def _note_response(self, span: Span, response: Fields, is_whole: bool) -> None:
        left_out = _VECTORS if span.kind == "embedding" else _ECHOED
        kept = {name: value for name, value in response.items() if name not in left_out}
        if kept.keys() - {"error"}:
            span.outputs = self._recording.snapshots.copy(kept)
        if span.metadata and span.metadata.get(OFFERED_TOOLS):
            replies = messages_in(kept) or ()
            self._recording.requested_tools += sum(len(each.tool_calls) for each in replies)
        info = response_info(response)
        span.model = info.model or span.model
        span.usage = info.usage if is_whole else None
        if span.metadata and (response_id := info.response_id or response.get("responseId")):
            span.metadata[CALL_ID] = response_id


def _shortened(text: str) -> str:
    return cut(redact(text), SHORT_TEXT, len(text))
