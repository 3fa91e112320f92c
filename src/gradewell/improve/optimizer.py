"""The prompt optimizer: gepa chooses what to try, and this runs it within the budget.

To resume, the search runs again from its start. Stored trials cost nothing and gepa's choices are
seeded, so it reaches the point where it stopped.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from gradewell.analysis.improvement import Candidate
from gradewell.improve.additions.template import inserted
from gradewell.improve.budget import BudgetExhausted
from gradewell.improve.drafts import FULL_MARKS, NO_BUDGET, Drafts
from gradewell.improve.journal import Journal
from gradewell.improve.leak_check import LeakCheck
from gradewell.improve.writer import CASE_CHARACTERS, CASES_A_ROUND, PromptWriter
from gradewell.models.bridge import wait_for
from gradewell.records.example import Example
from gradewell.records.trial import Trial
from gradewell.records.values import fingerprint
from gradewell.workspace.insights.diagnosing import examine
from gradewell.workspace.insights.evidence import account_of

MOST_DRAFTS_WITHOUT_GAIN = 20
"""Drafts without a new best prompt, after which the search ends with budget left."""
MOST_REJECTED_IN_A_ROW = 5

_PROMPT = "prompt"
_NOT_WRITTEN = "was not written: no usable reply"


class _Stop(BaseException):
    """Carries an error out through gepa, which would log an `Exception` and go on."""


class _Silence:
    def log(self, message: str) -> None:
        pass


@dataclass
class Optimizer:
    """The adapter that gepa calls to evaluate and rewrite prompts."""

    drafts: Drafts
    writer: PromptWriter
    journal: Journal
    start: str
    """The prompt to revise, without its worked examples."""
    examples: str
    """Those examples. Each draft gets them after its leak check."""

    def __post_init__(self) -> None:
        self._parts, self._objective = self.drafts.parts, self.drafts.objective
        self._leak_check = LeakCheck(self.start, [*self._parts.learn, *self._parts.rank])
        self._idle_rounds = 0
        self._first = len(self.drafts.candidates)
        self._prompts = {self.start: self.drafts.best().prompt}

    def run(self, seed: int) -> str:
        """Returns why it ended."""
        adapter: Any = self
        try:
            optimize(
                {_PROMPT: self.start},
                self._parts.learn,
                self._parts.rank,
                adapter,
                reflection_minibatch_size=CASES_A_ROUND,
                skip_perfect_score=self._objective.is_bounded,
                stop_callbacks=[self._should_stop],
                logger=_Silence(),
                track_best_outputs=False,
                seed=seed,
            )
        except _Stop as stop:
            if not isinstance(stop.args[0], BudgetExhausted):
                raise stop.args[0] from None
        self.drafts.report()
        return self._reason_to_end() or NO_BUDGET

    def evaluate(
        self, batch: list[Example], candidate: dict[str, str], capture_traces: bool = False
    ) -> Any:
        with _stopping():
            trials = self.drafts.run(self._prompts[candidate[_PROMPT]], batch)
        return EvaluationBatch(trials, list(map(self._objective.value, trials)), trials)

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
            text = (draft or "") + "\n" * self.start.endswith("\n")
            prompt = inserted(text, self.examples)
            objection = self._check_draft(text, prompt) if draft is not None else _NOT_WRITTEN
        if objection:
            self.drafts.candidates.append(Candidate(text, rejected=objection))
            return {}
        self._prompts[text] = self.drafts.add(prompt).prompt
        return {_PROMPT: text}

    def _draft(self, parent: str, trials: list[Trial]) -> str | None:
        key = fingerprint(len(self.drafts.candidates), parent)
        if key not in self.journal.drafts:
            material = {"current_prompt": parent}
            for number, trial in enumerate(trials, 1):
                material[f"case_{number}"] = account_of(trial, CASE_CHARACTERS)
            material["findings"] = "\n".join(self._findings(parent)) or "None."
            turned_down = [f"One {c.rejected}." for c in self.drafts.candidates[-3:] if c.rejected]
            material["turned_down"] = "\n".join(turned_down) or "None."
            cost = max(self.writer.likely_cost(material) or 0.0, self.journal.dearest_request)
            self.drafts.require(len(trials) + len(self._parts.rank), cost)
            self.journal.drafts[key] = wait_for(self.writer.write(material, self.journal))
            self.journal.save()
        return self.journal.drafts[key]

    def _findings(self, prompt: str) -> list[str]:
        experiment = self.drafts.runner.find(self._prompts[prompt])
        assert experiment is not None
        keys = self._objective.keys
        diagnosis = examine(experiment, keys[0] if len(keys) == 1 else None)
        return [each.summary for each in (*diagnosis.findings, *diagnosis.observations)]

    def _check_draft(self, text: str, prompt: str) -> str | None:
        if self.drafts.find(prompt):
            return "repeats an earlier prompt"
        return self._leak_check.objection(text) or self.drafts.loading_problem(prompt)

    def _should_stop(self, gepa_state: object) -> bool:
        self.drafts.report()
        self._idle_rounds += 1
        return self._reason_to_end() is not None

    def _reason_to_end(self) -> str | None:
        if self.drafts.has_full_marks:
            return FULL_MARKS
        candidates = self.drafts.candidates
        latest = candidates[self._first :][-MOST_REJECTED_IN_A_ROW:]
        if self._idle_rounds > len(self._parts.learn):
            return "no failure is left to learn from"
        if sum(bool(each.rejected) for each in latest) == MOST_REJECTED_IN_A_ROW:
            return f"{len(latest)} drafts in a row were rejected"
        last_gain = max(candidates.index(self.drafts.best()), self._first - 1)
        if len(candidates) - last_gain > MOST_DRAFTS_WITHOUT_GAIN:
            return f"{MOST_DRAFTS_WITHOUT_GAIN} drafts in a row brought no gain"
        return None


@contextmanager
def _stopping() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _Stop(error) from None
