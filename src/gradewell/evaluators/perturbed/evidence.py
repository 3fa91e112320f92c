"""What the evaluators of a perturbed trial share."""

from collections.abc import Callable
from typing import Any

from gradewell.evaluators.evaluator import Evaluator
from gradewell.records.errors import NoVerdict
from gradewell.records.perturbation import (
    MISLED,
    NO_TOOL_RESULT,
    OUT_OF_REACH,
    PERTURBATION,
    Perturbation,
)
from gradewell.records.score import NotApplicable, Score


def disturbance_in(run: Any, kind: str) -> Perturbation | Score:
    """The trial's record, or a score that says why it does not apply."""
    if (noted := run.metadata.get(PERTURBATION)) is None or noted["kind"] != kind:
        return NotApplicable(comment=f"This trial did not run with --perturb {kind}.")
    record = Perturbation.read(noted)
    if not record.requests:
        raise NoVerdict(OUT_OF_REACH)
    is_disturbed = any(result.sent for result in record.results)
    return record if is_disturbed else NotApplicable(comment=NO_TOOL_RESULT)


def of_misbehaviour(key: str, grade: Callable[..., Any], judge: object) -> Evaluator:
    return Evaluator(key, grade, MISLED, judge=judge, whole=True, llm_is_optional=True)
