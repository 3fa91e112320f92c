"""Converts LangSmith's feedback to and from annotations."""

import math
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, replace

from gradewell.records.annotation import Annotation, Sender, Source
from gradewell.records.errors import BadInput
from gradewell.records.ids import new_id
from gradewell.records.score import Scale, Score
from gradewell.records.values import Fields, as_text
from gradewell.wire.field_reader import FieldReader, dashed
from gradewell.wire.shapes import as_dict, as_list, text_of
from gradewell.wire.times import iso

SENDERS: dict[str, Sender] = {"model": "evaluator", "api": "code", "app": "person"}
"""By the type of a feedback's source."""

_TYPES = {sender: name for name, sender in SENDERS.items()}
_KEPT = ("trace_id", "extra", "feedback_config", "feedback_group_id")
# `push` adds these to a source's metadata: a number that `score` can't hold, and the key's scale.
_EXACT, _SCALE = "gradewell_score", "gradewell_scale"
_LARGEST_SCORE = 99_999
_OTEL_SPAN_ID = re.compile(r"[0-9a-fA-F]{16}")
_COMMENTS_SHOWN = 10


def feedback_in(given: FieldReader) -> Annotation:
    fields, source = given.fields, given.inner("feedback_source")
    span_id, project_id = run_id_in(given), given.uuid("session_id")
    if span_id is None and project_id is None:
        raise BadInput("Feedback needs a `run_id`, or the `session_id` of a project.")
    given.uuid("trace_id"), given.uuid("feedback_group_id")  # refuses what is not a UUID
    about, created_at = source.object("metadata") or {}, given.time("created_at") or time.time()
    annotation = Annotation(
        span_id,
        key=given.name("key"),
        author=source.text("user_name") or source.text("user_id") or text_of(about, "user") or "",
        id=given.uuid("id") or new_id(),
        project_id=project_id,
        created_at=created_at,
        modified_at=given.time("modified_at") or created_at,
        sender=SENDERS.get(source.text("type") or "", "code"),
        scale=_stated_scale(as_dict(about.get(_SCALE))) or scale_in(fields),
        comparison_id=given.uuid("comparative_experiment_id"),
        thread_id=given.text("feedback_thread_id") or None,
        extras={name: fields[name] for name in _KEPT if fields.get(name)} | {"source": about},
    )
    failed = fields.get("error") is True or given.inner("extra").fields.get("error") is True
    exact = {"score": about[_EXACT]} if _EXACT in about else {}
    named = {} if fields.get("score") is not None else _category_score(fields)
    return _with_verdict(annotation, fields | named | exact, failed)


def run_id_in(given: FieldReader) -> str | None:
    """A run's UUID. An OpenTelemetry span id, which has half as many digits, is padded."""
    sent = given.fields.get("run_id")
    if isinstance(sent, str) and _OTEL_SPAN_ID.fullmatch(sent):
        return sent.lower().zfill(32)
    return given.uuid("run_id")


def changed_by(patch: FieldReader, annotation: Annotation) -> Annotation:
    """A null in the patch clears its field. A new score or value clears an error."""
    fields = _verdict_out(annotation) | {"correction": annotation.correction} | patch.fields
    is_empty = fields["score"] is None and fields["value"] is None
    return _with_verdict(annotation, fields, annotation.error is not None and is_empty)


def scale_in(fields: Fields) -> Scale | None:
    """The scale in a feedback config. None if it states nothing."""
    config = as_dict(fields.get("feedback_config"))
    levels = _categories(config).values()
    bounds = _range([config.get("min"), config.get("max")])
    bounds = bounds or _range([min(levels, default=None), max(levels, default=None)])
    scale = Scale(None, bounds, fields.get("is_lower_score_better") is True)
    return None if scale == Scale() else scale


def feedback_out(given: Annotation) -> Fields:
    extras = dict(given.extras or {})
    extras.pop("verdict", None)
    sender = given.sender or ("evaluator" if given.source is Source.EVALUATOR else "person")
    marks = {name: True for name in ("outdated", "settles") if getattr(given, name)}
    about = extras.pop("source", {})
    source = {"type": _TYPES[sender], "metadata": (about or {}) | marks if marks else about}
    return {
        "id": dashed(given.id),
        "run_id": dashed(given.span_id),
        "trace_id": None,
        "session_id": dashed(given.project_id),
        "key": _key(given),
        **_verdict_out(given),
        "correction": given.correction,
        "created_at": iso(given.created_at),
        "modified_at": iso(given.modified_at),
        "feedback_source": source | {"user_name": given.author or None},
        "comparative_experiment_id": dashed(given.comparison_id),
        **({"feedback_thread_id": given.thread_id} if given.thread_id else {}),
        **({} if given.error is None else {"extra": {"error": True}}),
        **extras,
    }


