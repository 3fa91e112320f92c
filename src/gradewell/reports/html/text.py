"""Users' text as HTML. It is always escaped, and only our own tags are added."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import orjson
from markupsafe import Markup, escape

from gradewell.records.conventions import ANSWER, OUTPUT, QUESTION, normalise
from gradewell.records.example import MODEL_WRITTEN, Example
from gradewell.records.scripts import cjk_language
from gradewell.records.search import places_of, term_of
from gradewell.records.translation import _, ngettext
from gradewell.records.values import Fields, as_text, canonical, digest
from gradewell.reports.html.word_changes import likeness, word_changes
from gradewell.reports.wording import gist
from gradewell.wire.media import named_files

IN_LIST, IN_FULL = 320, 20_000
"""How many characters of one text are shown."""
_LONG, _LONG_LINES = 1000, 14
_MOST_ENTRIES, _DEEPEST = 60, 3
_LEAST_ALIKE = 0.5
_AROUND_A_CHANGE = 200
_MAIN = {"user": {*QUESTION, "messages"}, "assistant": {*OUTPUT, *ANSWER, "messages"}}
_TITLES = frozenset((*QUESTION, "subject", "title", "제목", "标题", "主题"))
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
# The script decides which font draws a Han character, and where a line may break.
_LANGUAGE_TAGS = {"Korean": "ko", "Japanese": "ja", "Chinese": "zh"}
_QUOTED = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")


class Mark(NamedTuple):
    start: int
    end: int
    tag: str = "mark"
    attributes: str = ""
    """Not escaped, so it must never hold users' text."""


class FieldView(NamedTuple):
    name: str
    text: str
    is_code: bool = False


def marked(text: str, marks: Iterable[Mark] = ()) -> Markup:
    """Escape a text and add its marks. An overlapping mark starts where the previous one ends."""
    parts, at = [], 0
    for start, end, tag, attributes in sorted(marks):
        start, end = max(start, at), max(end, at)
        parts += [escaped(text[at:start]), f"<{tag}{attributes}>"]
        parts += [escaped(text[start:end]), f"</{tag}>"]
        at = end
    language = language_attribute(text)
    return Markup(f'<bdi class="text"{language}>{"".join(parts)}{escaped(text[at:])}</bdi>')


def language_attribute(text: str) -> str:
    return f' lang="{_LANGUAGE_TAGS[name]}"' if (name := cjk_language(text)) else ""


def excerpt(text: object, words: Sequence[str] = (), most: int = IN_LIST) -> Markup:
    """The start of a text, or the part around the first word that was searched for."""
    text = as_text(text).strip()
    found = places_of(words, text) if len(text) > most else []
    start = found[0][0] - most // 8 if found and found[0][0] > most // 3 else 0
    shown = "…" * (start > 0) + text[start : start + most] + "…" * (len(text) > start + most)
    return marked(shown, (Mark(*each) for each in places_of(words, shown)))


def sentence(text: str, most: int = IN_FULL, boxed: bool = False) -> Markup:
    """A message or a score's reason, with names in backticks shown as code."""
    return _with_code(in_full(text, most=most, boxed=boxed))


def reason(text: object, words: Sequence[str] = (), most: int = IN_LIST) -> Markup:
    """As `sentence`, cut as an `excerpt` is."""
    return _with_code(excerpt(text, words, most))


def _with_code(html: Markup) -> Markup:
    return Markup(_QUOTED.sub(r"<code>\1</code>", str(html)))


def in_full(
    text: str, marks: Sequence[Mark] = (), most: int = IN_FULL, boxed: bool = True
) -> Markup:
    """A whole text, in a scrolling box if it is long."""
    most = shown_length(most, marks)
    shown = marked(text[:most], marks) + cut_note(text, most)
    return scrolled(shown, text) if boxed else shown


def shown_length(most: int, marks: Sequence[Mark]) -> int:
    """A text is never cut before a mark."""
    return max([most, *(mark.end + IN_LIST for mark in marks)])


def cut_note(text: str, most: int) -> Markup:
    if len(text) <= most:
        return Markup()
    note = ngettext("%(num)s more character", "%(num)s more characters", len(text) - most)
    return Markup('<span class="cut">… {}</span>').format(note)


def scrolled(html: Markup, text: str) -> Markup:
    """A text's HTML, in a scrolling box if the text is long."""
    return Markup('<div class="long" tabindex="0">{}</div>').format(html) if is_long(text) else html


def is_long(text: str) -> bool:
    return len(text.encode()) > _LONG or text.count("\n") > _LONG_LINES


