"""Routes for projects and experiments (the API's "sessions"), and for experiments' results."""

import logging
import time
from collections.abc import Callable, Iterable

from gradewell.records.errors import BadInput
from gradewell.records.filter import Compare, Condition, SpanFilter
from gradewell.records.ids import new_id
from gradewell.records.project import ProjectRecord
from gradewell.records.values import Fields, folded
from gradewell.server.langsmith import client_projects as projects
from gradewell.server.langsmith.client_runs import examples_with_runs, run_stats
from gradewell.server.langsmith.routing import (
    LARGEST_PAGE,
    PAGE,
    V2,
    ApiRequest,
    Routes,
    numbered_page,
)
from gradewell.store.annotations.listing import AnnotationFilter, read_annotations
from gradewell.store.datasets.catalog import dataset_by_id
from gradewell.store.datasets.versions import version_at, versions_of
from gradewell.store.langsmith_settings import save_setting
from gradewell.store.traces.projects import projects_named, read_projects
from gradewell.wire.field_reader import contains, dashed
from gradewell.wire.langsmith import TENANT
from gradewell.wire.langsmith.examples import as_of_in, example_out
from gradewell.wire.langsmith.feedback import feedback_stats
from gradewell.wire.langsmith.filters import parse_filter
from gradewell.wire.langsmith.projects import changes_in, project_in, project_out
from gradewell.wire.langsmith.queries import NOT_ABANDONED
from gradewell.wire.langsmith.runs import ClientRun, run_out, run_out_v2
from gradewell.wire.times import iso
from gradewell.workspace.projects import catalog

route = Routes()
log = logging.getLogger("gradewell.server")


@route("POST", "/sessions")
def create(call: ApiRequest) -> object:
    dataset_id, reuse = call.body.uuid("reference_dataset_id"), bool(call.query.flag("upsert"))
    project, is_new = projects.start_project(
        call.store, project_in(call.body), dataset_id, reuse=reuse
    )
    if is_new and dataset_id:
        link = f"/datasets/{dashed(dataset_id)}/compare?selectedSessions={dashed(project.id)}"
        log.info("Experiment %r: %s%s", project.name, call.origin, link)
    return _shown(call, [project])[0]


@route("GET", "/sessions")
def search(call: ApiRequest) -> object:
    query = call.query
    ids, is_free = query.uuids("id"), query.flag("reference_free")
    part, metadata = folded(query.text("name_contains") or ""), query.object("metadata") or {}
    datasets = [dataset_by_id(call.store, each) for each in query.uuids("reference_dataset") or ()]
    as_of = as_of_in(query.text("dataset_version"))
    if as_of and not datasets:
        raise BadInput("`dataset_version` needs a `reference_dataset`.")
    versions = {each.pk: version_at(call.store, each, as_of).version for each in datasets}
    with call.store.read() as connection:
        name = query.text("name")
        named = read_projects(connection) if name is None else projects_named(connection, name)
    found = call.page(
        each
        for each in named
        if (ids is None or each.id in ids)
        and is_free in (None, each.dataset_pk is None)
        and (not datasets or each.dataset_pk in versions)
        and (not as_of or each.dataset_version == versions[each.dataset_pk or 0])
        and part in folded(each.name)
        and contains(each.metadata, metadata)
    )
    return _shown(call, found)


@route("GET", "/sessions/{id}")
def read(call: ApiRequest) -> object:
    return _shown(call, projects.require_projects(call.store, [call.id]))[0]


@route("PATCH", "/sessions/{id}")
def update(call: ApiRequest) -> object:
    return _shown(call, [projects.change_project(call.store, call.id, changes_in(call.body))])[0]


@route("DELETE", "/sessions/{id}")
def delete(call: ApiRequest) -> None:
    catalog.delete_project(call.store, *projects.require_projects(call.store, [call.id]))


@route("POST", "/datasets/comparative")
def create_comparison(call: ApiRequest) -> object:
    given, identity = call.body, call.body.uuid("id") or new_id()
    dataset = dataset_by_id(call.store, given.uuid("reference_dataset_id") or "")
    compared = projects.require_projects(call.store, given.uuids("experiment_ids") or [])
    comparison = {
        "id": dashed(identity),
        "tenant_id": TENANT,
        "reference_dataset_id": dashed(dataset.id),
        "experiments_info": [{"id": dashed(each.id), "name": each.name} for each in compared],
        "extra": given.object("extra"),
        **{name: given.text(name) for name in ("name", "description")},
        **dict.fromkeys(
            ("created_at", "modified_at"), iso(given.time("created_at") or time.time())
        ),
    }
    save_setting(call.store, "comparison", identity, comparison)
    return comparison


@route("POST", "/datasets/{id}/runs", only_reads=True)
def results(call: ApiRequest) -> object:
    read = _results(call, "session_ids", lambda run: run_out(run, call.files_at))
    return read(call.body.count("offset"), call.body.count("limit", PAGE, LARGEST_PAGE))


@route("POST", "/datasets/{id}/experiment-runs", V2, only_reads=True)
def results_v2(call: ApiRequest) -> object:
    selects = call.body.texts("selects")
    read = _results(call, "experiment_ids", lambda run: run_out_v2(run, call.files_at, selects))
    return numbered_page(call.body, read)


def _results(
    call: ApiRequest, ids_field: str, show: Callable[[ClientRun], Fields]
) -> Callable[[int, int], list[Fields]]:
    given, dataset = call.body, dataset_by_id(call.store, call.id)
    given.refuse("sort", "sort_params", "example_filter")
    experiments = projects.require_projects(call.store, given.uuids(ids_field) or [])
    if not experiments or any(each.dataset_pk != dataset.pk for each in experiments):
        raise BadInput(f"`{ids_field}` must name experiments on `{dataset.name}`.")
    uuids, comparison = given.uuids("example_ids"), given.uuid("comparative_experiment_id")
    of_all: list[Condition] = [] if uuids is None else [Compare("example_uuid", "in", tuple(uuids))]
    filters = []
    for each in experiments:
        own = map(parse_filter, given.inner("filters").texts(str(dashed(each.id))) or ())
        filters.append(SpanFilter((each.pk,), where=(*of_all, *own)))

    def shown(run: ClientRun) -> Fields:
        if comparison:
            run.feedback = [
                each for each in run.feedback if each.comparison_id in (None, comparison)
            ]
        return show(run)

    return lambda offset, limit: [
        example_out(example, None) | {"runs": list(map(shown, runs))}
        for example, runs in examples_with_runs(call.store, filters, offset, limit)
    ]


def _shown(call: ApiRequest, found: Iterable[ProjectRecord]) -> list[Fields]:
    found = list(found)
    versions = versions_of(call.store, found)
    return [
        project_out(each, *versions.get(each.pk, (None, None))) | _stats(call, each)
        for each in found
    ]


def _stats(call: ApiRequest, project: ProjectRecord) -> Fields:
    if not call.query.flag("include_stats"):
        return {}
    roots = SpanFilter((project.pk,), roots=True, where=(NOT_ABANDONED,))
    with call.store.read() as connection:
        of_whole = AnnotationFilter([project.id], [project.pk])
        whole_stats = feedback_stats(read_annotations(connection, of_whole))
    return run_stats(call.store, roots) | {"session_feedback_stats": whole_stats}
