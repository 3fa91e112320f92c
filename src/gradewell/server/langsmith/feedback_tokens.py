"""Routes for presigned feedback tokens, with which an end user's browser sends feedback."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from urllib.parse import parse_qsl

from starlette.middleware.cors import CORSMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from gradewell.records.annotation import Annotation
from gradewell.records.errors import BadInput, Conflict, NotFound
from gradewell.records.ids import new_id
from gradewell.records.period import DAY, HOUR, MINUTE
from gradewell.records.score import as_number
from gradewell.records.translation import _
from gradewell.records.values import Fields, dumps, loads
from gradewell.server.errors import RequestError
from gradewell.server.langsmith.routing import ApiRequest, Routes
from gradewell.store.annotations import tokens
from gradewell.store.annotations.listing import AnnotationFilter, read_annotations
from gradewell.store.annotations.scales import declared_scale
from gradewell.store.annotations.writing import change_annotation
from gradewell.store.langsmith_settings import read_settings
from gradewell.wire.field_reader import FieldReader, dashed, json_in
from gradewell.wire.langsmith.feedback import changed_by, feedback_in, run_id_in
from gradewell.wire.times import iso
from gradewell.workspace.projects.ingest import ingest

route = Routes()

LARGEST_FEEDBACK = 32 * 2**10
"""Bytes of a body or a query string."""
MOST_USES = 20

_DEFAULT_LIFE, _LONGEST_LIFE = 3 * HOUR, 366 * DAY
_UNITS = {"days": DAY, "hours": HOUR, "minutes": MINUTE}
_MOST_TOKENS, _LARGEST_CONFIG = 100, 16_000
_VERDICT = ("score", "value", "comment", "correction")
_TOKEN_PATH = re.compile(r"(/api|/api/v1)?/feedback/tokens/[^/]+")


def has_token(scope: Scope) -> bool:
    """Whether the request's path holds a token, which is then its only credential."""
    return scope["type"] == "http" and bool(_TOKEN_PATH.fullmatch(scope["path"]))


