"""The evidence on whether an answer is true to a reference."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from gradewell.models.embedded.alignment import Alignment
from gradewell.models.embedded.entailment import Relation
from gradewell.models.embedded.figures import (
    Figure,
    figure_signals,
    match_figures,
    mismatch,
)
from gradewell.models.embedded.reading import cues
from gradewell.models.embedded.reading.terms import (
    beyond,
    script,
    share_in,
    weight,
    weight_in,
)
from gradewell.models.embedded.reading.text import Prose, Text, quote
from gradewell.models.embedded.verdict import Assessment, Evidence, Signals, log_odds_of
from gradewell.records.scripts import HAN

# In words beyond the question's.
_PHRASE, _STATEMENT, _SHORT_ANSWER = 4, 20, 15
_WARNINGS = "objection", "corrects", "refusal", "hedges", "denied", "figure_misplaced"
_OPTION = re.compile(
    r"(?<![A-Za-z])([A-E])[.)．、] ?(.{1,200}?)(?=\s+\(?[B-F][.)．、]|\s*$)", re.MULTILINE
)
_VERSION = re.compile("version|버전|版本", re.IGNORECASE)
_DECIMAL = re.compile(r"(?<![\w.$])\d+\.\d+(?![\d%])", re.ASCII)
_TOKEN = re.compile(rf"[{HAN}]|[^\W{HAN}]+")


def read_case(question: str, answer: str, references: Sequence[str]) -> "Case | Assessment":
    """The answer beside the reference that it is most like, or a verdict that needs no model."""
    if answer.split() in [one.split() for one in references]:
        return Assessment(True, 1.0, True, "The answer is the same as the reference.")
    # In a multiple-choice question, the option's text is as good as its letter.
    options = dict(_OPTION.findall(question))
    named = filter(None, (options.get(one.strip(" .()")) for one in references))
    if _VERSION.search(question):  # 3.10 is then another name than 3.1
        answer, *references = (_DECIMAL.sub(r"v\g<0>", one) for one in (answer, *references))
    asked, given = Prose(question), Prose(answer)
    documents = [one for one in map(Prose, [*references, *named]) if one.sentences]
    if not (given.sentences and documents):
        return Assessment(
            False, 0.25, False, "The answer or the reference has no words to compare."
        )
    cases = (Case(asked, given, one) for one in documents)
    return max(cases, key=lambda case: case.share(case.reference, given) + 0.5 * case.precision)


class Case(Alignment):
    """An answer beside one reference, as signals."""

    @cached_property
    def figures(self) -> list[Figure]:
        return match_figures(self.question, self.answer, self.reference, self.scale)

    def evidence(self, relations: Mapping[str, Relation], weights: Signals) -> Evidence:
        """`relations` are those of `pairs()`, and `weights` those that find a conclusion."""
        found = self._overlap() | self._entailment(relations) | self._cues()
        found |= figure_signals(self.figures, weights, len(self.point.sentences))
        point, closest = quote(self.point.text), quote(self.closest[0].text)
        if (
            self.objection
            and max(found[x] for x in ("objection", "turns", "corrects")) > 0.5
            and found["point_coverage"] > 0.5
        ):
            failed = f"{quote(self.objection.text)} contradicts {point}."
        elif found["refusal"] > 0 and found["figure_stated"] < 1:
            failed = f"The answer declines, where the reference says {point}."
        elif found["stance"] < 0 or (found["contradicts"] > 0 and found["overlap"] > 0):
            failed = f"The answer's {closest} does not agree with {point}."
        else:
            failed = f"The answer does not say {point}."
        # Two long texts that share this few words may be a paraphrase, or on another matter.
        is_distant = self.kind == "passage" and found["overlap"] < 0.3
        return Evidence(
            self.kind,
            found,
            f"The answer's {closest} agrees with {point}.",
            (found["refusal"] <= 0 and mismatch(self.figures, weights)) or failed,
            doubts_pass=is_distant or self._may_not_be_meant(found),
            doubts_fail=found["refusal"] <= 0 and self._may_be_other_words(found),
        )

    @cached_property
    def kind(self) -> str:
        size = self._size(self.reference)
        if size > _STATEMENT:
            return "passage" if self._size(self.answer) > _SHORT_ANSWER else "short_of_passage"
        if self.expected_stance:
            return "yes_or_no"
        figures = len(self._news(self.point)[1])
        if size <= _PHRASE and 2 * figures >= self._size(self.point) > 0:
            return "figure"
        return ("phrase" if size <= _PHRASE else "statement") + "_with_figure" * bool(figures)

    def _may_not_be_meant(self, found: Signals) -> bool:
        """Whether the answer retracts its match, or gives the right figure for another subject."""
        closest = self.closest[0]
        strays = (
            self.kind == "figure"
            and not weight_in(self.question.terms, closest.known | closest.heading.known)
            and weight(beyond(closest.terms, self.reference.known)) >= 3
        )
        return strays or found["stance"] < 0 or max(found[name] for name in _WARNINGS) > 0.5

    def _may_be_other_words(self, found: Signals) -> bool:
        """Whether a fail may be a right answer in another language, or by another name."""
        if script(self.answer.text) != script(self.reference.text):
            return not self.figures
        if self.kind == "passage":
            return found["overlap"] >= 0.15
        answers = found["on_topic"] >= 0.5 or self._size(self.answer) <= _PHRASE
        is_missing = found["point_coverage"] < 1 and found["figure_replaced"] < 0.5
        return (
            self.kind.startswith("phrase")
            and answers
            and is_missing
            and min(found["contradicts"], found["contradicted"]) < 0.4
        )

    def _overlap(self) -> dict[str, float]:
        answer, reference, point = self.answer, self.reference, self.point
        clauses = [one for one in reference.sentences[0].clauses if any(self._news(one))]
        return {
            "coverage": self.share(reference, answer),
            "point_coverage": self.share(point, answer),
            "conclusion_coverage": self.share(point, self.conclusion),
            "clause_coverage": self.share(point, self._giving),
            "best_clause": max(self.share(clause, answer) for clause in [point, *clauses]),
            "precision": self.precision,
            "overlap": self.share(answer, reference, whole=True),
            "on_topic": share_in(self.question.terms, answer.known),
            "substitutes": self._substitutes(),
            "point_is_figure": len(self._news(point)[1]) / (self._size(point) or 1),
            "answer_size": math.log1p(self._size(answer)) / 3,
        }

    def _entailment(self, relations: Mapping[str, Relation]) -> dict[str, float]:
        forward, backward, unread = relations["forward"], relations["backward"], Relation(0, 0)
        affirms, objects = (relations.get(name, unread) for name in ("stance", "objection"))
        objection = self.objection or Text("")
        aside = weight(beyond(objection.terms, self.question.known | self.reference.known))
        stance = self.expected_stance
        restates = any(
            one.firm and not self.reference.agreement(one) for one in objection.quantities
        )
        return {
            "entails": _log_odds(forward.entails),
            "contradicts": _log_odds(forward.contradicts),
            "entailed": _log_odds(backward.entails),
            "contradicted": _log_odds(backward.contradicts),
            "stance": stance * self.given_stance,
            "same_stance": stance * self.given_stance > 0,
            "read_stance": stance * (affirms.entails - affirms.contradicts),
            "objection": objects.contradicts / (1 + aside / 2),
            "turns": objects.contradicts * bool(cues.CONTRAST.search(objection.text)),
            "corrects": max(objects.contradicts, restates)
            * bool(cues.CORRECTION.search(objection.text)),
        }

    def _cues(self) -> dict[str, float]:
        """Signals of wording. Each counts only if the reference does not have it too."""
        opening = " ".join(one.text for one in self.answer.sentences[:2])
        point, closest = self.point.text, self.closest[0]
        denies, denied = (bool(cues.NEGATION.search(one)) for one in (point, self._giving.text))
        offers = cues.ALTERNATIVE.search(closest.text) and not cues.ALTERNATIVE.search(
            f"{self.reference.text} {self.question.text}"
        )
        return {
            "refusal": bool(cues.REFUSAL.search(opening)) - bool(cues.REFUSAL.search(point)),
            "hedges": bool(cues.HEDGE.search(opening) and not cues.HEDGE.search(point)),
            "guesses": bool(offers) * (1 - self.share(closest, self.reference)),
            "denied": denied and not denies,
        }

    @cached_property
    def _giving(self) -> Text:
        """The answer's clause that holds most of the point."""
        clauses = (clause for one in self.closest[:3] for clause in one.clauses or [one])
        return max(clauses, key=lambda one: self.share(self.point, one))

    def _substitutes(self) -> float:
        """The share of the point's words that the answer replaces, judged by their neighbours."""
        own, said = (
            ["^", *_TOKEN.findall(one.text.lower()), "$"] for one in (self.point, self.closest[0])
        )
        given = set(_TOKEN.findall(self.answer.text.lower()))
        slots = set(zip(said, said[2:], strict=False))
        lost = [n for n in range(1, len(own) - 1) if own[n] not in given]
        replaced = sum((own[n - 1], own[n + 1]) in slots for n in lost)
        return replaced / (len(lost) or 1) * (len(own) > 3)


def _log_odds(probability: float) -> float:
    """From about -1 to 1. It tells 0.99 from 0.9."""
    return log_odds_of(probability) / 6
