"""A prompt's text or chat messages, with variables to fill in.

Only a name in braces, such as `{question}`, is a variable, so JSON needs no escapes. Around a name,
doubled braces stand for one, as in Python: `{{question}}` is the text `{question}`.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from gradewell.records.errors import BadInput, listed
from gradewell.records.values import Fields, fingerprint, plain

LONGEST_TEMPLATE = 1_000_000
PLACEHOLDER = "placeholder"
"""The role of a message that stands for a list of messages. Its content is one variable."""

_ROLES = {"human": "user", "ai": "assistant"} | {
    role: role for role in ("system", "developer", "user", "assistant", PLACEHOLDER)
}
_BRACED = re.compile(r"(?<!\{)(\{++)([^\s{}]{1,200}+)(\}++)")


class Variable(NamedTuple):
    name: str


Piece = str | Variable


class TemplateMessage(NamedTuple):
    role: str
    content: str


@dataclass(frozen=True)
class Template:
    """It has `text`, or `messages`, or else says in `unreadable` why it has neither."""

    text: str | None = None
    messages: tuple[TemplateMessage, ...] = ()
    defaults: Fields = field(default_factory=dict)
    unreadable: str | None = None
    """What a pushed prompt uses that only LangChain can fill in."""

    @classmethod
    def of(cls, content: object) -> "Template":
        """From a user's text, or list of messages as dicts or `(role, content)` pairs."""
        if isinstance(content, Template):
            return content
        if isinstance(content, str):
            made = cls(_tidy(content))
        elif isinstance(content, list | tuple):
            made = cls(None, tuple(_message(n, each) for n, each in enumerate(content, 1)))
        else:
            kind = type(content).__name__
            raise BadInput(f"A prompt is a text or a list of messages, not a `{kind}`.")
        if not any(text.strip() for text in made.texts):
            raise BadInput("The prompt is empty.")
        if sum(map(len, made.texts)) > LONGEST_TEMPLATE:
            raise BadInput(f"A prompt may have at most {LONGEST_TEMPLATE:,} characters.")
        return made

    @classmethod
    def from_dict(cls, stored: Fields) -> "Template":
        messages = tuple(TemplateMessage(**each) for each in stored.get("messages", ()))
        defaults = stored.get("defaults", {})
        return cls(stored.get("text"), messages, defaults, stored.get("unreadable"))

    def as_dict(self) -> Fields:
        parts = {
            "text": self.text,
            "messages": [each._asdict() for each in self.messages],
            "defaults": self.defaults,
            "unreadable": self.unreadable,
        }
        return {name: part for name, part in parts.items() if part or part == ""}

    @property
    def texts(self) -> list[str]:
        return [each.content for each in self.messages] if self.text is None else [self.text]

    @cached_property
    def pieces(self) -> list[list[Piece]]:
        """Those of each text."""
        return [list(pieces_of(text)) for text in self.texts]

    @cached_property
    def variables(self) -> tuple[str, ...]:
        found = (p.name for pieces in self.pieces for p in pieces if isinstance(p, Variable))
        return tuple(dict.fromkeys(found))

    @property
    def escaped_names(self) -> list[str]:
        """The names in doubled braces, which their writer may have meant as variables."""
        found = (each.groups() for text in self.texts for each in _BRACED.finditer(text))
        return [name for a, name, b in found if name.isidentifier() and min(len(a), len(b)) == 2]

    def edited_from(self, earlier: "Template") -> "Template":
        """With the earlier one's defaults, for the variables that are still there."""
        kept = {name: each for name, each in earlier.defaults.items() if name in self.variables}
        return replace(self, defaults=kept | self.defaults)

    @cached_property
    def digest(self) -> str:
        return fingerprint(self.as_dict())

    def as_text(self) -> str:
        """For people to read and compare. Each message starts with a line such as `[system]`."""
        if self.text is not None:
            return self.text
        return "\n\n".join(f"[{each.role}]\n{each.content}" for each in self.messages)

    def fill(self, values: Mapping[str, object], name: str) -> Any:
        """The text, or a list of messages. A value is never read as a template itself."""
        given = {variable_name(key): value for key, value in {**self.defaults, **values}.items()}
        if missing := [each for each in self.variables if each not in given]:
            others = f" It was given {listed(values)}." if values else ""
            raise MissingValue(f"The prompt `{name}` needs a value for {listed(missing)}.{others}")

        def filled(pieces: list[Piece]) -> str:
            return "".join(p if isinstance(p, str) else str(given[p.name]) for p in pieces)

        if self.text is not None:
            return filled(self.pieces[0])
        messages: list[object] = []
        for (role, content), pieces in zip(self.messages, self.pieces, strict=True):
            if role != PLACEHOLDER:
                messages.append({"role": role, "content": filled(pieces)})
            elif isinstance(held := given[variable_name(content[1:-1])], list | tuple):
                messages += held
            else:
                raise MissingValue(f"`{content}` of the prompt `{name}` takes a list of messages.")
        return messages


class MissingValue(ValueError):
    """A variable has no fit value. It is not `BadInput`, as it fails one trial and not the run."""


def pieces_of(text: str) -> Iterator[Piece]:
    """Plain texts and variables, in order."""
    done = 0
    for found in _BRACED.finditer(text):
        opening, name, closing = found.groups()
        if name.isidentifier():
            pairs = min(len(opening), len(closing))
            dropped = (pairs + 1) // 2
            yield text[done : found.start()] + opening[dropped:]
            yield Variable(variable_name(name)) if pairs % 2 else name
            done = found.start(3) + dropped
    yield text[done:]


def text_of_pieces(pieces: Iterable[Piece]) -> str:
    """The template that has these pieces."""
    parts, places, length = [], set(), 0
    for piece in pieces:
        if isinstance(piece, Variable):
            places.add(length + 1)
        parts.append(piece if isinstance(piece, str) else f"{{{piece.name}}}")
        length += len(parts[-1])

    def escaped(found: re.Match[str]) -> str:
        if not found[2].isidentifier():
            return found[0]
        added = min(len(found[1]), len(found[3])) - (found.start(2) in places)
        return "{" * added + found[0] + "}" * added

    return _BRACED.sub(escaped, "".join(parts))


def variable_name(name: str) -> str:
    """As Python reads the name of a keyword argument."""
    return unicodedata.normalize("NFKC", name)


def _tidy(text: str) -> str:
    """The same prompt gives the same version, whichever editor or browser it came from."""
    return str(plain(text)).removeprefix("\ufeff").replace("\r\n", "\n")


def _message(number: int, given: object) -> TemplateMessage:
    if isinstance(given, Mapping) and given.keys() == {"role", "content"}:
        given = given["role"], given["content"]
    role, content = given if isinstance(given, list | tuple) and len(given) == 2 else (None, None)
    if not isinstance(role, str) or not isinstance(content, str):
        raise BadInput(f"Message {number} must have just a `role` and a `content`, both texts.")
    if role not in _ROLES:
        raise BadInput(f"Message {number} has the role `{role:.40}`. Use {listed(_ROLES)}.")
    is_variable = content[:1] + content[-1:] == "{}" and content[1:-1].isidentifier()
    if role == PLACEHOLDER and not is_variable:
        raise BadInput(f"Message {number} is a placeholder, so write its content as `{{history}}`.")
    return TemplateMessage(_ROLES[role], _tidy(content))
