"""Captures what a trial prints."""

import sys
from collections.abc import Iterable
from typing import Any

from gradewell.tracing.patching import Patches
from gradewell.tracing.recording import position


def route_printing(patches: Patches) -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not None and not isinstance(stream, _RoutedStream):
            patches.replace(sys, name, _RoutedStream(stream))


class _RoutedStream:
    """A standard stream that keeps what a trial writes with that trial."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> Any:
        here = position.get()
        if here is None or not isinstance(text, str):
            return self._stream.write(text)
        if not here[0].closed:
            here[0].write(text)
        elif self is sys.stdout and sys.stderr is not None:
            # Code that outlived its trial must not write into a command's JSON.
            sys.stderr.write(text)
        else:
            self._stream.write(text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)
