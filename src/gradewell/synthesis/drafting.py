"""Asks for drafts until enough are kept, or too many have been dropped."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from gradewell.models.judges import Judge
from gradewell.models.llm.client import Spending
from gradewell.records.errors import NoVerdict
from gradewell.records.example import Example
from gradewell.synthesis.author import Author, Dropped
from gradewell.synthesis.plan import Task
from gradewell.synthesis.repeats import Repeats, question_of

# A model that keeps failing, or documents with no new questions left, must not cost much.
FREE_DROPS = 10
DROPS_PER_EXAMPLE = 2

_VISITS_RECALLED = 20


class Drafting:
    def __init__(
        self,
        author: Author,
        judge: Judge,
        earlier: Iterable[Example],
        on_kept: Callable[[Example], object],
    ) -> None:
        """`earlier` includes the examples that were removed, so that they are not written again."""
        self.kept: list[Example] = []
        self.dropped: Counter[str] = Counter()
        self.spending = Spending()
        self.last_fault: str | None = None
        self._author = author
        self._judge = judge
        self._on_kept = on_kept
        self._questions: dict[str, str] = {}
        self._repeats = Repeats()
        self._earlier_drops_allowed = 0
        for example in earlier:
            self._remember(example)
            self._earlier_drops_allowed += DROPS_PER_EXAMPLE * ("written_by" in example.metadata)

    async def write(self, wanted: int, passes: Iterator[Iterator[Task]]) -> None:
        for tasks in passes:
            untried = (task for task in tasks if task.id not in self._questions)
            while batch := list(islice(untried, self._batch_size(wanted))):
                await self._write_batch(batch)
            if not self._batch_size(wanted):
                return

    def _batch_size(self, wanted: int) -> int:
        """How many drafts can be asked for at once without passing either limit."""
        allowed = FREE_DROPS + self._earlier_drops_allowed + DROPS_PER_EXAMPLE * len(self.kept)
        return min(wanted - len(self.kept), allowed - self.dropped.total())

    async def _write_batch(self, batch: list[Task]) -> None:
        # Drafts are taken in the plan's order, so that timing never decides which repeat is kept.
        drafts = [asyncio.create_task(self._draft(task)) for task in batch]
        taken = 0
        try:
            for draft in drafts:
                self._take(await draft)
                taken += 1
        finally:
            for draft in drafts[taken:]:
                draft.cancel()
            for outcome in await asyncio.gather(*drafts[taken:], return_exceptions=True):
                if not isinstance(outcome, BaseException):
                    self._take(outcome)

    async def _draft(self, task: Task) -> Example | Dropped:
        visits = range(task.visit)[-_VISITS_RECALLED:]
        earlier = (self._questions.get(task.id_at(visit)) for visit in visits)
        model = self._judge.consult(task.visit)
        try:
            return await self._author.write(task, list(filter(None, earlier)), model)
        except NoVerdict as fault:
            self.last_fault = str(fault)
            return Dropped.NO_REPLY
        finally:
            if model.usage is not None:
                self.spending.add(model.usage)

    def _take(self, outcome: Example | Dropped) -> None:
        if isinstance(outcome, Dropped):
            self.dropped[outcome.value] += 1
        elif outcome in self._repeats:
            self.dropped[Dropped.REPEAT.value] += 1
        else:
            self._remember(outcome)
            self.kept.append(outcome)
            self._on_kept(outcome)

    def _remember(self, example: Example) -> None:
        self._questions[example.id] = question_of(example)
        self._repeats.add(example)
