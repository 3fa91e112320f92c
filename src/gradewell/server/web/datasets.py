"""Datasets: their examples, experiments and versions, and the forms that change them."""

from collections import Counter

from starlette.responses import Response

from gradewell.records.dataset import NO_SPLIT, DatasetRecord, ExampleFilter
from gradewell.records.errors import BadInput
from gradewell.records.example import DatasetVersion
from gradewell.reports.html.trends import score_charts
from gradewell.reports.wording import counted
from gradewell.server.web.request import PageRequest, download, whole_number
from gradewell.server.web.routing import Pages
from gradewell.store.datasets.catalog import all_datasets, dataset_by_id
from gradewell.store.datasets.search import count_examples
from gradewell.store.datasets.versions import list_versions
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.datasets.editing import awaits_review
from gradewell.workspace.experiments.hints import quoted
from gradewell.workspace.views import datasets, uploads
from gradewell.workspace.views.paging import page_of, search_words
from gradewell.workspace.views.traces import example_trials

page = Pages()

_PAGE_SIZE = 50


@page("/datasets")
def list_datasets(request: PageRequest) -> Response:
    found = sorted(all_datasets(request.store), key=lambda each: -each.modified_at)
    return request.show("datasets.html", listed=page_of(found, request.page_number, _PAGE_SIZE))


@page("/datasets/new")
def ask_for_file(request: PageRequest) -> Response:
    return request.show("upload.html", preview=None, name=request.query.get("name", ""))


@page("/datasets/new", "POST")
def upload(request: PageRequest) -> Response:
    form, file = request.form, next((part for part in request.parts if part.file_name), None)
    if file is None:
        raise BadInput("Choose a file.")
    told = (
        (form[name], form.get(f"role.{name[7:]}", "")) for name in form if name[:7] == "column."
    )
    sent = uploads.Upload(
        file.file_name,
        file.content,
        form.get("dataset_name", ""),
        dict(told),
        *(form.get(option, "") for option in ("sheet", "header_row", "encoding", "lists")),
    )
    if form.get("action") == "save":
        stored = uploads.store_upload(request.store, sent, replace=form.get("mode") == "replace")
        [dataset] = all_datasets(request.store, stored.name)
        return request.done(change_notice(stored), f"/datasets/{dataset.id}")
    preview = uploads.preview_upload(request.store, sent)
    template = "preview.html" if request.is_scripted else "upload.html"
    return request.show(template, preview=preview, sent=sent, name=sent.name)


@page("/datasets/{id}")
def examples(request: PageRequest) -> Response:
    dataset, version = _version(request)
    words = search_words(request.query.get("q", ""))
    split = request.query.get("split")
    wanted = ExampleFilter(tuple(words), (split,) if split else (), "unreviewed" in request.query)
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
    )


@page("/datasets/{id}/experiments")
def experiments(request: PageRequest) -> Response:
    dataset, version = _version(request)
    listed = request.overviews.page([], request.page_number, dataset.pk)
    numbers = [listed.total - listed.offset - n for n in range(len(listed.items))]
    return request.show(
        "dataset_experiments.html",
        dataset=dataset,
        version=version,
        quoted_name=quoted(dataset.name),
        listed=listed,
        charts=score_charts([summary for _, summary in reversed(listed.items)], numbers[::-1]),
        numbers=numbers,
    )


@page("/datasets/{id}/history")
def versions(request: PageRequest) -> Response:
    dataset, version = _version(request)
    found = list_versions(request.store, dataset.pk)[::-1]
    counts, diff = datasets.changes_of(request.store, version)
    listed = page_of(found, request.page_number, _PAGE_SIZE)
    return request.show(
        "versions.html", dataset=dataset, version=version, listed=listed, counts=counts, diff=diff
    )


@page("/datasets/{id}/download")
def as_file(request: PageRequest) -> Response:
    _, version = _version(request)
    name, content = datasets.as_file(request.store, version, request.query.get("format", "csv"))
    return download(content, name, "application/octet-stream")


@page("/datasets/{id}/examples/new")
def ask_for_example(request: PageRequest) -> Response:
    dataset, version = _version(request)
    blank = datasets.blank_example(request.store, version)
    return request.show(
        "new_example.html",
        dataset=dataset,
        version=version,
        blank=blank,
        boxes_of=datasets.boxes_of,
    )


@page("/datasets/{id}/examples/new", "POST")
def add_example(request: PageRequest) -> Response:
    dataset, version = _version(request)
    changed = datasets.add_example(request.store, version, request.form)
    return request.done(change_notice(changed), _example_address(dataset, changed.revisions[-1]))


@page("/datasets/{id}/examples/{revision}")
def example(request: PageRequest) -> Response:
    dataset = dataset_by_id(request.store, request.id())
    history = datasets.history_of(request.store, dataset.pk, _revision(request))
    tries = example_trials(request.overviews, dataset.pk, history.ranges)
    return request.show(
        "example.html", dataset=dataset, history=history, tries=tries, boxes_of=datasets.boxes_of
    )


@page("/datasets/{id}/examples/{revision}", "POST")
def edit(request: PageRequest) -> Response:
    dataset = dataset_by_id(request.store, request.id())
    changed = datasets.edit_example(request.store, dataset, _revision(request), request.form)
    newest = datasets.history_of(request.store, dataset.pk, _revision(request)).ranges[-1].revision
    place = _example_address(dataset, newest)
    if "back" in request.form:  # from a trace's page
        then = place if request.is_scripted else request.back_or(place)
        return request.done(change_notice(changed), then, stay=True)
    return request.done(change_notice(changed), place)


@page("/datasets/{id}/decide", "POST")
def decide(request: PageRequest) -> Response:
    """Accept one example, accept all that await review, or remove one."""
    dataset, version = _version(request)
    accept, remove = request.form.get("accept"), request.form.get("remove")
    if accept == "all":
        changed = datasets.accept_all(request.store, version)
    else:
        revision = whole_number(accept or remove or "", "The example")
        changed = datasets.decide(request.store, dataset, revision, keep=bool(accept))
    return request.done(change_notice(changed), request.back_or(f"/datasets/{dataset.id}"))


def change_notice(dataset: Dataset) -> str:
    parts = [f"{counted(n, 'example')} {what}" for what, n in dataset.last_change().items() if n]
    if not parts:
        return f"Nothing changed in `{dataset.name}`."
    notice = f"`{dataset.name}` is now at version {dataset.version}: {', '.join(parts)}."
    if datasets.follows_a_file(dataset.name):
        notice += " The file is not changed, and runs read it. Download the dataset to replace it."
    return notice


def _version(request: PageRequest) -> tuple[DatasetRecord, DatasetVersion]:
    dataset, asked = dataset_by_id(request.store, request.id()), request.query.get("version")
    number = whole_number(asked, "The version") if asked else None
    return dataset, datasets.version_of(request.store, dataset, number)


def _revision(request: PageRequest) -> int:
    return whole_number(request.part("revision"), "The example")


def _example_address(dataset: DatasetRecord, revision: int) -> str:
    return f"/datasets/{dataset.id}/examples/{revision}"
