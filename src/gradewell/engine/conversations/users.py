"""The simulated user: a function or an LLM that plays an example's `scenario`."""

import asyncio
import contextvars
import inspect
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from gradewell.analysis.measures import measure
from gradewell.engine.conversations.turns import scenario_of
from gradewell.engine.options import DEFAULT_TURNS, RunOptions, loaded_user
from gradewell.engine.perturbation import Perturber
from gradewell.engine.shared_loop import current_loop
from gradewell.engine.timing.clock import Clock
from gradewell.engine.trial_scope import TrialScope
from gradewell.integrations.replay.player import replayed_cost
from gradewell.integrations.target import is_async
from gradewell.models.judges import Judges
from gradewell.models.llm.backend import ClientRecording
from gradewell.records.errors import BadInput, GradewellError, describe
from gradewell.records.example import Example
from gradewell.records.ids import new_id
from gradewell.records.span import Span
from gradewell.records.trial import Measures
from gradewell.records.values import Fields, as_fields, copy_of, is_blank

USER = "simulated user"

_FORMS = "PROVIDER:MODEL, a chat model, or a function `(scenario, messages)`"
_LLM_SECONDS = 3600.0
"""The LLM client has its own timeouts, and may wait out a rate limit."""


class UserError(GradewellError):
    """The simulated user failed, which is never the target's failure."""


@dataclass(frozen=True, slots=True)
class SimulatedUser:
    start: Callable[[], Callable[[Any, list[Fields]], Any]]
    """Gives the function `(scenario, messages)` for one conversation."""
    timeout: float
    max_turns: int


@asynccontextmanager
async def opened_user(options: RunOptions) -> AsyncIterator[SimulatedUser | None]:
    max_turns = options.max_turns or DEFAULT_TURNS
    if options.user is None:
        yield None
    elif callable(given := loaded_user(options.user)) and not hasattr(given, "ainvoke"):
        try:
            inspect.signature(given).bind("scenario", "messages")
        except (TypeError, ValueError):
            raise BadInput(f"`user` is {_FORMS} that returns the next message.") from None
        yield SimulatedUser(lambda: given, options.timeout, max_turns)
    else:
        from gradewell.engine.conversations.llm_user import LlmUser

        judges = Judges(ceiling=options.max_concurrency)  # with no cache: each trial is a sample
        try:
            try:
                client = judges.client(given, role=USER)
            except BadInput as error:
                raise BadInput(f"`user` is {_FORMS}. It is opened like a judge: {error}") from error
            await asyncio.to_thread(client.prepare)
            yield SimulatedUser(partial(LlmUser, client), _LLM_SECONDS, max_turns)
        finally:
            await judges.aclose()


def require_scenario(examples: Iterable[Example]) -> None:
    if all(scenario_of(example) is None for example in examples):
        raise BadInput(
            "No example has a `scenario` for the simulated user to play. Add one to the inputs: "
            "who the user is, what they want, and what they know."
        )


class UserSession:
    """The simulated user in one trial. It has its own timeout, trace and spending."""

    def __init__(self, user: SimulatedUser, scenario: object, scope: TrialScope) -> None:
        self.max_turns, self._timeout = user.max_turns, user.timeout
        self._speak, self._scenario, self._scope = user.start(), scenario, scope
        self._recording = ClientRecording(identity := new_id(), identity)
        # Replay and the cost limit apply to its calls too. It has no tool result to perturb.
        self._recording.interceptors = [
            each for each in scope.recording.interceptors if not isinstance(each, Perturber)
        ]
        self.is_out_of_turns = False

    async def next_message(self, messages: list[Fields]) -> str | Fields | None:
        """None ends the conversation. Raises `UserError`."""
        loop, context = current_loop(), contextvars.copy_context()
        context.run(self._recording.activate)
        call = partial(self._speak, copy_of(self._scenario), copy_of(messages))

        async def work() -> object:
            given = call() if is_async(self._speak) else await loop.threads.call(call)
            return await given if inspect.isawaitable(given) else given

        try:
            with self._scope.clock.paused():
                given = await loop.run(work(), context, Clock(), self._timeout)
            if given is None and messages:
                return None
            if not isinstance(given, str | dict) or not given or is_blank(given):
                raise ValueError(f"It gave {given!r:.80} in place of a message.")
            return as_fields(given) if isinstance(given, dict) else given
        except (Exception, SystemExit) as error:
            said = describe(error)
            raise UserError(said if USER in said else f"The {USER} failed. {said}") from error
        finally:
            self._scope.recording.refused = self._scope.recording.refused or self._recording.refused

    def add_to(self, measures: Measures) -> None:
        """Note what the user has spent, apart from the target's measures."""
        recording, now = self._recording, time.time()
        recording.close(now)
        root = Span(recording.root_id, recording.root_id, None, USER, "chain", now, now)
        own = measure([root, *recording.spans])
        # An LLM that runs in this process makes no HTTP call for the recording to see.
        spending = getattr(self._speak, "spending", None)
        if not own.model_calls and (usage := getattr(spending, "usage", None)):
            own = Measures(None, None, usage.input_tokens, usage.output_tokens, cost=usage.cost)
            own.unpriced_calls = int(usage.cost is None)
        measures.user_input_tokens += own.input_tokens
        measures.user_output_tokens += own.output_tokens
        measures.user_cost += own.cost or 0.0
        measures.user_saved_cost += replayed_cost(recording.spans)
        measures.user_unpriced_calls += own.unpriced_calls
        measures.out_of_turns += self.is_out_of_turns
