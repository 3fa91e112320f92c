"""Restores a stored trial's hidden values, where possible, to grade it again."""

from gradewell.evaluators.arguments import TrialView
from gradewell.records.hiding import restored
from gradewell.records.secrets import HIDDEN
from gradewell.records.state import StateChange
from gradewell.records.trial import Trial
from gradewell.records.values import dumps


def as_it_ran(stored: Trial) -> tuple[Trial, frozenset[str]]:
    """The trial with its credentials put back, and the parts from which one is still hidden.

    An evaluator that asks for such a part could change its verdict, so it must give none.
    """
    trial, lacking = restored(stored)
    if not lacking:
        return trial, frozenset()
    hidden = {"run", "runs"}
    if lacking[0] is trial.spans[0] and HIDDEN in dumps(trial.outputs):
        hidden |= {"outputs", "transcript"}
    elif HIDDEN in repr(TrialView(trial).transcript()):
        hidden.add("transcript")
    if change := StateChange.in_spans(lacking):
        hidden.add("environment")
        if HIDDEN in dumps([change.before, change.after, change.expected]):
            hidden.add("state_change")
    return trial, frozenset(hidden)
