"""The `gradewell dataset` commands that store something."""

from itertools import islice
from pathlib import PurePosixPath
from typing import Annotated

from cyclopts import Parameter

from gradewell.cli.dataset_reads import All, NameOrFile, example_json, opened, say, version_json
from gradewell.cli.options import (
    NO_COLUMNS,
    NO_SAMPLE,
    AsJson,
    ColumnOptions,
    SampleOptions,
    refuse_for,
)
from gradewell.cli.output import Force, Yes, confirm_deletion, print_json
from gradewell.files.cells import as_answers, as_names, as_structure
from gradewell.files.examples import is_file_source
from gradewell.records.conventions import EXPECTED_TOOL_CALLS, normalise
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.values import Fields
from gradewell.reports.dataset import draw_examples
from gradewell.reports.terminal import note, out
from gradewell.reports.wording import counted
from gradewell.store.database import open_store
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.datasets.editing import placed, revised
from gradewell.workspace.datasets.file_edits import Edits

Name = Annotated[str, Parameter(help="A stored dataset's name.")]
Values = Annotated[
    list[str] | None,
    Parameter(name="--set", help="`FIELD=VALUE`, such as `answer=15 days`. Repeat it for more."),
]
Splits = Annotated[list[str] | None, Parameter(help="The example's split. Repeat it for more.")]

_SAMPLE_SHOWN = 30


def import_file(
    file: str,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    edits: Edits = "keep",
    columns: ColumnOptions = NO_COLUMNS,
    as_json: AsJson = False,
) -> None:
    """Store a file as a dataset, or as its next version.

    Args:
        file: CSV, TSV, Excel, JSON, JSON Lines, YAML, Parquet, or `file.py:name`.
        name: The dataset's name. Default: the file's path.
        description: What it is for.
        edits: What to do with edits made in gradewell since the file was last read. `keep` refuses
            if the file has changed the same field, and `prefer-edits` and `prefer-file` choose.
    """
    dataset = Dataset.save(
        file, name=name, description=description, edits=edits, columns=columns.columns()
    )
    _report(dataset, as_json)


def sample(
    dataset: NameOrFile,
    /,
    *,
    name: str | None = None,
    to: str | None = None,
    force: Force = False,
    choice: SampleOptions = NO_SAMPLE,
    everything: All = False,
    columns: ColumnOptions = NO_COLUMNS,
    as_json: AsJson = False,
) -> None:
    """Draw a seeded sample, and keep it as a dataset or a file.

    Args:
        name: The sample's name. Default: `NAME-sample`, unless --to is given.
        to: A file to write it to.
    """
    whole = opened(dataset, columns)
    part = whole.sample(
        per=choice.per, limit=choice.limit, split=choice.split, seed=choice.seed or 0
    )
    if part is whole:
        raise BadInput("Say what to draw: --per source=2, --limit 20 or --split test.")
    drawn = f"{len(part):,} of {counted(len(whole), 'example')} of `{dataset}` ({part.sampling})"
    places = []
    if to is not None:
        part.export(to, force=force)
        places.append(f"written to {to}")
    if name is not None or to is None:
        stem = PurePosixPath(whole.name).stem if is_file_source(whole.name) else whole.name
        part = Dataset.save(part, name=name or f"{stem}-sample", description=f"{drawn}.")
        places.append(f"stored as `{part.name}`, version {part.version}")
    if as_json:
        examples = list(map(example_json, part))
        print_json(
            version_json(part.record) | {"size": len(part), "file": to, "examples": examples}
        )
    else:
        say(f"Drew {drawn}; {' and '.join(places)}.\n")
        out().print(
            draw_examples(list(islice(part, None if everything else _SAMPLE_SHOWN)), len(part))
        )


def tag(dataset: str, tag: str, /, *, remove: bool = False, as_json: AsJson = False) -> None:
    """Name a version, so that `NAME@TAG` finds it.

    Args:
        dataset: `NAME` for its newest version, or `NAME@2`.
        tag: A tag that is in use moves to this version.
        remove: Remove the tag instead.
    """
    found = Dataset.load(dataset)
    found = found.untag(tag) if remove else found.tag(tag)
    if as_json:
        print_json(version_json(found.record))
    elif remove:
        say(f"`{found.name}` no longer has the tag `{tag}`.")
    else:
        say(f"`{found.name}@{tag}` is version {found.version}.")


def add(
    dataset: Name,
    file: str | None = None,
    /,
    *,
    values: Values = None,
    trace: list[str] | None = None,
    thread: list[str] | None = None,
    project: str | None = None,
    scenario: bool = False,
    answer: str | None = None,
    split: Splits = None,
    columns: ColumnOptions = NO_COLUMNS,
    as_json: AsJson = False,
) -> None:
    """Add a file's examples, one example given with --set, or traces from production.

    Args:
        file: A file of examples. Those that the dataset has already are skipped.
        trace: The id of a trace to make an example of. A dataset that is absent is created.
        thread: The id of a thread to make an example of, which plays all its turns.
        project: The thread's project, if several have a thread with that id.
        scenario: Make a scenario for a simulated user of the trace or thread.
        answer: The right answer for that trace, in place of the one that it gave.
    """
    if trace or thread:
        from gradewell.workspace.projects.examples import add_threads, add_traces
        from gradewell.workspace.projects.threads import project_with_thread

        unfit = {"file": file, "--set": values, "column": columns != NO_COLUMNS}
        store, splits = open_store(), split or ()
        if thread:
            refuse_for("--thread", {**unfit, "--trace": trace})
            home = project_with_thread(store, thread[0], project)
            added = add_threads(store, dataset, home, thread, answer, splits, as_scenario=scenario)
        else:
            refuse_for("--trace", {**unfit, "--project": project})
            added = add_traces(store, dataset, trace or (), answer, splits, as_scenario=scenario)
        return _report(added, as_json)
    of_traces = {"--answer": answer, "--scenario": scenario, "--project": project}
    refuse_for("Without --trace or --thread, `add`", of_traces)
    found = Dataset.load(dataset)
    if file is not None and split:
        raise BadInput("--split goes with --set. For a file, add a column named `split`.")
    if (file is None) == (not values):
        raise BadInput("Give either a file, or one example as --set question=... --set answer=...")
    if file is not None:
        found.add(file, columns=columns.columns())
    else:
        example = revised(Example({}, splits=tuple(split or ())), _changes(found, values))
        if not example.inputs:
            raise BadInput("An example needs an input. Give one with --set.")
        found.add([example])
    return _report(found, as_json)


