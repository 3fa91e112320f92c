"""Finds where two runs of one example parted: the first step at which their transcripts differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal

from markupsafe import Markup

from gradewell.analysis.prompts.changes import diff_of
from gradewell.integrations.replay.diff import divergence_from
from gradewell.records.transcript import ToolCall
from gradewell.records.trial import Trial
from gradewell.reports.html.conversation import MOST_TURNS, conversation_of
from gradewell.reports.html.text import in_full, one_side
from gradewell.reports.wording import in_words
from gradewell.wire.media import named_files
from gradewell.wire.shapes import decoded
from gradewell.wire.transcript import transcript_of


@dataclass(frozen=True, slots=True)
class Step:
    """A message, a tool call, or what the tool gave back. Equal steps have equal content."""

    kind: Literal["user", "assistant", "call", "requested", "result", "error"]
    tool: str
    texts: dict[str, str]
    """A call's arguments. Any other step has one text, with no name."""
    anchor: str = field(compare=False)
    """What follows a trace's URL to point at it."""

    @property
    def is_call(self) -> bool:
        return self.kind in ("call", "requested")


@dataclass(frozen=True, slots=True)
class Fork:
    number: int
    """From 1. The steps before it are the same."""
    before: Step | None
    after: Step | None
    """None if that run had ended."""

    @property
    def is_volatile(self) -> bool:
        """Whether a tool's results first differ in what looks like a time or a random id."""
        old, new = self._comparable()
        if not (old and new and old.kind == "result"):
            return False
        return divergence_from(old.texts, new.texts, self.number).is_volatile

    def html(self, step: Step, name: str) -> Markup:
        """A text of one of the two steps, with the words that the other lacks marked."""
        old, new = self._comparable()
        if not (old and new):
            return in_full(step.texts[name])
        texts = old.texts.get(name, ""), new.texts.get(name, "")
        return one_side(*texts, "del" if step is old else "ins")

    def _comparable(self) -> tuple[Step, Step] | tuple[None, None]:
        old, new = self.before, self.after
        is_alike = old and new and (old.kind, old.tool) == (new.kind, new.tool)
        return (old, new) if old and new and is_alike else (None, None)


@dataclass(frozen=True, slots=True)
class Run:
    steps: list[Step]
    prompt: str
    observed: bool
    """Whether its tool calls could be seen."""

    @property
    def calls(self) -> list[Step]:
        return [step for step in self.steps if step.is_call]


@dataclass(frozen=True, slots=True)
class Parting:
    baseline: Run
    candidate: Run
    first: Fork | None
    first_call: Fork | None
    """The first tool call that differs, if `first` is only a message or a result."""
    prompt_diff: str


def partings(trials: Sequence[Trial | None]) -> list[Parting | None]:
    """One for each trial after the first, which is the baseline. They need their whole traces."""
    baseline, *others = (trial and _run(trial) for trial in trials)
    return [_parting(baseline, other) if baseline and other else None for other in others]


def _parting(old: Run, new: Run) -> Parting:
    first, first_call = _fork(old.steps, new.steps), None
    if first and not any(step and step.is_call for step in (first.before, first.after)):
        first_call = _fork(old.calls, new.calls) if old.observed and new.observed else None
    # A changed prompt is often the cause, but as a step it would hide where behaviour changed.
    differs = old.prompt and new.prompt and old.prompt != new.prompt
    return Parting(old, new, first, first_call, diff_of(old.prompt, new.prompt) if differs else "")


def _fork(old: list[Step], new: list[Step]) -> Fork | None:
    pairs = enumerate(zip_longest(old, new), 1)
    return next((Fork(number, *pair) for number, pair in pairs if pair[0] != pair[1]), None)


def _run(trial: Trial) -> Run:
    transcript = transcript_of(trial.inputs, trial.outputs, trial.spans)
    turns = conversation_of(transcript, {}, "", whole=True).turns
    view, steps = "?view=whole" * (len(turns) > MOST_TURNS), list[Step]()
    for number, turn in enumerate(turns, 1):
        anchor = f"{view}#turn-{number}"
        if turn.said.text and turn.role != "system":
            kind: Literal["user", "assistant", "result"] = (
                "user" if turn.role == "user" else "result" if turn.role == "tool" else "assistant"
            )
            steps.append(Step(kind, "", {"": _text(turn.said.text)}, anchor))
        steps += _of_calls([each.call for each in turn.calls], anchor)
    prompt = "\n\n".join(turn.said.text for turn in turns if turn.role == "system")
    return Run(steps, prompt, transcript.observed)


def _of_calls(calls: list[ToolCall], anchor: str) -> Iterator[Step]:
    """Calls that were made together have no order, so they are sorted."""
    texts = [{name: _text(value) for name, value in each.arguments.items()} for each in calls]
    ordered = sorted(
        zip(calls, texts, strict=True), key=lambda x: (x[0].step, x[0].name, sorted(x[1].items()))
    )
    for call, arguments in ordered:
        yield Step("call" if call.ran else "requested", call.name, arguments, anchor)
    for call, _ in ordered:
        if (result := call.error or call.result) is not None:
            yield Step("error" if call.error else "result", call.name, {"": _text(result)}, anchor)


def _text(value: object) -> str:
    """JSON is compared by its value, so its spacing is no difference."""
    return named_files(in_words(decoded(value)))
