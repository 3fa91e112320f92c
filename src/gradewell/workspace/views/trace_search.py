"""Search within one trace."""

from collections.abc import Iterator
from dataclasses import dataclass

from gradewell.records.pasted_ids import ids_in
from gradewell.records.readable import readable_texts
from gradewell.records.search import Query, term_of
from gradewell.records.span import Span

_MOST_SPELLINGS = 200


@dataclass(frozen=True, slots=True)
class Matches:
    spans: list[str]
    """The ids of those that have every word."""
    spellings: list[str]
    """The words as these spans write them, for a page to mark."""


def search_trace(spans: list[Span], search: str) -> Matches:
    if not (query := Query.parse(search)):
        return Matches([], [])
    terms = {word: term_of(word) for word in query.words}
    spellings: dict[str, None] = {}
    # Each model call repeats the conversation, so each text and each message is read only once.
    by_text: dict[str, set[str]] = {}
    by_part: dict[int, set[str]] = {}

    def words_in_text(text: str) -> set[str]:
        if text not in by_text:
            by_text[text] = {word for word, term in terms.items() if term.is_in(text)}
            if by_text[text] and len(spellings) < _MOST_SPELLINGS:
                spellings.update((text[start:end], None) for start, end in query.places(text))
        return by_text[text]

    def words_in(part: object) -> set[str]:
        if id(part) not in by_part:
            by_part[id(part)] = set().union(*map(words_in_text, readable_texts(part)))
        return by_part[id(part)]

    ids = tuple(ids_in(search.strip()))
    found = [
        span.id
        for span in spans
        if len(set().union(*map(words_in, _parts(span)))) == len(terms)
        or span.id.startswith(ids)
        or span.id.endswith(ids)
    ]
    return Matches(found, list(spellings)[:_MOST_SPELLINGS])


def _parts(span: Span) -> Iterator[object]:
    yield from (span.name, span.model, span.error, span.metadata)
    for fields in filter(None, (span.inputs, span.outputs)):
        if "role" in fields or "type" in fields:  # one message, whose bookkeeping is not searched
            yield fields
            continue
        for value in fields.values():
            yield from value if isinstance(value, list) else [value]
