"""Works out what a file's examples would change in a dataset, and restores earlier versions."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from itertools import count

from gradewell.records.conventions import ANSWER, REFERENCE, normalise
from gradewell.records.dataset import DatasetRecord
from gradewell.records.example import DatasetDiff, DatasetVersion, Example, keys_of, state_of
from gradewell.records.values import canonical, digest
from gradewell.store.database import Store
from gradewell.store.datasets.changes import ChangeSet, repeated_id
from gradewell.store.datasets.examples import read_examples, revisions_of
from gradewell.store.datasets.versions import version_at


@dataclass(slots=True)
class Merge:
    """A planned change. A preview shows `diff`, and `apply` stores the same."""

    replaces: bool
    examples: list[Example] = field(default_factory=list)
    """The file's examples as they will be stored, each with its id."""
    diff: DatasetDiff = field(default_factory=DatasetDiff)

    def apply(self, changes: ChangeSet) -> None:
        (changes.replace_all if self.replaces else changes.put)(self.examples)


def merge(held: Iterable[Example], new: list[Example], *, replaces: bool = False) -> Merge:
    """Plan to add and correct examples. With `replaces`, the dataset ends up just like the file."""
    for identity, times in Counter(row.id for row in new if row.id).most_common(1):
        if times > 1:
            raise repeated_id(identity)
    unmatched = {example.id: example for example in held}
    if not replaces:
        new = _named_alike(list(unmatched.values()), new)
    taken = {*unmatched, *(example.id for example in new)}
    partners, plan = _match(unmatched, new, replaces), Merge(replaces)
    for place, example in enumerate(new):
        if (old := partners.get(place)) is None:
            example = replace(example, id=example.id or _free_id(example, taken))
            plan.diff.added.append(example)
        else:
            example = replace(example, id=old.id) if replaces else _corrected(old, example)
            if state_of(old) != state_of(example):
                plan.diff.changed.append((old, example))
        plan.examples.append(example)
    plan.diff.removed = list(unmatched.values()) if replaces else []
    return plan


def held_by(store: Store, dataset: DatasetRecord) -> list[Example]:
    """The examples in the version that this record names."""
    if not dataset.size:  # it may be so new that only its own transaction sees it
        return []
    return list(read_examples(store, revisions_of(store, version_at(store, dataset, None))))


def restore_version(store: Store, changes: ChangeSet, earlier: DatasetVersion) -> None:
    changes.restored_from = earlier.version
    changes.replace_all(read_examples(store, revisions_of(store, earlier)))


def _named_alike(held: list[Example], new: list[Example]) -> list[Example]:
    """Give the rows' only input and only answer the dataset's names, which a target relies on."""

    def renaming(ours: set[str], theirs: set[str]) -> dict[str, str]:
        return {min(theirs): min(ours)} if len(ours) == len(theirs) == 1 and ours != theirs else {}

    inputs = renaming(*({name for x in side for name in x.inputs} for side in (held, new)))
    answers = renaming(
        *(
            set(filter(_is_answer, {name for x in side for name in x.outputs}))
            for side in (held, new)
        )
    )
    if not inputs and not answers:
        return new
    return [
        replace(
            row,
            inputs={inputs.get(name, name): x for name, x in row.inputs.items()},
            outputs={answers.get(name, name): x for name, x in row.outputs.items()},
        )
        for row in new
    ]


def _match(unmatched: dict[str, Example], new: list[Example], replaces: bool) -> dict[int, Example]:
    """Find the example that each row stands for, and take it out of `unmatched`."""
    partners = {n: unmatched.pop(row.id) for n, row in enumerate(new) if row.id in unmatched}

    def pair(key_of_old: Callable[[Example], Hashable], key: Callable[[Example], Hashable]) -> None:
        # A file that replaces the dataset keeps its own ids.
        rows = [n for n, row in enumerate(new) if n not in partners and not (replaces and row.id)]
        waiting: defaultdict[Hashable, deque[Example]] = defaultdict(deque)
        for old in unmatched.values() if rows else ():
            waiting[key_of_old(old)].append(old)
        for place in rows if waiting else ():
            if found := waiting.get(key(new[place])):
                partners[place] = unmatched.pop(found.popleft().id)

    pair(_content, _content)  # first, for a question that is there twice
    pair(_question, _question)
    pair(lambda old: old.id, lambda row: keys_of(row)[0])  # reworded since it was first stored
    return partners


def _content(example: Example) -> str:
    return keys_of(example)[1]


def _question(example: Example) -> bytes:
    """The inputs and their files. A single input is the same question under any column's name."""
    inputs = example.inputs if len(example.inputs) != 1 else [*example.inputs.values()]
    return canonical([inputs, example.attachments])


def _corrected(old: Example, row: Example) -> Example:
    """What the row does not state is kept, such as splits that were set on the pages."""
    kept = old.outputs
    if any(map(_is_answer, row.outputs)):  # its column may have another name now
        kept = {name: x for name, x in kept.items() if name in row.outputs or not _is_answer(name)}
    return replace(
        old,
        inputs=row.inputs,
        outputs=kept | row.outputs,
        metadata=old.metadata | row.metadata,
        splits=row.splits or old.splits,
        attachments=row.attachments or old.attachments,
    )


def _is_answer(name: str) -> bool:
    return normalise(name) in REFERENCE + ANSWER


def _free_id(example: Example, taken: set[str]) -> str:
    first = identity = keys_of(example)[0]
    repeats = count(2)
    while identity in taken:
        identity = digest(f"{first}:{next(repeats)}".encode())
    taken.add(identity)
    return identity
