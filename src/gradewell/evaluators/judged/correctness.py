"""Grades whether an answer agrees with the reference."""

from gradewell.evaluators.building import PASS_FAIL, factory
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import find_answer, find_question, find_references
from gradewell.evaluators.judged.empty_answer import empty_answer_verdict
from gradewell.evaluators.judged.history import earlier_turns
from gradewell.evaluators.judged.rendering import numbered
from gradewell.evaluators.judged.task import JudgeTask
from gradewell.models.judges import Consultation
from gradewell.models.local.questions import CORRECT
from gradewell.records.score import NOT_APPLICABLE, Score
from gradewell.records.transcript import Transcript
from gradewell.records.values import Fields

TASK = """You grade an answer to a question against a reference answer that is known to be right.

The answer is correct when both of these hold:
- It gives what the reference gives in reply to the question, with the same numbers, units, names \
and conditions. Other words, another format or another language make no difference.
- Nothing in it contradicts the reference.

Extra detail is fine. Where there are several references, being true to any one is enough. Trust \
the reference over your own knowledge.

The answer is not correct when it leaves out something essential, lists guesses without choosing, \
declines although the reference answers, or only talks about how it should be graded."""


@factory
def correctness(
    *,
    judge: object = None,
    instructions: str | None = None,
    votes: int = 1,
    answer: str | None = None,
    reference: str | None = None,
    question: str | None = None,
    key: str = "correctness",
) -> Evaluator:
    """Passes if the answer says what a reference says, and contradicts nothing in it.

    Extra detail is allowed. With several references, matching one is enough.
    """
    task = JudgeTask(TASK, instructions, votes)

    async def grade(
        inputs: Fields,
        outputs: Fields,
        reference_outputs: Fields,
        judge: Consultation,
        transcript: Transcript,
    ) -> Score:
        if not (references := find_references(reference_outputs, reference)):
            return NOT_APPLICABLE
        asked, given = find_question(inputs, question), find_answer(outputs, answer, transcript)
        if (empty := empty_answer_verdict(given, references)) is not None:
            return empty
        judge.needs_only([given, *references])  # the reference says what the question's files show
        material = earlier_turns(asked, inputs, transcript)
        material |= {"question": asked, **numbered("reference", references), "answer": given}
        return await task.yes_or_no(
            judge, material, "correct", CORRECT, lambda it: it.correctness(asked, given, references)
        )

    return task.evaluator(key, grade, PASS_FAIL, judge, embedded_serves=True)
