"""`gradewell improve`"""

from typing import Annotated

from cyclopts import Parameter

from gradewell.cli import options
from gradewell.cli.app import Exit
from gradewell.cli.output import print_json, stdout_to_stderr
from gradewell.improve import search
from gradewell.records.errors import BadInput
from gradewell.reports.terminal import out
from gradewell.workspace.runs.variants import variants_of


def improve(
    data: options.Data,
    target: options.TargetName,
    /,
    *,
    evaluators: options.Evaluators = None,
    prompt: str | None = None,
    parameter: str | None = None,
    max_calls: int | None = None,
    max_cost: float | None = None,
    model: str | None = None,
    judge: options.Judge = None,
    key: str | None = None,
    no_worked_examples: bool = False,
    apply: bool = False,
    restart: bool = False,
    limit: int | None = None,
    seed: int = 0,
    assignments: Annotated[list[str] | None, Parameter(name="--set")] = None,
    node: options.Node = None,
    headers: options.Headers = None,
    max_concurrency: int | None = None,
    timeout: float | None = None,
    max_steps: options.MaxSteps = None,
    environment: str | None = None,
    user: str | None = None,
    replay: options.Replay = None,
    columns: options.ColumnOptions = options.NO_COLUMNS,
    as_json: options.AsJson = False,
) -> Exit:
    """Search for a better prompt, and test it on examples that the search never saw.

    Run the same command again to continue a stopped search.

    Args:
        prompt: The file that holds the prompt, or `NAME@VERSION` of a stored one.
        parameter: The target's parameter that takes the prompt, if it does not read the file.
        max_calls: The budget in calls: trials plus requests for a new prompt.
        max_cost: The budget in US dollars, for the target, the judge and --model together.
        model: The LLM that rewrites the prompt, after the additions that need none: `local`,
            `PROVIDER:MODEL` or `none`. Default: the judge, if it is an LLM.
        key: The score to improve. Default: the mean of all.
        no_worked_examples: Never quote your examples in a draft, as when they are private.
        apply: Write a prompt that proved better to the file, or save it as the next version.
        restart: Start again, with the full budget.
        limit: Use at most this many examples, sampled at random.
        seed: The random seed for the data split and the search order.
        assignments: `NAME=VALUE` sets another parameter of the target.
        max_concurrency: The maximum number of trials that run at once. Default: 4.
        timeout: The time limit of one trial, in seconds. Default: 600.
        environment: `file.py:name` of each trial's environment, as for `run`.
        user: A simulated user, as for `run`.
    """
    called = options.with_headers(target, headers)
    parameters, *others = variants_of(assignments or ())
    if others:
        raise BadInput("A search is for one variant of the target. Give each --set one value.")
    with stdout_to_stderr():
        found = search.improve_prompt(
            called,
            data,
            evaluators,
            prompt=prompt,
            parameter=parameter,
            max_calls=max_calls,
            max_cost=max_cost,
            model=model,
            judge=judge,
            key=key,
            worked_examples=not no_worked_examples,
            apply=apply,
            restart=restart,
            parameters=parameters,
            node=node,
            columns=columns.columns(),
            limit=limit,
            seed=seed,
            max_concurrency=max_concurrency,
            timeout=timeout,
            max_steps=max_steps,
            environment=environment,
            user=user,
            replay=replay,
        )
    if as_json:
        print_json(found.as_dict())
    else:
        out().print(found.draw())
    return Exit.DONE if found.complete else Exit.INCOMPLETE
