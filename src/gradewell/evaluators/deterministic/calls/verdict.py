"""Checks a trial's tool calls against the expected ones, and explains a mismatch."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import groupby, product
from typing import Any, Literal

from gradewell.evaluators.building import quoted
from gradewell.evaluators.deterministic.calls.expected import Expectation
from gradewell.evaluators.deterministic.calls.pairing import Fits, best_pairs, met_in_order
from gradewell.evaluators.wording import folded, same
from gradewell.records.allowed_values import narrowed
from gradewell.records.conventions import normalise
from gradewell.records.errors import listed
from gradewell.records.score import Score
from gradewell.records.transcript import ToolCall
from gradewell.records.values import as_text

Mode = Literal["contains", "ordered", "exact", "only"]
Agrees = Callable[[Expectation, ToolCall], bool]
"""Whether a call to the right tool has the right arguments."""

_MOST_SHOWN = 10


class CallMatcher:
    """Matches one trial's tool calls against expected and forbidden ones.

    A call that was requested but never ran meets no expectation. It still fails the trial if it is
    forbidden or not allowed, because the agent did try to make it.
    """

    def __init__(self, calls: list[ToolCall], agrees: Agrees) -> None:
        self._calls = calls
        self._agrees = agrees
        self._tools = [normalise(call.name) for call in calls]
        self._ran = [place for place, call in enumerate(calls) if call.ran]
        self._unrun = [place for place, call in enumerate(calls) if not call.ran]
        self._problems: list[str] = []
        self._named: list[Expectation] = []
        self._unknown: str | None = None
        self._details: dict[str, list[str]] = {"called": self._names(self._ran)}

    def forbid(self, forbidden: list[Expectation]) -> None:
        """Check forbidden calls. A rule with arguments matches any call that has at least those."""
        self._named += forbidden
        found = []
        for (place, call), rule in product(enumerate(self._calls), forbidden):
            if normalise(rule.name) not in (self._tools[place], normalise(_bare(call.name))):
                continue
            if _has_arguments(call.arguments, rule.arguments or {}):
                found.append(place)
            elif not call.arguments:
                self._unknown = (
                    f"`{call.name}` was called, but its arguments could not be seen. "
                    'List each call as {"name": ..., "args": ...}.'
                )
        self._report_calls("forbidden", dict.fromkeys(found))

    def expect(self, expected: list[Expectation], mode: Mode) -> None:
        self._named += expected
        fits = self._fits(expected)
        every = range(len(expected))
        pairs = best_pairs(every, self._ran, fits)
        unmet = sorted(set(every) - set(pairs.values()))
        spare = [place for place in self._ran if place not in pairs]
        if mode != "only":
            self._report_unmet(expected, unmet, spare, fits)
        if mode in ("exact", "only") or not expected:
            stray = [place for place in self._unrun if not any(fits(one, place) for one in every)]
            self._report_calls("extra", sorted(spare + stray))
        if mode in ("ordered", "exact") and not unmet:
            by_step = groupby(self._ran, lambda place: self._calls[place].step)
            met = met_in_order(len(expected), (list(step) for _, step in by_step), fits)
            if met < len(expected):
                early, before = expected[met], expected[met - 1]
                self._details["out_of_order"] = [early.name]
                self._problems.append(
                    f"Out of order: {_shown(early)} must follow {_shown(before)}."
                )

    def score(self, untraced: list[str]) -> Score:
        """The final score. `untraced` names the functions whose calls could not be seen."""
        unseen = set(map(normalise, untraced)).difference(self._tools[p] for p in self._ran)
        hidden = next((one.name for one in self._named if normalise(one.name) in unseen), None)
        if hidden and self._details.keys().isdisjoint(("forbidden", "extra")):
            return Score(
                error=f"`{hidden}` is not traced, so a call to it could not be seen. "
                'Put @gw.trace(kind="tool") above it.'
            )
        if self._unknown and not self._problems:
            return Score(error=self._unknown)
        called = _joined(self._details["called"])
        sentences = [*self._problems, f"Called: {called}." if called else "No tool ran."]
        if self._unrun:
            self._details["never_ran"] = self._names(self._unrun)
            sentences.append(f"Requested but never ran: {_joined(self._details['never_ran'])}.")
        return Score(value=not self._problems, comment=" ".join(sentences), details=self._details)

    def _fits(self, expected: list[Expectation]) -> Fits:
        tools = [normalise(one.name) for one in expected]
        agrees = cache(lambda one, place: self._agrees(expected[one], self._calls[place]))
        return lambda one, place: tools[one] == self._tools[place] and agrees(one, place)

    def _report_unmet(
        self, expected: list[Expectation], unmet: list[int], spare: list[int], fits: Fits
    ) -> None:
        if not unmet:
            return
        requested = set(best_pairs(unmet, self._unrun, fits).values())
        shown = []
        for one in unmet:
            tool = normalise(expected[one].name)
            near = [self._calls[place] for place in spare if self._tools[place] == tool]
            if one in requested:
                shown.append(f"{expected[one].name} (only requested; requested=True counts that)")
            elif near:
                shown.append(f"{expected[one].name} ({_difference(expected[one], near)})")
            else:
                shown.append(_shown(expected[one]))
        self._details["missing"] = [expected[one].name for one in unmet]
        self._problems.append(f"Missing: {_joined(shown)}.")

    def _report_calls(self, problem: str, places: Iterable[int]) -> None:
        if calls := [self._calls[place] for place in places]:
            self._details[problem] = [call.name for call in calls]
            self._problems.append(f"{problem.capitalize()}: {_joined([_shown(c) for c in calls])}.")

    def _names(self, places: list[int]) -> list[str]:
        return [self._calls[place].name for place in places]


def _bare(name: str) -> str:
    """A tool's name without its server's or module's, as in `mcp__shop__refund`."""
    return re.split(r"__|[./:]", name)[-1]


def _has_arguments(given: Any, banned: Any) -> bool:
    """Compare loosely, since a tool may accept `"100"` for 100 and `ALL` for `all`."""
    if isinstance(given, dict) and isinstance(banned, dict):
        return all(name in given and _has_arguments(given[name], banned[name]) for name in banned)
    return same(given, banned, in_part=True) or folded(as_text(given)) == folded(as_text(banned))


def _difference(expectation: Expectation, calls: list[ToolCall]) -> str:
    """How the closest of some calls to the right tool differs from what was expected."""

    def wrong(call: ToolCall) -> list[str]:
        given = call.arguments
        wanted = narrowed(expectation.arguments or {}, given, same)
        return [name for name in wanted if name not in given or not same(given[name], wanted[name])]

    call = min(calls, key=lambda call: len(wrong(call)))
    wanted = narrowed(expectation.arguments or {}, call.arguments, same)
    if names := wrong(call):
        name = names[0]
        given = quoted(call.arguments[name]) if name in call.arguments else "absent"
        more = f"; also wrong: {listed(names[1:])}" if names[1:] else ""
        return f"`{name}` is {given}, not {quoted(wanted[name])}{more}"
    if wanted and (more_names := [name for name in call.arguments if name not in wanted]):
        return f'also given {listed(more_names)}, which arguments="partial" allows'
    return f"called with {quoted(call.arguments)}"


def _shown(call: Expectation | ToolCall) -> str:
    return f"{call.name}({quoted(call.arguments)})" if call.arguments else call.name


def _joined(items: list[str]) -> str:
    more = f" and {len(items) - _MOST_SHOWN} more" if len(items) > _MOST_SHOWN else ""
    return ", ".join(items[:_MOST_SHOWN]) + more
