"""An experiment's summary on the terminal."""

from collections.abc import Mapping

from rich.console import Group, RenderableType
from rich.text import Text

from gradewell.analysis.summaries.summary import Summary
from gradewell.records.example import Example
from gradewell.records.trial import Trial
from gradewell.reports import summary_words as words
from gradewell.reports.layout import cases, table
from gradewell.reports.terminal import safe
from gradewell.reports.wording import counted, gist, trial_lines

FLAKY_SHOWN = 3


def draw_summary(
    summary: Summary,
    failures: list[Trial],
    examples: Mapping[str, Example] | None = None,
    pattern: str | None = None,
) -> RenderableType:
    """`examples`, by id, lets flaky examples be shown by their question. `pattern` is what the
    failures share."""
    parts: list[RenderableType] = [
        safe(summary.name, style="bold"),
        safe(words.provenance(summary), style="dim"),
    ]
    if rows := words.score_rows(summary):
        width = len(words.SCORE_HEADINGS) - (not any(row[-1] for row in rows))
        parts += ["", table(words.SCORE_HEADINGS[:width], (row[:width] for row in rows))]
    parts += [safe(note, style="yellow") for note in words.caveats(summary)]
    for key, score in summary.scores.items():
        for rows in (words.class_table(key, score), words.reliability(key, score)):
            if rows:
                parts += ["", table(rows[0], rows[1:])]
        if score.flaky:
            parts.append(_flaky(score.flaky, examples or {}))
    if lines := words.metric_lines(summary):
        parts += ["", table(("", ""), lines)]
    if pattern:
        parts += ["", safe(pattern, style="cyan")]
    if failures:
        blocks = (trial_lines(trial, words.faulted_scores(summary, trial)) for trial in failures)
        parts += ["", Text("First failures", "bold"), cases(blocks)]
    return Group(*parts)


def _flaky(ids: list[str], examples: Mapping[str, Example]) -> Text:
    names = [
        gist(examples[each].inputs) if each in examples else each for each in ids[:FLAKY_SHOWN]
    ]
    line = Text(f"{counted(len(ids), 'flaky example')} both passed and failed: ")
    line += Text("; ").join(safe(name, 40, "dim") for name in names)
    return line + ("; …" if len(ids) > FLAKY_SHOWN else "")
