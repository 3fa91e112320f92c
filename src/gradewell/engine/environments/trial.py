"""The environment of one trial, and how its state changes."""

from typing import Any

from gradewell.engine.environments.expected import expected_outcome
from gradewell.engine.environments.lifetime import Environment, EnvironmentFailed, Environments
from gradewell.engine.environments.snapshot import UnreadableState
from gradewell.evaluators.deterministic.expected_state import BadReference, Outcome
from gradewell.records.example import Example
from gradewell.records.state import StateChange, differing_parts, reference_hash
from gradewell.records.values import quick_json

LARGEST_WHOLE_STATE = 50_000
"""In bytes of JSON. If the state is larger, only its change is stored."""


class TrialEnvironment:
    """Its methods raise `EnvironmentFailed`. After `open` has returned, call `own.close`."""

    own: Environment

    def __init__(self, environments: Environments) -> None:
        self._environments = environments
        self._start: Any = None
        self._last: Any = None
        self._turn, self._changing_turns = 1, set[int]()
        self._outcome: Outcome | None = None
        self._reference = ""
        self._fault: EnvironmentFailed | None = None
        self._unreadable: str | None = None
        self._expected_error: str | None = None

    async def open(self, example: Example) -> None:
        # First, so that a factory which resets one database never serves two at once.
        await self._expect(example)
        self.own = await self._environments.open(example)
        try:
            self._start = self._last = await self._read()
            if self._outcome is not None and self._unreadable is None:
                self._outcome(self._start)  # it refuses one that is not fresh
        except BaseException:
            await self.own.close()
            raise

    async def next_turn(self) -> None:
        """It runs within the target's call, so a fault is kept for `change` to raise."""
        try:
            await self._note_change()
        except EnvironmentFailed as error:
            self._fault = error
        self._turn += 1

    async def change(self, example: Example) -> StateChange:
        """The change so far. A test may have logged another reference since `open`."""
        if self._fault is not None:
            raise self._fault
        await self._note_change()
        await self._expect(example)
        made = StateChange(unreadable=self._unreadable, reference=self._reference)
        if self._unreadable is None:
            states = [self._start, self._last]
            if self._outcome is None:
                made.before, made.after = differing_parts(states)
            else:
                states.append(self._outcome(self._start))
                made.before, made.after, made.expected = differing_parts(states)
            made.turns, made.expected_error = sorted(self._changing_turns), self._expected_error
            if len(quick_json(self._last)) <= LARGEST_WHOLE_STATE:
                made.state = self._last
        return made

    async def _expect(self, example: Example) -> None:
        if (reference := reference_hash(example.outputs)) != self._reference:
            self._outcome = self._expected_error = None
            try:
                self._outcome = await expected_outcome(self._environments, example)
            except BadReference as error:
                self._expected_error = str(error)
            self._reference = reference

    async def _note_change(self) -> None:
        if (state := await self._read()) != self._last:
            self._last = state
            self._changing_turns.add(self._turn)
            if self.own.is_shared and self._unreadable is None:
                raise EnvironmentFailed(
                    "The environment gave one object to several trials, and its state changed. "
                    "Make a new one on each call, as with copy.deepcopy."
                )

    async def _read(self) -> Any:
        """An unreadable state is not an error: an environment may only mock a service."""
        try:
            return None if self._unreadable else await self.own.state()
        except UnreadableState as error:
            self._unreadable = str(error)
            return None
