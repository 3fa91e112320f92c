"""Plans the generation tasks, in a fixed order so that a rerun repeats them."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from gradewell.files.documents import Library, Section
from gradewell.records.values import fingerprint
from gradewell.synthesis.language import language_of

Kind = Literal["normal", "edge", "unanswerable"]
Angle = Literal["normal", "condition", "exception", "two documents", "unanswerable"]

KINDS: tuple[Kind, ...] = ("normal", "edge", "unanswerable")
_MIX: tuple[Angle, ...] = (
    *("normal", "condition", "unanswerable", "normal", "two documents"),
    *("normal", "normal", "exception", "normal", "normal"),
)


@dataclass(frozen=True, slots=True)
class Task:
    """One example to write."""

    section: Section
    visit: int
    """How many times the plan has come to this section before."""
    angle: Angle
    language: str | None

    @property
    def id(self) -> str:
        return self.id_at(self.visit)

    def id_at(self, visit: int) -> str:
        return fingerprint(self.section, visit)[:12]


def kind_of(angle: Angle) -> Kind:
    return angle if angle == "normal" or angle == "unanswerable" else "edge"


def passes(library: Library, kinds: Collection[Kind]) -> Iterator[Iterator[Task]]:
    """Endless passes over every section, in each of which the documents take turns."""
    documents = library.documents
    languages = {
        source: language_of("".join(section.text for section in sections))
        for source, sections in documents.items()
    }
    # Hashes shuffle them, so that a small dataset does not use only the first pages and files.
    shuffled = [
        sorted(set(documents[source]), key=fingerprint)
        for source in sorted(documents, key=fingerprint)
    ]
    turns = [(turn, each) for sections in shuffled for turn, each in enumerate(sections)]
    order = [section for _, section in sorted(turns, key=lambda pair: pair[0])]
    mix = [angle for angle in _MIX if kind_of(angle) in kinds]

    def tasks(visit: int) -> Iterator[Task]:
        for place, section in enumerate(order):
            yield Task(section, visit, mix[(place + visit) % len(mix)], languages[section.source])

    return map(tasks, itertools.count())
