"""The `.gradewell` file: an experiment with its trials, traces and cassettes.

After a line that names the format, it is JSON Lines in one Zstandard frame, and then the SHA-256
of that frame. The first row describes the experiment, and each other row is a trial.
"""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from gradewell.files.writing import replacing
from gradewell.records.cassette import TARGET, Cassette, hidden_cassette
from gradewell.records.errors import BadInput, NotFound
from gradewell.records.example import Example
from gradewell.records.score import Grader, Score
from gradewell.records.secrets import known_secrets, without_secrets
from gradewell.records.span import Span, Usage
from gradewell.records.trial import Measures, Status, Trial
from gradewell.records.values import Fields, dumps, json_bytes, loads, shallow_fields
from gradewell.store.blobs.bundles import zstd
from gradewell.store.blobs.portable import pack_portable, unpack_portable
from gradewell.store.database import Store
from gradewell.store.experiments.cassettes import cassettes_of
from gradewell.store.graders import scale_from
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.experiments.export_header import apply_header, with_header
from gradewell.workspace.experiments.recorded import RecordedTrial, record_experiment

SUFFIX = ".gradewell"
HAS_TRACES = "has_traces"
"""A setting of an experiment that was read from such a file. Other files have none."""
MOST_BYTES = 2**31
"""Of the rows, which are held in memory."""

_NAME, _FORMAT = b"gradewell experiment ", b"1\0\n"  # with a NUL, Git treats the file as binary
_TRIAL = "trial"
_CHECKSUM_BYTES = 32
_DESCRIBED = ("target", "description", "git", "settings", "metadata")
_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 9,
    zstd.CompressionParameter.enable_long_distance_matching: 1,
}


def is_archive(source: str | os.PathLike[str]) -> bool:
    return Path(source).suffix.lower() == SUFFIX


def write_archive(experiment: StoredExperiment, path: Path) -> None:
    with replacing(path) as draft, draft.open("w+b") as file:
        start = file.write(_NAME + _FORMAT)
        with zstd.ZstdFile(file, "w", options=_COMPRESSION) as compressed:
            for row in _rows(experiment):
                compressed.write(json_bytes(row) + b"\n")
                if compressed.tell() > MOST_BYTES:
                    raise BadInput(f"`{experiment.name}` is too large for one file: {_limit()}")
        file.seek(start)
        file.write(hashlib.file_digest(file, "sha256").digest())


def _rows(experiment: StoredExperiment) -> Iterator[Fields]:
    results, known = experiment.results(), known_secrets()
    described = {name: getattr(results.experiment, name) for name in _DESCRIBED}
    graders = {key: asdict(column.grader) for key, column in results.columns.items()}
    header = {"dataset": results.experiment.dataset, "graders": graders}
    yield from with_header([header | {"described": without_secrets(described)}], results)
    keys = results.example_keys()
    contents = dict(zip(keys.ids, keys.contents, strict=True))
    for trial in experiment.stream(with_spans=True, results=results):
        with experiment.store.read() as connection:
            cassettes = cassettes_of(connection, trial.id)
        # Hidden again, since this process may know a credential that the run did not.
        values = {
            _cell_of(part): hidden_cassette(cassette, known).as_fields()
            for part, cassette in cassettes.items()
        }
        place = [trial.example_id, contents[trial.example_id], trial.repetition]
        row = {"place": place, "model_calls": trial.measures.model_calls}
        yield row | pack_portable(values | {_TRIAL: _fields_of(trial)})


def _fields_of(trial: Trial) -> Fields:
    return shallow_fields(trial) | {
        "example": shallow_fields(trial.example),
        "status": int(trial.status),
        "spans": list(map(shallow_fields, trial.spans)),
    }


def _cell_of(part: str) -> str:
    return f"cassette {part}"


def _limit() -> str:
    return f"its rows may take {MOST_BYTES // 2**30} GB before compression."


