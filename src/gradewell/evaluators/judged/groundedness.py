"""Grades whether an answer is supported by the retrieved text that the model saw."""

from typing import Any

from gradewell.evaluators.building import PASS_FAIL, factory
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import alternatives, at_path, find_answer, find_question, text_of
from gradewell.evaluators.judged.empty_answer import empty_answer_verdict
from gradewell.evaluators.judged.history import earlier_turns
from gradewell.evaluators.judged.rendering import numbered
from gradewell.evaluators.judged.task import JudgeTask
from gradewell.models.judges import Consultation
from gradewell.models.local.questions import GROUNDED
from gradewell.records import conventions
from gradewell.records.conventions import named
from gradewell.records.errors import NoVerdict
from gradewell.records.score import Score
from gradewell.records.transcript import Transcript, seen
from gradewell.records.values import Fields
from gradewell.wire.messages import messages_in

TASK = """You check whether an answer is backed by the passages that its writer was given.

Go through the factual claims of the answer. It is grounded when each one is stated in the \
passages or follows directly from them. Courtesies, restating the question, and saying that the \
passages lack the answer need no backing.

It is not grounded when any claim goes beyond the passages or conflicts with them, even a claim \
that you know to be true. Name such a claim in your reasoning."""

_TEXT_FIELDS = ("pagecontent", "text", "content")


@factory
def groundedness(
    *,
    judge: object = None,
    instructions: str | None = None,
    votes: int = 1,
    answer: str | None = None,
    context: str | None = None,
    question: str | None = None,
    key: str = "groundedness",
) -> Evaluator:
    """Passes if every claim in the answer is supported by the retrieved text that the model saw.

    The text comes from the trace, or from the field that `context` names.
    """
    task = JudgeTask(TASK, instructions, votes)

    async def grade(
        inputs: Fields,
        outputs: Fields,
        reference_outputs: Fields,
        metadata: Fields,
        run: Any,
        transcript: Transcript,
        judge: Consultation,
    ) -> Score:
        # An example's context is what should have been retrieved. Use it only if nothing ran.
        recorded = {} if seen(run.child_runs) else metadata | reference_outputs
        passages: list[str] | None
        if context is not None:
            fields = metadata | reference_outputs | inputs | outputs
            passages = _passages(at_path(fields, context, "context", "trial's fields"))
        elif seen(transcript.context) or seen(transcript.retrievals):
            passages = transcript.context
        else:
            passages = _in_fields(outputs, inputs, recorded)
        if passages is None and not (transcript.observed or transcript.searches_observed):
            raise NoVerdict(
                "What the agent retrieved was not seen. Trace it, return it as `context`, or name "
                "its field with context=."
            )
        asked, given = find_question(inputs, question), find_answer(outputs, answer, transcript)
        if (empty := empty_answer_verdict(given)) is not None:
            return empty
        # If the search is not traced, its text is still in the prompt.
        shown = _prompted(run, asked) if passages is None else passages
        if not shown:
            return Score(value=False, comment="No retrieved text reached the model.")
        material = earlier_turns(asked, inputs, transcript)
        material |= {"question": asked, **numbered("passage", shown), "answer": given}
        return await task.yes_or_no(
            judge, material, "grounded", GROUNDED, lambda it: it.support(given, shown, asked)
        )

    return task.evaluator(key, grade, PASS_FAIL, judge, embedded_serves=True)


def _prompted(run: Any, asked: str) -> list[str]:
    """The texts in the run's prompts, except the question."""
    told = messages_in(run.inputs) if run.run_type == "llm" else None
    texts = [each.text for each in told or () if each.role != "assistant"]
    texts += [text for child in seen(run.child_runs) for text in _prompted(child, asked)]
    return [text for text in dict.fromkeys(texts) if text.strip() not in ("", asked.strip())]


def _in_fields(*places: Fields) -> list[str] | None:
    for fields in places:
        for name in named(fields, conventions.CONTEXT):
            return _passages(fields[name])
    return None


def _passages(value: object) -> list[str]:
    return [_passage(item) for item in alternatives(value or None)]


def _passage(item: object) -> str:
    if isinstance(item, dict) and (fields := named(item, _TEXT_FIELDS)):
        return text_of(item[fields[0]])
    return text_of(item)
