"""The web pages."""

from starlette.applications import Starlette

from gradewell.server.web import (
    alerts,
    comparisons,
    corrections,
    dataset_forms,
    datasets,
    disagreements,
    experiments,
    labels,
    playground,
    projects,
    prompts,
    queues,
    sdk_links,
    sign_in,
    threads,
    traces,
    uploads,
)
from gradewell.server.web.routing import no_such_page
from gradewell.server.web.templating import static_route, templates
from gradewell.workspace.views.overview import Overviews

_MODULES = (
    experiments,
    traces,
    labels,
    comparisons,
    sdk_links,
    uploads,
    dataset_forms,
    datasets,
    queues,
    disagreements,
    corrections,
    projects,
    alerts,
    threads,
    prompts,
    playground,
    sign_in,
)


def add_pages(app: Starlette) -> None:
    """Call it after adding LangSmith's API. A path that neither one matches gets a 404 page."""
    app.state.overviews = Overviews(app.state.store)
    templates()
    pages = [route for module in _MODULES for route in module.page.routes]
    app.router.routes[:0] = [static_route(), *pages]
    app.router.routes.append(no_such_page())
