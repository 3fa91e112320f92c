"""`summary_evaluators`: functions from all of an experiment's trials to scores of the whole."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from gradewell.evaluators.arguments import TrialView, wanted_by
from gradewell.evaluators.evaluator import Evaluator, await_result, run_evaluator
from gradewell.evaluators.regrading import as_it_ran
from gradewell.evaluators.source import name_of
from gradewell.files.modules import load_object
from gradewell.records.errors import BadInput, NoVerdict
from gradewell.records.hiding import CANNOT_REGRADE
from gradewell.records.score import Grader
from gradewell.records.trial import Status, Trial
from gradewell.records.values import Fields
from gradewell.store.experiments.writer import Writer
from gradewell.store.graders import SUMMARY
from gradewell.workspace.experiments.experiment import StoredExperiment

_PARTS: dict[str, Callable[[TrialView], object]] = {
    "inputs": TrialView.inputs,
    "outputs": lambda view: view.outputs() or {},
    "reference_outputs": TrialView.reference_outputs,
    "runs": TrialView.run,
    "examples": TrialView.example,
}


class SummaryEvaluator(Evaluator):
    @cached_property
    def wanted(self) -> tuple[str, ...]:
        return wanted_by(self.function, self.key, parts=tuple(_PARTS))


@dataclass
class _AllTrials:
    """Gives each argument as a list, with an item for each trial."""

    restored: list[tuple[Trial, frozenset[str]]]

    def arguments(self, wanted: tuple[str, ...]) -> Fields:
        if any(hidden.intersection(wanted) for _, hidden in self.restored):
            raise NoVerdict(CANNOT_REGRADE)
        views = [TrialView(trial) for trial, _ in self.restored]
        return {part: list(map(_PARTS[part], views)) for part in wanted}


def as_summary_evaluators(given: Iterable[object] | None) -> list[SummaryEvaluator]:
    found = []
    for each in given or ():
        function = load_object(each) if isinstance(each, str) else each
        if not callable(function):
            raise BadInput(f"A summary evaluator is a function, not a {type(function).__name__}.")
        found.append(SummaryEvaluator(name_of(function), function))
        _ = found[-1].wanted  # a misnamed parameter is refused before anything is spent
    return found


async def score_whole(
    experiment: StoredExperiment, evaluators: list[SummaryEvaluator], writer: Writer
) -> None:
    await asyncio.wrap_future(writer.stored())
    trials = experiment.trials(with_spans=any("runs" in each.wanted for each in evaluators))
    ran = _AllTrials([as_it_ran(trial) for trial in trials if trial.status is not Status.MISSING])
    for each in evaluators:
        grader = Grader(each.key, SUMMARY + each.identity, each.key)
        result = await await_result(await asyncio.to_thread(run_evaluator, each, ran))
        writer.add_scores(experiment.id, grader, result.scores, again=True)