class Archive:
    """A file that was read whole, so that any damage has been noticed."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        self.has_calls = self.used_a_model = False
        self.contents: dict[str, str] = {}
        """The content hash of each example, by its id."""
        self._rows: dict[tuple[str, int], bytes] = {}
        with self._reading():
            lines = self._lines()
            self._header = loads(next(lines))
            self.settings: Fields = dict(self._header["described"]["settings"])
            for line in lines:
                identity, content, repetition = (row := loads(line))["place"]
                self.contents[identity], self._rows[identity, repetition] = content, line
                self.has_calls |= _cell_of(TARGET) in row["cells"]
                self.used_a_model |= row["model_calls"] > 0

    def cassette(self, example_id: str, repetition: int, part: str) -> Cassette:
        """An empty one, if that trial or grading made no call."""
        with self._reading():
            line = self._rows.get((example_id, repetition))
            found = line and unpack_portable(loads(line), _cell_of(part))
            return Cassette.of(found) if found else Cassette()

    def import_into(self, store: Store) -> StoredExperiment:
        """Its trials, traces and scores as an experiment, without the cassettes."""
        if not self._rows:
            raise BadInput(f"`{self.name}` has no trial.")
        with self._reading():
            graders = {
                key: Grader(**fields | {"scale": scale_from(dumps(fields["scale"]))})
                for key, fields in self._header["graders"].items()
            }
            described = {name: self._header["described"][name] for name in _DESCRIBED}
            described |= {"name": self.name, "settings": self.settings | {HAS_TRACES: True}}
            experiment = record_experiment(
                store,
                self._header["dataset"],
                lambda: (_entry(loads(line), graders) for line in self._rows.values()),
                **described,
            )
            apply_header(experiment, self._header)
        return experiment

    def _lines(self) -> Iterator[bytes]:
        with Path(self.name).expanduser().open("rb") as file:
            start = file.read(len(_NAME + _FORMAT))
            if start.startswith(b"version https://git-lfs"):
                raise BadInput(f"`{self.name}` is only a pointer to a file. Run: git lfs pull")
            if start != _NAME + _FORMAT:
                is_newer = start.startswith(_NAME) and start[len(_NAME) :][:1] in b"23456789"
                if is_newer and start.endswith(b"\0\n"):
                    raise BadInput(f"`{self.name}` is from a newer gradewell. Upgrade to read it.")
                raise ValueError
            rest = file.read()
        frame, checksum = rest[:-_CHECKSUM_BYTES], rest[-_CHECKSUM_BYTES:]
        if hashlib.sha256(frame).digest() != checksum:
            raise ValueError
        with zstd.ZstdFile(io.BytesIO(frame)) as rows:
            while line := rows.readline(MOST_BYTES - rows.tell() + 1):
                if rows.tell() > MOST_BYTES:
                    raise BadInput(f"`{self.name}` is too large: {_limit()}")
                yield line

    @contextmanager
    def _reading(self) -> Iterator[None]:
        damage = (ValueError, TypeError, LookupError, AttributeError, RecursionError, EOFError)
        try:
            yield
        except OSError as error:
            raise BadInput(f"Can't read `{self.name}`: {error.strerror}.") from None
        except (*damage, StopIteration, zstd.ZstdError) as error:
            if isinstance(error, BadInput) and not isinstance(error, NotFound):
                raise
            raise BadInput(
                f"`{self.name}` is damaged, or was not written by `gradewell export`. Export the "
                "experiment again."
            ) from error


def _entry(row: Fields, graders: dict[str, Grader]) -> RecordedTrial:
    trial = Trial(**(fields := unpack_portable(row, _TRIAL)))
    trial.example = Example(**fields["example"] | {"splits": tuple(fields["example"]["splits"])})
    trial.status, trial.measures = Status(trial.status), Measures(**fields["measures"])
    trial.spans = [Span(**_with_usage(span)) for span in fields["spans"]]
    trial.scores, scores = {}, fields["scores"] if trial.status is Status.DONE else {}
    gradings = []
    for key, score in scores.items():
        score = replace(Score(**_with_usage(score)), range=graders[key].scale.range)
        gradings.append((graders[key], [score]))
    return RecordedTrial(trial, gradings)


def _with_usage(fields: Fields) -> Fields:
    return fields | {"usage": fields["usage"] and Usage(**fields["usage"])}
