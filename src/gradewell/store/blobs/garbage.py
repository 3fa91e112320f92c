"""Removes the blobs whose owners are gone, so that no deletion needs to know of blobs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

from sqlalchemy import Column, Connection, func, select

from gradewell.store.blobs.bundles import blobs_in
from gradewell.store.blobs.references import hash_of
from gradewell.store.blobs.writing import OwnerKind, write_blobs
from gradewell.store.bulk import PAGE, Lookup, pages
from gradewell.store.schema import attachments, blob_shares, blobs, bundles, examples, spans
from gradewell.store.transactions import Store

_SHARE, _SPAN = blob_shares.c, spans.c
_HEIRS = Lookup(select(_SHARE.hash, func.max(_SHARE.owner)).group_by(_SHARE.hash), _SHARE.hash)
_CONTENT = Lookup(select(bundles.c.content), bundles.c.pk)
_CHILDREN = select(_SPAN.trace_id).where(_SPAN.parent_id.is_not(None)).distinct()
_LIVING = {
    OwnerKind.TRACE: (Lookup(select(_SPAN.id), _SPAN.id), Lookup(_CHILDREN, _SPAN.trace_id)),
    OwnerKind.EXAMPLE: (Lookup(select(examples.c.revision), examples.c.revision),),
    OwnerKind.ATTACHMENT: (Lookup(select(attachments.c.id), attachments.c.id),),
}
_BUNDLES_AT_ONCE = 16


def reclaim_space(store: Store) -> None:
    """After a deletion: remove the blobs that nothing needs, and shrink the database."""
    for column, kind in product((_SHARE.owner, bundles.c.owner), OwnerKind):
        for ids in _lost_owners(store, column, kind):
            # Writers of blobs take this lock too. One may have brought an owner back.
            with store.write(exclusive=True) as connection:
                release_blobs(connection, kind, _gone(connection, kind, ids))
    store.give_back_space()


def release_blobs(connection: Connection, kind: OwnerKind, ids: Iterable[str | int]) -> None:
    """Remove these owners' bundles, in an exclusive transaction.

    A blob that another owner shares moves to a new bundle of that owner.
    """
    owners = [f"{kind}{each}" for each in ids]
    connection.execute(blob_shares.delete().where(_SHARE.owner.in_(owners)))
    theirs = connection.scalars(select(bundles.c.pk).where(bundles.c.owner.in_(owners))).all()
    for pks in pages(theirs, _BUNDLES_AT_ONCE):
        found = {hash_of(b): b for (bundle,) in _CONTENT(connection, pks) for b in blobs_in(bundle)}
        connection.execute(bundles.delete().where(bundles.c.pk.in_(pks)))
        for page in pages(found):
            connection.execute(blobs.delete().where(blobs.c.hash.in_(page)))
        inherited: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
        for key, heir in _HEIRS(connection, found):
            inherited[heir][key] = found[key]
        write_blobs(connection, inherited)


def _lost_owners(store: Store, column: Column[str], kind: OwnerKind) -> Iterator[list[str]]:
    """Their ids, a page at a time. The search takes no lock, so writers do not wait for it."""
    query, last = select(column).distinct().order_by(column).limit(PAGE), str(kind)
    while True:
        with store.read() as connection:
            owners = connection.scalars(query.where(column > last)).all()
            ids = [each.removeprefix(kind) for each in owners if each.startswith(kind)]
            gone = _gone(connection, kind, ids)
        if gone:
            yield gone
        if len(ids) < PAGE:
            return
        last = owners[-1]


def _gone(connection: Connection, kind: OwnerKind, ids: list[str]) -> list[str]:
    for lookup in _LIVING[kind]:
        keys = map(int, ids) if kind is OwnerKind.EXAMPLE else ids
        living = {str(key) for (key,) in lookup(connection, keys)}
        ids = [each for each in ids if each not in living]
    return ids
