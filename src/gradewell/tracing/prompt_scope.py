"""Which versions of stored prompts a run's target gets, and which of them it fills in."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

from gradewell.records.prompt import PromptVersion
from gradewell.tracing.recording import active, guarded
from gradewell.wire.prompt_names import OURS, prompts_named_in

Versions = dict[str, PromptVersion]
"""By hash."""

_preparing: ContextVar["PromptScope | None"] = ContextVar("preparing", default=None)
_on_import: defaultdict[str, dict[str, PromptVersion]] = defaultdict(dict)
"""What each module filled in on import, by file and name. One import may serve many runs."""


@dataclass
class PromptScope:
    """One run's prompts. Only its target sees them, and not its evaluators."""

    chosen: dict[str, PromptVersion] = field(default_factory=dict)
    """By name: what the target gets, whichever version it asks for."""
    earlier: dict[str, str] = field(default_factory=dict)
    """By name: the hash of the version that a resumed run began with."""
    loaded: dict[tuple[str | None, str, str], PromptVersion] = field(default_factory=dict)
    """By server, name and version. A label that moves during the run changes nothing."""
    prepared: Versions = field(default_factory=dict)
    """What the target filled in before its first trial, on import or in a factory."""

    @contextmanager
    def preparing(self) -> Iterator[None]:
        """Wrap the code that imports or builds the target."""
        outside = _preparing.set(self)
        try:
            yield
        finally:
            _preparing.reset(outside)

    def add_imported(self, files: Iterable[Path]) -> None:
        for file in files:
            self.prepared |= {each.hash: each for each in _on_import.get(str(file), {}).values()}


def current_scope() -> PromptScope | None:
    recording = active()
    return _preparing.get() if recording is None else recording.prompts


def note_filled(version: PromptVersion) -> None:
    """Name the version in the trial, or else in the trace that the app is sending."""
    if (recording := active()) is not None:
        vars(recording).setdefault("filled_prompts", {})[version.hash] = version
        return
    if (scope := _preparing.get()) is not None:
        scope.prepared[version.hash] = version
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
            _on_import[frame.f_code.co_filename][version.name] = version
        frame = frame.f_back
    _name_in_open_spans(version.reference)


@guarded
def _name_in_open_spans(reference: str) -> None:
    """Only a library that the app has imported can have an open span."""

    def added_to(held: Any) -> str | list[str]:
        held = list(held) if isinstance(held, tuple) else held
        named = list(dict.fromkeys([*prompts_named_in({OURS: held}), reference]))
        return named if len(named) > 1 else reference

    helpers, otel = sys.modules.get("langsmith.run_helpers"), sys.modules.get("opentelemetry.trace")
    if helpers and (run := helpers.get_current_run_tree()):
        run.metadata[OURS] = added_to(run.metadata.get(OURS))
    if otel and (span := otel.get_current_span()).is_recording():
        span.set_attribute(OURS, added_to(getattr(span, "attributes", {}).get(OURS)))
