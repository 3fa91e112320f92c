"""The result of generating a dataset, as data and as text."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

from gradewell.records.example import Example
from gradewell.records.span import Usage
from gradewell.records.values import Fields
from gradewell.reports.wording import counted, dollars
from gradewell.workspace.experiments.hints import quoted


@dataclass(frozen=True)
class Generation:
    name: str
    """The dataset's name. It is stored once it has an example."""
    added: list[Example]
    missing: int
    """How many examples are still missing, because too many drafts were dropped."""
    dropped: dict[str, int]
    """How many drafts were dropped, by reason."""
    skipped: list[str]
    """A sentence for each document that could not be read."""
    usage: Usage | None
    last_fault: str | None
    """Why the model last gave no usable reply."""

    def as_dict(self) -> Fields:
        return asdict(self) | {"added": len(self.added), "kinds": self._kinds()}

    def lines(self) -> Iterator[str]:
        if self.added:
            added = counted(len(self.added), "example")
            yield f"Added {added} to `{self.name}`: {_tally(self._kinds())}."
        elif not self.missing:
            yield f"`{self.name}` has that many already. Raise --count for more."
        if self.dropped:
            drafts = counted(sum(self.dropped.values()), "draft")
            yield f"Dropped {drafts}: {_tally(self.dropped)}."
        if self.last_fault:
            yield self.last_fault
        if usage := self.usage:
            cost = "price unknown" if usage.cost is None else dollars(usage.cost)
            yield f"Spent {usage.input_tokens + usage.output_tokens:,} tokens, {cost}."
        if self.missing:
            yield (
                f"Stopped {self.missing:,} short, because too many drafts were dropped. "
                "A stronger model or more documents would help."
            )
        if self.added:
            yield f"Review what the model wrote: gradewell dataset accept {quoted(self.name)}"

    def _kinds(self) -> dict[str, int]:
        return dict(Counter(example.metadata["kind"] for example in self.added).most_common())


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{what} ({count:,})" for what, count in counts.items())
