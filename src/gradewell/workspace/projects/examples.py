"""Makes examples of production traces and threads, with their history."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from uuid import UUID

from gradewell.engine.options import MOST_TURNS
from gradewell.records.conventions import (
    ANSWER,
    HISTORY,
    OUTPUT,
    QUESTION,
    REFERENCE,
    THREAD_ID,
    named,
)
from gradewell.records.errors import BadInput
from gradewell.records.example import Example
from gradewell.records.filter import Compare, SpanFilter
from gradewell.records.project import ProjectRecord
from gradewell.records.score import Score
from gradewell.records.span import Span
from gradewell.records.thread import OF_THREAD, Turn
from gradewell.records.translation import _
from gradewell.records.trial import Status, Trial
from gradewell.records.values import Fields, as_fields, is_blank
from gradewell.store.annotations.listing import AnnotationFilter, read_annotations
from gradewell.store.database import Store
from gradewell.store.datasets.catalog import all_datasets
from gradewell.store.traces.search import find_spans
from gradewell.wire.messages import messages_in
from gradewell.wire.trace import GRAPH_STEP
from gradewell.wire.trace_ends import first_state
from gradewell.wire.turns import as_chat, turns_of
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.projects.threads import place_in_thread, read_thread
from gradewell.workspace.projects.traces import find_trace, project_of, trials_of
from gradewell.workspace.projects.verdicts import is_bad, verdicts_of

SOURCE = "source_trace"
"""The metadata field of an example that holds the id of its trace."""
SOURCE_THREAD = "source_thread"

_NEIGHBOURS = 50
_SCENARIO = """You are a user who had the conversation below with this assistant, and you are \
having it again. You want the same things, and know the same facts. Give each fact when it is \
needed, in the language and manner of these messages. Fit your words to what the assistant says \
now. End the conversation once all that you came for is settled.

What you wrote last time, in order:
{messages}"""


@dataclass(frozen=True, slots=True)
class _Source:
    """A conversation up to the turn that the example is about."""

    project: ProjectRecord
    turns: list[Turn]
    thread_id: str | None


def add_traces(
    store: Store,
    name: str,
    references: Sequence[str],
    outputs: object = None,
    splits: Sequence[str] = (),
    *,
    as_scenario: bool = False,
) -> Dataset:
    """Add traces to a dataset, which is created if needed. Its `notes` explain each reference."""
    if not references:
        raise BadInput(_("Name at least one trace."))
    sources = [_up_to(store, find_trace(store, each)) for each in references]
    return _add(store, name, sources, outputs, splits, as_scenario=as_scenario, whole=False)


def add_threads(
    store: Store,
    name: str,
    project: ProjectRecord,
    thread_ids: Sequence[str],
    outputs: object = None,
    splits: Sequence[str] = (),
    *,
    as_scenario: bool = False,
) -> Dataset:
    """Add threads to a dataset. `outputs` is the reference for the last turn."""
    if not thread_ids:
        raise BadInput(_("Name at least one thread."))
    sources = []
    for each in thread_ids:
        thread = read_thread(store, project, each, limit=MOST_TURNS)
        _require_short(thread.summary.turn_count)
        sources.append(_Source(project, thread.turns, thread.id))
    return _add(store, name, sources, outputs, splits, as_scenario=as_scenario, whole=True)


def _add(
    store: Store,
    name: str,
    sources: list[_Source],
    outputs: object,
    splits: Sequence[str],
    *,
    as_scenario: bool,
    whole: bool,
) -> Dataset:
    if as_scenario and outputs is not None:
        raise BadInput(_("A scenario has no reference answer, since the conversation will differ."))
    examples, notes, field = {}, [], _reference_field(store, name)
    for source in sources:
        last = source.turns[-1]
        shown = str(UUID(last.trace.id))
        if not any(turn.asked for turn in source.turns) or not (whole or last.trace.inputs):
            raise BadInput(
                _("The trace %(id)s recorded no inputs, so it can't be an example.", id=shown)
            )
        about = {SOURCE: shown} | ({SOURCE_THREAD: source.thread_id} if source.thread_id else {})
        identity = f"{source.project.name}/{source.thread_id}" if whole else shown
        example, why = Example({}, {}, about, tuple(splits), identity), ""
        if as_scenario:
            example.inputs, example.id = _scenario(source), f"{identity}/scenario"
        else:
            example.inputs = _replayed(source) if whole else _with_history(source)
            if outputs is None:
                outputs_now, why = _reference(store, source.project, last, field)
            else:
                outputs_now = _shaped(store, source.project, last, outputs, field)
            example.outputs = outputs_now
        if answers := "turns" in example.inputs and [
            x.answer for x in source.turns[:-1] if x.answer
        ]:
            example.metadata["earlier_answers"] = answers
        example.attachments = last.trace.example.attachments
        examples[example.id] = example
        notes += [f"{source.thread_id if whole else shown}: {why}"] if why else []
    overwrite = outputs is not None
    dataset = Dataset.changed(
        store, name, lambda changes: changes.put(examples.values(), overwrite=overwrite)
    )
    dataset.notes = notes if dataset.last_change()["added"] else []
    return dataset


def _up_to(store: Store, trace: Trial) -> _Source:
    """The trace's turn, after the earlier ones of its thread if the trace does not repeat them."""
    project, thread_id = project_of(store, trace.id), trace.spans[0].thread_id
    [alone] = turns_of([trace])
    place = thread_id and place_in_thread(store, project, thread_id, trace.id)
    if not thread_id or not place or place[0] == 1 or (alone.earlier and not alone.resumes):
        return _Source(project, [alone], thread_id)
    _require_short(place[0])
    return _Source(project, read_thread(store, project, thread_id, limit=place[0]).turns, thread_id)


