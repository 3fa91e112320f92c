"""Decides the source of a client's annotation, and where it counts.

Both depend on the span's project, so they are decided again whenever the span arrives or changes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, select

from gradewell.records.annotation import Annotation, Source
from gradewell.records.score import Grader, Scale, as_number
from gradewell.records.trial import Status
from gradewell.records.values import storable
from gradewell.store.annotations.rows import Placement
from gradewell.store.annotations.scales import declared_scale
from gradewell.store.bulk import Lookup
from gradewell.store.graders import SUMMARY, WHOLE, register_grader
from gradewell.store.rows import Form
from gradewell.store.schema import annotations, experiments, graders, spans, traces, trials

_FROM_CLIENT = "feedback:"
"""Starts the fingerprint of an evaluator that runs in a client."""

_SUBJECTS = Lookup(
    select(
        *(spans.c.id, spans.c.experiment_pk, spans.c.parent_id.is_(None), spans.c.started_at),
        traces.c.status,
    ).outerjoin_from(spans, traces, traces.c.id == spans.c.id),
    spans.c.id,
)
_PROJECTS = select(experiments.c.pk, experiments.c.id, experiments.c.origin)
_BY_PK, _BY_ID = Lookup(_PROJECTS, experiments.c.pk), Lookup(_PROJECTS, experiments.c.id)


class _Project(NamedTuple):
    """An experiment, or a project of production traces."""

    pk: int
    id: str
    origin: str


class _Subject(NamedTuple):
    """What an annotation is about: a span, or a whole experiment or project."""

    project_pk: int | None
    can_be_scored: bool
    started_at: float | None = None
    status: int | None = None


def place(
    connection: Connection, given: Sequence[Annotation], earlier: Mapping[str, Placement]
) -> Iterator[tuple[Annotation, Placement]]:
    """`given` must hold all that clients sent about its spans. `earlier` is by annotation id."""
    subjects = {
        row[0]: _Subject(*row[1:]) for row in _SUBJECTS(connection, {x.span_id for x in given})
    }
    named = {row[1]: _Project(*row) for row in _BY_ID(connection, {x.project_id for x in given})}
    pks = {each.project_pk for each in subjects.values()}
    projects = {row[0]: _Project(*row) for row in _BY_PK(connection, pks)}
    scored: set[tuple[str | None, str]] = set()
    grader_pks: dict[tuple[int, str, bool], int] = {}
    replaced = _replaced_votes(given)
    for each in sorted(given, key=lambda each: (each.created_at, each.id), reverse=True):
        subject = subjects.get(each.span_id) or _Subject(None, each.span_id is None)
        project = projects.get(subject.project_pk) or named.get(each.project_id)
        each = _with_source(each, project)
        if project is None or each.comparison_id:
            yield each, Placement(project.pk if project else None)
            continue
        placement, slot = Placement(project.pk), (each.span_id or project.id, each.key)
        is_score = each.source is Source.EVALUATOR and subject.can_be_scored and not each.thread_id
        if is_score and slot not in scored:  # only the newest counts
            scored.add(slot)
            before = earlier.get(each.id, placement)
            grader_pk = before.grader_pk if before.experiment_pk == project.pk else None
            series = project.pk, each.key, each.span_id is None
            if grader_pk is None and series not in grader_pks:
                grader_pks[series] = _register(connection, each, project)
            placement = Placement(project.pk, grader_pk or grader_pks[series])
            if project.origin == "tracing":
                placement = Placement(*placement[:2], subject.started_at, subject.status)
        elif each.source is Source.END_USER and each.id not in replaced:
            placement = Placement(project.pk, traced_at=subject.started_at)
        yield each, placement


def drop_unused_graders(connection: Connection, experiment_pk: int) -> None:
    """Remove the clients' graders that have no score left.

    A client reports an evaluator that raised under its function's name, which may not be its key.
    If it raised only where the target had failed, that name is removed too: it is not a score, and
    it would leave every answer ungraded.
    """
    g, a = graders.c, annotations.c
    in_use = select(a.pk).where(a.grader_pk == g.pk)
    answered = select(trials.c.id).filter_by(experiment_pk=experiment_pk, status=int(Status.DONE))
    if connection.scalar(answered.limit(1)):
        failed = select(trials.c.id).filter_by(id=a.span_id, status=int(Status.FAILED))
        in_use = in_use.where((a.form != int(Form.ERROR)) | ~failed.exists())
    of_clients = (g.experiment_pk == experiment_pk) & (
        g.fingerprint.startswith(_FROM_CLIENT) | g.fingerprint.startswith(SUMMARY + _FROM_CLIENT)
    )
    keyed = of_clients & (g["key"] != WHOLE)
    if unused := connection.scalars(select(g.pk).where(keyed, ~in_use.exists())).all():
        theirs = annotations.update().where(a.grader_pk.in_(unused))
        connection.execute(theirs.values(grader_pk=None))
        connection.execute(graders.delete().where(g.pk.in_(unused)))
        with_keys = select(g.fingerprint).where(keyed).correlate(None)
        connection.execute(graders.delete().where(of_clients, g.fingerprint.not_in(with_keys)))


def _replaced_votes(given: Sequence[Annotation]) -> set[str]:
    """The votes that a later one of the same person replaces. Votes with no name are one person's.

    A comment with no vote replaces nothing.
    """
    votes = [
        each
        for each in sorted(given, key=lambda each: (each.modified_at, each.created_at, each.id))
        if (each.value is not None or each.text is not None)
        and (each.is_personal or each.sender != "evaluator")
        and not each.comparison_id
    ]
    latest = {(each.span_id, each.key, each.author): each.id for each in votes}
    return {each.id for each in votes} - set(latest.values())


def _with_source(given: Annotation, project: _Project | None) -> Annotation:
    # Tests, scripts and summary evaluators send their scores as plain code.
    is_grading = given.span_id is None or (
        project and project.origin in ("sdk_tests", "sdk_script")
    )
    if not given.is_personal and (given.sender == "evaluator" or is_grading):
        source = Source.EVALUATOR
    elif project and project.origin != "tracing":
        source = Source.REVIEWER
    else:
        return replace(given, source=Source.END_USER)
    value = as_number(given.text) if given.value is None else given.value
    if source is Source.EVALUATOR and given.value is None and isinstance(value, bool):
        value = None  # a word such as "pass" is read later, with the key's other words
    return replace(given, source=source, value=value)


def _register(connection: Connection, score: Annotation, project: _Project) -> int:
    key = storable(score.key)
    # Each test logs the keys that it likes. With one grader for all, the others do not apply to it.
    fingerprint = _FROM_CLIENT + ("" if project.origin == "sdk_tests" else key)
    if score.span_id is None:
        fingerprint = SUMMARY + fingerprint
    own, declared = score.scale or Scale(), declared_scale(connection, key)
    scale = Scale(
        own.kind, own.range or declared.range, own.lower_is_better or declared.lower_is_better
    )
    register_grader(connection, project.pk, Grader(WHOLE, fingerprint, key, scale))
    return register_grader(connection, project.pk, Grader(key, fingerprint, key, scale))
