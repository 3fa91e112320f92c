"""Prints commands' results, and chooses their exit codes."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Annotated

from cyclopts import Parameter
from rich.console import Group

from gradewell.analysis.summaries.breakdown import break_down
from gradewell.analysis.summaries.summary import failing_cells, summarize
from gradewell.api.experiment import Experiment
from gradewell.cli.app import Exit
from gradewell.records.errors import BadInput
from gradewell.records.trial import Trial
from gradewell.records.values import Fields
from gradewell.reports.breakdown import draw_breakdown
from gradewell.reports.terminal import err, note, out
from gradewell.reports.terminal import print_json as print_json
from gradewell.workspace.experiments.experiment import FAILURES_SHOWN
from gradewell.workspace.insights.gates import Gate, draw_result

OnStart = Callable[[Experiment], object]
Force = Annotated[
    bool, Parameter(help="Replace the file even if it is not this command's earlier output.")
]
Yes = Annotated[bool, Parameter(name=["--yes", "-y"], help="In a terminal, delete without asking.")]


def trial_json(trial: Trial) -> Fields:
    named = {field.name: getattr(trial, field.name) for field in fields(trial)}
    return named | {"status": str(trial.status)}


def confirm_deletion(what: Callable[[], list[str]], *, yes: bool) -> None:
    """In a terminal, show what will go and ask. A script is not asked."""
    if yes or sys.stdin is None or not sys.stdin.isatty() or not (lines := what()):
        return
    note("\n  ".join(["This deletes for good:", *lines]), "")
    err().print("Delete? [y/N] ", end="")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise BadInput("Nothing was deleted.")


def report(
    experiment: Experiment,
    *,
    as_json: bool,
    failures: int = FAILURES_SHOWN,
    gate: Gate | None = None,
    by: str | None = None,
) -> Exit:
    """Print an experiment's summary and how its gate went, and return the exit code it earns."""
    results = experiment.results()
    breakdown = None if by is None else break_down(results, by)
    gated = (gate or Gate()).check(experiment, results)
    if as_json:
        failed = experiment.trials_at(results, failing_cells(results, failures))
        shown = summarize(results).as_dict() | {"failures": list(map(trial_json, failed))}
        shown |= {"by": breakdown.as_dict()} if breakdown else {}
        print_json(shown | ({"gate": gated.as_dict()} if gated.checks else {}))
    else:
        # What broke, or the weakest group, says more than the first failures.
        out().print(experiment.draw(results, 0 if gated.comparison or breakdown else failures))
        if breakdown:
            out().print(Group("", draw_breakdown(breakdown)))
        if gated.checks:
            out().print(draw_result(experiment, results, gated))
    if not gated.complete:
        return Exit.INCOMPLETE
    return Exit.DONE if gated.passed else Exit.GATE_MISSED


def report_variants(experiments: list[Experiment], *, as_json: bool) -> Exit:
    """Print how each variant compares with the first."""
    from gradewell.api.comparison import compare

    summaries = [each.summary() for each in experiments]
    comparison = compare(*experiments) if summaries[0].scores else None
    if as_json:
        shown = {"experiments": [summary.as_dict() for summary in summaries]}
        print_json(shown | {"comparison": comparison and comparison.as_dict()})
    else:
        out().print(*(Group(each.draw(failures=0), "") for each in experiments), comparison or "")
    return Exit.DONE if all(summary.complete for summary in summaries) else Exit.INCOMPLETE


def until_interrupted(work: Callable[[OnStart], Experiment]) -> tuple[Experiment, bool]:
    """Run users' code. After Ctrl-C there is still an experiment to report, if one was started."""
    started: list[Experiment] = []
    try:
        with stdout_to_stderr():
            return work(started.append), False
    except KeyboardInterrupt:
        if not started:
            raise
        return started[-1], True


@contextlib.contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Stdout is for the result alone, whatever a module, an evaluator or a subprocess prints."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
