"""What the steps of a migration use to move rows from the old tables to the new ones."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Executable, Row, Table, func, select

from gradewell.store.bulk import insert_rows

_COPIED_ROWS = 20_000
_BATCH_ROWS, _BATCH_BYTES = 1000, 4_000_000
_FETCHED_ROWS = 16  # few, because one row can hold megabytes


class RowProgress:
    """Prints a title, and then the share of the tables' rows that is done, on standard error."""

    def __init__(self, title: str, connection: Connection, tables: Mapping[str, Table]) -> None:
        say(title)
        counts = (select(func.count()).select_from(table) for table in tables.values())
        self._total = sum(connection.execute(count).scalar_one() for count in counts)
        self._done, self._shown_at = 0, time.monotonic()

    def advance(self, rows: int) -> None:
        self._done += rows
        on_terminal = sys.stderr.isatty()
        if time.monotonic() - self._shown_at > (0.2 if on_terminal else 1):
            self._shown_at = time.monotonic()
            # A step may read a row twice.
            percent = min(99, 100 * self._done // max(self._total, 1))
            say(f"  {percent}% of {self._total:,} rows", end="\r" if on_terminal else "\n")


def say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


@dataclass
class Migration:
    """One transaction that has both sets of tables, each under its name in its own format."""

    connection: Connection
    old: Mapping[str, Table]
    new: Mapping[str, Table]
    advance: Callable[[int], None]
    """Adds a number of rows to the progress that is shown."""

    def copy(
        self,
        old_name: str,
        new_name: str | None = None,
        /,
        *,
        where: ColumnElement[bool] | None = None,
        **computed: ColumnElement[Any],
    ) -> None:
        """Copy the columns that both tables have, and the `computed` ones, inside the database."""
        old, new = self.old[old_name], self.new[new_name or old_name]
        columns = {column.name: column for column in old.c if column.name in new.c} | computed
        query = select(*columns.values()).select_from(old)
        query = query if where is None else query.where(where)
        key = old.primary_key.columns[0]
        after: list[ColumnElement[bool]] = []
        while True:
            ahead = select(key).where(*after).order_by(key).offset(_COPIED_ROWS).limit(1)
            last = self.connection.scalar(ahead)
            batch = query.where(*after) if last is None else query.where(*after, key <= last)
            insert = new.insert().from_select(list(columns), batch)
            done = self.connection.execute(insert.execution_options(preserve_rowcount=True))
            self.advance(done.rowcount)
            if last is None:
                break
            after = [key > last]
        self._continue_numbering(new)

    def batches(self, query: Executable) -> Iterator[list[Row[*tuple[Any, ...]]]]:
        """The rows of a query, a few megabytes at a time. Other statements may run meanwhile."""
        batch, size = [], 0
        with self.connection.execute(query.execution_options(yield_per=_FETCHED_ROWS)) as rows:
            for row in rows:
                batch.append(row)
                size += sum(len(value) for value in row if isinstance(value, str | bytes))
                if len(batch) >= _BATCH_ROWS or size >= _BATCH_BYTES:
                    yield batch
                    self.advance(len(batch))
                    batch, size = [], 0
        if batch:
            yield batch
            self.advance(len(batch))

    def insert(self, name: str, rows: Sequence[Mapping[str, Any]], on_conflict: str = "") -> None:
        """Add rows, which all have the same keys, to a new table."""
        if rows:
            columns = tuple(rows[0])
            values = [tuple(row[column] for column in columns) for row in rows]
            insert_rows(self.connection, self.new[name], columns, values, on_conflict)
            if "pk" in columns:
                self._continue_numbering(self.new[name])

    def index(self, old_name: str, *columns: str) -> None:
        """Index an old table for lookups. It has only its primary key and unique constraints."""
        table = self.old[old_name].name
        self.connection.exec_driver_sql(
            f"CREATE INDEX IF NOT EXISTS {'_'.join((table, *columns))} "
            f"ON {table} ({', '.join(columns)})"
        )

    def _continue_numbering(self, table: Table) -> None:
        """PostgreSQL's sequences do not notice rows that come with their own number."""
        key = table.autoincrement_column
        if key is not None and self.connection.dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            self.connection.execute(select(func.setval(sequence, func.max(key))))
