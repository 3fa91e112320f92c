"""The columns and indexes that the tables are made of."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    text,
)

schema = MetaData()

# SQLite numbers rows by itself only in a column that is exactly INTEGER.
Pk = BigInteger().with_variant(Integer, "sqlite")


def required(name: str, kind: Any, default: str | None = None) -> Column[Any]:
    server_default = None if default is None else text(default)
    return Column(name, kind, nullable=False, server_default=server_default)


def owner(
    name: str, table: str, *, primary_key: bool = False, nullable: bool = False
) -> Column[int]:
    parent = ForeignKey(f"{table}.pk", ondelete="CASCADE")
    return Column(name, Pk, parent, nullable=nullable, primary_key=primary_key)


def index_where(name: str, columns: str, present: str) -> Index:
    """An index that costs nothing for a row whose `present` column is NULL."""
    return Index(name, *columns.split(), sqlite_where=text(f"{present} IS NOT NULL"))


def adapt_to_postgresql() -> None:
    """Not done up front, since naming its dialect loads it, which would slow every start."""
    for table in schema.tables.values():
        for index in table.indexes:
            index.dialect_options["postgresql"]["where"] = index.dialect_options["sqlite"]["where"]


def measures() -> list[Column[Any]]:
    tokens = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens")
    calls = ("unpriced_calls", "model_calls", "tool_calls", "tool_errors")
    return [
        Column("latency", Double),
        Column("first_token", Double),
        *(required(name, BigInteger, "0") for name in tokens),
        Column("cost", Double),
        *(required(name, Integer, "0") for name in calls),
        *(required(name, BigInteger, "0") for name in ("user_input_tokens", "user_output_tokens")),
        *(required(name, Integer, "0") for name in ("user_unpriced_calls", "out_of_turns")),
        *(required(name, Double, "0") for name in ("user_cost", "user_saved_cost")),
        *(required(name, Double, "0") for name in ("saved_cost", "saved_seconds")),
        *(required(name, Integer, "0") for name in ("replayed_calls", "live_calls")),
        *(required(name, Integer, "0") for name in ("diverged", "second_chance")),
    ]
