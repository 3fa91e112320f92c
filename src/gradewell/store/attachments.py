"""Files that clients attach to spans and examples."""

import secrets
from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, select

from gradewell.records.errors import NotFound
from gradewell.records.media import Media
from gradewell.records.span_update import Attachment, Links
from gradewell.store.blobs.reading import BlobReader
from gradewell.store.blobs.writing import BlobWriter, OwnerKind
from gradewell.store.bulk import pages
from gradewell.store.schema import attachments
from gradewell.store.transactions import Store

_C = attachments.c


def add_attachments(
    connection: Connection, owner_id: str, files: Iterable[Attachment], **owner_pk: int
) -> Links:
    """Add files in an exclusive transaction. `owner_pk` is `experiment_pk` or `dataset_pk`."""
    links, blobs = {}, BlobWriter()
    for file in {file.name: file for file in files}.values():
        identity = secrets.token_hex(16)
        key = blobs.add_file((OwnerKind.ATTACHMENT, identity), file.content)
        described = {"name": file.name, "mime_type": file.mime_type, "hash": key}
        row = {"id": identity, "owner_id": owner_id, **described, **owner_pk}
        connection.execute(attachments.insert(), row)
        links[file.name] = [identity, file.mime_type]
    blobs.write(connection)
    return links


def attach_to_span(
    connection: Connection, span_id: str, project_pk: int, files: tuple[Attachment, ...]
) -> None:
    """A file replaces the span's earlier one of its name."""
    earlier = _C.owner_id == span_id, _C.experiment_pk.is_not(None)
    names = _C.name.in_([file.name for file in files])
    connection.execute(attachments.delete().where(*earlier, names))
    add_attachments(connection, span_id, files, experiment_pk=project_pk)


def links_of_spans(connection: Connection, span_ids: Iterable[str]) -> defaultdict[str, Links]:
    query = select(_C.owner_id, _C.name, _C.id, _C.mime_type).where(_C.experiment_pk.is_not(None))
    links: defaultdict[str, Links] = defaultdict(dict)
    for page in pages(span_ids):
        for owner_id, name, *link in connection.execute(query.where(_C.owner_id.in_(page))):
            links[owner_id][name] = link
    return links


def files_of_span(connection: Connection, span_id: str, names: Iterable[str]) -> list[Attachment]:
    held = {file.name: file for file in _files(connection, _C.owner_id == span_id)}
    try:
        return [held[name] for name in names]
    except KeyError as error:
        raise NotFound(f"The run has no attachment {error}.") from None


def read_attachment(store: Store, identity: str) -> Attachment:
    with store.read() as connection:
        if not (files := _files(connection, _C.id == identity)):
            raise NotFound("There is no such attachment.")
    return files[0]


def as_data_urls(blobs: BlobReader, links: Links) -> dict[str, str]:
    """The linked files by name. The reader counts their size."""
    query = select(_C.id, _C.hash).where(_C.id.in_([identity for identity, _ in links.values()]))
    keys = dict(map(tuple, blobs.connection.execute(query)))
    contents = blobs.read(set(keys.values()))
    urls = {
        name: Media.of(mime_type, contents[keys[identity]]).url
        for name, (identity, mime_type) in links.items()
        if identity in keys
    }
    blobs.size += sum(map(len, urls.values()))
    return urls


def _files(connection: Connection, condition: ColumnElement[bool]) -> list[Attachment]:
    rows = connection.execute(select(_C.name, _C.mime_type, _C.hash).where(condition)).all()
    contents = BlobReader(connection).read({key for _, _, key in rows})
    return [Attachment(name, mime_type, contents[key]) for name, mime_type, key in rows]
