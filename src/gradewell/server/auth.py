"""Middleware that authenticates a request before its route or body is read."""

import re
from ipaddress import ip_address
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from gradewell.records.errors import GradewellError
from gradewell.server.errors import RequestError, reply_to
from gradewell.server.langsmith import only_reads
from gradewell.server.langsmith.feedback_tokens import has_token
from gradewell.server.sessions import COOKIE, Caller
from gradewell.store.database import Store
from gradewell.store.keys import has_keys, key_of_session, key_with

HEALTH = "/health"

# These need no key. The SDK reads /info, a constant, first. It fetches an attachment without
# headers, at an address that can't be guessed.
_OPEN_TO_READ = re.compile(r"/static/.+|(/api|/api/v1)?/(info|attachments/[\w-]+)")
_SIGNING = ("/sign-in", "/sign-out")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9.-]+))(?::\d+)?")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_MAKE_A_KEY = "Make one on the server with `gradewell keys create NAME`."


def is_loopback(host: str) -> bool:
    """Whether a host is this machine. DNS is not used: anyone can point a name at loopback."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.removesuffix(".").rpartition(".")[2] == "localhost"


class AuthMiddleware:
    """Checks keys. A `public` server, which other machines can reach, always needs one."""

    def __init__(self, app: ASGIApp, store: Store, public: bool) -> None:
        self._app, self._store, self._public = app, store, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http" and scope["path"] != HEALTH:
            try:
                answer = await self._refusal(Request(scope)) or answer
            except GradewellError as error:
                answer = reply_to(error, Request(scope))
        await answer(scope, receive, send)

    async def _refusal(self, request: Request) -> Response | None:
        method, path = request.method, request.scope["path"]
        is_plain_read = method in ("GET", "HEAD")
        if not (is_presigned := has_token(request.scope)):
            _require_same_origin(request, is_plain_read)
        request.state.caller = caller = await run_in_threadpool(self._identify, request)
        if not caller.keys_on:
            _require_this_machine(request)
        elif is_presigned or path in _SIGNING or (is_plain_read and _OPEN_TO_READ.fullmatch(path)):
            pass
        elif caller.name is None:
            if "text/html" in request.headers.get("accept", "") and not _secret_in(request):
                return _to_sign_in(request, is_plain_read)
            problem = "The key is unknown or revoked" if _secret_in(request) else "A key is needed"
            raise RequestError(401, f"{problem}. {_MAKE_A_KEY} Send it in the header x-api-key.")
        elif not caller.can_write and not only_reads(method, path):
            raise RequestError(403, f"The key `{caller.name}` is read-only.")
        return None

    def _identify(self, request: Request) -> Caller:
        """The caller. Keys are not cached, so a new or revoked key applies at once."""
        secret, token = _secret_in(request), request.cookies.get(COOKIE)
        with self._store.read() as connection:
            if not self._public and not has_keys(connection):
                return Caller(None, can_write=True, keys_on=False)
            if secret:
                key = key_with(connection, secret)
            else:
                key = key_of_session(connection, token) if token else None
        return Caller(key.name, key.can_write, True) if key else Caller(None, False, True)


def _secret_in(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return request.headers.get("x-api-key") or (token if scheme.lower() == "bearer" else "")


def _require_same_origin(request: Request, is_plain_read: bool) -> None:
    """Refuse cross-site requests. Browsers set both headers, and a page can't change them."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if site == "same-origin":  # also true behind a proxy that rewrites Host
        return
    host = request.headers.get("host", "").lower()
    is_foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
    if is_foreign or (site not in (None, "none") and not is_plain_read):
        raise RequestError(403, "This request came from a page of another site, and is refused.")


def _require_this_machine(request: Request) -> None:
    """Refuse other host names (DNS rebinding), and requests that came through a proxy."""
    host = _HOST.fullmatch(request.headers.get("host", "").lower())
    is_local = host is not None and is_loopback(host[1] or host[2])
    if not is_local or any(name in request.headers for name in _PROXY_HEADERS):
        raise RequestError(
            403,
            "This server has no key, so it answers only to `localhost`, without a proxy. "
            f"Any other access needs a key. {_MAKE_A_KEY}",
        )


def _to_sign_in(request: Request, come_back: bool) -> Response:
    query = request.scope["query_string"].decode("latin-1")
    wanted = quote(request.scope["path"]) + (f"?{query}" if query else "")
    return RedirectResponse(f"/sign-in?next={quote(wanted if come_back else '/', safe='/')}", 303)
