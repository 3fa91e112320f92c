"""A cassette: the model calls of one trial or grading, kept so that a later run can replay them."""

import re
from base64 import b64decode
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from gradewell.records.credentials import Doubt
from gradewell.records.hiding import stand_in
from gradewell.records.secrets import HIDDEN, Hider, is_in, secrets_in
from gradewell.records.values import Fields, digest, distinct_json, shallow_fields

TARGET = ""
"""The key of the target's cassette. A grading's cassette has its evaluator's key."""

_UNGUESSABLE = 24
MARK = re.compile(r"\[hidden [0-9a-f]+\]")
"""Without its space, a mark after `api_key=` would look like a credential itself."""
_ESCAPE = re.compile(r"(?<!\\)\\++(?:u00([2-7][0-9a-fA-F])|/)")
_ENCODED_EVENT = re.compile(r'"bytes": ?"((?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2,3}=+)?)"')
_STREAMED_FIELDS = re.compile(
    r'"(content|text|delta|arguments|partial_json|input|thinking|reasoning\w*+|refusal|token)"'
    r': ?"((?:[^"\\]++|\\.)*+)"'
)


@dataclass(slots=True)
class RecordedCall:
    request: Fields
    """The `url`, the `body`, and a hash of each of the `headers` that may change the reply."""
    reply: str | None = None
    """The body of the response. None unless it was a success and came whole."""
    content_type: str = ""
    encoding: str = "utf-8"
    seconds: float = 0.0
    failed: bool = False
    """Whether it ended in an error. A cancelled call has no reply, but did not fail."""


@dataclass(slots=True)
class Cassette:
    calls: list[RecordedCall] = field(default_factory=list)
    """In the order in which they began."""
    verdicts: dict[str, str] = field(default_factory=dict)
    """The entries of the judge cache that a grading used."""
    marks: list[str] = field(default_factory=list)
    """The placeholders that replace credentials in the calls."""
    timed_out: bool = False

    def as_fields(self) -> Fields:
        """Plain JSON. It shares the requests' messages, so that they are stored once."""
        return shallow_fields(self) | {"calls": list(map(shallow_fields, self.calls))}

    @classmethod
    def of(cls, fields: Fields) -> "Cassette":
        return replace(cls(**fields), calls=[RecordedCall(**call) for call in fields["calls"]])


def mark_of(secret: str) -> str:
    """It tells two credentials apart, so a request with another one is another request."""
    # A short one could be guessed from a quick hash. A stand-in comes from a slow one.
    hashed = secret if len(secret) >= _UNGUESSABLE else stand_in(secret)
    return f"{HIDDEN[:-1]} {digest(hashed.encode())[:16]}]"


def hidden_cassette(cassette: Cassette, known: Iterable[str]) -> Cassette:
    """The cassette with a mark in place of each credential."""
    calls, known = cassette.calls, set(known)
    requests = distinct_json([call.request for call in calls])
    spelled = list(map(_spelled_text, calls))
    written = "\n".join([*(call.reply or "" for call in calls), *spelled]).encode(errors="replace")
    # As in a trace, what the model wrote is data, unless it is surely a credential. So a test
    # user's password, which the model gives to a tool, does not keep a trial from being replayed.
    asked = secrets_in(requests, known).items()
    secrets = {each for each, doubt in asked if doubt is Doubt.NONE or not is_in(each, written)}
    secrets.update(secrets_in(written, known, Doubt.NONE))
    if not secrets:
        return cassette
    hider, hidden = Hider(secrets, mark_of), []
    for call, text in zip(calls, spelled, strict=True):
        request, reply = hider.copy([call.request, call.reply], [])
        call = replace(call, request=request, reply=reply)
        # No mark can stand for a credential that is encoded, or streamed in pieces.
        if text and any(is_in(each, _spelled_text(call).encode()) for each in secrets):
            call.reply = None
        hidden.append(call)
    return replace(cassette, calls=hidden, marks=sorted({*cassette.marks, *map(mark_of, secrets)}))


def _spelled_text(call: RecordedCall) -> str:
    """What a search of the reply's body would miss: encoded text, and a stream's joined pieces."""
    text = body = call.reply or ""
    if "eventstream" in call.content_type:  # Bedrock's events may be in Base64
        text = _ENCODED_EVENT.sub(lambda x: b64decode(x[1] + "=").decode(errors="replace"), text)
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else "/", text)
    pieces: dict[str, list[str]] = {"": [text] if text != body else []}
    if not body.startswith("{") or "\n{" in body:
        for name, piece in _STREAMED_FIELDS.findall(text):
            pieces.setdefault(name, []).append(piece)
    return "\n".join(map("".join, pieces.values()))
