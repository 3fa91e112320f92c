"""Converts between our templates and LangChain's manifests.

A manifest is only ever read as JSON. Nothing in it is imported, run, fetched or looked up.
"""

import re
from collections.abc import Iterator
from string import Formatter
from typing import Any

from gradewell.records.errors import BadInput
from gradewell.records.template import (
    PLACEHOLDER,
    Piece,
    Template,
    TemplateMessage,
    Variable,
    pieces_of,
    text_of_pieces,
    variable_name,
)
from gradewell.records.values import Fields, json_bytes
from gradewell.wire.shapes import as_dict, as_list

LARGEST_MANIFEST = 5_000_000

_CHAINS = ("RunnableSequence", "PromptPlayground")
_STRUCTURED = "StructuredPrompt"
_CHATS = ("ChatPromptTemplate", _STRUCTURED)
_PROMPT_CLASS = re.compile(r"\w*Prompt(Template|WithTemplates)?")
_CLASS_OF = {"system": "System", "developer": "System", "user": "Human", "assistant": "AI"}
_ROLE_OF = {"System": "system", "Human": "user", "AI": "assistant"}
_MESSAGE_CLASS = re.compile(r"(System|Human|AI|Chat)Message(PromptTemplate)?")
_DOUBLE_BRACES = re.compile(r"\{\{\{ *(\w+) *\}\}\}|\{\{ *(\w+) *\}\}")


class _Unreadable(Exception):
    """Its message names what only LangChain can fill in."""


def template_in(manifest: Fields) -> Template:
    """The template of a pushed manifest. One that is not a prompt is refused."""
    if not as_list(manifest.get("id")):
        raise BadInput("Manifest must have an id field. Push a LangChain prompt template.")
    if (kind := _class(manifest)) not in _CHAINS and not _PROMPT_CLASS.fullmatch(kind):
        raise BadInput(
            f"Manifest type {kind:.80} is not supported. Push a prompt template, alone or piped "
            "into a model."
        )
    if len(json_bytes(manifest)) > LARGEST_MANIFEST:
        raise BadInput(f"A manifest may have at most {LARGEST_MANIFEST:,} bytes.")
    prompt = without_model(manifest)
    try:
        defaults = _defaults(prompt)
        if _class(prompt) not in _CHATS:
            return Template(_text(prompt), defaults=defaults)
        items = as_list(_arguments(prompt).get("messages"))
        for given in map(_arguments, items):
            defaults |= _defaults(given.get("prompt"))
            if given.get("optional"):
                defaults.setdefault(str(given.get("variable_name")), [])
        return Template(None, tuple(map(_message, items)), defaults)
    except _Unreadable as what:
        return Template(unreadable=f"{what!s:.100}")


def without_model(manifest: Fields) -> Fields:
    first = as_dict(_arguments(manifest).get("first"))
    return first if first and _class(manifest) in _CHAINS else manifest


def with_model(manifest: Fields) -> Fields:
    """LangChain can't load the class that LangSmith's playground saves, which is a sequence."""
    if _class(manifest) not in _CHAINS[1:]:
        return manifest
    return manifest | {"id": ["langchain", "schema", "runnable", _CHAINS[0]]}


def manifest_for(template: Template, earlier: Fields | None = None) -> Fields:
    """A LangChain template. It keeps the model and output schema of an earlier, pushed version."""
    needed = [each for each in template.variables if each not in template.defaults]
    common: Fields = {"input_variables": sorted(needed), "partial_variables": template.defaults}
    pushed = without_model(earlier or {})
    if template.text is not None:
        made = _text_out(template.text, **common)
    else:
        common["messages"] = [_message_out(each, template.defaults) for each in template.messages]
        made = _object("chat", _CHATS[0], **common)
        if _class(pushed) == _STRUCTURED:
            made = pushed | {"kwargs": _arguments(pushed) | common}
    if earlier is None or pushed is earlier:
        return made
    return earlier | {"kwargs": _arguments(earlier) | {"first": made}}


