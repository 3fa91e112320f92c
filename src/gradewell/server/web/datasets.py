"""Datasets: their examples, experiments and versions."""

from collections import Counter
from collections.abc import Mapping
from operator import attrgetter

from starlette.responses import Response

from gradewell.records.dataset import NO_SPLIT, DatasetRecord, ExampleFilter
from gradewell.records.errors import BadInput
from gradewell.records.example import DatasetVersion
from gradewell.records.filter import OutcomeFilter
from gradewell.records.search import search_words
from gradewell.records.translation import _, ngettext
from gradewell.reports.html.trends import score_charts
from gradewell.server.web.experiments import show_quickly
from gradewell.server.web.request import PageRequest, download, whole_number
from gradewell.server.web.routing import Pages
from gradewell.store.datasets.catalog import all_datasets, dataset_by_id
from gradewell.store.datasets.differences import diff_of
from gradewell.store.datasets.search import count_examples
from gradewell.store.datasets.versions import EMPTY, read_version
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.datasets.editing import awaits_review
from gradewell.workspace.datasets.naming import follows_a_file
from gradewell.workspace.experiments.hints import quoted
from gradewell.workspace.views import dataset_versions, datasets
from gradewell.workspace.views.experiment_list import ExperimentFilter, list_page
from gradewell.workspace.views.overview import QuickOverviews
from gradewell.workspace.views.paging import page_of
from gradewell.workspace.views.traces import example_trials

page = Pages()

_PAGE_SIZE = 50
_ORDERS = {"name": "name", "size": "size", "experiments": "experiments", "changed": "modified_at"}


@page("/datasets")
def list_datasets(request: PageRequest) -> Response:
    order = request.query.get("sort") or "-changed"
    if (field := _ORDERS.get(order.removeprefix("-"))) is None:
        raise BadInput(_("Datasets can't be sorted by `%(name)s`.", name=order[:40]))
    found = sorted(all_datasets(request.store), key=attrgetter(field), reverse=order[0] == "-")
    listed = page_of(found, request.page_number, _PAGE_SIZE)
    newest = {each.pk: datasets.version_of(request.store, each, None) for each in listed.items}
    return request.show("datasets.html", listed=listed, newest=newest)


@page("/datasets/{id}")
def examples(request: PageRequest) -> Response:
    dataset, version = chosen_version(request, request.query)
    wanted = _filter_in(request.query)
    splits, unreviewed = request.overviews.cached(
        ("examples", dataset.id, version.version, version.amendments),
        lambda: count_examples(request.store, version),
    )
    return request.show(
        "dataset.html",
        dataset=dataset,
        version=version,
        wanted=wanted,
        listed=datasets.list_examples(request.store, version, wanted, request.page_number),
        splits=Counter({name: size for name, size in splits.items() if name != NO_SPLIT}),
        unreviewed=unreviewed,
        awaits_review=awaits_review,
        known=all_datasets(request.store),
    )


@page("/datasets/{id}/experiments")
def experiments(request: PageRequest) -> Response:
    dataset, version = chosen_version(request, request.query)
    quick = QuickOverviews(request.overviews, may_lag=not request.is_scripted)
    listed = list_page(quick, ExperimentFilter(OutcomeFilter(), dataset.name), request.page_number)
    numbers = [listed.total - listed.offset - n for n in range(len(listed.items))]
    summaries = [summary for _record, summary in reversed(listed.items)]
    return show_quickly(
        request,
        quick,
        "dataset_experiments.html",
        dataset=dataset,
        version=version,
        quoted_name=quoted(dataset.name),
        listed=listed,
        charts=score_charts(summaries, numbers[::-1]),
        numbers=numbers,
    )


