"""`gradewell.evaluate`: runs a target on a dataset."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gradewell.analysis.datasets.sampling import Per
from gradewell.api.conclusion import conclude
from gradewell.api.experiment import Experiment
from gradewell.api.perturbing import require_in_process, require_within_reach, split_evaluators
from gradewell.api.resuming import resume
from gradewell.engine.conversations.turns import opening_inputs
from gradewell.engine.conversations.users import require_scenario
from gradewell.engine.environments.factory import require_environment
from gradewell.engine.options import RunOptions, require_count
from gradewell.engine.scheduler import Job
from gradewell.engine.targets import LoadedTarget, as_target
from gradewell.evaluators.grading import as_evaluators
from gradewell.files.examples import Columns
from gradewell.models.bridge import blocking
from gradewell.records.conventions import SCENARIO, named
from gradewell.records.errors import BadInput, listed
from gradewell.records.example import Example
from gradewell.records.garbage_collection import IN_A_RUN, collecting_every
from gradewell.records.perturbation import CLEAN_RUN, Perturb
from gradewell.records.secrets import redact
from gradewell.records.trial import Measures, Status, Trial
from gradewell.records.values import Fields
from gradewell.store.datasets.examples import read_examples
from gradewell.store.experiments.catalog import create_experiment
from gradewell.store.locks import reserve
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.datasets.sources import as_dataset
from gradewell.workspace.experiments.creating import new_record
from gradewell.workspace.experiments.hints import resume_hint
from gradewell.workspace.experiments.provenance import FILES
from gradewell.workspace.experiments.resume_manifest import (
    ResumeManifest,
    delete_manifest,
    new_manifest,
    save_manifest,
)
from gradewell.workspace.prompts.prompt import Prompt
from gradewell.workspace.prompts.usage import PromptChoice, scope_for
from gradewell.workspace.runs.replay import ReplaySource, baseline_for, offline_if, replay_settings
from gradewell.workspace.runs.run import Run
from gradewell.workspace.runs.summary_scores import as_summary_evaluators

if TYPE_CHECKING:
    from gradewell.workspace.insights.gates import Gate

MOST_REPETITIONS = 1000


def refuse_unused(
    parameters: Fields, target: object, prompts: PromptChoice, node: str | None = None
) -> None:
    """Refuse a parameter that the target takes and never reads, as through `**options`."""
    if not parameters:
        return
    with scope_for(prompts).preparing():
        loaded = as_target(target, node=node, parameters=parameters)
    if unused := loaded.adapter.unused:
        raise BadInput(
            f"`{loaded.name}` never uses {listed(unused)}, so setting it would change nothing."
        )


async def aevaluate(
    target: object,
    data: object = None,
    evaluators: object = None,
    summary_evaluators: Sequence[object] | None = None,
    metadata: Fields | None = None,
    experiment_prefix: str | None = None,
    description: str | None = None,
    max_concurrency: int | None = None,
    num_repetitions: int = 1,
    *,
    name: str | None = None,
    experiment: str | Experiment | None = None,
    force: bool = False,
    judge: object = None,
    timeout: float | None = None,
    max_steps: int | None = None,
    max_cost: float | None = None,
    max_unpriced_calls: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    retry_trials: bool = False,
    user: object = None,
    max_turns: int | None = None,
    perturb: Perturb | None = None,
    perturb_share: float | None = None,
    environment: object = None,
    prompt: PromptChoice = None,
    replay: ReplaySource | None = None,
    offline: bool = False,
    cache: bool = True,
    node: str | None = None,
    parameters: Fields | None = None,
    columns: Columns | None = None,
    per: Per | None = None,
    limit: int | None = None,
    split: str | Sequence[str] | None = None,
    seed: int | None = None,
    gate: "Gate | None" = None,
    progress: bool = True,
    summary: bool | None = None,
    on_start: Callable[[Experiment], object] | None = None,
    client: object = None,
    upload_results: bool = True,
    blocking: bool = True,
) -> Experiment:
    """Run a target on every example, grade each trial, and store it all as an experiment.

    Args:
        target: A function of the example's inputs, a LangGraph graph or one of its nodes, a
            LangChain runnable, a framework's `Agent` object, a function that builds one of these,
            a URL or `gw.Endpoint`, or `file.py:name`.
        data: A file, a stored dataset or its name, or a list of examples.
        evaluators: Built-in evaluators and your own functions. With none, any assertions that
            came with the examples from promptfoo are graded.
        summary_evaluators: Functions of all the trials at once.
        metadata: Anything that you want stored with the experiment.
        experiment_prefix: The start of the experiment's name.
        max_concurrency: The most trials in progress; 4 unless given.
        num_repetitions: Trials for each example.
        name: The experiment's whole name.
        experiment: Resume this one, on the examples and repetitions that it began with.
        force: Resume it although the target or a file that it read has changed.
        judge: For the evaluators that name none; GRADEWELL_JUDGE or `embedded` unless given.
        timeout: Seconds for a trial; 600 unless given.
        max_steps: Steps after which a looping agent is stopped.
        max_cost: US dollars after which no new trial or model call starts.
        max_unpriced_calls: With `max_cost`, go on until this many model calls had an unknown
            price. Otherwise the first stops the run.
        workers: Call the target in this many processes.
        cluster: Call the target on the workers of the Dask scheduler at this address.
        retry_trials: The target has no side effects, so a trial that a rate limit ends may run
            again from its start.
        user: Plays each example's `scenario`: `PROVIDER:MODEL`, a chat model, or a function
            `(scenario, messages)` that returns the next message, or None to end.
        max_turns: Turns after which such a conversation is ended and graded; 20 unless given.
        perturb: Make a clean run, and then this one with its tool results disturbed.
        perturb_share: The share of tool results that `tool-errors` disturbs; 0.5 unless given.
        environment: Makes a fresh world for each trial, which its tools reach by
            `gw.environment()`: a function, class or context manager, sync or async.
        prompt: `NAME@VERSION` of a stored prompt, a `gw.Prompt`, or a list of these. The target
            gets that version, whichever it asks for, and the run fails if it never uses it.
        replay: Answer each model call that has not changed from this experiment, or from its
            `.gradewell` export.
        offline: With `replay`, make no model call. A trial that needs one is left missing.
        cache: False ignores cached verdicts, and asks the judges again.
        node: Test only this node of the graph.
        parameters: The target's keyword arguments, or a graph's configuration.
        columns: Which columns of a file are inputs, references and metadata.
        per: Run this many examples for each value of a field, as in `{"source": 2}`.
        limit: Run at most this many: the first, unless `seed` or `per` is given.
        split: Run only the examples of this split, or of these.
        seed: The same seed draws the same examples, and disturbs the same tool results.
        gate: What the experiment must meet, or else `GateMissed` is raised.
        progress: Whether to show notes and a progress bar on stderr.
        summary: Whether to print the summary on stderr; as `progress` unless given.
        on_start: Called with the experiment before its first trial.
        client: Ignored, as are `upload_results` and `blocking`. They let a call that was written
            for LangSmith run.
    """
    arguments = dict(locals())
    resumed = None if experiment is None else Experiment.load(experiment)
    options = RunOptions.of(
        None if resumed is None else resumed.record.settings,
        # To LangSmith, a concurrency of 0 means one trial at a time.
        max_concurrency=1 if max_concurrency == 0 else max_concurrency,
        timeout=timeout,
        max_steps=max_steps,
        max_cost=max_cost,
        max_unpriced_calls=max_unpriced_calls,
        workers=workers,
        cluster=cluster,
        retry_trials=retry_trials or None,
        user=user,
        max_turns=max_turns,
        perturb=perturb,
        perturb_share=perturb_share,
        perturb_seed=seed if perturb else None,
        offline=offline,
        environment=environment,
        prompts=scope_for(prompt, None if resumed is None else resumed.record),
    )
    require_count("num_repetitions", num_repetitions, MOST_REPETITIONS)
    earlier = None if resumed is None else resumed.record.settings
    baseline = baseline_for(replay, offline=offline, resumed=earlier)
    with offline_if(offline, baseline):
        with options.prompts.preparing():
            loaded = as_target(target, node=node, parameters=parameters)
        if options.prompts.chosen and loaded.loaded is None:
            raise BadInput("--prompt can't reach a URL's server, which loads its own prompts.")
        given = evaluators if isinstance(evaluators, list | tuple) else [evaluators]
        is_default = not evaluators and not summary_evaluators
        if resumed is None and data is not None and (is_default or "assertions" in given):
            from gradewell.evaluators.promptfoo import with_assertions

            data, columns = as_dataset(data, columns), None
            evaluators = with_assertions(given, data)
        if options.perturb:
            require_in_process(loaded)
            arguments["evaluators"], added = split_evaluators(evaluators, options.perturb)
            evaluators = [*arguments["evaluators"], *added]
        run = Run(
            as_evaluators(evaluators), options, loaded, as_summary_evaluators(summary_evaluators)
        )
        run.judge, run.cache, run.gate = judge, cache, gate
        run.progress, run.summary, run.on_start = progress, summary, on_start
        run.baseline = baseline
        if resumed is not None:
            return await resume(resumed, run, force=force)

        run.check_gate()
        run.check_replay()
        require_environment(options.environment, run.evaluators)
        choice = {"per": per, "limit": limit, "split": split, "seed": seed}
        dataset = _checked_dataset(data, columns, choice, loaded, run)
        plan, order = gate.orders(dataset) if gate else (dataset.revisions, dataset.revisions)
        settings = options.settings() | (gate.settings() if gate else {})
        if options.perturb and not offline:
            settings[CLEAN_RUN] = (await _clean_run(arguments, dataset, run)).id
        settings |= replay_settings(run.baseline)
        settings |= {"parameters": parameters or {}, "target_code": loaded.code, FILES: {}}
        if dataset.sampling:
            settings["sample"] = str(dataset.sampling)
        async with run.opened(dataset.store):
            record = new_record(
                dataset.record,
                target=loaded.name,
                name=name,
                prefix=experiment_prefix,
                repetitions=num_repetitions,
                description=description,
                settings=settings,
                metadata=metadata,
            )
            created = Experiment(dataset.store, record)
            manifest = new_manifest(created)
            manifest.set_target(target)
            if manifest.target is not None:
                manifest.node, manifest.parameters = node, created.record.settings["parameters"]
                manifest.summary_evaluators = [
                    e for e in summary_evaluators or () if isinstance(e, str)
                ]
                manifest.options = {
                    k: redact(v) for k, v in options.code().items() if isinstance(v, str)
                }
                manifest.set_evaluators(evaluators, judge)
            _store_resumably(created, plan, manifest)
            jobs = _jobs(read_examples(dataset.store, order), num_repetitions)
            watchers = gate.early_stop(created, run.evaluators) if gate else []
            try:
                reason = await run.execute(created, jobs, len(plan) * num_repetitions, watchers)
            except BadInput as error:
                if not (created.results().status == Status.DONE).any():
                    created.delete()  # so that its name is free again
                    raise
                kept = f"{error}\nWhat was done is kept. {resume_hint(created)}"
                raise type(error)(kept) from error.__cause__
            return conclude(run, created, reason)


evaluate = blocking(aevaluate)


async def _clean_run(arguments: Fields, dataset: Dataset, run: Run) -> Experiment:
    """The same run with nothing disturbed. The two share the cost limit."""
    run.options = replace(run.options, max_cost=run.options.max_cost and run.options.max_cost / 2)
    name, prefix = arguments["name"], arguments["experiment_prefix"]
    unset = ("perturb", "perturb_share", "gate", "columns", "per", "limit", "split")
    changed: Fields = dict.fromkeys(unset) | {
        "data": dataset,
        "prompt": [Prompt(*each) for each in run.options.prompts.chosen.items()],
        "name": name and f"{name}-clean",
        "experiment_prefix": f"{prefix}-clean" if prefix else "clean",
        "max_cost": run.options.max_cost,
        "summary": False,
    }
    run.say("First a clean run, to compare with.")
    clean = await aevaluate(**arguments | changed)
    require_within_reach(clean)
    # Replay the clean run, so that the two runs are the same until the first disturbance.
    if run.baseline is None or not run.baseline.settings.get("perturb"):
        run.baseline = baseline_for(clean)
    run.say(f"Now the run with {run.options.perturb}.")
    return clean


def _checked_dataset(
    data: object, columns: Columns | None, choice: Fields, target: LoadedTarget, run: Run
) -> Dataset:
    if data is None:
        raise BadInput("Give `data`: a file, a stored dataset's name, or a list of examples.")
    with collecting_every(IN_A_RUN):
        dataset = as_dataset(data, columns)
    run.say(*dataset.notes)
    if not run.evaluators and not run.summary_evaluators:
        run.say("With no evaluator, the outputs are stored ungraded. `score` grades them later.")
    dataset = dataset.sample(**choice)
    if dataset.sampling:
        run.say(
            f"Running {len(dataset):,} of {dataset.record.size:,} examples: {dataset.sampling}."
        )
    if run.options.user is not None:
        require_scenario(dataset)
    elif run.options.max_turns is not None:
        raise BadInput("--max-turns needs --user: it limits the simulated user's turns.")
    else:
        [first] = read_examples(dataset.store, dataset.revisions[:1])
        run.say(target.check(opening_inputs(first, target)))
        if named(first.inputs, SCENARIO):
            run.say("The target gets `scenario` as an input. To have it played, add --user.")
    return dataset


def _store_resumably(experiment: Experiment, plan: Sequence[int], manifest: ResumeManifest) -> None:
    """Save the manifest first, so that every listed experiment can be resumed after a crash."""
    save_manifest(experiment, manifest)
    try:
        with reserve(experiment.store, experiment.record):
            experiment.record = create_experiment(experiment.store, experiment.record, plan)
    except Exception:
        delete_manifest(experiment)
        raise


def _jobs(examples: Iterable[Example], repetitions: int) -> Iterator[Job]:
    nothing = Measures()
    for example in examples:
        for repetition in range(repetitions):
            yield Trial("", example, repetition, Status.MISSING, None, nothing), None
