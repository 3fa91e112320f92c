"""The ways to ask a server for structured output, best first."""

import re
from typing import NamedTuple

from gradewell.models.llm.backend import JudgeBackend, OutputMethod

_ABOUT_THE_SHAPE = re.compile(
    r"schema|response.?format|output.?(config|format)|structured|grammar|json.?mode|tool", re.I
)


class OutputMode(NamedTuple):
    method: OutputMethod
    with_temperature: bool


def output_modes_of(backend: JudgeBackend) -> list[OutputMode]:
    temperatures = (True, False) if backend.sets_temperature else (False,)
    return [
        OutputMode(method, temperature)
        for method in backend.methods
        for temperature in temperatures
    ]


def ruled_out_by(message: str, tried: OutputMode, modes: list[OutputMode]) -> list[OutputMode]:
    """The modes that a server's error rules out. Empty if the error is about something else."""
    if tried.with_temperature and "temperature" in message.lower():
        return [mode for mode in modes if mode.with_temperature]
    if tried.method != "text" and _ABOUT_THE_SHAPE.search(message):
        return [mode for mode in modes if mode.method == tried.method]
    return []


def with_next_method_first(modes: list[OutputMode]) -> list[OutputMode]:
    """For a server that takes a schema without complaint and then ignores it."""
    return sorted(modes, key=lambda mode: mode.method == modes[0].method)
