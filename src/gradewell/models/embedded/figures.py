"""Whether the reference's numbers, dates and identifiers survive in the answer."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gradewell.models.embedded.conclusion import Mention, Subject, mentions, shares
from gradewell.models.embedded.reading.numerals import find_numerals
from gradewell.models.embedded.reading.terms import beyond
from gradewell.models.embedded.reading.text import Prose, quote

_MOST_FIGURES = 8
_SCALE = re.compile(
    r"\b(thousand|million|billion)s\b"
    r"|(?<![\d.])(?<!\d )(천|백만|억|만|千|百万|万|亿) ?(?:원|달러|美?元)",
    re.IGNORECASE,
)
_YEAR = re.compile(r"#(19|20)\d\d")


class Figure(NamedTuple):
    """A figure of the reference, and the answer's figures that may stand for it."""

    own: Mention
    candidates: list[Mention]
    agreements: list[float]


def named_scale(text: str) -> float | None:
    """A million, if the text says that its figures are "in millions"."""
    named = _SCALE.search(text)
    return next(find_numerals(f"1 {named[1] or named[2]}")).value if named else None


def match_figures(question: Prose, answer: Prose, reference: Prose, scale: float) -> list[Figure]:
    own = mentions(reference, Subject(question.labels, reference), question)
    new = [one for one in own if not one.features["given"]]
    if not new and not beyond(reference.terms, question.known):
        new = own
    if len(new) > _MOST_FIGURES:
        new = [*new[: _MOST_FIGURES - 1], new[-1]]
    asked, figures = Subject(question.labels, answer), []
    for mention in new:
        wanted, clause = mention.quantity, mention.scope[-1]
        years = [
            one for one in clause.labels if wanted.kind != "year" and _YEAR.fullmatch(one.near)
        ]
        named = Subject([*clause.terms, *years], answer)
        found = mentions(answer, asked, question, wanted)
        agreements = [wanted.agreement(one.quantity, scale) for one in found]
        nearest = max((named.share_in(*one.scope) for one in found), default=0)
        for one, agrees in zip(found, agreements, strict=True):
            one.features["named"] = share = named.share_in(*one.scope)
            one.features["named_behind"] = (nearest - share) / (nearest + 0.1)
            one.features["other_figure"] = not agrees and reference.agreement(one.quantity, scale)
        figures.append(Figure(mention, found, agreements))
    return figures


def figure_signals(
    figures: list[Figure], weights: Mapping[str, float], point_ends: int
) -> dict[str, float]:
    """Each figure counts by how likely it is the reference's own conclusion."""
    importance = [
        share * (0.1 if figure.own.quantity.kind == "rate" else 1)
        for share, figure in zip(
            shares([one.own for one in figures], weights), figures, strict=True
        )
    ]
    signals = dict.fromkeys(
        ["stated", "concluded", "lead", "replaced", "worst", "omitted", "misplaced"], 0.0
    )
    for figure, share in zip(figures, importance, strict=True):
        share /= sum(importance)
        chances = list(zip(shares(figure.candidates, weights), figure.agreements, strict=True))
        pairs = list(zip(figure.candidates, figure.agreements, strict=True))
        right = sum(chance for chance, agrees in chances if agrees)
        rivals = [chance for chance, agrees in chances if not agrees] or [0.0]
        signals["stated"] += share * max(figure.agreements, default=0)
        signals["concluded"] += share * sum(chance * agrees for chance, agrees in chances)
        signals["lead"] += share * (right - max(rivals)) / (right + max(rivals) + 0.05)
        signals["replaced"] += share * sum(rivals)
        signals["omitted"] += share * (not right)
        if right and rivals[0]:
            # Whatever its position or marking, compare whose words are nearer the question's.
            rival, own = (
                max(one.features["clause"] for one, agrees in pairs if bool(agrees) == side)
                for side in (False, True)
            )
            signals["misplaced"] += share * min(3 * max(rival - own, 0) / (rival + 0.1), 1)
        if figure.own.sentence.place < point_ends:
            signals["worst"] = max(signals["worst"], sum(rivals))
    return {f"figure_{name}": value for name, value in signals.items()}


def mismatch(figures: list[Figure], weights: Mapping[str, float]) -> str | None:
    """Describe the first figure of the reference that the answer probably replaces."""
    for figure in figures:
        chances = shares(figure.candidates, weights)
        if sum(chances) > 0.4 and not figure.agreements[best := chances.index(max(chances))]:
            said, wanted = figure.candidates[best].quantity.text, figure.own.quantity.text
            return f"The answer says {quote(said)} where the reference says {quote(wanted)}."
    return None
