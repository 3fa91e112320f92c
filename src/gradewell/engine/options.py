"""The options of a run. A field here is stored, restored on resume and sent to workers."""

import math
from dataclasses import Field, dataclass, field, fields
from typing import Any

from gradewell.files.modules import load_object
from gradewell.records.errors import BadInput, listed
from gradewell.records.identity import identity
from gradewell.records.perturbation import GRADED_BY
from gradewell.records.values import Fields
from gradewell.tracing.prompt_scope import PromptScope

MOST_CONCURRENCY = 10_000
MOST_WORKERS = 256
MOST_TURNS = 200
DEFAULT_TURNS = 20
DEFAULT_TRACED_CALLS = 2_000
TEARDOWN_SECONDS = 30.0
"""How long a run that is ending waits for its environments."""

_RESUMED = {"resumed": True}
"""A resume reads it from the store. Not the cost limit, which may be why the run stopped, and not
an address: others can write to a shared store."""
_TEMPORARY = {"temporary": True}
"""It is never stored."""
_CODE = {"code": True}
"""An object or `file.py:name`. The store has its hash, and the resume manifest has its name."""


@dataclass(frozen=True, slots=True)
class RunOptions:
    max_concurrency: int = field(default=4, metadata=_RESUMED)
    """The most trials in progress, whether with the target or with an LLM judge."""
    timeout: float = field(default=600.0, metadata=_RESUMED)
    """Seconds for one attempt of the target, and for one call of an evaluator without a judge."""
    max_steps: int | None = field(default=None, metadata=_RESUMED)
    """Steps of a graph, or traced model and tool calls, after which a trial is stopped."""
    max_cost: float | None = None
    """US dollars, target and judge together, after which no new trial or model call starts."""
    max_unpriced_calls: int = field(default=0, metadata=_TEMPORARY)
    """Calls of unknown cost after which a run with `max_cost` stops. With 0 the first stops it."""
    budget_file: str | None = field(default=None, metadata=_TEMPORARY)
    """Where this machine's processes add up what the run spends."""
    workers: int | None = None
    """Call the target in this many processes on this machine."""
    cluster: str | None = None
    """Call the target on the workers of the Dask scheduler at this address."""
    retry_trials: bool = field(default=False, metadata=_RESUMED)
    """The target has no side effects, so a trial that a rate limit ends may run again."""
    offline: bool = False
    """Refuse each model call that the baseline of a replay can't answer."""
    user: object = field(default=None, metadata=_CODE)
    """The simulated user: a function, or an LLM."""
    max_turns: int | None = field(default=None, metadata=_RESUMED)
    """Turns after which a conversation with the simulated user is ended and graded."""
    perturb: str | None = field(default=None, metadata=_RESUMED)
    perturb_share: float | None = field(default=None, metadata=_RESUMED)
    """The chance that `tool-errors` disturbs a result."""
    perturb_seed: int | None = field(default=None, metadata=_RESUMED)
    environment: object = field(default=None, metadata=_CODE)
    """A function or context manager that makes each trial's environment."""
    prompts: PromptScope = field(default_factory=PromptScope, metadata=_TEMPORARY, compare=False)
    """The versions of stored prompts that the target gets. See `workspace/prompts/usage.py`."""

    @classmethod
    def of(cls, settings: Fields | None = None, /, **chosen: Any) -> "RunOptions":
        """The chosen values that are not None, else those in an experiment's stored settings."""
        resumed = {each.name for each in fields(cls) if each.metadata == _RESUMED}
        values = {name: value for name, value in (settings or {}).items() if name in resumed}
        if isinstance(workers := chosen.get("workers"), int):
            values.setdefault("max_concurrency", max(cls().max_concurrency, workers))
        return cls(**values | {name: value for name, value in chosen.items() if value is not None})

    def __post_init__(self) -> None:
        if self.workers is not None:
            require_count("workers", self.workers, MOST_WORKERS)
            if self.cluster is not None:
                raise BadInput("Give --workers or --cluster, not both.")
        require_count("max_concurrency", self.max_concurrency, MOST_CONCURRENCY)
        if self.max_steps is not None:
            require_count("max_steps", self.max_steps, 1_000_000)
        if self.max_turns is not None:
            require_count("max_turns", self.max_turns, MOST_TURNS)
        if self.perturb not in (None, *GRADED_BY):
            raise BadInput(f"`perturb` is one of {listed(GRADED_BY)}, not {self.perturb!r}.")
        if (share := self.perturb_share) is not None and not (
            self.perturb == "tool-errors" and isinstance(share, int | float) and 0 < share <= 1
        ):
            raise BadInput("--perturb-share is above 0 and at most 1, for --perturb tool-errors.")
        for name, value in (("timeout", self.timeout), ("max_cost", self.max_cost)):
            if value is not None and not (isinstance(value, int | float) and 0 < value < math.inf):
                raise BadInput(f"`{name}` must be a number above 0, not {value!r}.")

    def settings(self) -> Fields:
        """What an experiment stores of them."""
        values = {
            each.name: getattr(self, each.name)
            for each in fields(self)
            if each.metadata not in (_CODE, _TEMPORARY)
        }
        for name, code in self.code().items():
            values[name] = identity(loaded_user(code) if name == "user" else loaded(code))
        return values

    def code(self) -> Fields:
        """Those that are the user's code, as they were given."""
        given = {each.name: getattr(self, each.name) for each in fields(self) if _is_code(each)}
        return {name: code for name, code in given.items() if code is not None}

    def changed_code(self, settings: Fields) -> list[str]:
        """The names of those whose code is not what these stored settings were made with."""
        now, names = self.settings(), (each.name for each in fields(self) if _is_code(each))
        return [name for name in names if now.get(name) != settings.get(name)]


def _is_code(option: Field[Any]) -> bool:
    return option.metadata == _CODE


def loaded(code: object) -> Any:
    return load_object(code) if isinstance(code, str) else code


def loaded_user(given: object) -> Any:
    """A text is `file.py:name`, or else it names a model and stays as it is."""
    from gradewell.models.llm.specs import names_python

    return loaded(given) if isinstance(given, str) and names_python(given) else given


def require_count(name: str, value: object, most: int) -> None:
    if not isinstance(value, int) or not 1 <= value <= most:
        raise BadInput(f"`{name}` must be a whole number from 1 to {most:,}, not {value!r}.")
