"""Finds the parts of an answer and of a reference that are to be compared."""

from collections.abc import Sequence
from functools import cached_property

from gradewell.models.embedded.conclusion import Subject
from gradewell.models.embedded.entailment import Pair
from gradewell.models.embedded.figures import (
    named_scale,
)
from gradewell.models.embedded.reading import cues
from gradewell.models.embedded.reading.quantities import Quantity
from gradewell.models.embedded.reading.terms import (
    Term,
    beyond,
    length,
    weight,
    weight_in,
)
from gradewell.models.embedded.reading.text import Prose, Sentence, Text, excerpt

# In letters. They bound the entailment model's work, whatever the length of the answer.
_QUESTION, _CLAIM, _PREMISE = 130, 200, 300


class Alignment:
    def __init__(self, question: Prose, answer: Prose, reference: Prose) -> None:
        self.question, self.answer, self.reference = question, answer, reference
        self.scale = named_scale(question.text) or named_scale(answer.text) or 1.0
        self._news_of: dict[Text, tuple[list[Term], list[Quantity]]] = {}

    def share(self, source: Text, target: Text, *, whole: bool = False) -> float:
        """How much of what `source` adds to the question stands in `target`."""
        terms, figures = self._news(source)
        if whole or not (terms or figures):
            terms, figures = source.terms, source.quantities
        found = weight_in(terms, target.known)
        found += sum(target.agreement(one, self.scale) for one in figures)
        return found / (weight(terms) + len(figures) or 1)

    @cached_property
    def precision(self) -> float:
        return self.share(self.conclusion, self.reference)

    @cached_property
    def point(self) -> Prose:
        """The start of the reference. What follows is often detail that an answer may leave out."""
        sentences = self.reference.sentences
        saying = (one for one in sentences if any(self._news(one)) and not one.text.endswith(":"))
        count = next(saying, sentences[0]).place + 1
        return Prose(excerpt(sentences[:count], 2 * _CLAIM))

    @cached_property
    def conclusion(self) -> Sentence:
        """The sentence or row that answers the question. The reference is not used for this."""
        sentences, is_worked = self.answer.sentences, "=" in self.answer.text

        def score(sentence: Sentence) -> float:
            return (
                2 * self._asked.share_in(sentence)
                + 0.7 / (len(sentences) - sentence.place if is_worked else 1 + sentence.place)
                + 0.3 * bool(sentence.bold.text)
                + 0.5 * bool(cues.CONCLUSION.search(sentence.text))
                + 1.0 * bool(sentence.place and cues.CORRECTION.search(sentence.text))
                - 2.0 * (sentence.text.endswith((":", "?")) or not any(self._news(sentence)))
            )

        return max(sentences, key=score)

    @cached_property
    def closest(self) -> list[Sentence]:
        """The answer's sentences, from the one that is most like the reference."""
        return sorted(
            self.answer.sentences,
            key=lambda one: (
                -self.share(self.point, one)
                - self.share(self.reference, one)
                - self._asked.share_in(one)
                - 0.5 * (one is self.conclusion)
            ),
        )

    @cached_property
    def objection(self) -> Sentence | None:
        """Another sentence on the same subject, which may retract the closest one."""

        def score(one: Sentence) -> float:
            turns = cues.CORRECTION.search(one.text) or cues.CONTRAST.search(one.text)
            own = weight(beyond(one.terms, self.question.known | self.reference.known))
            return 1 - own / (weight(one.terms) + 1.5) + 0.4 * bool(turns) - 0.03 * own

        later = self.answer.sentences[self.closest[0].place + 1 :]
        best = max((one for one in later if one.text[-1] not in ":?"), key=score, default=None)
        return best if best and score(best) >= 0.5 and "=" not in best.text else None

    @cached_property
    def expected_stance(self) -> int:
        return _stance(self.reference.sentences[:1])

    @cached_property
    def given_stance(self) -> int:
        return _stance(self.answer.sentences)

    def pairs(self) -> dict[str, Pair]:
        """Whether the answer entails the reference, and the reference the answer's conclusion."""
        asked = [one for one in self.question.sentences if one.text.endswith("?")]
        question = excerpt(asked[-1:] or self.question.sentences, _QUESTION)
        question = _cut(question[::-1], _QUESTION)[::-1].rstrip(".?。") + "? " if question else ""
        nearest = sorted(
            self.reference.sentences,
            key=lambda one: -self.share(self.conclusion, one) - 0.3 / (1 + one.place),
        )
        pairs = {
            "forward": (excerpt(self.closest, _PREMISE), self.point.text),
            "backward": (excerpt(nearest, _CLAIM), excerpt([self.conclusion], _CLAIM)),
        }
        if self.objection:
            pairs["objection"] = _cut(self.point.text, _CLAIM), _cut(self.objection.text, _CLAIM)
        pairs = {
            name: (question + _cut(premise, 2 * _PREMISE), question + _cut(claim, _PREMISE))
            for name, (premise, claim) in pairs.items()
        }
        if asked and self.expected_stance and not self.given_stance:
            telling = [self.conclusion, self.answer.sentences[0], *self.closest]
            pairs["stance"] = excerpt(telling, _PREMISE), _cut(asked[0].text[:-1], _CLAIM)
        return pairs

    @cached_property
    def _asked(self) -> Subject:
        return Subject(self.question.labels, self.answer)

    def _news(self, text: Text) -> tuple[list[Term], list[Quantity]]:
        """The terms and figures that a text adds to the question."""
        if text not in self._news_of:
            figures = [one for one in text.quantities if one.firm or len(text.terms) <= 1]
            amounts = [one for one in figures if one.kind != "rate"] or figures
            new = [one for one in amounts if self.question.agreement(one) < 1]
            terms = beyond(text.terms, self.question.known)
            self._news_of[text] = (terms if all(one.firm for one in new) else []), new
        return self._news_of[text]

    def _size(self, text: Text) -> float:
        terms, figures = self._news(text)
        return weight(terms) + len(figures)


def _stance(sentences: Sequence[Sentence]) -> int:
    return next(filter(None, (cues.yes_or_no(one.text) for one in sentences)), 0)


def _cut(text: str, room: int) -> str:
    return text[: len(text) * room // max(length(text), room)]
