"""Seeded sampling of a dataset.

An example's random rank depends only on the seed and its id. So a sample does not change when rows
are reordered, and changes as little as possible when rows are added.
"""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from gradewell.records.conventions import SOURCE, SPLIT, normalise
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.example import Example
from gradewell.records.values import as_text, canonical, is_blank

Per = str | Mapping[str, int]
"""The number of examples for each value of a field: `"source=2"` or `{"source": 2}`."""


@dataclass(frozen=True, slots=True)
class Sampling:
    field: str | None = None
    each: int = 0
    limit: int | None = None
    splits: tuple[str, ...] = ()
    seed: int | None = None
    """Without a seed or a field, `limit` takes the first examples."""

    @classmethod
    def of(
        cls, per: Per | None, limit: int | None, split: str | Sequence[str] | None, seed: int | None
    ) -> "Sampling":
        if limit is not None and (type(limit) is not int or limit < 1):
            raise BadInput(f"--limit must be a whole number of 1 or more, not {limit!r}.")
        field, each = (None, 0) if per is None else _field_and_count(per)
        return cls(
            field, each, limit, (split,) if isinstance(split, str) else tuple(split or ()), seed
        )

    def __bool__(self) -> bool:
        return bool(self.field or self.limit or self.splits)

    def __str__(self) -> str:
        parts = [f"split {' or '.join(self.splits)}"] * bool(self.splits)
        parts += [f"{self.each} per {self.field}"] * bool(self.field)
        parts += [f"{'at most' if self.is_random else 'the first'} {self.limit}"] * bool(self.limit)
        return ", ".join(parts + [f"seed {self.seed or 0}"] * self.is_random)

    @property
    def is_random(self) -> bool:
        return bool(self.field or (self.limit and self.seed is not None))


def draw(examples: Iterable[Example], sampling: Sampling) -> list[int]:
    """The indexes of the chosen examples, in the dataset's order."""
    groups: defaultdict[str | None, list[tuple[int, int]]] = defaultdict(list)
    splits: dict[str, None] = {}
    fields: dict[str, object] = {}
    for place, example in enumerate(examples):
        splits.update(dict.fromkeys(example.splits))
        if sampling.splits and not any(split in example.splits for split in sampling.splits):
            continue
        rank = (
            _random_rank(sampling.seed or 0, example.id.encode()) if sampling.is_random else place
        )
        if sampling.field is None:
            groups[None].append((rank, place))
            if len(groups[None]) == sampling.limit and not (sampling.is_random or sampling.splits):
                break
        else:
            fields |= example.metadata | example.outputs
            groups[next(iter(values_of(example, sampling.field)), None)].append((rank, place))
    for split in sampling.splits:
        if split not in splits:
            raise BadInput(f"No example is in the split `{split}`. {did_you_mean(split, splits)}")
    if sampling.field is not None and list(groups) == [None]:
        raise _no_field(sampling.field, fields)
    # Take one from each group in turn, so that a limit still covers all groups.
    turns = sorted(
        (turn, *drawn)
        for members in groups.values()
        for turn, drawn in enumerate(sorted(members)[: sampling.each or sampling.limit])
    )
    return sorted(place for _, _, place in turns[: sampling.limit])


def divide(examples: Iterable[Example], shares: Mapping[str, float], seed: int) -> list[str]:
    """A split for each example, in the given proportions. Equal inputs share their split."""
    if not shares or not all(
        name.strip() and 0 < share < math.inf for name, share in shares.items()
    ):
        raise BadInput("Give each split a name and a share above 0, as in train=0.8 test=0.2.")
    ranks = [_random_rank(seed, canonical(example.inputs)) for example in examples]
    names, whole = list(shares), sum(shares.values())
    split_of: dict[int, str] = {}
    given, index, reach = 0, 0, shares[names[0]]
    for rank, size in sorted(Counter(ranks).items()):
        while index < len(names) - 1 and (given + size / 2) / len(ranks) > reach / whole:
            index += 1
            reach += shares[names[index]]
        split_of[rank] = names[index]
        given += size
    return [split_of[rank] for rank in ranks]


def values_of(example: Example, field: str) -> list[str]:
    """An example's values of a metadata, reference or input field, or of `split`."""
    for fields in (example.metadata, example.outputs, example.inputs):
        if (key := _key_for(field, tuple(fields))) is not None:
            items = fields[key] if isinstance(fields[key], list) else [fields[key]]
            return [as_text(item) for item in items if not is_blank(item)]
    return list(example.splits) if normalise(field) in SPLIT else []


@lru_cache(maxsize=256)
def _key_for(field: str, keys: tuple[str, ...]) -> str | None:
    """`source` also finds `Source` and `출처`."""
    if field in keys:
        return field
    wanted = normalise(field)
    alike = [wanted, *SOURCE] if wanted == "source" else [wanted]
    return next((key for name in alike for key in keys if normalise(key) == name), None)


def _random_rank(seed: int, identity: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(b"%d:%b" % (seed, identity), digest_size=8).digest())


def _field_and_count(per: Per) -> tuple[str, int]:
    text = per if isinstance(per, str) else " ".join(f"{key}={n}" for key, n in per.items())
    field, _, count = (part.strip() for part in text.partition("="))
    if not field or not count.isdecimal() or int(count) < 1:
        raise BadInput(f"--per takes one field and a count, as in source=2, not `{text}`.")
    return field, int(count)


def _no_field(field: str, known: Iterable[str]) -> BadInput:
    return BadInput(f"--per: no example has a `{field}`. {did_you_mean(field, known)}")