def difference(before: str, after: str, *, always: bool = False) -> Markup:
    """The later text with insertions and deletions marked. Very different texts get no marks.

    With `always`, every change is marked, and long unchanged parts are left out.
    """
    if before == after:
        return in_full(after)
    is_huge = max(len(before), len(after)) > IN_FULL
    if not always and (is_huge or likeness(before, after) < _LEAST_ALIKE):
        return in_full(after)
    parts: list[str] = []
    marks, at = [], 0
    for gone, come, kept in word_changes(before, after):
        if always and len(kept) > 3 * _AROUND_A_CHANGE:
            kept = f"{kept[:_AROUND_A_CHANGE]} […] {kept[-_AROUND_A_CHANGE:]}"
        for tag, part in (("del", gone), ("ins", come), ("", kept)):
            marks += [Mark(at, at + len(part), tag)] if part and tag else []
            parts.append(part)
            at += len(part)
    return in_full("".join(parts), marks, boxed=not always)


def main_entries(
    fields: Fields | None, words: Sequence[str] = (), most: int = 4, role: str = "user"
) -> list[FieldView]:
    """The main fields of inputs or outputs. A single field is shown without its name."""
    while fields and len(fields) == 1 and isinstance(inner := next(iter(fields.values())), dict):
        fields = inner
    if not fields:
        return []
    found = [
        FieldView(name, gist({name: value}, role)) for name, value in fields.items() if value != ""
    ]
    if len(found) == 1:
        return [found[0]._replace(name="")]
    return sorted(
        found, key=lambda x: (normalise(x.name) not in _MAIN[role], not _has_any(x, words))
    )[:most]


def answer_text(outputs: Fields | None) -> str:
    found = main_entries(outputs, most=_MOST_ENTRIES, role="assistant")
    return "\n".join(f"{x.name}: {x.text}" if x.name else x.text for x in found)


def headline(fields: Fields | None) -> str:
    """A short title for an example."""
    found = main_entries(fields, most=_MOST_ENTRIES)
    return next(
        (x.text for x in found if normalise(x.name) in _TITLES), found[0].text if found else ""
    )


def traits(metadata: Fields, words: Sequence[str] = (), most: int = 4) -> list[FieldView]:
    """A few metadata fields. Search matches and the quotation come first."""
    shown = (item for item in metadata.items() if item != ("status", MODEL_WRITTEN))
    found = [FieldView(name, gist({"": value})) for name, value in shown]
    return sorted(found, key=lambda x: (not _has_any(x, words), x.name != "quotation"))[:most]


def changed_fields(old: Example, new: Example) -> list[tuple[str, str, str]]:
    """The name, old text and new text of each changed field."""
    before, after = dict(_leaves_of(old)), dict(_leaves_of(new))
    found = []
    for path in before | after:
        texts = [_leaf_text(side[path]) if path in side else "" for side in (before, after)]
        if texts[0] == texts[1]:  # they may differ in type, as 1 and "1" do
            texts = [canonical(x[path]).decode() if path in x else "" for x in (before, after)]
        if texts[0] != texts[1]:
            found.append((".".join(path), texts[0], texts[1]))
    return found


def _leaves_of(example: Example) -> Iterator[tuple[tuple[str, ...], object]]:
    sections = {
        _("input"): example.inputs,
        _("reference"): example.outputs,
        _("metadata"): example.metadata,
        _("attachment"): example.attachments,
    }
    for name, fields in sections.items():
        yield from _leaves(fields, (name,))
    if example.splits:
        yield (_("splits"),), ", ".join(sorted(example.splits))


def _leaves(fields: Fields, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    for name, value in fields.items():
        if isinstance(value, dict) and value and len(path) < _DEEPEST:
            yield from _leaves(value, (*path, name))
        else:
            yield (*path, name), value


def _leaf_text(value: object) -> str:
    """A file is shown by its kind and size, with a hash that tells two files apart."""
    text = next(_flattened({"": value}, "", _DEEPEST)).text
    named = named_files(text)
    return text if named == text else f"{named} #{digest(text.encode())[:8]}"


def _has_any(entry: FieldView, words: Sequence[str]) -> bool:
    return any(term_of(word).is_in(entry.text) for word in words)


def entries(fields: Fields | None) -> list[FieldView]:
    """Every field, with nested ones under dotted names."""
    found = [x._replace(text=named_files(x.text)) for x in _flattened(fields or {}, "", 1)]
    if len(found) > _MOST_ENTRIES:
        found[_MOST_ENTRIES:] = [FieldView("…", f"{len(found) - _MOST_ENTRIES:,} more fields")]
    return found


def _flattened(fields: Fields, prefix: str, depth: int) -> Iterator[FieldView]:
    for name, value in fields.items():
        if isinstance(value, dict) and value and depth < _DEEPEST:
            yield from _flattened(value, f"{prefix}{name}.", depth + 1)
        elif isinstance(value, str):
            yield FieldView(prefix + name, value)
        elif isinstance(value, list) and value and all(isinstance(each, str) for each in value):
            yield FieldView(
                prefix + name, "\n".join(f"• {x}" for x in value) if value[1:] else value[0]
            )
        else:
            yield FieldView(
                prefix + name, orjson.dumps(value, option=orjson.OPT_INDENT_2).decode(), True
            )


def escaped(text: str) -> str:
    """Escape HTML, and replace control characters with visible symbols."""
    return _CONTROL.sub(lambda found: chr(0x2400 + ord(found[0])), str(escape(text)))
