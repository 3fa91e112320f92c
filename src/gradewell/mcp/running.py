"""The tools that load the project's code: `run` and `compare`. Only a worker calls them."""

import re
from collections.abc import Callable

from rich.console import RenderableType

from gradewell.api.comparison import compare as compare_experiments
from gradewell.api.evaluate import evaluate, refuse_unused
from gradewell.api.experiment import Experiment
from gradewell.engine.targets.endpoint import is_url
from gradewell.evaluators.expression import built_in_from
from gradewell.files.rows import Columns
from gradewell.mcp import tools
from gradewell.mcp.reading import show_experiment
from gradewell.mcp.replies import Reply
from gradewell.mcp.trials import case_lines, readable_id
from gradewell.models.llm.specs import names_python
from gradewell.records.errors import BadInput, GradewellError, describe
from gradewell.reports.comparison import draw_comparison
from gradewell.reports.layout import Cases, Diff
from gradewell.reports.plain import as_plain
from gradewell.reports.wording import first_few
from gradewell.workspace.insights.comparing import changed_trials
from gradewell.workspace.runs.replay import Baseline, open_baseline

_MODEL = re.compile(r"embedded|local|(?!local:)\w+:(?!.*(\.\.|//))\w[\w.:/@-]*", re.IGNORECASE)
_FAILURES_SHOWN, _IDS_SHOWN, _RUNS_SEARCHED = 3, 12, 200


def run(
    asked: tools.Run, budget: Callable[[], float | None], on_start: Callable[[Experiment], object]
) -> Reply:
    """`budget` gives the US dollars that are left, or None if there is no limit."""
    _check(asked)
    refuse_unused(asked.parameters or {}, asked.target, asked.prompt)
    baseline = Experiment.load(asked.baseline) if asked.baseline else None  # before `latest` moves
    experiment = evaluate(
        asked.target,
        asked.data,
        asked.evaluators,
        num_repetitions=asked.repetitions,
        name=asked.name,
        judge=asked.judge,
        user=asked.user,
        environment=asked.environment,
        prompt=asked.prompt,
        parameters=asked.parameters,
        columns=Columns(tuple(asked.input), tuple(asked.reference)),
        limit=asked.limit,
        seed=asked.seed,
        split=asked.split,
        replay=None if asked.fresh else _replayed(baseline, asked.target),
        max_cost=budget(),
        summary=False,
        on_start=on_start,
    )
    failures = 0 if baseline else _FAILURES_SHOWN
    summary = show_experiment(experiment, tools.Show(limit=failures))
    if baseline is None:
        return summary
    try:
        outline, *details = _compared(baseline, experiment, _FAILURES_SHOWN, budget())
    except GradewellError as error:
        return Reply(f"It can't be compared. {describe(error)}\n\n{summary.data}", is_error=True)
    text = "\n\n".join(filter(None, [outline, *details, summary.data]))
    return Reply(text, "read(id, name) gives an example's trial in either run.")


def compare(asked: tools.Compare, budget: float | None) -> Reply:
    sides = Experiment.load(asked.baseline), Experiment.load(asked.candidate)
    text = "\n\n".join(filter(None, _compared(*sides, asked.cases, budget)))
    return Reply(text, "read(id, name) gives an example's trial in either run.")


def _compared(
    baseline: Experiment, candidate: Experiment, cases: int, budget: float | None
) -> tuple[str, str, str]:
    """The verdicts, the examples that changed, and last the diffs, which the caller often wrote."""
    comparison = compare_experiments(baseline, candidate, max_cost=budget)
    [contrast] = comparison.candidates
    parts: list[RenderableType] = []
    broken: set[str] = set()
    for key, change in contrast.scores.items():
        broken.update(change.broken_examples)
        for verb, ids in (("Broken", change.broken_examples), ("Fixed", change.fixed_examples)):
            shown = first_few([*map(readable_id, ids)], max(cases, _IDS_SHOWN))
            parts += [f"{verb} in {key}: {', '.join(shown)}"] * bool(ids)
    trials = {x.example_id: x for x in changed_trials(comparison, comparison.sides, cases).values()}
    if lines := [case_lines(each) for example, each in trials.items() if example in broken]:
        parts.append(Cases("Broken", lines))
    report = draw_comparison(comparison, {}).renderables
    parts += ["", comparison.draw_variants()] if comparison.has_variants else []
    diffs = [place for place, each in enumerate(report) if isinstance(each, Diff)]
    # The diffs start at the blank line before their heading.
    cut = max(n for n in range(diffs[0]) if report[n] == "") if diffs else len(report)
    return as_plain(*report[:cut]), as_plain(*parts), as_plain(*report[cut:])


def _replayed(baseline: Experiment | None, target: str) -> Baseline | None:
    """The baseline, or else the target's last run, if it recorded model calls."""
    earlier = (x for x in Experiment.all(limit=_RUNS_SEARCHED) if x.record.target == target)
    source = baseline or next(earlier, None)
    return found if source and (found := open_baseline(source)).has_calls else None


def _check(asked: tools.Run) -> None:
    """Refuse what would let the caller choose where data and keys are sent.

    Files and modules are checked as they are loaded: see `files/boundary.py`.
    """
    if is_url(asked.target):
        raise BadInput("A URL is outside the project. Call it from a function in the project.")
    built_in = (built_in_from(each) for each in asked.evaluators)
    for model in (asked.judge, asked.user, *(each.judge for each in built_in if each)):
        for stage in model if isinstance(model, list | tuple) else [model]:
            if stage is not None and not all(map(_is_plain_name, str(stage).split(","))):
                raise BadInput(
                    "Name a judge or a user as `embedded`, `local`, PROVIDER:MODEL or "
                    "file.py:name. Options, addresses and headers are for the user to set, as "
                    "GRADEWELL_JUDGE."
                )


def _is_plain_name(spec: str) -> bool:
    return bool(_MODEL.fullmatch(spec.strip())) or ("?" not in spec and names_python(spec.strip()))
