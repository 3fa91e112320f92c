"""Data for a prompt's page: its versions, with their experiments."""

from dataclasses import dataclass

from gradewell.analysis.summaries.summary import Summary
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.prompt import PromptRecord, PromptVersion
from gradewell.store.prompts.versions import list_versions
from gradewell.workspace.prompts.usage import experiments_using, used_only
from gradewell.workspace.views.overview import Overviews
from gradewell.workspace.views.paging import Page

VERSIONS_SHOWN, EXPERIMENTS_SHOWN = 12, 10


@dataclass(frozen=True, slots=True)
class VersionRow:
    version: PromptVersion
    experiments: list[tuple[ExperimentRecord, Summary]]
    """The newest of those that used it."""
    total: int


def version_rows(
    overviews: Overviews, prompt: PromptRecord, chosen: PromptVersion, number: int | None
) -> tuple[Page[VersionRow], VersionRow]:
    """A page of versions, by default the chosen one's, and the chosen one with more experiments."""
    used = experiments_using(overviews.store, prompt.name)

    def row(version: PromptVersion, most: int) -> VersionRow:
        its = [each for each in used if used_only(each, version)]
        return VersionRow(version, [(x, overviews.summary_of(x)) for x in its[:most]], len(its))

    number = number or (prompt.latest - chosen.number) // VERSIONS_SHOWN + 1
    listed = list_versions(overviews.store, prompt, (number - 1) * VERSIONS_SHOWN, VERSIONS_SHOWN)
    page = Page([row(each, 1) for each in listed], number, VERSIONS_SHOWN, prompt.latest)
    return page, row(chosen, EXPERIMENTS_SHOWN)
