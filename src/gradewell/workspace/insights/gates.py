"""Gates on a run or on a stored experiment, for the library and the commands alike."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gradewell.analysis.comparisons.matchup import no_pairs
from gradewell.analysis.comparisons.pairing import pair_rows
from gradewell.analysis.comparisons.stopping import WATCHED_SETTING
from gradewell.analysis.gates.checks import GateResult, check_gates, no_shared_key
from gradewell.analysis.gates.thresholds import DEFAULT_TOLERANCE, Thresholds, read_limit
from gradewell.analysis.outcomes import scale_of
from gradewell.analysis.results import ExampleKeys, Results
from gradewell.engine.scheduler import Watcher
from gradewell.evaluators.evaluator import Evaluator
from gradewell.records.errors import BadInput, GradewellError
from gradewell.records.trial import Status, Trial
from gradewell.records.values import Fields
from gradewell.reports.terminal import err
from gradewell.store.datasets.examples import Revisions, read_examples, read_keys
from gradewell.store.graders import newest_graders
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.experiments.copying import match_inputs
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.insights.comparing import (
    Source,
    add_changed_files,
    changed_trials,
    open_experiment,
    plan_of,
    trials_by_id,
)
from gradewell.workspace.insights.early_stop import EarlyStop, shuffled
from gradewell.workspace.insights.must_pass import must_pass_examples

if TYPE_CHECKING:
    from rich.console import RenderableType

_EXAMPLES_NAMED = 5


class GateMissed(GradewellError, AssertionError):
    """The experiment is stored, and did not pass its gate."""

    def __init__(self, experiment: StoredExperiment, result: GateResult) -> None:
        super().__init__(f"`{experiment.name}` missed its gate. {result.why_missed()}")
        self.experiment, self.result = experiment, result


class Gate:
    """What an experiment must meet. Examples marked `must_pass` are part of every gate.

    Args:
        min: The least that each key's mean may be: a number, or a share of its range, as "90%".
        max: The most, for keys where lower is better, and for `latency`, `cost`, `tokens` and
            `errors`. The first three are means, or percentiles as in `latency_p95`.
        against: A baseline that it may not be worse than: an experiment, its name or tag, or an
            exported file. It is looked up now, so `latest` is the one before the run.
        tolerance: The undecided drop that is let through, as a share of the score's range.
        max_broken: How many examples may pass in the baseline and fail here.
        max_increase: How far those measures may exceed the baseline's, as in {"cost": "20%"}.
        stop_early: End the run once the comparison with the baseline is decided.
        raises: Whether a run that misses this gate raises `GateMissed`.
    """

    def __init__(
        self,
        *,
        min: Mapping[str, float | str] | None = None,
        max: Mapping[str, float | str] | None = None,
        against: Source | None = None,
        tolerance: float | None = None,
        max_broken: int | None = None,
        max_increase: Mapping[str, float | str] | None = None,
        stop_early: bool = False,
        raises: bool = True,
    ) -> None:
        if against is None and (
            stop_early or max_increase or (tolerance, max_broken) != (None, None)
        ):
            raise BadInput(
                "--tolerance, --max-broken, --max-increase and --stop-early need a baseline: add "
                "--against."
            )
        tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
        least, most, rises = (
            {key: read_limit(key, limit) for key, limit in (given or {}).items()}
            for given in (min, max, max_increase)
        )
        self.thresholds = Thresholds(least, most, tolerance, max_broken, rises)
        self._against = None if against is None else open_experiment(against)
        self.baseline = self._against.results() if self._against else None
        self._alike: dict[object, Results] = {}
        if self.baseline:
            columns = (replace(each, numeric=False) for each in self.baseline.columns.values())
            if stop_early and not any(scale_of(each).range for each in columns):
                raise BadInput(
                    "--stop-early needs a score that is pass/fail or declares its range, and "
                    f"`{self.baseline.experiment.name}` has none. Leave it out, or declare it: "
                    "gw.evaluator(function, range=(0, 1))."
                )
        self.stop_early, self.raises = stop_early, raises

    @classmethod
    def from_texts(cls, **options: Any) -> "Gate":
        """From a command line, where `min`, `max` and `max_increase` are lists of `KEY=X`."""
        for name in ("min", "max", "max_increase"):
            options[name] = _limits(name, options.get(name))
        return cls(**options, raises=False)

    def check(self, experiment: Source, results: Results | None = None) -> GateResult:
        """True if it passes: `assert gate.check(experiment)`. Pass `results` if you have them."""
        experiment = open_experiment(experiment)
        results = results or experiment.results()
        self._require_other_than(experiment)
        baseline = self._graded_like(experiment, results)
        result = check_gates(results, self.thresholds, baseline, _must_pass(experiment)[1])
        if result.comparison and self._against:
            add_changed_files(result.comparison, self._against, [experiment])
        return result

    def _graded_like(self, experiment: StoredExperiment, results: Results) -> Results | None:
        if not (self._against and self.baseline):
            return None
        from gradewell.workspace.runs.regrading import graded_alike

        known = experiment.id, *((key, x.grader.fingerprint) for key, x in results.columns.items())
        if known not in self._alike:
            sides = (self._against, self.baseline), (experiment, results)
            self._alike = {known: graded_alike(*sides, new_keys=True)}
        return self._alike[known]

    def enforce(self, experiment: StoredExperiment, *, show: bool) -> None:
        """End a run: say how the gate went, and raise if it was missed."""
        if show or self.raises:
            results = experiment.results()
            result = self.check(experiment, results)
            if show and result.checks:
                err().print(draw_result(experiment, results, result))
            if self.raises and not result:
                raise GateMissed(experiment, result)

    def settings(self) -> Fields:
        """What a new experiment records of its gate."""
        watched = self.baseline.experiment.name if self.stop_early and self.baseline else None
        return {WATCHED_SETTING: watched} if watched else {}

    def orders(self, dataset: Dataset) -> tuple[Revisions, Revisions]:
        """The plan, and the order in which to run it. Refuses a baseline on other examples."""
        plan = shuffled(dataset.revisions) if self.stop_early else dataset.revisions
        first = must_pass_examples(dataset.store, dataset.record.dataset_pk, plan).values()
        if self._against and self.baseline:
            contents = set(self.baseline.example_keys().contents)
            if contents.isdisjoint(read_keys(dataset.store, plan)[1]) and not match_inputs(
                read_examples(self._against.store, self.baseline.plan[0]), dataset
            ):
                raise no_pairs(self.baseline.experiment.name, f"`{dataset.record.name}`")
        if not (self.stop_early and first):
            return plan, plan
        # They run first so that stopping can't skip them, but keep their random place in the test.
        ahead = set(first)
        return plan, array("q", [*first, *(each for each in plan if each not in ahead)])

    def key_check(
        self, evaluators: Sequence[Evaluator], experiment: StoredExperiment | None
    ) -> list[Watcher]:
        """Refuse a gate on an unknown key: now if the keys are sure, else after the first trial."""
        if not (self.thresholds.limits() or self.baseline):
            return []
        others: list[str] = []
        if experiment is not None:
            self._require_other_than(experiment)
            with experiment.store.read() as connection:
                for whole in (False, True):
                    others += newest_graders(connection, experiment.record, of_summary=whole)
        own = [each.key for each in evaluators]
        for each in evaluators:
            self.thresholds.check_scale(each.key, each.scale)
        if all(map(_gives_only_its_own_key, evaluators)):
            self._require_keys([*own, *others])
            return []
        checked = False

        def watch(trial: Trial) -> None:
            nonlocal checked
            if not checked and trial.status is Status.DONE:
                checked = True
                # An evaluator that names keys of its own may name more on a later trial.
                valued = {key for key, score in trial.scores.items() if score.value is not None}
                if valued == set(own):
                    self._require_keys([*own, *others])

        return [watch]

    def early_stop(
        self, experiment: StoredExperiment, evaluators: Sequence[Evaluator]
    ) -> list[Watcher]:
        if not (self.stop_early and self.baseline):
            return []
        plan, must_pass = _must_pass(experiment)
        keys = ExampleKeys(*read_keys(experiment.store, plan))
        before, after = pair_rows(self.baseline.example_keys(), keys)
        revisions = np.frombuffer(plan, dtype=np.int64)[after]
        watcher = EarlyStop(
            self.baseline,
            plan,
            dict(zip(revisions.tolist(), before.tolist(), strict=True)),
            keys=[each.key for each in evaluators],
            repetitions=experiment.record.repetitions,
            limits=self.thresholds,
            must_run=must_pass,
        )
        return [watcher]

    def _require_other_than(self, experiment: StoredExperiment) -> None:
        if self.baseline and self.baseline.experiment.id == experiment.id:
            raise BadInput(f"`{experiment.name}` can't be its own baseline. Name another.")

    def _require_keys(self, keys: list[str]) -> None:
        self.thresholds.check_keys(keys)
        if self.baseline and not self.thresholds.max_increase:
            columns = self.baseline.columns
            if all(key not in columns or scale_of(columns[key]).kind == "class" for key in keys):
                raise no_shared_key(self.baseline, keys)


def draw_result(
    experiment: StoredExperiment, results: Results, result: GateResult
) -> "RenderableType":
    """The comparison with the baseline, if there is one, and then the checks."""
    from rich.console import Group

    from gradewell.reports.comparison import draw_comparison, draw_gate

    missed = (check for check in result.checks if not check.passed)
    named = [each for check in missed for each in check.example_ids[:_EXAMPLES_NAMED]]
    trials = trials_by_id(experiment, results, named)
    drawn = draw_gate(result, {identity: each[0].example for identity, each in trials.items()})
    if result.comparison is None:
        return Group("", drawn)
    changed = changed_trials(result.comparison, [(experiment, results)])
    return Group("", draw_comparison(result.comparison, changed), "", drawn)


def _limits(option: str, given: list[str] | None) -> dict[str, str]:
    limits, option = {}, "--" + option.replace("_", "-")
    for text in given or ():
        key, _, limit = (part.strip() for part in text.rpartition("="))
        if not key:
            raise BadInput(f"Write {option} as KEY=X, such as correctness=0.9, not `{text}`.")
        if key in limits:
            raise BadInput(f"{option} names `{key}` twice. Keep one.")
        limits[key] = limit
    return limits


def _must_pass(experiment: StoredExperiment) -> tuple[Revisions, dict[str, int]]:
    plan = plan_of(experiment)
    return plan, must_pass_examples(experiment.store, experiment.record.dataset_pk, plan)


def _gives_only_its_own_key(evaluator: Evaluator) -> bool:
    function = evaluator.function
    returns = getattr(function, "__annotations__", {}).get("return")
    is_plain = getattr(returns, "__name__", returns) in ("bool", "int", "float", "str")
    return bool(evaluator.built_in) or is_plain
