"""The routes for datasets, their versions and their splits."""

from collections import defaultdict
from typing import Any

from gradewell.files.examples import Columns, read_upload
from gradewell.records.dataset import DatasetRecord
from gradewell.records.errors import BadInput, NotFound
from gradewell.records.example import DatasetVersion
from gradewell.records.ids import new_id
from gradewell.records.values import folded
from gradewell.server.langsmith.client_projects import delete_with_experiments
from gradewell.server.langsmith.example_changes import add_examples
from gradewell.server.langsmith.routing import ApiRequest, Routes
from gradewell.store.datasets import catalog
from gradewell.store.datasets.history import diff_versions
from gradewell.store.datasets.search import count_examples
from gradewell.store.datasets.versions import NEWEST, list_versions, set_tag, version_at
from gradewell.wire.field_reader import FieldReader, contains, dashed
from gradewell.wire.langsmith.examples import (
    DEFAULT_SPLIT,
    ExamplePatch,
    as_of_in,
    dataset_in,
    dataset_out,
    version_out,
)

route = Routes()


@route("POST", "/datasets")
def create(call: ApiRequest) -> object:
    return _create(call, dataset_in(call.body), [])


@route("POST", "/datasets/upload")
def upload(call: ApiRequest) -> object:
    form: defaultdict[str, list[Any]] = defaultdict(list)
    file = None
    for part in call.parts:
        if part.name == "file":
            file = part
        else:
            form[part.name].append(part.content.decode(errors="replace"))
    if file is None:
        raise BadInput("The form has no `file`.")
    name = file.file_name or "upload.csv"
    given = FieldReader({"name": name} | {k: v[0] if len(v) == 1 else v for k, v in form.items()})
    inputs, outputs, metadata = (
        tuple(given.texts(f"{part}_keys") or ()) for part in ("input", "output", "metadata")
    )
    columns = Columns(inputs, outputs, metadata=metadata)
    with read_upload(name if "." in name else f"{name}.csv", file.content, columns) as reading:
        patches = [ExamplePatch.of(new_id(), row.example) for row in reading.rows]
    return _create(call, dataset_in(given), patches)


@route("GET", "/datasets")
def search(call: ApiRequest) -> object:
    query = call.query
    ids, types = query.uuids("id"), query.texts("data_type")
    part, metadata = folded(query.text("name_contains") or ""), query.object("metadata") or {}
    return call.page(
        dataset_out(each)
        for each in catalog.all_datasets(call.store, query.text("name"))
        if (ids is None or each.id in ids)
        and (types is None or each.extras.get("data_type", "kv") in _data_types(types))
        and part in folded(each.name)
        and contains(each.metadata, metadata)
    )


@route("GET", "/datasets/{id}")
def read(call: ApiRequest) -> object:
    return dataset_out(_dataset(call))


@route("PATCH", "/datasets/{id}")
def update(call: ApiRequest) -> object:
    catalog.update_dataset(call.store, dataset_in(call.body, _dataset(call)))
    return read(call)


@route("DELETE", "/datasets/{id}")
def delete(call: ApiRequest) -> None:
    delete_with_experiments(call.store, _dataset(call))


@route("GET", "/datasets/{id}/versions")
def versions(call: ApiRequest) -> object:
    part = call.query.text("search")
    return call.page(
        version_out(each)
        for each in reversed(list_versions(call.store, _dataset(call).pk))
        if not part or any(part in tag for tag in each.tags)
    )


@route("GET", "/datasets/{id}/version")
def version(call: ApiRequest) -> object:
    tag = call.query.text("tag")
    found = _version(call, tag or as_of_in(call.query.text("as_of")))
    if not found.version:
        raise NotFound(f"`{found.name}` had no version by then.")
    return version_out(found)


@route("PUT", "/datasets/{id}/tags")
def tag(call: ApiRequest) -> object:
    found, name = _version(call, as_of_in(call.body.name("as_of"))), call.body.name("tag")
    if name == NEWEST:
        raise BadInput("`latest` always names the newest version. Choose another tag.")
    set_tag(call.store, found, name)
    return version_out(_version(call, name))


@route("GET", "/datasets/{id}/versions/diff")
def difference(call: ApiRequest) -> object:
    old, new = (
        _version(call, as_of_in(call.query.name(f"{end}_version"))) for end in ("from", "to")
    )
    lists: dict[str, list[str | None]] = {"added": [], "modified": [], "removed": []}
    for uuid, (before, after) in sorted(diff_versions(call.store, new, old.version).items()):
        kind = "modified" if before and after else "added" if after else "removed"
        lists[kind].append(dashed(uuid))
    return {f"examples_{kind}": uuids for kind, uuids in lists.items()}


@route("GET", "/datasets/{id}/splits")
def splits(call: ApiRequest) -> object:
    sizes, _ = count_examples(call.store, _version(call, as_of_in(call.query.text("as_of"))))
    return sorted({name or DEFAULT_SPLIT for name in sizes})


def _create(call: ApiRequest, dataset: DatasetRecord, patches: list[ExamplePatch]) -> object:
    with call.store.write(exclusive=True) as connection:
        catalog.create_dataset(connection, dataset)
        add_examples(connection, dataset.id, patches)
        return dataset_out(catalog.require_dataset(connection, dataset.id))


def _dataset(call: ApiRequest) -> DatasetRecord:
    return catalog.dataset_by_id(call.store, call.id)


def _version(call: ApiRequest, as_of: float | str | None) -> DatasetVersion:
    return version_at(call.store, _dataset(call), as_of)


def _data_types(types: list[str]) -> list[str]:
    """Python's SDK may send an enum's name: `DataType.kv`."""
    return [each.rpartition(".")[2] for each in types]