class TokenCorsMiddleware:
    """Lets a page of any origin use a token. Cookies and keys mean nothing on those paths."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._with_cors = CORSMiddleware(
            app,
            allow_origin_regex=".*",
            allow_methods=("GET", "POST"),
            allow_headers=("*",),
            allow_credentials=True,  # `navigator.sendBeacon` needs it
            allow_private_network=True,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._with_cors if has_token(scope) else self._app)(scope, receive, send)


@route("POST", "/feedback/tokens")
def create(call: ApiRequest) -> object:
    is_list = isinstance(call.json, list)
    if is_list and len(call.array) > _MOST_TOKENS:
        raise BadInput(f"One request makes at most {_MOST_TOKENS} tokens.")
    asked = call.array if is_list else [call.json]
    grants = [_grant_in(call, FieldReader(each, "A token's settings")) for each in asked]
    made = zip(tokens.create_tokens(call.store, grants), grants, strict=True)
    shown = [_token_out(call, *each) for each in made]
    return shown if is_list else shown[0]


@route("GET", "/feedback/tokens")
def search(call: ApiRequest) -> object:
    if not call.request.state.caller.can_write:
        raise RequestError(403, "A token can write feedback, so a read-only key can't list it.")
    found = tokens.list_tokens(call.store, _run_id(call.query))
    return call.page(_token_out(call, *each) for each in found)


@route("GET", "/feedback/tokens/{id}")
def send_by_link(call: ApiRequest) -> object:
    headers = call.request.headers
    if call.request.method == "HEAD" or "prefetch" in headers.get("sec-purpose", ""):
        raise RequestError(405, "Feedback is sent with GET or POST, and never by a prefetch.")
    if len(call.request.scope["query_string"]) > LARGEST_FEEDBACK:
        raise RequestError(414, f"Feedback may have at most {LARGEST_FEEDBACK // 2**10} KiB.")
    _take(call, _from_texts(dict(call.request.query_params)))
    kept_private = {"cache-control": "no-store", "referrer-policy": "no-referrer"}
    if "text/html" in headers.get("accept", ""):
        return PlainTextResponse(_("Thank you. Your feedback is saved."), headers=kept_private)
    return PlainTextResponse("{}", headers=kept_private, media_type="application/json")


@route("POST", "/feedback/tokens/{id}")
def send(call: ApiRequest) -> None:
    given = _from_texts(dict(call.request.query_params))
    is_form = "x-www-form-urlencoded" in call.request.headers.get("content-type", "")
    if is_form and not call.content.lstrip().startswith(b"{"):  # curl gives JSON that type too
        given |= _from_texts(dict(parse_qsl(call.content.decode(errors="replace"))))
    elif call.content:
        given |= call.body.fields
    _take(call, given)


def _grant_in(call: ApiRequest, given: FieldReader) -> tokens.Grant:
    now, config, life = time.time(), given.object("feedback_config"), given.object("expires_in")
    seconds = sum(FieldReader(life or {}).count(name) * unit for name, unit in _UNITS.items())
    expires_at = given.time("expires_at") or now + (seconds if life else _DEFAULT_LIFE)
    if expires_at > now + _LONGEST_LIFE:
        raise BadInput(f"A token may last for at most {_LONGEST_LIFE // DAY} days.")
    if len(dumps(config)) > _LARGEST_CONFIG:
        raise BadInput(f"`feedback_config` may have at most {_LARGEST_CONFIG:,} characters.")
    if (feedback_id := given.uuid("id")) and _stored(call, feedback_id):
        raise Conflict(f"The feedback {dashed(feedback_id)} exists. Give the token another id.")
    return tokens.Grant(
        _run_id(given),
        given.name("feedback_key"),
        feedback_id or new_id(),
        expires_at,
        given.uuid("session_id"),
        dumps(config) if config else None,
    )


def _run_id(given: FieldReader) -> str:
    if (span_id := run_id_in(given)) is None:
        raise BadInput("`run_id` is required.")
    return span_id


def _token_out(call: ApiRequest, token: str, grant: tokens.Grant) -> Fields:
    url = f"{call.origin}/api/v1/feedback/tokens/{dashed(token)}"
    return {
        "id": dashed(token),
        "url": url,
        "expires_at": iso(grant.expires_at),
        "feedback_key": grant.key,
    }


def _from_texts(given: dict[str, str]) -> Fields:
    """The fields of a query string or a form, in which every value is text."""
    fields: Fields = {name: text for name, text in given.items() if text}
    if "score" in fields and (score := as_number(fields["score"])) is not None:
        fields["score"] = score
    for name in fields.keys() & {"correction", "metadata"}:
        with suppress(BadInput):  # a correction may be plain text
            fields[name] = (
                json_in(given[name], f"`{name}`") if given[name][0] == "{" else given[name]
            )
    return fields


def _take(call: ApiRequest, given: Fields) -> None:
    """Store a token's one piece of feedback. Each use changes the fields that it gives."""
    with call.store.read() as connection:
        if (grant := tokens.find_grant(connection, call.id)) is None:
            raise NotFound("This feedback link is unknown.")
        declared = declared_scale(connection, grant.key)
    if grant.expires_at <= time.time():
        raise RequestError(410, "This feedback link has expired.")
    feedback, verdict = _feedback_in(call, grant, FieldReader(given))
    bounds = declared.range or (feedback.scale and feedback.scale.range)
    if bounds and feedback.value is not None and not bounds[0] <= feedback.value <= bounds[1]:
        raise BadInput(f"The score must be from {bounds[0]:g} to {bounds[1]:g}.")
    if grant.uses >= MOST_USES or not tokens.use_token(call.store, call.id, MOST_USES):
        raise RequestError(410, f"This feedback link has been used {MOST_USES} times.")

    def changed(earlier: Annotation) -> Annotation:
        if earlier.key != grant.key or earlier.sender != "person":
            raise Conflict("Other feedback has taken the id of this link.")
        extras = (earlier.extras or {}) | (feedback.extras or {} if given.get("metadata") else {})
        return changed_by(FieldReader(verdict), replace(earlier, extras=extras))

    ingest(call.store, [], [feedback])  # does nothing after the first use
    change_annotation(call.store, grant.feedback_id, changed)


def _feedback_in(
    call: ApiRequest, grant: tokens.Grant, given: FieldReader
) -> tuple[Annotation, Fields]:
    """The feedback, and the fields that it changes. The sender chooses no run, key or author."""
    verdict = {name: given.fields[name] for name in _VERDICT if given.fields.get(name) is not None}
    if not verdict:
        raise BadInput("Give a `score`, a `value`, a `comment` or a `correction`.")
    if "score" in verdict or "value" in verdict:  # they are one vote, and change together
        verdict = {"score": None, "value": None} | verdict
    declared = read_settings(call.store, "feedback_config").get(grant.key, {})
    config = declared.get("feedback_config") or loads(grant.config or "null")
    about = {"run_id": grant.span_id, "session_id": grant.project_id, "key": grant.key}
    about |= {"id": grant.feedback_id, "feedback_config": config}
    feedback = feedback_in(FieldReader(verdict | about))
    extras = (feedback.extras or {}) | {"source": given.object("metadata") or {}}
    if verdict.get("score", 0) is None and isinstance(verdict["value"], str):
        verdict["score"] = feedback.value  # the number of the category that it names
    return replace(feedback, sender="person", extras=extras), verdict


def _stored(call: ApiRequest, feedback_id: str) -> bool:
    with call.store.read() as connection:
        return bool(list(read_annotations(connection, AnnotationFilter(id=feedback_id))))
