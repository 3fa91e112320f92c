"""Reads retrieved documents in any library's format."""

from typing import Any

from gradewell.records import conventions
from gradewell.records.transcript import Document
from gradewell.records.values import Fields, as_text
from gradewell.wire.shapes import as_dict, as_list, decoded, first_of, text_of, unserialized

_TEXTS = ("page_content", "pageContent", "text", "content", "document", "chunk", "snippet", "body")
_SOURCES = (
    *("source", "file_path", "file_name", "filename", "file", "path", "url", "uri"),
    *("doc_id", "document_id", "title", "name", "id"),
)
_LISTS = ("sourcedocuments", "sourcenodes", "retrieved", *conventions.CONTEXT)
_NAME_LISTS = ("citations", *conventions.SOURCE)
_RESULT_LISTS = (*_LISTS, "artifact", "results", "matches", "hits", "points", "output")


def found_by_search(outputs: Fields | None) -> list[Document]:
    """The documents in a retriever's outputs, best first."""
    fields = outputs or {}
    found = _field(fields, _RESULT_LISTS)
    if isinstance(batch := fields.get("metadatas"), list) and as_list(found):
        # Chroma answers in columns, with a row for each query.
        rows = zip(as_list(found[0]), as_list(batch[0] if batch else None), strict=False)
        found = [{"text": text, "metadata": metadata} for text, metadata in rows]
    return _documents(fields if found is None and any(fields.values()) else found)


def found_by_tool(result: object) -> list[Document]:
    """The documents in a tool's result: only items that have both a text and a source."""
    result = decoded(result)
    items = as_list(_field(result, _RESULT_LISTS) if isinstance(result, dict) else result)
    documents = [_document(item) for item in items if isinstance(item, dict | list)]
    return documents if all(map(_is_sourced_text, items)) else []


def reported_in(outputs: Fields) -> list[Document]:
    """The documents that a target's outputs name in their conventional fields."""
    documents = _documents(decoded(_field(outputs, _LISTS)))
    cited = decoded(_field(outputs, _NAME_LISTS)) or []
    named = [
        Document("", item) if isinstance(item, str) else _document(item)
        for item in (cited if isinstance(cited, list) else [cited])
    ]
    if any(document.source for document in documents):
        return documents
    if len(named) == len(documents):
        pairs = zip(documents, named, strict=True)
        return [Document(found.text, name.source, found.metadata) for found, name in pairs]
    return named + documents


def _field(fields: Fields, convention: tuple[str, ...]) -> Any:
    """The likeliest field. A list comes before a text, since it has ranks and sources."""
    values = [fields[name] for name in conventions.named(fields, convention)]
    return max(values, key=lambda value: (bool(value), isinstance(value, list)), default=None)


def _documents(value: object) -> list[Document]:
    items = value if isinstance(value, list) else [value]
    return [_document(item) for item in items if item not in (None, "", {}, [])]


def _document(item: object) -> Document:
    fields = _fields(item)
    metadata = as_dict(decoded(first_of(fields, "metadata", "meta", "payload")))
    source = next(filter(None, (text_of({**metadata, **fields}, key) for key in _SOURCES)), None)
    text = text_of(fields, *_TEXTS) or text_of(metadata, *_TEXTS)
    if text is None:
        is_only_a_name = source is not None and fields.keys() <= {*_SOURCES, "score", "page"}
        text = "" if is_only_a_name else as_text(item)
    return Document(text, source, metadata)


def _fields(item: Any) -> Fields:
    if isinstance(item, list):  # a document with its score
        item = next((part for part in item if isinstance(part, dict)), None) or {
            "text": max((part for part in item if isinstance(part, str)), key=len, default=None)
        }
    if isinstance(item, str):
        return {"text": item}
    fields = unserialized(as_dict(item))
    return as_dict(fields.get("node")) or fields


def _is_sourced_text(item: object) -> bool:
    fields = _fields(item)
    described = {**as_dict(fields.get("metadata")), **fields}
    has_source = text_of(described, *_SOURCES[:-3]) is not None
    return "page_content" in fields or (has_source and text_of(fields, *_TEXTS) is not None)
