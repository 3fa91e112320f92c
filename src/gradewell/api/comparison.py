"""`gradewell.compare`: compares experiments, stored or exported."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from gradewell.analysis.comparisons import comparison as analysis
from gradewell.analysis.comparisons.paired import PairedExperiments
from gradewell.analysis.comparisons.variants import Variants, rank_variants
from gradewell.analysis.results import Results
from gradewell.api.experiment import Experiment
from gradewell.files.rows import Columns
from gradewell.records.errors import BadInput
from gradewell.records.values import Fields
from gradewell.store.database import open_store
from gradewell.workspace.insights.comparing import (
    CASES_SHOWN,
    Source,
    add_changed_files,
    changed_trials,
    open_experiment,
    plan_of,
)
from gradewell.workspace.prompts.observed import add_changed_prompts
from gradewell.workspace.runs.variants import labels_of

if TYPE_CHECKING:
    from rich.console import RenderableType


@dataclass
class Comparison(analysis.ComparisonResult):
    """A comparison of experiments. `rich.print(comparison)` also shows the changed cases."""

    sides: list[tuple[Experiment, Results]] = field(default_factory=list, repr=False)
    base: tuple[Experiment, Results] | None = field(default=None, repr=False)

    @cached_property
    def variants(self) -> Variants:
        """Every experiment's scores, cost and latency, and which of them no other beats."""
        from gradewell.workspace.insights.settings_effect import idle_settings

        experiments, results = zip(*filter(None, [self.base, *self.sides]), strict=True)
        ranked = rank_variants(results)
        ranked.warnings += idle_settings(experiments)
        return ranked

    def draw_variants(self) -> "RenderableType":
        from gradewell.reports.variants import draw_variants

        rows = self.variants.rows
        labels = labels_of([row.parameters for row in rows]) or [row.name for row in rows]
        return draw_variants(self.variants, labels)

    @property
    def has_variants(self) -> bool:
        """Whether the experiments were run with different parameters."""
        sides = filter(None, [self.base, *self.sides])
        first, *others = (each.record.settings.get("parameters") or {} for each, _ in sides)
        return any(each != first for each in others)

    def as_dict(self) -> Fields:
        return super().as_dict() | (self.variants.as_dict() if self.has_variants else {})

    def draw(self, cases: int = CASES_SHOWN) -> "RenderableType":
        from rich.console import Group

        from gradewell.reports.comparison import draw_comparison

        drawn = draw_comparison(self, changed_trials(self, self.sides, cases))
        return Group(drawn, "", self.draw_variants()) if self.has_variants else drawn

    __rich__ = draw

    def _repr_html_(self) -> str | None:
        from gradewell.workspace.export.html import notebook_comparison

        return notebook_comparison([self.base, *self.sides]) if self.base else None

    def markdown(self, cases: int = CASES_SHOWN) -> str:
        from gradewell.reports.markdown import as_markdown

        return as_markdown(self.draw(cases))


def compare(
    baseline: Source,
    *candidates: Source,
    columns: Columns | None = None,
    max_cost: float | None = None,
) -> Comparison:
    """Compare each candidate with the baseline, on the examples that they share.

    Where references or graders have changed, the baseline's outputs are graded again to match.
    `columns` says how to read those that are files. `max_cost` limits that grading, in US dollars.
    """
    if not candidates:
        raise BadInput("Name at least one candidate to compare with the baseline.")
    from gradewell.workspace.runs.regrading import graded_alike

    store = open_store(create=False)
    before, *after = [
        Experiment.of(open_experiment(each, store, columns)) for each in (baseline, *candidates)
    ]
    sides = [(each, each.results()) for each in after]
    reference = before.results()
    for each, results in sides:
        if each.store is before.store and plan_of(each) == plan_of(before):
            results.example_keys = reference.example_keys  # Read once for both.
    share = max_cost and max_cost / len(sides)
    alike = [graded_alike((before, reference), side, max_cost=share) for side in sides]
    found = analysis.compare_paired(
        [PairedExperiments(old, side[1]) for old, side in zip(alike, sides, strict=True)]
    )
    add_changed_files(found, before, after)
    add_changed_prompts(found, (before, reference), sides)
    return Comparison(found.baseline, found.candidates, sides, (before, reference))
