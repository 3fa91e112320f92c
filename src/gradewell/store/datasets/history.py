"""The revisions of an example."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, func, select

from gradewell.records.dataset import RevisionPair, RevisionRange, StoredExample
from gradewell.records.example import DatasetVersion, Example, keys_of
from gradewell.records.values import Fields, dumps
from gradewell.store.blobs.garbage import release_blobs
from gradewell.store.blobs.writing import OwnerKind
from gradewell.store.bulk import Lookup, pages
from gradewell.store.change_tokens import note_change
from gradewell.store.datasets.differences import read_diff
from gradewell.store.datasets.examples import WITH_VERSION, stored_examples, uuids_of
from gradewell.store.datasets.versions import amend_version
from gradewell.store.schema import attachments, dataset_versions, examples, experiments
from gradewell.store.transactions import Store

_C, _V = examples.c, dataset_versions.c
_RANGES = Lookup(
    select(*_C["uuid", "revision", "dataset_pk", "added_in", "removed_in"], _V.created_at)
    .select_from(WITH_VERSION)
    .order_by(_C.revision),
    _C.uuid,
)


def revisions_by_uuid(
    connection: Connection, uuids: Iterable[str]
) -> dict[str, list[RevisionRange]]:
    """List the revisions of each known example, oldest first."""
    found = defaultdict(list)
    for uuid, *rest in _RANGES(connection, set(uuids)):
        found[uuid].append(RevisionRange(*rest))
    return dict(found)


def has_inputs(connection: Connection, dataset_pk: int, inputs: Fields) -> bool:
    """Whether a current example has these inputs. Long ones are found only by the id they give."""
    same = (_C.inputs == dumps(inputs)) | (_C.id == keys_of(Example(inputs))[0])
    query = select(_C.revision).filter_by(dataset_pk=dataset_pk, removed_in=None).where(same)
    found = stored_examples(connection, connection.scalars(query).all())
    return any(each.example.inputs == inputs for each in found)


def revisions_of_example(store: Store, dataset_pk: int, revision: int) -> list[RevisionRange]:
    """List all revisions of this revision's example in the dataset, oldest first."""
    with store.read() as connection:
        histories = revisions_by_uuid(connection, uuids_of(connection, [revision]).values())
    found = [each for all_ in histories.values() for each in all_ if each.dataset_pk == dataset_pk]
    return found if any(each.revision == revision for each in found) else []


def current_examples(connection: Connection, uuids: Iterable[str]) -> dict[str, StoredExample]:
    """Read the examples with these UUIDs that are in their dataset's newest version."""
    histories = revisions_by_uuid(connection, uuids).values()
    current = [each.revision for all_ in histories for each in all_ if each.removed_in is None]
    return {each.uuid: each for each in stored_examples(connection, current)}


def diff_versions(store: Store, new: DatasetVersion, old: int) -> dict[str, RevisionPair]:
    """For each example with another revision, by UUID: those in version `old` and in `new`."""
    with store.read() as connection:
        pairs = list(read_diff(connection, new.dataset_pk, old, new.version, exact=True).pairs())
        uuids = uuids_of(connection, (after or before or 0 for before, after in pairs))
    return {uuids[after or before or 0]: (before, after) for before, after in pairs}


def erase_examples(connection: Connection, uuids: Iterable[str]) -> None:
    """Delete examples from every version. Their rows stay, empty, because trials refer to them."""
    blank = dict.fromkeys(("inputs", "outputs", "metadata", "extras"), "{}")
    for page in pages(uuids):
        theirs = _C.uuid.in_(page)
        stays = _C.removed_in.is_(None) | (_C.removed_in > _V.version)
        held = _V.dataset_pk == _C.dataset_pk, _V.version >= _C.added_in, stays
        losses = select(_V.dataset_pk, _V.version, func.count()).where(theirs, *held)
        losses = losses.group_by(_V.dataset_pk, _V.version)
        for pk, version, lost in connection.execute(losses).all():
            amend_version(connection, pk, version, -lost)
        homes = select(_C.dataset_pk).where(theirs)
        run_on = select(experiments.c.pk).where(experiments.c.dataset_pk.in_(homes))
        note_change(connection, connection.scalars(run_on))
        erased = examples.update().where(theirs)
        erased = erased.values(**blank, removed_in=_C.added_in)
        revisions = connection.scalars(erased.returning(_C.revision)).all()
        release_blobs(connection, OwnerKind.EXAMPLE, revisions)
        attached = attachments.c.owner_id.in_(page), attachments.c.dataset_pk.is_not(None)
        files = connection.scalars(
            attachments.delete().where(*attached).returning(attachments.c.id)
        )
        release_blobs(connection, OwnerKind.ATTACHMENT, files.all())
