"""A paginated view of a dataset, and forms for its examples."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import orjson

from gradewell.files.tables import SUFFIXES, suffix_of
from gradewell.files.writing import WRITABLE
from gradewell.records.dataset import DatasetRecord, ExampleFilter, RevisionRange
from gradewell.records.errors import BadInput, Conflict, NotFound, listed
from gradewell.records.example import DatasetDiff, DatasetVersion, Example
from gradewell.records.values import Fields, is_blank, loads
from gradewell.store.database import Store
from gradewell.store.datasets import search
from gradewell.store.datasets.examples import read_examples, revisions_of
from gradewell.store.datasets.history import count_changes, diff_versions, revisions_of_example
from gradewell.store.datasets.versions import read_version
from gradewell.workspace.datasets import editing
from gradewell.workspace.datasets.dataset import Dataset, write_dataset
from gradewell.workspace.datasets.sources import add_to
from gradewell.workspace.views.paging import Page

PAGE_SIZE = 50
SECTIONS = ("inputs", "outputs", "metadata")


@dataclass(frozen=True, slots=True)
class Box:
    """One field in a form."""

    name: str
    control: str
    """Its name in the form. It is a position, because browsers change some characters in names."""
    text: str
    is_json: bool


@dataclass(frozen=True, slots=True)
class RevisionHistory:
    """One revision of an example, with the list of all its revisions."""

    example: Example
    ranges: list[RevisionRange]
    current: Example | None
    """The example in the newest version, or None if it was removed."""


def version_of(store: Store, dataset: DatasetRecord, number: int | None) -> DatasetVersion:
    if number is not None and number != dataset.version and not 1 <= number <= dataset.version:
        raise NotFound(
            f"`{dataset.name}` has no version {number}. Its newest is {dataset.version}."
        )
    with store.read() as connection:
        return read_version(connection, dataset.pk, dataset.version if number is None else number)


def list_examples(
    store: Store, version: DatasetVersion, wanted: ExampleFilter, number: int
) -> Page[Example]:
    offset = (number - 1) * PAGE_SIZE
    revisions, total = search.example_page(store, version, wanted, offset, PAGE_SIZE)
    return Page(list(read_examples(store, revisions)), number, PAGE_SIZE, total)


def changes_of(store: Store, version: DatasetVersion) -> tuple[dict[str, int], DatasetDiff]:
    """The numbers of examples that a version added, changed and removed, and the first ones."""
    pairs = diff_versions(store, version, version.version - 1, PAGE_SIZE).values()
    went = read_examples(store, (old for old, _ in pairs if old))
    came = read_examples(store, (new for _, new in pairs if new))
    return count_changes(store, version, version.version - 1), editing.difference(went, came)


def as_file(store: Store, version: DatasetVersion, form: str) -> tuple[str, bytes]:
    """The name and content of the file to download."""
    if f".{form}" not in WRITABLE:
        raise BadInput(f"A dataset is written as one of {listed(WRITABLE)}.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"dataset.{form}")
        write_dataset(Dataset(store, version, revisions_of(store, version)), path)
        stem = Path(version.name).stem if follows_a_file(version.name) else version.name
        return f"{stem}.{form}", path.read_bytes()


def follows_a_file(name: str) -> bool:
    """Whether the dataset is named after a file. A run of that file overwrites edits made here."""
    return suffix_of(name) in SUFFIXES


def history_of(store: Store, dataset_pk: int, revision: int) -> RevisionHistory:
    if not (ranges := revisions_of_example(store, dataset_pk, revision)):
        raise NotFound("The dataset has no such example.")
    example, last = read_examples(store, [revision, ranges[-1].revision])
    return RevisionHistory(example, ranges, last if ranges[-1].removed_in is None else None)


def boxes_of(example: Example, section: str) -> list[Box]:
    """The form fields of one section. An example with no reference gets an empty `answer`."""
    fields: Fields = getattr(example, section) or ({"answer": ""} if section == "outputs" else {})
    return [
        Box(name, f"{section}.{position}", _as_form_text(value), not isinstance(value, str))
        for position, (name, value) in enumerate(fields.items())
    ]


def blank_example(store: Store, version: DatasetVersion) -> Example:
    """An empty example with the same fields as the dataset's first one."""
    first, _ = search.example_page(store, version, ExampleFilter(), 0, 1)
    for example in read_examples(store, first):
        return Example(_emptied(example.inputs), _emptied(example.outputs))
    return Example({"question": ""})