def update(
    dataset: Name, file: str, /, *, columns: ColumnOptions = NO_COLUMNS, as_json: AsJson = False
) -> None:
    """Add a file's new examples, and correct those that the dataset has. Nothing is removed.

    Args:
        file: A file of examples. A row corrects the example with the same id or question.
    """
    _report(Dataset.load(dataset).update(file, columns=columns.columns()), as_json)


def edit(
    dataset: Name,
    example: str | None = None,
    /,
    *,
    values: Values = None,
    split: Splits = None,
    description: str | None = None,
    as_json: AsJson = False,
) -> None:
    """Change an example's fields or split, or the dataset's description.

    Args:
        example: Its id, or its whole question.
        description: The dataset's new description.
    """
    found = Dataset.load(dataset)
    if (example is None) != (not values and not split) or (example is None and description is None):
        raise BadInput("Name an example with what to --set or its --split, or give --description.")
    if example is not None:
        splits = None if split is None else [name for name in split if name]
        found.edit(example, splits=splits, **_changes(found, values))
    if description is not None:
        found.describe(description)
    if example is None and not as_json:
        say(f"`{found.name}` has its new description.")
    else:
        _report(found, as_json)


def remove(dataset: Name, example: str, /, *more: str, as_json: AsJson = False) -> None:
    """Remove examples from a dataset. Its earlier versions keep them.

    Args:
        example: Its id, or its whole question.
        more: Further examples.
    """
    _report(Dataset.load(dataset).remove(example, *more), as_json)


def split(dataset: Name, /, *shares: str, seed: int = 0, as_json: AsJson = False) -> None:
    """Put each example into one split, at random.

    Args:
        shares: As in `train=0.8 test=0.2`.
        seed: The same seed gives the same splits.
    """
    try:
        parts = {name: float(n.removesuffix("%")) for name, n in (s.split("=") for s in shares)}
    except ValueError:
        raise BadInput("Write each split with its share, as in train=0.8 test=0.2.") from None
    found = Dataset.load(dataset).split(parts, seed=seed)
    _report(found, as_json)
    sizes = found.outline()[1]
    note(", ".join(f"{name}: {sizes[name]:,}" for name in parts))


def restore(dataset: str, /, *, as_json: AsJson = False) -> None:
    """Make a new version with the examples of an earlier one. No version is lost.

    Args:
        dataset: `NAME@2` or `NAME@TAG`.
    """
    earlier = Dataset.load(dataset)
    if dataset == earlier.name:
        raise BadInput(f"Name the version to restore, as in `{dataset}@1`.")
    _report(Dataset.load(earlier.name).restore(earlier.version), as_json)


def rename(dataset: Name, name: str, /, *, as_json: AsJson = False) -> None:
    """Give a dataset another name. It keeps its versions, tags and experiments.

    Args:
        name: The new name.
    """
    found = Dataset.load(dataset).rename(name)
    print_json(version_json(found.record)) if as_json else say(
        f"`{dataset}` is now `{found.name}`."
    )


def delete(dataset: Name, /, *, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete a dataset with all its versions."""
    found = Dataset.load(dataset)
    if dataset != found.name:
        raise BadInput(f"A version can't be deleted alone. To delete all, name `{found.name}`.")
    size = f"{counted(len(found), 'example')} and {counted(len(found.versions()), 'version')}"
    confirm_deletion(lambda: [f"the dataset `{found.name}`: {size}"], yes=yes)
    found.delete()
    print_json({"deleted": found.name}) if as_json else say(f"Deleted `{found.name}`.")


def _changes(dataset: Dataset, pairs: list[str] | None) -> dict[str, Fields]:
    """Parse the `--set` options. A value is read like a file's cell, and an empty one is None."""
    if any("=" not in pair for pair in pairs or ()):
        raise BadInput('Write each --set as FIELD=VALUE, in quotes: --set "answer=15 days".')
    changes = placed(dict(pair.split("=", 1) for pair in pairs or ()), dataset.outline()[0])
    for section, fields in changes.items():
        for name, text in fields.items():
            is_calls = normalise(name) in EXPECTED_TOOL_CALLS
            parse = as_names if is_calls else as_answers if section == "outputs" else as_structure
            fields[name] = parse(text) if text else None
    return changes


def _report(dataset: Dataset, as_json: bool) -> None:
    for line in dataset.notes:
        note(line)
    changes = dataset.last_change()
    if as_json:
        print_json(version_json(dataset.record) | changes | {"notes": dataset.notes})
        return
    state = f"version {dataset.version}, {counted(len(dataset), 'example')}"
    counts = ", ".join(f"{count:,} {what}" for what, count in changes.items() if count)
    if not counts:
        say(f"`{dataset.name}` is unchanged: {state}.")
    else:
        say(f"Stored `{dataset.name}`: {state}{f' ({counts})' * (dataset.version > 1)}.")
