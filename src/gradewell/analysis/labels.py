"""Which of a trial's labels decide, and where people disagree."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from gradewell.records.annotation import Annotation

Place = TypeVar("Place", bound=Hashable)


def by_trial(labels: Iterable[tuple[Place, Annotation]]) -> dict[Place, list[Annotation]]:
    grouped = defaultdict(list)
    for place, label in labels:
        grouped[place].append(label)
    return grouped


def settlement_of(labels: Iterable[Annotation], key: str) -> Annotation | None:
    """The latest label that settles this key on one trial."""
    settling = (
        each for each in labels if each.settles and each.key == key and each.value is not None
    )
    return max(settling, key=lambda each: each.modified_at, default=None)


def deciding(labels: Sequence[Annotation], key: str) -> list[Annotation]:
    """Of one trial's labels, those that vote on a key: its own, and those on the whole trial.

    A settlement takes the place of the labels that it settles.
    """
    if settled := settlement_of(labels, key):
        return [settled]
    own = [each for each in labels if each.key == key]
    return own + deciding(labels, "") if key else own


def is_split(labels: Sequence[Annotation]) -> bool:
    """Whether some say pass and some say fail, now or when they were blind."""
    now, first = {each.value for each in labels}, {each.first_value for each in labels}
    return now >= {0, 1} or first >= {0, 1}


def open_disagreements(labels: Sequence[Annotation]) -> list[str]:
    """The keys on which one trial's labels disagree, and that nobody has settled."""
    keys = sorted({each.key for each in labels})
    return [key for key in keys if is_split(deciding(labels, key))]


def with_settlements(labels: Sequence[tuple[Place, Annotation]]) -> list[tuple[Place, Annotation]]:
    """The labels, with each settlement in place of the others on its trial and key."""
    settling = by_trial(each for each in labels if each[1].settles)
    return [
        (place, label)
        for place, label in labels
        if (settled := settlement_of(settling.get(place, ()), label.key)) is None
        or settled is label
    ]
