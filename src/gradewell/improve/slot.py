"""Finds where a target gets its prompt, and substitutes another."""

import codecs
import inspect
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from gradewell.engine.targets import Endpoint, LoadedTarget, as_target
from gradewell.engine.targets.endpoint import is_url
from gradewell.files.modules import load_object
from gradewell.files.writing import replacing
from gradewell.improve.overlay import Overlay
from gradewell.records.errors import BadInput
from gradewell.records.values import Fields, digest, fingerprint
from gradewell.store.database import Store

LONGEST_PROMPT = 100_000
_FOLDER = "prompts"


class Slot:
    """Where the prompt goes: a file that the target reads, a parameter, or both."""

    def __init__(
        self,
        target: object,
        prompt: str | os.PathLike[str] | None,
        parameter: str | None,
        parameters: Fields,
        node: str | None,
        store: Store,
    ) -> None:
        if parameter is None and isinstance(prompt, str) and _is_a_name(prompt):
            prompt, parameter = None, prompt
        self.path = None if prompt is None else Path(prompt).expanduser().absolute()
        self.parameter = parameter
        self.name = os.fspath(prompt or parameter or "")
        self._given, self._parameters, self._node, self._store = target, parameters, node, store
        self._overlays: dict[str, Overlay] = {}
        self._bytes = b""
        if self.path is not None:
            self._bytes = _read(self.path, self.name)
            self.text = self._bytes.decode("utf-8-sig").replace("\r\n", "\n")
        elif parameter is not None:
            self.text = _starting_value(target, parameter, parameters)
        else:
            raise BadInput("Name the prompt: --prompt FILE, or --parameter NAME of the target.")
        if parameter is None and _is_remote(target):
            raise BadInput(
                "A URL's server does not read its prompt from here. Name the field of the request "
                "that takes the prompt with --parameter."
            )

    @contextmanager
    def holding(self, text: str) -> Iterator[LoadedTarget]:
        """The target has this prompt for as long as the block lasts."""
        overlay = self._overlay(text)
        with overlay.active() if overlay else nullcontext():
            yield as_target(self._given, node=self._node, parameters=self.parameters_for(text))

    def parameters_for(self, text: str) -> Fields:
        return self._parameters | ({self.parameter: text} if self.parameter else {})

    def was_read(self, text: str) -> bool:
        overlay = self._overlay(text)
        return overlay is None or overlay.was_read

    def fingerprint(self) -> str:
        """Changes with the prompt, and with the target's code where that is known."""
        with self.holding(self.text) as target:
            own = target.name, target.code, self.name, self.parameters_for(self.text), self.text
        overlay = self._overlay(self.text)
        files = (
            getattr(m, "__file__", None) for m in (overlay.modules.values() if overlay else ())
        )
        return fingerprint(own, sorted(digest(Path(file).read_bytes()) for file in files if file))

    def file_of(self, text: str) -> Path:
        """The prompt as a file beside the store, with the encoding of the user's file."""
        content = self._encoded(text)
        suffix = self.path.suffix if self.path else ".txt"
        path = self._store.local_folder(_FOLDER) / f"{digest(content)[:12]}{suffix}"
        if not path.is_file() or path.read_bytes() != content:
            with replacing(path) as draft:
                draft.write_bytes(content)
        return path

    def apply(self, text: str) -> None:
        assert self.path is not None
        if _read(self.path, self.name) != self._bytes:
            raise BadInput(
                f"{self.name} was edited during the search, so it is left as it is. The better "
                f"prompt is in {self.file_of(text)}."
            )
        self.file_of(self.text)
        with replacing(self.path) as draft:
            draft.write_bytes(self._encoded(text))
            shutil.copymode(self.path, draft)

    def _overlay(self, text: str) -> Overlay | None:
        if self.path is None or self.parameter is not None:
            return None
        if text not in self._overlays:
            reloads = isinstance(self._given, str)
            self._overlays[text] = Overlay(self.path, self.file_of(text), own_imports=reloads)
        return self._overlays[text]

    def _encoded(self, text: str) -> bytes:
        if self.path is not None and text == self.text:
            return self._bytes
        mark = codecs.BOM_UTF8 * self._bytes.startswith(codecs.BOM_UTF8)
        return mark + text.replace("\n", "\r\n" if b"\r\n" in self._bytes else "\n").encode()


def _is_a_name(prompt: str) -> bool:
    return prompt.isidentifier() and not Path(prompt).is_file()


def _is_remote(target: object) -> bool:
    return isinstance(target, Endpoint) or (isinstance(target, str) and is_url(target))


def _read(path: Path, name: str) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(LONGEST_PROMPT + 1)
        if len(content) > LONGEST_PROMPT:
            raise BadInput(
                f"{name} is too long for a prompt: the most is {LONGEST_PROMPT:,} bytes."
            )
        content.decode()
    except OSError as error:
        raise BadInput(
            f"Can't read the prompt file {name[:200]}: {error.strerror}. Give the path of a text "
            "file, or name a parameter of the target with --parameter."
        ) from None
    except UnicodeError:
        raise BadInput(f"Can't read {name}; save it as UTF-8.") from None
    return content


def _starting_value(target: Any, parameter: str, parameters: Fields) -> str:
    value = parameters.get(parameter)
    if value is None and not _is_remote(target):
        function: Any = load_object(target) if isinstance(target, str) else target
        as_target(function, parameters={parameter: ""})  # refuses a name that it lacks
        with suppress(TypeError, ValueError, KeyError):
            value = inspect.signature(function).parameters[parameter].default
    if not isinstance(value, str):
        raise BadInput(
            f"The parameter `{parameter}` has no text to start from. Give it a default, or add "
            f"--prompt FILE to --parameter {parameter}."
        )
    return value
