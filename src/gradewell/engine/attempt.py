"""Calls the target once on one example, in this process."""

import asyncio
import contextvars
import traceback
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from gradewell.engine.budget import Meter, open_budget
from gradewell.engine.conversations.playing import play
from gradewell.engine.conversations.turns import (
    TURNS,
    inputs_of,
    replies_of,
    scenario_of,
    without_scenario,
)
from gradewell.engine.conversations.users import USER, SimulatedUser, UserError, UserSession
from gradewell.engine.file_reads import FileVersions
from gradewell.engine.misnamed_fields import MisnamedField, misnamed_field, unfilled_state
from gradewell.engine.options import DEFAULT_TRACED_CALLS, RunOptions
from gradewell.engine.perturbation import Perturber
from gradewell.engine.prompt_use import PromptUse, UseFinder
from gradewell.engine.rate_limit_hook import Pacer
from gradewell.engine.shared_loop import TimedOut, shared_loop
from gradewell.engine.targets import LoadedTarget
from gradewell.engine.trial_scope import TrialScope, error_kind_of
from gradewell.integrations.instrument import instrumented
from gradewell.integrations.replay.player import Player
from gradewell.integrations.target import Conversation, Paused
from gradewell.integrations.traced_tools import traced_by
from gradewell.models.errors import classify
from gradewell.records.cassette import TARGET, Cassette
from gradewell.records.errors import BadInput, RateLimitedError, describe
from gradewell.records.example import Example
from gradewell.records.ids import new_id
from gradewell.records.score import Score
from gradewell.records.secrets import redact
from gradewell.records.span import Span
from gradewell.records.trial import Status, Trial
from gradewell.records.values import Fields, storable
from gradewell.tracing.interceptors import CallRefused
from gradewell.tracing.recording import TooManySteps
from gradewell.tracing.strays import strays

AttemptError = RateLimitedError | BadInput | MisnamedField

_FRAMES_KEPT = 12
_OUR_FOLDERS = tuple(str(Path(__file__).parents[1] / name) for name in ("engine", "integrations"))
_ERROR_KINDS = {
    TimedOut.__name__: "timeout",
    TooManySteps.__name__: "too many steps",
    UserError.__name__: USER,
    # The frameworks' own limits.
    "GraphRecursionError": "too many steps",
    "MaxTurnsExceeded": "too many steps",
    "UsageLimitExceeded": "too many steps",
    "LlmCallsLimitExceededError": "too many steps",
}


@dataclass(slots=True)
class Attempt:
    trial: Trial
    fault: AttemptError | None = None
    """The cause of its error, if that may affect other trials too."""
    refusals: Sequence[Span] = ()
    """A root span for each request that was refused and sent again."""
    files: FileVersions | None = None
    prompts: Sequence[PromptUse] = ()
    secrets: dict[str, str] | None = None
    """From a worker: its own credentials that the trial holds, for the store to hide."""
    scores: Sequence[list[Score]] = ()
    """From each evaluator that needed the trial's environment while it was open."""
    cassettes: dict[str, Cassette | None] = field(default_factory=dict)
    """What it recorded, by part."""


Replayed = dict[str, Cassette]
"""The baseline's cassettes that an attempt replays, by part. Empty with no baseline."""

AttemptFunction = Callable[[Example, int, Replayed], Awaitable[Attempt]]
"""Takes an example, the number of its repetition, and what to replay."""


