"""The parameters that a target declares, as controls of a form."""

import dataclasses
import inspect
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from gradewell.engine.targets import LoadedTarget
from gradewell.engine.targets.factory import FactoryTarget
from gradewell.engine.targets.function import FunctionTarget
from gradewell.engine.targets.signature import unused_among
from gradewell.improve.slot import LONGEST_PROMPT
from gradewell.playground.plain_text import is_prose, names_a_place, require_no_new_code
from gradewell.records.conventions import THREAD_ID, named
from gradewell.records.errors import BadInput
from gradewell.records.secrets import is_secret_name, redact
from gradewell.records.translation import _
from gradewell.records.values import as_text

Kind = Literal["text", "integer", "number", "choice"]

_UNSET = inspect.Parameter.empty
_KINDS: dict[object, Kind] = {str: "text", int: "integer", float: "number"}
_FOR_A_PLACE = re.compile(
    r"(^|_)(path|file|filename|filepath|dir|directory|folder|url|uri|endpoint|host|address|proxy|base"
    r"|dsn|db|database|command|cmd|script|code|module|sql|judge|evaluator|environment)s?(_name)?$"
)
_LARGEST_INTEGER = 2**53


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    value: Any
    """The default, or the baseline's."""
    choices: list[Any]
    is_optional: bool = False
    least: float | None = None
    most: float | None = None

    @property
    def is_long(self) -> bool:
        """Whether it is likely to be a prompt."""
        return self.kind == "text" and (is_prose(str(self.value)) or "prompt" in self.name.lower())

    def shown(self, value: object) -> str:
        return "" if value is None else as_text(value).replace("\r\n", "\n")

    def read(self, typed: str) -> Any:
        """The value that a person typed or chose."""
        if typed == self.shown(self.value):
            return self.value
        if self.is_optional and not typed.strip():
            return None
        if self.kind == "text":
            return self._text(typed)
        if self.kind != "choice":
            return self._number(typed)
        for choice in self.choices:
            if self.shown(choice) == typed:
                return choice
        raise BadInput(_("Choose one of the listed values for `%(name)s`.", name=self.name))

    def _text(self, typed: str) -> str:
        if len(typed.encode()) > LONGEST_PROMPT:
            raise BadInput(_("`%(name)s` is too long.", name=self.name))
        if names_a_place(typed):
            raise BadInput(_("`%(name)s` can't be a file or an address.", name=self.name))
        require_no_new_code(typed, self.shown(self.value))
        return typed

    def _number(self, typed: str) -> float:
        try:
            number = int(typed) if self.kind == "integer" else float(typed)
        except ValueError:
            number = math.nan
        if not abs(number) < _LARGEST_INTEGER:
            if self.kind == "integer":
                raise BadInput(_("`%(name)s` must be a whole number.", name=self.name))
            raise BadInput(_("`%(name)s` must be a number.", name=self.name))
        if self.least is not None and number < self.least:
            raise BadInput(_("`%(name)s` is at least %(n)s.", name=self.name, n=self.least))
        if self.most is not None and number > self.most:
            raise BadInput(_("`%(name)s` is at most %(n)s.", name=self.name, n=self.most))
        return number


def parameter_of(
    name: str, value: object, hint: Any = _UNSET, limits: tuple[object, ...] = ()
) -> Parameter | None:
    """None for one that a page must not set: a secret, a place, or what is no plain value."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    if name.startswith("_") or named([name], THREAD_ID):
        return None
    if type(value) not in (*_KINDS, bool, NoneType):
        return None
    kinds, is_optional = [], value is None
    for part in _alternatives(type(value) if hint in (_UNSET, Any) else hint):
        if get_origin(part) is Annotated:
            part, *notes = get_args(part)
            limits += (*notes, *(x for each in notes for x in getattr(each, "metadata", ())))
            kinds += _alternatives(part)
        else:
            kinds.append(part)
    is_optional |= NoneType in kinds
    kinds = [each for each in kinds if each is not NoneType]
    kinds = [float] if set(kinds) == {int, float} else kinds
    if len(kinds) != 1:
        return None
    if kinds[0] is bool or get_origin(kinds[0]) is Literal:
        choices = [True, False] if kinds[0] is bool else list(get_args(kinds[0]))
        is_plain = all(type(each) in (*_KINDS, bool, NoneType) for each in choices)
        choices = list(dict.fromkeys([*[None] * is_optional, *choices, value]))
        return Parameter(name, "choice", value, choices) if is_plain else None
    kind = _KINDS.get(kinds[0])
    if kind is None or words.split("_")[-1] == "port":
        return None
    if kind == "text" and (_FOR_A_PLACE.search(words) or is_secret_name(name)):
        return None
    if isinstance(value, str) and (names_a_place(value) or redact(value) != value):
        return None
    least, most = (
        next((getattr(each, bound) for each in limits if hasattr(each, bound)), None)
        for bound in ("ge", "le")
    )
    # `temperature=0` says nothing of whole numbers.
    kind = "number" if hint is _UNSET and kind == "integer" and value in (0, 1) else kind
    return Parameter(name, kind, value, [], is_optional, least, most)


def declared_by(target: LoadedTarget) -> dict[str, Parameter | None]:
    """A function's arguments that have a default, or the fields of a graph's context."""
    if isinstance(target.adapter, FunctionTarget | FactoryTarget):
        found = _arguments(target.loaded, skipped=int(isinstance(target.adapter, FunctionTarget)))
    else:
        found = _fields(getattr(target.loaded, "context_schema", None))
    return dict(found)


def _arguments(function: Any, skipped: int) -> Iterator[tuple[str, Parameter | None]]:
    arguments = list(inspect.signature(function).parameters.values())[skipped:]
    unused = unused_among({each.name: None for each in arguments}, function)
    scope = getattr(inspect.unwrap(function), "__globals__", {})
    for each in arguments:
        found = parameter_of(each.name, each.default, _evaluated(each.annotation, scope))
        yield each.name, None if each.kind is each.POSITIONAL_ONLY or each.name in unused else found


def _fields(schema: Any) -> Iterator[tuple[str, Parameter | None]]:
    hints: dict[str, Any] = {}
    with suppress(NameError, TypeError):
        hints = get_type_hints(schema, include_extras=True) if schema else {}
    if fields := getattr(schema, "model_fields", None):
        for name, each in fields.items():
            default = None if each.is_required() else each.default
            yield name, parameter_of(name, default, each.annotation, tuple(each.metadata))
    elif dataclasses.is_dataclass(schema):
        for each in dataclasses.fields(schema):
            default = None if each.default is dataclasses.MISSING else each.default
            yield each.name, parameter_of(each.name, default, hints.get(each.name, _UNSET))
    else:
        yield from ((name, parameter_of(name, None, hint)) for name, hint in hints.items())


def _evaluated(hint: object, scope: dict[str, Any]) -> object:
    """One at a time, since another argument's type may be known only to a type checker."""
    if not isinstance(hint, str):
        return hint
    holder = type("Holder", (), {"__annotations__": {"hint": hint}})
    try:
        return get_type_hints(holder, scope, {}, include_extras=True)["hint"]
    except Exception:  # it is the user's code
        return object


def _alternatives(hint: Any) -> list[Any]:
    return list(get_args(hint)) if get_origin(hint) in (Union, UnionType) else [hint]
