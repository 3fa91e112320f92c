"""Reads a stored trial for a diagnosis: as fields for the patterns, or as text for an LLM."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

from gradewell.analysis.diagnosis.actions import ActionEvidence
from gradewell.analysis.diagnosis.patterns import TrialEvidence
from gradewell.engine.conversations.turns import played_turns
from gradewell.engine.targets.history import question_in
from gradewell.evaluators.arguments import TrialView
from gradewell.evaluators.deterministic.calls.expected import Expectation, read_calls
from gradewell.evaluators.deterministic.retrieval import retrieval
from gradewell.evaluators.evaluator import Evaluator, run_evaluator, wait_for_result
from gradewell.evaluators.fields import find_answer, find_question
from gradewell.evaluators.judged.rendering import render_transcript
from gradewell.records import conventions
from gradewell.records.errors import BadInput
from gradewell.records.secrets import redact
from gradewell.records.state import StateChange
from gradewell.records.state_differences import listed_differences
from gradewell.records.transcript import Transcript
from gradewell.records.trial import Status, Trial
from gradewell.records.values import is_blank
from gradewell.reports.verdicts import reason
from gradewell.reports.wording import gist
from gradewell.wire.transcript import transcript_of


def evidence_of(trial: Trial) -> TrialEvidence:
    """Read the trial's question, answer and expectations. An ambiguous field stays unknown."""
    transcript = transcript_of(trial.inputs, trial.outputs, trial.spans)
    question, answer, rank, tools = "", None, None, None
    with suppress(BadInput):
        question = find_question(trial.inputs, None)
    with suppress(BadInput):
        answer = find_answer(trial.outputs or {}, None)
    with suppress(BadInput):
        rank = _source_rank(trial, transcript)
    with suppress(BadInput):
        tools = _expected_tools(trial) if transcript.observed else None
    if not trial.outputs and trial.spans and trial.spans[0].outputs is None:
        answer = None  # a test that logged no outputs
    return TrialEvidence(trial, transcript, question, answer, rank, tools)


def actions_of(trial: Trial, transcript: Transcript) -> ActionEvidence:
    """Read what the trial did to its environment, and what it should have done."""
    turns, expected = [], None
    with suppress(BadInput):
        turns = [question_in(turn.inputs) for turn in played_turns(trial)]
    with suppress(BadInput):
        names = conventions.EXPECTED_ACTIONS + conventions.EXPECTED_TOOL_CALLS
        expected = _expected_calls(trial, names)
    change, found = StateChange.in_spans(trial.spans), None
    if change is not None and change.expected is not None:
        # A score's own list has left out the ignored fields.
        found = [each for score in trial.scores.values() for each in listed_differences(score)]
    return ActionEvidence(transcript, turns, change, found, expected, trial.status is Status.DONE)


def account_of(trial: Trial, most: int) -> str:
    """Describe a trial for an LLM, in about `most` characters."""
    transcript = transcript_of(trial.inputs, trial.outputs, trial.spans)
    parts = {
        "error": trial.error or "",
        "reference": gist(trial.reference_outputs),
        **{f"score {key}": reason(score) for key, score in trial.scores.items()},
    }
    notes = [
        f"[{name}]\n  {_shortened(' '.join(text.split()), most // 5)}"
        for name, text in parts.items()
        if text
    ]
    steps = render_transcript(transcript, trial.outputs or {})
    if len(steps) > most:
        steps = "\n".join(_shortened(line, most // 5) for line in steps.splitlines())
    return redact("\n".join([_shortened(steps, most), *notes]))


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} […] {text[-most // 2 :]}"


@cache
def _retrieval() -> Evaluator:
    return retrieval()


def _source_rank(trial: Trial, transcript: Transcript) -> int | None:
    view = TrialView(replace(trial, outputs=trial.outputs or {}), transcript)
    [score] = wait_for_result(run_evaluator(_retrieval(), view)).scores
    return None if score.value is None else (score.details or {})["rank"] or 0


def _expected_tools(trial: Trial) -> list[str] | None:
    calls = _expected_calls(trial, conventions.EXPECTED_TOOL_CALLS)
    return None if calls is None else [call.name for call in calls]


def _expected_calls(trial: Trial, names: tuple[str, ...]) -> list[Expectation] | None:
    fields = conventions.named(trial.reference_outputs, names)
    expected = trial.reference_outputs[fields[0]] if fields else None
    return None if is_blank(expected) else read_calls(expected)
