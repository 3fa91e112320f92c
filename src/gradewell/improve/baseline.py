"""Runs the user's own prompt first, and stops a search that can't succeed."""

import re
from collections.abc import Sequence
from contextlib import suppress

from gradewell.improve.budget import BudgetExhausted, SearchBudget
from gradewell.improve.objective import Objective
from gradewell.improve.prompt_runner import PromptRunner
from gradewell.improve.slot import Slot
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.trial import Status, Trial
from gradewell.records.values import dumps
from gradewell.reports.wording import dollars

_PLACEHOLDERS = re.compile(r"\{[^{}]*\}")
_PLAIN_WORDS = re.compile(r"\w[\w ]{4,40}\w")


def check_cost(
    slot: Slot, runner: PromptRunner, budget: SearchBudget, first: Example, fewest: int
) -> None:
    """Run one trial, to learn whether --max-cost can be held and is large enough."""
    with suppress(BudgetExhausted):
        runner.run(slot.text, [first])
    answered = runner.trials(slot.text, [first])[0].status is Status.DONE
    if answered and not budget.target_is_traced and budget.max_calls is None:
        raise BadInput(
            "The target's model calls are not traced, so --max-cost can't work. Add --max-calls."
        )
    if (needed := budget.likely_cost(fewest)) > budget.money_left:
        raise BadInput(
            f"Estimated from one trial, trying one new prompt and testing it takes about "
            f"{dollars(needed)}. Raise --max-cost, or use fewer examples with --limit."
        )


def run_baseline(
    slot: Slot,
    runner: PromptRunner,
    budget: SearchBudget,
    examples: Sequence[Example],
    key: str | None,
) -> Objective:
    try:
        if trials_left := runner.trials_left(slot.text, examples):
            budget.require(trials_left)
        experiment = runner.run(slot.text, examples)
    except BudgetExhausted:
        raise BadInput("The budget ran out on your own prompt. Raise it to go on.") from None
    trials = runner.trials(slot.text, examples)
    if not any(
        score.value is not None for t in trials if not t.error for score in t.scores.values()
    ):
        errors = (t.error or next((s.error for s in t.scores.values()), None) for t in trials)
        raise BadInput(
            "No trial of your own prompt was answered and graded, so the search can't start. "
            f"{next(filter(None, errors), 'No evaluator applies to these examples.')} "
            "Fix that, and add --restart."
        )
    if runner.was_ignored(slot.text):
        raise slot.ignored_error(slot.text, experiment.record)
    if not _reaches_a_model(slot.text, trials):
        raise BadInput(
            f"No model call of the target held the prompt in {slot.name}, so a new one would "
            "change nothing. Check that the prompt and the target belong together."
        )
    return Objective(experiment.results(), key)


def _reaches_a_model(prompt: str, trials: list[Trial]) -> bool:
    """Whether a model call held the prompt. Also true if the traces can't show it."""
    sent = [
        dumps(s.inputs) for trial in trials for s in trial.spans if s.kind == "llm" and s.inputs
    ]
    pieces = _PLAIN_WORDS.findall(_PLACEHOLDERS.sub("\n", prompt))
    return not (sent and pieces) or any(piece in text for text in sent for piece in pieces)
