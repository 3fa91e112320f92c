"""The one way in which gradewell patches another library: for a run only, and with a check."""

import importlib
import importlib.util
import inspect
import logging
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import Context
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

_warned: set[tuple[str, str]] = set()


class Hook(NamedTuple):
    """The patches for one module."""

    apply: Callable[[Any, "Patches"], None]
    """Takes the module."""
    loss: str
    """What the user loses if they do not fit, as in "its spans are not recorded"."""


def warn_of_misfit(library: str, loss: str, error: Exception) -> None:
    """Warn, once in a process, that a patch does not fit the installed version of a library."""
    if (library, loss) not in _warned:
        _warned.add((library, loss))
        text = f"gradewell does not fit this version of {library}, so {loss}. ({error!r})"
        # Outside any trial, which would keep the warning as its own printed text.
        Context().run(logging.getLogger("gradewell").warning, text)


class Patches:
    """Patches that are undone together. It is also an import finder, to see new modules."""

    def __init__(self) -> None:
        self._made: list[tuple[object, str, object, object]] = []
        self._hooks: dict[str, Hook] = {}
        self._finding = threading.local()

    @property
    def is_applied(self) -> bool:
        return bool(self._made)

    @contextmanager
    def fitting(self, library: str, loss: str) -> Iterator[None]:
        """Make all the patches in the block. If the block raises, make none, warn and go on."""
        before = len(self._made)
        try:
            yield
        except Exception as error:
            self._undo_to(before)
            warn_of_misfit(library, loss, error)

    def replace(self, owner: object, name: str, replacement: object) -> None:
        """Raises if the name is gone, or has a parameter that the replacement lacks."""
        original = getattr(owner, name)
        function = getattr(original, "__func__", original)
        if isinstance(function, FunctionType) and isinstance(replacement, FunctionType):
            _check_parameters(original, replacement)
        self._made.append((owner, name, original, replacement))
        setattr(owner, name, replacement)

    def when_imported(self, hooks: Mapping[str, Hook]) -> None:
        """Apply each hook to the module of its name, now or as soon as that is imported."""
        self._hooks = dict(hooks)
        sys.meta_path.insert(0, self)
        for name in hooks:
            if sys.modules.get(name):
                self._apply(importlib.import_module(name))  # waits for an import under way

    def undo(self) -> None:
        self._hooks = {}
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        self._undo_to(0)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._hooks or getattr(self._finding, "name", None) == name:
            return None
        self._finding.name = name
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._finding.name = None
        if spec is not None and spec.loader is not None:
            spec.loader = _HookingLoader(spec.loader, self._apply)  # type: ignore[assignment]
        return spec

    def _apply(self, module: ModuleType) -> None:
        if hook := self._hooks.pop(module.__name__, None):
            with self.fitting(module.__name__, hook.loss):
                hook.apply(module, self)

    def _undo_to(self, count: int) -> None:
        while len(self._made) > count:
            owner, name, original, replacement = self._made.pop()
            # If someone has wrapped our patch, it stays. Outside a trial it only passes calls on.
            if getattr(owner, name) is replacement:
                setattr(owner, name, original)


def _check_parameters(original: Callable[..., Any], replacement: Callable[..., Any]) -> None:
    parameters = inspect.signature(original).parameters.values()
    positional = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    keywords = {each.name: each for each in parameters if each.kind is each.KEYWORD_ONLY}
    inspect.signature(replacement, follow_wrapped=False).bind_partial(*positional, **keywords)


class _HookingLoader:
    """A module's own loader, followed by a hook."""

    def __init__(self, loader: Any, apply: Callable[[ModuleType], None]) -> None:
        self._loader, self._apply = loader, apply

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._apply(module)
