"""`gradewell run`"""

from dataclasses import asdict, replace
from functools import partial
from typing import Annotated

from cyclopts import Parameter

from gradewell.api.evaluate import evaluate, refuse_unused
from gradewell.api.experiment import Experiment
from gradewell.cli import options
from gradewell.cli.app import Exit
from gradewell.cli.output import OnStart, run_and_report
from gradewell.records.errors import BadInput
from gradewell.records.perturbation import Perturb
from gradewell.records.values import Fields
from gradewell.workspace.prompts.prompt import Prompt
from gradewell.workspace.runs.replay import baseline_for, offline_if
from gradewell.workspace.runs.variants import label_of, variants_of


def run(
    data: options.Data,
    target: options.TargetName,
    /,
    *,
    evaluators: options.Evaluators = None,
    summary_evaluators: Annotated[list[str] | None, Parameter(name="--summary-evaluator")] = None,
    name: str | None = None,
    judge: options.Judge = None,
    repetitions: int = 1,
    assignments: Annotated[list[str] | None, Parameter(name="--set")] = None,
    node: options.Node = None,
    user: str | None = None,
    max_turns: int | None = None,
    perturb: Perturb | None = None,
    perturb_share: float | None = None,
    environment: str | None = None,
    prompt: list[str] | None = None,
    max_steps: options.MaxSteps = None,
    retry_trials: options.RetryTrials = False,
    replay: options.Replay = None,
    offline: options.Offline = False,
    headers: options.Headers = None,
    limits: options.LimitOptions = options.NO_LIMITS,
    columns: options.ColumnOptions = options.NO_COLUMNS,
    sample: options.SampleOptions = options.NO_SAMPLE,
    stop_early: Annotated[bool, Parameter(group=options.GATES)] = False,
    gates: options.GateOptions = options.NO_GATES,
    spread: options.WorkerOptions = options.NO_WORKERS,
    as_json: options.AsJson = False,
) -> Exit:
    """Run a target on a dataset, and grade it.

    Args:
        summary_evaluators: `file.py:name` of a function that scores the whole experiment.
        name: The experiment's name.
        repetitions: How many times to run each example.
        assignments: `NAME=A,B,C` sets a parameter of the target. Each value makes one
            experiment, which is compared with the first.
        user: A simulated user, who plays each example's `scenario`: `PROVIDER:MODEL`, or
            `file.py:name` of a function `(scenario, messages)`.
        max_turns: End a conversation with the simulated user after this many turns. Default: 20.
        perturb: Make a clean run, and then one in which tool results are disturbed on their way
            to the model.
        perturb_share: The share of tool results that `tool-errors` disturbs. Default: 0.5.
        environment: `file.py:name` of a function, class or context manager that makes a fresh
            world for each trial.
        prompt: `NAME@VERSION` of a stored prompt. The target gets that version, whichever it asks
            for. Can be repeated for other prompts.
        stop_early: Stop as soon as the comparison with --against is decided.
    """
    called = options.with_headers(target, headers)
    gate = gates.gate(stop_early=stop_early)
    baseline = baseline_for(replay, offline=offline)  # once, since `latest` moves
    prompts = [Prompt.load(each) for each in prompt or ()]  # and so does a label
    variants = variants_of(assignments or ())
    if len(variants) > 1 and (gates != options.NO_GATES or stop_early):
        raise BadInput(
            "A gate checks one experiment. Give --set one value, or check each with `show`."
        )
    each_run = replace(limits, max_cost=limits.max_cost and limits.max_cost / len(variants))

    def work(variant: Fields, on_start: OnStart) -> Experiment:
        refuse_unused(variant, called, prompts, node)
        label = label_of(variant, variants)
        return evaluate(
            called,
            data,
            evaluators,
            summary_evaluators,
            num_repetitions=repetitions,
            user=user,
            max_turns=max_turns,
            perturb=perturb,
            perturb_share=perturb_share,
            environment=environment,
            prompt=prompts,
            experiment_prefix=label,
            name=f"{name}-{label}" if name and label else name,
            parameters=variant,
            judge=judge,
            max_steps=max_steps,
            retry_trials=retry_trials,
            node=node,
            columns=columns.columns(),
            gate=gate,
            replay=baseline,
            offline=offline,
            summary=False,
            on_start=on_start,
            **each_run.keywords(),
            **asdict(spread),
            **asdict(sample),
        )

    with offline_if(offline, baseline):
        return run_and_report([partial(work, each) for each in variants], gate, as_json=as_json)
