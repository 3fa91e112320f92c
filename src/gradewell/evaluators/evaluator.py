"""An evaluator, built-in or a user's own, and `run_evaluator`, the only way to call one."""

import inspect
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from gradewell.evaluators.arguments import OF_ENVIRONMENT, NoReference, TrialView, wanted_by
from gradewell.evaluators.returned import UNDECLARED, scores_from
from gradewell.evaluators.source import name_of
from gradewell.records.errors import BadInput, describe
from gradewell.records.identity import identity
from gradewell.records.score import Scale, Score, ScoreKind
from gradewell.records.values import Fields
from gradewell.tracing.interceptors import CallRefused

if TYPE_CHECKING:
    from gradewell.models.judges import Consultation, Judge, Judges

BUILT_IN_REVISION = 2
"""Raise it when a release changes a built-in's verdicts, so that baselines are graded again."""

_NEVER_AWAITABLE = frozenset((bool, int, float, str, dict, list, Score))
_CAUGHT = (Exception, SystemExit, NoReference, CallRefused)


@dataclass(frozen=True)
class Evaluator:
    """A function from a trial to scores, with what a run needs to know about it.

    The function, sync or async, asks by parameter name for what it needs. It raises `BadInput` to
    stop the run; any other error leaves the trial ungraded.
    """

    key: str
    function: Callable[..., Any]
    scale: Scale = UNDECLARED
    options: Fields = field(default_factory=dict)
    """Whatever changes its verdicts besides its code and its judge."""
    judge: object = None
    """The judge that the user chose for it; None for the run's."""
    needs_llm: bool = True
    """False if the embedded judge can serve as its judge."""
    llm_is_optional: bool = False
    """True if it has rules of its own, and asks its judge only if that has an LLM."""
    takes_stand_ins: bool = False
    """True if a made-up key may stand for a credential that the store has hidden."""
    quick: bool = False
    """True if the function never waits, so that it needs no thread."""
    whole: bool = False
    """True if it reads a whole conversation at once. It then grades a single turn only if it asks
    for a reference and that turn has one."""
    for_thread: Callable[..., Any] | None = None
    """A function that grades a production thread at once, where `function` grades one answer."""
    built_in: str | None = None
    """The public name of the factory that made it."""
    call: str | None = field(default=None, compare=False)
    """The `-e` text of that factory's call, without its judge. None if an option is not plain."""

    @cached_property
    def judged(self) -> bool:
        """Whether the function has a required parameter `judge`."""
        found = inspect.signature(self.function).parameters.get("judge")
        return found is not None and found.default is found.empty

    @cached_property
    def wanted(self) -> tuple[str, ...]:
        """The parts of a trial that it asks for."""
        if self.judged and not self.is_async:
            raise BadInput(f"`{self.key}` takes a `judge`, so define it with `async def`.")
        return wanted_by(self.function, self.key, skip="judge" if self.judged else "")

    @cached_property
    def is_async(self) -> bool:
        return any(map(inspect.iscoroutinefunction, (self.function, type(self.function).__call__)))

    @cached_property
    def identity(self) -> str:
        """A hash of everything that decides its verdicts, except its judge."""
        revision = BUILT_IN_REVISION if self.built_in else None
        code = self.built_in or self.function
        return identity(code, self.key, self.options, self.scale, revision)

    @property
    def needs_spans(self) -> bool:
        return "run" in self.wanted or "transcript" in self.wanted or self.reads_environment

    @property
    def reads_environment(self) -> bool:
        return any(part in self.wanted for part in OF_ENVIRONMENT)

    @property
    def is_live(self) -> bool:
        """Whether it runs before the environment's teardown. A judge can't be sent to a worker."""
        return "environment" in self.wanted and not self.judged

    def open_judge(self, judges: "Judges") -> "Judge":
        judge = judges.open(self.judge)
        if self.llm_is_optional:
            return replace(judge, embedded=None)
        if self.needs_llm and not judge.asks_llm:
            raise BadInput(
                f"`{self.key}` needs an LLM judge: the embedded one can't grade it reliably. "
                "Set GRADEWELL_JUDGE or --judge to `local` (no key) or PROVIDER:MODEL, "
                "or pass judge= to it."
            )
        return judge

    def __repr__(self) -> str:
        return f"<evaluator {self.key}>"

    def __call__(self, *parts: Any, **named_parts: Any) -> Any:
        """Grade one answer outside any run: `inputs`, `outputs`, `reference_outputs`, ...

        Returns a `Score`, or a list where the evaluator gives several. Errors are raised.
        """
        view = TrialView.of_parts(*parts, **named_parts)
        started = self._run_with_own_judge(view) if self.judged else run_evaluator(self, view)
        scores = wait_for_result(started).scores_or_raise()
        return scores[0] if len(scores) == 1 else scores

    async def _run_with_own_judge(self, view: TrialView) -> "EvaluatorResult":
        from gradewell.models.judges import Judges

        judges = Judges()
        try:
            judge = self.open_judge(judges)
            await judge.prepare()
            return await await_result(run_evaluator(self, view, judge.consult()))
        finally:
            await judges.aclose()


