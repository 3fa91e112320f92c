"""The user's own prices, for a gateway or a local model."""

import logging
import math
import os
import re
import time
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.span import Usage
from gradewell.wire.billing import FILE_SEARCHES, LONG_CACHE_WRITES, WEB_SEARCHES

FILE_NAME = "gradewell-prices.toml"
SETTING = "GRADEWELL_PRICES"

_DATE = re.compile(r"[-@]\d{4}-?\d\d-?\d\d$")
_CONDITIONS = ("model", "server", "tier")
_MILLION = 1_000_000

_adopted: "tuple[OwnPrice, ...] | None" = None


@dataclass(frozen=True)
class OwnPrice:
    """US dollars for a million tokens, or for one search."""

    model: str
    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    cache_write_1h: float | None = None
    web_search: float | None = None
    file_search: float | None = None
    server: str | None = None
    tier: str | None = None

    @property
    def is_free(self) -> bool:
        return not any(value for name, value in vars(self).items() if name not in _CONDITIONS)

    def covers(self, names: list[str], server: str | None, tier: str | None) -> bool:
        pattern = self.model.lower()
        return (
            any(fnmatchcase(each, pattern) for name in names for each in _spellings(name))
            and (self.server is None or _is_at(server or "", self.server))
            and self.tier in (None, tier or "standard")
        )

    def cost_of(self, usage: Usage) -> float | None:
        units = usage.units or {}
        long_writes = units.get(LONG_CACHE_WRITES, 0)
        tokens = (
            (usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, self.input),
            (usage.output_tokens, self.output),
            (usage.cached_tokens, self._or_input(self.cache_read)),
            (usage.cache_write_tokens - long_writes, self._or_input(self.cache_write)),
            (long_writes, self.cache_write_1h),
        )
        fees = {WEB_SEARCHES: self.web_search, FILE_SEARCHES: self.file_search}
        items = [(count / _MILLION, rate) for count, rate in tokens]
        items += [(n, fees.get(unit)) for unit, n in units.items() if not unit.endswith("_tokens")]
        if any(count < 0 or (count and rate is None) for count, rate in items):
            return None
        return sum(count * (rate or 0) for count, rate in items)

    def _or_input(self, rate: float | None) -> float:
        return self.input if rate is None else rate


def find(names: list[str], server: str | None, tier: str | None) -> OwnPrice | None:
    """The first price that covers a call."""
    return next((price for price in current() if price.covers(names, server, tier)), None)


def current() -> tuple[OwnPrice, ...]:
    """The file is read again each second, so that a server follows it with no restart."""
    found = _read_once(int(time.monotonic())) if _adopted is None else _adopted
    if isinstance(found, str):
        raise BadInput(found)
    return found


def reload() -> None:
    """Read the file now. Raises `BadInput` if it is wrong."""
    _read_once.cache_clear()
    if _adopted is None:
        _read()


def adopt(prices: tuple[OwnPrice, ...]) -> None:
    """Use a run's prices in its worker, whose machine may not have the file."""
    global _adopted
    _adopted = prices


@lru_cache(maxsize=1)
def _read_once(second: int) -> tuple[OwnPrice, ...] | str:
    try:
        return _read()
    except BadInput as error:
        _warn_once(str(error))
        return str(error)


@lru_cache(maxsize=1)
def _warn_once(problem: str) -> None:
    logging.getLogger("gradewell").warning("Costs are unknown until this is fixed. %s", problem)


def _read() -> tuple[OwnPrice, ...]:
    if (path := _location()) is None:
        return ()
    import tomllib

    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BadInput(f"Can't read the prices in {path}: {error}") from None
    entries = content.pop("price", [])
    if content or not isinstance(entries, list):
        raise BadInput(f"In {path}, start each price with the line [[price]].")
    return tuple(_checked(each, f"Price {n} in {path}") for n, each in enumerate(entries, 1))


def _location() -> Path | None:
    if chosen := os.environ.get(SETTING, "").strip():
        return Path(chosen).expanduser()
    try:
        here = Path.cwd()
        return next(
            (f / FILE_NAME for f in (here, *here.parents) if (f / FILE_NAME).is_file()), None
        )
    except OSError:  # the working folder was deleted
        return None


def _checked(entry: object, where: str) -> OwnPrice:
    if not isinstance(entry, dict):
        raise BadInput(f"{where} must start with the line [[price]].")
    known = [each.name for each in fields(OwnPrice)]
    for name, value in entry.items():
        if name not in known:
            raise BadInput(f"{where} has the unknown field `{name}`. {did_you_mean(name, known)}")
        if name in _CONDITIONS and not (isinstance(value, str) and value):
            raise BadInput(f"{where}: `{name}` must be text in quotes.")
        if name not in _CONDITIONS and not (type(value) in (int, float) and 0 <= value < math.inf):
            raise BadInput(f"{where}: `{name}` must be a number of US dollars, 0 or more.")
    if absent := [name for name in ("model", "input", "output") if name not in entry]:
        raise BadInput(f"{where} needs `{absent[0]}`.")
    return OwnPrice(**entry)


def _spellings(model: str) -> tuple[str, ...]:
    """A reply may add a date or a maker to the name that was asked for."""
    undated = _DATE.sub("", model.lower())
    return model.lower(), undated, undated.rpartition("/")[2]


def _is_at(server: str, wanted: str) -> bool:
    """Whether an address starts with the wanted host, and with its port and path if it has them."""
    here, there = (each.lower().rpartition("://")[2].rstrip("/") for each in (server, wanted))
    return here == there or here.startswith((f"{there}/", f"{there}:"))
