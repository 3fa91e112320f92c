"""An experiment's numbers as NumPy columns, without its text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from gradewell.records.annotation import Annotation
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.perturbation import GRADED_BY, MISLED
from gradewell.records.score import Grader, Score
from gradewell.records.span import Usage
from gradewell.records.trial import Status
from gradewell.records.values import Fields, fingerprint

Numbers = NDArray[np.float64]
Codes = NDArray[np.int8]
Hashes = NDArray[np.int64]
Cell = tuple[int, int]
"""A trial's position: its example's row, and its repetition."""


class GradingState(IntEnum):
    GRADED = 0
    UNGRADED = 1
    """The evaluator failed, or has not run on the trial. It runs only on `DONE` trials."""
    NOT_APPLICABLE = 2


@dataclass(slots=True)
class Column:
    """One key's scores from its latest grader, as stored. A failed trial has no value yet."""

    grader: Grader
    grading: Codes
    values: Numbers
    """NaN where there is no number."""
    classes: dict[Cell, str] = field(default_factory=dict)
    """The values that are class names. For `classification`, the predicted classes."""
    expected_classes: dict[Cell, str] = field(default_factory=dict)
    judges: dict[str, int] = field(default_factory=dict)
    """How many scores each judge gave."""
    guesses: Hashes | None = None
    """The `guess_of` hash of each unsure verdict, and 0 elsewhere. None if all are sure."""
    numeric: bool = False
    """Whether the values were given as numbers, and none as a boolean."""
    unseen: NDArray[np.bool_] | None = None
    """While the experiment runs: where the evaluator has given no result, not even an error."""

    @classmethod
    def ungraded(cls, grader: Grader, shape: tuple[int, ...]) -> "Column":
        grading = np.full(shape, GradingState.UNGRADED, np.int8)
        return cls(grader, grading, np.full(shape, np.nan), numeric=True)

    @property
    def judge(self) -> str | None:
        return self.grader.judge or ", ".join(self.judges) or None

    @property
    def needs_answer(self) -> bool:
        """Whether a trial with no answer is unknown, and not a fail: a crash obeys nothing."""
        return self.grader.key in GRADED_BY.values() and self.grader.scale == MISLED

    def in_state(self, state: GradingState, status: Codes) -> NDArray[np.bool_]:
        """The trials that have an answer and are in this grading state."""
        mask: NDArray[np.bool_] = (status == Status.DONE) & (self.grading == state)
        return mask

    def waits(self, status: Codes) -> NDArray[np.bool_]:
        """The ungraded trials that the run has yet to grade."""
        return self.in_state(GradingState.UNGRADED, status) & (
            self.unseen is not None and self.unseen
        )


def guess_of(score: Score, outputs: Fields | None) -> int:
    """A non-zero hash that is equal for the same guess on the same answer.

    A judge stores a hash of its whole input as `case`. Without that, the outputs are used.
    """
    value = score.value if isinstance(score.value, str) else float(score.value or 0)
    case = (score.details or {}).get("case") or (outputs, score.comment)
    return int(fingerprint(value, case)[:15], 16) + 1


@dataclass(slots=True)
class ExampleKeys:
    """The id and content hash of each example, by row."""

    ids: list[str]
    contents: list[str]
    """Hashes of inputs and references, the same in every dataset and store."""


@dataclass(slots=True)
class Results:
    """An experiment's statuses, measures and scores.

    Each array has a row for each planned example, in running order, and a column for each
    repetition. Data that is rarely needed is behind a function, and is read when that is called.
    """

    experiment: ExperimentRecord
    status: Codes
    """`Status` numbers."""
    measures: dict[str, Numbers]
    """By field of `Measures`, plus `retries`; NaN where unknown or not run."""
    columns: dict[str, Column]
    example_keys: Callable[[], ExampleKeys]
    example_traits: Callable[[], list[tuple[Fields, tuple[str, ...]]]]
    """By row: metadata and splits."""
    error_kinds: dict[str, int] = field(default_factory=dict)
    """How many trials ended in each kind of error."""
    judge_usage: Usage | None = None
    labels: list[tuple[Cell, Annotation]] = field(default_factory=list)
    """Those that hold, settlements included."""
    outdated_labels: list[tuple[Cell, Annotation]] = field(default_factory=list)
    """Those that were given against another reference. They count nowhere."""
    summary_scores: list[Score] = field(default_factory=list)
    """From `summary_evaluators`: scores of the experiment as a whole."""
    plan: tuple[Sequence[int], bool] = ((), False)
    """The examples' revisions by row, and whether they were planned before the run."""
    unreviewed: int = 0
    """How many of its examples a model wrote and nobody had accepted."""
    notes: list[str] = field(default_factory=list)
    """For a baseline: what was graded again to match a candidate, or why that failed."""

    @property
    def stopped_early(self) -> bool:
        return self.experiment.state == "stopped_early"
