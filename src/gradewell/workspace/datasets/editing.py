"""Finds, changes and compares a dataset's examples."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gradewell.records.conventions import normalise
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.example import (
    ACCEPTED,
    MODEL_WRITTEN,
    SHORT_ID,
    DatasetDiff,
    Example,
    state_of,
)
from gradewell.records.values import Fields, plain


def awaits_review(example: Example) -> bool:
    return example.metadata.get("status") == MODEL_WRITTEN


def accepted(examples: Iterable[Example]) -> Iterator[Example]:
    """Those that await review, marked as accepted."""
    return map(as_accepted, filter(awaits_review, examples))


def as_accepted(example: Example) -> Example:
    return revised(example, {"metadata": {"status": ACCEPTED}} if awaits_review(example) else {})


def find_examples(held: Iterable[Example], references: Sequence[str]) -> list[Example]:
    """Find each example by its id, the start of its id, or its whole question."""
    wanted = set(references)
    starts = {len(reference) for reference in wanted if len(reference) >= SHORT_ID}
    by_id: dict[str, Example] = {}
    others: dict[str, list[Example]] = {reference: [] for reference in wanted}
    for example in held:
        if example.id in wanted:
            by_id[example.id] = example
        texts = (value for value in example.inputs.values() if isinstance(value, str))
        for name in wanted.intersection([*texts, *(example.id[:size] for size in starts)]):
            others[name].append(example)
    return [by_id.get(name) or _only(name, others[name]) for name in references]


def revised(example: Example, changes: dict[str, Fields]) -> Example:
    """A copy with changed fields in `inputs`, `outputs` and `metadata`. None removes a field."""
    sections = {}
    for section, fields in changes.items():
        merged = getattr(example, section) | plain(fields)
        gone = {name for name, value in fields.items() if value is None}
        sections[section] = {name: value for name, value in merged.items() if name not in gone}
    return replace(example, **sections)  # type: ignore[arg-type]


def placed(values: Fields, known: dict[str, list[str]]) -> dict[str, Fields]:
    """Sort values into `inputs`, `outputs` and `metadata`.

    A plain name such as `answer` goes where the dataset has it. `metadata.owner` names its section.
    """
    changes: dict[str, Fields] = {section: {} for section in known}
    for name, value in values.items():
        section, _, field = name.partition(".")
        homes = [
            (section, field)
            for section, fields in known.items()
            for field in fields
            if normalise(field) == normalise(name)
        ]
        if section in known and field:
            homes = [(section, field)]
        if not homes:
            hint = did_you_mean(name, [field for fields in known.values() for field in fields])
            raise BadInput(
                f"The dataset has no field `{name}`. {hint} For a new one, write inputs.{name}, "
                f"outputs.{name} or metadata.{name}."
            )
        if len(homes) > 1:
            choices = " or ".join(".".join(home) for home in homes)
            raise BadInput(f"The dataset has several fields like `{name}`. Write {choices}.")
        changes[homes[0][0]][homes[0][1]] = value
    return changes


def difference(earlier: Iterable[Example], later: Iterable[Example]) -> DatasetDiff:
    before = {example.id: example for example in earlier}
    diff = DatasetDiff()
    for example in later:
        if (old := before.pop(example.id, None)) is None:
            diff.added.append(example)
        elif state_of(old) != state_of(example):
            diff.changed.append((old, example))
    diff.removed = list(before.values())
    return diff


def _only(reference: str, found: list[Example]) -> Example:
    if len(found) == 1:
        return found[0]
    if found:
        ids = ", ".join(example.id for example in found[:5])
        raise BadInput(f"{len(found)} examples match `{reference}`. Name one by its id: {ids}.")
    raise BadInput(
        f"The dataset has no example `{reference}`. Give an id, as `dataset show` prints it, "
        "or the whole question."
    )
