"""Records and replays a grading: a judge's verdicts, and an evaluator's own model calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Token
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from gradewell.integrations.replay.player import Player
from gradewell.records.cassette import Cassette
from gradewell.records.example import Example
from gradewell.records.hiding import without_leaks
from gradewell.records.trial import Trial
from gradewell.tracing.interceptors import untraced

if TYPE_CHECKING:
    from gradewell.models.llm.client import VerdictCache


class Cassettes(Protocol):
    """The recordings of a baseline."""

    def cassette(self, example: Example, repetition: int, part: str) -> Cassette:
        """`part` is `TARGET`, or an evaluator's key. It is empty if that made no call."""


class GradingPlayers:
    """One evaluator's players: one for each trial whose grading has used a model."""

    def __init__(self, key: str, baseline: Cassettes | None, *, offline: bool) -> None:
        self._key, self._baseline, self._offline = key, baseline, offline
        self._players: dict[str, Player] = {}

    def activate(self, trial: Trial) -> Token[Any]:
        """In this context, model calls and verdicts now belong to the grading of this trial."""
        return untraced.set(partial(self._player, trial))

    @contextmanager
    def playing(self, trial: Trial) -> Iterator[None]:
        token = self.activate(trial)
        try:
            yield
        finally:
            untraced.reset(token)

    def refusal(self, trial: Trial) -> str | None:
        """Why a call was refused. The evaluator's result is then ignored."""
        player = self._players.get(trial.id)
        return str(player.refusal) if player and player.refusal else None

    def start(self, trial: Trial, replayed: Cassette | None) -> Player:
        """Only a worker, which can't read the baseline, needs to call it."""
        return self._players.setdefault(trial.id, Player(replayed, offline=self._offline))

    def finish(self, trial: Trial) -> Cassette | None:
        player = self._players.pop(trial.id, None)
        return player.cassette() if player else None

    def _player(self, trial: Trial) -> Player:
        place = trial.example, trial.repetition, self._key
        return self._players.get(trial.id) or self.start(
            trial, self._baseline.cassette(*place) if self._baseline else None
        )


class RecordedVerdicts:
    """A judge cache that asks the baseline's cassette first, and notes what a grading used."""

    def __init__(self, cache: "VerdictCache") -> None:
        self._cache = cache

    def get(self, key: str) -> str | None:
        player = _current_player()
        verdict = player.baseline.verdicts.get(key) if player and player.baseline else None
        if verdict:  # a gate may grade the baseline's outputs again, and ask the same
            self._cache.put(key, verdict)
        if (verdict := verdict or self._cache.get(key)) and player:
            player.recorded.verdicts |= without_leaks({key: verdict})
        return verdict

    def put(self, key: str, verdict: str) -> None:
        self._cache.put(key, verdict)
        if player := _current_player():
            player.recorded.verdicts |= without_leaks({key: verdict})


def _current_player() -> Player | None:
    source = untraced.get()
    return player if source and isinstance(player := source(), Player) else None
