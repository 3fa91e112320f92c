"""Identifies the caller, and signs browsers in and out."""

import re
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import Response

from gradewell.store.keys import SESSION_SECONDS, close_session, open_session

COOKIE = "gradewell_session"

# Browsers read `//host` and `/\host` as another site, and drop tabs and newlines first.
_LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f\x7f]*")


@dataclass(frozen=True, slots=True)
class Caller:
    name: str | None
    """The key's name. None while keys are off, and on a route that needs no key."""
    can_write: bool
    keys_on: bool


def caller_of(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


def sign_in(request: Request, secret: str, response: Response) -> bool:
    """Set the session cookie if the key is valid, and return whether it is."""
    token = open_session(request.app.state.store, secret)
    if token is not None:
        is_https = request.url.scheme == "https"
        # Lax, so that a link from a chat or a mail opens without another sign-in.
        response.set_cookie(
            COOKIE, token, SESSION_SECONDS, secure=is_https, httponly=True, samesite="lax"
        )
    return token is not None


def sign_out(request: Request, response: Response) -> None:
    if token := request.cookies.get(COOKIE):
        close_session(request.app.state.store, token)
    response.delete_cookie(COOKIE)


def local_path(given: str | None) -> str:
    """The path to open after signing in. It is never on another site."""
    return given if given and _LOCAL_PATH.fullmatch(given) else "/"
