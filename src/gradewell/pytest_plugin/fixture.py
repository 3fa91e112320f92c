"""The `trial` fixture."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any

from gradewell.engine.conversations.playing import play
from gradewell.engine.conversations.turns import scenario_of, without_scenario
from gradewell.engine.conversations.users import (
    USER,
    UserError,
    UserSession,
    opened_user,
    require_scenario,
)
from gradewell.engine.environments.trial import TrialEnvironment
from gradewell.engine.options import RunOptions
from gradewell.engine.shared_loop import shared_loop
from gradewell.engine.targets import LoadedTarget, as_target
from gradewell.engine.trial_scope import TrialScope
from gradewell.evaluators.arguments import TrialView
from gradewell.evaluators.evaluator import (
    Evaluator,
    EvaluatorResult,
    run_evaluator,
    wait_for_result,
)
from gradewell.evaluators.grading import as_evaluators
from gradewell.integrations.replay.grading import GradingPlayers
from gradewell.integrations.replay.player import Player
from gradewell.integrations.target import Conversation
from gradewell.models.bridge import wait_for
from gradewell.pytest_plugin.graders import Use, use_of
from gradewell.pytest_plugin.judging import Judging
from gradewell.pytest_plugin.payload import PASS, TrialPayload
from gradewell.records.cassette import TARGET, Cassette
from gradewell.records.conventions import SCENARIO, named
from gradewell.records.errors import BadInput, NoVerdict, describe
from gradewell.records.example import Example
from gradewell.records.hiding import hidden_scores, hidden_trials
from gradewell.records.score import Score
from gradewell.records.secrets import known_secrets
from gradewell.records.state import StateChange
from gradewell.records.trial import Trial
from gradewell.records.values import Fields, as_fields, copy_of
from gradewell.tracing.interceptors import CallRefused
from gradewell.tracing.recording import position


class Scores(list[Score]):
    """Several scores, which pass an `assert` only if each that applies does."""

    def __bool__(self) -> bool:
        applied = [score for score in self if score.value is not None or score.error]
        return bool(applied) and all(applied)


class RunningTrial:
    """One test as a trial. What is logged is copied at once, and adds to what was logged before."""

    def __init__(self, example: Example, judging: Judging, tools: Fields | None) -> None:
        """`tools` is the root span's note of the traced tools that the test can reach."""
        self.scope = TrialScope(example.metadata["test"], tools)
        baseline = judging.baseline.cassette(example, 0, TARGET) if judging.baseline else None
        self.player = Player(baseline, offline=judging.offline)
        self.scope.recording.interceptors.append(self.player)
        self._cassettes: dict[str, Cassette | None] = {}
        self.grading_error: str | None = None
        """Why the last `score` gave no verdict, if it gave none."""
        self.secrets: dict[str, str] | None = None
        """The credentials that the test's body could see, once it has run."""
        self.environment: TrialEnvironment | None = None
        self._change: StateChange | None = None
        self._example = example
        self._judging = judging
        self._logged: dict[str, Fields] = {}
        self._scores: dict[str, Score] = {}
        self._uses: dict[str, Use] = {}
        self._users: list[UserSession] = []

    def log_inputs(self, inputs: object) -> None:
        """What the agent was given, in place of the test's parameters."""
        self._log("inputs", as_fields(inputs if isinstance(inputs, dict) else {"input": inputs}))

    def log_outputs(self, outputs: object) -> None:
        """What the agent returned: a dict, a graph's state, a message, or text."""
        self._log("outputs", self.scope.outputs_of(outputs))

    def log_reference_outputs(self, reference_outputs: object) -> None:
        """What it should have returned."""
        self._log("reference_outputs", as_fields(reference_outputs))

    def converse(
        self, target: object, scenario: object, *, user: object, max_turns: int | None = None
    ) -> Fields:
        """Let a simulated user talk to the target, and log and return the conversation.

        `scenario` is what the user plays, or a dict of inputs that holds it. A fault of the user
        is raised, and leaves the trial missing.
        """
        __tracebackhide__ = True
        is_inputs = isinstance(scenario, dict) and named(scenario, SCENARIO)
        example = Example(as_fields(scenario if is_inputs else {"scenario": scenario}))
        require_scenario([example])
        self.log_inputs(example.inputs)
        options = RunOptions(user=user, max_turns=max_turns)
        try:
            self.log_outputs(wait_for(self._play(as_target(target), example, options)))
        except UserError as error:
            recording = self.scope.recording
            recording.refused = recording.refused or CallRefused(str(error), kind=USER)
            raise
        outputs: Fields = copy_of(self._logged["outputs"])
        return outputs

    async def _play(self, target: LoadedTarget, example: Example, options: RunOptions) -> object:
        async with AsyncExitStack() as stack:
            loop = stack.enter_context(shared_loop())
            user = await stack.enter_async_context(opened_user(options))
            assert user is not None
            await target.aopen()
            stack.push_async_callback(target.aclose)
            self._users.append(session := UserSession(user, scenario_of(example), self.scope))
            conversation = Conversation(self.scope.id, loop.threads.call, None)
            return await play(without_scenario(example), target, session, conversation, self.scope)

    def score(self, evaluator: object) -> Any:
        """Apply an evaluator to what was logged and traced so far, and record its `Score`.

        It fails the test only if you `assert` it. An evaluator's error is raised.
        """
        __tracebackhide__ = True
        outside = position.set(None)  # a judge is not the target
        try:
            with self.scope.clock.paused():
                scores = Scores(x for each in as_evaluators(evaluator) for x in self._grade(each))
        except Exception as error:
            self.grading_error = describe(error)
            raise
        finally:
            position.reset(outside)
        self.grading_error = next((score.error for score in scores if score.error), None)
        return scores[0] if len(scores) == 1 else scores

    @property
    def has_answered(self) -> bool:
        return "outputs" in self._logged or bool(self._scores)

    def example(self) -> Example:
        """The test's case, with what was logged in place of its parameters."""
        inputs = self._logged.get("inputs", self._example.inputs)
        references = self._logged.get("reference_outputs", self._example.outputs)
        return replace(self._example, inputs=inputs, outputs=references)

    async def note_state(self) -> None:
        if self.environment is not None:
            self._change = await self.environment.change(self.example())

    def payload(self, conclude: Callable[[Trial], None]) -> TrialPayload:
        """The trial as it stands, with its outcome and without this process's credentials."""
        trial, known = self._snapshot(), known_secrets() if self.secrets is None else self.secrets
        trial.scores = dict(self._scores)
        conclude(trial)
        trial.scores = {each.key: each for each in hidden_scores([*trial.scores.values()], known)}
        parts = self._cassettes | {TARGET: self.player.cassette(known)}
        cassettes = {part: each for part, each in parts.items() if each}
        return TrialPayload(hidden_trials([trial], known)[0], self._uses, cassettes)

    def __repr__(self) -> str:
        return "<trial>"

    def _log(self, part: str, fields: Fields) -> None:
        self._logged[part] = self._logged.get(part, {}) | fields

    def _snapshot(self) -> Trial:
        trial = self.scope.trial(self.example(), 0, self._logged.get("outputs", {}))
        if self._change is not None:
            trial.spans.append(self._change.as_span(trial.spans[0]))
        self.player.measure(trial)
        for user in self._users:
            user.add_to(trial.measures)
        return trial

    def _grade(self, evaluator: Evaluator) -> list[Score]:
        __tracebackhide__ = True
        self._require_free(evaluator.key)
        wanted = evaluator.wanted
        try:
            lacks_outputs = "outputs" in wanted and "outputs" not in self._logged
            if lacks_outputs and {"run", "transcript"}.isdisjoint(wanted):
                raise BadInput(f"`{evaluator.key}` has no outputs. Call trial.log_outputs first.")
            judge = self._judging.judge_for(evaluator)
            use = use_of(evaluator, judge)
        except Exception as error:
            self._scores[evaluator.key] = Score(evaluator.key, error=describe(error))
            raise
        if evaluator.reads_environment:
            wait_for(self.note_state())
        view, consultation = TrialView(self._snapshot()), judge.consult() if judge else None
        judging = self._judging
        players = GradingPlayers(evaluator.key, judging.baseline, offline=judging.offline)
        with players.playing(view.trial):
            result = wait_for_result(run_evaluator(evaluator, view, consultation))
        if refusal := players.refusal(view.trial):
            result = EvaluatorResult.of_error(evaluator.key, NoVerdict(refusal))
        self._cassettes[evaluator.key] = players.finish(view.trial)
        for score in result.scores:
            self._require_free(score.key)
            self._scores[score.key], self._uses[score.key] = score.copy(), use
        return result.scores_or_raise()

    def _require_free(self, key: str) -> None:
        __tracebackhide__ = True
        if key == PASS or key in self._scores:
            raise BadInput(
                f"This test already has a score with the key `{key}`. Rename one with `key=`: a "
                "built-in takes it as an option, and your own through gw.evaluator(function, key=)."
            )
