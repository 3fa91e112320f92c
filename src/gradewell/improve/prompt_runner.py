"""Runs prompts on examples. Each prompt is an experiment, and no trial is paid for twice."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from gradewell.analysis.results import Results
from gradewell.api.experiment import Experiment
from gradewell.engine.conversations.turns import opening_inputs
from gradewell.engine.scheduler import Job
from gradewell.engine.targets import LoadedTarget
from gradewell.improve.budget import BudgetExhausted, SearchBudget
from gradewell.improve.journal import Journal
from gradewell.improve.slot import Slot
from gradewell.models.bridge import wait_for
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.trial import Measures, Status, Trial
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.experiments.creating import new_experiment
from gradewell.workspace.runs.replay import Baseline, open_baseline, replay_settings
from gradewell.workspace.runs.run import Run

_EXPERIMENTS_IN_MEMORY = 2


class PromptRunner:
    def __init__(
        self, slot: Slot, dataset: Dataset, run: Run, journal: Journal, budget: SearchBudget
    ) -> None:
        self._slot, self._dataset, self._run = slot, dataset, run
        self._journal, self._budget = journal, budget
        self._tried: set[tuple[str, str]] = set()
        self._experiments: dict[str, Experiment | None] = {}
        self._results: dict[str, Results] = {}
        self._stored = lru_cache(maxsize=_EXPERIMENTS_IN_MEMORY)(self._read_trials)
        for prompt in journal.prompts:
            for held_out in (False, True):
                if experiment := self.find(prompt, held_out=held_out):
                    self._note_results(experiment)

    def find(self, prompt: str, *, held_out: bool = False) -> Experiment | None:
        if (name := self._name(prompt, held_out)) not in self._experiments:
            try:
                self._experiments[name] = Experiment.load(name, store=self._dataset.store)
            except BadInput:
                self._experiments[name] = None
        return self._experiments[name]

    def has_run(self, prompt: str) -> bool:
        return prompt in self._journal.prompts and self.find(prompt) is not None

    def trials_left(
        self, prompt: str, examples: Sequence[Example], *, held_out: bool = False
    ) -> int:
        """How many of these trials are still to run."""
        jobs = self._jobs(self.find(prompt, held_out=held_out), examples)
        return sum(trial.status is Status.MISSING for trial, _ in jobs)

    def run(
        self, prompt: str, examples: Sequence[Example], *, held_out: bool = False
    ) -> Experiment:
        """Run and grade what is missing. What is still missing is tried again only on a resume."""
        experiment = self.find(prompt, held_out=held_out)
        jobs = self._jobs(experiment, examples)
        baseline = self._baseline_for(prompt, held_out) if jobs else None
        while jobs:
            size = self._budget.at_once(len(jobs))
            wave, jobs = jobs[:size], jobs[size:]
            with self._slot.holding(prompt) as target:
                if self._run.options.user is None:  # else the user writes the inputs
                    target.check(opening_inputs(examples[0]))
                experiment = experiment or self._create(
                    prompt, target, examples, held_out, baseline
                )
                self._experiments[experiment.name] = experiment
                self._stored.cache_clear()
                try:
                    was_cut = wait_for(self._execute(experiment, prompt, target, wave, baseline))
                finally:
                    self._note_reading(prompt, experiment)
            self._tried.update((experiment.id, trial.example_id) for trial, _ in wave)
            self._note_results(experiment)
            if was_cut:
                self._budget.require_prices()
                raise BudgetExhausted
        assert experiment is not None
        return experiment

    def trials(self, prompt: str, examples: Sequence[Example]) -> list[Trial]:
        return self._trials_of(self.find(prompt), examples)

    def was_ignored(self, prompt: str) -> bool:
        """Whether the target has run without ever reading the prompt."""
        return self._journal.number_of(prompt) not in self._journal.read

    def _baseline_for(self, prompt: str, held_out: bool) -> Baseline | None:
        """A draft replays the user's own prompt, so the calls that it does not touch are free."""
        # An evaluator that reads `run` may grade latency, which a replayed trial does not have.
        if prompt == self._slot.text or any("run" in each.wanted for each in self._run.evaluators):
            return self._run.baseline
        own = self.find(self._slot.text, held_out=held_out)
        return open_baseline(own) if own else self._run.baseline

    def _note_reading(self, prompt: str, experiment: Experiment) -> None:
        if self.was_ignored(prompt) and self._slot.was_read(prompt, experiment.record):
            self._journal.read.append(self._journal.number_of(prompt))
            self._journal.save()

    def _name(self, prompt: str, held_out: bool) -> str:
        return f"{self._journal.name}-{self._journal.number_of(prompt)}{'-held-out' * held_out}"

    def _jobs(self, experiment: Experiment | None, examples: Sequence[Example]) -> list[Job]:
        return [
            (replace(trial, scores={}), None)
            for trial in self._trials_of(experiment, list({e.id: e for e in examples}.values()))
            if self._is_unfinished(trial)
            and not (experiment and (experiment.id, trial.example_id) in self._tried)
        ]

    def _is_unfinished(self, trial: Trial) -> bool:
        if trial.status is Status.DONE and len(trial.scores) < len(self._run.evaluators):
            return True  # past the limit on cost, a paid judge is not asked
        return trial.status is Status.MISSING or any(s.error for s in trial.scores.values())

    def _create(
        self,
        prompt: str,
        target: LoadedTarget,
        examples: Sequence[Example],
        held_out: bool,
        baseline: Baseline | None,
    ) -> Experiment:
        settings = {"parameters": self._slot.parameters_for(prompt), "search": self._journal.name}
        created = new_experiment(
            self._dataset.store,
            self._dataset.record,
            # No plan during the search, since a weak prompt is dropped after a few examples.
            [example.revision for example in examples] if held_out else None,
            target=target.name,
            origin="improve",
            name=self._name(prompt, held_out),
            settings=self._run.options.settings() | replay_settings(baseline) | settings,
            metadata={"prompt": prompt},
        )
        return Experiment.of(created)

    async def _execute(
        self,
        experiment: Experiment,
        prompt: str,
        target: LoadedTarget,
        jobs: list[Job],
        baseline: Baseline | None,
    ) -> bool:
        """Returns whether the limit on cost stopped it."""
        options = replace(
            self._run.options,
            max_cost=self._budget.limit_for_run(),
            prompts=self._slot.scope_for(prompt),
        )
        run = replace(self._run, target=target, baseline=baseline, options=options)
        async with run.opened(experiment.store):
            return bool(await run.execute(experiment, self._counted(jobs), len(jobs)))

    def _counted(self, jobs: list[Job]) -> Iterator[Job]:
        for job in jobs:
            if job[0].status is Status.MISSING:
                self._journal.trials += 1
                self._journal.save()
            yield job

    def _trials_of(self, experiment: Experiment | None, examples: Sequence[Example]) -> list[Trial]:
        """One for each example; missing where it has not run."""
        stored = {} if experiment is None else self._stored(experiment.name)
        return [
            stored.get(example.id) or Trial("", example, 0, Status.MISSING, None, Measures())
            for example in examples
        ]

    def _read_trials(self, name: str) -> dict[str, Trial]:
        experiment = self._experiments[name]
        assert experiment is not None
        trials = experiment.stream(with_spans=True, results=self._results.get(name))
        return {trial.example_id: trial for trial in trials}

    def _note_results(self, experiment: Experiment) -> None:
        self._results[experiment.name] = experiment.results()
        self._budget.update(self._results[experiment.name])
