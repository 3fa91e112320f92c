"""The `trial` fixture."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from gradewell.analysis.measures import measure
from gradewell.engine.attempts import outputs_of
from gradewell.evaluators.arguments import TrialView
from gradewell.evaluators.evaluator import Evaluator, run_evaluator, wait_for_result
from gradewell.evaluators.grading import as_evaluators
from gradewell.pytest_plugin.graders import Use, use_of
from gradewell.pytest_plugin.judging import Judging
from gradewell.pytest_plugin.payload import PASS, TrialPayload
from gradewell.records.errors import BadInput, describe
from gradewell.records.example import Example
from gradewell.records.hiding import hidden_scores, hidden_trials
from gradewell.records.ids import new_id
from gradewell.records.score import Score
from gradewell.records.secrets import known_secrets
from gradewell.records.span import Span
from gradewell.records.trial import Status, Trial
from gradewell.records.values import Fields, as_fields
from gradewell.tracing.recording import Recording, position


class Scores(list[Score]):
    """Several scores, which pass an `assert` only if each that applies does."""

    def __bool__(self) -> bool:
        applied = [score for score in self if score.value is not None or score.error]
        return bool(applied) and all(applied)


class RunningTrial:
    """One test as a trial. What is logged is copied at once, and adds to what was logged before."""

    def __init__(
        self, example: Example, judging: Judging, tools: Callable[[], Fields | None]
    ) -> None:
        """`tools` gives the root span's note of the traced tools that the test can reach."""
        self._tools = tools
        self._example = example
        self._judging = judging
        self._logged: dict[str, Fields] = {}
        self._scores: dict[str, Score] = {}
        self._uses: dict[str, Use] = {}
        self._secrets: dict[str, str] = {}
        self._id = new_id()
        self._start = self._end = time.time()
        self._clock: float | None = None
        self._grading_seconds = 0.0
        self.recording = Recording(self._id, self._id)
        self.grading_error: str | None = None
        """Why the last `score` gave no verdict, if it gave none."""

    def log_inputs(self, inputs: object) -> None:
        """What the agent was given, in place of the test's parameters."""
        self._log("inputs", as_fields(inputs if isinstance(inputs, dict) else {"input": inputs}))

    def log_outputs(self, outputs: object) -> None:
        """What the agent returned: a dict, a graph's state, a message, or text."""
        self._log("outputs", outputs_of(outputs))

    def log_reference_outputs(self, reference_outputs: object) -> None:
        """What it should have returned."""
        self._log("reference_outputs", as_fields(reference_outputs))

    def score(self, evaluator: object) -> Any:
        """Apply an evaluator to what was logged and traced so far, and record its `Score`.

        It fails the test only if you `assert` it. An evaluator's error is raised.
        """
        __tracebackhide__ = True
        started, outside = time.perf_counter(), position.set(None)  # a judge is not the target
        try:
            scores = Scores(one for each in as_evaluators(evaluator) for one in self._grade(each))
        except Exception as error:
            self.grading_error = describe(error)
            raise
        finally:
            position.reset(outside)
            self._grading_seconds += time.perf_counter() - started
        self.grading_error = next((score.error for score in scores if score.error), None)
        return scores[0] if len(scores) == 1 else scores

    @property
    def has_answered(self) -> bool:
        return "outputs" in self._logged or bool(self._scores)

    @contextmanager
    def timed(self) -> Iterator[None]:
        self._start, self._clock, self._grading_seconds = time.time(), time.perf_counter(), 0.0
        try:
            yield
        finally:
            self._end, self._clock = self._now(), None
            self.recording.close(self._end)
            self._secrets = known_secrets()  # now, before a fixture takes its variables away

    def payload(self, conclude: Callable[[Trial], None]) -> TrialPayload:
        """The trial as it stands, with its outcome and without this process's credentials."""
        trial, known = self._snapshot(), self._secrets | known_secrets()
        trial.scores, trial.printed = dict(self._scores), self.recording.printed
        conclude(trial)
        trial.scores = {each.key: each for each in hidden_scores([*trial.scores.values()], known)}
        return TrialPayload(hidden_trials([trial], known)[0], self._uses)

    def __repr__(self) -> str:
        return "<trial>"

    def _log(self, part: str, fields: Fields) -> None:
        self._logged[part] = self._logged.get(part, {}) | fields

    def _now(self) -> float:
        return self._end if self._clock is None else self._start + time.perf_counter() - self._clock

    def _snapshot(self) -> Trial:
        given = self._example
        inputs = self._logged.get("inputs", given.inputs)
        references = self._logged.get("reference_outputs", given.outputs)
        example = replace(given, inputs=inputs, outputs=references)
        outputs = self._logged.get("outputs", {})
        name, end = example.metadata["test"], self._now()
        root = Span(self._id, self._id, None, name, "chain", self._start, end, inputs, outputs)
        root.thread_id, root.metadata = self._id, self._tools()
        spans = [root, *self.recording.spans]
        measures = measure(spans)
        measures.latency = max(0.0, end - self._start - self._grading_seconds)
        return Trial(self._id, example, 0, Status.DONE, outputs, measures, spans=spans)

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
        view, consultation = TrialView(self._snapshot()), judge.consult() if judge else None
        result = wait_for_result(run_evaluator(evaluator, view, consultation))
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
