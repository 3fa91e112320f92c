"""Parquet, read in batches and written as text columns."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gradewell.files.limits import MAX_UNPACKED, too_large
from gradewell.files.rows import Table
from gradewell.records.errors import BadInput, missing_extra
from gradewell.records.translation import N_
from gradewell.records.values import Fields, as_text, batched_by_size, plain

_BATCH = 2_000


def read_parquet(path: Path, name: str) -> Table:
    return Table(name, enumerate(_records(path, name), 1), N_("row"), textual=True)


def write_parquet(path: Path, rows: Iterator[Sequence[object]]) -> None:
    arrow = _pyarrow()
    schema = arrow.schema([(name, arrow.string()) for name in next(rows)])
    # Dictionaries and statistics of long texts take much memory, and help no reader.
    with arrow.parquet.ParquetWriter(
        path, schema, use_dictionary=False, write_statistics=False
    ) as writer:
        for batch in batched_by_size(rows, list, _BATCH):
            columns = [
                [None if cell is None else as_text(cell) for cell in column]
                for column in zip(*batch, strict=True)
            ]
            writer.write_batch(arrow.record_batch(columns, schema=schema))


def without_nan(record: dict[Any, Any]) -> Fields:
    """A plain copy in which a data frame's NaN and NaT are blank."""
    return {str(key): None if _is_missing(value) else plain(value) for key, value in record.items()}


def _is_missing(value: object) -> bool:
    is_nan = isinstance(value, float) and value != value
    return is_nan or type(value).__name__ in ("NaTType", "NAType")


def _records(path: Path, name: str) -> Iterator[Fields]:
    arrow = _pyarrow()
    try:
        with arrow.parquet.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            if any(group.total_byte_size > MAX_UNPACKED for group in groups):
                raise too_large(f"A row group of {name}", MAX_UNPACKED)
            wanted = [c for c in file.schema_arrow.names if not c.startswith("__index_level_")]
            for batch in file.iter_batches(_BATCH, columns=wanted):
                yield from map(without_nan, batch.to_pylist())
    except (arrow.ArrowException, OSError) as error:
        raise BadInput(f"{name} is damaged or is not Parquet ({error}). Write it again.") from None


def _pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise missing_extra("Parquet", "parquet") from None
    return pyarrow
