"""Writes and reads the cassettes of trials, and reads where replayed trials diverged."""

from collections.abc import Iterator

from sqlalchemy import Connection, bindparam, select

from gradewell.records.cassette import Cassette
from gradewell.records.divergence import DIVERGENCE, Divergence
from gradewell.records.experiment import ExperimentRecord
from gradewell.store.blobs.reading import BlobReader
from gradewell.store.blobs.writing import BlobWriter, OwnerKind
from gradewell.store.bulk import Lookup, Row, insert_rows, raw_rows
from gradewell.store.schema import cassettes, spans, trials

_C = cassettes.c
_REPLACE = "ON CONFLICT (trial_id, part) DO UPDATE SET content = excluded.content"
_OF_TRIALS = Lookup(select(_C.part, _C.content), _C.trial_id)
_AT_PLACE = (
    select(_C.content)
    .join_from(trials, cassettes, _C.trial_id == trials.c.id)
    .where(_C.part == bindparam("part"))
    .where(*(trials.c[n] == bindparam(n) for n in ("experiment_pk", "revision", "repetition")))
)


def cassette_row(
    trial_id: str, part: str, cassette: Cassette, experiment_pk: int, blobs: BlobWriter
) -> Row:
    """Its blobs belong to the trial's trace, which has most of the same messages."""
    cell = blobs.pack((OwnerKind.TRACE, trial_id), cassette.as_fields())
    return trial_id, part, experiment_pk, cell


def write_cassettes(connection: Connection, rows: list[Row]) -> None:
    insert_rows(connection, cassettes, tuple(_C.keys()), rows, _REPLACE)


def read_cassette(
    connection: Connection, experiment_pk: int, revision: int, repetition: int, part: str
) -> Cassette:
    """An empty one, if that trial or grading made no call."""
    place = {"experiment_pk": experiment_pk, "revision": revision, "repetition": repetition}
    cell = connection.scalar(_AT_PLACE, place | {"part": part})
    return Cassette() if cell is None else Cassette.of(BlobReader(connection).unpack(cell))


def cassettes_of(connection: Connection, trial_id: str) -> dict[str, Cassette]:
    """By part."""
    blobs, rows = BlobReader(connection), sorted(_OF_TRIALS(connection, [trial_id]))
    return {part: Cassette.of(blobs.unpack(cell)) for part, cell in rows}


def has_cassettes(connection: Connection, experiment: ExperimentRecord, part: str) -> bool:
    query = select(_C.trial_id).filter_by(experiment_pk=experiment.pk, part=part).limit(1)
    return connection.scalar(query) is not None


def read_divergences(
    connection: Connection, experiment: ExperimentRecord
) -> Iterator[tuple[int, int, Divergence]]:
    """The revision and repetition of each changed trial, and where it diverged."""
    query = select(trials.c.revision, trials.c.repetition, spans.c.metadata)
    query = query.join_from(trials, spans, spans.c.id == trials.c.id)
    query = query.where(trials.c.experiment_pk == experiment.pk, trials.c.diverged > 0)
    for revision, repetition, cell in raw_rows(connection, query):
        if found := (BlobReader(connection).unpack(cell) or {}).get(DIVERGENCE):
            yield revision, repetition, Divergence(**found)
