"""The errors that gradewell raises on purpose."""

from collections.abc import Iterable

from gradewell.records.audience import worded
from gradewell.records.secrets import redact
from gradewell.records.translation import N_
from gradewell.records.values import storable


class GradewellError(Exception):
    """An error whose message is written for the user and needs no traceback."""


class BadInput(GradewellError, ValueError):
    """Something the user must fix. It stops a run at once, and names the cause and the fix."""

    def __str__(self) -> str:
        return worded(super().__str__())


class ProviderAccessError(BadInput):
    """No call to a service can succeed: a wrong key, an unknown model or a spent quota."""


class NotFound(BadInput):
    """What was asked for by name or id is not in the store."""


class Conflict(BadInput):
    """A name or id is taken already."""


class StoreError(GradewellError):
    """The store can't be read or written: it is full, damaged, out of reach or too new."""


class RateLimitedError(GradewellError):
    """A service refused a call for now: a 429 or an overload."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NoVerdict(GradewellError):
    """A judge gave no usable verdict, which leaves the trial ungraded."""


def missing_extra(need: str, extra: str) -> BadInput:
    return BadInput(
        f"{need} needs gradewell's `{extra}` extra. "
        f'In your copy of gradewell, run: pip install ".[{extra}]"'
    )


def describe(error: BaseException) -> str:
    """An error's kind and message, safe to store and print."""
    try:
        message = str(error)
    except Exception:
        message = ""
    if not isinstance(error, GradewellError):
        message = f"{type(error).__name__}: {message}".removesuffix(": ")
    return redact(storable(message))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that names the closest known word, or else all of them."""
    import difflib

    choices = list(known)
    if close := difflib.get_close_matches(word, choices, n=1):
        return N_("Did you mean `%(name)s`?", name=close[0])
    return N_("There is: %(names)s.", names=listed(choices)) if choices else N_("There is none.")


def listed(names: Iterable[object], most: int = 20) -> str:
    """Names as they are quoted in a message."""
    quoted = [f"`{name}`" for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more
