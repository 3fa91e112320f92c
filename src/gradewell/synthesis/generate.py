"""Fills a stored dataset with examples written from documents."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from gradewell.engine.options import require_count
from gradewell.evaluators.fields import alternatives
from gradewell.files.documents import Library, read_documents
from gradewell.files.examples import is_file_source
from gradewell.models.bridge import blocking
from gradewell.models.judges import Judge, Judges
from gradewell.records.errors import BadInput, listed
from gradewell.records.example import Example
from gradewell.records.values import storable
from gradewell.reports.terminal import note
from gradewell.reports.wording import counted
from gradewell.store.database import open_store
from gradewell.store.datasets.examples import last_revisions, read_examples
from gradewell.store.judge_cache import JudgeCache
from gradewell.synthesis.author import Author
from gradewell.synthesis.drafting import Drafting
from gradewell.synthesis.generation import Generation
from gradewell.synthesis.plan import KINDS, Kind, passes
from gradewell.synthesis.repeats import question_of
from gradewell.workspace.datasets.sources import add_to

MOST_EXAMPLES = 10_000
_MOST_AT_ONCE = 1000
_QUESTION_SHOWN = 90


async def agenerate_dataset(
    documents: str | os.PathLike[str],
    *,
    name: str | None = None,
    count: int = 30,
    kinds: Collection[Kind] = KINDS,
    model: object = None,
    max_concurrency: int = 4,
    encoding: str | None = None,
    progress: bool = True,
) -> Generation:
    """Write questions, answers and sources from documents into a stored dataset.

    The examples so far are saved even if the run fails. The same call again continues from there.

    Args:
        documents: A folder of Markdown, text, PDF and Word files, or one such file.
        name: The dataset's name. Default: the folder's name and `-generated`.
        count: How many examples of these documents and kinds the dataset should hold in the end.
        kinds: Any of `normal`, `edge` and `unanswerable`.
        model: An LLM, in any form that a judge takes. Default: GRADEWELL_JUDGE.
        max_concurrency: The maximum number of LLM calls at once.
        encoding: The encoding of text files that are not Unicode. Default: it is detected.
        progress: Whether to show notes and each new question on stderr.
    """
    require_count("count", count, MOST_EXAMPLES)
    require_count("max_concurrency", max_concurrency, _MOST_AT_ONCE)
    kinds = _checked_kinds(kinds)
    place = Path(documents).expanduser()
    library = read_documents(place, encoding)
    name = f"{place.resolve().stem}-generated" if name is None else storable(name)
    if not name.strip() or is_file_source(name):
        raise BadInput(
            f"`{name}` can't be the dataset's name: it is blank, or it looks like a file. "
            "Choose another; `gradewell dataset export` then writes it to a file."
        )
    say = note if progress else lambda line: None

    store = open_store()
    judges = Judges(default=model, ceiling=max_concurrency, cache=JudgeCache(store))
    try:
        judge = _llm(judges)
        is_current = last_revisions(store, name)
        earlier = list(read_examples(store, is_current))
        had = sum(_is_requested(e, library, kinds) for e in earlier if is_current[e.revision])
        sections = counted(sum(map(len, library.documents.values())), "section")
        say(f"Read {counted(len(library.documents), 'document')}, {sections}. Model: {judge.name}")
        for line in library.skipped:
            say(line)
        drafting = Drafting(Author(library), judge, earlier, _announcer(say, had, count))
        wanted = max(count - had, 0)
        try:
            await drafting.write(wanted, passes(library, kinds))
        finally:
            if drafting.kept:
                add_to(store, name, drafting.kept)
    finally:
        await judges.aclose()
    return Generation(
        name=name,
        added=drafting.kept,
        missing=wanted - len(drafting.kept),
        dropped=dict(drafting.dropped.most_common()),
        skipped=library.skipped,
        usage=drafting.spending.usage,
        last_fault=drafting.last_fault,
    )


generate_dataset = blocking(agenerate_dataset)


def _checked_kinds(kinds: Collection[Kind]) -> Collection[Kind]:
    given = [kinds] if isinstance(kinds, str) else list(kinds)
    if not given or not set(given) <= set(KINDS):
        raise BadInput(f"`kinds` takes one or more of {listed(KINDS)}, not {given}.")
    return [kind for kind in KINDS if kind in given]


def _llm(judges: Judges) -> Judge:
    judge = judges.open(None)
    if not judge.asks_llm:
        raise BadInput(
            "Writing examples needs an LLM, to which the documents are sent. "
            "Name one, `local` or PROVIDER:MODEL, with --model or GRADEWELL_JUDGE."
        )
    return judge


def _is_requested(example: Example, library: Library, kinds: Collection[Kind]) -> bool:
    """Whether an example is from these documents and of these kinds, and so counts as done."""
    metadata = example.metadata
    sources = map(str, alternatives(metadata.get("source")))
    return (
        "quotation" in metadata
        and metadata.get("kind") in kinds
        and any(source in library.documents for source in sources)
    )


def _announcer(say: Callable[[str], object], had: int, count: int) -> Callable[[Example], object]:
    numbers = iter(range(had + 1, count + 1))

    def announce(example: Example) -> None:
        question = " ".join(question_of(example).split())[:_QUESTION_SHOWN]
        say(f"{next(numbers)}/{count}  {question}")

    return announce
