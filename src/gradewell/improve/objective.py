"""Combines a trial's scores into the one number that the search maximizes."""

from statistics import fmean

from gradewell.analysis.outcomes import extremes, outcomes_of
from gradewell.analysis.results import Results
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.trial import Status, Trial


class Objective:
    """The mean of the keys, each from 0 to 1. A key with no range uses the baseline's range."""

    def __init__(self, baseline: Results, key: str | None) -> None:
        every = {name: outcomes_of(baseline.status, c) for name, c in baseline.columns.items()}
        every = {name: each for name, each in every.items() if each.scale.kind != "class"}
        if not every:
            raise BadInput("No evaluator gives a number or a pass, so no prompt can be better.")
        if key is not None and key not in every:
            raise BadInput(f"There is no score `{key}` to improve. {did_you_mean(key, every)}")
        self.keys = list(every) if key is None else [key]
        self.is_bounded = all(every[name].scale.range for name in self.keys)
        self._worst_and_span: dict[str, tuple[float, float]] = {}
        for name in self.keys:
            low, high = extremes(every[name])
            span = high - low or 1.0
            falling = every[name].scale.lower_is_better
            self._worst_and_span[name] = (high, -span) if falling else (low, span)

    def value(self, trial: Trial) -> float:
        """A trial with no answer or no grade counts as 0. The final comparison treats it apart."""
        if trial.status is not Status.DONE:
            return 0.0
        values = []
        for key, (worst, span) in self._worst_and_span.items():
            score = trial.scores.get(key)
            if score is not None and isinstance(score.value, int | float):
                values.append((score.value - worst) / span)
            elif score is not None and score.error:
                values.append(0.0)
        return fmean(values) if values else 0.0
