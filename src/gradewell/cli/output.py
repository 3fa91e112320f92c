"""Printing of command results, and their exit codes."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, fields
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
from gradewell.workspace.insights.divergences import divergence_rows
from gradewell.workspace.insights.gates import Gate
from gradewell.workspace.insights.perturbation import perturbation_of
from gradewell.workspace.insights.reporting import gate_report
from gradewell.workspace.prompts.observed import prompts_as_dict, seen_prompts
from gradewell.workspace.runs.corrections import corrections_of

OnStart = Callable[[Experiment], object]
Force = Annotated[bool, Parameter(help="Overwrite the file even if this command did not write it.")]
Yes = Annotated[
    bool, Parameter(name=["--yes", "-y"], help="Delete without asking for confirmation.")
]


def trial_json(trial: Trial) -> Fields:
    named = {field.name: getattr(trial, field.name) for field in fields(trial)}
    return named | {"status": str(trial.status)}


def confirm_deletion(what: Callable[[], list[str]], *, yes: bool) -> None:
    """List what will be deleted and ask for confirmation. Only asks in a terminal."""
    if yes or sys.stdin is None or not sys.stdin.isatty() or not (lines := what()):
        return
    note("\n  ".join(["This permanently deletes:", *lines]), "")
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
    """Print an experiment's summary and gate result, and return the exit code."""
    results = experiment.results()
    breakdown = None if by is None else break_down(results, by)
    gated = (gate or Gate()).check(experiment, results)
    if as_json:
        failed = experiment.trials_at(results, failing_cells(results, failures))
        shown = summarize(results).as_dict() | {"failures": list(map(trial_json, failed))}
        shown |= {"changes": divergence_rows(experiment, results)} if shown["replay"] else {}
        shown["corrected_references"] = len(corrections_of(experiment.store, results))
        shown["outdated_labels"] = len(results.outdated_labels)
        shown |= {"by": breakdown.as_dict()} if breakdown else {}
        shown["prompts"] = prompts_as_dict(experiment, seen_prompts(experiment, results))
        if perturbed := perturbation_of(experiment, results):
            shown["perturbation"] = asdict(perturbed)
        print_json(shown | ({"gate": gated.as_dict()} if gated.checks else {}))
    else:
        # A comparison or a breakdown is more useful than the first failures, and replaces them.
        out().print(experiment.draw(results, 0 if gated.comparison or breakdown else failures))
        if breakdown:
            out().print(Group("", draw_breakdown(breakdown)))
        if gated.checks:
            out().print(*gate_report(experiment, results, gated))
    if not gated.complete:
        return Exit.INCOMPLETE
    return Exit.DONE if gated.passed else Exit.GATE_MISSED


def _report_variants(experiments: list[Experiment], *, as_json: bool) -> Exit:
    """Print how each variant compares with the first, and then all of them in one table."""
    from gradewell.api.comparison import compare

    summaries = [each.summary() for each in experiments]
    comparison, is_graded = compare(*experiments), bool(summaries[0].scores)
    if as_json:
        shown = {"experiments": [summary.as_dict() for summary in summaries]}
        shown |= comparison.variants.as_dict()
        print_json(shown | {"comparison": comparison.as_dict() if is_graded else None})
    else:
        ending = comparison if is_graded else comparison.draw_variants()
        out().print(*(Group(each.draw(failures=0), "") for each in experiments), ending)
    return Exit.DONE if all(summary.complete for summary in summaries) else Exit.INCOMPLETE


def run_and_report(
    runs: Sequence[Callable[[OnStart], Experiment]], gate: Gate, *, as_json: bool
) -> Exit:
    """Do each run in turn, and print the results. After Ctrl-C, print what has finished."""
    experiments: list[Experiment] = []
    started: list[Experiment] = []
    try:
        with stdout_to_stderr():
            for run in runs:
                experiments.append(run(started.append))
                started.clear()
    except KeyboardInterrupt:
        if not started:
            raise
    if len(shown := experiments + started[-1:]) == 1:
        code = report(shown[0], as_json=as_json, gate=gate)
    else:
        code = _report_variants(shown, as_json=as_json)
    return Exit.INCOMPLETE if started else code


@contextlib.contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Redirect stdout to stderr, so that users' code and subprocesses can't print into the
    result."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
