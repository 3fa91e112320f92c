"""Stores a file again without undoing the edits that its dataset has had since.

It is a three-way merge of each example's fields. The base is the file as it was last read.
"""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from gradewell.records.errors import BadInput, Conflict, listed
from gradewell.records.example import DatasetVersion, Example, content_hash, keys_of, repeat_id
from gradewell.records.values import as_text, fingerprint
from gradewell.store.database import Store
from gradewell.store.datasets.changes import ChangeSet
from gradewell.store.datasets.differences import read_diff
from gradewell.store.datasets.examples import Revisions, read_examples
from gradewell.store.datasets.sources import (
    FieldHashes,
    LastRead,
    current_revisions,
    find_last_read,
    last_version_run,
    save_last_read,
)
from gradewell.workspace.datasets.naming import name_of_file
from gradewell.workspace.shell import quoted

Edits = Literal["keep", "prefer-edits", "prefer-file", "discard"]
"""What to do with edits. `keep` refuses where the file has changed the same field too."""

_SECTIONS = ("inputs", "outputs", "metadata", "attachments")
_SPLITS = "splits"
_CONFLICTS_SHOWN, _LONGEST_VALUE = 5, 60


@dataclass(frozen=True, slots=True)
class Merged:
    version: DatasetVersion
    revisions: Revisions
    edited_rows: dict[int, Example | None]
    """By place in the file, what was stored in place of an example. None if it stays removed."""
    notes: list[str]


def save_merged(
    store: Store,
    changes: ChangeSet,
    source: object,
    from_file: Iterable[Example],
    edits: Edits = "keep",
) -> Merged:
    """Make the examples of a file or a list, with the edits, the dataset's newest version."""
    if edits not in get_args(Edits):
        raise BadInput(f"--edits is one of {listed(get_args(Edits))}, not {edits!r}.")
    connection, dataset = changes.connection, changes.dataset
    last = find_last_read(connection, dataset.pk)
    command = "gw.Dataset.save(examples, edits='%s')"
    if isinstance(source, str | os.PathLike):
        is_own = name_of_file(source) == dataset.name
        named = quoted(os.fspath(source)) + ("" if is_own else f" --name {quoted(dataset.name)}")
        command = f"gradewell dataset import {named.replace('%', '%%')} --edits %s"
        # The first release did not record it, but each of its runs read the file.
        if last is None and is_own and (version := last_version_run(connection, dataset.pk)):
            last = LastRead(version)
    merge = _Merge(dataset.name, edits, command)
    if last and edits != "discard" and (last.differences or last.version != dataset.version):
        merge.load(store, changes, last)
        from_file = merge.apply(from_file)
    revisions = changes.replace_all(from_file)
    saved = changes.finish()
    save_last_read(connection, dataset.pk, LastRead(saved.version, merge.differences))
    return Merged(saved, revisions, merge.edited_rows, merge.notes())


