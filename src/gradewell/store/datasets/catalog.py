"""Creates, finds, updates and deletes datasets."""

import time
from dataclasses import replace

from sqlalchemy import ColumnElement, Connection, func, select

from gradewell.records.dataset import DatasetRecord
from gradewell.records.errors import BadInput, Conflict, NotFound, listed
from gradewell.records.ids import new_id
from gradewell.records.translation import _
from gradewell.records.values import dumps, loads, storable
from gradewell.store.blobs.garbage import reclaim_space
from gradewell.store.datasets.versions import EMPTY, add_version
from gradewell.store.schema import dataset_versions, datasets, examples, experiments
from gradewell.store.transactions import Store

_C, _V = datasets.c, dataset_versions.c
_ALL_VERSIONS = dataset_versions.alias()
_NEWEST = select(func.max(_ALL_VERSIONS.c.version)).where(_ALL_VERSIONS.c.dataset_pk == _C.pk)
_DATASETS = select(
    *_C["pk", "id", "name", "created_at", "description", "metadata", "extras"],
    *_V["version", "created_at", "size"],
    select(func.count()).where(experiments.c.dataset_pk == _C.pk).scalar_subquery(),
).where(_V.dataset_pk == _C.pk, _V.version == _NEWEST.scalar_subquery())


def all_datasets(store: Store, name: str | None = None) -> list[DatasetRecord]:
    """List the datasets, oldest first, or only the one with this name."""
    with store.read() as connection:
        return _read(connection, *([] if name is None else [_C.name == name]))


def dataset_by_id(store: Store, identity: str) -> DatasetRecord:
    with store.read() as connection:
        return require_dataset(connection, identity)


def require_dataset(connection: Connection, identity: str) -> DatasetRecord:
    if found := _read(connection, _C.id == identity):
        return found[0]
    # LangSmith's SDK looks for the first three words.
    raise NotFound(_("Dataset not found: none has the id %(id)s.", id=identity))


def dataset_by_pk(connection: Connection, pk: int) -> DatasetRecord:
    if found := _read(connection, _C.pk == pk):
        return found[0]
    raise NotFound(_("The dataset has been deleted."))


def ensure_dataset(connection: Connection, name: str) -> DatasetRecord:
    """Find the dataset with this name, or create it."""
    if not name.strip():
        raise BadInput(_("A dataset's name can't be blank."))
    if found := _read(connection, _C.name == storable(name)):
        return found[0]
    return create_dataset(connection, DatasetRecord(0, new_id(), storable(name)))


def create_dataset(connection: Connection, dataset: DatasetRecord) -> DatasetRecord:
    _refuse_duplicate(connection, dataset, (_C.id == dataset.id) | (_C.name == dataset.name))
    insert = datasets.insert().values(id=dataset.id, created_at=time.time(), **_values(dataset))
    add_version(connection, connection.execute(insert.returning(_C.pk)).scalar_one(), EMPTY, 0)
    return require_dataset(connection, dataset.id)


def update_dataset(store: Store, dataset: DatasetRecord) -> None:
    with store.write(exclusive=True) as connection:
        _refuse_duplicate(connection, dataset, (_C.pk != dataset.pk) & (_C.name == dataset.name))
        connection.execute(datasets.update().where(_C.pk == dataset.pk).values(_values(dataset)))


def rename_dataset(connection: Connection, pk: int, name: str) -> None:
    dataset = replace(dataset_by_pk(connection, pk), name=storable(name))
    _refuse_duplicate(connection, dataset, (_C.pk != pk) & (_C.name == dataset.name))
    connection.execute(datasets.update().filter_by(pk=pk).values(name=dataset.name))


def describe_dataset(connection: Connection, pk: int, description: str) -> None:
    connection.execute(datasets.update().filter_by(pk=pk).values(description=storable(description)))


def delete_dataset(store: Store, pk: int) -> None:
    with store.write(exclusive=True) as connection:
        drop_dataset(connection, pk)
    reclaim_space(store)


def drop_dataset(connection: Connection, pk: int) -> None:
    """Delete a dataset with all its versions, unless an experiment still uses it."""
    users = select(experiments.c.name).filter_by(dataset_pk=pk).order_by(experiments.c.pk)
    if names := connection.scalars(users).all():
        raise BadInput(
            _(
                "Experiments were run on `%(name)s`: %(names)s. Delete them first, with "
                "`gradewell delete`.",
                name=dataset_by_pk(connection, pk).name,
                names=listed(names),
            )
        )
    connection.execute(examples.delete().filter_by(dataset_pk=pk))
    connection.execute(datasets.delete().filter_by(pk=pk))


def _read(connection: Connection, *where: ColumnElement[bool]) -> list[DatasetRecord]:
    rows = connection.execute(_DATASETS.where(*where).order_by(_C.pk))
    return [DatasetRecord(*(*row[:5], *map(loads, row[5:7]), *row[7:])) for row in rows]


def _values(dataset: DatasetRecord) -> dict[str, str]:
    texts = {"name": dataset.name, "description": dataset.description}
    return texts | {"metadata": dumps(dataset.metadata), "extras": dumps(dataset.extras)}


def _refuse_duplicate(
    connection: Connection, dataset: DatasetRecord, same: ColumnElement[bool]
) -> None:
    if connection.scalar(select(_C.pk).where(same)):
        raise Conflict(
            _("The dataset `%(name)s` already exists. Choose another name.", name=dataset.name)
        )