@contextmanager
def attempting(
    target: LoadedTarget, options: RunOptions, user: SimulatedUser | None
) -> Iterator[AttemptFunction]:
    """Install the hooks that trials need in this process, and give the function that runs one."""
    files, tools = target.files, traced_by(target.called)
    options.prompts.add_imported(files.modules)
    prompt_finder = UseFinder(options.prompts)

    async def attempt(example: Example, repetition: int, replayed: Replayed) -> Attempt:
        scope = TrialScope(target.name, tools, options.max_steps or DEFAULT_TRACED_CALLS)
        recording, context = scope.recording, contextvars.copy_context()
        recording.pacer, recording.files, recording.target = pacer, files, target.loaded
        recording.task, recording.prompts = asyncio.current_task(), options.prompts
        player = Player(replayed.get(TARGET), offline=options.offline)
        recording.interceptors.append(player)
        meter = budget and Meter(budget, recording)
        context.run(recording.activate)
        conversation = Conversation(scope.id, loop.threads.call, options.max_steps)
        conversation.attachments = example.attachments
        if target.adapter.can_pause:
            conversation.replies = replies_of(example, target)
        perturber = options.perturb and Perturber(options, example, repetition, conversation)
        if perturber:
            recording.interceptors.append(perturber)
        shown, session = example, None
        if user is not None:
            shown, scenario = without_scenario(example), scenario_of(example)
            session = None if scenario is None else UserSession(user, scenario, scope)
        inputs = inputs_of(shown, target)
        if session is not None or TURNS in inputs:
            work = play(shown, target, session, conversation, scope)
        else:
            work = target.call(inputs, conversation)
        error = None
        try:
            with scope:
                result = await loop.run(work, context, scope.clock, options.timeout)
        except (Exception, SystemExit, TooManySteps, CallRefused, BaseExceptionGroup) as raised:
            error = raised
            outputs = scope.outputs_of(error.outputs) if isinstance(error, Paused) else None
        else:
            outputs = scope.outputs_of(result)

        player.check(recording)
        await strays.wait_until_known(recording, scope.clock.start, options.timeout)
        if recording.refused:  # the agent may have caught it, and answered without its model
            error, outputs = recording.refused, None
        trial = scope.trial(example, repetition, outputs, conversation.first_token)
        if session is not None:
            session.add_to(trial.measures)
        if perturber:
            perturber.note_in(trial.spans[0])
        made = Attempt(trial, None if error is None else _record(error, trial, inputs, target))
        made.prompts = prompt_finder.uses(trial.spans, recording.filled_prompts)
        player.measure(trial)
        player.recorded.timed_out = isinstance(error, TimedOut)
        made.cassettes[TARGET] = player.cassette()
        if meter:
            meter.settle(trial)
        if recording.refusals:
            made.refusals = [_refused(trial.spans[0], *each) for each in recording.refusals]
        if files.touched:
            made.files = files.new_versions()
        return made

    limit = open_budget(options.max_cost, options.budget_file, options.max_unpriced_calls)
    with instrumented(), shared_loop() as loop, Pacer() as pacer, limit as budget:
        yield attempt


def _refused(root: Span, moment: float, message: str) -> Span:
    identity = new_id()
    span = Span(identity, identity, None, root.name, "chain", moment, moment, root.inputs)
    span.error = message
    return span


def note_traceback(root: Span, error: BaseException) -> None:
    frames = traceback.extract_tb(error.__traceback__, -_FRAMES_KEPT)
    if users_frames := [frame for frame in frames if not frame.filename.startswith(_OUR_FOLDERS)]:
        text = redact(storable("".join(traceback.format_list(users_frames))))
        root.metadata = (root.metadata or {}) | {"traceback": text}


def _record(
    error: BaseException, trial: Trial, inputs: Fields, target: LoadedTarget
) -> AttemptError | None:
    """Put the error on the trial, and return its cause if that may affect other trials."""
    root, kind = trial.spans[0], type(error).__name__
    trial.error = root.error = describe(error)
    if isinstance(error, CallRefused):
        trial.status, trial.error_kind = Status.MISSING, error.kind
        trial.error = root.error = redact(storable(str(error)))
        return None
    if isinstance(error, Paused):
        trial.status = Status.PAUSED
        return None
    trial.status, trial.error_kind = Status.FAILED, _ERROR_KINDS.get(kind, kind)
    if isinstance(error, UserError):
        trial.status, error = Status.MISSING, error.__cause__ or error
    note_traceback(root, error)
    if (fault := classify(error)) is not None:
        trial.status, trial.error_kind = Status.MISSING, error_kind_of(fault)
        return fault
    if trial.status is Status.MISSING:
        return None
    state_fields = target.adapter.state_fields
    return misnamed_field(error, {"inputs": inputs}) or unfilled_state(error, inputs, state_fields)
