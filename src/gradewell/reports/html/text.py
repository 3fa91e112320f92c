"""Users' text as HTML. It is always escaped, and only our own tags are added."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import orjson
from markupsafe import Markup, escape

from gradewell.records.conventions import ANSWER, OUTPUT, QUESTION, SCENARIO, named, normalise
from gradewell.records.divergence import edited_part
from gradewell.records.example import MODEL_WRITTEN, Example
from gradewell.records.scripts import cjk_language
from gradewell.records.search import places_of, term_of
from gradewell.records.translation import _, localized, ngettext
from gradewell.records.values import Fields, as_text, canonical, digest
from gradewell.reports.html.word_changes import likeness, word_changes
from gradewell.reports.wording import TITLE, gist, in_words
from gradewell.wire.media import named_files
from gradewell.wire.shapes import decoded

IN_LIST, IN_FULL = 320, 20_000
"""How many characters of one text are shown."""
_LONG, _LONG_LINES = 1000, 14
_MOST_ENTRIES, _DEEPEST = 60, 3
_LEAST_ALIKE = 0.5
_AROUND_A_CHANGE, _AROUND_IN_LIST = 200, 30
_COMPARED_IN_LIST = 1500
_SHORT = 60
"""The bytes of a value that is more a name or a figure than a text."""
_MAIN = {"user": {*QUESTION, "messages"}, "assistant": {*OUTPUT, *ANSWER, "messages"}}
_TITLES = frozenset((*QUESTION, *TITLE, *SCENARIO))
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
# The script decides which font draws a Han character, and where a line may break.
_LANGUAGE_TAGS = {"Korean": "ko", "Japanese": "ja", "Chinese": "zh"}
_SENTENCE_END = re.compile(r"\w[.!?](?:\s|$)|[。！？\n]")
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
    part: Literal["", "title", "body"] = ""
    """Its place, if the fields are a message such as an e-mail. The others are its headers."""
    nested: object = None
    """Its value, if that is a structure with no main text."""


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
    text = as_text(localized(text)).strip()
    found = places_of(words, text) if len(text) > most else []
    start = found[0][0] - most // 8 if found and found[0][0] > most // 3 else 0
    shown = "…" * (start > 0) + text[start : start + most] + "…" * (len(text) > start + most)
    return marked(shown, (Mark(*each) for each in places_of(words, shown)))


def sentence(text: str, most: int = IN_FULL, boxed: bool = False) -> Markup:
    """A message or a score's reason, with names in backticks shown as code."""
    return _with_code(in_full(localized(text), most=most, boxed=boxed))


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
    around = _AROUND_A_CHANGE if always else None
    return in_full(*_with_changes(before, after, around), boxed=not always)


def are_comparable(before: str, after: str) -> bool:
    """Whether marks help to read two texts: they are short, or much alike."""
    if max(len(before), len(after)) > IN_FULL:
        return False
    return _is_replaced(before, after) or likeness(before, after) >= _LEAST_ALIKE


def full_difference(before: str, after: str) -> Markup:
    """Both texts as one, with every change marked."""
    is_huge = max(len(before), len(after)) > IN_FULL
    return _within(*_merged(before, after, _AROUND_A_CHANGE if is_huge else None))


