"""Gives production traces their scores, labels and feedback, each rated by the project's rule."""

from collections.abc import Sequence

from gradewell.records.annotation import Annotation, Source
from gradewell.records.project import ProjectRecord
from gradewell.records.score import IS_GOOD, Scale, Score
from gradewell.records.trial import Trial
from gradewell.store.annotations.verdicts import LABEL_SCALE, Verdicts, current_on_traces
from gradewell.store.database import Connection
from gradewell.store.experiments.trials import NOT_GRADED_YET, read_scores


def add_verdicts(connection: Connection, project: ProjectRecord, trials: Sequence[Trial]) -> None:
    found = verdicts_of(connection, project, [each.id for each in trials])
    for each in trials:
        each.scores = found[each.id]


def verdicts_of(
    connection: Connection, project: ProjectRecord, trace_ids: list[str]
) -> dict[str, dict[str, Score]]:
    """Each trace's scores, from all its spans. Of several under one key, a bad one shows."""
    rule = Verdicts(connection, project)
    by_trace = {
        identity: {
            key: _on_scale(score, rule.score_scales[key], is_score=True)
            for key, score in scores.items()
            if score.error != NOT_GRADED_YET
        }
        for identity, scores in read_scores(connection, trace_ids, rule.graders)
    }
    for trace_id, given in current_on_traces(connection, trace_ids):
        scores, score = by_trace[trace_id], as_score(rule, given)
        if given.source is not Source.EVALUATOR and given.key in rule.graders:
            score.key += " (label)" if given.source is Source.REVIEWER else " (feedback)"
        if score.key not in scores or not is_bad(scores[score.key]):
            scores[score.key] = score
    return by_trace


def as_score(rule: Verdicts, given: Annotation) -> Score:
    value = given.text if given.value is None else given.value
    score = Score(given.key or "label", value, given.comment, error=given.error)
    if given.source is Source.EVALUATOR:
        return _on_scale(score, rule.score_scales.get(given.key, Scale("number")), is_score=True)
    if isinstance(value, float) and value.is_integer():
        score.value = int(value)  # 4 stars, not 4.00
    score.details = {"source": given.source.name.lower(), "author": given.author or None}
    scale = LABEL_SCALE if given.source is Source.REVIEWER else rule.scale(given.key)
    return _on_scale(score, scale, is_score=False)


def is_bad(score: Score) -> bool:
    return (score.details or {}).get(IS_GOOD) is False


def _on_scale(score: Score, scale: Scale, *, is_score: bool) -> Score:
    score.kind, score.range, score.lower_is_better = scale.kind, scale.range, scale.lower_is_better
    if isinstance(score.value, str):
        score.kind = "class"
    elif score.value is not None and (scale.kind == "pass_fail" or not is_score):
        score.details = (score.details or {}) | {IS_GOOD: scale.is_good(score.value)}
    return score
