"""The arguments that an evaluator can ask for by parameter name."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gradewell.records.errors import BadInput, NoVerdict, listed
from gradewell.records.example import Example
from gradewell.records.ids import new_id
from gradewell.records.media import opened_attachments
from gradewell.records.state import StateChange, StoredState
from gradewell.records.transcript import UNSEEN_CALLS, UNSEEN_SEARCHES, Transcript, Unseen
from gradewell.records.trial import Measures, Status, Trial
from gradewell.records.values import Fields, as_fields, copy_of
from gradewell.tracing.environment import current_environment

OF_ENVIRONMENT = ("environment", "state_change")
PARTS = (
    *("inputs", "outputs", "reference_outputs", "metadata", "run", "example", "transcript"),
    "attachments",
    *OF_ENVIRONMENT,
)


class NoReference(BaseException):
    """Raised when an evaluator reads the reference of a turn that has none.

    It is not an `Exception`, so that an evaluator which catches those can't turn it into a verdict.
    """


def wanted_by(
    function: Callable[..., Any], key: str, skip: str = "", parts: tuple[str, ...] = PARTS
) -> tuple[str, ...]:
    """The parts that a function asks for."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != skip]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    unknown = [p.name for p in named if p.name not in parts and p.default is p.empty]
    if unknown:
        raise BadInput(
            f"The evaluator `{key}` has the parameter `{unknown[0]}`, which names nothing that it "
            f"can ask for. Use any of {listed(parts)}."
        )
    wanted = [p.name for p in named if p.name in parts and not _is_a_setting(p)]
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        wanted += [part for part in parts[:3] if part not in wanted]
    return tuple(wanted)


def _is_a_setting(parameter: inspect.Parameter) -> bool:
    """`environment="staging"` is the evaluator's own option."""
    has_value = parameter.default is not parameter.empty and parameter.default is not None
    return has_value and parameter.name in OF_ENVIRONMENT


def guarded(transcript: Transcript) -> Transcript:
    """A copy that raises an error when an evaluator reads a part that was not traced."""
    if not transcript.observed:
        calls = Unseen(UNSEEN_CALLS)
        messages = [
            replace(each, tool_calls=calls)
            if each.role == "assistant" and not each.tool_calls
            else each
            for each in transcript.messages
        ]
        transcript = replace(transcript, tool_calls=calls, messages=messages)
    if not transcript.searches_observed:
        unseen = Unseen(UNSEEN_SEARCHES)
        transcript = replace(transcript, retrievals=unseen, context=transcript.context or unseen)
    return transcript


class TrialView:
    """Gives copies of a trial's parts, so that no evaluator changes what another sees."""

    __slots__ = ("_transcript", "trial")

    def __init__(self, trial: Trial, transcript: Transcript | None = None) -> None:
        self.trial = trial
        self._transcript = transcript

    @classmethod
    def of_parts(
        cls,
        inputs: object = None,
        outputs: object = None,
        reference_outputs: object = None,
        metadata: Fields | None = None,
        transcript: Transcript | None = None,
    ) -> "TrialView":
        def fields(value: object) -> Fields:
            return {} if value is None else as_fields(value)

        example = Example(fields(inputs), fields(reference_outputs), fields(metadata))
        trial = Trial(new_id(), example, 0, Status.DONE, fields(outputs), Measures())
        return cls(trial, transcript)

    def arguments(self, wanted: tuple[str, ...]) -> Fields:
        arguments = {}
        for part in wanted:
            arguments[part] = getattr(self, part)()
        if "transcript" in arguments:
            arguments["transcript"] = guarded(arguments["transcript"])
        return arguments

    def inputs(self) -> Any:
        return copy_of(self.trial.example.inputs)

    def outputs(self) -> Any:
        return copy_of(self.trial.outputs)

    def reference_outputs(self) -> Any:
        return copy_of(self.trial.example.outputs)

    def metadata(self) -> Any:
        return copy_of(self.trial.example.metadata)

    def example(self) -> Example:
        stored = self.trial.example
        parts = self.inputs(), self.reference_outputs(), self.metadata()
        return Example(*parts, stored.splits, stored.id, stored.revision, dict(stored.attachments))

    def attachments(self) -> Fields:
        return opened_attachments(self.trial.example.attachments)

    def run(self) -> object:
        from gradewell.evaluators.span_view import SpanView

        return SpanView.of_trial(self.trial)

    def state_change(self) -> StateChange:
        if (change := StateChange.in_spans(self.trial.spans)) is None:
            raise NoVerdict(
                "No change of state is stored with this trial. Run the target with --environment."
            )
        return change

    def environment(self) -> Any:
        """The environment itself until its teardown, and later its stored state."""
        if (live := current_environment.get()) is not None and live.is_open:
            return live.value
        if (change := self.state_change()).state is None:
            raise NoVerdict(
                change.unreadable
                or "The environment is gone, and its state was too large to store whole. Read "
                "`state_change`, or run the target again."
            )
        return StoredState.of(change.state)

    def transcript(self) -> Transcript:
        if self._transcript is None:
            from gradewell.wire.transcript import transcript_of

            trial = self.trial
            self._transcript = transcript_of(trial.inputs, trial.outputs, trial.spans)
        return self._transcript
