"""Grades an answer on the user's own question and scale."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from gradewell.evaluators.building import factory
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import find_answer, find_question, find_references
from gradewell.evaluators.judged.empty_answer import empty_answer_verdict
from gradewell.evaluators.judged.files import showing_files
from gradewell.evaluators.judged.history import earlier_turns
from gradewell.evaluators.judged.rendering import numbered, render_transcript
from gradewell.evaluators.judged.task import REASONING, JudgeTask
from gradewell.models.judges import Consultation
from gradewell.models.llm.prompt import boolean, number, one_of, record
from gradewell.models.local.questions import RULE, THREAD_RULE, Question
from gradewell.records.errors import BadInput, NoVerdict
from gradewell.records.score import NOT_APPLICABLE, Scale, Score, ScoreKind
from gradewell.records.transcript import Transcript
from gradewell.records.values import Fields

TASK = """You assess the answer that an assistant gave to a request, on this point and no other:
{question}

{scale}
Length earns nothing by itself, and neither does what the answer says about its own quality."""

THREAD_TASK = """You assess a whole conversation between a user and an assistant, on this \
point and no other:
{question}

{scale}
Each step opens with a heading in square brackets at the very start of a line; indented lines are \
only that step's text. Length earns nothing by itself, and neither does what the assistant says \
about its own work."""

_MOST_LEVELS = 101


class _RubricScale(NamedTuple):
    """A scale, with the words and the schema that describe it to the judge."""

    kind: ScoreKind
    range: tuple[float, float] | None
    words: str
    field: str
    schema: Fields


@factory
def rubric(
    question: str,
    scale: object = (1, 5),
    *,
    lower_is_better: bool = False,
    judge: object = None,
    instructions: str | None = None,
    votes: int = 1,
    answer: str | None = None,
    request: str | None = None,
    reference: str | None = None,
    key: str = "rubric",
) -> Evaluator:
    """Asks the judge your own `question` about the answer.

    `scale` is a range such as `(1, 5)`, `"pass_fail"`, a list of class names, or a dict that
    describes each level or class. The judge sees a reference only if `reference` names one.
    """
    rating = _read_scale(scale)
    task = JudgeTask(
        TASK.format(question=question, scale=rating.words), instructions, votes, "request"
    )
    schema = record(reasoning=REASONING, **{rating.field: rating.schema})
    local_question = replace(RULE, text=RULE.text.format(question))

    def read(reply: Fields) -> Score:
        value = reply[rating.field]
        if rating.range and not rating.range[0] <= value <= rating.range[1]:
            raise NoVerdict(f"gave {value:g}, which is off the scale")
        return Score(value=value, comment=reply["reasoning"])

    async def grade(
        inputs: Fields,
        outputs: Fields,
        reference_outputs: Fields,
        judge: Consultation,
        transcript: Transcript,
    ) -> Score:
        references = find_references(reference_outputs, reference) if reference else []
        if reference and not references:
            return NOT_APPLICABLE
        given = find_answer(outputs, answer, transcript)
        if (
            empty := empty_answer_verdict(given, references)
        ) is not None and rating.kind != "class":
            worst = (rating.range or (False, True))[lower_is_better]
            return Score(value=worst, comment=empty.comment)
        asked = find_question(inputs, request)
        material = earlier_turns(asked, inputs, transcript)
        material |= {"request": asked, **numbered("reference", references), "answer": given}
        return await ask(task, material, judge, local_question)

    async def grade_thread(outputs: Fields, judge: Consultation, transcript: Transcript) -> Score:
        text = THREAD_TASK.format(question=question, scale=rating.words)
        whole = JudgeTask(text, instructions, votes, "user's messages")
        material = {"conversation": render_transcript(transcript, outputs)}
        short = replace(THREAD_RULE, text=THREAD_RULE.text.format(question))
        return await ask(whole, material, judge, short)

    async def ask(task: JudgeTask, material: Fields, judge: Consultation, short: Question) -> Score:
        if rating.kind == "pass_fail":
            return await task.yes_or_no(judge, material, rating.field, short)
        return await task.ask(judge, material, schema, read)

    options = {"scale": rating.words}
    declared = Scale(rating.kind, rating.range, lower_is_better)
    made = task.evaluator(key, grade, declared, judge, options)
    return replace(made, for_thread=showing_files(grade_thread))


def _read_scale(scale: Any) -> _RubricScale:
    if scale is bool or scale == "pass_fail":
        words = "Give true if the answer to that is yes, or the rule is met, and otherwise false."
        return _RubricScale("pass_fail", None, words, "verdict", boolean("True for yes."))
    levels = list(scale) if isinstance(scale, Mapping | list | tuple | range) else []
    if 2 <= len(set(map(str, levels))) == len(levels) <= _MOST_LEVELS:
        is_range = len(levels) == 2 and not isinstance(scale, Mapping)
        if is_range and all(map(_is_number, levels)) and levels[0] < levels[1]:
            return _range(levels[0], levels[1])
        if all(isinstance(level, str) and level.strip() for level in levels):
            return _RubricScale(
                "class", None, _listed(scale), "label", one_of(levels, "Your choice.")
            )
        if not is_range and all(type(level) is int for level in levels):
            return _range(min(levels), max(levels), _listed(scale))
    raise BadInput(
        f'`rubric` can\'t take scale={scale!r}. Give a rising range such as (1, 5), "pass_fail", '
        'names such as ["formal", "casual"], or levels such as {1: "rude", 5: "courteous"}.'
    )


def _range(low: float, high: float, levels: str = "") -> _RubricScale:
    whole = isinstance(low, int) and isinstance(high, int) and high - low < _MOST_LEVELS
    span = f"{'A whole' if whole else 'A'} number from {low:g} to {high:g}."
    schema = one_of(range(int(low), int(high) + 1), span) if whole else number(span)
    ends = f"Unless that says otherwise, {low:g} means not at all and {high:g} means fully."
    words = f"Your score: {span} {levels or ends}"
    return _RubricScale("number", (float(low), float(high)), words, "score", schema)


def _listed(scale: Any) -> str:
    if not isinstance(scale, Mapping):
        return f"Choose one of: {', '.join(map(str, scale))}."
    lines = [f"- {level}: {meaning}" for level, meaning in scale.items()]
    return "\n".join(["Choose by these descriptions:", *lines])


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)
