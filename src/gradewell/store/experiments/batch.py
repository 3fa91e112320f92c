"""A batch of trials and scores, written in one transaction."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, Table, select

from gradewell.records.annotation import Annotation
from gradewell.records.cassette import Cassette
from gradewell.records.facets import Facets
from gradewell.records.hiding import (
    CANNOT_REGRADE,
    hidden_scores,
    hidden_spans,
    hidden_trials,
    without_leaks,
)
from gradewell.records.score import Grader, Scale, Score
from gradewell.records.secrets import known_secrets, without_secrets
from gradewell.records.span import Span
from gradewell.records.trial import Trial
from gradewell.records.values import plain
from gradewell.store import schema
from gradewell.store.annotations.writing import write_labels
from gradewell.store.blobs.writing import BlobWriter
from gradewell.store.bulk import Row, insert_rows, pages
from gradewell.store.change_tokens import note_change
from gradewell.store.experiments.cassettes import cassette_row, write_cassettes
from gradewell.store.graders import WHOLE, register_grader
from gradewell.store.rows import (
    SCORE_COLUMNS,
    TRIAL_COLUMNS,
    score_row,
    trial_row,
)
from gradewell.store.traces.span_rows import SPAN_COLUMNS, span_row
from gradewell.store.traces.traffic import graded_by
from gradewell.wire.facets import calls_in, tool_facets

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
    """The spans of attempts that a provider refused."""
    graders: list[Grader] = field(default_factory=list)
    gradings: list[tuple[str, Grader, list[Score]]] = field(default_factory=list)
    regraded: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By fingerprint, the spans whose earlier scores this batch replaces."""
    verdicts: dict[str, str] = field(default_factory=dict)
    labels: list[Annotation] = field(default_factory=list)
    cassettes: dict[tuple[str, str], Cassette] = field(default_factory=dict)
    """By trial and part. Their credentials are hidden already."""
    facets: dict[str, Facets] = field(default_factory=dict)
    """By trial, for those whose spans are stored already."""

    texts: list[bytes] = field(default_factory=list)
    """Each trial's `searchable` text, if it is known already."""
    _rows: tuple[list[Row], list[Row], list[Row], BlobWriter] | None = None

    def __len__(self) -> int:
        rare = len(self.spans) + len(self.graders) + len(self.verdicts) + len(self.labels)
        return len(self.trials) + len(self.gradings) + len(self.cassettes) + rare

    def pack(self, experiment_pk: int) -> tuple[list[Row], list[Row], list[Row], BlobWriter]:
        """The rows of its trials, spans and cassettes, and their blobs. It needs no transaction.

        Credentials are hidden here and no sooner, so that evaluators see the real values.
        """
        if self._rows is None:
            known, blobs, trial_rows = known_secrets(), BlobWriter(), []
            span_rows = [span_row(s, experiment_pk, blobs) for s in hidden_spans(self.spans, known)]
            for trial in hidden_trials(self.trials, known, self.texts or None):
                facets = self.facets.get(trial.id)
                if trial.measures.tool_calls and trial.spans:
                    facets = tool_facets(calls_in(trial.spans))
                trial_rows.append(trial_row(trial, experiment_pk, facets))
                printed = trial.printed
                for span in trial.spans:
                    span_rows.append(span_row(span, experiment_pk, blobs, printed))
                    printed = ""
            cassettes = self.cassettes.items()
            cassette_rows = [
                cassette_row(*of, each, experiment_pk, blobs) for of, each in cassettes
            ]
            self._rows = trial_rows, span_rows, cassette_rows, blobs
        return self._rows

    def write(self, connection: Connection, experiment_pk: int, grader_pks: GraderPks) -> None:
        """If it has blobs, the transaction must be exclusive."""
        trial_rows, span_rows, cassette_rows, blobs = self.pack(experiment_pk)
        blobs.write(connection)
        _insert(connection, schema.spans, SPAN_COLUMNS, span_rows, _KEEP_FIRST)
        _insert(connection, schema.trials, TRIAL_COLUMNS, trial_rows, _REPLACE_TRIAL)
        write_cassettes(connection, cassette_rows)
        self._keep_earlier_scores(connection, experiment_pk)
        self._supersede(connection, experiment_pk)
        score_rows = self._score_rows(connection, experiment_pk, grader_pks)
        _insert(connection, schema.annotations, SCORE_COLUMNS, score_rows)
        write_verdicts(connection, self.verdicts)
        write_labels(connection, experiment_pk, self.labels)
        if self.trials or self.graders or self.gradings:
            note_change(connection, [experiment_pk])

    def _keep_earlier_scores(self, connection: Connection, experiment_pk: int) -> None:
        """Keep the earlier scores of a trial whose hidden credentials can't be restored."""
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

    def _score_rows(self, connection: Connection, experiment_pk: int, pks: GraderPks) -> list[Row]:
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
        hidden = iter(hidden_scores(given, known_secrets()))
        for span_id, grader, scores in self.gradings:
            for _ in scores:
                score = next(hidden)
                is_for_every_key = score.value is None and score.key == grader.evaluator
                key = WHOLE if is_for_every_key else score.key
                pk = pks.get((grader.fingerprint, key)) or register(
                    grader, key, Scale(score.kind, score.range, score.lower_is_better)
                )
                rows.append(score_row(score, pk, span_id))
        return rows


def write_verdicts(connection: Connection, verdicts: dict[str, str]) -> None:
    rows: list[Row] = sorted(without_leaks(verdicts).items()) if verdicts else []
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