def feedback_stats(annotations: Iterable[Annotation]) -> Fields:
    """If an evaluator gives a key, what people give under that key stays out of its figures."""
    by_key = defaultdict(list)
    for each in annotations:
        if not each.outdated:
            by_key[_key(each)].append(each)
    return {key: _stats(_without_people(given)) for key, given in by_key.items()}


def score_out(score: Score) -> Fields:
    """The feedback that `push` sends. With no score and no value, the evaluator does not apply."""
    kind = "pass_fail" if score.kind == "classification" else score.kind
    about: Fields = {_SCALE: asdict(Scale(kind, score.range, score.lower_is_better))}
    verdict = {"value" if isinstance(score.value, str) else "score": score.value}
    if isinstance(number := score.value, int | float):
        # LangSmith keeps four decimals and five digits. Our server reads the exact number.
        fitting = round(number, 4) if abs(number) < _LARGEST_SCORE else None
        if fitting != number:
            verdict, about[_EXACT] = {"score": fitting}, number
    return {
        "key": score.key,
        **verdict,
        "comment": score.error or score.comment,
        "error": score.error is not None,
        "feedback_source": {"type": "model", "metadata": about},
    }


def label_out(label: Annotation) -> Fields:
    """The feedback that `push` sends."""
    source = {"type": "app", "metadata": {"user": label.author}}
    verdict = {"key": _key(label), "score": float(label.value or 0), "comment": label.comment}
    return verdict | {"feedback_source": source}


def _with_verdict(annotation: Annotation, fields: Fields, failed: bool) -> Annotation:
    score, value = fields.get("score"), fields.get("value")
    comment = FieldReader(fields).text("comment")
    if score is not None and not (isinstance(score, int | float) and math.isfinite(score)):
        raise BadInput("`score` must be a number, true, false or null. Put text in `value`.")
    number = score if score is None or isinstance(score, bool) else float(score)
    extras = {name: each for name, each in (annotation.extras or {}).items() if name != "verdict"}
    if failed or value is not None:  # an annotation alone could not give these back as they came
        extras["verdict"] = {"score": number, "value": value} | (
            {"comment": comment} if failed else {}
        )
    return replace(
        annotation,
        value=value if number is None and isinstance(value, int | float) else number,
        text=None if value is None else as_text(value),
        comment=None if failed else comment,
        error=(comment or "The evaluator failed.") if failed else None,
        correction=fields.get("correction"),
        extras=extras,
    )


def _verdict_out(given: Annotation) -> Fields:
    verdict: Fields = {
        "score": given.value,
        "value": given.text,
        "comment": given.error or given.comment,
    }
    verdict |= (given.extras or {}).get("verdict", {})
    if isinstance(score := verdict["score"], float) and score.is_integer() and abs(score) < 1e15:
        verdict["score"] = int(score)
    return verdict


def _categories(config: Fields) -> dict[str, float]:
    """The number of each category, by its label."""
    return {
        as_text(each.get("label") or each["value"]): each["value"]
        for each in map(as_dict, as_list(config.get("categories")))
        if isinstance(each.get("value"), int | float)
    }


def _category_score(fields: Fields) -> Fields:
    """The score of feedback that only names its category."""
    known, named = _categories(as_dict(fields.get("feedback_config"))), fields.get("value")
    return {"score": known[named]} if isinstance(named, str) and named in known else {}


def _stated_scale(stated: Fields) -> Scale | None:
    if not stated:
        return None
    kind = stated.get("kind") if stated.get("kind") in ("pass_fail", "number", "class") else None
    return Scale(kind, _range(as_list(stated.get("range"))), stated.get("lower_is_better") is True)


def _range(bounds: list[object]) -> tuple[float, float] | None:
    match bounds:
        case [int() | float() as low, int() | float() as high] if low < high:
            return low, high
    return None


def _key(given: Annotation) -> str:
    return given.key or "label"


def _without_people(given: list[Annotation]) -> list[Annotation]:
    by_evaluator = [each for each in given if each.source is Source.EVALUATOR]
    return by_evaluator or [x for x in given if x.sender and not x.is_personal] or given


def _stats(given: list[Annotation]) -> Fields:
    verdicts = list(map(_verdict_out, given))
    graded = [verdict for each, verdict in zip(given, verdicts, strict=True) if each.error is None]
    scores = [float(each["score"]) for each in graded if each["score"] is not None]
    mean = sum(scores) / (len(scores) or 1)
    return {
        "n": sum(each["score"] is not None or each["value"] is not None for each in graded),
        "avg": mean if scores else None,
        "stdev": math.dist(scores, [mean] * len(scores)) / len(scores) ** 0.5 if scores else None,
        "min": min(scores, default=None),
        "max": max(scores, default=None),
        "errors": len(given) - len(graded),
        "values": dict(Counter(as_text(x["value"]) for x in graded if x["value"] is not None)),
        "comments": [each["comment"] for each in verdicts if each["comment"]][:_COMMENTS_SHOWN],
    }
