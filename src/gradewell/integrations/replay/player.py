"""The interceptor that records a trial's model calls, and replays those of its baseline."""

import threading
from collections.abc import Iterable
from dataclasses import asdict, replace
from time import monotonic
from typing import Any

import orjson

from gradewell.integrations.replay.matching import Match, Matcher, Miss
from gradewell.integrations.replay.offline import STRAY_CALL, stray_calls
from gradewell.integrations.replay.requests import request_of, server_state_in
from gradewell.records.cassette import Cassette, RecordedCall, hidden_cassette
from gradewell.records.divergence import DIVERGENCE, OFFLINE, Divergence
from gradewell.records.errors import describe
from gradewell.records.secrets import known_secrets
from gradewell.records.span import Span
from gradewell.records.trial import Trial
from gradewell.records.values import Fields
from gradewell.tracing.interceptors import CallRefused, Interceptor, ModelCall, Reply
from gradewell.tracing.recording import Recording

EXPIRED = "replay expired"
"""The kind of error of a trial that must run again without replay."""

REPLAYED = "replayed"
"""In the metadata of a replayed call's span."""


class Player(Interceptor):
    """With no baseline it only records. Most trials make no call, so parts are made on demand."""

    order = 20
    refusal: CallRefused | None = None
    """Why its trial has no result, if replay is the cause."""
    _divergence: Divergence | None = None
    _matcher: Matcher | None = None
    _retried_calls = 0

    def __init__(self, baseline: Cassette | None = None, *, offline: bool = False) -> None:
        self.baseline = Cassette() if offline and baseline is None else baseline
        self._offline = offline
        self.recorded = Cassette()
        self._lock = threading.Lock()
        self._replayed: list[RecordedCall] = []
        self._live: list[RecordedCall] = []
        self._in_flight: dict[int, tuple[RecordedCall, float, Miss | None]] = {}
        self._parts: dict[bytes, Any] = {}
        self._strays_before = stray_calls.count

    def before(self, call: ModelCall) -> Reply | None:
        try:
            with self._lock:
                return self._answer(call)
        except Exception as error:
            if not self._offline:
                raise
            raise self._refuse(f"A call can't be looked up. {describe(error)}") from error

    def after(self, call: ModelCall, reply: Reply | None) -> None:
        with self._lock:
            if (started := self._in_flight.pop(id(call), None)) is None:
                return
            recorded, start, miss = started
            recorded.seconds, recorded.failed = round(monotonic() - start, 3), call.failed
            if reply is not None:
                recorded.reply, recorded.encoding = _decoded(reply.body)
                recorded.content_type = reply.content_type
                self._retried_calls += miss is not None and miss.had_failed
            if _continues(call.request, self._replayed):
                self.refusal = CallRefused(_EXPIRED_TEXT, kind=EXPIRED) if call.failed else None

    def check(self, recording: Recording) -> None:
        """When its trial has ended: leave it missing if replay may have spoiled its result."""
        # The hook can't tell which of the trials in progress a stray call was for.
        if self._offline and stray_calls.count > self._strays_before:
            self.refusal = self.refusal or CallRefused(STRAY_CALL, kind=OFFLINE)
        recording.refused = recording.refused or self.refusal

    def cassette(self, known: Iterable[str] | None = None) -> Cassette | None:
        """What it has recorded, without credentials."""
        if not (self.recorded.calls or self.recorded.verdicts):
            return None
        with self._lock:  # a copy, since a call may outlive its trial
            calls = [replace(each) for each in self.recorded.calls]
        for call in calls:
            if call.reply and server_state_in(call.request["body"]):
                call.reply = ""  # it is never replayed, and may repeat the request's logins
        return hidden_cassette(replace(self.recorded, calls=calls), known or known_secrets())

    def measure(self, trial: Trial) -> None:
        """Note on the trial what was replayed, and where it first differed from its baseline."""
        if self.baseline is None:
            return
        measures, root = trial.measures, trial.spans[0]
        measures.replayed_calls, measures.live_calls = len(self._replayed), len(self._live)
        if self._replayed:
            measures.latency = measures.first_token = None
            measures.saved_seconds = sum(call.seconds for call in self._replayed)
            saved, whole = replayed_cost(trial.spans), measures.cost or 0.0
            measures.saved_cost = min(saved, whole) if self._live else whole
        was_sped_up = self.baseline.timed_out and bool(self._replayed)
        measures.second_chance = int(self._retried_calls > 0 or was_sped_up)
        if divergence := self._divergence or self._ended_sooner():
            measures.diverged = 1
            root.metadata = (root.metadata or {}) | {DIVERGENCE: asdict(divergence)}

    def _answer(self, call: ModelCall) -> Reply | None:
        request = request_of(call.url, call.headers, call.request)
        request["body"] = self._shared(request["body"])
        found = None if self.baseline is None else self._match(self.baseline, request)
        if isinstance(found, Match):
            reply = Reply(found.reply.encode(found.call.encoding), found.call.content_type)
            self.recorded.calls.append(replace(found.call, request=request, reply=found.reply))
            self._replayed.append(found.call)
            if call.span is not None:
                call.span.metadata = (call.span.metadata or {}) | {REPLAYED: True}
            return reply
        if self._offline:
            raise self._refuse(str(self._divergence))
        self.recorded.calls.append(recorded := RecordedCall(request))
        self._live.append(recorded)
        self._in_flight[id(call)] = recorded, monotonic(), found
        return None

    def _match(self, baseline: Cassette, request: Fields) -> Match | Miss:
        if _continues(request["body"], self._live):  # a server may give the same id again
            return Miss(request)
        matcher = self._matcher = self._matcher or Matcher(baseline)
        if isinstance(found := matcher.take(request), Miss) and self._divergence is None:
            self._divergence = matcher.explain(found, len(self.recorded.calls) + 1)
        return found

    def _refuse(self, why: str) -> CallRefused:
        self.refusal = CallRefused(f"Not run offline. {why}", kind=OFFLINE)
        return self.refusal

    def _ended_sooner(self) -> Divergence | None:
        calls = self.baseline.calls if self.baseline else []
        if (made := len(self._replayed)) < (whole := sum(c.reply is not None for c in calls)):
            return Divergence(made + 1, f"was not made: the baseline made {whole:,}")
        return None

    def _shared(self, body: Fields) -> Fields:
        """The body with one object for each message that its calls repeat, so that memory and
        the work of storing them grow only with the conversation."""

        def one(part: Any) -> Any:
            return self._parts.setdefault(orjson.dumps(part), part)

        return {
            name: [*map(one, value)] if type(value) is list else one(value)
            for name, value in body.items()
        }


def replayed_cost(spans: Iterable[Span]) -> float:
    """The known cost of the calls that were replayed, and so not paid for."""
    used = (span.usage for span in spans if REPLAYED in (span.metadata or ()))
    return sum(usage.cost or 0.0 for usage in used if usage)


_EXPIRED_TEXT = (
    "A changed call continued a replayed response, and the provider refused it. It may no longer "
    "keep that response. A resume runs this trial without replay."
)


def _continues(body: Fields, calls: list[RecordedCall]) -> bool:
    """Whether a request names the reply to one of these calls, in place of sending its history."""
    earlier = body.get("previous_response_id") or body.get("previous_interaction_id")
    return bool(earlier) and any(f'"{earlier}"' in (call.reply or "") for call in calls)


def _decoded(body: bytes) -> tuple[str, str]:
    try:
        return body.decode(), "utf-8"
    except UnicodeDecodeError:  # Bedrock's streams are binary
        return body.decode("latin-1"), "latin-1"
