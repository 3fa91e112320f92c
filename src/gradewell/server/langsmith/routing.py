"""The requests, routes and paging of LangSmith's API."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Route
from starlette.types import Scope

from gradewell.records.author import authored_by
from gradewell.records.errors import BadInput, NotFound
from gradewell.records.values import Fields, dumps
from gradewell.server.sessions import caller_of
from gradewell.store.database import Store
from gradewell.wire.field_reader import FieldReader, json_in, uuid_in
from gradewell.wire.multipart import Part, parts_of

T = TypeVar("T")

PLAIN = ("", "/api/v1", "/api")
PLATFORM = ("/v1/platform", "/api/v1/platform")
V2 = ("/api/v2",)
PAGE, LARGEST_PAGE = 100, 1000
_WITHOUT_A_KEY = "SDK"
"""The author of a client's changes while keys are off."""


class ApiRequest:
    def __init__(self, request: Request, content: bytes) -> None:
        self.request, self.content = request, content
        self.store: Store = request.app.state.store
        self.origin = str(request.base_url).rstrip("/")
        self.files_at = f"{self.origin}/api/v1/attachments/"

    @cached_property
    def json(self) -> Any:
        return json_in(self.content, "The body")

    @cached_property
    def body(self) -> FieldReader:
        return FieldReader(self.json)

    @cached_property
    def query(self) -> FieldReader:
        pairs = self.request.query_params
        return FieldReader({k: v[0] if len(v := pairs.getlist(k)) == 1 else v for k in pairs})

    @property
    def array(self) -> list[Any]:
        if not isinstance(self.json, list):
            raise BadInput("The body must be a JSON array.")
        return self.json

    @property
    def parts(self) -> Iterable[Part]:
        return parts_of(self.content, self.request.headers.get("content-type", ""))

    @property
    def id(self) -> str:
        return self.uuid("id")

    def uuid(self, name: str) -> str:
        return uuid_in(self.request.path_params[name], "The id in the path")

    @property
    def window(self) -> tuple[int, int]:
        """The offset and the limit of a plain list."""
        return self.query.count("offset"), self.query.count("limit", PAGE, LARGEST_PAGE)

    def page(self, items: Iterable[T]) -> list[T]:
        offset, limit = self.window
        return list(islice(items, offset, offset + limit))


Handler = Callable[[ApiRequest], object]


def page_size(given: FieldReader) -> int:
    return given.count("page_size", most=LARGEST_PAGE) or PAGE


def numbered_page(given: FieldReader, read: Callable[[int, int], list[Fields]]) -> Fields:
    """A v2 page whose cursor is an offset. `read` takes an offset and a limit."""
    offset, size = given.count("cursor"), page_size(given)
    items = read(offset, size + 1)
    return {"items": items[:size], "next_cursor": str(offset + size) if items[size:] else None}


class ApiRoute(Route):
    """A route whose handler runs on a thread, and returns a response or a JSON value."""

    def __init__(
        self, path: str, handler: Handler, *methods: str, only_reads: bool = False
    ) -> None:
        super().__init__(path, self._endpoint, methods=list(methods))
        self.handler, self.only_reads = handler, only_reads

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        """Some paths are also pages. A browser gets the page."""
        match, found = super().matches(scope)
        if match is Match.FULL and not _is_for_browser(scope):
            return match, found
        return Match.NONE, {}

    async def _endpoint(self, request: Request) -> Response:
        return await run_in_threadpool(self._answer, ApiRequest(request, await request.body()))

    def _answer(self, call: ApiRequest) -> Response:
        try:
            with authored_by(caller_of(call.request).name or _WITHOUT_A_KEY):
                result = self.handler(call)
        except NotFound as error:
            # The JavaScript SDK looks for these words, and not at the status.
            raise NotFound(f"Resource not found. {error}") from None
        if isinstance(result, Response):
            return result
        return Response(dumps({} if result is None else result), media_type="application/json")


class Routes(list[ApiRoute]):
    """A module's routes. Call it to get a decorator that adds one under each base path."""

    def __call__(
        self, method: str, path: str, bases: tuple[str, ...] = PLAIN, *, only_reads: bool = False
    ) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.extend(ApiRoute(at + path, handler, method, only_reads=only_reads) for at in bases)
            return handler

        return add


def _is_for_browser(scope: Scope) -> bool:
    is_shared = not scope["path"].startswith(("/api/", "/v1/"))
    return is_shared and "text/html" in Headers(scope=scope).get("accept", "")
