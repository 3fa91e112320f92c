"""Runs page handlers, which are blocking functions, on threads."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Route
from starlette.types import Scope

from gradewell.records.author import authored_by
from gradewell.records.dataset import Outdated
from gradewell.records.errors import GradewellError, NotFound
from gradewell.records.time_zone import in_zone
from gradewell.records.translation import _, in_language
from gradewell.records.values import loads
from gradewell.server.errors import reply_to
from gradewell.server.web.request import PageRequest
from gradewell.server.web.templating import HEADERS
from gradewell.workspace.views.dataset_versions import CHANGES_SHOWN, signed_changes

Handler = Callable[[PageRequest], Response]

_SHARED_WITH_API = "/datasets"


class PageRoute(Route):
    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        """On a path that LangSmith's API also has, only a request for HTML gets the page."""
        match, found = super().matches(scope)
        if match is Match.FULL and (
            not self.path.startswith(_SHARED_WITH_API)
            or "text/html" in Headers(scope=scope).get("accept", "")
        ):
            return match, found
        return Match.NONE, {}


@dataclass
class Pages:
    routes: list[Route] = field(default_factory=list)

    def __call__(self, path: str, method: str = "GET") -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.routes.append(PageRoute(path, _endpoint(handler), methods=[method]))
            return handler

        return add


def no_such_page() -> Route:
    def refuse(request: PageRequest) -> Response:
        raise NotFound(_("There is no page at this address."))

    return Route("/{path:path}", _endpoint(refuse), methods=["GET", "POST"])


def _refusal(request: PageRequest, error: Outdated) -> Response:
    """Show what someone else changed meanwhile."""
    changes = signed_changes(request.store, error.pairs[:CHANGES_SHOWN])
    return request.show(
        "refusal.html" if request.is_scripted else "refused.html",
        409,
        problem=str(error),
        changes=changes,
        more=len(error.pairs) - len(changes),
        seen=error.version,
    )


def _endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    def answer(request: PageRequest) -> Response:
        try:
            signs = request.http.method == "POST" and request.caller.can_write
            with authored_by(request.person.sign() if signs else ""):
                response = handler(request)
        except Outdated as error:
            response = _refusal(request, error)
        except GradewellError as error:
            response = reply_to(error)
            if not request.is_scripted:
                problem, status = loads(response.body)["detail"], response.status_code
                response = request.show(
                    "problem.html", status, problem=problem, missing=status == 404
                )
        request.person.remember(response)
        response.headers.update(HEADERS)
        response.headers.add_vary_header("Accept-Language, Cookie")
        return response

    async def endpoint(request: Request) -> Response:
        asked = PageRequest(request, await request.body())
        with in_zone(asked.time_zone), in_language(asked.language):
            return await run_in_threadpool(answer, asked)

    return endpoint
