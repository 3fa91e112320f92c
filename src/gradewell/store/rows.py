"""Converts trials and scores to and from rows.

In the common case a row is short, and the other columns keep their defaults. This is faster,
because passing a value to the database costs about as much as storing it.
"""

from dataclasses import fields
from enum import IntEnum
from operator import attrgetter

from gradewell.records.facets import Facets
from gradewell.records.score import Grader, Score
from gradewell.records.span import Usage
from gradewell.records.trial import Measures, Trial
from gradewell.records.values import dumps, storable, stored_json
from gradewell.store.bulk import Row

MEASURES = tuple(field.name for field in fields(Measures))
TRIAL_COLUMNS = (
    *("id", "experiment_pk", "revision", "repetition", "status"),
    *MEASURES,
    *("retries", "error_kind", "earlier_attempts", "facets"),
)
SCORE_COLUMNS = (
    *("grader_pk", "span_id", "form", "number", "comment"),
    *("text", "judge", "details", "input_tokens", "output_tokens", "cost"),
)

_measures_of = attrgetter(*MEASURES)
_NOTHING_MEASURED = _measures_of(Measures())[1:]


class Form(IntEnum):
    """What a score's row holds. The numbers are stored."""

    BOOL = 0
    INT = 1
    FLOAT = 2
    CLASS = 3
    NOT_APPLICABLE = 4
    ERROR = 5


UNSURE = 8
"""Added to the stored form of a value that is only a best guess. Read it as `form % UNSURE`."""

_FORMS = {bool: 0, int: 1, str: 3, type(None): 4}


def trial_row(trial: Trial, experiment_pk: int, facets: Facets | None) -> Row:
    measures = _measures_of(trial.measures)
    head = trial.id, experiment_pk, trial.example.revision, trial.repetition, int(trial.status)
    if measures[1:] == _NOTHING_MEASURED and not trial.error_kind and not trial.earlier_attempts:
        return (*head, measures[0])
    earlier = trial.earlier_attempts
    described = trial.error_kind, _json(earlier or None), _json(facets or None)
    return (*head, *measures, len(earlier), *described)


def score_row(score: Score, grader_pk: int, span_id: str) -> Row:
    value = score.value
    form = _FORMS.get(type(value), 2) if score.error is None else int(Form.ERROR)
    if not score.sure and form <= Form.CLASS:
        form += UNSURE
    text = value if isinstance(value, str) else score.error
    number = None if value is None or isinstance(value, str) else float(value)
    if text is None and score.judge is None and score.details is None and score.usage is None:
        short = grader_pk, span_id, form, number
        return short if score.comment is None else (*short, _text(score.comment))
    usage = score.usage
    spent = (usage.input_tokens, usage.output_tokens, usage.cost) if usage else (None, None, None)
    described = _text(score.comment), _text(text), score.judge, _json(score.details)
    return (grader_pk, span_id, form, number, *described, *spent)


def score_from(row: Row, grader: Grader) -> Score:
    _, _, form, number, comment, text, judge, details, input_tokens, output_tokens, cost = row
    unsure, form = divmod(form, UNSURE)
    value = None
    if form <= Form.FLOAT:
        value = (bool, int, float)[form](number)
    return Score(
        grader.key,
        text if form == Form.CLASS else value,
        comment,
        error=text if form == Form.ERROR else None,
        kind=grader.scale.kind,
        range=grader.scale.range,
        lower_is_better=grader.scale.lower_is_better,
        judge=judge,
        sure=not unsure,
        details=details and stored_json(details),
        usage=None if input_tokens is None else Usage(input_tokens, output_tokens, cost=cost),
    )


def _json(value: object) -> str | None:
    return None if value is None else dumps(value)


def _text(text: str | None) -> str | None:
    return text and storable(text)
