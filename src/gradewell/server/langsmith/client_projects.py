"""Creates and updates projects and experiments for LangSmith's clients."""

import time
from dataclasses import replace

from gradewell.records.dataset import DatasetRecord
from gradewell.records.errors import BadInput, Conflict, NotFound, listed
from gradewell.records.experiment import ExperimentState
from gradewell.records.project import ProjectRecord
from gradewell.records.values import Fields, dumps
from gradewell.store.database import Store
from gradewell.store.datasets.catalog import delete_dataset, require_dataset
from gradewell.store.experiments.catalog import LATEST
from gradewell.store.traces import projects
from gradewell.wire.langsmith.projects import git_in, is_ended, will_report_its_end
from gradewell.workspace.projects.catalog import delete_project


def require_projects(store: Store, ids: list[str]) -> list[ProjectRecord]:
    with store.read() as connection:
        found = projects.projects_by(connection, "id", ids)
    if unknown := [identity for identity in ids if identity not in found]:
        raise NotFound(f"No project or experiment has the id {unknown[0]}.")
    return [found[identity] for identity in dict.fromkeys(ids)]


def start_project(
    store: Store, project: ProjectRecord, dataset_id: str | None, *, reuse: bool
) -> tuple[ProjectRecord, bool]:
    """The project, and whether it is new. With `reuse`, an existing one of that name is fine."""
    _check_name(project.name)
    with store.write(exclusive=True) as connection:
        for found in projects.projects_named(connection, project.name):
            if reuse or found.id == project.id:  # the same id means a retry
                return found, False
        if dataset_id is not None:
            dataset = require_dataset(connection, dataset_id)
            project = replace(project, dataset_pk=dataset.pk, dataset_version=dataset.version)
        state: ExperimentState = "running" if will_report_its_end(project) else "finished"
        project = projects.create_project(connection, project, state)
        if git := git_in(project.metadata):
            projects.update_project(connection, project, git=dumps(git))
    return project, True


def change_project(store: Store, identity: str, changes: Fields) -> ProjectRecord:
    with store.write(exclusive=True) as connection:
        if (old := projects.projects_by(connection, "id", [identity]).get(identity)) is None:
            raise NotFound(f"No project or experiment has the id {identity}.")
        project = replace(old, **changes)
        if project.name != old.name:
            _check_name(project.name)
        columns: Fields = {}
        if old.is_from_sdk and projects.is_running(connection, old) and is_ended(project):
            duration = (project.ended_at or time.time()) - project.started_at
            columns = {"state": "finished", "duration": max(duration, 0.0)}
        if old.is_from_sdk and (git := git_in(project.metadata)):
            columns["git"] = dumps(git)
        projects.update_project(connection, project, **columns)
    return project


def delete_with_experiments(store: Store, dataset: DatasetRecord) -> None:
    """Delete a dataset with its experiments. It is refused if gradewell ran one of them."""
    with store.read() as connection:
        theirs = projects.experiments_on(connection, dataset.pk)
    if own := [each.name for each in theirs if not each.is_from_sdk]:
        raise Conflict(
            f"gradewell ran experiments on `{dataset.name}`: {listed(own)}. Delete them first."
        )
    for experiment in theirs:
        delete_project(store, experiment)
    delete_dataset(store, dataset.pk)


def _check_name(name: str) -> None:
    if name == LATEST or not name.strip():
        raise BadInput(f"{name!r} can't be the name of a project or experiment. Choose another.")
