"""YAML in which text stays text: `NO`, `007`, `1.10` and dates are not retyped."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from gradewell.files.limits import MAX_REPEATED, MAX_YAML, check_depth, too_deep, too_large
from gradewell.records.errors import BadInput
from gradewell.records.values import MAX_DEPTH, Fields

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+(e[-+][0-9]+)?")
_NO_KEY = object()
_MERGE = "\0<<"
"""The key `<<` without quotes, which brings in the fields of an anchor."""


def parse_yaml(text: Iterable[str], name: str) -> Any:
    lines, size = [], 0
    for line in text:
        lines.append(line)
        if (size := size + len(line)) > MAX_YAML:
            raise too_large(name, MAX_YAML)
    builder = _YamlBuilder(name)
    try:
        for event in yaml.parse("".join(lines), Loader=_LOADER):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        raise _invalid(name, lines, error) from None
    except yaml.YAMLError:
        raise BadInput(
            f"{name} holds a control character, which YAML forbids. Remove it."
        ) from None
    documents = [document for document in builder.documents if document is not None]
    check_depth(documents, name)
    return documents[0] if len(documents) == 1 else documents


def write_yaml(path: Path, rows: Iterable[Fields]) -> None:
    class Dumper(_DUMPER):  # type: ignore[misc, valid-type]
        pass

    Dumper.add_representer(int, _represent_integer)
    with path.open("w", encoding="utf-8") as file:
        for row in rows:
            yaml.dump([row], file, Dumper, allow_unicode=True, sort_keys=False, width=10_000)


def _represent_integer(dumper: Any, number: int) -> Any:
    """A long integer is tagged, or it would read back as an id."""
    style = None if _INTEGER.fullmatch(str(number)) else "'"
    return dumper.represent_scalar("tag:yaml.org,2002:int", str(number), style)


def _scalar(event: yaml.ScalarEvent) -> object:
    """A number only where writing the number gives the same text back."""
    text: str = event.value
    if event.tag in ("tag:yaml.org,2002:int", "!") and re.fullmatch(r"-?[0-9]{1,20}", text):
        return int(text)
    if event.style or event.tag:
        return text
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FRACTION.fullmatch(text) and repr(float(text)) in (text, text.replace(".0e", "e")):
        return float(text)
    return text


@dataclass
class _Open:
    value: Any
    anchor: str | None
    size_before: int
    key: Any = _NO_KEY


class _YamlBuilder:
    """Values from the parser's events, with no recursion and no tag that could run code."""

    def __init__(self, name: str) -> None:
        self.documents: list[Any] = []
        self._name = name
        self._open = [_Open(self.documents, None, 0)]
        self._anchors: dict[str | None, tuple[object, int]] = {}
        self._size = self._repeated = 0

    def take(self, event: Any) -> None:
        if isinstance(event, yaml.ScalarEvent):
            is_key = isinstance(self._open[-1].value, dict) and self._open[-1].key is _NO_KEY
            value, size = event.value if is_key else _scalar(event), len(event.value) + 20
            if is_key and value == "<<" and not event.style:
                value = _MERGE
            self._size += size
            self._anchors[event.anchor] = value, size
            self._add(value, event)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self._open) > MAX_DEPTH:
                raise too_deep(self._at(event))
            empty: object = {} if isinstance(event, yaml.MappingStartEvent) else []
            self._open.append(_Open(empty, event.anchor, self._size))
            self._size += 20
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self._open.pop()
            self._anchors[done.anchor] = done.value, self._size - done.size_before
            self._add(self._merged(done.value, event), event)
        elif isinstance(event, yaml.AliasEvent):
            self._add(self._aliased(event), event)

    def _aliased(self, event: Any) -> object:
        if event.anchor not in self._anchors:
            raise BadInput(
                f"{self._at(event)}: nothing above is marked &{event.anchor}. "
                "Put text that begins with * in quotes."
            )
        value, size = self._anchors[event.anchor]
        self._size += size
        self._repeated += size
        if self._repeated > MAX_REPEATED:
            raise too_large(f"{self._at(event)}: what its aliases repeat", MAX_REPEATED)
        return value

    def _add(self, value: object, event: Any) -> None:
        parent = self._open[-1]
        if isinstance(parent.value, list):
            parent.value.append(value)
        elif parent.key is not _NO_KEY:
            parent.value[parent.key], parent.key = value, _NO_KEY
        elif not isinstance(value, str):
            raise BadInput(f"{self._at(event)}: put text that begins with {{ or [ in quotes.")
        elif value in parent.value:
            raise BadInput(
                f"{self._at(event)}: `{value}` comes twice. Begin each example with a dash."
            )
        else:
            parent.key = value

    def _merged(self, value: Any, event: Any) -> Any:
        shared = value.pop(_MERGE, []) if isinstance(value, dict) else []
        for fields in shared if isinstance(shared, list) else [shared]:
            if not isinstance(fields, dict):
                raise BadInput(f"{self._at(event)}: `<<` above must name fields, as in <<: *base.")
            value.update({key: item for key, item in fields.items() if key not in value})
        return value

    def _at(self, event: Any) -> str:
        return f"{self._name}, line {event.start_mark.line + 1}"


def _invalid(name: str, lines: list[str], error: yaml.MarkedYAMLError) -> BadInput:
    index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    if "nesting depth" in str(error.problem):
        return too_deep(f"{name}, line {index + 1}")
    nearby = "".join(lines[max(0, index - 1) : index + 1])
    if ":\xa0" in nearby:
        fix = "Replace the no-break space after the colon with a plain one."
    elif re.search(r"^ *\t", nearby, re.MULTILINE):
        fix = "Indent with spaces, not tabs."
    else:
        fix = (
            "Check the indentation, and put text that holds `: ` or begins with a quote in quotes."
        )
    return BadInput(f"{name}, line {index + 1}: not valid YAML ({error.problem}). {fix}")
