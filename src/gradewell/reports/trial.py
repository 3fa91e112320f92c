"""Single trials on the terminal: one with its trace, or a list of the unsure ones."""

from collections.abc import Iterable, Iterator
from textwrap import dedent

from rich.console import Group, RenderableType
from rich.text import Text
from rich.tree import Tree

from gradewell.records.conventions import QUESTION, named
from gradewell.records.divergence import divergence_in
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.span import Span
from gradewell.records.trial import Trial
from gradewell.reports.layout import Heading, table
from gradewell.reports.replay import divergence_lines
from gradewell.reports.terminal import safe
from gradewell.reports.verdicts import trial_lines
from gradewell.reports.wording import counted, gist, seconds

_TEXT_CELLS, _TURN_CELLS = 70, 600


def trial_facts(trial: Trial) -> list[tuple[str, str]]:
    """All that is known of a trial besides its steps, as (name, text) lines."""
    lines = trial_lines(trial, list(trial.scores.values()))
    if trial.spans and (where := (trial.spans[0].metadata or {}).get("traceback")):
        lines.append(("raised in", dedent(str(where)).rstrip()))
    if (divergence := divergence_in(trial.spans)) and str(divergence) not in (trial.error or ""):
        lines += divergence_lines(divergence)
    if trial.printed:
        lines.append(("printed", trial.printed.rstrip()))
    return lines


def draw_trial(trial: Trial, title: str = "") -> RenderableType:
    title = (
        title or f"Example {trial.example_id}, repetition {trial.repetition + 1}: {trial.status}"
    )
    return Group(Heading(title), table(("", ""), trial_facts(trial)), "", _trace(trial.spans), "")


def draw_unsure(
    experiment: ExperimentRecord, total: int, trials: Iterable[Trial]
) -> Iterator[RenderableType]:
    """The list of unsure trials, one trial at a time."""
    count = counted(total, "trial") if total else "no trial"
    yield safe(f"`{experiment.name}` has {count} with an unsure verdict.")
    for trial in trials:
        repetition = f", repetition {trial.repetition + 1}" * (experiment.repetitions > 1)
        lines = trial_lines(trial, [score for score in trial.scores.values() if not score.sure])
        yield Group("", Heading(f"Example {trial.example_id}{repetition}"), table(("", ""), lines))


def _trace(spans: list[Span]) -> Tree:
    root = Tree(_step(spans[0]), guide_style="dim")
    branches = {spans[0].id: root}
    for span in spans[1:]:
        branches[span.id] = branches.get(span.parent_id or "", root).add(_step(span))
    return root


def _step(span: Span) -> Text:
    facts = [] if span.kind == "chain" else [span.model or span.kind]
    if span.end is not None:
        facts.append(seconds(span.end - span.start))
    if span.usage is not None:
        facts.append(f"{span.usage.input_tokens + span.usage.output_tokens:,} tokens")
    line = safe(span.name, _TEXT_CELLS) + safe(f"  {', '.join(facts)}", style="dim")
    if span.kind == "chain" and span.name.startswith("turn "):
        said = span.inputs or {}
        asked = {name: said[name] for name in named(said, QUESTION)} or said
        line += Text("\nuser: ", "dim") + safe(gist(asked), _TURN_CELLS)
        if span.outputs:
            line += Text("\nagent: ", "dim") + safe(gist(span.outputs, "assistant"), _TURN_CELLS)
    if span.kind in ("tool", "retriever"):
        line += Text("\n← ", "dim") + safe(gist(span.inputs), _TEXT_CELLS)
        if span.outputs:
            line += Text("\n→ ", "dim") + safe(gist(span.outputs), _TEXT_CELLS)
    if span.error:
        line += Text("\n") + safe(span.error, _TEXT_CELLS, "red")
    return line
