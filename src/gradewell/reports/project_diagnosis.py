"""The report of a project's diagnosis. The pages use its sentences too."""

from collections.abc import Iterator
from uuid import UUID

from rich.console import Group, RenderableType
from rich.text import Text

from gradewell.analysis.diagnosis.changes import FigureChange, PeriodChange, Shift
from gradewell.analysis.diagnosis.findings import FEW_PASSES, DiagnosisResult
from gradewell.analysis.diagnosis.projects import ProjectDiagnosisResult
from gradewell.records.errors import listed
from gradewell.records.translation import _, ngettext
from gradewell.reports.diagnosis import NOT_A_CAUSE, TrialReader
from gradewell.reports.layout import WARNING, Heading, indented, table
from gradewell.reports.terminal import safe
from gradewell.reports.wording import dollars, figure, gist, percent, seconds, when

_LINE_CELLS = 60
_STYLES = {"better": "green", "worse": "red", "unclear": "dim"}


def extent(outcome: DiagnosisResult) -> str:
    whole = outcome.failures + outcome.passes
    return ngettext(
        "%(some)s of %(num)s trace %(rule)s",
        "%(some)s of %(num)s traces %(rule)s",
        whole,
        some=f"{outcome.failures:,}",
        rule=outcome.rule,
    )


def nothing_found(outcome: DiagnosisResult) -> str:
    if not outcome.failures:
        return _("Nothing failed.") if outcome.passes else _("No trace is graded yet.")
    if outcome.passes < FEW_PASSES:
        return _("Too few traces passed to compare the failures with.")
    if outcome.failures < FEW_PASSES:
        return _("Too few traces failed to show a pattern.")
    return _("No pattern is significantly more common in these than in the others.")


def nothing_failed(diagnosis: ProjectDiagnosisResult) -> str:
    if not diagnosis.traces:
        return _("No traces in this period.")
    return _("No trace has an error, bad feedback, a failed score or a Fail label.")


def nothing_shifted(change: PeriodChange) -> str:
    if min(change.traces_before, change.traces_after) < FEW_PASSES:
        return _("One of the periods has too few traces to compare.")
    return _("No pattern became significantly more or less common.")


def figure_row(each: FigureChange) -> tuple[str, str, str, str]:
    """A figure's name, its value before and after, and the verdict."""
    verdicts = {"better": _("better"), "worse": _("worse"), "unclear": _("no clear change")}
    kinds = {
        "error rate": (_("error rate"), percent),
        "latency": (_("median latency"), seconds),
        "cost": (_("cost of a trace"), dollars),
        "tokens": (_("tokens in a trace"), "{:,.0f}".format),
    }
    name, shown = (each.name, figure) if each.is_score else kinds[each.name]
    return name, shown(each.before), shown(each.after), verdicts[each.verdict]


def shift_sentence(shift: Shift) -> str:
    return _(
        "%(after)s of traces %(pattern)s; before, %(before)s did",
        after=percent(shift.after),
        pattern=shift.pattern,
        before=percent(shift.before),
    )


def draw_project_diagnosis(diagnosis: ProjectDiagnosisResult, cases: TrialReader) -> RenderableType:
    size = ngettext("%(num)s trace", "%(num)s traces", diagnosis.traces)
    period = f"{when(diagnosis.start)} to {when(diagnosis.end)} · {size}"
    parts: list[RenderableType] = [Heading(diagnosis.name), safe(period, style="dim")]
    for outcome in diagnosis.outcomes:
        parts += ["", Heading(extent(outcome), 2), *_outcome(outcome, cases)]
    if not diagnosis.outcomes:
        parts += ["", nothing_failed(diagnosis)]
    if diagnosis.change:
        parts += _change(diagnosis.change)
    if hints := [safe(each, style="dim") for each in _hints(diagnosis)]:
        parts += ["", *hints]
    return Group(*parts)


def _outcome(outcome: DiagnosisResult, cases: TrialReader) -> Iterator[RenderableType]:
    for number, finding in enumerate(outcome.findings, 1):
        yield safe(f"{number}. {finding.summary}")
        yield from (indented(safe(f"Related: {each}")) for each in finding.also)
        for trace in cases(finding.trial_ids):
            question = safe(gist(trace.inputs), _LINE_CELLS)
            yield indented(Text(f"{UUID(trace.id)}  ", "dim") + question)
    if not outcome.findings:
        yield nothing_found(outcome)
    yield from (Text("Not tested: ", "dim") + safe(each.summary) for each in outcome.observations)
    yield from (safe(each, style=WARNING) for each in outcome.notes)


def _change(change: PeriodChange) -> Iterator[RenderableType]:
    yield ""
    yield Heading(f"Against {when(change.start)} to {when(change.end)}", 2)
    rows: list[tuple[str | Text, ...]] = [
        ("traces", f"{change.traces_before:,}", f"{change.traces_after:,}", "")
    ]
    for each in change.figures:
        *cells, verdict = figure_row(each)
        rows.append((*cells, Text(verdict, _STYLES[each.verdict])))
    yield from (table(("", "before", "now", ""), rows), "")
    yield from (safe(f"{n}. {shift_sentence(x)}") for n, x in enumerate(change.shifts, 1))
    if not change.shifts:
        yield nothing_shifted(change)


def _hints(diagnosis: ProjectDiagnosisResult) -> Iterator[str]:
    if diagnosis.findings or (diagnosis.change and diagnosis.change.shifts):
        yield NOT_A_CAUSE
    if diagnosis.other_keys:
        yield f"Also failing: {listed(diagnosis.other_keys)}. Choose one with --key."
    if diagnosis.traces and not diagnosis.change:
        yield "To see what changed from the period before, add --since, as in --since 24h."
