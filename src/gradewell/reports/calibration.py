"""A judge's calibration on the terminal."""

from collections.abc import Mapping

from rich.console import Group, RenderableType

from gradewell.analysis.calibration import CalibrationResult, Disagreement, JudgeReport
from gradewell.analysis.statistics.intervals import Estimate
from gradewell.records.trial import Trial
from gradewell.reports.layout import Cases, Heading, table
from gradewell.reports.terminal import safe
from gradewell.reports.verdicts import trial_lines
from gradewell.reports.wording import between, counted, figure


def draw_calibration(
    calibration: CalibrationResult, trials: Mapping[Disagreement, Trial], most: int
) -> RenderableType:
    """The whole report. `trials` has the first `most` disagreements of each kind."""
    parts: list[RenderableType] = []
    for key, report in calibration.scores.items():
        judged_by = f", judged by {report.judge}" if report.judge else ""
        parts += [""] * bool(parts)
        parts += [
            Heading(f"{key} in {calibration.name}{judged_by}"),
            safe(extent(report), style="dim"),
            "",
            table(("", "", "95% interval", ""), figure_rows(report)),
            "",
            safe(" ".join([report.sample + _advice(report), *caveats(report)])),
        ]
        for heading, found in (
            ("False passes: the judge said right, people said wrong", report.false_passes),
            ("False fails: the judge said wrong, people said right", report.false_fails),
        ):
            if shown := [trials[case] for case in found[:most]]:
                lines = [trial_lines(trial, [trial.scores[key]]) for trial in shown]
                parts.append(Cases(f"{heading} ({len(shown)} of {len(found):,})", lines))
    return Group(*parts)


def extent(report: JudgeReport) -> str:
    extent = counted(report.labelled, "labelled trial")
    if 0 < report.random_labels < report.labelled:
        extent += f"; the figures use only the random sample of {report.random_labels:,}"
    return extent


def figure_rows(report: JudgeReport) -> list[list[str]]:
    def row(name: str, estimate: Estimate, meaning: str) -> list[str]:
        return [name, figure(estimate.mean), between(estimate.low, estimate.high), meaning]

    counts = report.confusion
    right = counts["true_passes"] + counts["false_fails"]
    wrong = counts["true_fails"] + counts["false_passes"]
    agreed = counts["true_passes"] + counts["true_fails"]
    rows = [
        row(
            "agreement",
            Estimate(report.agreement, report.agreement_low, report.agreement_high),
            f"the judge and people agree on {agreed:,} of {right + wrong:,}",
        ),
        *(
            row(f"when {name}", share, f"they agree on {round(share.mean * size):,} of {size:,}")
            for name, share, size in (
                ("sure", report.sure_agreement, right + wrong - report.unsure),
                ("unsure", report.unsure_agreement, report.unsure),
            )
            if report.unsure and share.mean is not None
        ),
        row(
            "kappa",
            Estimate(report.kappa, report.kappa_low, report.kappa_high),
            "0 is chance, 1 is perfect",
        ),
        row(
            "false passes",
            report.false_pass_rate,
            f"it passed {counts['false_passes']:,} of the {wrong:,} that people failed",
        ),
        row(
            "false fails",
            report.false_fail_rate,
            f"it failed {counts['false_fails']:,} of the {right:,} that people passed",
        ),
        ["judge's score", figure(report.uncorrected), "", "over all graded trials"],
    ]
    if report.corrected.mean is not None:
        rows.append(row("labels alone", report.labels_alone, "over the labelled trials"))
        rows.append(
            row(
                "corrected score", report.corrected, "the estimate if people had graded every trial"
            )
        )
    return rows


def caveats(report: JudgeReport) -> list[str]:
    notes = []
    if report.disputed:
        notes.append(f"Reviewers disagree on {counted(report.disputed, 'trial')}.")
    if report.settled:
        notes.append(f"Settled disagreements: {report.settled:,}. The settled label counts.")
    if report.outdated:
        notes.append(
            f"Not counted: the labels of {counted(report.outdated, 'trial')}, which were given "
            "against another reference."
        )
    if report.outdated_in_sample:
        notes.append(
            f"The random sample lacks {counted(report.outdated_in_sample, 'label')} for that "
            "reason, so the intervals allow for both verdicts. Label them again to narrow these."
        )
    if report.tied:
        notes.append(
            f"Ties: {report.tied:,}. They count as judge errors, and as half a pass in the "
            "corrected score. Settle them on the Review page, or ask one more reviewer."
        )
    if report.not_blind:
        notes.append(
            f"Not blind: {counted(report.not_blind, 'label')} given or changed after the reviewer "
            "saw the judge's verdict. A changed label counts with its first value."
        )
    return notes


def _advice(report: JudgeReport) -> str:
    if report.corrected.mean is not None:
        return ""
    return (
        " So the score is not corrected, and these figures describe only the labelled trials. To "
        "get a random sample, use --sheet FILE.xlsx."
    )
