"""A batch of trials and scores, written in one transaction."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, Table, select

from gradewell.records.annotation import Annotation
from gradewell.records.credentials import Doubt
from gradewell.records.hiding import CANNOT_REGRADE, hidden_scores, hidden_spans, hidden_trials
from gradewell.records.score import Grader, Scale, Score
from gradewell.records.secrets import hide, known_secrets, secrets_in, without_secrets
from gradewell.records.span import Span
from gradewell.records.trial import Trial
from gradewell.records.values import plain
from gradewell.store import schema
from gradewell.store.annotations.writing import write_labels
from gradewell.store.bulk import Row, insert_rows, pages
from gradewell.store.change_tokens import note_change
from gradewell.store.graders import WHOLE, register_grader
from gradewell.store.rows import (
    SCORE_COLUMNS,
    SPAN_COLUMNS,
    TRIAL_COLUMNS,
    score_row,
    span_row,
    trial_row,
)
from gradewell.store.traces.traffic import graded_by

GraderPks = dict[tuple[str, str], int]
"""By fingerprint and key."""

_REPLACE_TRIAL = "ON CONFLICT (experiment_pk, revision, repetition) DO UPDATE SET " + ", ".join(
    f"{column} = excluded.{column}" for column in ("id", *TRIAL_COLUMNS[4:])
)
_REPLACE_VERDICT = 'ON CONFLICT ("key") DO UPDATE SET verdict = excluded.verdict'
_KEEP_FIRST = "ON CONFLICT DO NOTHING"


@dataclass(slots=True)
class Batch:
    trials: list[Trial] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    """Of attempts that were refused."""
    graders: list[Grader] = field(default_factory=list)
    gradings: list[tuple[str, Grader, list[Score]]] = field(default_factory=list)
    regraded: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By fingerprint, the spans whose earlier scores give way to those in this batch."""
    verdicts: dict[str, str] = field(default_factory=dict)
    labels: list[Annotation] = field(default_factory=list)

    def __len__(self) -> int:
        rare = len(self.spans) + len(self.graders) + len(self.verdicts) + len(self.labels)
        return len(self.trials) + len(self.gradings) + rare

    def write(self, connection: Connection, experiment_pk: int, grader_pks: GraderPks) -> None:
        """Credentials are hidden here and no sooner, so that evaluators see the real values."""
        known = known_secrets()
        trial_rows = []
        span_rows = [span_row(span, experiment_pk) for span in hidden_spans(self.spans, known)]
        for trial in hidden_trials(self.trials, known):
            trial_rows.append(trial_row(trial, experiment_pk))
            printed = trial.printed
            for span in trial.spans:
                span_rows.append(span_row(span, experiment_pk, printed))
                printed = ""
        _insert(connection, schema.spans, SPAN_COLUMNS, span_rows, _KEEP_FIRST)
        _insert(connection, schema.trials, TRIAL_COLUMNS, trial_rows, _REPLACE_TRIAL)
        self._keep_verdicts(connection, experiment_pk)
        self._supersede(connection, experiment_pk)
        score_rows = self._score_rows(connection, experiment_pk, grader_pks, known)
        _insert(connection, schema.annotations, SCORE_COLUMNS, score_rows)
        write_verdicts(connection, self.verdicts)
        write_labels(connection, experiment_pk, self.labels)
        if self.trials or self.graders or self.gradings:
            note_change(connection, [experiment_pk])

    def _keep_verdicts(self, connection: Connection, experiment_pk: int) -> None:
        """What a grader said of the real values stands, if it can't be shown them again."""
        for span_id, grader, scores in self.gradings[:] if self.regraded else ():
            is_refused = scores and scores[0].error == CANNOT_REGRADE
            if is_refused and graded_by(connection, experiment_pk, grader.fingerprint, [span_id]):
                self.gradings.remove((span_id, grader, scores))
                regraded = self.regraded[grader.fingerprint]
                regraded[:] = (each for each in regraded if each != span_id)
                self.graders.append(grader)

    def _supersede(self, connection: Connection, experiment_pk: int) -> None:
        c = schema.annotations.c
        for fingerprint, span_ids in self.regraded.items():
            its_graders = select(schema.graders.c.pk).filter_by(
                experiment_pk=experiment_pk, fingerprint=fingerprint
            )
            for page in pages(span_ids):
                earlier = c.grader_pk.in_(its_graders), c.span_id.in_(page), ~c.superseded
                connection.execute(
                    schema.annotations.update().where(*earlier).values(superseded=True)
                )

    def _score_rows(
        self, connection: Connection, experiment_pk: int, pks: GraderPks, known: dict[str, str]
    ) -> list[Row]:
        def register(grader: Grader, key: str, scale: Scale) -> int:
            if (grader.fingerprint, key) not in pks:
                if key != WHOLE:
                    register(grader, WHOLE, grader.scale)
                options = without_secrets(plain(grader.options))
                keyed = replace(grader, key=key, scale=scale, options=options)
                pks[grader.fingerprint, key] = register_grader(connection, experiment_pk, keyed)
            return pks[grader.fingerprint, key]

        for grader in self.graders:
            register(grader, WHOLE, grader.scale)
        rows = []
        given = [score for each in self.gradings for score in each[2]]
        hidden = iter(hidden_scores(given, known))
        for span_id, grader, scores in self.gradings:
            for _ in scores:
                score = next(hidden)
                speaks_of_whole = score.value is None and score.key == grader.evaluator
                key = WHOLE if speaks_of_whole else score.key
                pk = pks.get((grader.fingerprint, key)) or register(
                    grader, key, Scale(score.kind, score.range, score.lower_is_better)
                )
                rows.append(score_row(score, pk, span_id))
        return rows


def write_verdicts(connection: Connection, verdicts: dict[str, str]) -> None:
    if not verdicts:
        return
    secrets = secrets_in("\n".join(verdicts.values()), known_secrets(), Doubt.NONE)
    # A verdict is JSON, which a mark could break. One that quotes a credential is asked again.
    rows: list[Row] = sorted(item for item in verdicts.items() if hide(item[1], secrets) == item[1])
    insert_rows(connection, schema.judge_cache, ("key", "verdict"), rows, _REPLACE_VERDICT)


def _insert(
    connection: Connection,
    table: Table,
    columns: tuple[str, ...],
    rows: list[Row],
    on_conflict: str = "",
) -> None:
    by_length = defaultdict(list)
    for row in rows:
        by_length[len(row)].append(row)
    for length, alike in by_length.items():
        insert_rows(connection, table, columns[:length], alike, on_conflict)
