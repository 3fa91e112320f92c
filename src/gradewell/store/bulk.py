"""Fast bulk reads and writes of rows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Select, Table, literal_column

T = TypeVar("T")
Row = tuple[Any, ...]

PAGE = 500
"""How many values go into one `IN (...)`."""

_VALUES = "(VALUES_GO_HERE)"
_STATEMENT_ROWS = (256, 64, 16, 4, 1)
"""Few sizes, so that the driver's cache of prepared statements holds them all."""


def insert_rows(
    connection: Connection,
    table: Table,
    columns: tuple[str, ...],
    rows: Sequence[Row],
    on_conflict: str = "",
) -> None:
    """Insert many rows in each statement.

    `executemany` releases the GIL after each row, and a busy thread then keeps it for milliseconds.
    """
    mark, done = _mark(connection), 0
    for size in _STATEMENT_ROWS:
        while len(rows) - done >= size:
            statement = _insert(table.name, columns, size, mark, on_conflict)
            values = tuple(chain.from_iterable(rows[done : done + size]))
            connection.exec_driver_sql(statement, values)
            done += size


def replacing(columns: Iterable[str]) -> str:
    """An `on_conflict` clause that updates these columns of the row with the same id."""
    changed = (f'"{name}" = excluded."{name}"' for name in columns if name != "id")
    return f"ON CONFLICT (id) DO UPDATE SET {', '.join(changed)}"


@lru_cache(maxsize=256)
def _insert(table: str, columns: tuple[str, ...], size: int, mark: str, on_conflict: str) -> str:
    names = ", ".join(f'"{column}"' for column in columns)
    row = f"({','.join([mark] * len(columns))})"
    return f"INSERT INTO {table} ({names}) VALUES {','.join([row] * size)} {on_conflict}"


def row_batches(connection: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[list[Row]]:
    """Read the driver's own tuples, which is faster, some thousands at a time."""
    with connection.execute(query) as result:
        while rows := result.cursor.fetchmany(8192):
            yield list(rows)


def raw_rows(connection: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[Row]:
    return chain.from_iterable(row_batches(connection, query))


class Lookup:
    """A query for the rows with any of some values in a column, compiled once.

    For a few values, compiling an `IN` takes longer than running it.
    """

    def __init__(self, query: Select[*tuple[Any, ...]], column: ColumnElement[Any]) -> None:
        self._query = query.where(column.op("IN", is_comparison=True)(literal_column(_VALUES)))
        self._by_dialect: dict[str, str] = {}

    def __call__(self, connection: Connection, values: Iterable[object]) -> Iterator[Row]:
        dialect = connection.dialect
        if (statement := self._by_dialect.get(dialect.name)) is None:
            compiled = self._query.compile(dialect=dialect, compile_kwargs={"literal_binds": True})
            statement = self._by_dialect[dialect.name] = str(compiled)
        for page in pages(values):
            marks = f"({','.join([_mark(connection)] * len(page))})"
            with connection.exec_driver_sql(statement.replace(_VALUES, marks), (*page,)) as result:
                rows = result.cursor.fetchall()
            yield from rows


def _mark(connection: Connection) -> str:
    return "?" if connection.dialect.paramstyle == "qmark" else "%s"


def pages(items: Iterable[T], size: int = PAGE) -> Iterator[list[T]]:
    remaining = iter(items)
    while page := list(islice(remaining, size)):
        yield page
