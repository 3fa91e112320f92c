"""A comparison's sentences, for the terminal and for Markdown."""

from collections.abc import Callable, Iterator, Mapping

from gradewell.analysis.advice import STRONGER_JUDGE
from gradewell.analysis.comparisons.comparison import ComparisonResult, Contrast, ScoreChange
from gradewell.analysis.comparisons.matchup import Change
from gradewell.analysis.gates.checks import GateResult
from gradewell.analysis.statistics.intervals import ALPHA
from gradewell.records.trial import Trial
from gradewell.reports.wording import (
    between,
    counted,
    dollars,
    figure,
    percent,
    seconds,
    trial_lines,
)

HEADINGS = ("score", "before", "after", "change", "95% interval", "fixed", "broken", "verdict")
FILES_NAMED, DIFFS_SHOWN = 8, 3

ChangedTrials = Mapping[tuple[str, str, str], Trial]
"""The trial to show for a changed example, by candidate's name, key and example id."""


def title(comparison: ComparisonResult, contrast: Contrast) -> str:
    return f"{contrast.candidate} against {comparison.baseline}"


def gate_title(gate: GateResult) -> str:
    if gate.passed:
        return "Gate passed"
    is_sure = any(check.decided and not check.passed for check in gate.checks)
    return "Gate missed" if is_sure else "Gate missed, for lack of evidence"


def extent(contrast: Contrast) -> str:
    stopped = " · stopped early: the intervals are confidence sequences" * contrast.stopped_early
    return counted(contrast.pairs, "example") + " in common" + stopped


def score_rows(contrast: Contrast) -> list[list[str]]:
    """Rows under `HEADINGS`."""
    return [
        [
            key + " (lower is better)" * change.lower_is_better,
            figure(change.baseline),
            figure(change.candidate),
            figure(change.difference, signed=True),
            "about " * (change.approximate and change.low is not None)
            + between(change.low, change.high, signed=True),
            f"{change.fixed:,}",
            f"{change.broken:,}",
            change.verdict,
        ]
        for key, change in contrast.scores.items()
    ]


def conclusion(key: str, change: ScoreChange) -> str:
    """What can be concluded, and what it would take to know."""
    if change.p is None:
        return f"{key}: no example is graded on both sides."
    p = "p < 0.001" if change.p < 0.001 else f"p = {change.p:.2g}"
    if change.verdict != "undecided":
        return f"{key} is {change.verdict}, by more than chance would give ({p})."
    if change.graders_differ and change.difference:
        return f"{key} is undecided: the two sides were not graded alike."
    if change.unknown:
        trials = counted(change.unknown, "ungraded or missing trial")
        cause = " and the score has no declared range" * change.approximate
        return f"{key} is undecided: {trials} could go either way{cause}. Resume to settle that."
    if change.unsure:
        said = f"{key} is undecided, with {counted(change.unsure, 'unsure verdict')} that could go "
        return said + f"either way. Settle those on both sides: {STRONGER_JUDGE}"
    if not change.fixed and not change.broken:
        return f"{key} did not change on any example."
    if change.p < ALPHA:
        said = f"{key} is undecided: {p} is too little when this many tests are made at once."
    else:
        said = f"{key} is undecided: this could be chance ({p})."
    if change.examples_needed:
        said += f" If the change is real, about {change.examples_needed:,} examples would show it."
    return said


def costs(contrast: Contrast) -> str:
    errors = contrast.error_rate
    parts = [
        _moved("median latency", contrast.latency, seconds),
        _moved("tokens a trial", contrast.tokens, "{:,.0f}".format),
        _moved("cost a trial", contrast.cost, dollars)
        or "cost unknown" * bool(contrast.tokens.baseline or contrast.tokens.candidate),
        _moved("errors", errors, percent, relative=False)
        * bool(errors.baseline or errors.candidate),
    ]
    return " · ".join(filter(None, parts))


def files(contrast: Contrast) -> str:
    names = [f"{each['path']} ({each['change']})" for each in contrast.changed_files]
    if len(names) > FILES_NAMED:
        names[FILES_NAMED:] = [f"{len(names) - FILES_NAMED:,} more"]
    return f"The target's files: {', '.join(names)}" if names else ""


def _moved(name: str, change: Change, show: Callable[[float], str], relative: bool = True) -> str:
    before, after = change.baseline, change.candidate
    if before is None and after is None:
        return ""
    said = f"{name} " + " → ".join("unknown" if x is None else show(x) for x in (before, after))
    if relative and before and after is not None and abs(after / before - 1) >= 0.005:
        said += f" ({after / before - 1:+,.0%})"
    return said


def changed_cases(
    contrast: Contrast, trials: ChangedTrials
) -> Iterator[tuple[str, list[list[tuple[str, str]]]]]:
    """What broke and then what was fixed: a heading, and the lines of each trial at hand."""
    for verb in ("Broken", "Fixed"):
        shown: set[str] = set()
        for key, change in contrast.scores.items():
            ids = change.broken_examples if verb == "Broken" else change.fixed_examples
            found = [
                trial
                for (candidate, its_key, example_id), trial in trials.items()
                if (candidate, its_key) == (contrast.candidate, key)
                and example_id not in shown
                and example_id in ids
            ]
            shown.update(trial.example_id for trial in found)
            blocks = [
                trial_lines(trial, [trial.scores[key]] if key in trial.scores else [])
                for trial in found
            ]
            if blocks:
                size = f"{len(blocks)} of {len(ids):,}" if len(blocks) < len(ids) else len(ids)
                yield (
                    f"{verb} in {key} ({size})",
                    blocks if verb == "Broken" else [lines[:1] for lines in blocks],
                )
