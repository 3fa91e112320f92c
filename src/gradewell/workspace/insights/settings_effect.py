"""Finds the settings that had no visible effect on the traces of a target's variants."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

from gradewell.records.secrets import without_secrets
from gradewell.records.span import Span
from gradewell.records.translation import _
from gradewell.records.trial import Status, Trial
from gradewell.records.values import Fields, as_text, fingerprint
from gradewell.wire.deduplication import distinct_calls
from gradewell.wire.messages import messages_in
from gradewell.wire.trace import OPTIONS, SERVER, Trace, metadata_text
from gradewell.workspace.experiments.experiment import StoredExperiment

_TRIALS_READ = 100
_IN_ANY_TRACE = ("model", "prompt")
"""Without the hook a span has no temperature and the like, but it does show these."""


class _Step(NamedTuple):
    is_model: bool
    options: str
    asked: str
    answered: str


class _Story(NamedTuple):
    """What a trial did, as hashes."""

    steps: list[_Step]
    ending: str
    shows_options: bool


def idle_settings(experiments: Sequence[StoredExperiment]) -> Iterator[str]:
    """A warning for each setting of which some values made the same model calls."""
    settings = [each.record.settings.get("parameters") or {} for each in experiments]
    stories: dict[int, dict[object, _Story]] = {}

    def stories_of(place: int) -> dict[object, _Story]:
        if place not in stories:
            trials = islice(experiments[place].stream(with_spans=True), _TRIALS_READ)
            ran = (each for each in trials if each.status is not Status.MISSING)
            stories[place] = {(each.example_id, each.repetition): _story(each) for each in ran}
        return stories[place]

    # A setting may matter only with some values of the others.
    idle: dict[tuple[str, str, str], bool] = {}
    for one, other in combinations(range(len(experiments)), 2):
        if name := _only_difference(settings[one], settings[other]):
            first, second = (_shown(settings[place], name) for place in (one, other))
            if idle.get((name, first, second), True):
                idle[name, first, second] = _are_alike(name, stories_of(one), stories_of(other))
    for name in dict.fromkeys(key[0] for key in idle):
        pairs = {key[1:]: is_idle for key, is_idle in idle.items() if key[0] == name}
        groups: list[list[str]] = []
        for first, second in (pair for pair, is_idle in pairs.items() if is_idle):
            if (group := next((each for each in groups if first in each), None)) is None:
                groups.append(group := [first])
            group += [second] * (second not in group)
        for group in groups:
            yield (
                _(
                    "The traces show no effect of `%(name)s`: with %(values)s the target made "
                    "the same model calls. Check that it passes the value on.",
                    name=name,
                    values=" and ".join(group),
                )
            )


def _only_difference(one: Fields, other: Fields) -> str | None:
    names = [name for name in one if name not in other or one[name] != other[name]]
    return names[0] if len(names) == 1 and one.keys() == other.keys() else None


def _shown(parameters: Fields, name: str) -> str:
    text = " ".join(as_text(without_secrets(parameters)[name]).split())
    return text if len(text) <= 40 else f"{text[:30]}… ({fingerprint(text)[:6]})"


def _are_alike(name: str, ours: dict[object, _Story], theirs: dict[object, _Story]) -> bool:
    pairs = [(story, theirs[key]) for key, story in ours.items() if key in theirs]
    if not any(step.is_model for story, _ in pairs for step in story.steps):
        return False
    shows_it = any(word in name.lower() for word in _IN_ANY_TRACE)
    if not shows_it and not all(story.shows_options for pair in pairs for story in pair):
        return False
    options = [
        {step.options for pair in pairs for step in pair[side].steps if step.is_model}
        for side in (0, 1)
    ]
    return options[0] == options[1] and all(_part_by_chance(*pair) for pair in pairs)


def _part_by_chance(one: _Story, other: _Story) -> bool:
    """True if two trials are equal, or first differ in a model's reply to the same request."""
    for ours, theirs in zip(one.steps, other.steps, strict=False):
        if ours != theirs:
            return ours.is_model and ours[:3] == theirs[:3]
    return (len(one.steps), one.ending) == (len(other.steps), other.ending)


def _story(trial: Trial) -> _Story:
    trace = Trace(trial.spans)
    models = distinct_calls(trace, "llm")
    others = [*distinct_calls(trace, "tool"), *distinct_calls(trace, "retriever")]
    steps = [_step(span) for span in sorted([*models, *others], key=lambda span: span.start)]
    shows_options = all(metadata_text(span, OPTIONS) for span in models)
    return _Story(steps, fingerprint(trial.error, _without_ids(trial.outputs)), shows_options)


def _step(span: Span) -> _Step:
    sent = [metadata_text(span, field) for field in (OPTIONS, SERVER)]
    options = fingerprint(span.model if span.kind == "llm" else span.name, sent)
    asked, answered = (fingerprint(_without_ids(part)) for part in (span.inputs, span.outputs))
    return _Step(span.kind == "llm", options, asked, answered)


def _without_ids(fields: Fields | None) -> object:
    """Messages hold ids and times that differ in every run."""
    said = [
        (
            each.role,
            each.text,
            [x.url for x in each.media],
            [(c.name, c.arguments) for c in each.tool_calls],
        )
        for each in messages_in(fields) or ()
    ]
    texts = {name: x for name, x in (fields or {}).items() if name in ("input", "answer", "output")}
    return (said, {name: x for name, x in texts.items() if isinstance(x, str)}) if said else fields
