"""Redirects from the links that LangSmith's SDK prints to our pages."""

from starlette.responses import Response

from gradewell.records.errors import NotFound
from gradewell.records.translation import _
from gradewell.server.sessions import local_path
from gradewell.server.web.request import PageRequest, go_to
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.store.datasets.history import revisions_by_uuid

page = Pages()


@page("/o/{tenant}/{rest:path}")
def without_tenant(request: PageRequest) -> Response:
    place = "/" + request.here(page=request.query.get("page")).split("/", 3)[3]
    return go_to(local_path(place))


@page("/datasets/{id}/compare")
def experiments(request: PageRequest) -> Response:
    ids = [
        x.replace("-", "") for each in request.all("selectedSessions") for x in each.split(",") if x
    ]
    if len(ids) > 1:
        return go_to(
            address("/compare", e=ids, pairwise=request.query.get("comparativeExperiment"))
        )
    if ids:
        return go_to(f"/experiments/{request.overview(ids[0]).record.id}")
    return go_to(request.path.removesuffix("/compare"))


@page("/datasets/{id}/e/{example}")
def example(request: PageRequest) -> Response:
    uuid = request.id("example")
    with request.store.read() as connection:
        history = revisions_by_uuid(connection, [uuid]).get(uuid)
    if not history:
        raise NotFound(_("The dataset has no such example."))
    return go_to(f"{request.path.rsplit('/', 2)[0]}/examples/{history[-1].revision}")


@page("/projects/p/{id}")
def project(request: PageRequest) -> Response:
    return go_to(request.path.replace("/p/", "/", 1))


@page("/projects/p/{project}/r/{id}")
def run(request: PageRequest) -> Response:
    return go_to(f"/traces/{request.path.rpartition('/')[2]}")
