"""`gradewell dataset generate` and `accept`"""

import sys
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from gradewell.cli.app import Exit
from gradewell.cli.options import AsJson
from gradewell.records.errors import BadInput
from gradewell.reports.terminal import note, out, safe
from gradewell.reports.wording import counted
from gradewell.synthesis.plan import KINDS, Kind

if TYPE_CHECKING:
    from gradewell.records.example import Example
    from gradewell.workspace.datasets.dataset import Dataset


def generate(
    documents: str,
    /,
    *,
    name: str | None = None,
    count: int = 30,
    kinds: Annotated[list[Kind] | None, Parameter(name="--kind")] = None,
    model: Annotated[str | None, Parameter(name=["--model", "--judge"])] = None,
    max_concurrency: int = 4,
    encoding: str | None = None,
    as_json: AsJson = False,
) -> Exit:
    """Have an LLM write questions, answers and sources from your documents.

    Args:
        documents: A folder of Markdown, text, PDF and Word files, or one such file.
        name: The dataset to fill. Default: the folder's name and `-generated`.
        count: The total number of examples. A second run writes only the missing ones.
        kinds: Write only this kind of question. Can be repeated.
        model: `local`, or a `PROVIDER:MODEL` to send the documents to. Default: GRADEWELL_JUDGE.
        max_concurrency: The maximum number of LLM calls at once.
        encoding: The encoding of text files that are not Unicode, such as cp949.
    """
    from gradewell.cli.output import print_json
    from gradewell.synthesis.generate import generate_dataset

    try:
        generation = generate_dataset(
            documents,
            name=name,
            count=count,
            kinds=kinds or KINDS,
            model=model,
            max_concurrency=max_concurrency,
            encoding=encoding,
        )
    except KeyboardInterrupt:
        note(
            "Interrupted. The examples so far are saved. Run the command again to continue.",
            "yellow",
        )
        raise
    if as_json:
        print_json(generation.as_dict())
    else:
        for line in generation.lines():
            out().print(safe(line), soft_wrap=True)
    return Exit.INCOMPLETE if generation.missing else Exit.DONE


def accept(name: str, /, *ids: str, all: bool = False) -> None:
    """Accept examples that a model wrote. Without ids or --all, review them one by one.

    Args:
        name: The dataset.
        ids: The examples to accept.
        all: Accept every one.
    """
    from gradewell.workspace.datasets.dataset import Dataset

    if ids and all:
        raise BadInput("Give ids or --all, not both.")
    dataset = Dataset.load(name)
    if ids or all:
        accepted = dataset.accept(ids or None).last_change()["changed"]
        note(f"Accepted {counted(accepted, 'example')}.", "")
    else:
        _review(dataset)


def _review(dataset: "Dataset") -> None:
    from gradewell.workspace.datasets.editing import awaits_review

    waiting = list(filter(awaits_review, dataset))
    chosen: dict[str, list[str]] = {"a": [], "r": [], "s": []}
    try:
        for number, example in enumerate(waiting, 1):
            _show(example, f"{number}/{len(waiting)}  {example.id}")
            if (choice := _ask()) == "q":
                break
            chosen[choice].append(example.id)
    finally:
        accepted, removed = chosen["a"], chosen["r"]
        dataset.accept(accepted).remove(*removed)
        left = len(waiting) - len(accepted) - len(removed)
        note(f"Accepted {len(accepted)}, removed {len(removed)}; {left} left to review.", "")


def _show(example: "Example", title: str) -> None:
    from gradewell.records.values import as_text
    from gradewell.reports.layout import table

    described = {k: v for k, v in example.metadata.items() if k in ("kind", "source", "quotation")}
    fields = [*example.inputs.items(), *example.outputs.items(), *described.items()]
    out().print("", safe(title, style="bold"), sep="\n")
    out().print(table(("", ""), [(label, as_text(value)) for label, value in fields]))


def _ask() -> str:
    while True:
        out().print("[a]ccept, [r]emove, [s]kip or [q]uit? ", end="")
        if not (line := sys.stdin.readline()):
            raise BadInput("There is no input to read. Give the ids to accept, or use --all.")
        if (word := line.strip().lower()) in ("accept", "remove", "skip", "quit", *"arsq"):
            return word[0]
