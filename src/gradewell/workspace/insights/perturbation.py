"""Finds a perturbed experiment's clean run, and compares the two."""

from contextlib import suppress

from gradewell.analysis.comparisons.perturbed import PerturbationResult, perturbation_result
from gradewell.analysis.results import Results
from gradewell.records.errors import BadInput
from gradewell.records.perturbation import CLEAN_RUN
from gradewell.workspace.experiments.experiment import StoredExperiment


def perturbation_of(experiment: StoredExperiment, results: Results) -> PerturbationResult | None:
    clean = None
    if identity := results.experiment.settings.get(CLEAN_RUN):
        with suppress(BadInput):  # it was deleted, or is in another store
            clean = StoredExperiment.load(identity, store=experiment.store).results()
    return perturbation_result(results, clean)