def _emptied(fields: Fields) -> Fields:
    return {name: _emptied(x) if isinstance(x, dict) else type(x)() for name, x in fields.items()}


def changes_in(form: Mapping[str, str], shown: Example) -> dict[str, Fields]:
    """Only the fields that the person changed, so that a colleague's other changes are kept."""
    changes: dict[str, Fields] = {section: {} for section in SECTIONS}
    for section in SECTIONS:
        for box in boxes_of(shown, section):
            if f"remove.{box.control}" in form:
                changes[section][box.name] = None
            elif (text := form.get(box.control)) is not None and text != _as_typed(box.text):
                changes[section][box.name] = _parsed(box.name, text) if box.is_json else text
    name, section = form.get("new.name", "").strip(), form.get("new.section", "")
    if name and section in SECTIONS:
        changes[section][name] = form.get("new.value", "")
    elif form.get("new.value"):
        raise BadInput("Give the new field a name.")
    return changes


def edit_example(
    store: Store, dataset: DatasetRecord, revision: int, form: Mapping[str, str]
) -> Dataset:
    """Save the form of that revision, unless someone else has changed the same field."""
    history = history_of(store, dataset.pk, revision)
    shown, current = history.example, history.current
    if current is None:
        raise Conflict("This example was removed from the dataset in the meantime.")
    changes = changes_in(form, shown)
    for section, fields in changes.items():
        for name, value in fields.items():
            if getattr(current, section).get(name) not in (
                getattr(shown, section).get(name),
                value,
            ):
                raise Conflict(
                    f"`{name}` was changed after this page was loaded. Copy your text, and reload."
                )
    _require_input(editing.revised(current, changes))
    is_moved = form.get("splits", ", ".join(shown.splits)) != ", ".join(shown.splits)
    splits = _splits(form) if is_moved else None
    return Dataset.load(dataset.name, store=store).edit(shown.id, splits=splits, **changes)


def add_example(store: Store, version: DatasetVersion, form: Mapping[str, str]) -> Dataset:
    blank = blank_example(store, version)
    example = editing.revised(blank, changes_in(form, blank))
    example.splits = _splits(form)
    _require_input(example)
    return add_to(store, version.name, [example])


def decide(store: Store, dataset: DatasetRecord, revision: int, *, keep: bool) -> Dataset:
    """Accept a model-written example, or remove an example."""
    if (example := history_of(store, dataset.pk, revision).current) is None:
        raise Conflict("This example was removed from the dataset in the meantime.")
    newest = Dataset.load(dataset.name, store=store)
    return newest.accept([example.id]) if keep else newest.remove(example.id)


def accept_all(store: Store, seen: DatasetVersion) -> Dataset:
    """Accept the examples in the version that the reviewer saw, but none added later."""
    newest = Dataset.load(seen.name, store=store)
    known = set(revisions_of(store, seen))
    return newest.accept([x.id for x in newest if x.revision in known and editing.awaits_review(x)])


def _require_input(example: Example) -> None:
    if all(is_blank(value) or value in ([], {}) for value in example.inputs.values()):
        raise BadInput("An example needs an input. Fill one in.")


def _splits(form: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, form.get("splits", "").split(",")))))


def _as_form_text(value: object) -> str:
    return (
        value
        if isinstance(value, str)
        else orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
    )


def _as_typed(text: str) -> str:
    """The text that a browser sends back for a field that was not edited."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


def _parsed(name: str, text: str) -> object:
    try:
        return loads(text)
    except ValueError as error:
        raise BadInput(f"`{name}` must be JSON, with text in double quotes: {error}.") from None
