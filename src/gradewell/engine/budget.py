"""Enforces a run's cost limit at each model call, in every process of the run."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from gradewell.models.prices import cost_of_span
from gradewell.models.prices.own import FILE_NAME
from gradewell.records.score import Score
from gradewell.records.span import Span
from gradewell.records.trial import Trial
from gradewell.records.values import json_bytes, loads
from gradewell.tracing.interceptors import CallRefused, Interceptor, ModelCall, Reply
from gradewell.tracing.recording import Recording
from gradewell.wire.deduplication import distinct_calls
from gradewell.wire.trace import STRAY_CALLS, UNFINISHED, Trace, may_be_billed

OVER_BUDGET = "over budget"
"""The error kind of a trial that the limit cut short. It is missing, so a resume runs it."""
HAS_SPENT = "it has spent"
"""Starts the reason to stop when the money is used up."""

_NOT_HELD = "so --max-cost can't work"
_STRAY_CALLS = (
    f"a thread or task that belongs to no trial called a model, {_NOT_HELD}. Run each job of a "
    "long-lived worker in its submitter's contextvars.copy_context()"
)

on_charge: list[Callable[[float], object]] = []
"""Each is told every cost that this process charges, to keep a total over many runs."""


class Budget:
    """What a run has spent. Its processes append to one file, and each reads what is new there."""

    def __init__(self, max_cost: float, file: IO[bytes], unpriced_allowed: int = 0) -> None:
        self._unpriced_allowed, self._unpriced = unpriced_allowed, 0
        self._max_cost, self._file, self._lock = max_cost, file, threading.Lock()
        self._read = self._calls = self._in_flight = 0
        self._spent = self._spent_on_calls = self._largest = 0.0
        self._reason: str | None = None

    def reason_to_stop(self) -> str | None:
        self._update()
        return self._reason or (self._used_up() if self._spent >= self._max_cost else None)

    def start_call(self) -> str | None:
        """Why a model call must not start, or None. Running calls count at the mean cost."""
        if reason := self.reason_to_stop():
            return reason
        expected = self._in_flight * self._spent_on_calls / max(self._calls, 1)
        if self._spent + expected >= self._max_cost:
            self._update(reason=self._used_up(" before the calls in flight"))
            return self._reason
        self._update(calls=1)
        return None

    def end_call(self, span: Span | None) -> float | None:
        """Charge a call that `start_call` allowed, and return its cost if that is known."""
        is_billed = span and may_be_billed(span) and (span.usage or span.kind == "llm")
        cost = cost_of_span(span) if span and is_billed else 0.0
        if span is None or cost is not None:
            self._update(cost or 0.0, calls=-1)
        elif UNFINISHED in (span.metadata or ()) and self._largest:
            self._update(self._largest, calls=-1)  # one timeout should not end the run
        else:
            self._update(calls=-1, reason=_unpriced(span), is_unpriced=True)
        return cost

    def charge(self, cost: float, unpriced: Span | str | None = None) -> None:
        """`unpriced` is a call of unknown cost, or the name of who made it."""
        if cost or unpriced:
            reason = _unpriced(unpriced) if unpriced else None
            self._update(cost, reason=reason, is_unpriced=bool(unpriced))

    def give_up(self, reason: str) -> None:
        self._update(reason=reason)

    def charge_scores(self, scores: list[Score]) -> None:
        costs = [score.usage.cost for score in scores if score.usage is not None]
        self.charge(sum(filter(None, costs)), "the judge" if None in costs else None)

    def _used_up(self, when: str = "") -> str:
        return f"{HAS_SPENT} ${self._spent:.4g}{when}, and --max-cost is ${self._max_cost:g}"

    def _update(
        self,
        cost: float = 0.0,
        calls: int = 0,
        reason: str | None = None,
        is_unpriced: bool = False,
    ) -> None:
        for tell in on_charge if cost else ():
            tell(cost)
        with self._lock:
            if cost or calls or reason:
                self._file.write(json_bytes([cost, calls, reason, is_unpriced]) + b"\n")
            self._file.seek(self._read)
            # Another process may be in the middle of a line.
            for line in self._file.read().split(b"\n")[:-1]:
                self._read += len(line) + 1
                self._count(*loads(line))

    def _count(self, cost: float, calls: int, reason: str | None, is_unpriced: bool) -> None:
        self._unpriced += is_unpriced
        if is_unpriced and self._unpriced_allowed:
            too_many = f"it has made {self._unpriced:,} model calls whose cost is unknown"
            reason = too_many if self._unpriced >= self._unpriced_allowed else None
        self._spent += cost
        self._in_flight += calls
        self._reason = self._reason or reason
        if calls and cost:
            self._calls += 1
            self._spent_on_calls += cost
            self._largest = max(self._largest, cost)


@contextmanager
def open_budget(
    max_cost: float | None, path: str | None, unpriced_allowed: int = 0
) -> Iterator[Budget | None]:
    """`path` is from `shared_file`. Without one, the budget knows only of this process."""
    if max_cost is None:
        yield None
        return
    with Path(path).open("a+b", 0) if path else tempfile.TemporaryFile("a+b", 0) as file:
        yield Budget(max_cost, file, unpriced_allowed)


@contextmanager
def shared_file() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="gradewell-", ignore_cleanup_errors=True) as folder:
        yield os.fspath(Path(folder, "spent"))


class Meter(Interceptor):
    """Charges a trial's or an evaluator's model calls, and refuses those past the limit."""

    order = 30  # after a replay, whose calls cost nothing

    def __init__(self, budget: Budget, recording: Recording | None = None) -> None:
        self._budget, self._recording = budget, recording
        self._started: set[int] = set()
        self._costs: list[float | None] = []
        self._charged_until = 0
        self.has_refused = False
        if recording is not None:
            recording.interceptors.append(self)
            recording.before_traced_model = self._before_traced_model

    @property
    def has_seen_a_call(self) -> bool:
        return bool(self._costs)

    def before(self, call: ModelCall) -> Reply | None:
        if reason := self._budget.start_call():
            self.has_refused = True
            raise CallRefused(reason, OVER_BUDGET)
        self._started.add(id(call))
        return None

    def after(self, call: ModelCall, reply: Reply | None) -> None:
        if id(call) in self._started:
            self._started.discard(id(call))
            self._costs.append(self._budget.end_call(call.span))

    def settle(self, trial: Trial) -> None:
        """Charge the rest of a trial that has ended: the calls that the hook did not see."""
        if trial.spans and STRAY_CALLS in (trial.spans[0].metadata or ()):
            self._budget.give_up(_STRAY_CALLS)
        measures, costs = trial.measures, self._costs
        rest = (
            measures.paid + measures.user_cost - measures.user_saved_cost - sum(filter(None, costs))
        )
        unpriced = measures.unpriced_calls + measures.user_unpriced_calls > costs.count(None)
        whose = "the target's model" if measures.unpriced_calls else "the simulated user"
        # A replayed call needs no price.
        self._budget.charge(
            max(rest, 0), whose if unpriced and not measures.replayed_calls else None
        )

    def _before_traced_model(self) -> None:
        """Stop a loop of model calls that only a framework or a decorator reports."""
        recording = self._recording
        if recording is None or recording.requests:
            return
        new = recording.spans[self._charged_until :]
        if all(span.end is not None for span in new if span.kind == "llm"):
            self._charged_until += len(new)
            for span in (each for each in distinct_calls(Trace(new), "llm") if each.usage):
                self._costs.append(cost := cost_of_span(span))
                self._budget.charge(cost or 0.0, span if cost is None else None)
        if reason := self._budget.reason_to_stop():
            recording.refused = recording.refused or CallRefused(reason, OVER_BUDGET)
            raise recording.refused


def _unpriced(call: Span | str) -> str:
    if isinstance(call, Span) and call.usage is None:
        return (
            f"a reply of `{call.model}` reported no tokens, {_NOT_HELD}. For a stream of Chat "
            'Completions, send stream_options={"include_usage": True}'
        )
    name = call if isinstance(call, str) else f"a call to `{call.model}`"
    return f"the price of {name} is unknown, {_NOT_HELD}. You can give it in {FILE_NAME}"
