"""Deletes an experiment, and the files that are kept for it."""

from gradewell.store.blobs.garbage import reclaim_space
from gradewell.store.experiments import catalog
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.provenance import forget_sources
from gradewell.workspace.experiments.resume_manifest import delete_manifest
from gradewell.workspace.results.snapshots import forget_snapshot


def delete_experiment(experiment: StoredExperiment) -> None:
    store = experiment.store
    catalog.delete_experiment(store, experiment.refresh().record)
    delete_manifest(experiment)
    forget_sources(store)
    forget_snapshot(store, experiment.record)
    reclaim_space(store)