def _require_short(turns: int) -> None:
    if turns > MOST_TURNS:
        problem = _(
            "An example has at most %(most)s turns, and this thread has %(turns)s.",
            most=MOST_TURNS,
            turns=f"{turns:,}",
        )
        raise BadInput(problem)


def _with_history(source: _Source) -> Fields:
    """The inputs for the last turn, with the history in the form that its agent can take."""
    asking = [turn for turn in source.turns if turn.asked]
    last, inputs = asking[-1], _own_inputs(asking[-1], source)
    if not isinstance(inputs.get("messages"), list):
        holds_history = any(not is_blank(inputs[name]) for name in named(inputs, HISTORY))
        if holds_history or not (asking[1:] or last.earlier):
            return inputs | _approvals(source.turns[source.turns.index(last) :])
        # The agent keeps its own memory, which only playing the turns again can fill.
        return _replayed(source)
    before = source.turns[: source.turns.index(last)]
    said = [message for turn in before for message in turn.messages]
    earlier = last.earlier or (before[0].earlier + said if before else [])
    # A graph's state holds tool calls. Other agents often can't be given them.
    is_graph = any(GRAPH_STEP in (span.metadata or ()) for span in last.trace.spans)
    own = messages_in(inputs["messages"]) or []
    chat = as_chat(
        [x for x in own if x.role == "system"] + earlier + last.asked, with_tools=is_graph
    )
    return inputs | {"messages": chat} | _approvals(source.turns[len(before) :])


def _replayed(source: _Source) -> Fields:
    """The user's turns, to be played in order. Inputs that they all share are given once."""
    asking = [turn for turn in source.turns if turn.asked]
    turns = [_turn_inputs(turn, source) for turn in asking]
    shared = {
        name: value
        for name, value in turns[0].items()
        if turns[1:] and not _is_said(name, value, asking[0])
        if all(each.get(name) == value for each in turns)
    }
    own = ({k: v for k, v in each.items() if k not in shared} for each in turns)
    played = [each["question"] if _is_only_text(each) else each for each in own]
    opening = as_chat(asking[0].earlier)
    started = {"messages": opening} if opening else {}
    return shared | started | {"turns": played} | _approvals(source.turns)


def _turn_inputs(turn: Turn, source: _Source) -> Fields:
    inputs = _own_inputs(turn, source)
    if not (history := [x for x in named(inputs, HISTORY) if isinstance(inputs[x], list)]):
        return inputs
    others = {name: value for name, value in inputs.items() if name not in history}
    if any(_is_said(name, value, turn) for name, value in others.items()):
        return others
    contents = [each["content"] for each in as_chat(turn.asked)]
    return others | {"question": turn.question if len(contents) != 1 else contents[0]}


def _own_inputs(turn: Turn, source: _Source) -> Fields:
    """Without the thread's id, or a run would go on with the real user's conversation."""
    inputs = turn.trace.inputs
    if list(inputs) == ["input"]:  # OpenInference drops the name of a graph's only input
        states = (
            first_state(each.trace.spans) | (each.trace.outputs or {}) for each in source.turns
        )
        names = (k for state in states for k, v in state.items() if v == inputs["input"])
        inputs = {
            next((x for x in names if x not in ("input", "output")), "input"): inputs["input"]
        }
    return {
        name: value
        for name, value in inputs.items()
        if not (named([name], THREAD_ID) and str(value) == source.thread_id)
    }


