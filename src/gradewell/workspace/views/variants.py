"""Finds the experiments that tried other parameters of the same target, and ranks them."""

from collections.abc import Sequence
from dataclasses import dataclass

from gradewell.analysis.comparisons.pairing import paired_by_row
from gradewell.analysis.comparisons.variants import Variants, rank_variants
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.values import Fields, canonical
from gradewell.store.database import Store
from gradewell.store.experiments.catalog import experiments_on
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.insights.settings_effect import idle_settings
from gradewell.workspace.runs.variants import MOST_VARIANTS, labels_of
from gradewell.workspace.views.overview import Overviews

_EXPERIMENTS_SEARCHED = 1000


@dataclass(frozen=True, slots=True)
class VariantTable:
    records: list[ExperimentRecord]
    labels: list[str]
    ranked: Variants


def variants_beside(store: Store, record: ExperimentRecord) -> list[ExperimentRecord]:
    """Its round of variants, oldest first, or none if it stands alone.

    A round is runs of the same code on the same examples. It ends where parameters come again.
    """
    if not _parameters(record):
        return []
    others = experiments_on(store, record.dataset, _EXPERIMENTS_SEARCHED)
    rounds: list[dict[object, ExperimentRecord]] = [{}]
    for each in reversed(others):
        if _what_ran(each) == _what_ran(record):
            key = canonical(_parameters(each))
            if key in rounds[-1] or len(rounds[-1]) == MOST_VARIANTS:
                rounds.append({})
            rounds[-1][key] = each
    found = (list(x.values()) for x in rounds if record.pk in (each.pk for each in x.values()))
    return own if len(own := next(found, [])) > 1 else []


def variant_table(overviews: Overviews, records: Sequence[ExperimentRecord]) -> VariantTable:
    sides = list(map(overviews.of, records))

    def rank() -> Variants:
        ranked = rank_variants(paired_by_row([each.results for each in sides]))
        ranked.warnings += idle_settings([StoredExperiment(overviews.store, x) for x in records])
        return ranked

    ranked = overviews.cached(("variants", *(each.snapshot_id for each in sides)), rank)
    labels = labels_of([row.parameters for row in ranked.rows]) or [x.name for x in records]
    return VariantTable(list(records), labels, ranked)


def _parameters(record: ExperimentRecord) -> Fields:
    return record.settings.get("parameters") or {}


def _what_ran(record: ExperimentRecord) -> tuple[object, ...]:
    settings = map(record.settings.get, ("target_code", "perturb", "outputs_from"))
    names = sorted(_parameters(record))
    return record.target, record.dataset_version, record.repetitions, names, *settings
