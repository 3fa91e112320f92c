"""The routes for examples: the multipart ones, and the older JSON ones."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from gradewell.records.dataset import ExampleFilter, StoredExample
from gradewell.records.errors import BadInput, NotFound
from gradewell.records.example import DatasetVersion
from gradewell.records.values import Fields
from gradewell.server.langsmith.example_changes import (
    add_examples,
    delete_examples,
    require_examples,
    update_examples,
)
from gradewell.server.langsmith.routing import PLATFORM, ApiRequest, Routes
from gradewell.store.database import Connection
from gradewell.store.datasets.catalog import dataset_by_id, dataset_by_pk
from gradewell.store.datasets.examples import stored_examples
from gradewell.store.datasets.history import revisions_by_uuid
from gradewell.store.datasets.search import example_page, matches_among
from gradewell.store.datasets.versions import version_at
from gradewell.wire.field_reader import FieldReader, dashed
from gradewell.wire.langsmith.examples import (
    SPLIT,
    ExamplePatch,
    as_of_in,
    example_out,
    filter_in,
    metadata_edit,
    patch_in,
    patches_in,
    selected,
)
from gradewell.wire.times import iso

route = Routes()

Write = Callable[[Connection, str, Sequence[ExamplePatch]], DatasetVersion]


@route("POST", "/datasets/{id}/examples", PLATFORM)
def create_from_parts(call: ApiRequest) -> object:
    return _write_parts(call, add_examples)


@route("PATCH", "/datasets/{id}/examples", PLATFORM)
def update_from_parts(call: ApiRequest) -> object:
    return _write_parts(call, update_examples)


@route("POST", "/examples")
def create(call: ApiRequest) -> object:
    return _write(call, [call.json], add_examples)[0]


@route("POST", "/examples/bulk")
def create_many(call: ApiRequest) -> object:
    return _write(call, call.array, add_examples)


@route("PATCH", "/examples/bulk")
def update_many(call: ApiRequest) -> object:
    updated = _write(call, call.array, update_examples)
    return {"message": f"{len(updated)} examples updated"}


@route("PATCH", "/examples/{id}")
def update(call: ApiRequest) -> object:
    return _write(call, [call.body.fields | {"id": call.id}], update_examples)[0]


@route("PATCH", "/datasets/{id}/examples/metadata", PLATFORM)
def edit_metadata(call: ApiRequest) -> object:
    uuids = call.body.uuids("example_ids") or []
    _edit(call, uuids, call.body.items("operations") or [])
    return {"statuses": [{"id": dashed(uuid), "status": "UPDATED"} for uuid in uuids]}


@route("PUT", "/datasets/{id}/splits")
def edit_splits(call: ApiRequest) -> object:
    uuids, split = call.body.uuids("examples") or [], call.body.name("split_name")
    operation = "array_remove" if call.body.flag("remove") else "array_add"
    _edit(call, uuids, [{"key": SPLIT, "operation": operation, "values": [split]}])
    return list(map(dashed, uuids))


@route("GET", "/examples")
def search(call: ApiRequest) -> object:
    query, wanted = call.query, filter_in(call.query)
    dataset_id, uuids = query.uuid("dataset"), query.uuids("id")
    if uuids is not None:
        named = _find(call, uuids, wanted)
        found = call.page(each for each in named if dataset_id in (None, each.dataset_id))
    elif dataset_id is not None:
        dataset = dataset_by_id(call.store, dataset_id)
        version = version_at(call.store, dataset, as_of_in(query.text("as_of")))
        revisions, _ = example_page(call.store, version, wanted, *call.window)
        with call.store.read() as connection:
            found = stored_examples(connection, revisions)
    else:
        raise BadInput("Name a `dataset`, or the examples by `id`.")
    # The SDK downloads every attachment that it is shown.
    files_at = call.files_at if "attachment_urls" in (query.texts("select") or ()) else None
    return [selected(example_out(each, files_at), query) for each in found]


@route("GET", "/examples/{id}")
def read(call: ApiRequest) -> object:
    for found in _find(call, [call.id], ExampleFilter()):
        return example_out(found, call.files_at)
    raise NotFound(f"No example has the id {dashed(call.id)}.")


@route("DELETE", "/examples/{id}")
def delete(call: ApiRequest) -> None:
    _delete(call, [call.id])


@route("DELETE", "/examples")
def delete_many(call: ApiRequest) -> None:
    _delete(call, call.query.uuids("example_ids"))


@route("POST", "/datasets/examples/delete", PLATFORM)
def delete_or_erase(call: ApiRequest) -> None:
    _delete(call, call.body.uuids("example_ids"), erase=bool(call.body.flag("hard_delete")))


def _write_parts(call: ApiRequest, write: Write) -> Fields:
    patches = patches_in(call.parts)
    with call.store.write(exclusive=True) as connection:
        version = write(connection, call.id, patches)
    ids = [dashed(patch.uuid) for patch in patches]
    return {"count": len(ids), "example_ids": ids, "as_of": iso(version.created_at)}


def _write(call: ApiRequest, items: Iterable[object], write: Write) -> list[Fields]:
    by_dataset, uuids = defaultdict(list), []
    with call.store.write(exclusive=True) as connection:
        for given in (FieldReader(item, "An example") for item in items):
            patch, dataset_id = patch_in(given), given.uuid("dataset_id")
            if dataset_id is None:
                if write is add_examples:
                    raise BadInput("`dataset_id` is required.")
                dataset_id = require_examples(connection, [patch.uuid])[patch.uuid].dataset_id
            by_dataset[dataset_id].append(patch)
            uuids.append(patch.uuid)
        for dataset_id, patches in by_dataset.items():
            write(connection, dataset_id, patches)
        return [example_out(each, None) for each in require_examples(connection, uuids).values()]


def _edit(call: ApiRequest, uuids: list[str], operations: list[object]) -> None:
    edit = metadata_edit(FieldReader(each, "An operation") for each in operations)
    with call.store.write(exclusive=True) as connection:
        patches = list(map(edit, require_examples(connection, uuids).values()))
        update_examples(connection, call.id, patches, force=False)


def _delete(call: ApiRequest, uuids: list[str] | None, *, erase: bool = False) -> None:
    with call.store.write(exclusive=True) as connection:
        delete_examples(connection, uuids or [], erase=erase)


def _find(call: ApiRequest, uuids: list[str], wanted: ExampleFilter) -> list[StoredExample]:
    """Read examples of any datasets, each in its dataset's version at the query's `as_of`."""
    store, as_of = call.store, as_of_in(call.query.text("as_of"))
    with store.read() as connection:
        histories = revisions_by_uuid(connection, uuids)
        ranges = [each for uuid in dict.fromkeys(uuids) for each in histories.get(uuid, ())]
        datasets = [dataset_by_pk(connection, pk) for pk in {each.dataset_pk for each in ranges}]
    version = {each.pk: version_at(store, each, as_of).version for each in datasets}
    revisions = [each.revision for each in ranges if each.includes(version[each.dataset_pk])]
    revisions = matches_among(store, revisions, wanted)
    with store.read() as connection:
        return stored_examples(connection, revisions)
