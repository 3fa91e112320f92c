"""Asks the judge an evaluator's question, with the user's instructions, votes and cascade."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.judged.files import showing_files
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
class JudgeTask:
    """The task that one evaluator gives its judge."""

    text: str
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
        return self._with_own_rules(self.text, follow_up, _LANGUAGE.format(self.language_of))

    def for_local_judge(self, question: Question) -> Question:
        """A short question for the local judge, with the user's instructions."""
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
        options: Fields | None = None,
        *,
        embedded_serves: bool = False,
        whole: bool = False,
    ) -> Evaluator:
        """Make the evaluator. Instructions and votes need an LLM: the embedded judge has
        neither."""
        needs_llm = not embedded_serves or self.instructions is not None or self.votes > 1
        options = (options or {}) | {"prompt": fingerprint(self.prompt([EARLIER_TURNS]))}
        grade = showing_files(grade)
        return Evaluator(key, grade, scale, options, judge=judge, needs_llm=needs_llm, whole=whole)

    async def yes_or_no(
        self,
        judge: Consultation,
        material: Mapping[str, str],
        name: str,
        question: Question,
        assess: Callable[["EmbeddedJudge"], Awaitable["Assessment"]] | None = None,
    ) -> Score:
        """Ask for a pass or fail, in the reply's field `name`. The embedded judge is asked
        first."""
        first, is_text = None, not judge.needs_sight(material)
        if (
            is_text
            and assess is not None
            and judge.embedded is not None
            and self.instructions is None
        ):
            try:
                first = await assess(judge.embedded)
            except NoVerdict:
                if judge.llm_name is None:
                    raise
            if first is not None and (first.sure or judge.llm_name is None):
                return score_of(first, judge.embedded.name, material)
        if is_text and judge.local is not None:
            # The two small judges are about equally good, so combine their probabilities.
            prior = 0.5 if first is None else first.probability
            [found] = await judge.local.assess(self.for_local_judge(question), [material], prior)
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
        async def ask_once(vote: int | None) -> Score:
            score: Score = await judge.ask(
                self.prompt(material), material, schema, read=read, vote=vote
            )
            if score.error is not None:
                raise NoVerdict(score.error)
            return score

        return await self.vote(judge, material, ask_once)

    async def vote(
        self,
        judge: Consultation,
        material: Mapping[str, str],
        ask_once: Callable[[int | None], Awaitable[Score]],
    ) -> Score:
        if self.votes == 1:
            score = await ask_once(None)
        else:
            score = _majority(await gather_verdicts(ask_once(vote) for vote in range(self.votes)))
        return with_judge(score, judge.llm_name, material)


async def gather_verdicts(calls: Iterable[Awaitable[Any]]) -> list[Any]:
    """Each call's result or `NoVerdict`. All calls finish, so that all their cost is counted."""
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException) and not isinstance(outcome, NoVerdict):
            raise outcome
    return outcomes


def score_of(
    found: "Assessment", judge: str | None, material: Mapping[str, str], asked: str = ""
) -> Score:
    score = Score("", found.passed, f"{asked} {found.comment}".strip(), sure=found.sure)
    score.details = {"probability": round(found.probability, 4)}
    return with_judge(score, judge, material)


def with_judge(score: Score, judge: str | None, material: Mapping[str, str]) -> Score:
    """Name the score's judge. An unsure score also gets a hash of its case, for comparisons."""
    score.judge = judge
    if not score.sure:
        score.details = (score.details or {}) | {"case": fingerprint(material)}
    return score


def _majority(outcomes: list[Score | NoVerdict]) -> Score:
    """The majority's score. A vote with no verdict counts as one that could have any value."""
    values = [outcome.value if isinstance(outcome, Score) else None for outcome in outcomes]
    valid = [outcome for outcome in outcomes if isinstance(outcome, Score)]
    counts = Counter(score.value for score in valid)
    split = ", ".join(f"{times} for {_in_words(value)}" for value, times in counts.most_common())
    winner = next((score for score in valid if counts[score.value] > len(outcomes) / 2), None)
    if winner is None:
        if len(valid) < len(outcomes):
            raise next(outcome for outcome in outcomes if isinstance(outcome, NoVerdict))
        if isinstance(valid[0].value, str):
            raise NoVerdict(f"The judge's votes gave no majority: {split}.")
        winner = sorted(valid, key=lambda score: float(score.value or 0))[len(valid) // 2]
    if invalid := len(outcomes) - len(valid):
        split += f", {invalid} without a verdict"
    winner.sure = winner.sure and len(counts) == 1
    winner.comment = f"Votes: {split}. {winner.comment}"
    winner.details = (winner.details or {}) | {"votes": values}
    return winner


def _in_words(value: object) -> str:
    return ("pass" if value else "fail") if isinstance(value, bool) else str(value)
