"""Converts a thread to a trial that is a conversation, so that evaluators grade it as in a run."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace

from gradewell.engine.conversations.turns import TURNS, turn_name
from gradewell.records.conventions import HISTORY, QUESTION, USER_TURNS, named
from gradewell.records.example import Example
from gradewell.records.ids import new_id
from gradewell.records.span import Span
from gradewell.records.thread import Turn
from gradewell.records.transcript import Message
from gradewell.records.trial import Measures, Status, Trial
from gradewell.records.values import Fields
from gradewell.wire.turns import as_chat, turns_of


def trial_of_thread(thread_id: str, traces: Sequence[Trial]) -> Trial:
    """It has the last trace's id. Its outputs are None if a turn does not show its answer."""
    last, turns = traces[-1], turns_of([x for x in traces if x.status is not Status.MISSING])
    root = Span(last.id, last.id, None, thread_id, "chain", traces[0].spans[0].start)
    root.end, root.thread_id = last.spans[0].end, thread_id
    spans, asked, answers, is_unseen = [root], [], [], False
    for number, group in enumerate(_exchanges(turns), 1):
        first = group[0].trace.spans[0]
        span = Span(new_id(), root.id, root.id, turn_name(number), "chain", first.start)
        span.inputs = _inputs(group, group[0].earlier if number == 1 else [])
        span.outputs, span.end = _outputs(group), group[-1].trace.spans[0].end
        spans += [span, *(x for turn in group for x in _under(span, turn.trace.spans))]
        asked.append(span.inputs)
        answers.append(span.outputs)
        is_unseen |= group[-1].trace.outputs is None
    outputs = None
    if answers and not is_unseen:
        played = [{"inputs": each, "outputs": {}} for each in asked]
        outputs = answers[-1] | {TURNS: answers, USER_TURNS: played}
    root.inputs, root.outputs = {TURNS: asked}, outputs
    metadata = last.metadata | {"thread_id": thread_id}
    example = Example(root.inputs, {}, metadata, id=thread_id)
    status = Status.FAILED if last.status is Status.FAILED else Status.DONE
    trial = Trial(last.id, example, 0, status, outputs, _total(traces), last.error, last.error_kind)
    trial.spans = spans
    return trial


def _exchanges(turns: list[Turn]) -> list[list[Turn]]:
    """The turns that lead to each answer. One that paused or crashed joins the next."""
    groups: list[list[Turn]] = []
    for turn in turns:
        if groups and (turn.resumes or groups[-1][-1].trace.status is Status.FAILED):
            groups[-1].append(turn)
        elif turn.trace.inputs or turn.trace.outputs or turn.trace.measures.model_calls:
            groups.append([turn])
    return groups


def _inputs(group: list[Turn], earlier: list[Message]) -> Fields:
    """The inputs of the trace that asked last, with a `question` and only new messages."""
    asking = next((turn for turn in reversed(group) if turn.asked), group[0])
    given, history = asking.trace.inputs, named(asking.trace.inputs, HISTORY)
    inputs = {name: value for name, value in given.items() if name not in history}
    said = earlier + [message for turn in group for message in turn.asked]
    if not any(isinstance(inputs[name], str) for name in named(inputs, QUESTION)):
        inputs = {k: v for k, v in inputs.items() if not named([k], QUESTION)}
        inputs["question"] = asking.asked[-1].text if asking.asked else ""
    return inputs | {"messages": as_chat(said)} if history or said[1:] else inputs


def _outputs(group: list[Turn]) -> Fields:
    outputs = group[-1].outputs
    if group[1:] and "messages" in outputs:
        replies = [message for turn in group for message in turn.replies]
        return outputs | {"messages": as_chat(replies, with_tools=True)}
    return outputs


def _under(parent: Span, spans: list[Span]) -> Iterator[Span]:
    """A trace under a turn's span. Its root gets a new id, since the trial may have the old one."""
    root = replace(spans[0], id=new_id(), parent_id=parent.id)
    yield root
    for span in spans[1:]:
        yield replace(span, parent_id=root.id) if span.parent_id == spans[0].id else span


def _total(traces: Sequence[Trial]) -> Measures:
    """The sum of each measure. The latency leaves out the time between turns."""
    total = Measures()
    for name in (each.name for each in fields(Measures)):
        if known := [x for each in traces if (x := getattr(each.measures, name)) is not None]:
            setattr(total, name, max(known) if name == "first_token" else sum(known))
    return total
