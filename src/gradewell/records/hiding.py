"""Decides which credentials a trial, span or score loses, and restores them for grading.

Each credential is replaced by a mark. A span's metadata lists a slow hash for each mark in its
inputs and outputs, so that a process that has the same credential can put it back.
"""

import hashlib
import os
import random
import re
import string
from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from operator import attrgetter
from typing import Any

from gradewell.records.credentials import Doubt
from gradewell.records.score import Score
from gradewell.records.secrets import (
    HIDDEN,
    Hider,
    hide,
    is_in,
    known_secrets,
    secrets_in,
    with_texts,
)
from gradewell.records.span import Span
from gradewell.records.span_update import StoredSpan
from gradewell.records.trial import Trial
from gradewell.records.values import (
    Fields,
    digest,
    distinct_json,
    dumps,
    json_bytes,
    plain,
    quick_json,
)

MARKS = "hidden_values"
"""The field of a span's metadata. A mark for which it has no hash can't be put back."""

CANNOT_REGRADE = (
    "A credential in this trial was hidden when it was stored, and this evaluator would read it. "
    "Set the environment variable that held it, or run the target again."
)

_MARK = HIDDEN.encode()
_SHORT_TRIAL = 8192
_LITERAL = "not hidden"
_GRADED_KINDS = ("tool", "retriever", "llm")
_SCORE_PARTS = attrgetter("comment", "error", "details", "value")
_SALT = os.urandom(16)

_hidden_here: dict[str, str] = {}
"""By its hash, each credential that this process hid and that is not in its environment. Recorded
outputs and summary evaluators need these, since they are graded after they are stored."""


def searchable(trial: Trial) -> bytes:
    """All the text of a trial that may hold a credential. Each message is in it once."""
    texts: list[Any] = [trial.printed, trial.error]
    if not trial.spans:
        texts += trial.inputs, trial.outputs
    for span in trial.spans:
        texts += span.inputs, span.outputs, span.error, span.metadata, span.name
    parts = list(filter(None, texts))
    return distinct_json(parts) if len(trial.spans) > 1 else quick_json(parts)


def hidden_trials(
    trials: list[Trial], known: dict[str, str], texts: list[bytes] | None = None
) -> list[Trial]:
    """The trials without credentials. Pass their `searchable` texts if you have them."""
    texts = list(map(searchable, trials)) if texts is None else texts
    # One search of all short trials is far quicker than one for each.
    short = b" ".join([text for text in texts if len(text) < _SHORT_TRIAL])
    are_clean = _MARK not in short and not secrets_in(short, known)
    return [
        trial if are_clean and len(text) < _SHORT_TRIAL else _hidden_trial(trial, text, known)
        for trial, text in zip(trials, texts, strict=True)
    ]


def hidden_spans(spans: list[Span], known: dict[str, str]) -> list[Span]:
    """Spans that belong to no trial, without credentials."""
    if not (secrets := secrets_in(distinct_json(list(map(_parts, spans))), known)):
        return spans
    hider = Hider(secrets)
    return [_hidden_span(span, hider, known) for span in spans]


def hidden_client_spans(stored: list[StoredSpan]) -> list[StoredSpan]:
    """A client's spans for storage. Inputs and outputs stay as sent, so that a leak is graded."""
    known = known_secrets()
    # Extras hold settings and tracebacks. No evaluator reads them, so doubtful values go too.
    errors = secrets_in(quick_json([(each.span.error, each.extras) for each in stored]), known)
    notes = secrets_in(quick_json([each.span.metadata for each in stored]), known, Doubt.NONE)
    if not errors and not notes:
        return stored
    sure = [secret for secret, doubt in errors.items() if doubt is Doubt.NONE]
    strict, mild = Hider(errors | notes), Hider([*sure, *notes])

    def hidden(each: StoredSpan) -> StoredSpan:
        error, extras = strict.copy([each.span.error, each.extras], [])
        span = replace(each.span, error=error, metadata=mild.copy(each.span.metadata, []))
        return replace(each, span=span, extras=extras)

    return list(map(hidden, stored))


def shown_extras(extras: list[Fields]) -> list[Fields]:
    """Spans' extras for display. An earlier release stored them as they were sent."""
    shown: list[Fields] = hide(extras, secrets_in(quick_json(extras), known_secrets()))
    return shown


def without_leaks(verdicts: dict[str, str]) -> dict[str, str]:
    """The judges' verdicts that quote no credential. A mark could break a verdict's JSON."""
    secrets = secrets_in("\n".join(verdicts.values()), known_secrets(), Doubt.NONE)
    return {key: text for key, text in verdicts.items() if hide(text, secrets) == text}


def hidden_scores(scores: list[Score], known: Iterable[str]) -> list[Score]:
    """The scores without credentials. A comment may quote the answer, so doubtful values stay."""
    newest = list(_hidden_here.values())[-100:]
    parts = chain.from_iterable(map(_SCORE_PARTS, scores))
    said = [part for part in filter(None, parts) if type(part) not in (bool, int, float)]
    if not (secrets := secrets_in(quick_json(said), [*known, *newest], Doubt.NONE)):
        return scores
    return [
        replace(
            score,
            value=hide(score.value, secrets) if isinstance(score.value, str) else score.value,
            comment=hide(score.comment, secrets),
            error=hide(score.error, secrets),
            details=hide(plain(score.details), secrets),
        )
        for score in scores
    ]


def shown_spans(spans: list[Span]) -> list[Span]:
    """A client's spans for display, without the credentials in their inputs and outputs."""
    text = distinct_json(list(map(_parts, spans)))
    if not (secrets := secrets_in(text, known_secrets(), Doubt.NONE)):
        return spans
    hider = Hider(secrets)
    return [_without(span, hider, []) for span in spans]


