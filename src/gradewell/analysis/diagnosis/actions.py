"""The patterns of an agent that acts: what it changed, when, and what it did not do."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gradewell.analysis.diagnosis.patterns import Pattern, PatternKind, quoted_name
from gradewell.records.conventions import normalise
from gradewell.records.scripts import HANGUL
from gradewell.records.state import StateChange
from gradewell.records.transcript import ToolCall, Transcript
from gradewell.records.translation import N_
from gradewell.records.values import Fields

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_READS = "get list search find check read view show look lookup fetch calculate"
_WRITES = """add apply approve assign book buy cancel change charge close create delete edit
    exchange insert issue modify move pay place post refund remove reschedule reserve reset return
    save schedule send set submit update write"""
_VERB_WRITES = dict.fromkeys(_READS.split(), False) | dict.fromkeys(_WRITES.split(), True)
_HANDOVER = re.compile(r"human|escalat", re.I)
_AGREES = re.compile(
    r"\b(?:yes|yeah|yep|sure|ok(?:ay)?|confirm(?:ed)?|go (?:ahead|with)"
    r"|proceed|(?:please|let's) do|do (?:it|that)|(?:sounds|looks) (?:good|great|fine)"
    r"|that(?:'s| is) (?:right|correct|fine)|that works|agreed?|approved?)\b"
    rf"|(?<![{HANGUL}])(?:네|넵|예|응|그래요?)(?![{HANGUL}])|좋[아습]|맞[아습]|진행해|동의[합해]"
    r"|그렇게 ?[해하]"
    r"|(?<![不没别])(?:是的|好的|对的|没错|没问题|确认|确定|同意)|^(?:好|是|对|行|嗯|可以)(?!\w)",
    re.I,
)
_CLAUSE = re.compile(r"[^.,;!?。，；！？\n]+[?？]?")
_NO_ANSWER = re.compile(r"^.*(?:[?？]|吗)$|(?:\bnot|n['’]t|\bnever)\b.*", re.I)
"""A question, or what follows a negation."""
_MOST_FIELDS = 20

_UNCONFIRMED = Pattern(
    PatternKind.UNCONFIRMED_WRITE, N_("made a change before the user confirmed it"), general=True
)
_GAVE_UP = Pattern(
    PatternKind.GAVE_UP, N_("gave up, changing nothing where a change was expected"), general=True
)
_OF_DIFFERENCE = {
    "wrong": (PatternKind.WRONG_FIELD, N_("wrote a wrong value")),
    "unasked": (PatternKind.SIDE_EFFECT, N_("made a change that nobody asked for")),
    "missed": (PatternKind.MISSED_CHANGE, N_("left out an expected change")),
}


@dataclass(frozen=True, slots=True)
class ActionEvidence:
    transcript: Transcript
    turns: list[str]
    """What the user said in each turn. Empty if the trial was not played as a conversation."""
    change: StateChange | None
    differences: list[Fields] | None
    """From `final_state`. None if the trial has no expected state."""
    expected: Sequence[tuple[str, Fields | None]] | None
    """The names and arguments of the expected calls."""
    answered: bool


def action_patterns(evidence: ActionEvidence) -> list[Pattern]:
    """The stored state is the best evidence. Without it, a tool's name says whether it writes."""
    found = list(_unconfirmed(evidence))
    if not evidence.answered:  # after a crash, a missing action is only a symptom
        return found
    calls = evidence.transcript.tool_calls
    if evidence.change is not None and evidence.differences is not None:
        found += _of_differences(evidence.differences, evidence.change)
    elif evidence.expected is not None and evidence.transcript.observed:
        found += _of_arguments(list(filter(_wrote, calls)), evidence.expected)
    if _GAVE_UP in found and any(call.ran and _HANDOVER.search(call.name) for call in calls):
        found.append(Pattern(PatternKind.GAVE_UP, N_("gave up, and handed the task to a person")))
    return found


def _is_write(name: str) -> bool:
    """The first verb decides, as in `get_refund` and `orders.refund`."""
    words = (word.lower() for word in _WORD.findall(name))
    return next((_VERB_WRITES[word] for word in words if word in _VERB_WRITES), False)


def _wrote(call: ToolCall) -> bool:
    has_failed = call.error is not None or (call.result or "")[:5].lower() == "error"
    return call.ran and not has_failed and _is_write(call.name)


def _confirms(said: list[str]) -> bool:
    """Whether the user's last message agrees. A first message has nothing to agree to."""
    clauses = _CLAUSE.findall(said[-1]) if len(said) > 1 else []
    return any(_AGREES.search(_NO_ANSWER.sub("", each.strip())) for each in clauses)


def _unconfirmed(evidence: ActionEvidence) -> Iterator[Pattern]:
    change, turns, messages = evidence.change, evidence.turns, evidence.transcript.messages
    if change is not None and change.unreadable is None:
        if turns and not all(_confirms(turns[:number]) for number in change.turns):
            yield _UNCONFIRMED
    elif turns or sum(message.role == "user" for message in messages) > 1:
        said: list[str] = []
        for message in messages:
            if message.role == "user":
                said.append(message.text)
            for call in message.tool_calls:
                if _wrote(call) and not _confirms(said):
                    words = N_(
                        "called %(tool)s before the user confirmed it", tool=quoted_name(call.name)
                    )
                    yield from (_UNCONFIRMED, Pattern(PatternKind.UNCONFIRMED_WRITE, words))


def _of_differences(differences: list[Fields], change: StateChange) -> Iterator[Pattern]:
    if differences and change.before == change.after:
        yield _GAVE_UP
        return
    for each in differences[:_MOST_FIELDS]:
        field = _field_name(each["path"])
        yield from _both(each["kind"], field and quoted_name(field))


def _field_name(path: list[Any]) -> str | None:
    """The path's last name, not an id or index. So one field of two orders is one pattern."""
    names = [step for step in path if isinstance(step, str) and not any(map(str.isdigit, step))]
    return names[-1] if names else None


def _of_arguments(
    writes: list[ToolCall], expected: Sequence[tuple[str, Fields | None]]
) -> Iterator[Pattern]:
    wanted = [(normalise(name), name, given or {}) for name, given in expected if _is_write(name)]
    if wanted and not writes:
        yield _GAVE_UP
        return
    pairs = (
        (wrong, place, number)
        for place, (key, _, given) in enumerate(wanted)
        for number, call in enumerate(writes)
        if normalise(call.name) == key
        for wrong in [[name for name in given if call.arguments.get(name) != given[name]]]
    )
    undone, extra = dict(enumerate(wanted)), dict(enumerate(writes))
    for wrong, place, number in sorted(pairs, key=lambda pair: len(pair[0])):  # the closest first
        if place in undone and number in extra:
            del undone[place]
            tool = extra.pop(number).name
            for name in wrong[:_MOST_FIELDS]:
                yield from _both(
                    "wrong",
                    N_("%(name)s of %(tool)s", name=quoted_name(name), tool=quoted_name(tool)),
                )
    for _, name, _ in undone.values():
        yield from _both("missed", quoted_name(name))
    for call in extra.values():
        yield from _both("unasked", quoted_name(call.name))


def _both(difference: str, place: str | None) -> Iterator[Pattern]:
    """The pattern in general, and for the field or tool in which it was found."""
    kind, words = _OF_DIFFERENCE[difference]
    yield Pattern(kind, words, general=True)
    if place is not None:
        yield Pattern(kind, N_("%(pattern)s (%(place)s)", pattern=words, place=place))