def _class(item: object) -> str:
    return str((as_list(as_dict(item).get("id")) or [""])[-1])


def _arguments(item: object) -> Fields:
    return as_dict(as_dict(item).get("kwargs"))


def _defaults(prompt: object) -> Fields:
    given = as_dict(_arguments(prompt).get("partial_variables"))
    if not all(isinstance(each, str | int | float) or each == [] for each in given.values()):
        raise _Unreadable("a partial variable that is not a plain value")
    return dict(given)


def _message(item: object) -> TemplateMessage:
    kind, given = _class(item), _arguments(item)
    name = given.get("variable_name")
    if kind == "MessagesPlaceholder" and str(name).isidentifier() and not given.get("n_messages"):
        return TemplateMessage(PLACEHOLDER, f"{{{name}}}")
    if not (found := _MESSAGE_CLASS.fullmatch(kind)) or given.get("tool_calls"):
        raise _Unreadable(f"a `{kind}`")
    role = _ROLE_OF.get(found[1]) or str(given.get("role"))
    if found[2]:
        parts = as_list(given.get("prompt")) or [given.get("prompt")]
        return TemplateMessage(role, "\n".join(map(_text, parts)))
    if not isinstance(content := given.get("content"), str):
        raise _Unreadable("a message of several parts")
    return TemplateMessage(role, text_of_pieces([content]))


def _text(prompt: object) -> str:
    given = _arguments(prompt)
    if _class(prompt) != "PromptTemplate" or not isinstance(text := given.get("template"), str):
        raise _Unreadable(f"a `{_class(prompt)}`")
    syntax = str(given.get("template_format", "f-string"))
    pieces = list(_f_string(text) if syntax == "f-string" else _double_braced(text, syntax))
    for piece in pieces:
        if isinstance(piece, Variable) and not piece.name.isidentifier():
            raise _Unreadable(f"the variable `{piece.name}`")
    return text_of_pieces(pieces)


def _f_string(text: str) -> Iterator[Piece]:
    try:
        parsed = list(Formatter().parse(text))
    except ValueError:
        raise _Unreadable("braces that do not match") from None
    for literal, name, spec, conversion in parsed:
        if spec or conversion:
            raise _Unreadable(f"a format for the variable `{name}`")
        yield literal
        if name is not None:
            yield Variable(variable_name(name))


def _double_braced(text: str, syntax: str) -> Iterator[Piece]:
    """Mustache or Jinja with only plain variables."""
    parts = _DOUBLE_BRACES.split(text.removesuffix("\n") if syntax == "jinja2" else text)
    for literal, *names in zip(parts[::3], [*parts[1::3], None], [*parts[2::3], None], strict=True):
        if re.search(r"\{\{" if syntax == "mustache" else r"\{[{%#]", literal):
            raise _Unreadable(f"{syntax} logic")
        yield literal
        yield from (Variable(variable_name(name)) for name in names if name)


def _object(module: str, kind: str, /, **arguments: Any) -> Fields:
    path = ["langchain", "prompts", module, kind]
    return {"lc": 1, "type": "constructor", "id": path, "kwargs": arguments}


def _text_out(text: str, /, **arguments: Any) -> Fields:
    pieces = list(pieces_of(text))
    written = "".join(
        re.sub("[{}]", r"\g<0>\g<0>", each) if isinstance(each, str) else f"{{{each.name}}}"
        for each in pieces
    )
    names = sorted({each.name for each in pieces if isinstance(each, Variable)})
    own = {"input_variables": names, "template": written, "template_format": "f-string"}
    return _object("prompt", "PromptTemplate", **own | arguments)


def _message_out(message: TemplateMessage, defaults: Fields) -> Fields:
    if message.role == PLACEHOLDER:
        name = variable_name(message.content[1:-1])
        return _object("chat", "MessagesPlaceholder", variable_name=name, optional=name in defaults)
    kind = f"{_CLASS_OF[message.role]}MessagePromptTemplate"
    return _object("chat", kind, prompt=_text_out(message.content))
