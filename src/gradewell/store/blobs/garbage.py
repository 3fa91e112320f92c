"""Removes the blobs whose owners are gone, so that no deletion needs to know of blobs."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, select

from gradewell.store.blobs.writing import OwnerKind
from gradewell.store.bulk import PAGE, Lookup, pages
from gradewell.store.schema import attachments, blob_uses, blobs, examples, spans
from gradewell.store.transactions import Store

_USE, _SPAN, _EXAMPLE = blob_uses.c, spans.c, examples.c
_LIVING = {
    OwnerKind.TRACE: (
        Lookup(select(_SPAN.id), _SPAN.id),
        Lookup(
            select(_SPAN.trace_id).where(_SPAN.parent_id.is_not(None)).distinct(), _SPAN.trace_id
        ),
    ),
    OwnerKind.EXAMPLE: (Lookup(select(_EXAMPLE.revision), _EXAMPLE.revision),),
    OwnerKind.ATTACHMENT: (Lookup(select(attachments.c.id), attachments.c.id),),
}


def reclaim_space(store: Store) -> None:
    """After a deletion: remove the blobs that nothing needs, and shrink the database."""
    for kind in OwnerKind:
        for owners in _lost_owners(store, kind):
            # Writers of blobs take this lock too. One may have brought an owner back.
            with store.write(exclusive=True) as connection:
                release_blobs(connection, kind, _gone(connection, kind, owners))
    store.give_back_space()


def _lost_owners(store: Store, kind: OwnerKind) -> Iterator[list[str]]:
    """A page at a time, found without the lock, so that writers do not wait for the search."""
    query = select(_USE.owner).where(_USE.kind == int(kind)).distinct().order_by(_USE.owner)
    owners = [""]
    while owners:
        with store.read() as connection:
            owners = list(connection.scalars(query.where(_USE.owner > owners[-1]).limit(PAGE)))
            gone = _gone(connection, kind, owners)
        if gone:
            yield gone


def _gone(connection: Connection, kind: OwnerKind, owners: list[str]) -> list[str]:
    for lookup in _LIVING[kind]:
        keys = map(int, owners) if kind is OwnerKind.EXAMPLE else owners
        living = {str(key) for (key,) in lookup(connection, keys)}
        owners = [owner for owner in owners if owner not in living]
    return owners


def release_blobs(connection: Connection, kind: OwnerKind, owners: Sequence[str | int]) -> None:
    """Remove the blobs that only these owners need, in an exclusive transaction."""
    theirs = blob_uses.delete().where(
        _USE.kind == int(kind), _USE.owner.in_(list(map(str, owners)))
    )
    released = set(connection.scalars(theirs.returning(_USE.blob_pk)))
    is_used = select(_USE.blob_pk).where(_USE.blob_pk == blobs.c.pk).exists()
    for page in pages(sorted(released)):
        connection.execute(blobs.delete().where(blobs.c.pk.in_(page), ~is_used))
