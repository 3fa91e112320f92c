"""Extracts the features of a trial that might explain a failure."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import lru_cache
from itertools import combinations, islice
from typing import Any, NamedTuple

from gradewell.models.embedded.reading.cues import REFUSAL
from gradewell.records.conventions import CLASS, named, normalise
from gradewell.records.example import TEST_CASE
from gradewell.records.scripts import cjk_language
from gradewell.records.transcript import ToolCall, Transcript
from gradewell.records.translation import N_, Deferred
from gradewell.records.trial import Status, Trial
from gradewell.records.values import as_text, dumps, is_blank


class PatternKind(IntEnum):
    """The kinds of pattern, causes before symptoms. Among overlapping ones, the first is
    reported."""

    ERROR = auto()
    NO_TOOL = auto()
    CUT_OFF = auto()
    LOOP = auto()
    TOOL_ERROR = auto()
    TOOL_NEVER_RAN = auto()
    UNCONFIRMED_WRITE = auto()
    GAVE_UP = auto()
    WRONG_FIELD = auto()
    SIDE_EFFECT = auto()
    MISSED_CHANGE = auto()
    TOOL_NOT_CALLED = auto()
    EXPECTED_CALL_MISSED = auto()
    UNEXPECTED_CALL = auto()
    EMPTY_RETRIEVAL = auto()
    WRONG_RETRIEVAL = auto()
    REFUSAL = auto()
    EMPTY_ANSWER = auto()
    TOOL_CALLED = auto()
    EMPTY_RESULT = auto()
    TOOL_ORDER = auto()
    RIGHT_RETRIEVAL = auto()
    SLICE = auto()
    LANGUAGE = auto()
    INPUT_LENGTH = auto()
    DOCUMENT = auto()
    TOOL_COUNT = auto()

    @property
    def is_a_fault(self) -> bool:
        """Whether it is a problem in itself. The other kinds only describe a trial."""
        return self <= PatternKind.EMPTY_ANSWER

    @property
    def is_of_an_action(self) -> bool:
        return PatternKind.UNCONFIRMED_WRITE <= self <= PatternKind.MISSED_CHANGE

    @property
    def is_of_the_example(self) -> bool:
        return self in (PatternKind.SLICE, PatternKind.LANGUAGE, PatternKind.INPUT_LENGTH)


class Pattern(NamedTuple):
    kind: PatternKind
    words: str
    """The end of the sentence "3 of 5 failures ..."."""
    general: bool = False
    """True if a more specific pattern exists. That one is reported if it covers the same trials."""


class NumericFeature(NamedTuple):
    """A number that is turned into threshold patterns after all trials are read."""

    kind: PatternKind
    words: Deferred
    """As a pattern's, with the value `amount` still to be filled in."""
    may_be_low: bool = True


@dataclass(frozen=True, slots=True)
class TrialEvidence:
    """A trial with the fields that evaluators would read from it."""

    trial: Trial
    transcript: Transcript
    question: str
    answer: str | None
    """None if no single field is the answer."""
    source_rank: int | None = None
    """The search rank of the example's source, or 0 if it was not retrieved."""
    expected_tools: list[str] | None = None


@dataclass(slots=True)
class Profile:
    """The patterns of one trial. Only this is kept in memory, not the trial."""

    trial_id: str
    example_id: str
    group: str
    """The same for all repetitions of one task."""
    failed: bool
    patterns: list[Pattern]
    quantities: dict[NumericFeature, float]
    tools: set[str] | None
    """The tools that it called. None if it gave no answer, since it might have called more."""
    asked_a_model: bool


STILL_WRONG = Pattern(PatternKind.RIGHT_RETRIEVAL, N_("retrieved the right document"))
NO_TOOL = Pattern(PatternKind.NO_TOOL, N_("called no tool"))
NO_DOCUMENT = Pattern(PatternKind.EMPTY_RETRIEVAL, N_("retrieved no document"), general=True)
SOURCE_MISSED = Pattern(PatternKind.WRONG_RETRIEVAL, N_("missed the right document"), general=True)

_IN_THE_QUESTION = {
    "Korean": N_("had Korean in the question"),
    "Chinese": N_("had Chinese in the question"),
    "Japanese": N_("had Japanese in the question"),
}
_LOOP = 3
_LOW_RANK = 3
_MOST_ORDERED = 12
_MOST_ITEMS = 20
_MOST_FIELDS = 100
_LONGEST_VALUE = 200
_LONGEST_NAME = 80
_OPENING = 300
"""A refusal comes at the start of an answer."""

_NOTHING = re.compile(
    r"""\W*(null|none|no (\w+ ){0,2}(results?|match(es)?|documents?)( found)?|nothing \w+"""
    r"""|not found|(검색 ?)?결과가? 없\w*|(没有|未)找到\w{0,6})?\W*""",
    re.I,
)
_DANGLING = re.compile(r"(?:[,，、]|\w (?:the|an|of|and|or|to|with|for|that|is|are))$")
_UNFINISHED = re.compile(r"(?:\w[.!?] |[。！？])[^.!?。！？\n]{12,}[^\W\d]$")