def stand_in(secret: str) -> str:
    """A placeholder with the secret's shape. The same secret always gets the same one."""
    draw, kept = random.Random(_hash(secret)).choice, min(4, len(secret) // 5)
    kinds = string.digits, string.ascii_lowercase, string.ascii_uppercase
    others = (draw(next((kind for kind in kinds if c in kind), c)) for c in secret[kept:])
    return secret[:kept] + "".join(others)


def held_in(trial: Trial) -> dict[str, str]:
    """This process's credentials in a trial that another will store, for `keep_secret`."""
    text = searchable(trial)
    return {f"secret {n}": each for n, each in enumerate(known_secrets()) if is_in(each, text)}


def restored(trial: Trial) -> tuple[Trial, list[Span]]:
    """A stored trial with the credentials that this process holds, and the spans that lack any."""
    if not any(span.metadata and MARKS in span.metadata for span in trial.spans):
        return trial, []
    held = {_hash(secret): secret for secret in known_secrets()}
    by_hash = ChainMap({_LITERAL: HIDDEN}, held, _hidden_here)
    spans = [_restored_span(span, by_hash) for span in trial.spans]
    outputs = spans[0].outputs if trial.outputs == trial.spans[0].outputs else trial.outputs
    lacking = [span for span in spans if MARKS in (span.metadata or ())]
    return replace(trial, outputs=outputs, spans=spans), lacking


def with_stand_ins(trial: Trial) -> Trial:
    """A stored trial with a made-up key for each hidden credential. Equal ones stay equal."""

    def standing_in(span: Span) -> Span:
        if not isinstance(marks := (span.metadata or {}).get(MARKS), list):
            return span
        remaining = iter(marks)

        def key(_: object) -> str:
            mark = str(next(remaining, ""))
            return HIDDEN if mark == _LITERAL else f" sk-a1b2c3d4{digest(mark.encode())} "

        put_in = partial(re.compile(re.escape(HIDDEN)).sub, key)
        inputs, outputs = with_texts([span.inputs, span.outputs], put_in)
        return replace(span, inputs=inputs, outputs=outputs)

    root, *_ = spans = list(map(standing_in, trial.spans))
    example = replace(trial.example, inputs=root.inputs or trial.inputs)
    return replace(trial, example=example, outputs=root.outputs or trial.outputs, spans=spans)


def _parts(span: Span) -> list[Any]:
    return [span.inputs, span.outputs, span.error, span.metadata, span.name]


def _hidden_trial(trial: Trial, text: bytes, known: dict[str, str]) -> Trial:
    if not (found := secrets_in(text, known)) and _MARK not in text:
        return trial
    # What an example holds is test data. A doubtful value is data too where scores depend on it.
    given = json_bytes(parts := [trial.inputs, trial.reference_outputs, trial.metadata])
    graded = [span for span in trial.spans if span.kind in _GRADED_KINDS]
    answers = given + distinct_json([trial.outputs, *(span.outputs for span in graded)])
    arguments = answers + json_bytes([span.inputs for span in graded if span.kind == "tool"])
    data = {Doubt.NONE: given, Doubt.SOME: answers, Doubt.MUCH: arguments}
    hider = Hider(
        each for each, doubt in found.items() if each in known or each.encode() not in data[doubt]
    )
    inputs, references, metadata = hider.copy(parts, [])
    outputs, error, printed = hider.copy([trial.outputs, trial.error, trial.printed], [])
    return replace(
        trial,
        example=replace(trial.example, inputs=inputs, outputs=references, metadata=metadata),
        outputs=outputs,
        error=error,
        printed=printed,
        spans=[_hidden_span(span, hider, known) for span in trial.spans],
    )


def _without(span: Span, hider: Hider, replaced: list[str]) -> Span:
    inputs, outputs = hider.copy([span.inputs, span.outputs], replaced)
    error, metadata, name = hider.copy([span.error, span.metadata, span.name], [])
    return replace(span, inputs=inputs, outputs=outputs, error=error, metadata=metadata, name=name)


def _hidden_span(span: Span, hider: Hider, known: dict[str, str]) -> Span:
    seen: list[str] = []
    span = _without(span, hider, seen)
    if seen:
        earlier = (span.metadata or {}).get(MARKS)
        before = iter([_LITERAL] * len(seen) if earlier is None else earlier)
        marks = [next(before, "") if each == HIDDEN else _mark(each, known) for each in seen]
        span.metadata = (span.metadata or {}) | {MARKS: marks}
    return span


def _restored_span(span: Span, by_hash: Mapping[str, str]) -> Span:
    metadata = dict(span.metadata or {})
    marks = metadata.pop(MARKS, None)
    if not isinstance(marks, list) or len(marks) != dumps(_parts(span)[:2]).count(HIDDEN):
        return span
    secrets = [by_hash.get(str(mark), "") for mark in marks]
    # Digits may have been a number or text, and the mark does not say which.
    if not all(secret and not secret.isdigit() for secret in secrets):
        return span
    remaining = iter(secrets)

    def put_back(text: str) -> str:
        first, *rest = text.split(HIDDEN)
        return first + "".join(next(remaining) + part for part in rest)

    inputs, outputs = with_texts([span.inputs, span.outputs], put_back)
    return replace(span, inputs=inputs, outputs=outputs, metadata=metadata or None)


def _mark(secret: str, known: dict[str, str]) -> str:
    if secret in known:
        return _hash(secret)
    mark = hashlib.blake2b(secret.encode(), key=_SALT, digest_size=8).hexdigest()
    _hidden_here[mark] = secret
    return mark


@lru_cache(maxsize=1024)
def _hash(secret: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", secret.encode(), b"gradewell", 20_000, 5).hex()