def evaluator(
    function: Callable[..., Any] | None = None,
    *,
    key: str | None = None,
    kind: ScoreKind | None = None,
    range: tuple[float, float] | None = None,
    lower_is_better: bool = False,
    judge: object = None,
) -> Any:
    """Give your own evaluator a key, kind, range, direction or judge. Also works as a decorator."""

    def declare(function: Callable[..., Any]) -> Evaluator:
        name, scale = key or name_of(function), Scale(kind, range, lower_is_better)
        made = Evaluator(name, function, UNDECLARED if scale == UNDECLARED else scale, judge=judge)
        if judge is not None and not made.judged:
            raise BadInput(f"`{name}` is given judge=, but has no required parameter `judge`.")
        # There is one final state, however many turns led to it.
        return replace(made, whole=True) if made.reads_environment else made

    return declare if function is None else declare(function)


class ArgumentSource(Protocol):
    def arguments(self, wanted: tuple[str, ...]) -> Fields: ...


@dataclass(slots=True)
class EvaluatorResult:
    """The result of one call. After an error it has one score, which is ungraded."""

    scores: list[Score]
    error: BaseException | None = None
    arguments: Fields | None = None
    """Kept after an error, to tell whether the evaluator misnamed a field."""

    @classmethod
    def of_error(
        cls, key: str, error: BaseException, arguments: Fields | None = None
    ) -> "EvaluatorResult":
        if isinstance(error, NoReference):
            return cls([Score(key)])
        said = str(error) if isinstance(error, CallRefused) else describe(error)
        return cls([Score(key, error=said)], error, arguments)

    def scores_or_raise(self) -> list[Score]:
        __tracebackhide__ = True
        if self.error is not None:
            raise self.error
        return self.scores


Started = EvaluatorResult | Coroutine[Any, Any, EvaluatorResult]


def run_evaluator(
    evaluator: Evaluator, source: ArgumentSource, judge: "Consultation | None" = None
) -> Started:
    """Call an evaluator and check what it returns. An error never becomes a verdict.

    A sync evaluator runs in the caller's thread and needs no event loop. An async one gives a
    coroutine. `await_result` and `wait_for_result` accept both.
    """
    __tracebackhide__ = True
    arguments = None
    try:
        arguments = source.arguments(evaluator.wanted)
        if judge is None:
            returned = evaluator.function(**arguments)
        else:
            returned = evaluator.function(**arguments, judge=judge)
        if type(returned) not in _NEVER_AWAITABLE and inspect.isawaitable(returned):
            return _finish(evaluator, returned, arguments, judge)
        return EvaluatorResult(scores_from(returned, evaluator.key, evaluator.scale))
    except _CAUGHT as error:
        return EvaluatorResult.of_error(evaluator.key, error, arguments)


async def _finish(
    evaluator: Evaluator, returned: Awaitable[Any], arguments: Fields, judge: "Consultation | None"
) -> EvaluatorResult:
    __tracebackhide__ = True
    try:
        result = EvaluatorResult(scores_from(await returned, evaluator.key, evaluator.scale))
    except _CAUGHT as error:
        result = EvaluatorResult.of_error(evaluator.key, error, arguments)
    if judge is not None:  # a judge that failed was paid too
        first = result.scores[0]
        first.usage = judge.usage
        if judge.retries:
            first.details = (first.details or {}) | {"retries": judge.retries}
    return result


async def await_result(started: Started) -> EvaluatorResult:
    return started if isinstance(started, EvaluatorResult) else await started


def wait_for_result(started: Started) -> EvaluatorResult:
    from gradewell.models.bridge import wait_for

    return started if isinstance(started, EvaluatorResult) else wait_for(started)
