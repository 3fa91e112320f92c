"""A paginated list of experiments, each with its summary."""

from collections.abc import Sequence
from contextlib import suppress
from threading import Thread

from gradewell.analysis.summaries.summary import Summary
from gradewell.records.errors import GradewellError
from gradewell.records.experiment import ExperimentRecord
from gradewell.store.experiments.catalog import experiments_by_pk
from gradewell.store.experiments.search import experiments_matching
from gradewell.workspace.views.overview import Overviews
from gradewell.workspace.views.paging import Page, page_of

PAGE_SIZE = 20


def experiment_page(
    overviews: Overviews, words: Sequence[str], number: int, dataset_pk: int | None = None
) -> Page[tuple[ExperimentRecord, Summary]]:
    """Newest first."""
    pks = page_of(experiments_matching(overviews.store, words, dataset_pk), number, PAGE_SIZE)
    records = experiments_by_pk(overviews.store, pks.items)
    return Page([(x, overviews.summary_of(x)) for x in records], number, PAGE_SIZE, pks.total)


def read_ahead(overviews: Overviews) -> None:
    """Work out the first page's figures while the person is still opening a browser."""

    def read() -> None:
        with suppress(GradewellError):  # The page will say what is wrong.
            experiment_page(overviews, [], 1)

    Thread(target=read, name="gradewell-read-ahead", daemon=True).start()
