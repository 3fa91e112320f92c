"""A trial's answer as parts for a page, with what differs from another trial's answer marked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from markupsafe import Markup

from gradewell.records.trial import Trial
from gradewell.reports.answer import Answer, answer_of, answers_of
from gradewell.reports.html.text import (
    IN_FULL,
    FieldView,
    are_comparable,
    brief_difference,
    excerpt,
    full_difference,
    in_full,
    in_reading_order,
    main_entries,
)

_MARKDOWN = re.compile(
    r"(\*\*|`)(?=[^\s`*])([^\n`*]{1,300})(?<=\S)\1|^#{1,6} |^```\w*$|^\|[-:| ]+\|$", re.MULTILINE
)
_MOST_ACTIONS, _MOST_FIELDS = 50, 60
_ACTIONS_IN_LIST, _FIELDS_IN_LIST = 3, 4


@dataclass(slots=True)
class AnswerPart:
    """An action, the changes of state, or what was said."""

    kind: Literal["done", "failed", "requested", "state", "said"]
    tool: str
    fields: list[FieldView]
    other: dict[str, str] | None = None
    """The same part's texts in the answer that this one is compared with."""
    presence: Literal["", "added", "absent"] = ""
    """Whether only this answer has the part, or only the other."""
    befores: dict[str, str] = field(default_factory=dict)
    """The values at the start, for fields of state."""

    def differs(self, entry: FieldView) -> bool:
        return self.other is not None and self._others(entry) != entry.text

    def is_marked(self, entry: FieldView) -> bool:
        """Two replies with little in common are easier to read with no marks."""
        if not self.differs(entry):
            return False
        return self.kind != "said" or are_comparable(self._others(entry), entry.text)

    def html(self, entry: FieldView, most: int = IN_FULL) -> Markup:
        if not self.is_marked(entry):
            return in_full(entry.text, most=most)
        return full_difference(self._others(entry), entry.text)

    def brief(self, entry: FieldView, words: Sequence[str] = ()) -> Markup:
        if not self.is_marked(entry):
            return excerpt(self._plain(entry.text), words)
        return brief_difference(self._plain(self._others(entry)), self._plain(entry.text))

    def _others(self, entry: FieldView) -> str:
        return (self.other or {}).get(entry.name, "")

    def _plain(self, text: str) -> str:
        """A list has no room to draw Markdown, so its marks are left out."""
        return _MARKDOWN.sub(lambda x: x[2] or "", text) if self.kind == "said" else text

    def first_fields(self) -> list[FieldView]:
        """Those that fit in a list. Any that differs comes before one that does not."""
        ranked = sorted(self.fields, key=lambda x: (not self.differs(x), x.part != "body"))
        return [each for each in self.fields if each in ranked[:_FIELDS_IN_LIST]]

    @property
    def is_same(self) -> bool:
        return not self.presence and not any(map(self.differs, self.fields))


@dataclass(frozen=True, slots=True)
class AnswerView:
    parts: list[AnswerPart]
    has_acted: bool
    left_out: int = 0
    """The number of actions that are not among the parts."""

    def in_list(self) -> "AnswerView":
        """With only a few actions, and first those that differ."""
        actions = [each for each in self.parts if each.tool]
        cut = list(map(id, sorted(actions, key=lambda each: each.is_same)[_ACTIONS_IN_LIST:]))
        kept = [each for each in self.parts if id(each) not in cut]
        return AnswerView(kept, self.has_acted, self.left_out + len(cut))


def answer_view(trial: Trial, words: Sequence[str] = ()) -> AnswerView:
    return _view(answer_of(trial), words)


def compared_answers(trials: Sequence[Trial | None]) -> list[AnswerView | None]:
    """Each trial's answer. The first is the baseline, and the others are marked against it."""
    answers = iter(answers_of([trial for trial in trials if trial]))
    base, *others = (_view(next(answers)) if trial else None for trial in trials)
    return [
        base,
        *(_against(x, base) if x and x.parts and base and base.parts else x for x in others),
    ]


def _view(answer: Answer, words: Sequence[str] = ()) -> AnswerView:
    parts = []
    for action in answer.actions[:_MOST_ACTIONS]:
        entries = [FieldView(*each) for each in action.arguments.items()][:_MOST_FIELDS]
        parts.append(AnswerPart(action.outcome, action.tool or "?", in_reading_order(entries)))
    if (changes := answer.changes) is not None:
        parts.append(
            AnswerPart("state", "", [FieldView(x, new) for x, (_, new) in changes.items()])
        )
        parts[-1].befores = {name: old for name, (old, _) in changes.items()}
    if said := main_entries(answer.said, words, _MOST_FIELDS, "assistant"):
        [name, *others] = answer.said
        if answer.names_its_field and not others and not said[0].name:
            said = [said[0]._replace(name=name)]
        parts.append(AnswerPart("said", "", said))
    return AnswerView(parts, answer.has_acted, max(len(answer.actions) - _MOST_ACTIONS, 0))


def _against(view: AnswerView, base: AnswerView) -> AnswerView:
    """Each part is paired with the most alike of the baseline's that are of its kind and tool."""
    unpaired, own = dict(enumerate(base.parts)), dict(enumerate(view.parts))
    pairs = (
        (-len(set(part.fields) & set(other.fields)), at, place)
        for at, part in own.items()
        for place, other in unpaired.items()
        if (part.kind, part.tool) == (other.kind, other.tool)
    )
    for _, at, place in sorted(pairs):
        if at in own and place in unpaired:
            _pair(own.pop(at), unpaired.pop(place))
    for part in own.values():
        part.presence = "added" if part.tool else ""
    absent = [AnswerPart(x.kind, x.tool, [], None, "absent") for x in unpaired.values() if x.tool]
    actions = sum(bool(part.tool) for part in view.parts)
    parts = [*view.parts[:actions], *absent, *view.parts[actions:]]
    return AnswerView(parts, view.has_acted or base.has_acted, view.left_out)


def _pair(part: AnswerPart, other: AnswerPart) -> None:
    """A field of state that only one side changed has its value from the start on the other."""
    if part.kind == "said" and bool(part.fields[0].name) != bool(other.fields[0].name):
        return  # a lone field has no name to be paired by
    part.other = part.befores | {each.name: each.text for each in other.fields}
    names = {each.name for each in part.fields}
    lacking = (each for each in other.fields if each.name not in names)
    part.fields += [each._replace(text=other.befores.get(each.name, "")) for each in lacking]
