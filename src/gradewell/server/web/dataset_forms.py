"""The forms that change a dataset or its examples."""

from dataclasses import replace

from starlette.responses import Response

from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.translation import _
from gradewell.server.web.datasets import (
    change_notice,
    chosen_revisions,
    chosen_version,
    revision_in,
)
from gradewell.server.web.request import PageRequest, whole_number
from gradewell.server.web.routing import Pages
from gradewell.store.datasets.catalog import dataset_by_id
from gradewell.store.datasets.changes import ChangeSet
from gradewell.workspace.datasets import decisions
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.datasets.editing import as_accepted
from gradewell.workspace.datasets.merging import restore_version
from gradewell.workspace.views import datasets

page = Pages()


@page("/datasets/{id}/examples/new", "POST")
def add_example(request: PageRequest) -> Response:
    dataset, version = chosen_version(request, request.query)
    changed = datasets.add_example(request.store, version, request.form)
    place = f"/datasets/{dataset.id}/examples/{changed.revisions[-1]}"
    return request.done(change_notice(changed), place)


@page("/datasets/{id}/examples/{revision}", "POST")
def edit(request: PageRequest) -> Response:
    dataset, shown = dataset_by_id(request.store, request.id()), revision_in(request)
    changed = datasets.edit_example(request.store, dataset, shown, request.form, request.seen)
    newest = datasets.history_of(request.store, dataset.pk, shown).ranges[-1].revision
    notice = " ".join([change_notice(changed), *changed.notes])
    place = f"/datasets/{dataset.id}/examples/{newest}"
    if "in_place" in request.form:
        return request.done(notice, f"{request.back_or(place)}#e-{newest}")
    if "back" in request.form:  # from a trace's page
        then = place if request.is_scripted else request.back_or(place)
        return request.done(notice, then, stay=True)
    return request.done(notice, place)


@page("/datasets/{id}/decide", "POST")
def decide(request: PageRequest) -> Response:
    """Act on the selection, or on the one example that `accept` or `remove` names."""
    form, store = request.form, request.store
    dataset, version = chosen_version(request, request.query | form)
    action = next((name for name in ("accept", "remove") if name in form), form.get("action", ""))
    if action not in form:
        revisions = chosen_revisions(request, version, form, request.form_all("ticked"))
    elif form[action] == "all":
        revisions = list(datasets.matching(store, version, datasets.TO_REVIEW))
    else:
        revisions = [whole_number(form[action], _("The example"))]
    if action in ("accept", "reject"):  # the others are no part of the review
        revisions = datasets.awaiting_review(store, revisions)
    if action == "copy":
        changed = decisions.copy_to(store, revisions, form.get("copy_to", ""))
    elif action in ("remove", "reject"):
        changed = decisions.remove_all(store, dataset.pk, revisions, request.seen)
    else:
        revise = as_accepted if action == "accept" else _with_splits(action, form.get("splits", ""))
        changed = decisions.revise_all(store, dataset.pk, revisions, revise, request.seen)
    notice = " ".join([change_notice(changed), *changed.notes])
    place = request.back_or(f"/datasets/{dataset.id}")
    if form.get("accept", "").isdigit():  # so that the row's tick follows it
        history = datasets.history_of(store, dataset.pk, whole_number(form["accept"], ""))
        place += f"#e-{history.ranges[-1].revision}"
    return request.done(notice, place)


@page("/datasets/{id}/restore", "POST")
def restore(request: PageRequest) -> Response:
    dataset, earlier = chosen_version(request, request.form)

    def change(changes: ChangeSet) -> None:
        changes.expect_version(_newest_seen(request))
        restore_version(request.store, changes, earlier)

    changed = Dataset.changed(request.store, dataset.pk, change)
    return request.done(change_notice(changed), f"/datasets/{dataset.id}/history")


@page("/datasets/{id}/rename", "POST")
def rename(request: PageRequest) -> Response:
    dataset, form = dataset_by_id(request.store, request.id()), request.form
    names = {"name": "dataset_name", "description": "description"}
    shown = {x: form.get(f"shown.{x}", getattr(dataset, x)) for x in names}
    typed = {x: form[name] for x, name in names.items() if form.get(name, shown[x]) != shown[x]}
    decisions.retitle(request.store, dataset.pk, typed, None if "seen" in form else shown)
    return request.done(_("Saved."), request.back_or(f"/datasets/{dataset.id}"))


@page("/datasets/{id}/delete", "POST")
def delete(request: PageRequest) -> Response:
    dataset = dataset_by_id(request.store, request.id())
    decisions.delete(request.store, dataset.pk, _newest_seen(request))
    return request.done(_("Deleted `%(name)s`.", name=dataset.name), "/datasets")


def _newest_seen(request: PageRequest) -> int:
    return request.seen or whole_number(request.form.get("newest", ""), _("The version"))


def _with_splits(action: str, text: str) -> decisions.Revise:
    if action not in ("add_splits", "drop_splits", "set_splits"):
        raise BadInput(_("Choose what to do with the examples."))
    if not (names := datasets.splits_in(text)):
        raise BadInput(_("Name a split."))

    def revise(example: Example) -> Example:
        others = () if action == "set_splits" else (x for x in example.splits if x not in names)
        return replace(example, splits=(*others, *(() if action == "drop_splits" else names)))

    return revise