def profile_of(
    evidence: TrialEvidence, group: str, of_actions: Sequence[Pattern] = (), *, failed: bool
) -> Profile:
    trial, transcript = evidence.trial, evidence.transcript
    calls = [call for call in transcript.tool_calls if call.ran]
    patterns = [*_of_example(evidence), *_of_calls(transcript), *_of_order(calls), *of_actions]
    if transcript.cut_off:
        patterns.append(Pattern(PatternKind.CUT_OFF, N_("had a reply cut off at the token limit")))
    # After a crash, a missing answer or call is only a symptom.
    answered = trial.status is Status.DONE
    if answered:
        patterns += [] if calls else [NO_TOOL]
        patterns += _against_expected(calls, evidence.expected_tools)
        patterns += (*_of_retrieval(evidence), *_of_answer(evidence.answer))
    else:
        patterns += _of_error(trial)
    return Profile(
        trial.id,
        trial.example_id,
        group,
        failed,
        list(map(_interned, dict.fromkeys(patterns))),
        {_interned(feature): value for feature, value in _quantities(trial, calls)},
        {call.name for call in calls} if answered else None,
        asked_a_model=trial.measures.model_calls > 0,
    )


@lru_cache(maxsize=10_000)
def _interned(feature: Any) -> Any:
    """One shared object for equal patterns, since thousands of trials repeat the same ones."""
    return feature


def not_called(tool: str) -> Pattern:
    return Pattern(
        PatternKind.TOOL_NOT_CALLED, N_("skipped the tool %(tool)s", tool=quoted_name(tool))
    )


def _of_error(trial: Trial) -> Iterator[Pattern]:
    if trial.status is Status.PAUSED:
        yield Pattern(PatternKind.ERROR, N_("stopped to wait for a person"))
        return
    yield Pattern(PatternKind.ERROR, N_("ended in an error"), general=True)
    if trial.error_kind and trial.error_kind != "recorded error":
        yield Pattern(
            PatternKind.ERROR,
            N_("ended in an error (%(error_kind)s)", error_kind=quoted_name(trial.error_kind)),
        )


def _of_calls(transcript: Transcript) -> Iterator[Pattern]:
    repeats: Counter[tuple[str, str]] = Counter()
    for call in transcript.tool_calls:
        tool = quoted_name(call.name)
        if not call.ran:
            yield Pattern(
                PatternKind.TOOL_NEVER_RAN, N_("asked for %(tool)s, which never ran", tool=tool)
            )
            continue
        repeats[tool, dumps(call.arguments)] += 1
        yield Pattern(PatternKind.TOOL_CALLED, N_("called %(tool)s", tool=tool))
        if call.error is not None:
            yield Pattern(PatternKind.TOOL_ERROR, N_("got an error from a tool"), general=True)
            yield Pattern(PatternKind.TOOL_ERROR, N_("got an error from %(tool)s", tool=tool))
        elif call.result is not None and len(call.result) < 60 and _NOTHING.fullmatch(call.result):
            yield Pattern(
                PatternKind.EMPTY_RESULT, N_("got an empty result from %(tool)s", tool=tool)
            )
    for (tool, _), times in repeats.items():
        if times >= _LOOP:
            yield Pattern(
                PatternKind.LOOP,
                N_("looped, repeating one tool call %(count)s or more times", count=_LOOP),
                general=True,
            )
            yield Pattern(
                PatternKind.LOOP,
                N_(
                    "looped, repeating one call to %(tool)s %(count)s or more times",
                    tool=tool,
                    count=_LOOP,
                ),
            )
        if times > 1:
            yield Pattern(
                PatternKind.LOOP, N_("repeated a tool call with the same arguments"), general=True
            )


def _of_order(calls: list[ToolCall]) -> Iterator[Pattern]:
    first_steps: dict[str, int] = {}
    for call in calls:
        first_steps.setdefault(quoted_name(call.name), call.step)
    for (one, early), (other, late) in combinations(islice(first_steps.items(), _MOST_ORDERED), 2):
        if early < late:
            yield Pattern(
                PatternKind.TOOL_ORDER, N_("called %(one)s before %(other)s", one=one, other=other)
            )
    for tool, step in first_steps.items():
        if step == calls[0].step:
            yield Pattern(
                PatternKind.TOOL_ORDER, N_("began by calling %(tool)s", tool=tool), general=True
            )


def _against_expected(calls: list[ToolCall], expected: list[str] | None) -> Iterator[Pattern]:
    if expected is None:
        return
    made = Counter(normalise(call.name) for call in calls)
    wanted = Counter(map(normalise, expected))
    for tool in expected:
        if made[normalise(tool)] < wanted[normalise(tool)]:
            yield Pattern(
                PatternKind.EXPECTED_CALL_MISSED, N_("left out an expected tool call"), general=True
            )
            yield Pattern(
                PatternKind.EXPECTED_CALL_MISSED,
                N_("left out an expected call to %(tool)s", tool=quoted_name(tool)),
            )
    for call in calls:
        if made[normalise(call.name)] > wanted[normalise(call.name)]:
            yield Pattern(
                PatternKind.UNEXPECTED_CALL,
                N_("made an unexpected call to %(tool)s", tool=quoted_name(call.name)),
            )


