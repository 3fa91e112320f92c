"""The judges that the tests of one process share, with their cache."""

from functools import cached_property
from typing import TYPE_CHECKING

from gradewell.evaluators.evaluator import Evaluator
from gradewell.integrations.replay.grading import Cassettes, RecordedVerdicts
from gradewell.models.bridge import wait_for
from gradewell.store.location import locate

if TYPE_CHECKING:
    from gradewell.models.judges import Judge, Judges


class Judging:
    def __init__(self, baseline: Cassettes | None, *, offline: bool) -> None:
        self.baseline, self.offline = baseline, offline
        url, folder = locate()  # now, because a test may change the working folder
        self._location = url or folder
        self._prepared: set[Judge] = set()

    def judge_for(self, evaluator: Evaluator) -> "Judge | None":
        if not evaluator.judged:
            return None
        judge = evaluator.open_judge(self._judges)
        if judge not in self._prepared:
            wait_for(judge.prepare())
            self._prepared.add(judge)
        return judge

    def close(self) -> None:
        if self._prepared:
            wait_for(self._judges.aclose())

    @cached_property
    def _judges(self) -> "Judges":
        from gradewell.models.judges import Judges
        from gradewell.store.database import open_store
        from gradewell.store.judge_cache import JudgeCache

        return Judges(
            cache=RecordedVerdicts(JudgeCache(open_store(self._location))), offline=self.offline
        )
