"""Retries when the database connection is lost."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection

from gradewell.records.errors import StoreError
from gradewell.records.retry import retry
from gradewell.store.transactions import Store

T = TypeVar("T")

_RETRY_SECONDS = 60.0


def with_retry(
    store: Store, work: Callable[[], T], before_retry: Callable[[], None] | None = None
) -> T:
    def delay(error: Exception, _tries: int) -> float | None:
        if not isinstance(error, StoreError):
            return None
        if before_retry is not None:
            before_retry()
        return 0.5

    return retry(work, delay, 0 if store.is_sqlite else _RETRY_SECONDS)


def read_with_retry(store: Store, read: Callable[[Connection], T]) -> T:
    def attempt() -> T:
        with store.read() as connection:
            return read(connection)

    return with_retry(store, attempt)
