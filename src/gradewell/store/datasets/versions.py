"""A dataset's versions and their tags."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, func, select

from gradewell.records.author import current_author
from gradewell.records.dataset import DatasetRecord
from gradewell.records.errors import BadInput, NotFound, did_you_mean
from gradewell.records.example import DatasetVersion
from gradewell.records.project import ProjectRecord
from gradewell.records.translation import _
from gradewell.records.values import storable
from gradewell.store.schema import dataset_tags, dataset_versions, datasets, experiments
from gradewell.store.transactions import Store

EMPTY = 0
"""The version that every dataset starts with. It has no examples, and is never listed."""
NEWEST = "latest"
VERSION_NUMBER = re.compile(r"v?([0-9]{1,9})")
HALF_MICROSECOND = 0.5e-6
"""The tolerance for a version's time: a float holds whole microseconds only approximately."""

_D, _V, _T = datasets.c, dataset_versions.c, dataset_tags.c


def add_version(
    connection: Connection,
    dataset_pk: int,
    version: int,
    size: int,
    test_run: str | None = None,
    restored_from: int | None = None,
) -> None:
    """Insert a version. Clients name it by its time, so that rises even if the clock does not."""
    last = connection.scalar(select(func.max(_V.created_at)).where(_V.dataset_pk == dataset_pk))
    microseconds = max(time.time_ns() // 1000, round((last or 0) * 1e6) + 1)
    row = {"dataset_pk": dataset_pk, "version": version, "size": size, "test_run": test_run}
    row |= {"author": current_author(), "restored_from": restored_from}
    connection.execute(dataset_versions.insert().values(**row, created_at=microseconds / 1e6))


def can_amend(connection: Connection, dataset: DatasetRecord, test_run: str) -> bool:
    """Whether this test run made the newest version, and nothing else refers to it yet."""
    newest = {"dataset_pk": dataset.pk, "version": dataset.version}
    made = select(_V.version).filter_by(**newest, test_run=test_run)
    tagged = select(_T.tag).filter_by(**newest)
    used = select(experiments.c.pk).where(experiments.c.id != test_run)
    used = used.filter_by(dataset_pk=dataset.pk, dataset_version=dataset.version)
    return connection.scalar(made.where(~tagged.exists(), ~used.exists())) is not None


def amend_version(connection: Connection, dataset_pk: int, version: int, growth: int) -> None:
    """Record that an existing version's examples have changed."""
    update = dataset_versions.update().filter_by(dataset_pk=dataset_pk, version=version)
    connection.execute(update.values(size=_V.size + growth, amendments=_V.amendments + 1))


def read_version(connection: Connection, dataset_pk: int, version: int) -> DatasetVersion:
    return read_versions(connection, dataset_pk, version, version)[0]


def read_versions(
    connection: Connection, dataset_pk: int, first: int, last: int
) -> list[DatasetVersion]:
    """Read the versions from `first` to `last`, oldest first."""
    tags = defaultdict(list)
    for tag, version in sorted(_tags(connection, dataset_pk).items()):
        tags[version].append(tag)
    own = _V["version", "created_at", "size", "amendments", "author", "restored_from"]
    query = select(_D.name, _D.description, *own).join_from(datasets, dataset_versions)
    query = query.where(_D.pk == dataset_pk, _V.version.between(first, last)).order_by(_V.version)
    return [
        DatasetVersion(dataset_pk, tags=tuple(tags[row.version]), **row._asdict())
        for row in connection.execute(query)
    ]


def list_versions(store: Store, dataset_pk: int) -> list[DatasetVersion]:
    """List a dataset's versions, oldest first."""
    with store.read() as connection:
        return read_versions(connection, dataset_pk, 1, _newest(connection, dataset_pk))


def newest_version(store: Store, name: str) -> int:
    """The number of a dataset's newest version, or 0 if there is no such dataset."""
    with store.read() as connection:
        return _newest(connection, _pk_of(connection, storable(name)))


def find_version(store: Store, reference: str) -> DatasetVersion:
    """Find the newest version of `NAME`, or the one that `NAME@TAG` or `NAME@2` names."""
    reference = storable(reference)
    with store.read() as connection:
        name, which = reference, NEWEST
        if "@" in reference and _pk_of(connection, reference) is None:
            name, _at, which = reference.rpartition("@")
        by_id = select(_D.pk).where(_D.id == name.replace("-", ""))
        if (dataset_pk := _pk_of(connection, name) or connection.scalar(by_id)) is None:
            known = connection.scalars(select(_D.name)).all()
            hint = did_you_mean(name, known) if known else _("Store one with `dataset import`.")
            raise BadInput(
                _("No file or stored dataset is named `%(name)s`. %(hint)s", name=name, hint=hint)
            )
        newest = _newest(connection, dataset_pk)
        if number := VERSION_NUMBER.fullmatch(which):
            if not 1 <= int(number[1]) <= newest:
                raise BadInput(
                    _(
                        "`%(name)s` has no version %(number)s. Its newest is %(newest)s.",
                        name=name,
                        number=number[1],
                        newest=newest,
                    )
                )
            return read_version(connection, dataset_pk, int(number[1]))
        tags = _tags(connection, dataset_pk) | {NEWEST: newest}
        if which not in tags:
            raise BadInput(
                _(
                    "`%(name)s` has no tag `%(tag)s`. %(hint)s",
                    name=name,
                    tag=which,
                    hint=did_you_mean(which, tags),
                )
            )
        return read_version(connection, dataset_pk, tags[which])


def version_at(store: Store, dataset: DatasetRecord, as_of: float | str | None) -> DatasetVersion:
    """Find the version with a tag, or the last one at a time. None is the newest."""
    with store.read() as connection:
        if as_of is None or as_of == NEWEST:
            number: int | None = dataset.version
        elif isinstance(as_of, str):
            if (number := _tags(connection, dataset.pk).get(as_of)) is None:
                raise NotFound(f"`{dataset.name}` has no version tagged `{as_of}`.")
        else:
            earlier = _V.dataset_pk == dataset.pk, _V.created_at <= as_of + HALF_MICROSECOND
            number = connection.scalar(select(func.max(_V.version)).where(*earlier))
        return read_version(connection, dataset.pk, number or EMPTY)


def versions_of(store: Store, projects: Iterable[ProjectRecord]) -> dict[int, tuple[str, float]]:
    """For each experiment's pk: its dataset's id, and the time of the version that it ran on."""
    e = experiments.c
    query = select(e.pk, _D.id, _V.created_at).where(
        _D.pk == e.dataset_pk, _V.dataset_pk == e.dataset_pk, _V.version == e.dataset_version
    )
    with store.read() as connection:
        rows = connection.execute(query.where(e.pk.in_([each.pk for each in projects])))
        return {pk: (identity, created_at) for pk, identity, created_at in rows}


def set_tag(store: Store, version: DatasetVersion, tag: str) -> None:
    """Tag a version. A tag that is in use moves to it."""
    key = {"dataset_pk": version.dataset_pk, "tag": tag}
    with store.write(exclusive=True) as connection:
        connection.execute(dataset_tags.delete().filter_by(**key))
        connection.execute(dataset_tags.insert().values(**key, version=version.version))


def remove_tag(store: Store, version: DatasetVersion, tag: str) -> None:
    removal = dataset_tags.delete().filter_by(dataset_pk=version.dataset_pk, tag=storable(tag))
    with store.write() as connection:
        if not connection.execute(removal).rowcount:
            raise BadInput(_("`%(name)s` has no tag `%(tag)s`.", name=version.name, tag=tag))


def _pk_of(connection: Connection, name: str) -> int | None:
    pk: int | None = connection.scalar(select(_D.pk).where(_D.name == name))
    return pk


def _newest(connection: Connection, dataset_pk: int | None) -> int:
    return connection.scalar(select(func.max(_V.version)).where(_V.dataset_pk == dataset_pk)) or 0


def _tags(connection: Connection, dataset_pk: int) -> dict[str, int]:
    rows = connection.execute(select(_T.tag, _T.version).filter_by(dataset_pk=dataset_pk))
    return {row.tag: row.version for row in rows}