def _of_retrieval(evidence: TrialEvidence) -> Iterator[Pattern]:
    searches, rank = evidence.transcript.retrievals, evidence.source_rank
    if not any(searches):
        yield NO_DOCUMENT
    if not all(searches):
        yield Pattern(PatternKind.EMPTY_RETRIEVAL, N_("had a search that came back empty"))
    if rank == 0:
        yield SOURCE_MISSED
        if any(searches):
            yield Pattern(PatternKind.WRONG_RETRIEVAL, N_("retrieved only wrong documents"))
    elif rank is not None:
        yield STILL_WRONG
        if rank > _LOW_RANK:
            yield Pattern(
                PatternKind.WRONG_RETRIEVAL,
                N_("had the right document below rank %(rank)s", rank=_LOW_RANK),
            )
    sources = dict.fromkeys(each.source for search in searches for each in search)
    for source in islice(filter(None, sources), _MOST_ITEMS):
        yield Pattern(PatternKind.DOCUMENT, N_("retrieved %(source)s", source=quoted_name(source)))


def _of_answer(answer: str | None) -> Iterator[Pattern]:
    if answer is None:
        return
    if not (answer := answer.strip()):
        yield Pattern(PatternKind.EMPTY_ANSWER, N_("gave an empty answer"))
        return
    if REFUSAL.search(answer[:_OPENING].replace("’", "'")):
        yield Pattern(PatternKind.REFUSAL, N_("refused, or said that they had no answer"))
    if _DANGLING.search(answer[-10:]) or _UNFINISHED.search(answer[-_OPENING:]):
        yield Pattern(PatternKind.CUT_OFF, N_("had an answer cut off mid-sentence"), general=True)


def _of_example(evidence: TrialEvidence) -> Iterator[Pattern]:
    example = evidence.trial.example
    for field, value in _fields(evidence.trial):
        for item in value[:_MOST_ITEMS] if isinstance(value, list) else [value]:
            is_short = not isinstance(item, dict | list) and len(as_text(item)) <= _LONGEST_VALUE
            if is_short and not is_blank(item):
                yield Pattern(
                    PatternKind.SLICE,
                    N_("had %(field)s = %(value)s", field=field, value=quoted_name(as_text(item))),
                )
    for split in example.splits:
        yield Pattern(
            PatternKind.SLICE, N_("came from the split %(split)s", split=quoted_name(split))
        )
    if language := cjk_language(evidence.question):
        yield Pattern(PatternKind.LANGUAGE, _IN_THE_QUESTION[language])


def _quantities(trial: Trial, calls: list[ToolCall]) -> Iterator[tuple[NumericFeature, float]]:
    length = sum(len(as_text(value)) for value in trial.inputs.values())
    yield (
        NumericFeature(
            PatternKind.INPUT_LENGTH, N_("had an input length of %(amount)s characters")
        ),
        length,
    )
    yield (
        NumericFeature(PatternKind.TOOL_COUNT, N_("made %(amount)s tool calls"), may_be_low=False),
        len(calls),
    )
    for tool, times in Counter(call.name for call in calls).items():
        yield (
            NumericFeature(
                PatternKind.TOOL_COUNT,
                N_("called %(tool)s %(amount)s times", tool=quoted_name(tool), amount=""),
                may_be_low=False,
            ),
            times,
        )
    for name, value in islice(trial.metadata.items(), _MOST_FIELDS):
        if type(value) in (int, float):
            yield (
                NumericFeature(
                    PatternKind.SLICE,
                    N_("had %(field)s of %(amount)s", field=quoted_name(name), amount=""),
                ),
                value,
            )


def _fields(trial: Trial) -> Iterator[tuple[str, object]]:
    """The fields that group examples: metadata, a test's parameters and the expected class."""
    parameters = trial.inputs if trial.example_id.startswith(TEST_CASE) else {}
    reference = trial.reference_outputs
    classes = {name: reference[name] for name in named(reference, CLASS)}
    for name, value in islice(trial.metadata.items(), _MOST_FIELDS):
        yield quoted_name(name), value
    for name, value in islice(parameters.items(), _MOST_FIELDS):
        yield N_("the input %(field)s", field=quoted_name(name)), value
    for name, value in islice(classes.items(), _MOST_FIELDS):
        yield N_("the expected %(field)s", field=quoted_name(name)), value


def quoted_name(name: str) -> str:
    """Quote a name on one line. A long one keeps both ends, where paths and URLs differ."""
    name, half = " ".join(name.split()), _LONGEST_NAME // 2
    return f"`{name}`" if len(name) <= _LONGEST_NAME else f"`{name[:half]}…{name[-half:]}`"
