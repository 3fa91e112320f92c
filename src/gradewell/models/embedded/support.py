"""The evidence on whether retrieved passages back every claim of an answer."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise
from statistics import fmean

from gradewell.models.embedded.entailment import Pair, Relation
from gradewell.models.embedded.reading import cues
from gradewell.models.embedded.reading.terms import beyond, share_in, weight, weight_in, words
from gradewell.models.embedded.reading.text import Prose, Sentence, excerpt, quote
from gradewell.models.embedded.verdict import Assessment, Evidence, Signals
from gradewell.records.scripts import cjk_language

_PREMISE = 480
_MOST_READ = 6
_ATTRIBUTION = re.compile(
    r"^(?:according to|based on|as (?:stated|described|noted) in|per) (?:the|our|this)[^,]{1,50}, "
    r"|^.{1,20}(?:에 따르면|에 의하면),? |^(?:根据|按照|依据)[^,]{1,15},",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"^(?:hi|hello|thanks?|(?:great|good) question|sources?:)(?!\w)|let me know|hope th|feel free"
    r"|안녕하세요|감사합니다|도움이 되|궁금[한하]|^출처|^[你您]好|谢谢"
    r"|希望.{0,8}帮|如有.{0,6}问|^来源",
    re.IGNORECASE,
)


def read_grounding(question: str, answer: str, passages: Sequence[str]) -> "Grounding | Assessment":
    """The answer's claims beside the passages, or a verdict that needs no model."""
    sentences, source = Prose(answer).sentences, Prose(*passages)
    stated = [one for one in sentences if not _is_aside(one)]
    # A few words alone are a heading, unless they are all that the answer says.
    claims = [one for one in stated if weight(one.labels) >= 2] or stated
    if not claims:
        return Assessment(True, 0.75, False, "The answer makes no claim to check.")
    if not source.sentences:
        return Assessment(False, 0.0, True, f"No passage is there to back {quote(claims[0].text)}.")
    return Grounding(Prose(question), list({one.text: one for one in claims}.values()), source)


class Grounding:
    def __init__(self, question: Prose, claims: list[Sentence], source: Prose) -> None:
        self.claims, self.source, self._given = claims, source, question
        self._known = source.known | question.known
        # The model reads those that the words back least.
        self._read = sorted(claims, key=self._share)[:_MOST_READ]

    def pairs(self) -> dict[str, Pair]:
        return {
            one.text: (self._premise(one), _ATTRIBUTION.sub("", one.text)) for one in self._read
        }

    def evidence(self, relations: Mapping[str, Relation], weights: Signals) -> Evidence:
        claims, read = self.claims, [(one, relations[one.text]) for one in self._read]
        phrases = set(pairwise(_tokens(self.source.text)))
        own = [pair for claim in claims for pair in pairwise(_tokens(claim.text))]
        figures = ((figure, claim) for claim in claims for figure in self._invented(claim))
        invented = list(islice(figures, _MOST_READ))
        signals = {
            "coverage": fmean(map(self._share, claims), [weight(one.terms) + 1 for one in claims]),
            "phrases": fmean(pair in phrases for pair in own) if own else self._share(claims[0]),
            "entails": 1 - sum(1 - found.entails for _, found in read) / len(claims),
            "least_entails": min(found.entails for _, found in read),
            "weakest": min(max(self._share(claim), found.entails) for claim, found in read),
            "contradicts": sum(found.contradicts for _, found in read) / len(claims),
            "conflict": max(found.contradicts * self._differs(claim) for claim, found in read),
            "invented_figures": math.log1p(len(invented)),
        }
        worst, _ = min(
            read, key=lambda one: self._share(one[0]) + one[1].entails - one[1].contradicts
        )
        failed = f"No passage backs {quote(worst.text)}."
        for figure, claim in invented[:1]:
            failed = f"No passage gives the {quote(figure)} of {quote(claim.text)}."
        has_proof = bool(invented) or signals["conflict"] > 0.3 or signals["contradicts"] > 0.5
        return Evidence(
            "claims" if len(claims) > 1 else "claim",
            signals,
            "The passages back the answer's claims.",
            failed,
            doubts_pass=bool(invented) or signals["conflict"] > 0.5 or signals["weakest"] < 0.3,
            # A sound claim in other words looks much like one that has no backing.
            doubts_fail=not has_proof and signals["coverage"] > 0.3,
        )

    def _share(self, claim: Sentence) -> float:
        return share_in(claim.terms, self._known) if claim.terms else 1.0

    def _invented(self, claim: Sentence) -> list[str]:
        return [
            one.text
            for one in claim.quantities
            if one.firm
            and one.kind not in ("rate", "letter")
            and not (self.source.agreement(one) or self._given.agreement(one))
        ]

    def _differs(self, claim: Sentence) -> float:
        """The claim's similarity to a clause of the passages with another figure or polarity."""
        near = sorted(self.source.sentences, key=lambda one: -weight_in(claim.terms, one.known))[:3]
        clauses = [clause for one in near for clause in one.clauses]
        found = [0.0]
        for own in claim.clauses if clauses else []:
            like = max(clauses, key=lambda one: weight_in(own.terms, one.known))
            flips = bool(cues.NEGATION.search(own.text)) != bool(cues.NEGATION.search(like.text))
            swaps = any(
                one.firm and not like.agreement(one) and any(map(one.rivals, like.quantities))
                for one in own.quantities
            )
            found.append(
                (flips or swaps) * weight_in(own.terms, like.known) / (weight(own.terms) + 0.5)
            )
        return max(found)

    def _premise(self, claim: Sentence) -> str:
        """The sentences that cover the claim's words, chosen greedily."""
        ranked = sorted(self.source.sentences, key=lambda one: -weight_in(claim.labels, one.known))
        left, near, chosen = claim.labels, ranked[:30], list[Sentence]()
        while near and len(chosen) < 3:
            chosen.append(best := max(near, key=lambda one: weight_in(left, one.known)))
            near.remove(best)
            left = beyond(left, best.known)
        before = self.source.sentences[max(chosen[0].place - 1, 0)]
        return excerpt([*chosen[:2], before, *chosen[2:], *ranked[:5]], _PREMISE)


def _is_aside(sentence: Sentence) -> bool:
    text = sentence.text
    if text.endswith("?") or (sentence.place and text.rstrip(".").isdigit()):
        return True
    is_polite = text.endswith(":") or cues.REFUSAL.search(text) or _COURTESY.search(text)
    return bool(is_polite) and not any(one.firm for one in sentence.quantities)


def _tokens(text: str) -> list[str]:
    return [part for word in words(text) for part in (word if cjk_language(word) else [word])]