def brief_difference(before: str, after: str) -> Markup:
    """As `full_difference` for a list, where the first change must be near the start."""
    start = max(edited_part(before, after)[0] - IN_LIST, 0)
    before, after = (x[start : start + _COMPARED_IN_LIST] for x in (before, after))
    text, marks = _merged(before, after, _AROUND_IN_LIST)
    if marks and (start or marks[0].start > _AROUND_IN_LIST):
        cut = max(marks[0].start - _AROUND_IN_LIST // 2, 1)
        text = "…" + text[cut:]
        marks = [Mark(x.start - cut + 1, x.end - cut + 1, x.tag) for x in marks]
    return marked(text[:IN_LIST] + "…" * (len(text) > IN_LIST), _before(IN_LIST, marks))


def one_side(before: str, after: str, tag: Literal["del", "ins"]) -> Markup:
    """The earlier text with its deletions marked, or the later one with its insertions."""
    own = before if tag == "del" else after
    if before == after or _is_replaced(before, after):
        return _within(own, [Mark(0, len(own), tag)] if own and before != after else [])
    return _within(*_with_changes(before, after, 2 * _AROUND_IN_LIST, (tag,)))


def _within(text: str, marks: list[Mark]) -> Markup:
    return in_full(text, _before(IN_FULL - IN_LIST, marks))


def _before(end: int, marks: list[Mark]) -> list[Mark]:
    return [each._replace(end=min(each.end, end)) for each in marks if each.start < end]


def _merged(before: str, after: str, around: int | None) -> tuple[str, list[Mark]]:
    if not _is_replaced(before, after):
        return _with_changes(before, after, around)
    text = " ".join(filter(None, (before, after)))
    marks = Mark(0, len(before), "del"), Mark(len(text) - len(after), len(text), "ins")
    return text, [each for each in marks if each.start < each.end]


def _is_replaced(before: str, after: str) -> bool:
    is_short = max(len(before.encode()), len(after.encode())) <= _SHORT
    is_one_word = len(before.split()) == len(after.split()) == 1 and (before + after).isascii()
    if not (before and after):
        return True
    return is_short and (is_one_word or likeness(before, after) < _LEAST_ALIKE)


def _with_changes(
    before: str, after: str, around: int | None, tags: Sequence[str] = ("del", "ins")
) -> tuple[str, list[Mark]]:
    """Both texts as one. `around` is how much of a long unchanged part stays at each end."""
    parts: list[str] = []
    marks, at = [], 0
    for gone, come, kept in word_changes(before, after):
        if around and len(kept) > 3 * around:
            kept = f"{kept[:around]} […] {kept[-around:]}"
        for tag, part in (("del", gone), ("ins", come), ("", kept)):
            if tag and tag not in tags:
                continue
            marks += [Mark(at, at + len(part), tag)] if part and tag else []
            parts.append(part)
            at += len(part)
    return "".join(parts), marks


def main_entries(
    fields: Fields | None, words: Sequence[str] = (), most: int = 4, role: str = "user"
) -> list[FieldView]:
    """The main fields of inputs or outputs. A single field is shown without its name."""
    while fields and len(fields) == 1 and isinstance(inner := next(iter(fields.values())), dict):
        fields = inner
    if not fields:
        return []
    found = [_main_entry(name, value, role) for name, value in fields.items() if value != ""]
    if len(found) == 1:
        is_letter = isinstance(inner := decoded(found[0].text), dict) and named(inner, TITLE)
        if is_letter and len(inner) > 1:  # a message whose text is an e-mail as JSON
            return main_entries(inner, words, most, role)
        return [found[0]._replace(name="")]
    if role == "user" and named(fields, TITLE) and not named(fields, QUESTION):
        found = in_reading_order(found)
        ranked = sorted(found, key=lambda x: (not x.part, not _has_any(x, words)))
        return [each for each in found if each in ranked[:most]]
    return sorted(
        found, key=lambda x: (normalise(x.name) not in _MAIN[role], not _has_any(x, words))
    )[:most]


def _main_entry(name: str, value: object, role: str) -> FieldView:
    text = gist({name: value}, role)
    if value and isinstance(value, dict | list) and text.startswith(('{"', "[{", "[[")):
        return FieldView(name, named_files(in_words(value)), nested=value)
    return FieldView(name, text)


def in_reading_order(fields: list[FieldView]) -> list[FieldView]:
    """A message's title, its headers, and last its body, which is its longest text."""
    title = next((each for each in fields if normalise(each.name) in TITLE), None)
    texts = (each for each in fields if each is not title and _SENTENCE_END.search(each.text))
    body = max(texts, key=lambda each: len(each.text), default=None)
    headers = [each for each in fields if each is not title and each is not body]
    return [
        *([title._replace(part="title")] if title else ()),
        *headers,
        *([body._replace(part="body")] if body else ()),
    ]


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
    shown = named_files(text)
    return text if shown == text else f"{shown} #{digest(text.encode())[:8]}"


def _has_any(entry: FieldView, words: Sequence[str]) -> bool:
    return any(term_of(word).is_in(entry.text) for word in words)


def entries(fields: Fields | None) -> list[FieldView]:
    """Every field, with nested ones under dotted names."""
    found = [x._replace(text=named_files(x.text)) for x in _flattened(fields or {}, "", 1)]
    if len(found) > _MOST_ENTRIES:
        found[_MOST_ENTRIES:] = [
            FieldView(
                "…",
                ngettext("%(num)s more field", "%(num)s more fields", len(found) - _MOST_ENTRIES),
            )
        ]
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
