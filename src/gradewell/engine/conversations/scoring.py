"""Scores a conversation turn by turn. Its score is that of its worst turn."""

from dataclasses import replace
from typing import Any, NoReturn

from gradewell.engine.conversations.turns import TURNS, Turn, as_trials, turn_name
from gradewell.engine.scorer import Scorer
from gradewell.engine.targets.history import History
from gradewell.evaluators.arguments import NoReference, TrialView
from gradewell.records.conventions import QUESTION, named
from gradewell.records.score import Score, as_number
from gradewell.records.transcript import Transcript
from gradewell.records.trial import Trial
from gradewell.records.values import is_blank

_WHOLE = "the conversation"


class _Absent(dict[str, Any]):
    """The reference of a turn that has none. A user's evaluator that reads it does not apply."""

    def _read(self, *arguments: object) -> NoReturn:
        raise NoReference

    __getitem__ = __contains__ = __iter__ = __len__ = __eq__ = __ne__ = __repr__ = _read
    get = keys = values = items = pop = copy = _read


class _PartView(TrialView):
    """One part of a conversation. Its transcript has what was said in the turns before it."""

    def __init__(self, trial: Trial, so_far: list[TrialView], is_users: bool) -> None:
        super().__init__(trial)
        self._so_far = so_far
        self._hides_reference = is_users and not _has_reference(trial)

    def reference_outputs(self) -> Any:
        return _Absent() if self._hides_reference else super().reference_outputs()

    def transcript(self) -> Transcript:
        so_far = [view.transcript() for view in self._so_far]
        messages = [message for each in so_far for message in each.messages]
        context = dict.fromkeys(text for each in so_far for text in each.context)
        return replace(so_far[-1], messages=messages, context=list(context))


async def score_conversation(scorer: Scorer, trial: Trial, turns: list[Turn]) -> list[Score]:
    """`KEY`, and `KEY (turn N)` for each turn that the evaluator applies to."""
    evaluator = scorer.evaluator
    whole, parts = as_trials(trial, turns)
    is_users = not evaluator.built_in
    reads_reference = "reference_outputs" in evaluator.wanted
    history, alone = History(), [TrialView(part) for part in parts]
    views: dict[str, TrialView] = {}
    for number, part in enumerate(parts, 1):
        history.ask(inputs := part.inputs)
        # Without a named question, an evaluator would read the messages as part of the question.
        if number > 1 and named(inputs, QUESTION):
            inputs = inputs | {"messages": history.messages[:]}
        history.answer(part.outputs or {})
        if not evaluator.whole or (reads_reference and _has_reference(part)):
            metadata = part.metadata | {"gradewell.turn": number}
            told = replace(part, example=replace(part.example, inputs=inputs, metadata=metadata))
            views[turn_name(number)] = _PartView(told, alone[:number], is_users)
    by_part = dict(zip(views, await scorer.score([*views.values()], is_part=True), strict=True))
    by_turn = [(name, each) for name in by_part for each in by_part[name] if _applies(each)]
    if not by_turn:
        return (await scorer.score([TrialView(whole)]))[0]
    # A judge saw the whole conversation with the last turn, so it is not paid to see it again.
    if (reads_reference and _has_reference(whole)) or evaluator.whole or not evaluator.judged:
        view = _PartView(whole, [TrialView(whole)], is_users)
        [of_whole] = await scorer.score([view], is_part=True)
    else:
        of_whole = []
    said = by_turn + [(_WHOLE, score) for score in of_whole if _applies(score)]
    keys = dict.fromkeys(
        each.key for _, each in said if each.error is None or each.key != evaluator.key
    ) or [evaluator.key]
    overall = [_overall(key, evaluator.key, said) for key in keys]
    overall[0].usage = of_whole[0].usage if of_whole else None
    return overall + [replace(score, key=f"{score.key} ({name})") for name, score in by_turn]


def _applies(score: Score) -> bool:
    return score.value is not None or score.error is not None


def _has_reference(trial: Trial) -> bool:
    return any(
        name != TURNS and not is_blank(each) for name, each in trial.reference_outputs.items()
    )


def _overall(key: str, own_key: str, said: list[tuple[str, Score]]) -> Score:
    """The conversation's score. An error under the evaluator's own key counts for every key."""
    ungraded = [(name, each) for name, each in said if each.error and each.key in (key, own_key)]
    graded = [(name, each) for name, each in said if each.key == key and each.error is None]
    scores = [score for _, score in graded]
    is_verdict = all(map(_is_verdict, scores))
    if graded:
        name, worst = graded[-1]
        # Classes have no order, and a total belongs to no turn. Both use the last score.
        is_ordered = None not in [as_number(score.value) for score in scores]
        if is_worst := is_ordered and not (name == _WHOLE and _is_total(scores)):
            name, worst = min(graded, key=_rank)
        has_failed = is_verdict and bool(as_number(worst.value)) == worst.lower_is_better
        # One sure failure settles it, whatever the other turns would have scored.
        is_settled = has_failed and worst.sure
        if is_settled or not ungraded:
            if is_verdict and not has_failed:
                comment = "Every turn passed."
            else:
                lead = f"{name} failed. " if has_failed else f"{name} is the worst. " * is_worst
                comment = f"{lead}{worst.comment or ''}".strip()
            sure = is_settled or all(score.sure for score in scores)
            return replace(worst, comment=comment or None, sure=sure, usage=None)
    return Score(key, error=f"{ungraded[0][0]}: {ungraded[0][1].error}")


def _is_verdict(score: Score) -> bool:
    if score.kind is not None or score.range is not None:
        return score.kind in ("pass_fail", "classification")
    is_word = isinstance(score.value, str) and not any(map(str.isdigit, score.value))
    return isinstance(score.value, bool) or (is_word and as_number(score.value) is not None)


def _is_total(scores: list[Score]) -> bool:
    """Whether the last score is a total: a count with no range that is above every turn's."""
    *turns, whole = (as_number(score.value) or 0 for score in scores)
    has_scale = scores[-1].range is not None or scores[-1].lower_is_better
    return not has_scale and whole > max([1, *turns])


def _rank(part: tuple[str, Score]) -> tuple[float, bool]:
    score = part[1]
    return (as_number(score.value) or 0) * (-1 if score.lower_is_better else 1), not score.sure
