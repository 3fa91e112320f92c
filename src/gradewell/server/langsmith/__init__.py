"""LangSmith's API, for its unmodified SDKs."""

from starlette.applications import Starlette

from gradewell.server.errors import RequestError
from gradewell.server.langsmith import (
    datasets,
    examples,
    feedback,
    feedback_tokens,
    projects,
    prompts,
    queues,
    runs,
    threads,
    tracing,
)
from gradewell.server.langsmith.routing import ApiRequest, ApiRoute
from gradewell.workspace.projects.catalog import ensure_default_project

# `/feedback/tokens` must come before `/feedback/{id}`.
_MODULES = (
    tracing,
    feedback_tokens,
    feedback,
    examples,
    datasets,
    projects,
    runs,
    threads,
    queues,
    prompts,
)
_ROUTES = [route for module in _MODULES for route in module.route]
_QUERIES = [route.path_regex for route in _ROUTES if route.only_reads]


def add_langsmith_api(app: Starlette) -> None:
    """Add the routes. The last one refuses every request that is not from a browser."""
    ensure_default_project(app.state.store)
    fallback = ApiRoute("/{path:path}", _refuse, "GET", "POST", "PUT", "PATCH", "DELETE")
    app.router.routes += [*_ROUTES, fallback]


def only_reads(method: str, path: str) -> bool:
    """Whether a request changes nothing. Some queries of the API use POST."""
    is_query = method == "POST" and any(each.fullmatch(path) for each in _QUERIES)
    return is_query or method in ("GET", "HEAD")


def _refuse(call: ApiRequest) -> None:
    raise RequestError(
        404,
        f"gradewell does not support {call.request.method} {call.request.url.path:.200}. "
        "docs/langsmith.md lists the supported calls.",
    )
