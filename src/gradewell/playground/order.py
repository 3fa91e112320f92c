"""What a server asks of a try's process."""

from dataclasses import dataclass, field

from gradewell.playground.baselines import Selection
from gradewell.playground.plain_text import is_prose
from gradewell.records.template import Template
from gradewell.records.values import Fields


@dataclass(frozen=True)
class Change:
    """What a person changed, after it was checked."""

    prompt: str = ""
    """The key of the prompt that the page showed."""
    before: Fields = field(default_factory=dict)
    after: Fields = field(default_factory=dict)
    """That prompt's template."""
    parameters: Fields = field(default_factory=dict)
    replaced: Fields = field(default_factory=dict)
    """The values that those parameters had."""

    @property
    def draft(self) -> Template | None:
        return None if self.after == self.before else Template.from_dict(self.after)

    @property
    def text_to_save(self) -> Template | None:
        """The draft, or else the one changed parameter that reads as a prompt."""
        texts = [x for x in self.parameters.values() if isinstance(x, str) and is_prose(x)]
        return self.draft or (Template.of(texts[0]) if len(texts) == 1 else None)

    @property
    def prompt_name(self) -> str:
        return self.prompt.partition(":")[2]

    @property
    def is_of_a_file(self) -> bool:
        return self.prompt.startswith("file:")


@dataclass(frozen=True)
class Order:
    """With no baseline it makes one: a run of the unchanged target on `dataset`."""

    author: str
    started_at: float
    max_cost: float
    change: Change = field(default_factory=Change)
    baseline: str | None = None
    selection: Selection = "all"
    dataset: str | None = None
    limits: Fields = field(default_factory=dict)
    """Keywords of `evaluate` that are numbers."""

    @classmethod
    def from_dict(cls, stored: Fields) -> "Order":
        order: Fields = stored | {"change": Change(**stored["change"])}
        return cls(**order)
