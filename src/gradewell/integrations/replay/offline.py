"""Offline mode for a whole process: placeholder keys, and no model call outside a trial."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from gradewell.integrations.instrument import instrumented
from gradewell.records.divergence import OFFLINE
from gradewell.records.errors import BadInput
from gradewell.tracing.interceptors import CallRefused, outside
from gradewell.tracing.recording import position

PLACEHOLDER = "offline"
STRAY_CALL = (
    "Not run offline. A model call came from outside any trial, such as from a thread that is "
    "older than the trial. It has no recording."
)

_KEY_VARIABLE = re.compile(
    r"(?!LANG(SMITH|CHAIN)_|GRADEWELL_)\w*API_?KEY"
    r"|\w*(OPENAI|ANTHROPIC|GEMINI|BEDROCK|LLM|MODEL|GATEWAY)\w*_(KEY|TOKEN)"
    r"|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|BEARER_TOKEN_BEDROCK)",
    re.ASCII,
)


class _StrayCalls:
    """Refuses the calls that belong to no trial or grading."""

    count = 0

    def __call__(self, url: str) -> None:
        self.count += position.get() is None  # else its trial has ended, and no other waits for it
        raise CallRefused(STRAY_CALL, kind=OFFLINE)


stray_calls = _StrayCalls()


def key_variables() -> list[str]:
    """The names of the environment's API keys. An experiment keeps them, and never their values."""
    return sorted(name for name in os.environ if _KEY_VARIABLE.fullmatch(name) and os.environ[name])


def placeholders() -> list[str]:
    """The variables that `going_offline` has set, for a worker on another machine."""
    return [name for name in key_variables() if os.environ[name] == PLACEHOLDER]


@contextmanager
def going_offline(variables: Iterable[object] = ()) -> Iterator[None]:
    """`variables` get a placeholder if they are not set, since a client needs a key to be made.

    Only the baseline's own are set, as an agent may choose its provider by the key that it finds.
    """
    names = filter(_KEY_VARIABLE.fullmatch, map(str, variables))
    before = {name: os.environ.get(name) for name in names if not os.environ.get(name)}
    os.environ.update(dict.fromkeys(before, PLACEHOLDER))
    outside.append(stray_calls)
    try:
        with instrumented(printing=False):
            yield
    except CallRefused as refusal:
        raise BadInput(
            "--offline stopped a model call that is part of no trial, such as one that a module "
            "makes on import. It has no recording. Save its result to a file, or make it in the "
            "target."
        ) from refusal
    finally:
        outside.remove(stray_calls)
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
