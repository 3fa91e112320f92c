"""The records of `gradewell watch`: an alert or a notice of recovery, and what is being watched."""

import time
from dataclasses import dataclass, field
from typing import Literal

from gradewell.records.period import MINUTE

AlertKind = Literal["limit", "unknown", "silence"]
"""A limit was passed; too many values are unknown to check it; or the traffic has stopped."""

TRAFFIC = "traffic"
"""The name of the monitor for silence. A limit's monitor has a name such as `errors ≤ 0.02`."""

SAVED_EVERY = MINUTE / 2


@dataclass(frozen=True, slots=True)
class Alert:
    monitor: str
    kind: AlertKind
    is_recovery: bool
    at: float
    since: float
    """The start of the first trace in the evidence, or when the traffic stopped."""
    key: str = ""
    limit: float = 0.0
    is_minimum: bool = False
    count: int = 0
    mean: float = 0.0
    """Of those traces. For a percentile or unknown values, it is the share of bad ones."""
    trace_ids: list[str] = field(default_factory=list)
    """The latest bad traces."""


@dataclass(frozen=True, slots=True)
class MonitorStatus:
    name: str
    checked_at: float
    values: int
    """How many it has tested."""

    @property
    def is_of_traffic(self) -> bool:
        return self.name == TRAFFIC

    @property
    def is_running(self) -> bool:
        return time.time() - self.checked_at < 4 * SAVED_EVERY
