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
from gradewell.improve.stored_prompt import StoredPrompt
from gradewell.records.errors import BadInput
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.values import Fields, digest, fingerprint
from gradewell.store.database import Store
from gradewell.tracing.prompt_scope import PromptScope
from gradewell.workspace.prompts.prompt import Prompt
from gradewell.workspace.prompts.usage import scope_for, why_unused

LONGEST_PROMPT = 100_000
_FOLDER = "prompts"
_STRUCTURED = (".json", ".jsonl", ".yaml", ".yml", ".toml", ".ini", ".py")


class Slot:
    """Where the prompt goes: a file that the target reads, a stored prompt, or a parameter.

    A parameter may take its first value from either of the others.
    """

    def __init__(
        self,
        target: object,
        prompt: str | os.PathLike[str] | Prompt | None,
        parameter: str | None,
        parameters: Fields,
        node: str | None,
        store: Store,
    ) -> None:
        if isinstance(prompt, str) and not _is_a_file(prompt):
            prompt, parameter = _meaning_of(prompt, parameter, target)
        self.stored, self.path, self.parameter = None, None, parameter
        if isinstance(prompt, Prompt):
            self.stored, self.name = StoredPrompt(prompt, store), prompt.reference
        else:
            self.path = None if prompt is None else Path(prompt).expanduser().absolute()
            self.name = os.fspath(prompt or parameter or "")
        self._given, self._parameters, self._node, self._store = target, parameters, node, store
        self._overlays: dict[str, Overlay] = {}
        self._scopes: dict[str, PromptScope] = {}
        self._bytes = b""
        if self.stored is not None:
            self.text = self.stored.text
        elif self.path is not None:
            self._bytes = _read(self.path, self.name)
            self.text = self._bytes.decode("utf-8-sig").replace("\r\n", "\n")
        elif parameter is not None:
            self.text = _starting_value(target, parameter, parameters)
        else:
            raise BadInput(
                "Name the prompt: --prompt FILE, --prompt NAME@VERSION of a stored one, or "
                "--parameter NAME of the target."
            )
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
            with self.scope_for(text).preparing():
                loaded = as_target(
                    self._given, node=self._node, parameters=self.parameters_for(text)
                )
            yield loaded

    def scope_for(self, text: str) -> PromptScope:
        """The versions of stored prompts that the target gets."""
        if text not in self._scopes:
            chosen = self.stored.with_text(text) if self.stored and not self.parameter else None
            self._scopes[text] = scope_for(chosen)
        return self._scopes[text]

    def parameters_for(self, text: str) -> Fields:
        return self._parameters | ({self.parameter: text} if self.parameter else {})

    def was_read(self, text: str, experiment: ExperimentRecord) -> bool:
        if self.stored is not None:
            return why_unused(experiment) is None
        overlay = self._overlay(text)
        return overlay is None or overlay.was_read

    def ignored_error(self, text: str, experiment: ExperimentRecord) -> BadInput:
        """For a target that has run without reading this prompt."""
        if self.stored is not None:
            return BadInput(f"A new prompt would change nothing. {why_unused(experiment)}")
        if text == self.text:
            return BadInput(
                f"The target never opened {self.name}, so a new prompt would change nothing. Name "
                "the file that it reads, and the target as `file.py:name`; or use --parameter."
            )
        return BadInput(
            f"The target read {self.name} once and kept it, so it can't be given another prompt. "
            "Name the target as `file.py:name`, or use --parameter."
        )

    @property
    def is_plain_text(self) -> bool:
        """False for a file with a syntax of its own, which text at its end would break."""
        return self.path is None or self.path.suffix.lower() not in _STRUCTURED

    def fingerprint(self) -> str:
        """Changes with the prompt, and with the target's code where that is known."""
        with self.holding(self.text) as target:
            own: tuple[object, ...] = (
                target.name,
                target.code,
                self.name,
                self.parameters_for(self.text),
                self.text,
            )
        if self.stored is not None:
            own += (self.stored.template.digest,)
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

    def require_applying(self) -> None:
        if self.stored is not None:
            self.stored.require_saving()
        elif self.path is None:
            raise BadInput(
                "--apply writes to a prompt file, or saves a version of a stored prompt. Name one "
                "with --prompt, or leave it out."
            )

    def apply(self, text: str, note: str) -> str | None:
        """Write the file, or save a version and return its reference."""
        if self.stored is not None:
            return self.stored.save(text, note)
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
        return None

    def _overlay(self, text: str) -> Overlay | None:
        if self.parameter is not None:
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


def _is_a_file(name: str) -> bool:
    with suppress(OSError, RuntimeError):  # such as a prompt's whole text, given as its name
        return Path(name).expanduser().is_file()
    return False


def _meaning_of(
    name: str, parameter: str | None, target: object
) -> tuple[str | Prompt | None, str | None]:
    """The prompt and the parameter, where --prompt names no file that exists."""
    if "@" in name and Path(name).name == name:
        return Prompt.load(name), parameter
    may_be_parameter = parameter is None and name.isidentifier()
    with suppress(BadInput):
        stored = Prompt.load(name)
        if not (may_be_parameter and _takes(target, name)):
            return stored, parameter
    return (None, name) if may_be_parameter else (name, parameter)


def _takes(target: object, parameter: str) -> bool:
    try:
        as_target(target, parameters={parameter: ""})
    except BadInput:
        return False
    return True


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
            "file, or NAME@VERSION of a stored prompt; or name a parameter with --parameter."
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
