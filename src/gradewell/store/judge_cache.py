"""The cache of judges' verdicts."""

from sqlalchemy import select

from gradewell.store.experiments.batch import write_verdicts
from gradewell.store.experiments.writer import Writer
from gradewell.store.retry import read_with_retry
from gradewell.store.schema import judge_cache
from gradewell.store.transactions import Store


class JudgeCache:
    """Verdicts by a hash of the question. Without `reuse` it stores them but returns none."""

    def __init__(self, store: Store, *, reuse: bool = True) -> None:
        self._store = store
        self._reuse = reuse
        self.writer: Writer | None = None
        """While an experiment runs, verdicts are committed with its results."""

    def get(self, key: str) -> str | None:
        if not self._reuse:
            return None
        query = select(judge_cache.c.verdict).filter_by(key=key)
        found: str | None = read_with_retry(
            self._store, lambda connection: connection.scalar(query)
        )
        return found

    def put(self, key: str, verdict: str) -> None:
        if self.writer is not None:
            self.writer.add_verdict(key, verdict)
            return
        with self._store.write() as connection:
            write_verdicts(connection, {key: verdict})
