"""Grades the assertions that came with each example from promptfoo."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from gradewell.evaluators import BUILT_IN
from gradewell.evaluators.building import PASS_FAIL, factory, quoted
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import find_answer
from gradewell.evaluators.wording import composed
from gradewell.files.formats import promptfoo_assertions as kinds
from gradewell.files.formats.base import parsed
from gradewell.files.formats.promptfoo_assertions import (
    flattened,
    items_in,
    kind_of_check,
    obstacle,
)
from gradewell.records.errors import BadInput, NoVerdict, listed
from gradewell.records.example import Example
from gradewell.records.score import NOT_APPLICABLE, Score
from gradewell.records.transcript import Transcript
from gradewell.records.values import Fields, as_text
from gradewell.wire.shapes import as_dict, as_list

_MOST_JSON_STARTS = 200


@factory
def assertions(
    *,
    skip: list[str] | None = None,
    judged: bool = False,
    judge: object = None,
    answer: str | None = None,
    key: str = "assertions",
) -> Evaluator:
    """Passes if the answer meets every assertion in the example's metadata `assert`.

    `skip` names the types to leave out. With `judged`, it asks the judge about `llm-rubric` and
    the like.
    """

    def grade(
        outputs: Fields, metadata: Fields, run: Any, transcript: Transcript, ruled: Any = None
    ) -> Score:
        if not (checks := _checks(metadata, skip or ())):
            return NOT_APPLICABLE
        text = find_answer(outputs, answer, transcript)

        def verdict(check: Fields) -> Score:
            if kind_of_check(check) not in kinds.JUDGED:
                return _by_rule(check, text, run)
            if ruled is None:
                raise BadInput(f"`{check['type']}` needs a judge: write assertions(judged=True).")
            return ruled[as_text(check)]  # type: ignore[no-any-return]

        return _of_set({"assert": checks}, verdict)

    async def grade_with_judge(
        inputs: Fields,
        outputs: Fields,
        metadata: Fields,
        run: Any,
        transcript: Transcript,
        attachments: Any,
        judge: Any,
    ) -> Score:
        parts = {"inputs": inputs, "outputs": outputs, "metadata": {}, "transcript": transcript}
        parts["attachments"] = attachments
        ruled = {}
        for check in flattened(_checks(metadata, skip or ())):
            if kind_of_check(check) in kinds.JUDGED:
                ruled[as_text(check)] = await _by_judge(check, parts, answer, judge)
        score = grade(outputs, metadata, run, transcript, ruled)
        if ruled:
            score.judge = judge.llm_name
        return score

    if judged or judge is not None:
        return Evaluator(key, grade_with_judge, PASS_FAIL, judge=judge, whole=True)
    return Evaluator(key, grade, PASS_FAIL, quick=True, whole=True)


def with_assertions(given: Sequence[object], examples: Iterable[Example]) -> list[object]:
    """A run's evaluators, with `assertions` if the examples have any, set up for them."""
    others = [each for each in given if each is not None and each != "assertions"]
    listed_checks = [check for example in examples for check in _listed(example.metadata)]
    if not (checks := _checks({kinds.ASSERTIONS: listed_checks}, ())):
        return [each for each in given if each is not None]
    return [*others, "assertions(judged=True)" if _needs_judge(checks) else "assertions"]


def _needs_judge(checks: list[Fields]) -> bool:
    return any(kind_of_check(check) in kinds.JUDGED for check in flattened(checks))


def _listed(metadata: Fields) -> list[Fields]:
    return [check for check in as_list(metadata.get(kinds.ASSERTIONS)) if "type" in as_dict(check)]


def _checks(metadata: Fields, skip: Iterable[str]) -> list[Fields]:
    """The assertions to grade. One that can't be graded is refused, and never counts as met."""
    checks = _without(_listed(metadata), set(skip))
    if refused := kinds.unsupported(checks):
        options = f"skip={json.dumps([*skip, *refused])}" + ", judged=True" * _needs_judge(checks)
        raise BadInput(
            f"promptfoo's {listed(refused)} can't be graded here. Write an evaluator for what "
            f"they check, and grade the rest with: -e 'assertions({options})'"
        )
    return checks


def _without(checks: list[Fields], skip: set[str]) -> list[Fields]:
    kept = []
    for check in checks:
        if check["type"] == kinds.SET:
            check = check | {"assert": _without(check.get("assert") or [], skip)}
        is_skipped = skip & {check["type"], kind_of_check(check), obstacle(check)}
        # In promptfoo, an assertion with no weight always passes.
        if not is_skipped and check.get("weight") != 0 and check.get("assert") != []:
            kept.append(check)
    return kept


