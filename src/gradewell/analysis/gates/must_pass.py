"""The examples that are marked `must_pass`, and their check."""

import re
from collections.abc import Iterable

import numpy as np

from gradewell.analysis.advice import how_to_settle
from gradewell.analysis.gates.result import Check
from gradewell.analysis.outcomes import is_pass_fail, outcomes_of, unanswered
from gradewell.analysis.results import Results
from gradewell.files.cells import parse_label
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.score import Scale, as_number
from gradewell.records.trial import Status
from gradewell.records.values import as_text

_NAME = re.compile(r"must[_ -]pass", re.IGNORECASE)


def must_pass_examples(examples: Iterable[Example]) -> dict[str, int]:
    """The revisions, by id, of the examples with a true `must_pass` or in a split of that name."""
    marks = {(each.id, each.revision): _mark(each) for each in examples}
    # X can mean "selected" or "no". If the other cells are all blank, it means "selected".
    ticked = set(marks.values()) <= {"x", "X", ""}
    return dict(example for example, mark in marks.items() if mark and (ticked or _is_yes(mark)))


def _mark(example: Example) -> str:
    if any(_NAME.fullmatch(split) for split in example.splits):
        return "yes"
    value = next((v for name, v in example.metadata.items() if _NAME.fullmatch(name)), None)
    return "" if value is None else as_text(value).strip()


def _is_yes(mark: str) -> bool:
    try:
        return bool(parse_label(mark, "must_pass"))
    except BadInput:
        raise BadInput(
            f"An example's `must_pass` is `{mark[:40]}`. Write yes or no, or leave it blank."
        ) from None


def must_pass_check(results: Results, marked: set[str]) -> Check:
    status = results.status
    failed, doubtful, judged = (
        unanswered(status),
        status == Status.MISSING,
        status == Status.SKIPPED,
    )
    for column in results.columns.values():
        outcomes = outcomes_of(status, column)
        scale, valued = outcomes.scale, ~np.isnan(outcomes.values)
        # A pass/fail score that returns 1 and 0 looks like a number while every trial passes.
        only_ones = not scale.range and (outcomes.values[valued & ~failed] == 1).all()
        if is_pass_fail(scale) or (only_ones and column.grader.scale == Scale()):
            judged |= valued
            doubtful |= outcomes.unknown | outcomes.unsure
        if scale.range:
            failed |= (outcomes.values == scale.worst) & ~outcomes.unsure
        for cell, name in column.classes.items() if column.grader.scale.kind is None else ():
            if scale.kind == "class" and isinstance(verdict := as_number(name), bool):
                judged[cell] = True
                doubtful[cell] |= outcomes.unsure[cell]
                failed[cell] |= not (verdict or outcomes.unsure[cell])
    unjudged = (~judged).any(axis=1) | (status == Status.SKIPPED).all(axis=1)
    ids = results.example_keys().ids
    missed, unsettled, unseen = (
        [ids[row] for row in np.flatnonzero(rows) if ids[row] in marked]
        for rows in (failed.any(axis=1), doubtful.any(axis=1), unjudged)
    )
    unmet = list(dict.fromkeys([*missed, *unsettled, *unseen]))
    message = f"Must-pass examples: {len(marked) - len(unmet):,} of {len(marked):,} passed."
    if number := len({*unsettled} - {*missed}):
        message += f" Unsure or missing verdicts: {number:,}."
        if any(column.guesses is not None for column in results.columns.values()):
            message += f" {how_to_settle(results.experiment.name)}"
    if number := len({*unseen} - {*missed, *unsettled}):
        message += (
            f" Examples with no pass/fail score: {number:,}. Add such an evaluator, or the "
            "reference that it needs."
        )
    return Check("must pass", not unmet, message, unmet, decided=bool(missed) or not unmet)
