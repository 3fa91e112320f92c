"""The report of a diagnosis. The HTML templates use its sentences too."""

from collections.abc import Callable, Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from gradewell.analysis.diagnosis.findings import FEW_PASSES, DiagnosisResult, Suggestion
from gradewell.records.errors import listed
from gradewell.records.translation import N_, _, ngettext
from gradewell.records.trial import Trial
from gradewell.reports.layout import WARNING, Heading, indented
from gradewell.reports.terminal import safe
from gradewell.reports.wording import counted, gist, short_id

TrialReader = Callable[[list[str]], list[Trial]]
"""Reads the trials to show, given the ids of a finding's trials."""

NOT_A_CAUSE = N_("These are correlations. To confirm a cause, change it and compare.")
_LINE_CELLS = 100


def extent(diagnosis: DiagnosisResult) -> str:
    parts = [
        ngettext(
            "%(some)s of %(num)s trial %(rule)s",
            "%(some)s of %(num)s trials %(rule)s",
            diagnosis.failures + diagnosis.passes,
            some=f"{diagnosis.failures:,}",
            rule=diagnosis.rule,
        )
    ]
    if diagnosis.unsure:
        parts.append(
            ngettext("%(num)s verdict unsure", "%(num)s verdicts unsure", diagnosis.unsure)
        )
    if diagnosis.sampled:
        read = diagnosis.failures_read + diagnosis.passes_read
        parts.append(
            _(
                "sampled %(read)s trials, including %(failures_read)s failures",
                read=f"{read:,}",
                failures_read=f"{diagnosis.failures_read:,}",
            )
        )
    return " · ".join(parts)


def nothing_found(diagnosis: DiagnosisResult) -> str:
    if not diagnosis.failures:
        return _("Nothing failed.") if diagnosis.passes else _("No trial is graded yet.")
    if diagnosis.passes < FEW_PASSES:
        return _("Too few trials passed to compare the failures with.")
    if diagnosis.failures < FEW_PASSES:
        return _("Too few trials failed to show a pattern.")
    return _("No pattern is significantly more common in failures than in passes.")


def one_line(diagnosis: DiagnosisResult, command: str) -> str | None:
    """The top finding, for a run's summary. `command` shows the rest."""
    findings = diagnosis.findings or (
        diagnosis.observations if diagnosis.passes < FEW_PASSES else []
    )
    if not findings:
        return None
    about = f"In {diagnosis.key}, " * bool(diagnosis.other_keys)
    return f"{about}{findings[0].summary}.\nMore: {command}"


def draw_diagnosis(diagnosis: DiagnosisResult, cases: TrialReader) -> RenderableType:
    parts: list[RenderableType] = [Heading(diagnosis.name), safe(extent(diagnosis), style="dim")]
    for number, finding in enumerate(diagnosis.findings, 1):
        parts += ["", Heading(f"{number}. {finding.summary}", 2)]
        parts += [indented(safe(f"Related: {each}")) for each in finding.also]
        parts += _examples(cases(finding.trial_ids), len(finding.example_ids))
    if not diagnosis.findings:
        parts += ["", safe(nothing_found(diagnosis))]
    if diagnosis.observations:
        parts += ["", Heading("Other observations (no significance test)", 2)]
    for each in diagnosis.observations:
        parts += [safe(each.summary), *(indented(safe(f"Related: {x}")) for x in each.also)]
        parts += _examples(cases(each.trial_ids), len(each.example_ids))
    if diagnosis.suggestion:
        parts += _suggestion(diagnosis.suggestion, cases)
    if closing := [*(safe(each, style=WARNING) for each in diagnosis.notes), *_hints(diagnosis)]:
        parts += ["", *closing]
    return Group(*parts)


def _suggestion(suggestion: Suggestion, cases: TrialReader) -> Iterator[RenderableType]:
    read = counted(suggestion.failures_read, "failure")
    yield ""
    yield Heading(f"Suggestion from {suggestion.judge}, based on {read} (not tested)", 2)
    for group in suggestion.groups:
        yield safe(f"{len(group.trial_ids)} × {group.reason}")
        yield from _examples(cases(group.trial_ids), len(group.trial_ids))
    yield Text("Change: ", "bold") + safe(suggestion.change)
    fixes = ", ".join(map(short_id, suggestion.example_ids))
    yield indented(safe(f"Meant to fix: {fixes}", style="dim"))


def _examples(trials: list[Trial], whole: int) -> Iterator[RenderableType]:
    for trial in trials:
        line = safe(f"{short_id(trial.example_id)}  ", style="dim")
        yield indented(line + safe(gist(trial.inputs), _LINE_CELLS))
    if trials and whole > len(trials):
        yield indented(Text(f"and {counted(whole - len(trials), 'more example')}", "dim"))


def _hints(diagnosis: DiagnosisResult) -> Iterator[Text]:
    if diagnosis.findings:
        yield Text(NOT_A_CAUSE, "dim")
    if diagnosis.other_keys:
        yield safe(
            f"Also failing: {listed(diagnosis.other_keys)}. Choose one with --key.", style="dim"
        )
