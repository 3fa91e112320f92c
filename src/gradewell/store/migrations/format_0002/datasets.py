"""Migrates datasets and their examples. Every revision gets a UUID, and every dataset a version 0.

Format 0001 gave out UUIDs only when a client first read a dataset. A revision without one gets
what a client would have seen: that of the same example's other revisions, or else a hash.
"""

from sqlalchemy import func, literal, select

from gradewell.records.values import digest, loads
from gradewell.store.blobs.writing import BlobWriter, OwnerKind
from gradewell.store.migrations.kit import Migration

_MICROSECOND = 1e-6


def migrate(migration: Migration) -> None:
    migration.copy("datasets")
    migration.copy("dataset_versions")
    _add_empty_versions(migration)
    migration.copy("dataset_tags")
    _copy_examples(migration)


def _add_empty_versions(migration: Migration) -> None:
    old = migration.old["dataset_versions"].c
    # Times name versions, so version 0 must be earlier than version 1.
    rows = select(old.dataset_pk, literal(0), func.min(old.created_at) - _MICROSECOND, literal(0))
    rows = rows.group_by(old.dataset_pk).having(func.min(old.version) > 0)
    insert = migration.new["dataset_versions"].insert()
    migration.connection.execute(
        insert.from_select(["dataset_pk", "version", "created_at", "size"], rows)
    )


def _copy_examples(migration: Migration) -> None:
    examples, datasets = migration.old["examples"], migration.old["datasets"]
    c, other, known = examples.c, examples.alias().c, examples.alias()
    migration.index("examples", "dataset_pk", "id")
    last_known = select(func.max(other.revision)).where(
        other.dataset_pk == c.dataset_pk, other.id == c.id, other.uuid.is_not(None)
    )
    is_its_source = c.uuid.is_(None) & (
        known.c.revision == last_known.correlate(examples).scalar_subquery()
    )
    query = (
        select(*(each for each in c if each.name not in ("uuid", "extras")))
        .add_columns(
            func.coalesce(c.uuid, known.c.uuid).label("uuid"),
            func.coalesce(c.extras, known.c.extras, "{}").label("extras"),
            datasets.c.id.label("dataset_id"),
        )
        .join_from(examples, datasets, datasets.c.pk == c.dataset_pk)
        .outerjoin(known, is_its_source)
        .order_by(c.revision)
    )
    for batch in migration.batches(query):
        rows, blobs = [row._asdict() for row in batch], BlobWriter()
        for row in rows:
            dataset_id = row.pop("dataset_id")
            row["uuid"] = row["uuid"] or digest(f"{dataset_id}{row['id']}".encode())
            for name in ("inputs", "outputs"):
                row[name] = blobs.pack((OwnerKind.EXAMPLE, row["revision"]), loads(row[name]))
        migration.insert("examples", rows)
        blobs.write(migration.connection)
