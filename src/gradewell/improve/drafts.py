"""The prompts of a search, and their scores. It keeps back the budget that the verdict needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from gradewell.analysis.improvement import Candidate
from gradewell.improve.budget import SearchBudget
from gradewell.improve.objective import Objective
from gradewell.improve.parts import SearchSets
from gradewell.improve.prompt_runner import PromptRunner
from gradewell.improve.slot import Slot
from gradewell.models.bridge import wait_for
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.trial import Trial
from gradewell.reports.improvement import fate, label

FULL_MARKS = "a prompt got full marks on the examples that rank them"
NO_BUDGET = "the budget has no room for another prompt"


@dataclass
class Drafts:
    slot: Slot
    parts: SearchSets
    runner: PromptRunner
    objective: Objective
    budget: SearchBudget
    spare: int
    """Further trials to reserve for a new draft, since an interruption loses those in progress."""
    say: Callable[[str], None]
    candidates: list[Candidate] = field(default_factory=list)
    """The user's prompt, then each draft."""

    def __post_init__(self) -> None:
        own, held_out = self.slot.text, self.parts.held_out
        self._for_verdict = len(held_out) + self.runner.trials_left(own, held_out, held_out=True)
        self._reported = 1
        self.run(self.add(own).prompt, self.parts.rank)

    def add(self, prompt: str, additions: Sequence[str] = ()) -> Candidate:
        file = str(self.slot.file_of(prompt))
        self.candidates.append(Candidate(prompt, file, additions=list(additions)))
        return self.candidates[-1]

    def find(self, prompt: str) -> Candidate | None:
        same = (c for c in self.candidates if c.file and c.prompt.strip() == prompt.strip())
        return next(same, None)

    def best(self) -> Candidate:
        """The highest score. The earliest wins a tie, so the user's prompt stays unless beaten."""
        return max((c for c in self.candidates if c.score is not None), key=lambda c: c.score or 0)

    @property
    def has_full_marks(self) -> bool:
        return self.objective.is_bounded and (self.best().score or 0) >= 1

    def require(self, trials: int, request: float | None = None) -> None:
        """Raise `BudgetExhausted` unless a new draft's trials and the verdict fit."""
        self.budget.require(trials + self._for_verdict + self.spare, request)

    def run(self, prompt: str, examples: Sequence[Example]) -> list[Trial]:
        """A prompt gets its score when it is run on all the ranking examples."""
        rank, entry = self.parts.rank, self.find(prompt)
        assert entry is not None
        if trials_left := self.runner.trials_left(prompt, examples):
            still_to_rank = 0 if examples[0] in rank else len(rank)
            self.budget.require(trials_left + still_to_rank + self._for_verdict)
        experiment = self.runner.run(prompt, examples)
        entry.experiment = experiment.name
        trials = self.runner.trials(prompt, examples)
        if list(examples) == rank:
            if self.runner.was_ignored(prompt):
                raise self.slot.ignored_error(prompt, experiment.record)
            entry.score = fmean(map(self.objective.value, trials))
        return trials

    def loading_problem(self, prompt: str) -> str | None:
        """Words that complete "the prompt ...", if the target can't be loaded with it."""
        if self.slot.stored and (objection := self.slot.stored.objection(prompt)):
            return objection
        try:
            with self.slot.holding(prompt) as target:
                wait_for(target.aclose())
        except BadInput as error:
            return f"keeps the target from loading ({error})"
        return None

    def report(self) -> None:
        for number, each in enumerate(self.candidates[self._reported :], self._reported):
            name = label(number, each)
            self.say(f"{name[0].upper()}{name[1:]} {fate(each)}.")
        self._reported = len(self.candidates)
