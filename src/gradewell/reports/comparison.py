"""The report of a comparison. The HTML templates use its parts too."""

from collections.abc import Callable, Iterator, Mapping

from rich.console import Group, RenderableType
from rich.text import Text

from gradewell.analysis.advice import STRONGER_JUDGE
from gradewell.analysis.comparisons.comparison import (
    Change,
    ComparisonResult,
    Contrast,
    ScoreChange,
)
from gradewell.analysis.statistics.intervals import ALPHA
from gradewell.records.translation import N_, _, localized, ngettext
from gradewell.records.trial import Trial
from gradewell.reports.layout import WARNING, Cases, Diff, Heading, table
from gradewell.reports.prompts import draw_changes
from gradewell.reports.terminal import safe
from gradewell.reports.verdicts import trial_lines
from gradewell.reports.wording import between, dollars, figure, first_few, percent, seconds

HEADINGS = ("score", "before", "after", "change", "95% interval", "fixed", "broken", "verdict")
FILES_NAMED, _DIFFS_SHOWN = 8, 3
_CHANGES = {"added": N_("added"), "removed": N_("removed"), "changed": N_("changed")}
_VERDICT_STYLES = {"better": "bold green", "worse": "bold red", "undecided": "yellow"}

ChangedTrials = Mapping[tuple[str, str, str], Trial]
"""The trial to show for a changed example, by candidate's name, key and example id."""


def draw_comparison(comparison: ComparisonResult, trials: ChangedTrials) -> Group:
    parts: list[RenderableType] = []
    for contrast in comparison.candidates:
        parts += ["", Heading(title(comparison, contrast)), safe(extent(contrast), style="dim")]
        if rows := score_rows(contrast):
            styled: list[list[str | Text]] = [
                [*cells, Text(verdict, _VERDICT_STYLES[verdict])] for *cells, verdict in rows
            ]
            parts += ["", table(HEADINGS, styled)]
        parts += ["", *(safe(conclusion(key, change)) for key, change in contrast.scores.items())]
        parts += [safe(note, style=WARNING) for note in contrast.notes]
        if changes := costs(contrast):
            parts.append(safe(changes, style="dim"))
        parts += draw_changes(contrast)
        if names := files(contrast):
            parts += ["", safe(names, style="bold")]
        for file in [each for each in contrast.changed_files if each["diff"]][:_DIFFS_SHOWN]:
            parts.append(Diff(f"{file['path']}\n{file['diff']}", longest_line=200))
        parts += _changed_cases(contrast, trials)
    return Group(*parts[1:])


def title(comparison: ComparisonResult, contrast: Contrast) -> str:
    return f"{contrast.candidate} against {comparison.baseline}"


def extent(contrast: Contrast) -> str:
    parts = [ngettext("%(num)s example in common", "%(num)s examples in common", contrast.pairs)]
    if contrast.stopped_early:
        parts.append(_("stopped early: the intervals are confidence sequences"))
    return " · ".join(parts)


def score_rows(contrast: Contrast) -> list[list[str]]:
    """The rows of the table of scores, under `HEADINGS`."""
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
    """One key's verdict as a sentence. If it is undecided, the sentence says what is needed."""
    if change.p is None:
        return _("%(key)s: no example is graded on both sides.", key=key)
    p = "p < 0.001" if change.p < 0.001 else f"p = {change.p:.2g}"
    if change.verdict == "better":
        return _(
            "%(key)s is better. The change is statistically significant (%(p)s).", key=key, p=p
        )
    if change.verdict == "worse":
        return _("%(key)s is worse. The change is statistically significant (%(p)s).", key=key, p=p)
    if change.graders_differ and change.difference:
        return _("%(key)s is undecided: the two runs used different graders.", key=key)
    if change.unknown:
        trials = ngettext(
            "%(num)s ungraded or missing trial",
            "%(num)s ungraded or missing trials",
            change.unknown,
        )
        if change.approximate:
            return _(
                "%(key)s is undecided: %(trials)s could change the result, and the score has "
                "no declared range. Resume the run.",
                key=key,
                trials=trials,
            )
        return _(
            "%(key)s is undecided: %(trials)s could change the result. Resume the run.",
            key=key,
            trials=trials,
        )
    if change.unsure:
        verdicts = ngettext("%(num)s unsure verdict", "%(num)s unsure verdicts", change.unsure)
        return _(
            "%(key)s is undecided: %(verdicts)s in the two runs could change the result. "
            "%(advice)s",
            key=key,
            verdicts=verdicts,
            advice=STRONGER_JUDGE,
        )
    if not change.fixed and not change.broken:
        return _("%(key)s did not change on any example.", key=key)
    if change.p < ALPHA:
        text = _(
            "%(key)s is undecided: %(p)s is not significant after correcting for multiple tests.",
            key=key,
            p=p,
        )
    else:
        text = _(
            "%(key)s is undecided: the change is not statistically significant (%(p)s).",
            key=key,
            p=p,
        )
    if change.examples_needed:
        text += " " + _(
            "If it is real, about %(count)s examples would show it.",
            count=f"{change.examples_needed:,}",
        )
    return text


def costs(contrast: Contrast) -> str:
    errors = contrast.error_rate
    parts = [
        _before_and_after("median latency", contrast.latency, seconds),
        _before_and_after("tokens per trial", contrast.tokens, "{:,.0f}".format),
        _before_and_after("cost per trial", contrast.cost, dollars)
        or "cost unknown" * bool(contrast.tokens.baseline or contrast.tokens.candidate),
        _before_and_after("errors", errors, percent, relative=False)
        * bool(errors.baseline or errors.candidate),
    ]
    return " · ".join(filter(None, parts))


def files(contrast: Contrast) -> str:
    names = [
        f"{each['path']} ({localized(_CHANGES.get(each['change'], each['change']))})"
        for each in contrast.changed_files
    ]
    return (
        _("The target's files: %(names)s", names=", ".join(first_few(names, FILES_NAMED)))
        if names
        else ""
    )


def _before_and_after(
    name: str, change: Change, show: Callable[[float], str], relative: bool = True
) -> str:
    before, after = change.baseline, change.candidate
    if before is None and after is None:
        return ""
    text = f"{name} " + " → ".join("unknown" if x is None else show(x) for x in (before, after))
    if relative and before and after is not None and abs(after / before - 1) >= 0.005:
        text += f" ({after / before - 1:+,.0%})"
    return text


def _changed_cases(contrast: Contrast, trials: ChangedTrials) -> Iterator[Cases]:
    """The broken examples in full, and then the first line of each fixed one."""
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
                lines = blocks if verb == "Broken" else [each[:1] for each in blocks]
                yield Cases(f"{verb} in {key} ({size})", lines)
