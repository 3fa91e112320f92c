"""The `gradewell dataset` commands that change nothing."""

from itertools import islice
from typing import Annotated

from cyclopts import Parameter

from gradewell.cli.app import Exit
from gradewell.cli.options import NO_COLUMNS, AsJson, ColumnOptions
from gradewell.cli.output import Force, print_json, stdout_to_stderr
from gradewell.files.examples import is_file_source
from gradewell.records.example import DatasetVersion, Example
from gradewell.records.values import Fields
from gradewell.reports import dataset as drawing
from gradewell.reports.terminal import note, out, safe
from gradewell.reports.wording import counted
from gradewell.store.database import open_store
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.datasets.sources import open_or_preview

NameOrFile = Annotated[str, Parameter(help="`NAME`, `NAME@TAG`, `NAME@2`, or a file.")]
All = Annotated[bool, Parameter(name="--all", help="Show everything, and not just the first few.")]

SHOWN = 10
_PROBLEMS_SHOWN = 5


def list_datasets(*, as_json: AsJson = False) -> None:
    """List datasets, the last changed first."""
    datasets = Dataset.all()
    if as_json:
        print_json({"datasets": [version_json(each) for each in datasets]})
    elif datasets:
        out().print(drawing.draw_datasets(datasets))
    else:
        note("No datasets yet. Try `gradewell dataset import FILE --name NAME`.", "")


def show(
    dataset: NameOrFile,
    example: str | None = None,
    /,
    *,
    everything: All = False,
    columns: ColumnOptions = NO_COLUMNS,
    as_json: AsJson = False,
) -> None:
    """Show a dataset's fields, splits, versions and first examples, or one example whole.

    Args:
        example: Its id, or its whole question.
    """
    found = opened(dataset, columns)
    if example is not None:
        one = found.find(example)
        print_json(example_json(one)) if as_json else out().print(drawing.draw_example(one))
        return
    fields, splits = found.outline()
    versions = found.versions() if found.is_stored else []
    if as_json:
        history = {"versions": [version_json(each) for each in versions]}
        content = {"fields": fields, "splits": splits, "examples": list(map(example_json, found))}
        print_json(version_json(found.record) | history | content)
    else:
        first = list(islice(found, None if everything else SHOWN))
        out().print(drawing.draw_dataset(found.record, versions, fields, splits), "")
        out().print(drawing.draw_examples(first, len(found)))


def export(
    dataset: NameOrFile,
    file: str,
    /,
    *,
    split: list[str] | None = None,
    force: Force = False,
    columns: ColumnOptions = NO_COLUMNS,
    as_json: AsJson = False,
) -> None:
    """Write a dataset to a file.

    Args:
        file: Its suffix gives the format: .csv, .tsv, .xlsx, .json, .jsonl, .yaml or .parquet.
        split: Only the examples of this split.
    """
    found = opened(dataset, columns).sample(split=split)
    found.export(file, force=force)
    if as_json:
        print_json(version_json(found.record) | {"size": len(found), "file": file})
    else:
        say(f"Wrote {counted(len(found), 'example')} to {file}.")


def diff(
    dataset: NameOrFile,
    later: str | None = None,
    /,
    *,
    everything: All = False,
    columns: ColumnOptions = NO_COLUMNS,
    as_json: AsJson = False,
) -> None:
    """Show what was added, changed and removed.

    `diff NAME` shows the last change, `diff NAME@1` all since version 1, and `diff FILE` all since
    the file was last stored.

    Args:
        later: The version, dataset or file to compare it with.
    """
    files = [each for each in (dataset, later) if each and is_file_source(each)] or [dataset]
    first = opened(dataset, columns if dataset in files else NO_COLUMNS)
    if later is not None:
        found = opened(later, columns if later in files else NO_COLUMNS).diff(first)
    elif not first.is_stored:
        found = first.diff(Dataset.load(first.name))
    else:
        found = Dataset.load(first.name).diff(None if dataset == first.name else first)
    if as_json:
        changed = [{"before": example_json(a), "after": example_json(b)} for a, b in found.changed]
        added, removed = (list(map(example_json, each)) for each in (found.added, found.removed))
        print_json({"added": added, "changed": changed, "removed": removed})
    else:
        say(f"{drawing.describe_diff(found) or 'No difference'}.")
        out().print(drawing.draw_diff(found, None if everything else SHOWN), end="")


def check(
    dataset: NameOrFile,
    /,
    *,
    environment: str | None = None,
    strict: bool = False,
    everything: All = False,
    columns: ColumnOptions = NO_COLUMNS,
    as_json: AsJson = False,
) -> Exit:
    """Find duplicates, conflicts, leaks, gaps, and examples that every experiment fails.

    Args:
        environment: `file.py:name` of the environment. Also finds expected actions that raise,
            and tasks that an agent passes by doing nothing.
        strict: Exit with 1 if anything is found.
    """
    found = opened(dataset, columns)
    with stdout_to_stderr():
        checkup = found.check(experiments_in=open_store(create=False), environment=environment)
    if checkup.untried:
        untried = counted(checkup.untried, "expected state")
        note(f"{untried} could not be checked without --environment.", "yellow")
    if as_json:
        print_json({"name": found.name} | checkup.as_dict())
    else:
        count = counted(len(checkup.findings), "finding") if checkup.findings else "nothing wrong"
        searched = (
            f"{counted(len(found), 'example')} and {counted(checkup.experiments, 'experiment')}"
        )
        say(f"`{found.name}`: {count} in {searched}.")
        most = None if everything else _PROBLEMS_SHOWN
        drawn = drawing.draw_checkup(
            checkup, lambda ids: {e.id: e for e in found if e.id in ids}, most
        )
        out().print(drawn, end="")
    return Exit.GATE_MISSED if strict and checkup.findings else Exit.DONE


def opened(reference: str, columns: ColumnOptions) -> Dataset:
    dataset = open_or_preview(reference, columns.columns())
    for line in dataset.notes:
        note(line)
    return dataset


def say(text: str) -> None:
    out().print(safe(text), soft_wrap=True)


def version_json(version: DatasetVersion) -> Fields:
    names = "name", "description", "version", "size", "tags", "created_at", "author"
    return {name: getattr(version, name) for name in (*names, "restored_from")}


def example_json(example: Example) -> Fields:
    names = "id", "inputs", "outputs", "metadata", "splits"
    return {name: getattr(example, name) for name in names}
