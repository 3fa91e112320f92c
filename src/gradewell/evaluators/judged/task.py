"""Puts an evaluator's question to its judge: the user's own rules, votes, and the cascade."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.judged.history import EARLIER_TURNS
from gradewell.models.judges import Consultation
from gradewell.models.llm.prompt import boolean, record, string
from gradewell.models.local.questions import Question
from gradewell.records.errors import BadInput, NoVerdict
from gradewell.records.score import Scale, Score
from gradewell.records.values import Fields, fingerprint

if TYPE_CHECKING:
    from gradewell.models.embedded import Assessment, EmbeddedJudge

MAX_VOTES = 25

REASONING = string("A few sentences that weigh the evidence, written before you decide.")

_OWN_RULES = """Whoever runs this evaluation adds these rules. Where they differ from those above, \
they win:
{}"""
_FOLLOW_UP = f"""`{EARLIER_TURNS}` holds the conversation so far. Use it to understand what is \
asked now, and grade only the latest answer."""
_LANGUAGE = "Write your reasoning first, in the language that the {} is written in. Then decide."


@dataclass(frozen=True)
class Panel:
    """One evaluator's way of asking."""

    task: str
    instructions: str | None
    votes: int
    language_of: str = "question"

    def __post_init__(self) -> None:
        if not 1 <= self.votes <= MAX_VOTES or self.votes % 2 == 0:
            raise BadInput(
                f"votes={self.votes} can't give a majority. Give an odd number up to {MAX_VOTES}."
            )

    def prompt(self, material: Collection[str] = ()) -> str:
        follow_up = _FOLLOW_UP if EARLIER_TURNS in material else None
        return self._with_own_rules(self.task, follow_up, _LANGUAGE.format(self.language_of))

    def briefly(self, question: Question) -> Question:
        """The local judge's form of the task."""
        return replace(question, task=self._with_own_rules(question.task))

    def _with_own_rules(self, task: str, *after: str | None) -> str:
        own = self.instructions and _OWN_RULES.format(self.instructions.strip())
        return "\n\n".join(filter(None, [task, own, *after]))

    def evaluator(
        self,
        key: str,
        grade: Callable[..., Any],
        scale: Scale,
        judge: object,
        options: Fields,
        *,
        embedded_serves: bool = False,
        whole: bool = False,
    ) -> Evaluator:
        """The embedded judge follows no instructions, and would give every vote alike."""
        needs_llm = not embedded_serves or self.instructions is not None or self.votes > 1
        asked = {"instructions": self.instructions, "votes": self.votes}
        options = options | asked | {"prompt": fingerprint(self.prompt([EARLIER_TURNS]))}
        return Evaluator(key, grade, scale, options, judge=judge, needs_llm=needs_llm, whole=whole)

    async def yes_or_no(
        self,
        judge: Consultation,
        material: Mapping[str, str],
        name: str,
        question: Question,
        assess: Callable[["EmbeddedJudge"], Awaitable["Assessment"]] | None = None,
    ) -> Score:
        """`name` is the field of an LLM's verdict. The embedded judge goes first, with `assess`."""
        first = None
        if assess is not None and judge.embedded is not None and self.instructions is None:
            try:
                first = await assess(judge.embedded)
            except NoVerdict:
                if judge.llm_name is None:
                    raise
            if first is not None and (first.sure or judge.llm_name is None):
                return score_of(first, judge.embedded.name, material)
        if judge.local is not None:
            # Neither small judge is far better than the other, so both have a say.
            prior = 0.5 if first is None else first.probability
            [found] = await judge.local.assess(self.briefly(question), [material], prior)
            return score_of(found, judge.llm_name, material, asked=question.text)
        schema = record(reasoning=REASONING, **{name: boolean("True for yes.")})
        return await self.ask(
            judge, material, schema, lambda reply: Score("", reply[name], reply["reasoning"])
        )

    async def ask(
        self,
        judge: Consultation,
        material: Mapping[str, str],
        schema: Fields,
        read: Callable[[Fields], Score],
    ) -> Score:
        async def cast(vote: int | None) -> Score:
            score: Score = await judge.ask(
                self.prompt(material), material, schema, read=read, vote=vote
            )
            if score.error is not None:
                raise NoVerdict(score.error)
            return score

        return await self.poll(judge, material, cast)

    async def poll(
        self,
        judge: Consultation,
        material: Mapping[str, str],
        cast: Callable[[int | None], Awaitable[Score]],
    ) -> Score:
        if self.votes == 1:
            score = await cast(None)
        else:
            score = _majority(await outcomes_of(cast(vote) for vote in range(self.votes)))
        return signed(score, judge.llm_name, material)


async def outcomes_of(askings: Iterable[Awaitable[Any]]) -> list[Any]:
    """Each one's result or `NoVerdict`. All run to their end, so that all spending is counted."""
    outcomes = await asyncio.gather(*askings, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException) and not isinstance(outcome, NoVerdict):
            raise outcome
    return outcomes


def score_of(
    found: "Assessment", judge: str | None, material: Mapping[str, str], asked: str = ""
) -> Score:
    score = Score("", found.passed, f"{asked} {found.comment}".strip(), sure=found.sure)
    score.details = {"probability": round(found.probability, 4)}
    return signed(score, judge, material)


def signed(score: Score, judge: str | None, material: Mapping[str, str]) -> Score:
    """An unsure score names its case, so that a comparison knows the same guess twice."""
    score.judge = judge
    if not score.sure:
        score.details = (score.details or {}) | {"case": fingerprint(material)}
    return score


def _majority(outcomes: list[Score | NoVerdict]) -> Score:
    """A vote that was lost counts as one that could have gone any way."""
    values = [outcome.value if isinstance(outcome, Score) else None for outcome in outcomes]
    cast = [outcome for outcome in outcomes if isinstance(outcome, Score)]
    counts = Counter(score.value for score in cast)
    split = ", ".join(f"{times} for {_in_words(value)}" for value, times in counts.most_common())
    winner = next((score for score in cast if counts[score.value] > len(outcomes) / 2), None)
    if winner is None:
        if len(cast) < len(outcomes):
            raise next(outcome for outcome in outcomes if isinstance(outcome, NoVerdict))
        if isinstance(cast[0].value, str):
            raise NoVerdict(f"The judge's votes gave no majority: {split}.")
        winner = sorted(cast, key=lambda score: float(score.value or 0))[len(cast) // 2]
    if lost := len(outcomes) - len(cast):
        split += f", {lost} without a verdict"
    winner.sure = winner.sure and len(counts) == 1
    winner.comment = f"Votes: {split}. {winner.comment}"
    winner.details = (winner.details or {}) | {"votes": values}
    return winner


def _in_words(value: object) -> str:
    return ("pass" if value else "fail") if isinstance(value, bool) else str(value)
