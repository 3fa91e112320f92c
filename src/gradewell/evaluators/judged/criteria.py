"""Grades a transcript against criteria, each with its own verdict and evidence."""

import math
from functools import partial

from gradewell.evaluators.building import PASS_FAIL, factory
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import at_path
from gradewell.evaluators.judged.bullets import bullets_in
from gradewell.evaluators.judged.history import turn_number
from gradewell.evaluators.judged.rendering import render_transcript
from gradewell.evaluators.judged.task import REASONING, JudgeTask, with_judge
from gradewell.evaluators.quotations import OMISSION, find_quotation
from gradewell.models.judges import Consultation
from gradewell.models.llm.prompt import boolean, one_of, record, string
from gradewell.models.local.judge import LocalJudge, assessment
from gradewell.models.local.questions import ABOUT_TOOLS, MET
from gradewell.records import conventions
from gradewell.records.conventions import named, normalise
from gradewell.records.errors import BadInput, NoVerdict
from gradewell.records.score import NOT_APPLICABLE, Score
from gradewell.records.transcript import UNSEEN_CALLS, Transcript
from gradewell.records.values import Fields

MAX_CRITERIA = 50

TASK = """You check what an assistant did against numbered criteria. The transcript shows what it \
was asked, what it said, and its tool calls with their arguments and results. Each step opens with \
a heading in square brackets at the very start of a line; indented lines are only that step's text.

Rule on every criterion by itself. One is met only if the transcript shows all that it asks for. \
Saying that something was done is not doing it, and a tool call that never ran did nothing.

Back each ruling with one short quotation, copied from the transcript letter for letter. The one \
exception is a ruling that rests on something being absent: then say so, and leave the quotation \
empty."""

_RULING = record(
    reasoning=REASONING,
    quotation=string("Words copied exactly from the transcript, or empty for an absence."),
    met=boolean("Whether the criterion is met."),
    rests_on_absence=boolean("Whether the ruling rests on something not being in the transcript."),
)
_UNSEEN = "tool calls"
_RULING_WITHOUT_TOOLS = record(
    about=one_of(
        ["words", _UNSEEN],
        "What the criterion is about: the assistant's words, or what it did or did not do with "
        "tools. Its tool calls were not recorded, so the transcript can't show those.",
    ),
    **_RULING["properties"],
)
_CERTAIN = assessment(math.inf)
_NO_QUOTATION = ("", "na", "none", "null", "없음", "无")


@factory
def criteria(
    criteria: str | list[str] | None = None,
    *,
    judge: object = None,
    instructions: str | None = None,
    votes: int = 1,
    reference: str | None = None,
    key: str = "criteria",
) -> Evaluator:
    """Passes when the transcript meets every criterion.

    They are the ones given here, or by default the bullets in the example's `response_criteria`.
    """
    task = JudgeTask(TASK, instructions, votes, "user's request")
    fixed = _checked(bullets_in(criteria))
    if criteria is not None and (reference is not None or not fixed):
        raise BadInput("Give `criteria` either some criteria, or reference= to name their field.")

    async def grade(
        outputs: Fields,
        reference_outputs: Fields,
        metadata: Fields,
        transcript: Transcript,
        judge: Consultation,
    ) -> Score:
        if turn_number(metadata) is None:
            bullets = fixed or _of_example(metadata | reference_outputs, reference)
        else:
            # The other criteria are about the whole conversation, not about one turn.
            bullets = [] if fixed else _of_turn(reference_outputs, reference)
        if not bullets:
            return NOT_APPLICABLE
        shown = render_transcript(transcript, outputs)
        by_name = {f"criterion_{number}": text for number, text in enumerate(bullets, 1)}
        material = {"transcript": shown, **by_name}
        if judge.local is not None and not judge.needs_sight(material):
            rulings = await _ask_local_judge(judge.local, task, bullets, shown, transcript)
            return with_judge(_verdict(rulings), judge.llm_name, material)
        ruling = _RULING if transcript.observed else _RULING_WITHOUT_TOOLS
        schema = record(**dict.fromkeys(by_name, ruling))
        read = partial(_read, by_name, shown)
        return await task.ask(judge, material, schema, read)

    options = {"criteria": fixed or None}
    return task.evaluator(key, grade, PASS_FAIL, judge, options, whole=True)


