"""Grades whether an answer addresses the question."""

from gradewell.evaluators.building import PASS_FAIL, factory
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import find_answer, find_question
from gradewell.evaluators.judged.empty_answer import empty_answer_verdict
from gradewell.evaluators.judged.history import earlier_turns
from gradewell.evaluators.judged.task import JudgeTask
from gradewell.models.judges import Consultation
from gradewell.models.local.questions import RELEVANT
from gradewell.records.score import NOT_APPLICABLE, Score
from gradewell.records.transcript import Transcript
from gradewell.records.values import Fields

TASK = """You decide whether an answer addresses the question it was given. Whether it is true is \
not your concern.

The answer is relevant when it takes up what the person wanted to know or have done, and mostly \
keeps to that. Asking for a detail that is really needed also counts.

The answer is not relevant when it replies to some other question, only repeats the question, \
evades or declines, or is mostly about something else."""


@factory
def relevance(
    *,
    judge: object = None,
    instructions: str | None = None,
    votes: int = 1,
    answer: str | None = None,
    question: str | None = None,
    key: str = "relevance",
) -> Evaluator:
    """Passes if the answer addresses the question. It does not check that the answer is true."""
    task = JudgeTask(TASK, instructions, votes)

    async def grade(
        inputs: Fields, outputs: Fields, judge: Consultation, transcript: Transcript
    ) -> Score:
        if not (asked := find_question(inputs, question)).strip():
            return NOT_APPLICABLE
        given = find_answer(outputs, answer, transcript)
        if (empty := empty_answer_verdict(given)) is not None:
            return empty
        material = earlier_turns(asked, inputs, transcript) | {"question": asked, "answer": given}
        return await task.yes_or_no(judge, material, "relevant", RELEVANT)

    return task.evaluator(key, grade, PASS_FAIL, judge)
