"""What the operator of a server lets its playground run."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gradewell.files.modules import split_reference
from gradewell.records.errors import BadInput
from gradewell.records.ids import new_id

_NAME = re.compile(r"\w[\w.-]{0,79}")
_MOST_AT_ONCE = 64


@dataclass(frozen=True)
class Setup:
    """It comes from the command line, and never from a request or the store."""

    targets: dict[str, str] = field(default_factory=dict)
    """Each `file.py:name`, by the name that the pages show."""
    evaluators: Sequence[str] = ()
    judge: str | None = None
    environment: str | None = None
    user: str | None = None
    dataset: str | None = None
    """The name of a stored dataset."""
    max_cost: float = 1.0
    max_unpriced_calls: int = 500
    max_minutes: float = 30.0
    tries_at_once: int = 2
    folder: str = field(default_factory=os.getcwd)
    """Where the paths above start."""
    launch: str = field(default_factory=new_id)
    """Shared by the processes of one server, and new each time that it starts."""

    def __post_init__(self) -> None:
        for flag, value in (("--max-cost", self.max_cost), ("--max-minutes", self.max_minutes)):
            if not 0 < value < math.inf:
                raise BadInput(f"{flag} must be a number above 0, not {value}.")
        if self.max_unpriced_calls < 0:
            raise BadInput("--max-unpriced-calls must be 0 or more.")
        if not 1 <= self.tries_at_once <= _MOST_AT_ONCE:
            raise BadInput(f"--tries-at-once is a number from 1 to {_MOST_AT_ONCE}.")

    @property
    def options(self) -> dict[str, str]:
        """The run options that are code, as a resume manifest has them."""
        given = {"environment": self.environment, "user": self.user}
        return {name: code for name, code in given.items() if code}

    @property
    def names_code(self) -> bool:
        return bool(self.evaluators or self.judge or self.options)


def named_targets(given: Sequence[str]) -> dict[str, str]:
    """Read each `[NAME=]file.py:name`. Nothing is imported."""
    targets: dict[str, str] = {}
    for text in given:
        name, equals, reference = text.partition("=")
        if not equals or "://" in name:
            name, reference = "", text
        place, attribute = split_reference(reference)
        if "://" in reference or not attribute:
            raise BadInput(
                f"Write --target as `file.py:name` or `NAME=file.py:name`, not `{text}`."
            )
        if _is_a_file(place) and not Path(place).expanduser().is_file():
            raise BadInput(f"There is no file {place} in {Path.cwd()}. Check the path of --target.")
        if not _NAME.fullmatch(name := name or attribute):
            raise BadInput(f"`{name}` can't name a target. Use letters, digits, dots and dashes.")
        if name in targets:
            raise BadInput(f"Two targets are named `{name}`. Name each: --target NAME={reference}")
        targets[name] = reference
    return targets


def resolved(reference: str, folder: Path) -> tuple[Path, str]:
    """What a reference means in a folder. `agent:graph` and `./agent.py:graph` give the same."""
    place, attribute = split_reference(reference)
    file = place if _is_a_file(place) else f"{place.replace('.', '/')}.py"
    return (folder / Path(file).expanduser()).resolve(), attribute


def _is_a_file(place: str) -> bool:
    return place.lower().endswith(".py")
