"""The baseline of a replay: a stored experiment or a `.gradewell` file."""

import os
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np

from gradewell.analysis.comparisons.pairing import pair_rows
from gradewell.analysis.results import ExampleKeys
from gradewell.files.examples import is_file_source
from gradewell.integrations.replay.offline import going_offline, key_variables
from gradewell.records.cassette import TARGET, Cassette
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.experiment import KEY_VARIABLES, REPLAY, ExperimentRecord
from gradewell.records.values import Fields
from gradewell.store.datasets.examples import read_keys
from gradewell.store.experiments.cassettes import has_cassettes, read_cassette
from gradewell.store.experiments.catalog import read_plan
from gradewell.store.retry import read_with_retry
from gradewell.workspace.experiments.archive import SUFFIX, Archive, is_archive
from gradewell.workspace.experiments.experiment import StoredExperiment

_UNSEEN = (
    "Calls from another process, or by gRPC or a WebSocket, can't be seen. Nor could gradewell 0.1 "
    "record any."
)


class Baseline(ABC):
    """Each of its trials answers at most one example of the run."""

    name: str
    source: str
    """Its id or path, from which a resume opens it again."""
    settings: Fields
    has_calls: bool
    used_a_model: bool
    _keys: ExampleKeys
    _partners: dict[str, str] | None = None

    def cassette(self, example: Example, repetition: int, part: str) -> Cassette:
        """Without `pair_with`, examples pair by their ids."""
        partner = example.id if self._partners is None else self._partners.get(example.id)
        return Cassette() if partner is None else self._read(partner, repetition, part)

    def pair_with(self, experiment: StoredExperiment) -> None:
        """Pair its planned examples as a comparison does. Any others pair by their ids."""
        if experiment.record.kind != "planned":
            self._partners = None
            return
        with experiment.store.read() as connection:
            plan, _ = read_plan(connection, experiment.record)
        keys = ExampleKeys(*read_keys(experiment.store, plan))
        olds, news = (rows.tolist() for rows in pair_rows(self._keys, keys))
        partners = {keys.ids[new]: self._keys.ids[old] for old, new in zip(olds, news, strict=True)}
        free = set(self._keys.ids).difference(partners.values())
        self._partners = {each: each for each in keys.ids if each in free} | partners

    def setting(self) -> Fields:
        """What a run that replays it stores."""
        return {"name": self.name, "source": self.source}

    def check(self, *, offline: bool, is_url: bool = False) -> str | None:
        """A note if nothing can be replayed. Offline, a target that can't be stopped is refused."""
        if is_url:
            problem = "The model calls of a target behind a URL can't be seen."
        elif not self.has_calls:
            problem = f"`{self.name}` has no recorded model call of its target. {_UNSEEN}"
        else:
            return None
        if offline and (is_url or self.used_a_model):
            raise BadInput(f"{problem} So --offline can't answer or stop them.")
        return f"{problem} Such calls are {'not stopped' if offline else 'not replayed'}."

    @abstractmethod
    def _read(self, example_id: str, repetition: int, part: str) -> Cassette: ...


class _InStore(Baseline):
    def __init__(self, experiment: StoredExperiment) -> None:
        results = experiment.results()
        self.name, self.source = experiment.name, experiment.id
        self.settings = results.experiment.settings
        self._experiment, self._keys = experiment, results.example_keys()
        self._revisions = dict(zip(self._keys.ids, results.plan[0], strict=True))
        self.used_a_model = bool(np.nansum(results.measures["model_calls"]))
        with experiment.store.read() as connection:
            self.has_calls = has_cassettes(connection, experiment.record, TARGET)

    def _read(self, example_id: str, repetition: int, part: str) -> Cassette:
        if (revision := self._revisions.get(example_id)) is None:
            return Cassette()
        place = self._experiment.record.pk, revision, repetition, part
        return read_with_retry(self._experiment.store, lambda reader: read_cassette(reader, *place))


class _InFile(Baseline):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._archive = archive = Archive(path)
        self.name, self.source = archive.name, str(Path(path).expanduser().absolute())
        self.settings = archive.settings
        self.has_calls, self.used_a_model = archive.has_calls, archive.used_a_model
        self._keys = ExampleKeys(list(archive.contents), list(archive.contents.values()))

    def _read(self, example_id: str, repetition: int, part: str) -> Cassette:
        return self._archive.cassette(example_id, repetition, part)


ReplaySource = str | os.PathLike[str] | StoredExperiment | Baseline
"""An experiment, its name, id or tag, or a `.gradewell` file."""


def baseline_for(
    source: ReplaySource | None, *, offline: bool = False, resumed: Fields | None = None
) -> Baseline | None:
    """A run's baseline, if it has one. With no source, that of the `resumed` settings."""
    if source is None and resumed and REPLAY in resumed:
        try:
            return open_baseline(str(resumed[REPLAY]["source"]))
        except BadInput as error:
            name = resumed[REPLAY]["name"]
            raise BadInput(f"It replayed `{name}`. Name another with --replay. {error}") from None
    if source is None and offline:
        raise BadInput("--offline needs a baseline that has the replies. Name it with --replay.")
    return None if source is None else open_baseline(source)


def open_baseline(source: ReplaySource) -> Baseline:
    """A stored name comes before a file."""
    if isinstance(source, Baseline):
        return source
    if not isinstance(source, str | os.PathLike | StoredExperiment):
        raise BadInput(f"--replay takes an experiment, its name or a file, not {source!r}.")
    if not isinstance(source, os.PathLike):
        try:
            return _InStore(StoredExperiment.load(source))
        except BadInput:
            if isinstance(source, StoredExperiment) or not (
                is_archive(source) or is_file_source(source)
            ):
                raise
    if not is_archive(source):
        raise BadInput(
            f"`{os.fspath(source)}` has no model calls to replay. To make a file that has them: "
            f"gradewell export NAME FILE{SUFFIX}"
        )
    return _InFile(source)


def replay_settings(baseline: Baseline | None) -> Fields:
    """What a new experiment stores: its baseline, and what a later replay of it will need."""
    settings = {KEY_VARIABLES: key_variables(), REPLAY: baseline and baseline.setting()}
    return {name: value for name, value in settings.items() if value}


def cache_note(prefix: str = "--") -> str | None:
    """For a user who comes from LangSmith. `prefix` starts the name of an option."""
    if not os.environ.get("LANGSMITH_TEST_CACHE"):
        return None
    return (
        "LANGSMITH_TEST_CACHE has no effect here. Every run records its model calls. In its place, "
        f"give {prefix}replay an earlier experiment or its {SUFFIX} export. With {prefix}offline "
        "too, no call is made."
    )


def offline_if(
    offline: bool, of: Baseline | ExperimentRecord | None
) -> AbstractContextManager[None]:
    """Enter it before loading users' code, which may need the API keys that the run `of` had."""
    variables = of.settings.get(KEY_VARIABLES) if of else None
    return going_offline(variables or ()) if offline else nullcontext()
