"""Makes each attempt inside a fresh environment, if the run has one."""

import copy
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from gradewell.engine.attempt import Attempt, AttemptFunction, Replayed, attempting, note_traceback
from gradewell.engine.conversations.scoring import score_conversation
from gradewell.engine.conversations.turns import played_turns
from gradewell.engine.conversations.users import opened_user
from gradewell.engine.environments.lifetime import EnvironmentFailed, Environments
from gradewell.engine.environments.trial import TrialEnvironment
from gradewell.engine.options import RunOptions
from gradewell.engine.scorer import Scorer
from gradewell.engine.targets import LoadedTarget
from gradewell.engine.timing.clock import current_clock
from gradewell.engine.trial_scope import TrialScope
from gradewell.evaluators.arguments import TrialView
from gradewell.evaluators.grading import BoundEvaluator
from gradewell.integrations.target import Conversation
from gradewell.records.errors import describe
from gradewell.records.example import Example
from gradewell.records.score import Score
from gradewell.records.trial import Status
from gradewell.records.values import Fields

_current: ContextVar[TrialEnvironment] = ContextVar("trial_environment")


@asynccontextmanager
async def open_attempts(
    target: LoadedTarget, options: RunOptions, live: Sequence[BoundEvaluator] = ()
) -> AsyncIterator[AttemptFunction]:
    """Like `attempting`. The `live` evaluators grade each trial before its teardown."""
    called = target if options.environment is None else _counting_turns(target)
    async with AsyncExitStack() as stack:
        user = await stack.enter_async_context(opened_user(options))
        attempt = stack.enter_context(attempting(called, options, user))
        if options.environment is None:
            yield attempt
            return
        scorers = [Scorer(each, options, lambda part, name: True) for each in live]
        async with Environments(options.environment, options.timeout) as environments:
            yield _InEnvironments(attempt, target.name, environments, scorers).attempt


@dataclass
class _InEnvironments:
    inner: AttemptFunction
    target_name: str
    environments: Environments
    scorers: list[Scorer]

    async def attempt(self, example: Example, repetition: int, replayed: Replayed) -> Attempt:
        environment = TrialEnvironment(self.environments)
        made: Attempt | None = None
        _current.set(environment)
        try:
            await environment.open(example)
            try:
                with environment.own.current():
                    made = await self.inner(example, repetition, replayed)
                    change = await environment.change(example)
                    made.trial.spans.append(change.as_span(made.trial.spans[0]))
                    if made.trial.status is Status.DONE:
                        made.scores = [await _score(each, made, replayed) for each in self.scorers]
            finally:
                await environment.own.close()
        except EnvironmentFailed as error:
            if made is None:
                made = Attempt(TrialScope(self.target_name, None).trial(example, repetition, None))
                made.trial.measures.latency = None
            _record_fault(error, made)
        return made


def _counting_turns(target: LoadedTarget) -> LoadedTarget:
    """The same target, with the state read between its turns to learn which turn changed it."""

    async def call(inputs: Fields, conversation: Conversation) -> Any:
        if len(conversation.history or ()) > 1 and (clock := current_clock.get()):
            with clock.paused():
                await _current.get().next_turn()
        return await target.call(inputs, conversation)

    counting = copy.copy(target)
    counting.call = call
    return counting


async def _score(scorer: Scorer, made: Attempt, replayed: Replayed) -> list[Score]:
    trial, key = made.trial, scorer.evaluator.key
    scorer.players.start(trial, replayed.get(key))
    if turns := played_turns(trial):
        scores = await score_conversation(scorer, trial, turns)
    else:
        [scores] = await scorer.score([TrialView(trial)])
    made.cassettes[key] = scorer.players.finish(trial)
    return scores


def _record_fault(error: EnvironmentFailed, made: Attempt) -> None:
    trial, root = made.trial, made.trial.spans[0]
    if trial.status is not Status.DONE:  # the trial's own error may have caused this one
        root.metadata = (root.metadata or {}) | {"environment_error": describe(error)}
        return
    trial.status, trial.error_kind, made.scores = Status.MISSING, "environment", ()
    trial.error = root.error = describe(error)
    trial.outputs = None
    note_traceback(root, error.__cause__ or error)
