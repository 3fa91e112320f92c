"""Reads trials back, with their scores and traces."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from sqlalchemy import Connection, select

from gradewell.records.example import Example
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.hiding import MARKS
from gradewell.records.score import Score
from gradewell.records.secrets import HIDDEN
from gradewell.records.span import Span
from gradewell.records.trial import Measures, Status, Trial
from gradewell.records.values import dumps, loads, stored_json
from gradewell.store.bulk import PAGE, Row, pages, raw_rows
from gradewell.store.database import Store
from gradewell.store.datasets.examples import among, read_examples
from gradewell.store.experiments.catalog import read_plan
from gradewell.store.graders import StoredGrader, newest_graders
from gradewell.store.retry import read_with_retry
from gradewell.store.rows import MEASURES, SCORE_COLUMNS, SPAN_COLUMNS, score_from, span_from
from gradewell.store.schema import annotations, spans, trials

NOT_GRADED_YET = "Not graded yet."
_PAGE_WITH_SPANS = 50
"""Traces can be long, so fewer are held at once."""

_VALUES = slice(SPAN_COLUMNS.index("inputs"), SPAN_COLUMNS.index("outputs") + 1)
_SPANS = select(*(spans.c[name] for name in SPAN_COLUMNS), spans.c.stated.is_(None))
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
    *(trials.c[name] for name in MEASURES),
).join_from(trials, spans, spans.c.id == trials.c.id, isouter=True)


def read_trials(
    store: Store,
    experiment: ExperimentRecord,
    rows: Iterable[int] | None = None,
    *,
    with_spans: bool = False,
    with_scores: bool = True,
    known_plan: tuple[Sequence[int], bool] | None = None,
) -> Iterator[Trial]:
    """The trials of the examples at these rows of the plan, or of all, a page at a time.

    A planned trial that has not run is `MISSING`, and has no id.
    """
    with store.read() as connection:
        plan, planned = known_plan or read_plan(connection, experiment)
        graders = newest_graders(connection, experiment)
    revisions = plan if rows is None else [plan[row] for row in rows]
    size = max(1, (_PAGE_WITH_SPANS if with_spans else PAGE) // experiment.repetitions)

    def trials_of(examples: list[Example], connection: Connection) -> list[Trial]:
        page = _read_page(connection, experiment, examples, planned)
        if with_scores:
            _attach_scores(connection, [t for t in page if t.status is Status.DONE], graders)
        # Its root span says what was hidden from an answer.
        is_marked = HIDDEN in dumps([trial.outputs for trial in page])
        traced = [t for t in page if with_spans or (is_marked and HIDDEN in dumps(t.outputs))]
        traces = read_traces(connection, [trial.id for trial in traced])
        for trial in traced:
            trial.spans = traces[trial.id]
        return page

    for examples in pages(read_examples(store, revisions), size):
        yield from read_with_retry(store, partial(trials_of, examples))


def read_traces(connection: Connection, root_ids: Iterable[str]) -> defaultdict[str, list[Span]]:
    """By root span: the root, then the others in order of start."""
    traces = defaultdict(list)
    for page in pages(root_ids):
        roots = _SPANS.where(spans.c.id.in_(page))
        others = _SPANS.where(spans.c.trace_id.in_(page), spans.c.parent_id.is_not(None))
        for query in (roots, others.order_by(spans.c.started_at, spans.c.id)):
            for row in raw_rows(connection, query):
                span, is_ours = span_from(row[:-1]), row[-1]
                if is_ours and any(HIDDEN in text for text in row[_VALUES] if text):
                    # The first release left no note of what it hid. A client's text is as sent.
                    span.metadata = {MARKS: []} | (span.metadata or {})
                traces[span.trace_id].append(span)
    return traces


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


def _attach_scores(
    connection: Connection, page: list[Trial], graders: dict[str, StoredGrader]
) -> None:
    found = read_scores(connection, [trial.id for trial in page], graders)
    for trial, (_, its_scores) in zip(page, found, strict=True):
        trial.scores = its_scores


def _read_page(
    connection: Connection, experiment: ExperimentRecord, examples: list[Example], planned: bool
) -> list[Trial]:
    query = _TRIALS.where(
        trials.c.experiment_pk == experiment.pk,
        among(trials.c.revision, [example.revision for example in examples]),
    )
    found = {row[:2]: row for row in raw_rows(connection, query)}
    page = []
    for example in examples:
        for repetition in range(experiment.repetitions):
            if row := found.get((example.revision, repetition)):
                page.append(_trial_from(row, example))
            elif planned:
                page.append(Trial("", example, repetition, Status.MISSING, None, Measures()))
    return page


def _trial_from(row: Row, example: Example) -> Trial:
    _, repetition, identity, status, outputs, error, printed, error_kind, earlier = row[:9]
    return Trial(
        identity,
        example,
        repetition,
        Status(status),
        outputs=outputs and stored_json(outputs),
        measures=Measures(*row[9:]),
        error=error,
        error_kind=error_kind,
        printed=printed or "",
        earlier_attempts=tuple(loads(earlier)) if earlier else (),
    )
