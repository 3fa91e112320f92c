"""Copies feedback to where reports read: evaluators' to `scores`, and people's to `labels`.

The copy of a span's feedback is made afresh whenever any of it changes, or the span arrives.
"""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, select

from gradewell.records.feedback import Feedback
from gradewell.records.project import ProjectRecord
from gradewell.records.score import Grader, Scale, Score, as_number
from gradewell.records.trial import Status
from gradewell.records.values import as_text, storable
from gradewell.store.annotations.feedback import feedback_on, read_feedback
from gradewell.store.bulk import Row, insert_rows, pages, raw_rows
from gradewell.store.change_tokens import note_change
from gradewell.store.graders import SUMMARY, WHOLE, register_grader
from gradewell.store.langsmith_settings import read_setting
from gradewell.store.rows import SCORE_COLUMNS, Form, score_row
from gradewell.store.schema import feedback, graders, labels, scores, spans, trials
from gradewell.store.traces.projects import projects_by
from gradewell.store.traces.traffic import date_feedback, date_scores
from gradewell.wire.langsmith.incoming import scale_in
from gradewell.wire.shapes import as_dict

_FROM_FEEDBACK = "feedback:"
IS_COPY = graders.c.fingerprint.startswith(_FROM_FEEDBACK) | graders.c.fingerprint.startswith(
    SUMMARY + _FROM_FEEDBACK
)
"""True of the graders whose scores are copies of feedback."""

_LABEL_COLUMNS = (
    *("experiment_pk", "span_id", "key", "labeller", "value", "comment"),
    *("drawn", "created_at", "feedback_id"),
)


def copy_feedback(
    connection: Connection, span_ids: Iterable[str], *, cleared: bool = False
) -> None:
    """Set `cleared` if feedback was deleted, so that these spans may have none left."""
    span_ids = list(span_ids)
    by_span: dict[str, list[Feedback]] = {each: [] for each in span_ids} if cleared else {}
    for each in feedback_on(connection, span_ids):
        by_span.setdefault(each.span_id or "", []).append(each)
    if not by_span:
        return
    roots: defaultdict[int, dict[str, list[Feedback]]] = defaultdict(dict)
    placed: defaultdict[int, list[Feedback]] = defaultdict(list)
    query = select(spans.c.id, spans.c.experiment_pk, spans.c.parent_id)
    for page in pages(by_span):
        for span_id, pk, parent_id in raw_rows(connection, query.where(spans.c.id.in_(page))):
            placed[pk] += by_span[span_id]
            if parent_id is None:
                roots[pk][span_id] = by_span[span_id]
    for pk, project in projects_by(connection, "pk", placed).items():
        for page in pages(each.id for each in placed[pk] if each.project_pk != pk):
            strays = feedback.update().where(feedback.c.id.in_(page))
            connection.execute(strays.values(experiment_pk=pk))
        if roots[pk]:
            _write_scores(connection, project, roots[pk])
        if not project.is_project:
            _write_labels(connection, project, roots[pk])
        else:
            date_scores(connection, pk, roots[pk])
            date_feedback(connection, (each.id for each in placed[pk] if _is_from_user(each)))


def copy_summary_feedback(connection: Connection, project: ProjectRecord) -> None:
    of_whole = feedback.c.experiment_pk == project.pk, feedback.c.span_id.is_(None)
    _write_scores(connection, project, {project.id: read_feedback(connection, *of_whole)})


def is_score(given: Feedback, project: ProjectRecord) -> bool:
    """Whether an evaluator gave it. Test runners and scripts send theirs as plain API feedback."""
    if given.comparison_id or given.is_personal or "feedback_thread_id" in given.extras:
        return False
    return (
        given.source == "model"
        or given.span_id is None
        or project.origin in ("sdk_tests", "sdk_script")
    )


def configured_scale(connection: Connection, key: str, config: object = None) -> Scale:
    """What a client has said of a key's values: in this `config`, or else beforehand."""
    settings = read_setting(connection, "feedback_config", key)
    config = as_dict(config or settings.get("feedback_config"))
    low, high = config.get("min"), config.get("max")
    bounds = (low, high) if isinstance(low, int | float) and isinstance(high, int | float) else None
    return Scale(None, bounds, bool(settings.get("is_lower_score_better")))


