"""The tool that reads one trial or trace: an outline of its steps, and then any step whole."""

from collections import Counter
from collections.abc import Iterator

from gradewell.analysis.summaries.summary import Summary
from gradewell.api.experiment import Experiment
from gradewell.mcp import tools
from gradewell.mcp.replies import Reply
from gradewell.records.errors import BadInput
from gradewell.records.example import TEST_CASE
from gradewell.records.secrets import redact
from gradewell.records.span import Span
from gradewell.records.trial import Trial
from gradewell.records.values import dumps, map_texts
from gradewell.reports.layout import table
from gradewell.reports.plain import as_plain, one_line
from gradewell.reports.trial import trial_facts
from gradewell.reports.verdicts import failed_scores, outcome_of, trial_lines
from gradewell.reports.wording import counted, first_few, gist, short_id
from gradewell.wire.documents import found_by_search
from gradewell.wire.media import named_files
from gradewell.wire.messages import result_text
from gradewell.wire.model_span import read_model_span
from gradewell.wire.shapes import unserialized, unwrapped
from gradewell.workspace.projects.project import Project

_FACT_CELLS, _STEP_CELLS, _DEEPEST, _NUMBERS_SHOWN = 400, 160, 6, 10


def readable_id(example_id: str) -> str:
    """The shortest id that `read` takes."""
    return example_id if example_id.startswith(TEST_CASE) else short_id(example_id)


def case_lines(trial: Trial, summary: Summary | None = None) -> list[tuple[str, str]]:
    """A trial in a list: the id that `read` takes, and the scores that failed, or else all."""
    scores = (summary and failed_scores(summary, trial)) or list(trial.scores.values())
    return [("id", readable_id(trial.example_id)), *trial_lines(trial, scores)]


def read(asked: tools.Read) -> Reply:
    title, trial = _find(asked)
    if asked.step is None:
        advice = "Values are shortened. step=N gives a step whole; step=0 gives these facts whole."
        return Reply("\n".join([title, *_outline(trial)]), advice)
    if asked.step >= max(len(trial.spans), 1):
        raise BadInput(f"Its steps are 0 to {max(len(trial.spans) - 1, 0)}.")
    facts = [] if asked.step else trial_facts(trial)
    for span in trial.spans[asked.step : asked.step + 1]:
        values = {"inputs": span.inputs, "outputs": span.outputs}
        facts += [(f"step {asked.step}", _name(span)), ("error", span.error or "")]
        facts += [(name, dumps(map_texts(x, named_files))) for name, x in values.items() if x]
    return Reply(as_plain(title, table(("", ""), (each for each in facts if each[1]))))


def _find(asked: tools.Read) -> tuple[str, Trial]:
    """Of an example's repetitions, the first that failed, unless one is named."""
    if project := Project.find(asked.name):
        trace = project.trace(asked.id)
        return f"Trace {trace.id}: {outcome_of(trace).word}", trace
    experiment = Experiment.load(asked.name)
    trials, summary = experiment.trials_of(asked.id), experiment.summary()
    wanted = [each for each in trials if asked.repetition in (None, each.repetition + 1)]
    if not wanted:
        raise BadInput(f"That example has no repetition {asked.repetition}.")
    trial = min(wanted, key=lambda each: outcome_of(each, summary).state != "fail")
    which = f", repetition {trial.repetition + 1} of {len(trials)}" * (len(trials) > 1)
    outcome = outcome_of(trial, summary).word
    return f"{experiment.name}, example {readable_id(trial.example_id)}{which}: {outcome}", trial


def _outline(trial: Trial) -> Iterator[str]:
    steps = list(enumerate(trial.spans))[1:]
    kinds = Counter(span.kind for _, span in steps)
    failed = first_few([str(number) for number, span in steps if span.error], _NUMBERS_SHOWN)
    yield " · ".join(
        [counted(len(steps), "step"), *(f"{count:,} {kind}" for kind, count in kinds.items())]
        + [f"errors in steps {', '.join(failed)}"] * bool(failed)
    )
    for name, text in trial_facts(trial):
        # A traceback names its place last.
        shown = redact(text)[-_FACT_CELLS:] if name == "raised in" else text
        yield f"{one_line(name, 40)}: {one_line(shown, _FACT_CELLS)}"
    yield ""
    depths: dict[str | None, int] = {}
    for number, span in steps:
        depths[span.id] = depth = depths.get(span.parent_id, -1) + 1
        yield f"{' ' * min(depth, _DEEPEST)}{number}. {_step(span)}"


def _step(span: Span) -> str:
    """Most chains only pass a graph's state on, so their values are left out."""
    has_values = span.kind != "chain" or span.name.startswith("turn ")
    values = {
        "←": gist(span.inputs) if has_values and span.kind != "llm" else "",
        "→": _result(span) if has_values and span.outputs else "",
        "error:": span.error,
    }
    shown = (f"{mark} {one_line(text, _STEP_CELLS)}" for mark, text in values.items() if text)
    return " ".join([_name(span), *shown])


def _result(span: Span) -> str:
    if span.kind == "tool":
        return named_files(result_text(unserialized(unwrapped(span.outputs))))
    if span.kind == "retriever":
        found = found_by_search(span.outputs)
        names = "; ".join(each.source or one_line(each.text, 40) for each in found)
        return f"{counted(len(found), 'document')}: {names}".removesuffix(": ")
    if span.kind == "llm" and (reply := read_model_span(span).reply):
        calls = (f"calls {call.name}" for each in reply for call in each.tool_calls)
        return "; ".join(filter(None, [*calls, *(each.text for each in reply)]))
    return gist(span.outputs, "assistant")


def _name(span: Span) -> str:
    kind = "" if span.kind == "chain" else f" ({span.model or span.kind})"
    return one_line(span.name + kind, _STEP_CELLS)
