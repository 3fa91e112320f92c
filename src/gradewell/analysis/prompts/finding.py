"""Groups the texts that some trials sent to models into prompts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rapidfuzz.distance import Indel

from gradewell.analysis.prompts.constant import common_text, constant_of, constant_size
from gradewell.analysis.prompts.requests import (
    KINDS,
    VALUE,
    Kind,
    Requests,
    SentText,
    without_values,
)

SHOWN_VALUE = "{…}"

_PHRASE_END = re.compile(rf"[\n:：。{VALUE}]|[.!?]\s")
_LONG_PHRASE = 30
_ALIKE, _COMPARED = 0.8, 2000
_LABELLED_SLOT = re.compile(rf"""(?:[:：>\]"`]|^#.*\n)[^.!?。]{{0,40}}{VALUE}""", re.M)
_MOST_AGENTS = 4
_MOST_SEEN_ONCE = 2
_MOST_TEXTS = 40


@dataclass(frozen=True, slots=True)
class SeenPrompt:
    kind: Kind
    name: str
    template: str
    """Its constant text, with `VALUE` for the rest."""
    examples: int
    """How many of the examples that were read sent it."""

    @property
    def text(self) -> str:
        return self.template.replace(VALUE, SHOWN_VALUE)


@dataclass(slots=True)
class SeenPrompts:
    prompts: list[SeenPrompt] = field(default_factory=list)
    examples: int = 0
    """How many examples' requests were read. With none, `prompts` says nothing."""
    sent: dict[Kind, list[SentText]] = field(default_factory=dict)
    """What was really sent, for each kind that could be seen."""


class _Text(NamedTuple):
    example: int
    text: str
    phrases: list[str]


def find_prompts(trials: Sequence[Requests]) -> SeenPrompts:
    """Give one trial for each example."""
    trials = [each for each in trials if each.seen]
    found = SeenPrompts(examples=len(trials))
    for trial in trials:
        for kind in trial.seen:
            found.sent.setdefault(kind, [])
    for sent in {sent: None for trial in trials for sent in trial.texts}:
        found.sent[sent.kind].append(sent)
    sites: defaultdict[SentText, list[_Text]] = defaultdict(list)
    for example, sent in _with_values_marked(trials):
        phrases = [each for part in _PHRASE_END.split(sent.text) if (each := part.strip())]
        sites[sent._replace(text="")].append(_Text(example, sent.text, phrases))
    users: defaultdict[tuple[Kind, str, str], set[int]] = defaultdict(set)
    names: dict[str, str] = {}
    for site, texts in sites.items():
        groups = [texts] if site.kind == "tool" else list(_prompts_among(texts, site, len(trials)))
        for group in groups:
            if constant_size(template := constant_of([each.text for each in group])):
                # Steps that send the same text share a prompt, under the first one's name.
                name = names.setdefault(template, site.name) if site.kind != "tool" else site.name
                users[site.kind, name, template].update(each.example for each in group)
    found.prompts = [SeenPrompt(*key, len(examples)) for key, examples in users.items()]
    found.prompts.sort(key=lambda each: KINDS.index(each.kind))
    return found


def _with_values_marked(trials: Sequence[Requests]) -> Iterator[tuple[int, SentText]]:
    wholes = ["\n".join(each.text for each in trial.texts) for trial in trials]

    def is_quoted(value: str) -> bool:
        """An answer may quote the prompt. Then every example sends that text, not only its own."""
        return all(value in x for x in wholes) and not all(value in x.values for x in trials)

    for example, trial in enumerate(trials):
        values = [each for each in trial.values if each in wholes[example] and not is_quoted(each)]
        marked: dict[SentText, None] = {}
        for sent in trial.texts:
            text = without_values(sent.text, [] if sent.kind == "tool" else values, trial.start)
            marked[sent._replace(text=text)] = None
        counts: Counter[SentText] = Counter()
        for sent in marked:
            counts[site := sent._replace(text="")] += 1
            if counts[site] <= _MOST_TEXTS and constant_size(sent.text):
                yield example, sent


def _prompts_among(texts: list[_Text], site: SentText, examples: int) -> Iterator[list[_Text]]:
    """The copies of each template. What only one example sent is likely to be a value."""
    distinct = len({each.text for each in texts})
    are_few = distinct <= min(_MOST_AGENTS, len(texts) // 2)
    may_join = _differ_by_a_value if are_few else _may_share_a_template
    groups: list[list[_Text]] = []
    for text in texts:
        alike = (group for group in groups if may_join(group[0], text))
        if group := next(alike, None):
            group.append(text)
        elif len(groups) < _MOST_TEXTS:
            groups.append([text])
    groups = [part for group in groups for part in _split_by_order(group)]
    once = [group for group in groups if group[0].example == group[-1].example]
    keeps_once = examples == 1 or (site.kind == "system" and len(once) <= _MOST_SEEN_ONCE)
    return (group for group in groups if keeps_once or group[0].example != group[-1].example)


def _differ_by_a_value(one: _Text, other: _Text) -> bool:
    """A few texts that are sent again and again are agents' prompts, unless they have a slot.

    A slot is short, as for a name, or has a label such as `Context:` or `<documents>`.
    """
    common = common_text(one.text, other.text)
    differing = max(constant_size(each.text) for each in (one, other)) - constant_size(common)
    is_short = differing < min(_LONG_PHRASE, constant_size(common))
    return is_short or _LABELLED_SLOT.search(common) is not None


def _may_share_a_template(one: _Text, other: _Text) -> bool:
    if one.phrases[0] == other.phrases[0] or one.phrases[-1] == other.phrases[-1]:
        return True
    if any(len(x.encode()) >= _LONG_PHRASE for x in set(one.phrases).intersection(other.phrases)):
        return True
    starts = one.text[:_COMPARED], other.text[:_COMPARED]
    return Indel.normalized_similarity(*starts, score_cutoff=_ALIKE) > 0


def _split_by_order(group: list[_Text]) -> list[list[_Text]]:
    """Agents with the same opening are told apart by the order in which each trial calls them."""
    parts: defaultdict[int, list[_Text]] = defaultdict(list)
    calls: Counter[int] = Counter()
    for text in group:
        parts[calls[text.example]].append(text)
        calls[text.example] += 1
    if len(parts) > 1 and len(parts[1]) > 1:
        together = constant_size(constant_of([each.text for each in group]))
        apart = (constant_size(constant_of([each.text for each in parts[n]])) for n in (0, 1))
        if max(apart) > together + 3:
            return list(parts.values())
    return [group]
