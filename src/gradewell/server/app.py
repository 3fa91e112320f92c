"""Builds the server's application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse

from gradewell.playground.service import Playground
from gradewell.playground.setup import Setup
from gradewell.records.errors import GradewellError
from gradewell.server.auth import HEALTH, AuthMiddleware
from gradewell.server.body_limits import BodyLimitMiddleware, RequestLimits
from gradewell.server.errors import reply_to
from gradewell.server.langsmith import add_langsmith_api
from gradewell.server.langsmith.feedback_tokens import TokenCorsMiddleware
from gradewell.server.metrics import METRICS, Metrics, MetricsMiddleware
from gradewell.server.otlp import add_otlp
from gradewell.server.web import add_pages
from gradewell.store.database import Store
from gradewell.store.keys import has_keys


def create_app(
    store: Store,
    *,
    public: bool = False,
    limits: RequestLimits | None = None,
    playground: Setup | None = None,
) -> Starlette:
    """The application. Set `public` if other machines can connect."""
    app = Starlette(lifespan=_lifespan)
    app.router.redirect_slashes = False
    app.state.store = store
    app.state.metrics = metrics = Metrics()
    app.state.playground = Playground(store, playground or Setup())
    app.add_exception_handler(GradewellError, lambda request, error: reply_to(error, request))
    app.add_middleware(BodyLimitMiddleware, limits=limits or RequestLimits(), metrics=metrics)
    app.add_middleware(AuthMiddleware, store=store, public=public)  # added later, so runs earlier
    app.add_middleware(TokenCorsMiddleware)
    app.add_middleware(MetricsMiddleware, metrics=metrics)
    app.add_route(HEALTH, _health)
    app.add_route(METRICS, metrics.page)
    add_otlp(app)
    add_langsmith_api(app)
    add_pages(app)
    return app


@asynccontextmanager
async def _lifespan(app: Starlette) -> AsyncIterator[None]:
    yield
    app.state.playground.close()


def _health(request: Request) -> JSONResponse:
    """The health check, which answers 503 while the store can't be read."""
    with request.app.state.store.read() as connection:
        has_keys(connection)
    return JSONResponse({"status": "ok"})