class _Merge:
    def __init__(self, name: str, edits: Edits, command: str) -> None:
        self.differences: dict[str, FieldHashes] = {}
        self.edited_rows: dict[int, Example | None] = {}
        self._name, self._edits, self._command = name, edits, command
        self._base: dict[str, FieldHashes] = {}
        self._edited: dict[str, Example] = {}
        self._conflicts: list[str] = []

    def load(self, store: Store, changes: ChangeSet, last: LastRead) -> None:
        """Read the examples that differ from the file as it was, and no others."""
        connection, dataset = changes.connection, changes.dataset
        pairs = list(read_diff(connection, dataset.pk, last.version, dataset.version).pairs())
        before = read_examples(store, (old for old, _ in pairs if old))
        self._base = {each.id: _hashes(each) for each in before}
        for example in read_examples(store, (new for _, new in pairs if new)):
            self._base.setdefault(example.id, {})
        self._base |= last.differences
        current = current_revisions(connection, dataset.pk, self._base)
        self._edited = {each.id: each for each in read_examples(store, current)}

    def apply(self, from_file: Iterable[Example]) -> Iterator[Example]:
        """The merged examples. It raises at the end, so that every conflict is listed."""
        repeats: Counter[str] = Counter()
        unmatched = {content_hash(each) for each in self._edited.values()}
        moved = set()
        for row, example in enumerate(from_file):
            identity, content = keys_of(example)
            if not example.id:
                repeats[identity] += 1
                identity = repeat_id(identity, repeats[identity])
            if identity not in self._base:
                if content in unmatched:  # the file has the edit now, under another id
                    moved.add(content)
                yield replace(example, id=identity)
                continue
            merged = self._merged(identity, replace(example, id=identity))
            if identity in self.differences:
                self.edited_rows[row] = merged
            if merged:
                yield merged
        for identity in list(self._base):
            edited = self._edited.get(identity)
            if edited and content_hash(edited) not in moved:
                yield from filter(None, [self._merged(identity, None)])
        if self._conflicts and self._edits == "keep":
            raise Conflict(self._refusal())

    def notes(self) -> list[str]:
        notes = []
        if self._conflicts:
            winner = "the file's" if self._edits == "prefer-file" else "the edited"
            notes.append(f"Conflicts decided for {winner} value: {len(self._conflicts):,}.")
        if self.differences:
            notes.append(
                f"`{self._name}` keeps the edits that were made to {len(self.differences):,} of "
                "its examples in gradewell, and which the file lacks. To drop them: "
                + self._command
                % "discard"
            )
        return notes

    def _merged(self, identity: str, theirs: Example | None) -> Example | None:
        base, ours = self._base.pop(identity), self._edited.get(identity)
        in_file, in_store = _hashes(theirs), _hashes(ours)
        if base == in_store or in_file == in_store:
            return theirs
        if base == in_file:
            merged = ours
        elif ours is None or theirs is None:
            shown = ours or theirs
            assert shown is not None
            how = ("removed from", "changed") if ours else ("changed in", "removed")
            self._conflicts.append(f"{_title(shown)}: {how[0]} the file, but {how[1]} here")
            merged = theirs if self._edits == "prefer-file" else ours
        else:
            merged = self._merged_fields(base, ours, theirs)
        if _hashes(merged) != in_file:
            self.differences[identity] = in_file
        return merged

    def _merged_fields(self, base: FieldHashes, ours: Example, theirs: Example) -> Example:
        in_file, in_store = _hashes(theirs), _hashes(ours)
        edited, filed = _fields(ours), _fields(theirs)
        fields = dict(filed)
        for name in dict.fromkeys([*in_file, *in_store]):
            if in_store.get(name) in (base.get(name), in_file.get(name)):
                continue
            if in_file.get(name) != base.get(name):
                self._conflicts.append(
                    f"{_title(ours)}: `{name}` is {_short(filed.get(name))} in the file, "
                    f"but {_short(edited.get(name))} here"
                )
                if self._edits == "prefer-file":
                    continue
            if name in edited:
                fields[name] = edited[name]
            else:
                del fields[name]
        merged = Example({}, splits=tuple(fields.pop(_SPLITS)), id=ours.id)
        for name, value in fields.items():
            section, _, field = name.partition(".")
            getattr(merged, section)[field] = value
        return merged

    def _refusal(self) -> str:
        lines = self._conflicts[:_CONFLICTS_SHOWN]
        if more := len(self._conflicts) - len(lines):
            lines.append(f"and {more:,} more")
        return (
            f"Both the file and the stored dataset `{self._name}` have changed since the file was "
            "last read, so nothing was stored:\n  " + "\n  ".join(lines) + "\nMake the file agree, "
            "or choose for these conflicts only, with the same column options as now:"
            + "".join(f"\n  {self._command % each}" for each in ("prefer-edits", "prefer-file"))
        )


def _fields(example: Example) -> dict[str, Any]:
    parts = ((section, getattr(example, section)) for section in _SECTIONS)
    fields = {f"{section}.{name}": x for section, part in parts for name, x in part.items()}
    return fields | {_SPLITS: sorted(example.splits)}


def _hashes(example: Example | None) -> FieldHashes:
    return {name: fingerprint(x) for name, x in _fields(example).items()} if example else {}


def _title(example: Example) -> str:
    return _short(next(iter(example.inputs.values()), example.id))


def _short(value: object) -> str:
    if value is None:
        return "absent"
    text = " ".join(as_text(value).split())
    return f"`{text[:_LONGEST_VALUE]}{'…' * (len(text) > _LONGEST_VALUE)}`"
