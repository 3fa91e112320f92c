"""The limits that a user gives to a gate, and their validation."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from gradewell.analysis.outcomes import is_pass_fail
from gradewell.records.errors import BadInput, did_you_mean, listed
from gradewell.records.score import Scale

DEFAULT_TOLERANCE = 0.1
ROUNDING = 1e-9

ERRORS = "errors"
MEASURES = (
    *(
        name + part
        for name in ("latency", "cost", "tokens")
        for part in ("", "_p50", "_p95", "_p99")
    ),
    ERRORS,
)
"""The keys that a gate accepts besides scores. A score with the same name takes priority."""


class Percentage(float):
    """A limit that was written as a percentage."""


def read_limit(key: str, given: float | str) -> float:
    """Read a limit from a number, or from text such as `0.9` or `90%`."""
    try:
        is_percent = isinstance(given, str) and given.strip().endswith("%")
        limit = Percentage(float(str(given).strip()[:-1]) / 100) if is_percent else float(given)
    except (TypeError, ValueError):
        limit = math.nan
    if not math.isfinite(limit):
        raise BadInput(f"The gate on `{key}` needs a number, such as 0.9 or 90%, not {given!r}.")
    return given if isinstance(given, Percentage) else limit


@dataclass(frozen=True, slots=True)
class Limit:
    """A minimum or a maximum for one key."""

    key: str
    sign: int
    """1 for a minimum, -1 for a maximum."""
    value: float

    @property
    def name(self) -> str:
        return f"{self.key} {'≥' if self.sign > 0 else '≤'} {self.value:g}"

    def is_met_by(self, value: float) -> bool:
        return bool(self.sign * (value - self.value) >= -ROUNDING * abs(self.value))

    def relation(self, passed: bool) -> str:
        """The words that go between a value and this limit."""
        if self.sign > 0:
            return "which meets the minimum of" if passed else "below the minimum of"
        return "within the maximum of" if passed else "above the maximum of"

    def on_scale(self, scale: Scale, largest: float = 0.0) -> "Limit":
        """This limit in the score's own units. `largest` is its largest absolute value."""
        if not isinstance(self.value, Percentage):
            return self
        if not scale.range and largest > 1:
            raise BadInput(
                f"`{self.key}` has values above 1 and no declared range, so {self.value * 100:g}% "
                "has no meaning. Give a number, or declare it: gw.evaluator(f, range=(0, 100))."
            )
        low, high = scale.range or (0, 1)
        return replace(self, value=low + self.value * (high - low))


@dataclass(frozen=True, slots=True)
class Thresholds:
    minimum: Mapping[str, float] = field(default_factory=dict)
    maximum: Mapping[str, float] = field(default_factory=dict)
    tolerance: float = DEFAULT_TOLERANCE
    """The allowed drop when it is not statistically significant, as a fraction of the range."""
    max_broken: int | None = None
    max_increase: Mapping[str, float] = field(default_factory=dict)
    """The allowed rise from the baseline, by measure."""

    def __post_init__(self) -> None:
        for key, limit in (*self.minimum.items(), *self.maximum.items()):
            read_limit(key, limit)
        if not 0 <= self.tolerance <= 1:
            raise BadInput(f"The tolerance must be from 0 to 1, not {self.tolerance:g}.")
        if (self.max_broken or 0) < 0:
            raise BadInput("--max-broken can't be negative.")
        for key in self.max_increase:
            if key not in MEASURES:
                raise BadInput(f"--max-increase takes one of {listed(MEASURES)}, not `{key}`.")
        _check_errors(self.max_increase.get(ERRORS, 0))

    def limits(self) -> list[Limit]:
        sides = (1, self.minimum), (-1, self.maximum)
        return [Limit(key, sign, value) for sign, side in sides for key, value in side.items()]

    def check_keys(self, keys: Collection[str]) -> None:
        for limit in self.limits():
            if (key := limit.key) in keys:
                continue
            if key not in MEASURES:
                near = did_you_mean(key, [*keys, *MEASURES] if limit.sign < 0 else keys)
                raise BadInput(f"There is no score `{key}` to check. {near}")
            if limit.sign > 0:
                raise BadInput(f"Lower is better for `{key}`. Use --max, not --min.")
            if key == ERRORS:
                _check_errors(limit.value)
            elif isinstance(limit.value, Percentage):
                raise BadInput(f"A percentage of `{key}` needs a baseline: use --max-increase.")

    def check_scale(self, key: str, scale: Scale) -> None:
        """Raise `BadInput` if a limit is outside the score's range, or has the wrong direction."""
        if not (limits := [each for each in self.limits() if each.key == key]):
            return
        if scale.kind == "class":
            raise BadInput(f"`{key}` gives class names, so it has no mean to check.")
        if scale.lower_is_better and key not in self.maximum:
            raise BadInput(f"Lower is better for `{key}`. Use --max, not --min.")
        low, high = (0, 1) if is_pass_fail(scale) else scale.range or (-math.inf, math.inf)
        for value in (each.on_scale(scale).value for each in limits):
            if not low <= value <= high:
                raise BadInput(
                    f"`{key}` ranges from {low:g} to {high:g}, so its limit can't be {value:g}."
                )


def _check_errors(limit: float) -> None:
    if not 0 <= limit < 1:
        raise BadInput(f"`{ERRORS}` is a fraction of the trials, such as 0 or 5%, not {limit:g}.")