@page("/datasets/{id}/history")
def versions(request: PageRequest) -> Response:
    """The versions, and how one differs from `against`, which is by default the one before it."""
    store, query = request.store, request.query
    dataset, version = chosen_version(request, query)
    if query.get("against"):
        earlier = datasets.version_of(
            store, dataset, whole_number(query["against"], _("The version"))
        )
    else:
        with store.read() as connection:
            earlier = read_version(connection, dataset.pk, max(version.version - 1, EMPTY))
    diff, kind = diff_of(store, earlier, version), query.get("show", "")
    number = query.get("versions") or str(dataset_versions.page_with(dataset, version.version))
    return request.show(
        "versions.html",
        dataset=dataset,
        version=version,
        earlier=earlier,
        counts=diff.counts,
        kind=kind,
        versions=dataset_versions.version_page(
            store, dataset, whole_number(number, _("The page")) or 1
        ),
        listed=dataset_versions.change_page(store, diff, kind, request.page_number),
    )


@page("/datasets/{id}/download")
def as_file(request: PageRequest) -> Response:
    """A version, or the selection that `scope` and `ticked` give."""
    version, query = chosen_version(request, request.query)[1], request.query
    if "scope" in query:
        revisions = chosen_revisions(request, version, query, request.all("ticked"))
    else:
        revisions = list(datasets.matching(request.store, version, ExampleFilter()))
    name, content = datasets.as_file(request.store, version, revisions, query.get("format", "csv"))
    return download(content, name, "application/octet-stream")


@page("/datasets/{id}/examples/new")
def ask_for_example(request: PageRequest) -> Response:
    dataset, version = chosen_version(request, request.query)
    blank = datasets.blank_example(request.store, version)
    return request.show(
        "new_example.html",
        dataset=dataset,
        version=version,
        blank=blank,
        boxes_of=datasets.boxes_of,
    )


@page("/datasets/{id}/examples/{revision}")
def example(request: PageRequest) -> Response:
    dataset = dataset_by_id(request.store, request.id())
    history = datasets.history_of(request.store, dataset.pk, revision_in(request))
    shown = {"dataset": dataset, "history": history, "boxes_of": datasets.boxes_of}
    if "in_place" in request.query:
        return request.show("example_editor.html", 200, **shown)
    tries = example_trials(request.overviews, dataset.pk, history.ranges)
    changes = dataset_versions.changes_of_example(request.store, history.ranges)
    return request.show("example.html", 200, **shown, tries=tries, changes=changes)


def change_notice(dataset: Dataset) -> str:
    counts = dataset.last_change()
    if not any(counts.values()):
        return _("Nothing changed in `%(name)s`.", name=dataset.name)
    added, changed, removed = counts["added"], counts["changed"], counts["removed"]
    changes = (
        added and ngettext("%(num)s example added", "%(num)s examples added", added),
        changed and ngettext("%(num)s example changed", "%(num)s examples changed", changed),
        removed and ngettext("%(num)s example removed", "%(num)s examples removed", removed),
    )
    notice = _(
        "`%(name)s` is now at version %(n)s: %(changes)s.",
        name=dataset.name,
        n=dataset.version,
        changes=", ".join(each for each in changes if each),
    )
    if follows_a_file(dataset.name):
        notice += " " + _("The file is not changed. Runs of the file keep this edit.")
    return notice


def chosen_version(
    request: PageRequest, given: Mapping[str, str]
) -> tuple[DatasetRecord, DatasetVersion]:
    dataset, asked = dataset_by_id(request.store, request.id()), given.get("version")
    number = whole_number(asked, _("The version")) if asked else None
    return dataset, datasets.version_of(request.store, dataset, number)


def chosen_revisions(
    request: PageRequest, version: DatasetVersion, given: Mapping[str, str], ticked: list[str]
) -> list[int]:
    """The ticked examples, or all that match the filter in the version that the person saw."""
    if given.get("scope") == "all":
        found = list(datasets.matching(request.store, version, _filter_in(given)))
    else:
        numbers = (whole_number(each, _("The example")) for each in ticked)
        found = datasets.own_revisions(request.store, version.dataset_pk, numbers)
    if not found:
        raise BadInput(_("Select at least one example."))
    return found


def revision_in(request: PageRequest) -> int:
    return whole_number(request.part("revision"), _("The example"))


def _filter_in(given: Mapping[str, str]) -> ExampleFilter:
    words, split = search_words(given.get("q", "")), given.get("split")
    return ExampleFilter(tuple(words), (split,) if split else (), "unreviewed" in given)
