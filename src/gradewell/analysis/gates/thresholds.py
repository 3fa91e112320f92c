"""A gate's thresholds, and the result of each check."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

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
"""What can be gated on besides scores. A score of the same name comes first."""


class Share(float):
    """A limit that was written as a percentage."""


def read_limit(key: str, given: float | str) -> float:
    """A number, or a text such as `0.9` or `90%`."""
    try:
        is_share = isinstance(given, str) and given.strip().endswith("%")
        limit = Share(float(str(given).strip()[:-1]) / 100) if is_share else float(given)
    except (TypeError, ValueError):
        limit = math.nan
    if not math.isfinite(limit):
        raise BadInput(f"The gate on `{key}` needs a number, such as 0.9 or 90%, not {given!r}.")
    return given if isinstance(given, Share) else limit


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    passed: bool
    message: str
    example_ids: list[str] = field(default_factory=list)
    decided: bool = True
    """False if it did not pass for lack of evidence, which the message says how to supply."""


def undecided(name: str, message: str) -> Check:
    return Check(name, False, message, decided=False)


@dataclass(frozen=True, slots=True)
class Thresholds:
    minimum: Mapping[str, float] = field(default_factory=dict)
    maximum: Mapping[str, float] = field(default_factory=dict)
    tolerance: float = DEFAULT_TOLERANCE
    """The undecided drop that is let through, as a share of the score's range."""
    max_broken: int | None = None
    max_increase: Mapping[str, float] = field(default_factory=dict)
    """By measure, how far above the baseline's it may be."""

    def __post_init__(self) -> None:
        for key, limit in (*self.minimum.items(), *self.maximum.items()):
            read_limit(key, limit)
        if not 0 <= self.tolerance <= 1:
            raise BadInput(f"The tolerance is a share from 0 to 1, not {self.tolerance:g}.")
        if (self.max_broken or 0) < 0:
            raise BadInput("The most examples that may break can't be under 0.")
        for key in self.max_increase:
            if key not in MEASURES:
                raise BadInput(
                    f"An increase is limited for one of {listed(MEASURES)}, not `{key}`."
                )
        _check_errors(self.max_increase.get(ERRORS, 0))

    def limits(self) -> list[tuple[str, int]]:
        """Each key, with 1 for a minimum and -1 for a maximum."""
        return [*((key, 1) for key in self.minimum), *((key, -1) for key in self.maximum)]

    def check_keys(self, keys: Collection[str]) -> None:
        for key, sign in self.limits():
            if key in keys:
                continue
            if key not in MEASURES:
                near = did_you_mean(key, [*keys, *MEASURES] if sign < 0 else keys)
                raise BadInput(f"There is no score `{key}` to gate on. {near}")
            if sign > 0:
                raise BadInput(f"Lower is better for `{key}`. Gate on it with --max, not --min.")
            if key == ERRORS:
                _check_errors(self.maximum[key])
            elif isinstance(self.maximum[key], Share):
                raise BadInput(f"A percentage of `{key}` needs a baseline: use --max-increase.")

    def check_scale(self, key: str, scale: Scale) -> None:
        """Refuse a gate that could never pass, or that points the wrong way."""
        least, most = self.minimum.get(key), self.maximum.get(key)
        if least is None and most is None:
            return
        if scale.kind == "class":
            raise BadInput(f"`{key}` gives class names, so it has no mean to gate on.")
        if scale.lower_is_better and most is None:
            raise BadInput(f"Lower is better for `{key}`. Gate on it with --max, not --min.")
        low, high = (0, 1) if is_pass_fail(scale) else scale.range or (-math.inf, math.inf)
        for limit in (each for each in (least, most) if each is not None):
            if not low <= (limit := _placed(limit, scale)) <= high:
                raise BadInput(f"`{key}` runs from {low:g} to {high:g}, so {limit:g} is no gate.")

    def limit_of(self, key: str, sign: int, scale: Scale, largest: float = 0.0) -> float:
        """In the score's own units. `largest` is the largest size among its values."""
        limit = (self.minimum if sign > 0 else self.maximum)[key]
        if isinstance(limit, Share) and not scale.range and largest > 1:
            raise BadInput(
                f"`{key}` goes beyond 1 and declares no range, so {limit * 100:g}% of it is "
                "unknown. Give a plain number, or declare it: gw.evaluator(f, range=(0, 100))."
            )
        return _placed(limit, scale)


def _placed(limit: float, scale: Scale) -> float:
    """A percentage is that much of the way up the range."""
    low, high = scale.range or (0, 1)
    return low + limit * (high - low) if isinstance(limit, Share) else limit


def _check_errors(limit: float) -> None:
    if not 0 <= limit < 1:
        raise BadInput(f"`{ERRORS}` is a share of the trials, such as 0 or 5%, not {limit:g}.")
