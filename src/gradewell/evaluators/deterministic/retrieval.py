"""Grades whether a search returned the document that has the answer."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import unquote

from gradewell.evaluators.building import PASS_FAIL, SHARE, factory, quoted
from gradewell.evaluators.evaluator import Evaluator
from gradewell.evaluators.fields import alternatives, at_path, text_of
from gradewell.evaluators.wording import folded
from gradewell.records import conventions
from gradewell.records.conventions import named
from gradewell.records.errors import BadInput, listed
from gradewell.records.score import NOT_APPLICABLE, Score
from gradewell.records.transcript import UNSEEN_SEARCHES, Document, Transcript
from gradewell.records.values import Fields

Search = list[list[str]]
"""The results of one search, best first. Each document is a list of its possible names."""

_NAMING_FIELDS = (*conventions.SOURCE, "filepath", "path", "url", "title")
_SEVERAL = re.compile(r"[,;|\n，；、]")
_SUFFIX = re.compile(r"(?<=.)\.([a-z][a-z0-9]{1,3}|markdown|jsonl|ipynb)$")
_PLACE_INSIDE = re.compile(r"(?<=\w)#\w[^/]*$")
_MOST_SHOWN = 8


class _Path(NamedTuple):
    steps: tuple[str, ...]
    suffix: str


@factory
def retrieval(
    *,
    k: int | None = None,
    mode: Literal["any", "all", "reciprocal_rank"] = "any",
    answer: str | None = None,
    reference: str | None = None,
    key: str = "retrieval",
) -> Evaluator:
    """Passes if a search returned the example's `source`, in the top `k` if that is given.

    With several sources, `any` needs one and `all` needs all. `reciprocal_rank` scores 1 / rank.
    """
    if k is not None and k < 1:
        raise BadInput(f"`retrieval` needs a k of 1 or more, not {k}.")

    def grade(
        outputs: Fields, reference_outputs: Fields, metadata: Fields, transcript: Transcript
    ) -> Score:
        if not (sources := _expected(metadata | reference_outputs, reference)):
            return NOT_APPLICABLE
        if answer is None and not transcript.searches_observed:
            return Score(error=UNSEEN_SEARCHES)
        searches = _searches(outputs, transcript, answer)
        documents = [names for search in searches for names in search]
        if documents and not any(documents):
            return Score(
                error="No retrieved document names its source. Give each a `source` in its "
                "metadata, or name the output that lists the sources with answer=."
            )
        ranks = dict(pair for source in sources for pair in _ranks(source, searches))
        within = [rank for rank in ranks.values() if rank and (k is None or rank <= k)]
        value: bool | float = len(within) == len(ranks) if mode == "all" else bool(within)
        if mode == "reciprocal_rank":
            value = 1 / min(within) if within else 0.0
        best = min(filter(None, ranks.values()), default=None)
        return Score(
            value=value,
            comment=_comment(ranks, documents, k),
            details={"rank": best, "ranks": ranks},
        )

    scale = SHARE if mode == "reciprocal_rank" else PASS_FAIL
    return Evaluator(key, grade, scale, quick=True, whole=True)


def _expected(fields: Fields, reference: str | None) -> list[str]:
    if reference is not None:
        value = at_path(fields, reference, "reference", "reference outputs and metadata")
    else:
        value = next((fields[name] for name in named(fields, conventions.SOURCE)), None)
    return [] if value == [] else [text_of(one).strip() for one in alternatives(value)]


def _searches(outputs: Fields, transcript: Transcript, answer: str | None) -> list[Search]:
    searches = transcript.retrievals
    if answer is not None:
        from gradewell.wire.documents import reported_in

        searches = [reported_in({"sources": at_path(outputs, answer, "answer", "outputs")})]
    return [_search(documents) for documents in searches]


def _search(documents: list[Document]) -> Search:
    if len(documents) == 1 and not documents[0].text and documents[0].source:
        # A cell of a file of results lists all of its sources in one text.
        cell = documents[0].source
        return [[name, cell] for name in _several(cell)]
    return [_names(document) for document in documents]


def _names(document: Document) -> list[str]:
    values = [document.metadata[name] for name in named(document.metadata, _NAMING_FIELDS)]
    return [str(one) for one in (document.source, *values) if isinstance(one, str | int) and one]


def _several(text: str) -> list[str]:
    return [part.strip() for part in _SEVERAL.split(text) if part.strip()]


def _ranks(source: str, searches: list[Search]) -> Iterator[tuple[str, int | None]]:
    """The rank of each source in a cell. A comma may separate sources, or be part of a name."""
    rank = _rank(source, searches)
    parts = _several(source)
    if rank is None and len(parts) > 1:
        yield from ((part, _rank(part, searches)) for part in parts)
    else:
        yield source, rank


def _rank(source: str, searches: list[Search]) -> int | None:
    wanted = _path(source)
    places = (
        place
        for search in searches
        for place, names in enumerate(search, 1)
        if any(_same_document(wanted, _path(name)) for name in names)
    )
    return min(places, default=None)


@lru_cache(maxsize=4096)
def _path(name: str) -> _Path:
    text = folded(_PLACE_INSIDE.sub("", unquote(name))).replace("\\", "/")
    stem, suffix, *_ = [*_SUFFIX.split(text.rstrip("/")), ""]
    steps = [_step(step) for step in stem.split("/") if step not in ("", ".", "..")]
    return _Path(tuple(steps) or (text,), suffix)


def _step(text: str) -> str:
    """Normalise a name: `Leave Policy` equals `leave_policy`, but `v1.1` does not equal `v11`."""
    return re.sub(r"(?<!\d)[\s_-]+|[\s_-]+(?!\d)", "", text)


def _same_document(one: _Path, other: _Path) -> bool:
    """Whether two paths match. Folders and extensions are compared only if both have them."""
    shared = min(len(one.steps), len(other.steps))
    suffixes_agree = one.suffix == other.suffix or not (one.suffix and other.suffix)
    return suffixes_agree and one.steps[-shared:] == other.steps[-shared:]


def _comment(ranks: dict[str, int | None], documents: Search, k: int | None) -> str:
    sentences = []
    for source, rank in ranks.items():
        late = f", outside the top {k}" if rank and k and rank > k else ""
        where = f"was retrieved at rank {rank}{late}" if rank else "was not retrieved"
        sentences.append(f"{quoted(source)} {where}.")
    if not all(ranks.values()):
        got = listed(dict.fromkeys(names[0][:80] for names in documents if names), _MOST_SHOWN)
        sentences.append(f"Retrieved: {got}." if got else "Nothing was retrieved.")
    return " ".join(sentences)
