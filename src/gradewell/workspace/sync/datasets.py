"""Pulls and pushes datasets. Neither removes an example unless it is told to mirror."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from gradewell.files.limits import check_depth
from gradewell.records.dataset import DatasetRecord
from gradewell.records.errors import Conflict, NotFound, did_you_mean
from gradewell.records.ids import new_id
from gradewell.records.span_update import Attachment
from gradewell.store.attachments import read_attachment
from gradewell.store.bulk import pages
from gradewell.store.database import Store
from gradewell.store.datasets.catalog import all_datasets, create_dataset, require_dataset
from gradewell.store.datasets.changes import ChangeSet
from gradewell.store.datasets.examples import revisions_of, stored_examples
from gradewell.store.datasets.history import current_examples
from gradewell.store.datasets.versions import NEWEST, version_at
from gradewell.wire.field_reader import FieldReader, dashed
from gradewell.wire.langsmith.examples import ExamplePatch, dataset_in, patch_in
from gradewell.wire.langsmith.outgoing import example_parts
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.sync.matching import SyncPlan, plan_sync
from gradewell.workspace.sync.remote import Remote

_IDS_IN_A_URL = 100


@dataclass(frozen=True, slots=True)
class Copied:
    """The result of a pull or push: how many examples were added, changed and removed."""

    name: str
    examples: int
    added: int
    changed: int
    removed: int
    only_there: int

    @classmethod
    def of(cls, name: str, plan: SyncPlan, mirror: bool) -> "Copied":
        extra = len(plan.only_there)
        counts = len(plan.id_there), len(plan.added), len(plan.changed)
        return cls(name, *counts, extra * mirror, extra * (not mirror))


def names_at(remote: Remote) -> list[str]:
    return [each.name() for each in remote.listing("/datasets")]


def pull_dataset(
    store: Store, remote: Remote, reference: str, name: str | None = None, *, mirror: bool = False
) -> Copied:
    """Copy `NAME` or `NAME@TAG` here. It makes one version, or none if nothing differs."""
    found, as_of = remote.named("/datasets", reference), NEWEST
    if found is None and "@" in reference:
        bare, _, as_of = reference.rpartition("@")
        found = remote.named("/datasets", bare)
    if found is None:
        hint = did_you_mean(reference, names_at(remote))
        raise NotFound(f"{remote.address} has no dataset `{reference}`. {hint}")
    # Its transformations have been applied to its examples already.
    theirs = dataset_in(FieldReader(found.fields | {"transformations": None}))
    name = FieldReader({"--name": name}).short("--name") or theirs.name
    ours = next(iter(all_datasets(store, name)), None)
    held = _local_examples(
        store, revisions_of(store, version_at(store, ours, None)) if ours else ()
    )
    if ours is None:
        is_taken = any(each.id == theirs.id for each in all_datasets(store))
        ours = replace(theirs, name=name, id=new_id() if is_taken else theirs.id)
    plan = plan_sync(_remote_examples(remote, theirs.id, as_of), held, (theirs.id, ours.id))
    patches, removed = [*plan.added, *plan.changed], plan.only_there * mirror
    with store.write(exclusive=True) as connection:
        ours = require_dataset(connection, ours.id) if ours.pk else create_dataset(connection, ours)
        old = current_examples(connection, [*(each.uuid for each in plan.changed), *removed])
        changes = ChangeSet(connection, ours)
        changes.write(patch.applied_to(old.get(patch.uuid)) for patch in patches)
        changes.remove(old[uuid].example.revision for uuid in removed if uuid in old)
        changes.finish()
    return Copied.of(name, plan, mirror)


def push_dataset(
    remote: Remote, dataset: Dataset, name: str | None = None, *, mirror: bool = False
) -> Copied:
    name = name or dataset.name
    its_id, plan = plan_push(remote, dataset.store, dataset.name, dataset.revisions, name)
    send_examples(remote, "POST", its_id, plan.added)
    send_examples(remote, "PATCH", its_id, plan.changed)
    for page in pages(plan.only_there * mirror, _IDS_IN_A_URL):
        remote.call("DELETE", "/examples", params={"example_ids": list(map(dashed, page))})
    return Copied.of(name, plan, mirror)


def plan_push(
    remote: Remote, store: Store, dataset: str, revisions: Iterable[int], name: str
) -> tuple[str, SyncPlan]:
    """Compare these revisions with the server's dataset `name`. Also returns that dataset's id."""
    [ours] = all_datasets(store, dataset)
    its_id = _ensure_remote_dataset(remote, ours, name)
    source, destination = _local_examples(store, revisions), _remote_examples(remote, its_id)
    return its_id, plan_sync(source, destination, (ours.id, its_id))


def _ensure_remote_dataset(remote: Remote, ours: DatasetRecord, name: str) -> str:
    """Find the id of the server's dataset with this name. If absent, it is created like ours."""
    if (found := remote.named("/datasets", name)) is None:
        body = {"name": name, "description": ours.description, "extra": {"metadata": ours.metadata}}
        body |= ours.extras
        try:
            made = remote.call("POST", "/datasets", json=body | {"id": dashed(ours.id)})
        except Conflict:  # it has ours already, under another name
            made = remote.call("POST", "/datasets", json=body)
        found = FieldReader(made, "The server's reply")
    return found.uuid("id") or ours.id


def send_examples(remote: Remote, method: str, its_id: str, sent: list[ExamplePatch]) -> None:
    path = f"{remote.platform}/datasets/{dashed(its_id)}/examples"
    remote.upload(method, path, map(example_parts, sent))


def _remote_examples(remote: Remote, its_id: str, as_of: str = NEWEST) -> Iterator[ExamplePatch]:
    """Read the examples of one version, so that a change meanwhile can't shift the pages."""
    query = {"dataset": dashed(its_id), "select": ["outputs", "metadata", "attachment_urls"]}
    with suppress(*([NotFound] if as_of == NEWEST else [])):  # an empty dataset may have no version
        version = remote.call("GET", f"/datasets/{dashed(its_id)}/version", params={"tag": as_of})
        query["as_of"] = FieldReader(version, "The server's reply").name("as_of")
    for given in remote.listing("/examples", **query):
        links, files = given.inner("attachment_urls"), []
        for key in links.fields:
            link = links.inner(key)
            content = remote.download(link.text("presigned_url") or "")
            mime_type = link.text("mime_type") or "application/octet-stream"
            files.append(Attachment(key.removeprefix("attachment."), mime_type, content))
        patch = patch_in(given, files)
        check_depth(given.fields, f"The example {dashed(patch.uuid)}")
        yield replace(patch, metadata=patch.metadata or {}, splits=patch.splits or ())


def _local_examples(store: Store, revisions: Iterable[int]) -> Iterator[ExamplePatch]:
    for page in pages(revisions):
        with store.read() as connection:
            found = stored_examples(connection, page)
        for each in found:
            links = each.extras.get("attachments", {})
            files = (replace(read_attachment(store, v[0]), name=key) for key, v in links.items())
            yield ExamplePatch.of(each.uuid, each.example, files)
