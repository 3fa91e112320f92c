"""A baseline and a candidate, paired by example."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gradewell.analysis.comparisons.pairing import Differences, pair_rows
from gradewell.analysis.comparisons.stopping import FINAL_ALPHA, WATCHED_SETTING
from gradewell.analysis.outcomes import (
    Mask,
    Rows,
    count,
    counted_status,
    outcomes_of,
    scale_of,
    taking_part,
)
from gradewell.analysis.results import Codes, GradingState, Results
from gradewell.analysis.statistics.intervals import ALPHA
from gradewell.analysis.summaries.replay import second_chances
from gradewell.records.errors import BadInput, listed
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.score import Grader
from gradewell.records.translation import _
from gradewell.records.trial import Status


def no_pairs(baseline: str, candidate: str) -> BadInput:
    return BadInput(
        _(
            "`%(baseline)s` and %(candidate)s have no example in common, so there is "
            "nothing to compare. Examples are paired if their inputs and references, and "
            "the field names, are equal. Run both on the same data.",
            baseline=baseline,
            candidate=candidate,
        )
    )


class PairedExperiments:
    """The rows of two experiments that have the same inputs and references."""

    def __init__(self, baseline: Results, candidate: Results) -> None:
        self.baseline, self.candidate = baseline, candidate
        self._candidate_keys = candidate.example_keys()
        before, after = pair_rows(baseline.example_keys(), self._candidate_keys)
        if not len(after):
            raise no_pairs(baseline.experiment.name, f"`{candidate.experiment.name}`")
        self.unpaired = len(baseline.status) - len(before), len(candidate.status) - len(after)
        self.anytime = baseline.stopped_early or candidate.stopped_early
        if self.anytime and not candidate.stopped_early:
            order = np.argsort(before)  # Use the random order of the run that stopped early.
            before, after = before[order], after[order]
        self.paired_rows = before, after
        """Each pair's row in the baseline, and in the candidate."""
        self.statuses = counted_status(baseline), counted_status(candidate)
        self._both = taking_part(self.statuses[0])[before] & taking_part(self.statuses[1])[after]
        self.pairs = count(self._both)

    @cached_property
    def all_rows(self) -> tuple[Rows, Rows]:
        """The rows of every example on either side, the candidate's first. -1 means no partner."""
        (before, after), size = self.paired_rows, len(self.candidate.status)
        partners, left = np.full(size, -1), np.delete(np.arange(len(self.baseline.status)), before)
        partners[after] = before
        return np.append(partners, left), np.append(np.arange(size), np.full(len(left), -1))

    @property
    def sampled(self) -> Mask:
        """Which of `all_rows` count: all, or only the sample of a run that stopped early."""
        rows = self.all_rows[1]
        reached = taking_part(self.statuses[1])[rows] & (rows >= 0)
        return reached if self.candidate.stopped_early else np.ones_like(reached)

    @property
    def alpha(self) -> float:
        """The significance level. It is lower if tests for early stopping used part of it."""
        watched = self.candidate.experiment.settings.get(WATCHED_SETTING)
        ended = watched == self.baseline.experiment.name and not self.anytime
        return FINAL_ALPHA if ended else ALPHA

    @cached_property
    def differences(self) -> dict[str, Differences]:
        """The differences of each key that both sides have, except class names."""
        differences = {}
        for key, after in self.candidate.columns.items():
            before = self.baseline.columns.get(key)
            if before and (scale := scale_of(before, after)).kind != "class":
                sides = zip(self._fair_statuses[0], (before, after), self.paired_rows, strict=True)
                differences[key] = Differences.between(
                    *(outcomes_of(status, each, scale).take(rows) for status, each, rows in sides)
                )
        return differences

    @cached_property
    def _fair_statuses(self) -> tuple[list[Codes], int]:
        """The statuses without the pairs in which a replay had a second chance, and their number.

        A replay keeps its baseline's good replies and asks again after its errors. So it can only
        win such a pair, even if the agents are equal.
        """
        sides = list(zip((self.baseline, self.candidate), self.paired_rows, strict=True))
        width = min(status.shape[1] for status in self.statuses)
        unfair = np.logical_or(*(second_chances(side)[rows, :width] for side, rows in sides))
        pairs, repetitions = unfair.nonzero()
        statuses = [status.copy() for status in self.statuses]
        for status, rows in zip(statuses, self.paired_rows, strict=True):
            status[rows[pairs], repetitions] = Status.SKIPPED
        return statuses, len(pairs)

    def graders_differ(self, key: str) -> bool:
        """Whether both sides have the key, but from different code, options or judges."""
        before, after = (side.columns.get(key) for side in (self.baseline, self.candidate))
        return bool(before and after and not same_grader(before.grader, after.grader))

    def candidate_ids(self, places: Rows) -> list[str]:
        ids = self._candidate_keys.ids
        return [ids[row] for row in self.paired_rows[1][places].tolist()]

    def sides(self) -> Iterator[tuple[Results, Rows]]:
        """Each side, with its rows of the pairs that both sides ran."""
        for results, rows in zip((self.baseline, self.candidate), self.paired_rows, strict=True):
            yield results, rows[self._both]

    def notes(self) -> list[str]:
        mixed = (
            _(
                "`%(name)s` has trials from more than one version of its target.",
                name=side.experiment.name,
            )
            for side in (self.baseline, self.candidate)
            if side.experiment.settings.get("target_changed")
        )
        notes = [*self._dataset_notes(), *self._grader_notes(), *self.baseline.notes, *mixed]
        before, after = self.baseline.experiment.settings, self.candidate.experiment.settings
        if len({before.get("user"), after.get("user")} - {None}) > 1:
            notes.append(_("The simulated users differ, which may cause a change."))
        if unfair := self._fair_statuses[1]:
            notes.append(
                _(
                    "Trials that are not compared: %(count)s. They had a model's error or a "
                    "timeout in one run, and the replay tried again, which would favour it. To "
                    "compare them, run without replay.",
                    count=f"{unfair:,}",
                )
            )
        return notes

    def _dataset_notes(self) -> list[str]:
        before, after = self.baseline.experiment, self.candidate.experiment
        datasets = [
            _("%(name)s version %(number)s", name=each.dataset, number=each.dataset_version)
            for each in (before, after)
        ]
        both = _("%(one)s against %(other)s", one=datasets[0], other=datasets[1])
        notes = []
        if self.unpaired[0] and not self.unpaired[1] and datasets[0] == datasets[1]:
            notes.append(
                _(
                    "The candidate ran on only some of the baseline's examples. Not compared: "
                    "%(count)s.",
                    count=f"{self.unpaired[0]:,}",
                )
            )
        elif any(self.unpaired):
            which = f" ({both})" * (datasets[0] != datasets[1])
            notes.append(
                _(
                    "The datasets differ%(which)s. Unpaired examples are not compared: "
                    "%(baseline)s in the baseline, %(candidate)s in the candidate.",
                    which=which,
                    baseline=f"{self.unpaired[0]:,}",
                    candidate=f"{self.unpaired[1]:,}",
                )
            )
        elif datasets[0] != datasets[1] and not (
            self.baseline.notes or is_from_file(before) or is_from_file(after)
        ):
            notes.append(
                _(
                    "The datasets differ (%(both)s), but their inputs and references are the same.",
                    both=both,
                )
            )
        if before.repetitions != after.repetitions:
            notes.append(
                _(
                    "The repetitions differ: %(before)s against %(after)s.",
                    before=before.repetitions,
                    after=after.repetitions,
                )
            )
        return notes

    def _one_sided(self, key: str) -> int:
        before, after = (
            (side.columns[key].grading[rows] == GradingState.NOT_APPLICABLE).all(axis=1)
            for side, rows in self.sides()
        )
        return count(before != after)

    def _grader_notes(self) -> list[str]:
        before, after = self.baseline.columns, self.candidate.columns
        notes = []
        if keys := [key for key in before if key not in after]:
            notes.append(
                _("The evaluators differ: only the baseline has %(names)s.", names=listed(keys))
            )
        if keys := [key for key in after if key not in before]:
            notes.append(
                _("The evaluators differ: only the candidate has %(names)s.", names=listed(keys))
            )
        for key in (key for key in after if key in before):
            old, new = before[key].grader, after[key].grader
            if key not in self.differences:
                notes.append(
                    _(
                        "`%(key)s` gives class names, which have no order and can't be compared.",
                        key=key,
                    )
                )
            elif old.judge and new.judge and old.judge != new.judge:
                notes.append(
                    _(
                        "The judges of `%(key)s` differ (%(before)s against %(after)s), which may "
                        "cause a change. Use `gradewell score` to grade both with the same judge.",
                        key=key,
                        before=old.judge,
                        after=new.judge,
                    )
                )
            elif self.graders_differ(key):
                notes.append(
                    _(
                        "The evaluators of `%(key)s` differ in code, options or prompt, which may "
                        "cause a change. Use `gradewell score` to grade both with the same one.",
                        key=key,
                    )
                )
            elif n := self._one_sided(key):
                notes.append(
                    _(
                        "`%(key)s` applies to %(count)s examples on one side only. They are not "
                        "compared.",
                        key=key,
                        count=f"{n:,}",
                    )
                )
        return notes


def same_grader(one: Grader, other: Grader) -> bool:
    """Whether two graders are the same. An unnamed one, as from a client, matches any."""
    known = ((one.fingerprint, other.fingerprint), (one.judge, other.judge))
    return next((first == second for first, second in known if first and second), True)


def is_from_file(experiment: ExperimentRecord) -> bool:
    """Whether an experiment was read from a file. Its dataset is then named after the file."""
    return experiment.origin == "file"
