"""A judge's calibration on the terminal."""

from collections.abc import Mapping

from rich.console import Group, RenderableType

from gradewell.analysis.calibration import CalibrationResult, Disagreement, JudgeReport
from gradewell.analysis.statistics.intervals import Estimate
from gradewell.records.translation import _, ngettext
from gradewell.records.trial import Trial
from gradewell.reports.layout import Cases, Heading, table
from gradewell.reports.terminal import safe
from gradewell.reports.verdicts import trial_lines
from gradewell.reports.wording import between, figure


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
    size = ngettext("%(num)s labelled trial", "%(num)s labelled trials", report.labelled)
    if 0 < report.random_labels < report.labelled:
        return _(
            "%(total)s; the figures use only the random sample of %(count)s",
            total=size,
            count=f"{report.random_labels:,}",
        )
    return size


def figure_rows(report: JudgeReport) -> list[list[str]]:
    def row(name: str, estimate: Estimate, meaning: str) -> list[str]:
        return [name, figure(estimate.mean), between(estimate.low, estimate.high), meaning]

    counts = report.confusion
    right = counts["true_passes"] + counts["false_fails"]
    wrong = counts["true_fails"] + counts["false_passes"]
    agreed = counts["true_passes"] + counts["true_fails"]
    rows = [
        row(
            _("agreement"),
            Estimate(report.agreement, report.agreement_low, report.agreement_high),
            _(
                "the judge and people agree on %(agreed)s of %(total)s",
                agreed=f"{agreed:,}",
                total=f"{right + wrong:,}",
            ),
        ),
        *(
            row(
                name,
                share,
                _(
                    "they agree on %(agreed)s of %(total)s",
                    agreed=f"{round(share.mean * size):,}",
                    total=f"{size:,}",
                ),
            )
            for name, share, size in (
                (_("when sure"), report.sure_agreement, right + wrong - report.unsure),
                (_("when unsure"), report.unsure_agreement, report.unsure),
            )
            if report.unsure and share.mean is not None
        ),
        row(
            _("kappa"),
            Estimate(report.kappa, report.kappa_low, report.kappa_high),
            _("0 is chance, 1 is perfect"),
        ),
        row(
            _("false passes"),
            report.false_pass_rate,
            _(
                "it passed %(count)s of the %(total)s that people failed",
                count=f"{counts['false_passes']:,}",
                total=f"{wrong:,}",
            ),
        ),
        row(
            _("false fails"),
            report.false_fail_rate,
            _(
                "it failed %(count)s of the %(total)s that people passed",
                count=f"{counts['false_fails']:,}",
                total=f"{right:,}",
            ),
        ),
        [_("judge's score"), figure(report.uncorrected), "", _("over all graded trials")],
    ]
    if report.corrected.mean is not None:
        rows.append(row(_("labels alone"), report.labels_alone, _("over the labelled trials")))
        rows.append(
            row(
                _("corrected score"),
                report.corrected,
                _("the estimate if people had graded every trial"),
            )
        )
    return rows


def _trials(number: int) -> str:
    return ngettext("%(num)s trial", "%(num)s trials", number)


def _labels(number: int) -> str:
    return ngettext("%(num)s label", "%(num)s labels", number)


def caveats(report: JudgeReport) -> list[str]:
    notes = []
    if report.disputed:
        notes.append(_("Reviewers disagree on %(trials)s.", trials=_trials(report.disputed)))
    if report.settled:
        notes.append(
            _(
                "Settled disagreements: %(settled)s. The settled label counts.",
                settled=f"{report.settled:,}",
            )
        )
    if report.outdated:
        notes.append(
            _(
                "Not counted: the labels of %(trials)s, which were given against another "
                "reference.",
                trials=_trials(report.outdated),
            )
        )
    if report.outdated_in_sample:
        notes.append(
            _(
                "The random sample lacks %(labels)s for that reason, so the intervals allow "
                "for both verdicts. Label them again to narrow these.",
                labels=_labels(report.outdated_in_sample),
            )
        )
    if report.tied:
        notes.append(
            _(
                "Ties: %(tied)s. They count as judge errors, and as half a pass in the "
                "corrected score. Settle them on the Review page, or ask one more reviewer.",
                tied=f"{report.tied:,}",
            )
        )
    if report.not_blind:
        notes.append(
            _(
                "Not blind: %(labels)s given or changed after the reviewer saw the judge's "
                "verdict. A changed label counts with its first value.",
                labels=_labels(report.not_blind),
            )
        )
    return notes


def _advice(report: JudgeReport) -> str:
    if report.corrected.mean is not None:
        return ""
    return (
        " So the score is not corrected, and these figures describe only the labelled trials. To "
        "get a random sample, use --sheet FILE.xlsx."
    )
