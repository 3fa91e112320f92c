"""What `perturb=` adds to a run: an evaluator, and a clean run to compare with."""

from gradewell.api.experiment import Experiment
from gradewell.engine.targets import LoadedTarget
from gradewell.evaluators.grading import as_evaluators
from gradewell.records.errors import BadInput
from gradewell.records.perturbation import GRADED_BY, OUT_OF_REACH
from gradewell.records.trial import Status
from gradewell.wire.trace import is_hooked


def split_evaluators(given: object, perturb: str) -> tuple[list[object], list[object]]:
    """The task's evaluators, and the perturbation's. Each stays as given, for `resume`."""
    name, items = GRADED_BY[perturb], list(given) if isinstance(given, list | tuple) else [given]
    own = [item for item in items if any(x.built_in == name for x in as_evaluators(item))]
    has_key = any(each.key == name for each in as_evaluators(own))
    return [item for item in items if item not in own], own if has_key else [*own, name]


def require_in_process(target: LoadedTarget) -> None:
    if target.loaded is None:
        raise BadInput(f"{OUT_OF_REACH} A URL makes its model calls elsewhere.")


def require_within_reach(clean: Experiment) -> None:
    """Refuse to pay for a second run if the first shows that nothing could be disturbed."""
    has_answered = False
    for trial in clean.stream(with_spans=True):
        if any(map(is_hooked, trial.spans)):
            return
        has_answered |= trial.status is Status.DONE
    if has_answered:
        raise BadInput(f"{OUT_OF_REACH} The clean run is kept as `{clean.name}`.")
