"""A paginated view of a dataset, and forms for its examples."""

import tempfile
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import orjson

from gradewell.files.writing import WRITABLE
from gradewell.records.dataset import DatasetRecord, ExampleFilter, RevisionRange
from gradewell.records.errors import BadInput, Conflict, NotFound, listed
from gradewell.records.example import DatasetVersion, Example
from gradewell.records.translation import _
from gradewell.records.values import Fields, is_blank, loads
from gradewell.store.database import Store
from gradewell.store.datasets import search
from gradewell.store.datasets.changes import ChangeSet
from gradewell.store.datasets.differences import successors_of
from gradewell.store.datasets.examples import Revisions, read_examples
from gradewell.store.datasets.history import has_inputs, revisions_of_example
from gradewell.store.datasets.versions import read_version
from gradewell.workspace.datasets import decisions, editing
from gradewell.workspace.datasets.dataset import Dataset, write_dataset
from gradewell.workspace.datasets.naming import follows_a_file
from gradewell.workspace.views.paging import Page

PAGE_SIZE = 50
TO_REVIEW = ExampleFilter(awaiting_review=True)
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
            _(
                "`%(name)s` has no version %(number)s. Its newest is %(newest)s.",
                name=dataset.name,
                number=number,
                newest=dataset.version,
            )
        )
    with store.read() as connection:
        return read_version(connection, dataset.pk, dataset.version if number is None else number)


def list_examples(
    store: Store, version: DatasetVersion, wanted: ExampleFilter, number: int
) -> Page[Example]:
    offset = (number - 1) * PAGE_SIZE
    revisions, total = search.example_page(store, version, wanted, offset, PAGE_SIZE)
    return Page(list(read_examples(store, revisions)), number, PAGE_SIZE, total)


def matching(store: Store, version: DatasetVersion, wanted: ExampleFilter) -> Revisions:
    return search.example_page(store, version, wanted, 0, version.size)[0]


def awaiting_review(store: Store, revisions: list[int]) -> list[int]:
    return search.matches_among(store, revisions, TO_REVIEW)


def as_file(
    store: Store, version: DatasetVersion, revisions: Sequence[int], form: str
) -> tuple[str, bytes]:
    """The name and content of a file with these examples."""
    if f".{form}" not in WRITABLE:
        raise BadInput(_("A dataset is written as one of %(formats)s.", formats=listed(WRITABLE)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"dataset.{form}")
        write_dataset(Dataset(store, version, array("q", revisions)), path)
        stem = Path(version.name).stem if follows_a_file(version.name) else version.name
        return f"{stem}.{form}", path.read_bytes()


def own_revisions(store: Store, dataset_pk: int, revisions: Iterable[int]) -> list[int]:
    """These revisions in order, each once. One of another dataset is refused."""
    found = sorted(set(revisions))
    with store.read() as connection:
        if len(successors_of(connection, dataset_pk, found)) < len(found):
            raise NotFound(_("The dataset has no such example."))
    return found


def history_of(store: Store, dataset_pk: int, revision: int) -> RevisionHistory:
    if not (ranges := revisions_of_example(store, dataset_pk, revision)):
        raise NotFound(_("The dataset has no such example."))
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
    first = search.example_page(store, version, ExampleFilter(), 0, PAGE_SIZE)[0][:1]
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
        if name in getattr(shown, section) and changes[section].get(name, "") is not None:
            raise BadInput(_("There is a field `%(name)s` already. Change it above.", name=name))
        changes[section][name] = form.get("new.value", "")
    elif form.get("new.value"):
        raise BadInput(_("Give the new field a name."))
    return changes


def edit_example(
    store: Store, dataset: DatasetRecord, revision: int, form: Mapping[str, str], seen: int = 0
) -> Dataset:
    """Save the form of that revision. With `accept` in it, the example is also accepted."""
    shown = history_of(store, dataset.pk, revision).example
    changes, accepts = changes_in(form, shown), "accept" in form
    is_moved = form.get("splits", ", ".join(shown.splits)) != ", ".join(shown.splits)

    def revise(example: Example) -> Example:
        example = editing.revised(example, changes)
        if is_moved:
            example.splits = splits_in(form["splits"])
        if changes["inputs"]:
            _require_input(example)
        return editing.as_accepted(example) if accepts else example

    # A person accepts the whole example, so they must have seen all of it.
    return decisions.edit(store, dataset.pk, shown, revise, seen, merges=not accepts)


def add_example(store: Store, version: DatasetVersion, form: Mapping[str, str]) -> Dataset:
    blank = blank_example(store, version)
    example = editing.revised(blank, changes_in(form, blank))
    example.splits = splits_in(form.get("splits", ""))
    _require_input(example)

    def change(changes: ChangeSet) -> None:
        if has_inputs(changes.connection, version.dataset_pk, example.inputs):
            raise Conflict(_("The dataset has an example with this input. Edit that one."))
        changes.add([example])

    return Dataset.changed(store, version.dataset_pk, change)


def splits_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def _require_input(example: Example) -> None:
    if all(is_blank(value) or value in ([], {}) for value in example.inputs.values()):
        raise BadInput(_("An example needs an input. Fill one in."))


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
        problem = _(
            "`%(name)s` must be JSON, with text in double quotes: %(error)s.",
            name=name,
            error=error,
        )
        raise BadInput(problem) from None
