"""One grader for each key of a suite, whose tests may each bring an evaluator of their own."""

from collections import defaultdict
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, NamedTuple

from gradewell.evaluators.evaluator import BUILT_IN_REVISION, Evaluator
from gradewell.records.identity import identity
from gradewell.records.score import Grader
from gradewell.records.values import fingerprint

if TYPE_CHECKING:
    from gradewell.models.judges import Judge


class Use(NamedTuple):
    """An evaluator as one case used it."""

    code: str
    """A hash of its code and judge."""
    whole: str
    """The same, with its arguments and closures."""
    judge: str | None


_of_plain_functions: dict[tuple[object, ...], Use] = {}


def use_of(evaluator: Evaluator, judge: "Judge | None") -> Use:
    """Reading code takes milliseconds, so a function that holds no values is read once."""
    function = evaluator.function
    if type(function) is not FunctionType or function.__closure__ or evaluator.options:
        return _read(evaluator, judge)
    if (key := (function, evaluator.key, evaluator.scale, judge)) not in _of_plain_functions:
        _of_plain_functions[key] = _read(evaluator, judge)
    return _of_plain_functions[key]


def _read(evaluator: Evaluator, judge: "Judge | None") -> Use:
    function, judged_by = evaluator.function, judge and judge.fingerprint
    if evaluator.built_in:
        # A text option is this case's reference. A number is a limit, so it changes the grader.
        limits = {n: v for n, v in evaluator.options.items() if isinstance(v, int | float)}
        code = fingerprint(evaluator.built_in, BUILT_IN_REVISION, judged_by)
        whole = fingerprint(code, limits) if limits else code
    else:
        function = function.func if isinstance(function, partial) else function
        code = fingerprint(identity(getattr(function, "__code__", type(function))), judged_by)
        whole = fingerprint(evaluator.identity, judged_by)
    return Use(code, whole, judge.name if judge else None)


class KeyUses:
    """The evaluators that have given one key's scores so far, combined into one grader."""

    def __init__(self, key: str) -> None:
        self._uses: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._judges: set[str] = set()
        self.grader = Grader(key, fingerprint("pytest", key, []), key)

    def add(self, test: str, use: Use) -> None:
        """Arguments that vary between the cases of a test count as references, and not as code."""
        wholes = self._uses[test, use.code]
        if use.whole in wholes or len(wholes) > 1:
            return
        wholes.add(use.whole)
        self._judges.update([use.judge] if use.judge else [])
        used = {code if len(each) > 1 else min(each) for (_, code), each in self._uses.items()}
        key, judges = self.grader.key, ", ".join(sorted(self._judges)) or None
        self.grader = Grader(key, fingerprint("pytest", key, sorted(used)), key, judge=judges)
