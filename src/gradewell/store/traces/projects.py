"""Projects, and experiments as clients see them. Both are rows of `experiments`."""

import time
from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from gradewell.records.errors import Conflict, NotFound, did_you_mean
from gradewell.records.experiment import ExperimentState
from gradewell.records.ids import new_id
from gradewell.records.project import ProjectRecord
from gradewell.records.translation import _
from gradewell.records.values import dumps, loads, storable
from gradewell.store.bulk import Lookup, Row, raw_rows
from gradewell.store.schema import datasets, experiment_tags, experiments, spans
from gradewell.store.transactions import Store

_C = experiments.c
_PROJECTS = select(*(_C[each.name] for each in fields(ProjectRecord)))
_BY = {field: Lookup(_PROJECTS, _C[field]) for field in ("pk", "id", "name")}
_RUNNING = Lookup(select(_C.pk).where(_C.state == "running"), _C.pk)
_DATASET_IDS = Lookup(select(datasets.c.pk, datasets.c.id), datasets.c.pk)
_PLACES = Lookup(
    select(spans.c.id, _C.id, spans.c.started_at).where(_C.pk == spans.c.experiment_pk), spans.c.id
)


def read_projects(connection: Connection, *where: ColumnElement[bool]) -> list[ProjectRecord]:
    """Read projects and experiments, newest first."""
    query = _PROJECTS.where(*where).order_by(_C.pk.desc())
    return list(map(_project_from, raw_rows(connection, query)))


def projects_named(connection: Connection, name: str) -> list[ProjectRecord]:
    return read_projects(connection, _C.name == name)


def experiments_on(connection: Connection, dataset_pk: int) -> list[ProjectRecord]:
    return read_projects(connection, _C.dataset_pk == dataset_pk)


def projects_by(
    connection: Connection, field: str, values: Iterable[Any]
) -> dict[Any, ProjectRecord]:
    """Look up projects and experiments by `pk`, `id` or `name`. Unknown values are left out."""
    found = map(_project_from, _BY[field](connection, set(values)))
    return {getattr(project, field): project for project in found}


def dataset_ids(connection: Connection, pks: Iterable[int | None]) -> dict[int | None, str]:
    return dict(_DATASET_IDS(connection, filter(None, pks)))


def span_places(connection: Connection, ids: Iterable[str]) -> dict[str, tuple[str, float]]:
    """The id of each span's project, and the span's start."""
    return {identity: (project, start) for identity, project, start in _PLACES(connection, ids)}


def list_projects(store: Store) -> list[ProjectRecord]:
    """List projects, but not experiments, newest first."""
    with store.read() as connection:
        return read_projects(connection, _C.kind == "project")


def find_project(store: Store, reference: str) -> ProjectRecord:
    """Find a project, but not an experiment, by name or id."""
    projects = list_projects(store)
    for project in projects:
        if reference == project.name or reference.replace("-", "") == project.id:
            return project
    hint = did_you_mean(reference, (project.name for project in projects))
    raise NotFound(
        _("There is no project `%(name)s`. %(hint)s", name=storable(reference), hint=hint)
    )


def ensure_project(connection: Connection, name: str, identity: str | None = None) -> ProjectRecord:
    """The project or experiment of this name, or else a new project."""
    if found := projects_by(connection, "name", [name]):
        return found[name]
    return _insert(
        connection, ProjectRecord(0, identity or new_id(), name, time.time()), "finished"
    )


def create_project(
    connection: Connection, project: ProjectRecord, state: ExperimentState
) -> ProjectRecord:
    if read_projects(connection, _C.id == project.id):
        raise Conflict(f"A project or experiment already has the id {project.id}.")
    _require_free(connection, project)
    return _insert(connection, project, state)


def update_project(connection: Connection, project: ProjectRecord, **columns: Any) -> None:
    _require_free(connection, project)
    mine = experiments.update().where(_C.pk == project.pk)
    connection.execute(mine.values(**_changeable(project), **columns))


def is_running(connection: Connection, project: ProjectRecord) -> bool:
    return bool(connection.scalar(select(_C.state).where(_C.pk == project.pk)) == "running")


def note_activity(connection: Connection, pks: Iterable[int]) -> None:
    """Renew the heartbeats: a client's experiment counts as running while it sends data."""
    if running := [pk for (pk,) in _RUNNING(connection, pks)]:
        theirs = experiments.update().where(_C.pk.in_(running))
        connection.execute(theirs.values(heartbeat=time.time()))


def _project_from(row: Row) -> ProjectRecord:
    pk, identity, name, started_at, description, metadata, extras, *rest = row
    return ProjectRecord(
        pk, identity, name, started_at, description, loads(metadata), loads(extras), *rest
    )


def _insert(
    connection: Connection, project: ProjectRecord, state: ExperimentState
) -> ProjectRecord:
    insert = experiments.insert().values(
        **_changeable(project),
        id=project.id,
        state=state,
        started_at=project.started_at,
        heartbeat=time.time(),
        dataset_pk=project.dataset_pk,
        dataset_version=project.dataset_version,
        kind="project" if project.is_project else "unplanned",
        origin=project.origin,
    )
    return replace(project, pk=connection.execute(insert.returning(_C.pk)).scalar_one())


def _changeable(project: ProjectRecord) -> dict[str, Any]:
    return {
        "name": project.name,
        "description": storable(project.description),
        "metadata": dumps(project.metadata),
        "extras": dumps(project.extras),
        "ended_at": project.ended_at,
    }


def _require_free(connection: Connection, project: ProjectRecord) -> None:
    is_tag = connection.scalar(select(experiment_tags).filter_by(tag=project.name))
    if is_tag or read_projects(connection, _C.name == project.name, _C.pk != project.pk):
        raise Conflict(_("The name `%(name)s` is taken. Choose another.", name=project.name))
