"""`Gate`: connects the checks in `analysis/gates` to runs and stored experiments."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gradewell.analysis.comparisons.paired import no_pairs
from gradewell.analysis.comparisons.pairing import pair_rows
from gradewell.analysis.comparisons.stopping import WATCHED_SETTING
from gradewell.analysis.gates.checks import check_gates, no_shared_key
from gradewell.analysis.gates.early_stop import EarlyStop, shuffled
from gradewell.analysis.gates.must_pass import must_pass_examples
from gradewell.analysis.gates.result import GateResult
from gradewell.analysis.gates.thresholds import DEFAULT_TOLERANCE, Thresholds, read_limit
from gradewell.analysis.outcomes import scale_of
from gradewell.analysis.results import ExampleKeys, Results
from gradewell.evaluators.evaluator import Evaluator
from gradewell.records.errors import BadInput, GradewellError
from gradewell.records.trial import Status, Trial
from gradewell.records.values import Fields
from gradewell.reports.terminal import err
from gradewell.store.database import Store
from gradewell.store.datasets.examples import (
    Revisions,
    read_examples,
    read_keys,
    revisions_mentioning,
)
from gradewell.store.graders import newest_graders
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.experiments.copying import match_inputs
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.insights.comparing import (
    Source,
    add_changed_files,
    open_experiment,
    plan_of,
)
from gradewell.workspace.insights.reporting import gate_report
from gradewell.workspace.prompts.observed import add_changed_prompts

if TYPE_CHECKING:  # `show` would load the whole engine
    from gradewell.engine.scheduler import Watcher


class GateMissed(GradewellError, AssertionError):
    """Raised when an experiment does not pass its gate. The experiment is still stored."""

    def __init__(self, experiment: StoredExperiment, result: GateResult) -> None:
        super().__init__(f"`{experiment.name}` did not pass its gate. {result.why_missed()}")
        self.experiment, self.result = experiment, result


class Gate:
    """The conditions that an experiment must meet. Every gate checks the `must_pass` examples.

    Args:
        min: The minimum mean of each key: a number, or a percentage of its range such as "90%".
        max: The maximum, for keys where lower is better, and for `latency`, `cost`, `tokens` and
            `errors`. The first three are means, or percentiles as in `latency_p95`.
        against: The baseline: an experiment, its name or tag, or an exported file. It is looked
            up now, so `latest` is the experiment before the run.
        tolerance: The allowed drop when it is not significant, as a fraction of the score's range.
        max_broken: The allowed number of examples that pass in the baseline and fail here.
        max_increase: The allowed rise of a measure from the baseline, as in {"cost": "20%"}.
        stop_early: End the run once the comparison with the baseline is decided.
        raises: Whether a run that fails this gate raises `GateMissed`.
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
                    f"`{self.baseline.experiment.name}` has none. Remove it, or declare a range: "
                    "gw.evaluator(function, range=(0, 1))."
                )
        self.stop_early, self.raises = stop_early, raises

    @classmethod
    def from_texts(cls, **options: Any) -> "Gate":
        """Make a gate from command-line options, where limits are lists of `KEY=X`."""
        for name in ("min", "max", "max_increase"):
            options[name] = _limits(name, options.get(name))
        return cls(**options, raises=False)

    def check(self, experiment: Source, results: Results | None = None) -> GateResult:
        """Check an experiment: `assert gate.check(experiment)`. `results` saves reading it
        again."""
        experiment = open_experiment(experiment)
        results = results or experiment.results()
        self._require_other_than(experiment)
        baseline = self._graded_like(experiment, results)
        must_pass = _must_pass(experiment.store, experiment.record.dataset_pk, plan_of(experiment))
        result = check_gates(results, self.thresholds, baseline, must_pass)
        if result.comparison and self._against and self.baseline:
            add_changed_files(result.comparison, self._against, [experiment])
            before = self._against, self.baseline
            add_changed_prompts(result.comparison, before, [(experiment, results)])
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
        """Check a finished run, print the result, and raise `GateMissed` if it did not pass."""
        if show or self.raises:
            results = experiment.results()
            result = self.check(experiment, results)
            if show and result.checks:
                err().print(*gate_report(experiment, results, result))
            if self.raises and not result:
                raise GateMissed(experiment, result)

    def settings(self) -> Fields:
        """The gate's settings to store with a new experiment."""
        watched = self.baseline.experiment.name if self.stop_early and self.baseline else None
        return {WATCHED_SETTING: watched} if watched else {}

    def orders(self, dataset: Dataset) -> tuple[Revisions, Revisions]:
        """Return the plan and its running order. Raises if the baseline shares no example."""
        plan = shuffled(dataset.revisions) if self.stop_early else dataset.revisions
        first = _must_pass(dataset.store, dataset.record.dataset_pk, plan).values()
        if self._against and self.baseline:
            contents = set(self.baseline.example_keys().contents)
            if contents.isdisjoint(read_keys(dataset.store, plan)[1]) and not match_inputs(
                read_examples(self._against.store, self.baseline.plan[0]), dataset
            ):
                raise no_pairs(self.baseline.experiment.name, f"`{dataset.record.name}`")
        if not (self.stop_early and first):
            return plan, plan
        # Must-pass examples run first so that they are never skipped. The test keeps the plan's
        # order.
        ahead = set(first)
        return plan, array("q", [*first, *(each for each in plan if each not in ahead)])

    def key_check(
        self, evaluators: Sequence[Evaluator], experiment: StoredExperiment | None
    ) -> list["Watcher"]:
        """Reject unknown keys: now if all keys are known, or else after the first trial."""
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
                # An evaluator that returns its own keys may return more on a later trial.
                valued = {key for key, score in trial.scores.items() if score.value is not None}
                if valued == set(own):
                    self._require_keys([*own, *others])

        return [watch]

    def early_stop(
        self, experiment: StoredExperiment, evaluators: Sequence[Evaluator]
    ) -> list["Watcher"]:
        """The watcher that stops the run early, if `stop_early` is set."""
        if not (self.stop_early and self.baseline):
            return []
        plan = plan_of(experiment)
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
            must_run=_must_pass(experiment.store, experiment.record.dataset_pk, plan),
        )
        return [watcher]

    def _require_other_than(self, experiment: StoredExperiment) -> None:
        if self.baseline and self.baseline.experiment.id == experiment.id:
            raise BadInput(f"`{experiment.name}` can't be its own baseline. Choose another.")

    def _require_keys(self, keys: list[str]) -> None:
        self.thresholds.check_keys(keys)
        if self.baseline and not self.thresholds.max_increase:
            columns = self.baseline.columns
            if all(key not in columns or scale_of(columns[key]).kind == "class" for key in keys):
                raise no_shared_key(self.baseline, keys)


def _limits(option: str, given: list[str] | None) -> dict[str, str]:
    limits, option = {}, "--" + option.replace("_", "-")
    for text in given or ():
        key, _, limit = (part.strip() for part in text.rpartition("="))
        if not key:
            raise BadInput(f"Write {option} as KEY=X, such as correctness=0.9, not `{text}`.")
        if key in limits:
            raise BadInput(f"{option} has `{key}` twice. Remove one.")
        limits[key] = limit
    return limits


def _must_pass(store: Store, dataset_pk: int, plan: Revisions) -> dict[str, int]:
    """The plan's must-pass examples, as revisions by id."""
    if not (mentioning := revisions_mentioning(store, dataset_pk, "must_pass")):
        return {}
    planned = np.intersect1d(mentioning, np.frombuffer(plan, dtype=np.int64)).tolist()
    return must_pass_examples(read_examples(store, planned))


def _gives_only_its_own_key(evaluator: Evaluator) -> bool:
    function = evaluator.function
    returns = getattr(function, "__annotations__", {}).get("return")
    is_plain = getattr(returns, "__name__", returns) in ("bool", "int", "float", "str")
    return bool(evaluator.built_in) or is_plain
