"""Reads trials back, with their scores and traces."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, select

from gradewell.records.experiment import ExperimentRecord
from gradewell.records.hiding import MARKS
from gradewell.records.score import Score
from gradewell.records.secrets import HIDDEN
from gradewell.records.span import Span
from gradewell.records.trial import Measures, Status, Trial
from gradewell.records.values import dumps, loads
from gradewell.store.blobs.reading import BlobReader, unpack_each
from gradewell.store.bulk import PAGE, Row, pages, raw_rows
from gradewell.store.datasets.examples import among, example_from, example_rows
from gradewell.store.experiments.catalog import read_plan
from gradewell.store.graders import StoredGrader, newest_graders
from gradewell.store.retry import read_with_retry
from gradewell.store.rows import MEASURES, SCORE_COLUMNS, score_from
from gradewell.store.schema import annotations, spans, trials
from gradewell.store.traces.span_rows import SPAN_COLUMNS, cells_of, span_from
from gradewell.store.transactions import Store

NOT_GRADED_YET = "Not graded yet."
_PAGE_WITH_SPANS = 50
"""Traces can be long, so fewer are held at once."""

_SPANS = select(*(spans.c[name] for name in SPAN_COLUMNS))
_TRIALS = select(
    trials.c.revision,
    trials.c.repetition,
    trials.c.id,
    trials.c.status,
    spans.c.outputs,
    spans.c.error,
    spans.c.printed,
    trials.c.error_kind,
    trials.c.earlier_attempts,
    spans.c.metadata.contains(MARKS),
    *(trials.c[name] for name in MEASURES),
).join_from(trials, spans, spans.c.id == trials.c.id, isouter=True)


class _Packed(NamedTuple):
    """A trial's rows. They are short, since large values are in blobs."""

    example: Row
    repetition: int
    trial: Row | None
    spans: list[Row]
    scores: dict[str, Score]


def read_trials(
    store: Store,
    experiment: ExperimentRecord,
    rows: Iterable[int] | None = None,
    *,
    with_spans: bool = False,
    with_scores: bool = True,
    known_plan: tuple[Sequence[int], bool] | None = None,
) -> Iterator[Trial]:
    """The trials of the examples at these rows of the plan, or of all, a few megabytes at a time.

    A planned trial that has not run is `MISSING`, and has no id.
    """
    with store.read() as connection:
        plan, planned = known_plan or read_plan(connection, experiment)
        graders = newest_graders(connection, experiment)
    revisions = plan if rows is None else [plan[row] for row in rows]
    size = max(1, (_PAGE_WITH_SPANS if with_spans else PAGE) // experiment.repetitions)

    def packed(examples: list[Row], connection: Connection) -> list[_Packed]:
        its_trials = among(trials.c.revision, [example[0] for example in examples])
        query = _TRIALS.where(trials.c.experiment_pk == experiment.pk, its_trials)
        found = {row[:2]: row for row in raw_rows(connection, query)}
        done = [row[2] for row in found.values() if with_scores and row[3] == Status.DONE]
        scores = dict(read_scores(connection, done, graders))
        traces = _trace_rows(connection, [r[2] for r in found.values() if with_spans or r[9]])
        page = []
        for example in examples:
            for repetition in range(experiment.repetitions):
                if row := found.get((example[0], repetition)):
                    its_own = traces.get(row[2], []), scores.get(row[2], {})
                    page.append(_Packed(example, repetition, row, *its_own))
                elif planned:
                    page.append(_Packed(example, repetition, None, [], {}))
        return page

    for examples in pages(example_rows(store, revisions), size):
        page = read_with_retry(store, partial(packed, examples))
        yield from unpack_each(store, page, partial(_trial_from, with_spans))


def read_traces(connection: Connection, root_ids: Iterable[str]) -> defaultdict[str, list[Span]]:
    """By root span: the root, then the others in order of start."""
    traces, blobs = defaultdict(list), BlobReader(connection)
    for root_id, rows in _trace_rows(connection, root_ids).items():
        blobs.start(root_id)
        traces[root_id] = _spans_from(blobs, rows)
    return traces


def _trace_rows(connection: Connection, root_ids: Iterable[str]) -> dict[str, list[Row]]:
    traces = defaultdict(list)
    for page in pages(root_ids):
        roots = _SPANS.where(spans.c.id.in_(page))
        others = _SPANS.where(spans.c.trace_id.in_(page), spans.c.parent_id.is_not(None))
        for query in (roots, others.order_by(spans.c.started_at, spans.c.id)):
            for row in raw_rows(connection, query):
                traces[row[2]].append(row)
    return traces


def _spans_from(blobs: BlobReader, rows: list[Row]) -> list[Span]:
    if rows[1:]:
        blobs.fetch(cell for row in rows for cell in cells_of(row))
    return [span_from(row, blobs) for row in rows]


def read_scores(
    connection: Connection, span_ids: list[str], graders: dict[str, StoredGrader]
) -> Iterator[tuple[str, dict[str, Score]]]:
    """Each span's score under every key."""
    grader_pks = sorted({pk for stored in graders.values() for pk in stored.sibling_pks})
    query = select(*(annotations.c[name] for name in SCORE_COLUMNS)).where(
        annotations.c.grader_pk.in_(grader_pks), ~annotations.c.superseded
    )
    for page in pages(span_ids):
        found: defaultdict[str, dict[int, Row]] = defaultdict(dict)
        for row in raw_rows(connection, query.where(annotations.c.span_id.in_(page))):
            found[row[1]][row[0]] = row
        for span_id in page:
            yield span_id, {key: _score(found[span_id], stored) for key, stored in graders.items()}


def _score(rows: dict[int, Row], stored: StoredGrader) -> Score:
    if row := rows.get(stored.pk) or rows.get(stored.whole_pk):
        return score_from(row, stored.grader)
    was_seen = any(pk in rows for pk in stored.sibling_pks)
    return Score(stored.grader.key, error=None if was_seen else NOT_GRADED_YET)


def _trial_from(with_spans: bool, blobs: BlobReader, packed: _Packed) -> Trial:
    example, row = example_from(blobs, packed.example), packed.trial
    if row is None:
        return Trial("", example, packed.repetition, Status.MISSING, None, Measures())
    _, repetition, identity, status, outputs, error, printed, error_kind, earlier = row[:9]
    trial = Trial(
        identity,
        example,
        repetition,
        Status(status),
        outputs=blobs.unpack(outputs),
        measures=Measures(*row[10:]),
        error=error,
        error_kind=error_kind,
        printed=printed or "",
        earlier_attempts=tuple(loads(earlier)) if earlier else (),
        scores=packed.scores,
    )
    # The root span says what was hidden from an answer.
    if packed.spans and (with_spans or HIDDEN in dumps(trial.outputs)):
        trial.spans = _spans_from(blobs, packed.spans)
    return trial
