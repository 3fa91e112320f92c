"""Finds the figure that a text gives as its answer, among its working and its other figures.

Each figure is scored by where it stands and by the words around it, with fitted weights.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gradewell.models.embedded.reading import cues
from gradewell.models.embedded.reading.quantities import Quantity
from gradewell.models.embedded.reading.terms import Term, beyond, vocabulary, weight, weight_in
from gradewell.models.embedded.reading.text import Prose, Sentence, Text

_OPERATOR = re.compile(r"[+*×÷/=]| [-x] ")
_RESULT = re.compile(r"= ?\W?$")


class Mention(NamedTuple):
    """A figure in a text. `features` describe it as a candidate for the conclusion."""

    quantity: Quantity
    scope: list[Text]
    """Its clause, last, and any that completes it."""
    sentence: Sentence
    features: dict[str, float]


class Subject:
    """The question's key words. One that is frequent in the text counts for less."""

    def __init__(self, terms: Sequence[Term], document: Prose) -> None:
        present = [term for term in terms if not document.known.isdisjoint(term.keys)]
        counts = Counter(
            term
            for sentence in document.sentences
            for term in present
            if not sentence.known.isdisjoint(term.keys)
        )
        self._terms = [
            term._replace(weight=term.weight / math.sqrt(n)) for term, n in counts.items()
        ]
        self._whole = weight(self._terms) + 0.5
        self.known = vocabulary(terms)

    def share_in(self, *texts: Text) -> float:
        return weight_in(self._terms, set().union(*(text.known for text in texts))) / self._whole


def mentions(
    document: Prose, subject: Subject, question: Text, like: Quantity | None = None
) -> list[Mention]:
    """The document's figures: all of them, or those that could be, or replace, the one given."""
    found = [
        Mention(one, scope, sentence, _describe(one, scope, sentence, subject, question))
        for sentence in document.sentences
        for scope in _scopes(sentence, subject)
        for one in scope[-1].quantities
        if (one.firm if like is None else like.rivals(one) or like.agreement(one))
    ]
    new = [mention for mention in found if not mention.features["given"]] or found
    is_worked = any(mention.features["result"] for mention in found)
    nearest = max((mention.features["clause"] for mention in found), default=0)
    used = {one.quantity.number: one.sentence.place for one in found if one.features["operand"]}
    results = [one for one in found if one.features["result"] and not one.features["operand"]]
    for mention in found:
        features, place = mention.features, mention.sentence.place
        ends = place == len(document.sentences) - 1
        features |= {
            "behind": (nearest - features["clause"]) / (nearest + 0.1),
            "item_behind": (features["clause"] < nearest) * mention.sentence.is_item,
            "ahead": features["clause"] == nearest > 0,
            "first": mention is new[0] and not is_worked,
            "last": mention is new[-1],
            "last_of_working": mention is new[-1] and is_worked,
            "last_result": bool(results) and mention is results[-1],
            "used_later": used.get(mention.quantity.number, -1) > place,
            "opening": place == 0,
            "closing": ends,
            "closing_of_working": ends and is_worked,
            "same_unit": like is not None and like.kind == mention.quantity.kind,
        }
    return found


def shares(found: Sequence[Mention], weights: Mapping[str, float]) -> list[float]:
    """How likely each is the conclusion. The rest of 1 is the chance that none is."""
    odds = [
        math.exp(sum(weights[name] * value for name, value in mention.features.items()))
        for mention in found
    ]
    whole = 1 + sum(odds)
    return [one / whole for one in odds]


def _scopes(sentence: Sentence, subject: Subject) -> Iterator[list[Text]]:
    """Each clause, after the one that it takes words from, if there is one.

    In "85% of the cost for you, and 50% for dependents" the second names only what differs.
    """
    full: list[Text] = []
    for clause in sentence.clauses:
        is_short = weight(clause.terms) <= 2 and not sentence.is_item
        if not clause.terms or (
            is_short and subject.share_in(*full, clause) > subject.share_in(*full)
        ):
            yield [*full, clause]
        else:
            yield [clause]
        full = [clause] if clause.terms else full


def _describe(
    one: Quantity, scope: list[Text], sentence: Sentence, subject: Subject, question: Text
) -> dict[str, float]:
    clause = scope[-1]
    before, after = clause.text[: one.start], clause.text[one.end :]
    return {
        "bias": 1.0,
        "clause": subject.share_in(*scope),
        "sentence": subject.share_in(sentence),
        "heading": subject.share_in(sentence.heading),
        "other_words": math.log1p(weight(beyond(clause.terms, subject.known))),
        "item": sentence.is_item,
        "item_clause": sentence.is_item * subject.share_in(clause),
        "given": question.agreement(one) == 1,
        "bold": (is_bold := sentence.bold.agreement(one) == 1),
        "bold_item": is_bold and sentence.is_item,
        "result": bool(_RESULT.search(before[-4:])),
        "operand": "=" in after or ("=" in sentence.text and bool(_OPERATOR.search(after[:9]))),
        "aside": f"({clause.text}" in sentence.text,
        "concludes": bool(cues.CONCLUSION.search(sentence.text)),
        "corrects": bool(cues.CORRECTION.search(sentence.text)),
        "former": bool(cues.FORMER.search(clause.text)),
        "denied": bool(cues.NEGATION.search(clause.text)),
    }