def _is_said(name: str, value: object, turn: Turn) -> bool:
    return bool(named([name], QUESTION)) or value == turn.question


def _is_only_text(inputs: Fields) -> bool:
    return list(inputs) == ["question"] and isinstance(inputs["question"], str)


def _approvals(turns: list[Turn]) -> Fields:
    """What the person replied each time that the graph paused."""
    replies = [turn.resumed_with for turn in turns if turn.resumes]
    return {"replies": replies} if replies else {}


def _scenario(source: _Source) -> Fields:
    """The simulated user opens with the real user's first message."""
    script = _replayed(source)
    said = [x.text for x in source.turns[0].earlier if x.role == "user"]
    said += [turn.question for turn in source.turns if turn.asked]
    messages = "\n".join(f"{n}. {text}".replace("\n", "\n   ") for n, text in enumerate(said, 1))
    opening = [said[0]] if script.pop("messages", None) else script["turns"][:1]
    return script | {"turns": opening, "scenario": _SCENARIO.format(messages=messages)}


def _reference(
    store: Store, project: ProjectRecord, turn: Turn, field: str | None
) -> tuple[Fields, str]:
    """The reference for a turn, and a note on it. A failed answer is never used."""
    trace = turn.trace
    with store.read() as connection:
        ids = [each.id for each in trace.spans if each.parent_id is None or _answers(each, trace)]
        said = list(read_annotations(connection, AnnotationFilter(ids)))
        scores = verdicts_of(connection, project, [trace.id])[trace.id]
    if corrections := [each.correction for each in said if each.correction is not None]:
        corrected = _shaped(store, project, turn, corrections[-1], field)
        return corrected, _("the reference is the correction that came as feedback.")
    if trace.status is not Status.DONE or not trace.outputs or turn.waits_for:
        return {}, _("it gave no answer, so the example has no reference yet.")
    if faults := [key for key, score in scores.items() if _finds_fault(score)]:
        key = faults[0].removesuffix(OF_THREAD)
        return {}, _("its answer failed `%(key)s`, so the example has no reference yet.", key=key)
    own = turn.outputs
    if turn.answer and (field or messages_in(own)):
        own = _shaped(store, project, turn, turn.answer, field)
    return own, _("the reference is the trace's own answer. Check that it is right.")


def _answers(span: Span, trace: Trial) -> bool:
    """Whether a step gave the trace's answer, as the agent under a bare HTTP request does."""
    return bool(span.outputs) and span.outputs == trace.outputs


def _finds_fault(score: Score) -> bool:
    """Whether it is bad by the project's rule, or else is the worst value of its scale."""
    if is_bad(score) or not isinstance(score.value, int | float) or score.kind == "pass_fail":
        return is_bad(score)
    if score.lower_is_better:
        return score.range is not None and score.value >= score.range[1]
    return score.value <= (score.range[0] if score.range else 0)


def _shaped(
    store: Store, project: ProjectRecord, turn: Turn, answer: object, field: str | None
) -> Fields:
    """An answer as fields. Text goes where the dataset, or else the agent, has its answers."""
    if isinstance(answer, dict):
        return as_fields(answer)
    field = field or _answer_field(turn.outputs)
    if field is None and not turn.outputs:
        where = Compare("status", "eq", "success"), Compare("name", "eq", turn.trace.spans[0].name)
        with store.read() as connection:
            roots = find_spans(connection, SpanFilter((project.pk,), True, where=where), 1)[0]
            similar = trials_of(connection, [each.span.id for each in roots], with_spans=False)
        field = next((_answer_field(each.outputs or {}) for each in similar), None)
    return as_fields({field or "answer": answer})


def _answer_field(outputs: Fields) -> str | None:
    texts = [name for name, value in outputs.items() if isinstance(value, str)]
    found = texts if len(texts) == 1 else named(texts, REFERENCE + OUTPUT + ANSWER)
    return found[0] if found else None


def _reference_field(store: Store, name: str) -> str | None:
    """The field in which the dataset's first examples have their reference text."""
    if not all_datasets(store, name):
        return None
    neighbours = islice(Dataset.load(name, store=store), _NEIGHBOURS)
    fields = Counter(filter(None, (_answer_field(each.outputs) for each in neighbours)))
    return fields.most_common(1)[0][0] if fields else None
