"""The scales that clients declare for keys."""

from sqlalchemy import Connection, select

from gradewell.records.score import Scale
from gradewell.records.values import dumps, storable
from gradewell.store.graders import scale_from
from gradewell.store.schema import scales
from gradewell.store.transactions import Store


def declare_scale(store: Store, key: str, scale: Scale | None) -> None:
    """None removes the declaration. Scores that were given earlier keep their scale."""
    key = storable(key)
    with store.write(exclusive=True) as connection:
        connection.execute(scales.delete().filter_by(key=key))
        if scale is not None:
            connection.execute(scales.insert().values(key=key, scale=dumps(scale)))


def declared_scales(store: Store) -> dict[str, Scale]:
    with store.read() as connection:
        rows = connection.execute(select(scales.c.key, scales.c.scale).order_by(scales.c.key))
        return {key: scale_from(stored) for key, stored in rows}


def declared_scale(connection: Connection, key: str) -> Scale:
    stored = connection.scalar(select(scales.c.scale).filter_by(key=storable(key)))
    return scale_from(stored) if stored else Scale()
