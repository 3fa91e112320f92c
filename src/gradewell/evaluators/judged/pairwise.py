"""Compares an answer with a rival answer, in both orders."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from gradewell.evaluators.arguments import TrialView, guarded
from gradewell.evaluators.building import SHARE, factory
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import (
    find_answer,
    find_question,
    find_references,
    needs_transcript,
)
from gradewell.evaluators.judged.empty_answer import empty_answer_verdict
from gradewell.evaluators.judged.history import earlier_turns, turn_number
from gradewell.evaluators.judged.rendering import numbered
from gradewell.evaluators.judged.task import REASONING, JudgeTask, gather_verdicts, score_of
from gradewell.models.judges import Consultation
from gradewell.models.llm.prompt import one_of, record
from gradewell.models.local.judge import assessment
from gradewell.models.local.questions import BETTER
from gradewell.records.errors import BadInput, NoVerdict
from gradewell.records.example import Example
from gradewell.records.score import NOT_APPLICABLE, NotApplicable, Score
from gradewell.records.transcript import Transcript
from gradewell.records.trial import Status, Trial
from gradewell.records.values import Fields, fingerprint
from gradewell.wire.media import Gallery

TASK = """You compare two answers to one question, A and B, and say which serves the asker better.

Being right comes first, then being complete, then being clear. If a reference is given, it is \
known to be right. Which answer comes first, which is longer, and what either says about its own \
quality count for nothing. If neither is really better, it is a tie."""

_SCHEMA = record(reasoning=REASONING, winner=one_of(["A", "B", "tie"], "The better answer."))
_WIN, _TIE, _LOSS = 1.0, 0.5, 0.0
_TIE_MARGIN = 0.1


@factory
def pairwise(
    *,
    against: object = None,
    judge: object = None,
    instructions: str | None = None,
    votes: int = 1,
    answer: str | None = None,
    reference: str | None = None,
    question: str | None = None,
    key: str = "pairwise",
) -> Evaluator:
    """1 if the answer beats its rival in both orders, 0 if it loses in both, and otherwise 0.5.

    The rival is the example's reference, or the answer that the experiment `against` gave to the
    same inputs.
    """
    task = JudgeTask(TASK, instructions, votes)
    files = Gallery()
    rivals = None if against is None else _answers_of(against, answer, files)

    async def grade(
        inputs: Fields,
        outputs: Fields,
        reference_outputs: Fields,
        example: Example,
        judge: Consultation,
        transcript: Transcript,
    ) -> Score:
        references = find_references(reference_outputs, reference)
        turn = turn_number(example.metadata)
        place = _key(example) if turn is None else _turn_key(example, turn)
        theirs = references[:1] if rivals is None else rivals.get(place)
        if not theirs:
            unmatched = NotApplicable(comment="The other experiment has no answer.")
            return NOT_APPLICABLE if rivals is None else unmatched
        given = find_answer(outputs, answer, transcript)
        rival = theirs[judge.repetition % len(theirs)]
        judge.gallery.files |= files.named_in([rival])
        if (plain := _without_judge(given, rival, references)) is not None:
            return plain
        asked = find_question(inputs, question)
        shared = earlier_turns(asked, inputs, transcript) | {"question": asked}
        if rivals is not None:
            shared |= numbered("reference", references)
        orders = [
            shared | {"answer_a": a, "answer_b": b} for a, b in ((given, rival), (rival, given))
        ]
        if judge.local is not None and not judge.needs_sight(orders[0]):
            odds = [
                await judge.local.log_odds(task.for_local_judge(BETTER), each) for each in orders
            ]
            # A small model strongly prefers one position. The difference cancels that bias.
            found = assessment((odds[0] - odds[1]) / 2)
            score = score_of(found, judge.llm_name, orders[0], "Is it better than its rival?")
            score.value = (
                _TIE if abs(found.probability - 0.5) < _TIE_MARGIN else float(found.passed)
            )
            return score

        async def ask_once(vote: int | None) -> Score:
            replies = (judge.ask(task.prompt(each), each, _SCHEMA, vote=vote) for each in orders)
            return _of_both_orders(*await gather_verdicts(replies))

        return await task.vote(judge, orders[0], ask_once)

    options = {
        "against": getattr(against, "name", against),
        "rivals": rivals and fingerprint(rivals),
    }
    return task.evaluator(key, grade, SHARE, judge, options)


def _answers_of(experiment: object, answer: str | None, files: Gallery) -> dict[str, list[str]]:
    """The experiment's answers by inputs, one for each repetition."""
    needed = needs_transcript(answer)
    answers = defaultdict(list)
    for trial in _trials_of(experiment, with_spans=needed):
        if trial.status is Status.DONE:
            transcript = guarded(TrialView(trial).transcript()) if needed else None
            given = find_answer(files.marked(trial.outputs or {}), answer, transcript)
            answers[_key(trial.example)].append(given)
            turns = (trial.outputs or {}).get("turns") if "turns" in trial.inputs else None
            for number, outputs in enumerate(turns or (), 1):
                shown = guarded(TrialView.of_parts(outputs=outputs).transcript())
                answers[_turn_key(trial.example, number)].append(
                    find_answer(files.marked(outputs), answer, shown)
                )
    if not answers:
        raise BadInput(f"`pairwise` finds no answer in {experiment!r}. Give another as against=.")
    return dict(answers)


def _key(example: Example) -> str:
    return fingerprint(example.inputs, *filter(None, [example.attachments]))


def _turn_key(example: Example, turn: int) -> str:
    return f"{example.id} {turn}"


def _trials_of(experiment: Any, with_spans: bool) -> Iterable[Trial]:
    if hasattr(experiment, "stream"):
        trials: Iterable[Trial] = experiment.stream(with_spans=with_spans)
        return trials
    # On a resume, `latest` would be the experiment that is being graded.
    if not isinstance(experiment, str) or experiment == "latest":
        raise BadInput(
            f"`pairwise` can't take against={experiment!r}. Give an experiment, its name or a tag."
        )
    from gradewell.store.database import open_store
    from gradewell.store.experiments.catalog import find_experiment
    from gradewell.store.experiments.trials import read_trials

    store = open_store(create=False)
    return read_trials(store, find_experiment(store, experiment), with_spans=with_spans)


def _without_judge(given: str, rival: str, references: list[str]) -> Score | None:
    if given.strip() == rival.strip():
        return Score(value=_TIE, comment="The two answers are the same.")
    ours, theirs = empty_answer_verdict(given, references), empty_answer_verdict(rival, references)
    if ours is not None:
        return Score(value=_LOSS if theirs is None else _TIE, comment=ours.comment)
    return None if theirs is None else Score(value=_WIN, comment="The rival gave no real answer.")


def _of_both_orders(first: Fields | NoVerdict, second: Fields | NoVerdict) -> Score:
    if isinstance(first, NoVerdict):
        raise first
    if isinstance(second, NoVerdict):
        raise second
    winners = first["winner"], second["winner"]
    value, words = {
        ("A", "B"): (_WIN, "Better in both orders."),
        ("B", "A"): (_LOSS, "Worse in both orders."),
        ("tie", "tie"): (_TIE, "A tie in both orders."),
    }.get(winners, (_TIE, "A tie: the verdict changed with the order."))
    comment = f"{words} Shown as A: {first['reasoning']} Shown as B: {second['reasoning']}"
    return Score(value=value, comment=comment, details={"winners": list(winners)})
