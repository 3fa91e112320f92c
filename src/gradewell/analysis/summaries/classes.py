"""Statistics for scores whose values are class names."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from gradewell.analysis.outcomes import Mask, unanswered
from gradewell.analysis.results import Cell, Codes, Column, GradingState
from gradewell.records.trial import Status

ERROR, UNKNOWN = "(error)", "(unknown)"
"""The predicted class of a trial that crashed or paused, and of one that is ungraded or missing."""


@dataclass(frozen=True, slots=True)
class ClassFigures:
    precision: float | None
    recall: float | None
    f1: float
    support: int
    """How many trials were expected to be of this class."""


def class_counts(column: Column, graded: Mask) -> dict[str, int]:
    """The count of each class, most common first. A number counts as a name."""
    counts = Counter(name for cell, name in column.classes.items() if graded[cell])
    counts.update(f"{value:g}" for value in column.values[graded & ~np.isnan(column.values)])
    return dict(counts.most_common())


def predictions(column: Column, status: Codes) -> dict[Cell, str]:
    """The predicted class of each trial that has an expected one, or `ERROR` or `UNKNOWN`."""
    crashed, graded = unanswered(status), column.in_state(GradingState.GRADED, status)
    unknown = (status == Status.MISSING) | column.in_state(GradingState.UNGRADED, status)
    return {
        cell: column.classes.get(cell, "") if graded[cell] else ERROR if crashed[cell] else UNKNOWN
        for cell in column.expected_classes
        if graded[cell] or crashed[cell] or unknown[cell]
    }


def confusion_matrix(column: Column, status: Codes) -> dict[str, dict[str, int]]:
    """Counts by expected class, then by predicted class. Pairs that never occurred are left out."""
    chosen = predictions(column, status)
    pairs = Counter((column.expected_classes[cell], name) for cell, name in chosen.items())
    confusion: dict[str, dict[str, int]] = {}
    for (expected, predicted), times in sorted(pairs.items()):
        confusion.setdefault(expected, {})[predicted] = times
    return confusion


def predicted_names(confusion: dict[str, dict[str, int]]) -> list[str]:
    """The matrix's columns: the classes, then errors and unknowns if there are any."""
    others = [name for name in (ERROR, UNKNOWN) if any(name in row for row in confusion.values())]
    return [*per_class(confusion), *others]


def per_class(confusion: dict[str, dict[str, int]]) -> dict[str, ClassFigures]:
    """Precision, recall and F1 by class. Errors and unknown trials count as wrong in recall."""
    predicted: Counter[str] = Counter()
    for row in confusion.values():
        predicted.update({name: row[name] for name in row if name not in (ERROR, UNKNOWN)})
    figures = {}
    for name in dict.fromkeys([*confusion, *predicted]):
        row = confusion.get(name, {})
        right, support = row.get(name, 0), sum(row.values())
        figures[name] = ClassFigures(
            precision=right / predicted[name] if predicted[name] else None,
            recall=right / support if support else None,
            f1=2 * right / (support + predicted[name]),
            support=support,
        )
    return figures
