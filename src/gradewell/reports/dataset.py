"""Datasets on the terminal: lists, contents, diffs and problems."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from gradewell.analysis.datasets.checks import Checkup
from gradewell.records.example import DatasetDiff, DatasetVersion, Example
from gradewell.records.values import Fields, as_text
from gradewell.reports.layout import Heading, table
from gradewell.reports.terminal import safe
from gradewell.reports.wording import counted, gist, short_id, when

_VERSIONS_SHOWN = 5
_CELLS = 300
_PROBLEMS = {
    "broken_task": "Expected states that can't be made",
    "does_nothing": "Passed by doing nothing",
    "conflict": "One question, different references",
    "leak": "Leaks between splits",
    "always_failed": "Failed in every experiment",
    "empty_reference": "Empty references",
    "duplicate": "Duplicates",
    "near_duplicate": "Near-duplicates",
    "thin_source": "Sources with few examples",
}


def draw_datasets(datasets: Iterable[DatasetVersion]) -> RenderableType:
    rows = [
        (
            safe(d.name, style="bold"),
            str(d.version),
            f"{d.size:,}",
            when(d.created_at),
            safe(d.author, 24),
            safe(d.description, 50),
        )
        for d in datasets
    ]
    return table(("dataset", "version", "examples", "changed", "by", "description"), rows)


def draw_dataset(
    record: DatasetVersion,
    versions: Sequence[DatasetVersion],
    fields: dict[str, list[str]],
    splits: Counter[str],
) -> RenderableType:
    """A dataset's fields, splits and versions. A file that is not stored has no versions."""
    version = f", version {record.version}" if versions else ""
    heading = safe(record.name, style="bold") + Text(
        f"{version}: {counted(record.size, 'example')}"
    )
    facts = [
        ("description", record.description),
        ("inputs", ", ".join(fields["inputs"])),
        ("reference", ", ".join(fields["outputs"]) or "none"),
        ("metadata", ", ".join(fields["metadata"])),
        ("splits", ", ".join(f"{name} {size:,}" for name, size in splits.most_common())),
    ]
    recent = versions[-_VERSIONS_SHOWN:]
    for each in reversed([v for v in versions if v.tags or v in recent]):
        tags = "".join(f" [{tag}]" for tag in each.tags)
        about = [when(each.created_at), counted(each.size, "example")]
        about += [f"restored from version {each.restored_from}"] * bool(each.restored_from)
        about += [f"by {each.author}"] * bool(each.author)
        facts.append((f"version {each.version}", ", ".join(about) + tags))
    rows = [(Text(name, "dim"), value) for name, value in facts if value]
    return Group(heading, table(("", ""), rows))


def draw_examples(examples: Sequence[Example], total: int) -> RenderableType:
    drawn = _example_table(examples, header=True)
    return Group(drawn, *_more(total - len(examples)))


def draw_example(example: Example) -> RenderableType:
    rows = [("id", example.id), *((name, as_text(v)) for name, v in _fields(example).items())]
    return table(("", ""), rows)


def describe_diff(diff: DatasetDiff) -> str:
    counts = {"added": len(diff.added), "changed": len(diff.changed), "removed": len(diff.removed)}
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def draw_diff(diff: DatasetDiff, most: int | None) -> RenderableType:
    parts: list[RenderableType] = []
    for title, examples in (("Added", diff.added), ("Removed", diff.removed)):
        if examples:
            shown = examples[:most]
            parts += _section(title, [_example_table(shown), *_more(len(examples) - len(shown))])
    if changed := diff.changed[:most]:
        lines = [line for old, new in changed for line in _change(old, new)]
        parts += _section("Changed", [*lines, *_more(len(diff.changed) - len(changed))])
    return Group(*parts)


def draw_checkup(
    checkup: Checkup, read: Callable[[set[str]], dict[str, Example]], most: int | None
) -> RenderableType:
    """The problems that a check found. `read` fetches examples by id."""
    kinds = [(kind, list(group)) for kind, group in groupby(checkup.findings, lambda p: p.kind)]
    examples = read({i for _, found in kinds for p in found[:most] for i in p.example_ids[:most]})
    parts: list[RenderableType] = []
    for kind, found in kinds:
        lines: list[RenderableType] = []
        for problem in found[:most]:
            lines.append(safe(problem.summary, _CELLS))
            if kind != "thin_source":
                shown = [examples[identity] for identity in problem.example_ids[:most]]
                rest = _more(len(problem.example_ids) - len(shown))
                lines.append(_indented([_example_table(shown), *rest]))
        parts += _section(_PROBLEMS[kind], lines + _more(len(found) - len(found[:most])))
    return Group(*parts)


def _example_table(examples: Sequence[Example], *, header: bool = False) -> Table:
    drawn = Table(box=None, pad_edge=False, header_style="dim", show_header=header, expand=True)
    ids = [safe(short_id(example.id), 24, "dim") for example in examples]
    drawn.add_column("id", no_wrap=True, width=max((text.cell_len for text in ids), default=2))
    columns = {
        "inputs": (7, [gist(example.inputs) for example in examples]),
        "reference": (5, [gist(example.outputs) for example in examples]),
        "metadata": (4, [", ".join(map(as_text, e.metadata.values())) * header for e in examples]),
        "split": (2, [", ".join(example.splits) for example in examples]),
    }
    filled = {name: column for name, column in columns.items() if any(column[1])}
    for name, (ratio, _) in filled.items():
        drawn.add_column(name, no_wrap=True, ratio=ratio)
    for row, identity in enumerate(ids):
        drawn.add_row(identity, *(safe(texts[row], _CELLS) for _, texts in filled.values()))
    return drawn


def _change(old: Example, new: Example) -> Iterator[RenderableType]:
    yield safe(short_id(new.id), style="dim") + Text("  ") + safe(gist(new.inputs), 80)
    before, after = _fields(old), _fields(new)
    for name in before | after:
        for mark, style, side, other in (
            ("-", "red", before, after),
            ("+", "green", after, before),
        ):
            if name in side and (name not in other or side[name] != other[name]):
                yield Text("  ") + safe(f"{mark} {name}: {as_text(side[name])}", _CELLS, style)


def _fields(example: Example) -> Fields:
    sections = {"inputs": example.inputs, "outputs": example.outputs, "metadata": example.metadata}
    fields = {f"{part}.{name}": v for part, held in sections.items() for name, v in held.items()}
    return fields | {"splits": ", ".join(example.splits)} if example.splits else fields


def _section(title: str, lines: list[RenderableType]) -> list[RenderableType]:
    return ["", Heading(title, 2), _indented(lines)]


def _indented(lines: list[RenderableType]) -> RenderableType:
    return Padding(Group(*lines), (0, 0, 0, 2))


def _more(count: int) -> list[RenderableType]:
    return [Text(f"and {count:,} more; --all shows them", "dim")] if count else []