def _of_set(group: Fields, verdict: Callable[[Fields], Score]) -> Score:
    """All must be met or, with a `threshold`, that share of their weights."""
    met = unknown = total = 0.0
    failed, errors, scores = [], [], []
    for check in group["assert"]:
        score = _of_set(check, verdict) if check["type"] == kinds.SET else verdict(check)
        scores.append(score)
        total += (weight := float(check.get("weight", 1)))
        if score.value is None:
            unknown += weight
            errors.append(f"{check['type']}: {score.error}")
        elif bool(score.value) != check["type"].startswith("not-"):
            met += weight
        else:
            about = check.get("value", check.get("threshold"))
            what = check["type"] if about is None else f"{check['type']} {quoted(about)}"
            failed.append(f"Not met: {what}. {score.comment or ''}".strip())
    needed = float(group.get("threshold", 1)) * total - 1e-9
    if met < needed <= met + unknown:
        return Score(error=" ".join(errors))
    return Score("", met >= needed, "\n".join(failed) or None, sure=all(s.sure for s in scores))


def _by_rule(check: Fields, text: str, run: Any) -> Score:
    """Whether the assertion holds, before any `not-`."""
    kind, value = kind_of_check(check), check.get("value")
    if kind in kinds.LIMITS:
        limit = check["threshold"] / (1000 if kind == "latency" else 1)
        return _as_score(BUILT_IN["budget"](**{kind: limit}).function(run=run))
    if kind in kinds.OF_JSON:
        valid = BUILT_IN["json_schema"](parsed(value), answer="json").function
        documents = [text] if kind == "is-json" else _json_in(text)
        scores = [_as_score(valid(outputs={"json": each})) for each in documents]
        return next((s for s in scores if s.value), scores[0] if scores else Score(value=False))
    if kind == "equals" and value != "":
        given = {"answer": text if isinstance(value, str) else parsed(text)}
        return _as_score(BUILT_IN["exact_match"]().function(given, {"answer": [value]}))
    if kind == "regex":
        return _as_score(BUILT_IN["matches"](as_text(value)).function({"answer": text}, {}))
    return Score(value=_holds(kind, composed(text), value, check.get("threshold", 5)))


def _holds(kind: str, text: str, value: Any, most_edits: float) -> bool:
    """Plain text comparisons. Unlike our `contains`, promptfoo's finds `5` in `15`."""
    wanted = [
        composed(one) for one in (items_in(value) if kind in kinds.OF_LISTS else [as_text(value)])
    ]
    if kind == "equals":
        return not text.strip()
    if kind == "starts-with":
        return text.startswith(wanted[0])
    if kind == "levenshtein":
        from rapidfuzz.distance import Levenshtein

        return Levenshtein.distance(text, wanted[0], score_cutoff=int(most_edits)) <= most_edits
    if kind.startswith("i"):
        text, wanted = text.casefold(), [one.casefold() for one in wanted]
    return (any if kind.endswith("-any") else all)(one in text for one in wanted)


def _json_in(text: str) -> list[str]:
    found, end = [], 0
    for start in [each.start() for each in re.finditer(r"[{\[]", text)][:_MOST_JSON_STARTS]:
        with suppress(ValueError, RecursionError):
            if start >= end:
                end = json.JSONDecoder().raw_decode(text, start)[1]
                found.append(text[start:end])
    return found


async def _by_judge(check: Fields, parts: Fields, answer: str | None, judge: Any) -> Score:
    kind, value = kind_of_check(check), as_text(check.get("value"))
    if kind in kinds.RUBRICS:
        # On one line it is one criterion. Its lines are often a scale, and not a list.
        made = BUILT_IN["criteria"](f"The answer meets this rubric: {' '.join(value.split())}")
    else:
        made = BUILT_IN["correctness" if kind in kinds.FACTS else "relevance"](answer=answer)
    given = parts | {"reference_outputs": {"answer": value}}
    try:
        score = _as_score(await made.function(**{n: given[n] for n in made.wanted}, judge=judge))
    except NoVerdict as error:
        return Score(error=str(error))
    return score


def _as_score(returned: Any) -> Score:
    return returned if isinstance(returned, Score) else Score(value=returned)