def _of_example(fields: Fields, reference: str | None) -> list[str]:
    if reference is not None:
        value = at_path(fields, reference, "reference", "reference outputs and metadata")
    else:
        value = next((fields[name] for name in named(fields, conventions.CRITERIA)), None)
    return _checked(bullets_in(value))


def _of_turn(reference_outputs: Fields, reference: str | None) -> list[str]:
    try:
        return _of_example(reference_outputs, reference)
    except BadInput:
        return []  # the field may belong to the whole example


def _checked(bullets: list[str]) -> list[str]:
    if len(bullets) > MAX_CRITERIA:
        raise BadInput(
            f"`criteria` takes at most {MAX_CRITERIA} criteria for an example, and this has "
            f"{len(bullets)}. Split them between evaluators."
        )
    return bullets


async def _ask_local_judge(
    judge: LocalJudge, task: JudgeTask, bullets: list[str], shown: str, transcript: Transcript
) -> list[Fields]:
    """A small model can't quote exactly, so it gives a probability for each criterion."""
    rulings = {text: _unknown(text) for text in bullets}
    shared, is_checkable = {"transcript": f"\n{shown}"}, dict.fromkeys(bullets, _CERTAIN)
    if transcript.observed:
        # Without this list, it believes what the assistant says that it did.
        ran = dict.fromkeys(call.name for call in transcript.tool_calls if call.ran)
        shared["tools_that_were_called"] = ", ".join(ran) or "none"
    else:
        for text in rulings:
            is_checkable[text] = assessment(-await judge.log_odds(ABOUT_TOOLS, {"statement": text}))
    seen = [text for text in rulings if is_checkable[text].passed]
    materials = [shared | {"statement": text} for text in seen]
    for text, found in zip(
        seen, await judge.assess(task.for_local_judge(MET), materials), strict=True
    ):
        rulings[text] |= {
            "met": found.passed,
            "reasoning": found.comment,
            "probability": round(found.probability, 4),
            "sure": found.sure and is_checkable[text].sure,
        }
    return list(rulings.values())


def _read(bullets: dict[str, str], transcript: str, reply: Fields) -> Score:
    return _verdict(
        [
            _unknown(text)
            if reply[name].get("about") == _UNSEEN
            else {
                "criterion": text,
                "met": reply[name]["met"],
                "reasoning": reply[name]["reasoning"],
                "quotation": _evidence(name, reply[name], transcript),
            }
            for name, text in bullets.items()
        ]
    )


def _unknown(criterion: str) -> Fields:
    reasoning = "The agent's tool calls were not seen."
    return {"criterion": criterion, "met": None, "reasoning": reasoning, "quotation": None}


def _verdict(rulings: list[Fields]) -> Score:
    """The score. One unmet criterion fails it, even if others are unknown."""
    unmet, unknown, met = ([r for r in rulings if r["met"] is x] for x in (False, None, True))
    if unknown and not unmet:
        return Score(error=f"“{unknown[0]['criterion']}” is about tools. {UNSEEN_CALLS}")
    lines = [f"{len(met)} of {len(rulings)} criteria met."]
    for outcome, group in (("Not met", unmet), ("Unknown", unknown), ("Met", met)):
        for ruling in group:
            quotation = f" “{ruling['quotation']}”" if ruling["quotation"] else ""
            lines.append(f"{outcome}: {ruling['criterion']} — {ruling['reasoning']}{quotation}")
    sure = (any if unmet else all)(ruling.get("sure", True) for ruling in unmet or met)
    return Score("", not unmet, "\n".join(lines), sure=sure, details={"criteria": rulings})


def _evidence(name: str, ruling: Fields, transcript: str) -> str | None:
    quotation: str = ruling["quotation"].strip()
    if normalise(quotation) in _NO_QUOTATION:
        # An unmet criterion needs no quotation, since something may simply be absent.
        if ruling["met"] and not ruling["rests_on_absence"]:
            raise NoVerdict(f"passed `{name}` without a quotation")
        return None
    for part in filter(normalise, OMISSION.split(quotation)):
        if part not in transcript and find_quotation(part, transcript, shortest=1) is None:
            raise NoVerdict(f"quoted words for `{name}` that are not in the transcript")
    return quotation
