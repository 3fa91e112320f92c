"""The prompt optimizer: gepa chooses what to try, and this runs it within the budget.

To resume, the search runs again from its start. Stored trials cost nothing and gepa's choices are
seeded, so it reaches the point where it stopped.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from gradewell.analysis.improvement import Candidate
from gradewell.improve.budget import BudgetExhausted, SearchBudget
from gradewell.improve.journal import Journal
from gradewell.improve.leak_check import LeakCheck
from gradewell.improve.objective import Objective
from gradewell.improve.parts import SearchSets
from gradewell.improve.prompt_runner import PromptRunner
from gradewell.improve.slot import Slot
from gradewell.improve.writer import PromptWriter
from gradewell.models.bridge import wait_for
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.trial import Trial
from gradewell.records.values import fingerprint
from gradewell.reports.improvement import fate
from gradewell.workspace.insights.diagnosing import examine
from gradewell.workspace.insights.evidence import account_of

CASES_A_ROUND = 3
MOST_DRAFTS_WITHOUT_GAIN = 20
"""Drafts without a new best prompt, after which the search ends with budget left."""
MOST_REJECTED_IN_A_ROW = 5

_PROMPT = "prompt"
_CASE_CHARACTERS = 3_000


class _Stop(BaseException):
    """Carries an error out through gepa, which would log an `Exception` and go on."""


class _Silence:
    def log(self, message: str) -> None:
        pass


@dataclass
class Optimizer:
    """The adapter that gepa calls to evaluate and rewrite prompts."""

    slot: Slot
    parts: SearchSets
    runner: PromptRunner
    objective: Objective
    writer: PromptWriter
    journal: Journal
    budget: SearchBudget
    reserve: int
    """Trials that the verdict will need."""
    spare: int
    """Further trials to reserve for a new draft, since an interruption loses those in progress."""
    say: Callable[[str], None]
    candidates: list[Candidate] = field(default_factory=list)
    """The user's prompt, then each draft."""

    def __post_init__(self) -> None:
        self._leak_check = LeakCheck(self.slot.text, [*self.parts.learn, *self.parts.rank])
        self._idle_rounds = 0
        self._reported = 1
        self.candidates.append(self._candidate(self.slot.text))

    def run(self, seed: int) -> str:
        """Returns why it ended."""
        adapter: Any = self
        try:
            optimize(
                {_PROMPT: self.slot.text},
                self.parts.learn,
                self.parts.rank,
                adapter,
                reflection_minibatch_size=CASES_A_ROUND,
                skip_perfect_score=self.objective.is_bounded,
                stop_callbacks=[self._should_stop],
                logger=_Silence(),
                track_best_outputs=False,
                seed=seed,
            )
        except _Stop as stop:
            if not isinstance(stop.args[0], BudgetExhausted):
                raise stop.args[0] from None
        self._report_drafts()
        return self._reason_to_end() or "the budget has no room for another prompt"

    def best(self) -> Candidate:
        """The highest score. The earliest wins a tie, so the user's prompt stays unless beaten."""
        return max((c for c in self.candidates if c.score is not None), key=lambda c: c.score or 0)

    def evaluate(
        self, batch: list[Example], candidate: dict[str, str], capture_traces: bool = False
    ) -> Any:
        prompt, ranks = candidate[_PROMPT], batch[0] in self.parts.rank
        with _stopping():
            if trials_left := self.runner.trials_left(prompt, batch):
                self.budget.require(
                    trials_left + (0 if ranks else len(self.parts.rank)) + self.reserve
                )
            experiment = self.runner.run(prompt, batch)
            trials = self.runner.trials(prompt, batch)
            if ranks and self.runner.was_ignored(prompt):
                raise BadInput(
                    f"The target read {self.slot.name} once and kept it, so it can't be given "
                    "another prompt. Name the target as `file.py:name`, or use --parameter."
                )
        values = [self.objective.value(trial) for trial in trials]
        entry = next(each for each in self.candidates if each.prompt == prompt)
        entry.experiment = experiment.name
        if ranks:
            entry.score = fmean(values)
        return EvaluationBatch(trials, values, trials)

    def make_reflective_dataset(
        self, candidate: dict[str, str], eval_batch: Any, components_to_update: list[str]
    ) -> Mapping[str, Sequence[Mapping[str, Trial]]]:
        return {_PROMPT: [{"trial": trial} for trial in eval_batch.trajectories]}

    def propose_new_texts(
        self,
        candidate: dict[str, str],
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Trial]]],
        components_to_update: list[str],
    ) -> dict[str, str]:
        parent, self._idle_rounds = candidate[_PROMPT], 0
        with _stopping():
            draft = self._draft(parent, [case["trial"] for case in reflective_dataset[_PROMPT]])
            prompt = (draft or "") + "\n" * self.slot.text.endswith("\n")
            objection = (
                "was not written: no usable reply" if draft is None else self._check_draft(prompt)
            )
        if objection:
            self.candidates.append(Candidate(prompt, rejected=objection))
            return {}
        self.candidates.append(self._candidate(prompt))
        return {_PROMPT: prompt}

    def _candidate(self, prompt: str) -> Candidate:
        return Candidate(prompt, file=str(self.slot.file_of(prompt)))

    def _draft(self, parent: str, trials: list[Trial]) -> str | None:
        key = fingerprint(len(self.candidates), parent)
        if key not in self.journal.drafts:
            material = {"current_prompt": parent}
            for number, trial in enumerate(trials, 1):
                material[f"case_{number}"] = account_of(trial, _CASE_CHARACTERS)
            material["findings"] = "\n".join(self._findings(parent)) or "None."
            turned_down = [f"One {c.rejected}." for c in self.candidates[-3:] if c.rejected]
            material["turned_down"] = "\n".join(turned_down) or "None."
            cost = max(self.writer.likely_cost(material) or 0.0, self.journal.dearest_request)
            ahead = len(trials) + len(self.parts.rank) + self.reserve + self.spare
            self.budget.require(ahead, cost)
            self.journal.drafts[key] = wait_for(self.writer.write(material, self.journal))
            self.journal.save()
        return self.journal.drafts[key]

    def _findings(self, prompt: str) -> list[str]:
        experiment = self.runner.find(prompt)
        assert experiment is not None
        keys = self.objective.keys
        diagnosis = examine(experiment, keys[0] if len(keys) == 1 else None)
        return [each.summary for each in (*diagnosis.findings, *diagnosis.observations)]

    def _check_draft(self, prompt: str) -> str | None:
        if any(each.prompt.strip() == prompt.strip() and each.file for each in self.candidates):
            return "repeats an earlier prompt"
        if objection := self._leak_check.objection(prompt):
            return objection
        try:
            with self.slot.holding(prompt) as target:
                wait_for(target.aclose())
        except BadInput as error:
            return f"keeps the target from loading ({error})"
        return None

    def _should_stop(self, gepa_state: object) -> bool:
        self._report_drafts()
        self._idle_rounds += 1
        return self._reason_to_end() is not None

    def _reason_to_end(self) -> str | None:
        best, latest = self.best(), self.candidates[-MOST_REJECTED_IN_A_ROW:]
        if self.objective.is_bounded and (best.score or 0) >= 1:
            return "a prompt got full marks on the examples that rank them"
        if self._idle_rounds > len(self.parts.learn):
            return "no failure is left to learn from"
        if all(each.rejected for each in latest):
            return f"{len(latest)} drafts in a row were rejected"
        if len(self.candidates) - self.candidates.index(best) > MOST_DRAFTS_WITHOUT_GAIN:
            return f"{MOST_DRAFTS_WITHOUT_GAIN} drafts in a row brought no gain"
        return None

    def _report_drafts(self) -> None:
        for number in range(self._reported, len(self.candidates)):
            self.say(f"Draft {number} {fate(self.candidates[number])}.")
        self._reported = len(self.candidates)


@contextmanager
def _stopping() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _Stop(error) from None
