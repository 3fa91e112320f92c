"""Deletes projects, and keeps the default one."""

from gradewell.records.project import DEFAULT_PROJECT, ProjectRecord
from gradewell.store.blobs.garbage import reclaim_space
from gradewell.store.database import Store
from gradewell.store.experiments.catalog import delete_rows
from gradewell.store.traces import projects
from gradewell.workspace.experiments.deleting import delete_experiment
from gradewell.workspace.experiments.experiment import StoredExperiment


def ensure_default_project(store: Store) -> None:
    """Create the default project. The SDK reads its workspace id from one, and retries if none."""
    with store.read() as connection:
        exists = projects.projects_named(connection, DEFAULT_PROJECT)
    if not exists:
        with store.write(exclusive=True) as connection:
            projects.ensure_project(connection, DEFAULT_PROJECT)


def delete_project(store: Store, project: ProjectRecord) -> None:
    if not (project.is_project or project.is_from_sdk):
        delete_experiment(StoredExperiment.load(project.id, store=store))
        return
    with store.write(exclusive=True) as connection:
        delete_rows(connection, project.pk)
    ensure_default_project(store)
    reclaim_space(store)