def _is_from_user(given: Feedback) -> bool:
    return not given.comparison_id and (given.is_personal or given.source != "model")


def _write_scores(
    connection: Connection, project: ProjectRecord, said: dict[str, list[Feedback]]
) -> None:
    copies = select(graders.c.pk).where(graders.c.experiment_pk == project.pk, IS_COPY)
    for page in pages(said):
        earlier = scores.c.grader_pk.in_(copies), scores.c.span_id.in_(page)
        connection.execute(scores.delete().where(*earlier))
    grader_pks: dict[tuple[str, str], int] = {}
    rows: list[Row] = []
    for span_id, given in said.items():
        newest = {each.key: each for each in given if is_score(each, project)}
        for key, each in newest.items():
            # Tests log what keys they like: one that a test left out does not apply to it.
            fingerprint = _FROM_FEEDBACK + ("" if project.origin == "sdk_tests" else key)
            fingerprint = fingerprint if each.span_id else SUMMARY + fingerprint
            for part in (WHOLE, key):
                if (fingerprint, part) not in grader_pks:
                    config = each.extras.get("feedback_config")
                    scale = scale_in(each) or configured_scale(connection, key, config)
                    grader = Grader(part, fingerprint, key, scale)
                    grader_pks[fingerprint, part] = register_grader(connection, project.pk, grader)
            row = score_row(_score(each), grader_pks[fingerprint, key], span_id)
            rows.append(row + (None,) * (len(SCORE_COLUMNS) - len(row)))
    insert_rows(connection, scores, SCORE_COLUMNS, rows)
    _drop_unused_graders(connection, project)
    note_change(connection, [project.pk])


def _drop_unused_graders(connection: Connection, project: ProjectRecord) -> None:
    """An evaluator that raises goes by its function's name, which need not be its key. If it only
    raised where the target had, that name is no score, and would leave all answers ungraded."""
    g, s = graders.c, scores.c
    its_trials = select(trials.c.id).where(trials.c.experiment_pk == project.pk)
    in_use = select(s.pk).where(s.grader_pk == g.pk)
    if connection.scalar(its_trials.where(trials.c.status == int(Status.DONE)).limit(1)):
        failed = select(trials.c.id).filter_by(id=s.span_id, status=int(Status.FAILED))
        in_use = in_use.where((s.form != int(Form.ERROR)) | ~failed.exists())
    copies = select(g.pk).where(g.experiment_pk == project.pk, IS_COPY)
    if unused := connection.scalars(copies.where(g.key != WHOLE, ~in_use.exists())).all():
        connection.execute(scores.delete().where(s.grader_pk.in_(unused)))
        connection.execute(graders.delete().where(g.pk.in_(unused)))
        other = graders.alias().c
        keyed = select(other.fingerprint).where(
            other.experiment_pk == project.pk, other.key != WHOLE
        )
        bare = g.experiment_pk == project.pk, IS_COPY, g.fingerprint.not_in(keyed)
        connection.execute(graders.delete().where(*bare))


def _score(given: Feedback) -> Score:
    if given.failed:
        return Score(given.key, error=given.comment or "The evaluator failed.")
    value = given.value if given.score is None else given.score
    if not isinstance(value, bool | int | float | None):
        number = as_number(value)
        # Words such as "pass" stay words here, and are read with the key's other values.
        value = storable(as_text(value)) if number is None or type(number) is bool else number
    return Score(given.key, value, given.comment)


def _number(given: Feedback) -> float | None:
    return as_number(given.value if given.score is None else given.score)


def _write_labels(
    connection: Connection, project: ProjectRecord, said: dict[str, list[Feedback]]
) -> None:
    c = labels.c
    for page in pages(said):
        earlier = c.experiment_pk == project.pk, c.span_id.in_(page), c.feedback_id.is_not(None)
        connection.execute(labels.delete().where(*earlier))
    newest = {
        (project.pk, span_id, each.key, each.author or "api"): each
        for span_id, given in said.items()
        for each in given
        if _number(each) is not None and not each.comparison_id and not is_score(each, project)
    }
    rows: list[Row] = [
        (*place, float(_number(each) or 0), each.comment, "picked", each.created_at, each.id)
        for place, each in newest.items()
    ]
    insert_rows(connection, labels, _LABEL_COLUMNS, rows, "ON CONFLICT DO NOTHING")
